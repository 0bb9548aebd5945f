"""Each kernel and fast path beside a plain reference."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation
from sklearn.metrics import mutual_info_score

from softvox.scan import Scan, Window
from softvox.segment.denoise import bilateral, neighbor_weights
from softvox.segment.morphology import dilate, erode, fill_holes
from softvox.segment.register import RIGID, Landmarks, Registration
from softvox.segment.resample import coarsen, resample

shapes = st.tuples(*[st.integers(1, 19)] * 3)
seeds = st.integers(0, 1000)


def plain_bilateral(data, guide, mask, weights, reach):
    total, mass = np.zeros(data.shape), np.full(data.shape, 1e-30)
    for offset in product(range(3), repeat=3):
        near = tuple(slice(start, start + length) for start, length in zip(offset, data.shape, strict=True))
        likeness = np.maximum(1 - ((np.pad(guide, 1)[near] - guide) / reach) ** 2, 0) ** 2
        weight = weights[offset] * np.pad(mask, 1)[near] * likeness
        total, mass = total + weight * np.pad(data, 1)[near], mass + weight
    return total / mass * mask


@given(shapes, seeds)
def test_bilateral(shape, seed):
    rng = np.random.default_rng(seed)
    data, mask = rng.random(shape, np.float32), rng.random(shape) > 0.2
    weights = neighbor_weights(rng.uniform(0.5, 3, 3))
    guide = plain_bilateral(data, data, mask, weights, 0.7)
    expected = plain_bilateral(data, guide, mask, weights, 0.3)
    assert np.allclose(bilateral(data, mask, weights, (0.7, 0.3)), expected, atol=1e-5)


def test_thick_slices_do_not_mix():
    weights = neighbor_weights(np.array([5.0, 1, 1]))
    assert weights[0, 1, 1] < 1e-6 < 0.4 < weights[1, 0, 1]


@given(shapes, seeds)
def test_resample(shape, seed):
    rng = np.random.default_rng(seed)
    data, affine = rng.random(shape, np.float32), np.eye(4)
    affine[:3] += rng.normal(0, 0.3, (3, 4))
    places = np.tensordot(affine[:3, :3], np.indices((9, 8, 7)), 1) + affine[:3, 3, None, None, None]
    inside = np.all((places >= -0.5) & (places <= np.reshape(shape, (3, 1, 1, 1)) - 0.5), axis=0)
    expected = np.where(inside, ndimage.map_coordinates(data, places, order=1, mode="nearest"), -1)
    assert np.allclose(resample(Scan(data, np.eye(4)), (9, 8, 7), affine, outside=-1), expected, atol=1e-5)


def test_coarsen_keeps_positions():
    ramp = np.indices((12, 13, 14)).sum(axis=0).astype(np.float32)
    coarse = coarsen(Scan(ramp, np.eye(4)), 3)
    assert np.allclose(coarse.data, resample(Scan(ramp, np.eye(4)), coarse.data.shape, coarse.affine))


@given(shapes, seeds, st.floats(1, 11))
def test_morphology(shape, seed, radius):
    mask = np.random.default_rng(seed).random(shape) > 0.99
    mask.flat[0] = True
    grown = np.round(ndimage.distance_transform_edt(~mask) ** 2) <= radius**2
    assert np.array_equal(dilate(mask, radius), grown)
    assert np.array_equal(erode(~mask, radius), ~grown)
    assert np.array_equal(fill_holes(~mask), ndimage.binary_fill_holes(~mask))


@given(shapes, seeds)
def test_window_round_trip(shape, seed):
    rng = np.random.default_rng(seed)
    data, affine = rng.random(shape) * (rng.random(shape) > 0.9), np.eye(4)
    data.flat[rng.integers(data.size)] = 2
    affine[:3, :3] = Rotation.random(rng=rng).as_matrix()
    window = Window.around(data > 0, affine)
    part = window.take(data)
    assert np.array_equal(window.put(part), data)
    assert np.array_equal(
        np.dstack([slab.copy() for slab in window.put_slabs(float, np.negative, part)]), -data
    )
    assert np.allclose(
        window.affine @ [*np.argwhere(part == 2)[0], 1], affine @ [*np.argwhere(data == 2)[0], 1]
    )
    assert (np.diag(window.affine[2::-1, :3]) > 0).all()


def test_score_is_mutual_information():
    rng = np.random.default_rng(0)
    data, voxels = rng.integers(0, 6, (9, 9, 9)).astype(np.float32), rng.integers(0, 9, (500, 3))
    values = data[tuple(voxels.T)].astype(int)
    classes = values // 2 + rng.integers(0, 2, 500)
    registration = Registration(
        Scan(data, np.eye(4)), Landmarks(voxels.astype(float), classes, np.zeros(3)), 12
    )
    assert registration.scores(np.zeros((1, 12)))[0] == pytest.approx(
        mutual_info_score(classes, values), abs=1e-5
    )


def test_registration_finds_a_shift():
    rng = np.random.default_rng(0)
    data = ndimage.gaussian_filter(rng.random((40, 40, 40), np.float32), 3)
    data = (data - data.min()) / np.ptp(data)
    voxels = rng.integers(6, 34, (3000, 3))
    landmarks = Landmarks(3.0 * voxels, (data[tuple(voxels.T)] * 9).astype(int), np.full(3, 60.0))
    start = np.r_[64, 57, 63, 2, -2, 1, np.zeros(6)]
    pose, _ = Registration(Scan(data, np.diag([3.0, 3, 3, 1])), landmarks, 1).improve(start, RIGID, 4, 0.2)
    assert np.abs(pose[:6] - [60, 60, 60, 0, 0, 0]).max() < 0.5
