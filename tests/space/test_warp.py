import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import apply_affine
from scipy import ndimage
from tumor_phantoms import motion

from softvox.space.blur import blur
from softvox.space.demons import Flow, Level, find_flow
from softvox.space.scan import Scan
from softvox.space.transform import Transform
from softvox.space.warp import Warp, displace
from softvox.threads import thread_limit

SHAPE = (20, 24, 22)
GRID = motion((10, -5, 20), (3, 1, -2)) @ np.diag([2, 2, 2, 1])
seeds = st.integers(0, 1000)


def smooth_field(seed, size, shape=SHAPE):
    field = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(*shape, 4)), (3, 3, 3, 0), mode="constant"
    )
    return (field * [1, 1, 1, 0] * (size / np.abs(field).max())).astype(np.float32)


def read(image, places, mode="nearest"):
    return ndimage.map_coordinates(image, np.moveaxis(places, -1, 0), order=1, mode=mode)


def voxels(shape=SHAPE):
    return np.moveaxis(np.indices(shape, float), 0, -1)


def taken(warp, points):
    places = apply_affine(np.linalg.inv(warp.affine), points)
    return points + np.stack([read(warp.moves[..., axis], places) for axis in range(3)], -1)


@given(seeds, st.lists(st.floats(0, 4), min_size=3, max_size=3), st.sampled_from([(), (4,)]))
def test_blur_is_scipys(seed, sigma, channels):
    data = np.random.default_rng(seed).random((5, 9, 12, *channels), np.float32)
    radius = [round(2.7 * each) for each in sigma]
    expected = ndimage.gaussian_filter(data, sigma, mode="constant", radius=radius, axes=(0, 1, 2))
    np.testing.assert_allclose(blur(data, sigma), expected, atol=1e-5)


@given(seeds)
def test_displacing_is_trilinear(seed):
    image, moves = smooth_field(seed, 1), smooth_field(seed + 1, 6)
    expected = np.stack([read(image[..., each], voxels() + moves[..., :3]) for each in range(4)], -1)
    np.testing.assert_allclose(displace(image, moves, np.empty_like(image)), expected, atol=1e-3)
    np.testing.assert_allclose(
        displace(image, moves, np.empty_like(image), adds=True), expected + moves, atol=1e-3
    )


def test_a_warp_between_affines_pulls_and_measures_as_numpy_does():
    warp, before, after = (
        Warp(smooth_field(0, 4), GRID, "b", "c"),
        motion((3, 2, 1)),
        np.diag([1.1, 0.9, 1.2, 1]),
    )
    ends = Transform("a", "b", before), Transform("c", "d", after)
    whole, points = warp.between(*ends, SHAPE, GRID), apply_affine(GRID, voxels())
    assert (whole.source, whole.target) == ("a", "d")
    with pytest.raises(ValueError, match="cannot follow"):
        warp.between(*ends[::-1], SHAPE, GRID)
    ends = apply_affine(after, taken(warp, apply_affine(before, points)))
    np.testing.assert_allclose(points + whole.moves[..., :3], ends, atol=2e-3)
    slopes = np.stack(np.gradient(ends, axis=(0, 1, 2)), -1)
    np.testing.assert_allclose(whole.jacobian.data, np.linalg.det(slopes) / 8, atol=2e-3)
    scan = Scan(np.pad(smooth_field(1, 1)[..., 0], 1), np.diag([3, 3, 3, 1]))
    expected = read(scan.data, ends / 3, "constant")
    np.testing.assert_allclose(whole.pull(scan, SHAPE, GRID), expected, atol=1e-3)


@given(seeds, st.floats(0.1, 15))
def test_a_flow_never_folds(seed, speed):
    for warp in Flow(smooth_field(seed, speed), GRID, "a").unfolded(1):
        assert warp.jacobian.data.min() > 0


def test_a_flow_backwards_undoes_it():
    backwards, forwards = Flow(smooth_field(0, 3), GRID, "a").unfolded(1)
    points = apply_affine(GRID, voxels())[4:-4, 4:-4, 4:-4]
    assert np.abs(taken(forwards, points) - points).max() > 3
    assert np.abs(taken(backwards, taken(forwards, points)) - points).max() < 0.5  # a quarter of a voxel


def test_registration_finds_a_known_warp_symmetrically_on_any_threads():
    shape, levels = (40, 44, 36), [Level(2, 15, 1.5, 0), Level(1, 15, 2, 0)]
    second = blur(np.random.default_rng(0).normal(size=(*shape, 4)), 2)
    moves = ndimage.zoom(smooth_field(2, 2, (20, 22, 18)), (2, 2, 2, 1), order=1)
    first, weights = displace(second, moves, np.empty_like(second)), np.ones(shape)
    flow = find_flow(first, second, weights, np.eye(4), "a", levels)
    inner = np.s_[6:-6, 6:-6, 6:-6]
    assert np.std((flow.warp(1).moves - moves)[inner]) < 0.15 * np.std(moves[inner])
    np.testing.assert_allclose(
        find_flow(second, first, weights, np.eye(4), "a", levels).velocity, -flow.velocity, atol=1e-4
    )
    with thread_limit(1):
        np.testing.assert_array_equal(
            find_flow(first, second, weights, np.eye(4), "a", levels).velocity, flow.velocity
        )
