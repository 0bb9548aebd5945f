"""The kernels that join the networks' word with the scan's intensities, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import template_phantom
from scipy import ndimage, stats

from softvox.anatomy import find_anatomy
from softvox.anatomy.labels import REGIONS, numbers_of
from softvox.anatomy.posteriors import RANKS, Posteriors
from softvox.segment.tissue import fractions
from softvox.segment.tissue.fractions import PARTS, Guide, split_voxels
from softvox.segment.tissue.regions import divide_voxels
from softvox.space.scan import Scan

FLUID, CORTEX, WHITE = 24, 3, 2
LEVELS = np.array([30.0, 70, 100])
NO_DRIFT = Scan(np.zeros((1, 1, 1), np.float32), np.eye(4))
GUIDE = Guide(LEVELS, np.zeros(256, np.float32), NO_DRIFT, NO_DRIFT, 8.0, 4.0, 0.0, 0.0, 0.0, 1.0, True)


def posteriors_of(numbers, shares, membranes=0):
    numbers = np.broadcast_to(numbers, shares.shape).astype(np.uint8)
    return Posteriors(
        numbers,
        shares.astype(np.float32),
        np.ones(len(shares), np.uint8),
        np.uint8(membranes * np.ones(len(shares))),
    )


def split(values, posteriors, guide=GUIDE):
    none = np.zeros(len(values), np.float32)
    return split_voxels(values.astype(np.float32), posteriors, (none, none), guide)


def plain_fractions(values, priors):
    strays = fractions._STRAY_WHITE * priors[:, 2] ** 16 / np.ptp(LEVELS) * stats.t.pdf(0, 7)
    in_fluid = fractions._STRAY_OUTER * priors[:, 0] ** 6 / np.ptp(LEVELS) * stats.t.pdf(0, 7)
    priors = (priors + np.array([fractions._LEAST_FLUID_PRIOR, *[fractions._LEAST_PRIOR] * 2])).T
    gray, white = (8 * fractions._PURE_GRAY) ** 2, (4 * fractions._PURE_WHITE) ** 2
    found = priors * stats.t.pdf(values, 7, LEVELS[:, None], np.sqrt([white, gray, white])[:, None])
    found[0] += in_fluid
    found[2] += strays
    for (a, b), weight in zip(((0, 1), (1, 2), (0, 2)), fractions._MIXED, strict=True):
        mean = 0.5 + fractions._PULL * (priors[2] / (priors[1] + priors[2]) - 0.5) * (a == 1)
        gap, noise = LEVELS[b] - LEVELS[a], white if b - a == 2 else (gray + white) / 2
        center, variance = LEVELS[a] + mean * gap, noise + (fractions._MIXED_SPREAD * gap) ** 2
        density = weight * np.sqrt(priors[a] * priors[b]) * stats.t.pdf(values, 7, center, np.sqrt(variance))
        second = np.clip(mean + fractions._MIXED_SPREAD**2 * gap * (values - center) / variance, 0, 1)
        found[a] += density * (1 - second)
        found[b] += density * second
    return found / found.sum(axis=0)


def test_fractions_match_a_plain_mixture_of_student_densities():
    random = np.random.default_rng(0)
    values, priors = random.uniform(10, 120, 500), random.dirichlet([0.4] * 3, 500)
    parts = split(values, posteriors_of([FLUID, CORTEX, WHITE, 1], np.c_[priors, np.zeros(500)]))
    assert parts / PARTS == pytest.approx(plain_fractions(values, priors), abs=1.1 / PARTS)


@given(st.integers(0, 1000), st.floats(0, 1), st.floats(0, 0.5))
def test_no_part_of_a_voxel_is_lost_among_tissues_or_regions(seed, strays, confusion):
    random = np.random.default_rng(seed)
    numbers = [random.choice([0, *(region.number for region in REGIONS)], RANKS, False) for _ in range(200)]
    posteriors = posteriors_of(numbers, random.dirichlet([0.3] * RANKS, 200))
    guide = GUIDE._replace(strays=strays, confusion=confusion, thickness=1 + seed % 6)
    parts = split(random.uniform(-50, 400, 200), posteriors, guide)
    assert parts.min() >= 0 and (parts.sum(axis=0) == PARTS).all()
    labels, _, totals = divide_voxels(posteriors, parts)
    assert labels.all() and totals.sum() == pytest.approx(200, rel=1e-4)
    fluid = [region.number for region in REGIONS if region.tissue == "CSF"]
    assert totals[fluid].sum() == pytest.approx(parts[0].sum() / PARTS, rel=1e-4)


def test_a_gray_voxel_is_fluid_only_where_the_networks_see_a_membrane():
    shares, guide = np.array([[0.99, 0.01, 0, 0]] * 2), GUIDE._replace(gray_membranes=0.6)
    parts = split(
        np.full(2, LEVELS[1]), posteriors_of([FLUID, CORTEX, WHITE, 1], shares, np.array([0, 255])), guide
    )
    assert parts.argmax(axis=0).tolist() == [1, 0]


def test_a_tissue_is_shared_among_its_regions_by_their_chances():
    shares = np.random.default_rng(0).dirichlet([5] * RANKS, 300)
    parts = np.tile(np.array([[56], [200], [0]], np.int16), 300)
    totals = divide_voxels(posteriors_of([CORTEX, 8, FLUID, 4], shares), parts)[2].sum(axis=1)
    assert totals[8] == pytest.approx(np.sum(shares[:, 1] / shares[:, :2].sum(1)) * 200 / PARTS, rel=0.01)
    assert totals[4] == pytest.approx(np.sum(shares[:, 3] / shares[:, 2:].sum(1)) * 56 / PARTS, rel=0.01)


def test_chances_are_read_as_trilinear_interpolation_reads_them():
    phantom = template_phantom(step=3)
    anatomy, affine = find_anatomy(Scan(phantom.data, phantom.affine)), phantom.affine / [3, 3, 3, 1]
    voxels, numbers = 3 * np.argwhere(phantom.mask)[::7].T, numbers_of("Cerebral-Cortex")
    places = np.linalg.solve(anatomy.affine, affine)[:3] @ np.insert(voxels, 3, 1, 0)
    expected = ndimage.map_coordinates(anatomy.probability(numbers).data, places, order=1)
    misses = np.abs(anatomy.reader(affine)(voxels).of(numbers) - expected)
    assert misses.mean() < 0.002 and np.quantile(misses, 0.99) < 0.02  # only four regions are kept
