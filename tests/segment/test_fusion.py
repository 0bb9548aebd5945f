"""The kernels that join the networks' word with the scan's intensities, against plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import template_phantom
from scipy import ndimage

from softvox.anatomy import find_anatomy
from softvox.anatomy.labels import REGIONS, numbers_of
from softvox.anatomy.posteriors import RANKS, Posteriors, plane_voxels
from softvox.cluster import PriorClusters
from softvox.segment.tissue.calibration import CALIBRATION
from softvox.segment.tissue.drift import drift_in_plane
from softvox.segment.tissue.fractions import PARTS, TissueModel
from softvox.segment.tissue.regions import divide_voxels
from softvox.space.resample import resample_points
from softvox.space.scan import Scan

FLUID, CORTEX, WHITE = 24, 3, 2
MEANS = np.array([30.0, 70, 100])
CLUSTERS = PriorClusters(MEANS[:, None], np.array([[3.0], [4], [3]]), np.ones(3))
MODEL = TissueModel(CLUSTERS, np.zeros(256, np.float32), 0.0, 0.0, 0.0, 1.0)


def posteriors_of(numbers, shares, membranes=0):
    numbers = np.broadcast_to(numbers, shares.shape).astype(np.uint8)
    return Posteriors(
        numbers,
        shares.astype(np.float32),
        np.ones(len(shares), np.uint8),
        np.uint8(membranes * np.ones(len(shares))),
    )


def split(values, posteriors, model=MODEL):
    none = np.zeros(len(values), np.float32)
    return model.split(values.astype(np.float32), posteriors, (none, none))


def test_fractions_are_the_clusters_memberships_with_outliers_as_fluid():
    random = np.random.default_rng(0)
    values, shares = random.uniform(10, 120, 500), random.dirichlet([0.4] * 3, 500)
    parts = split(values, posteriors_of([FLUID, CORTEX, WHITE, 1], np.c_[shares, np.zeros(500)]))
    least = [CALIBRATION.least_fluid_prior, *[CALIBRATION.least_tissue_prior] * 2]
    priors = np.c_[shares + least, CALIBRATION.outer_outliers * shares[:, 0] ** 6]
    four = PriorClusters(np.c_[[*MEANS, 70]], np.c_[[3.0, 4, 3, 70]], np.ones(4), CALIBRATION.blends)
    csf, gm, wm, outliers = four.memberships(values[:, None], priors).T
    assert parts / PARTS == pytest.approx(np.array([csf + outliers, gm, wm]), abs=1.1 / PARTS)


def test_the_posteriors_take_over_where_intensities_disagree_with_them():
    posteriors = posteriors_of([FLUID, CORTEX, WHITE, 1], np.array([[0, 0.8, 0.2, 0]]))
    assert split(MEANS[2:], posteriors).argmax() == 2
    assert split(MEANS[2:], posteriors, replace(MODEL, disagreement=0.45)).argmax() == 1


@given(st.integers(0, 1000), st.floats(0, 1), st.floats(0, 0.5))
def test_no_part_of_a_voxel_is_lost_among_tissues_or_regions(seed, gray_fluid, disagreement):
    random = np.random.default_rng(seed)
    numbers = [random.choice([0, *(region.number for region in REGIONS)], RANKS, False) for _ in range(200)]
    posteriors = posteriors_of(numbers, random.dirichlet([0.3] * RANKS, 200))
    model = replace(MODEL, gray_fluid=gray_fluid, disagreement=disagreement, slice_mm=1 + seed % 6)
    parts = split(random.uniform(-50, 400, 200), posteriors, model)
    assert parts.min() >= 0 and (parts.sum(axis=0) == PARTS).all()
    labels, _, totals = divide_voxels(posteriors, parts)
    assert labels.all() and totals.sum() == pytest.approx(200, rel=1e-4)
    fluid = [region.number for region in REGIONS if region.tissue == "CSF"]
    assert totals[fluid].sum() == pytest.approx(parts[0].sum() / PARTS, rel=1e-4)


def test_a_gray_voxel_is_fluid_only_where_the_networks_see_a_membrane():
    shares, model = np.array([[0.99, 0.01, 0, 0]] * 2), replace(MODEL, gray_membranes=0.6)
    parts = split(
        np.full(2, MEANS[1]), posteriors_of([FLUID, CORTEX, WHITE, 1], shares, np.array([0, 255])), model
    )
    assert parts.argmax(axis=0).tolist() == [1, 0]


def test_a_tissue_is_shared_among_its_regions_by_their_probabilities():
    shares = np.random.default_rng(0).dirichlet([5] * RANKS, 300)
    parts = np.tile(np.array([[56], [200], [0]], np.int16), 300)
    totals = divide_voxels(posteriors_of([CORTEX, 8, FLUID, 4], shares), parts)[2].sum(axis=1)
    assert totals[8] == pytest.approx(np.sum(shares[:, 1] / shares[:, :2].sum(1)) * 200 / PARTS, rel=0.01)
    assert totals[4] == pytest.approx(np.sum(shares[:, 3] / shares[:, 2:].sum(1)) * 56 / PARTS, rel=0.01)


def test_posteriors_are_read_as_trilinear_interpolation_reads_them():
    phantom = template_phantom(step=3)
    anatomy, affine = find_anatomy(Scan(phantom.data, phantom.affine)), phantom.affine / [3, 3, 3, 1]
    voxels, numbers = 3 * np.argwhere(phantom.mask)[::7].T, numbers_of("Cerebral-Cortex")
    places = np.linalg.solve(anatomy.affine, affine)[:3] @ np.insert(voxels, 3, 1, 0)
    expected = ndimage.map_coordinates(anatomy.probability(numbers).data, places, order=1)
    misses = np.abs(anatomy.reader(affine)(voxels).of(numbers) - expected)
    assert misses.mean() < 0.002 and np.quantile(misses, 0.99) < 0.02  # only four regions are kept


def test_a_drift_is_read_by_planes_as_by_points():
    random, affine = np.random.default_rng(0), np.diag([1.0, 2, 0.8, 1])
    mask = Scan(random.uniform(size=(20, 9, 31)) > 0.5, affine)
    field = Scan(random.normal(size=(5, 5, 6)).astype(np.float32), affine @ np.diag([6, 3, 7.5, 1]))
    expected = resample_points(field, plane_voxels(mask.data, 7), affine)
    assert drift_in_plane(field, mask)(7, plane_voxels(mask.data, 7)) == pytest.approx(expected, abs=1e-5)
