"""Resampling, morphology and windows, each beside a plain reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from softvox.space.morphology import dilate, erode, fill_holes, peel
from softvox.space.resample import coarsen, resample, sharpen, thinned
from softvox.space.scan import LabelImage, Scan, Window

shapes = st.tuples(*[st.integers(1, 19)] * 3)
seeds = st.integers(0, 1000)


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


@given(shapes, seeds, st.sampled_from([bool, np.uint8, np.int16]))
def test_labels_resample_to_the_label_with_most_weight(shape, seed, dtype):
    rng = np.random.default_rng(seed)
    data, affine = rng.choice([0, 2, 41, 77], shape).astype(dtype), np.eye(4)
    affine[:3] += rng.normal(0, 0.3, (3, 4))
    found = resample(LabelImage(data, np.eye(4)), (9, 8, 7), affine)
    weights = {
        label: resample(Scan(data == label, np.eye(4)), found.shape, affine, outside=label == 0)
        for label in {0, *np.unique(data)}
    }
    assert found.dtype == dtype and set(np.unique(found)) <= set(weights)
    for label, weight in weights.items():
        assert (weight >= np.max([*weights.values()], axis=0) - 1e-5)[found == label].all()


def test_labels_are_never_averaged():
    with pytest.raises(TypeError, match="integers"):
        LabelImage(np.zeros((2, 2, 2)), np.eye(4))
    with pytest.raises(TypeError, match="no mean"):
        coarsen(LabelImage(np.zeros((2, 2, 2), int), np.eye(4)), 2)


def test_sharpening_subtracts_a_twelfth_of_the_laplacian():
    data = np.random.default_rng(0).random((5, 6, 7), np.float32)
    assert np.allclose(sharpen(data), data - ndimage.laplace(data, mode="nearest") / 12, atol=1e-6)


def test_peeling_takes_the_grids_edge_too():
    mask = np.random.default_rng(0).random((7, 8, 9)) > 0.05
    assert np.array_equal(peel(mask), ndimage.binary_erosion(mask))


def test_thinned_voxels_keep_their_places():
    image = LabelImage(np.arange(990).reshape(9, 10, 11), np.diag([0.5, 0.9, 3, 1]))
    rough = thinned(image, 2)
    assert np.allclose(rough.spacing, [2, 1.8, 3])
    assert np.array_equal(rough.data, resample(image, rough.data.shape, rough.affine))
