import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import mutual_info_score

from softvox.space import symmetric
from softvox.space.mutual_information import RIGID, Landmarks, Match
from softvox.space.register import Climb, Stage, best, register
from softvox.space.resample import coarsen
from softvox.space.scan import Scan
from softvox.space.transform import Transform


def test_score_is_mutual_information():
    rng = np.random.default_rng(0)
    data, voxels = rng.integers(0, 6, (9, 9, 9)).astype(np.float32), rng.integers(0, 9, (500, 3))
    values = data[tuple(voxels.T)].astype(int)
    classes = values // 2 + rng.integers(0, 2, 500)
    match = Match(Scan(data, np.eye(4)), Landmarks(voxels.astype(float), classes, np.zeros(3), "points"), 12)
    assert match.scores(np.zeros((1, 12)))[0] == pytest.approx(mutual_info_score(classes, values), abs=1e-5)


def test_register_finds_a_shift_from_the_best_start():
    rng = np.random.default_rng(0)
    data = ndimage.gaussian_filter(rng.random((40, 40, 40), np.float32), 3)
    data = (data - data.min()) / np.ptp(data)
    voxels = rng.integers(6, 34, (3000, 3))
    landmarks = Landmarks(3.0 * voxels, (data[tuple(voxels.T)] * 9).astype(int), np.full(3, 60.0), "points")
    scan = Scan(data, np.diag([3.0, 3, 3, 1]))
    scan.affine[:3, 3] = [5, -8, 0]
    starts = np.array([np.r_[center, 2, -2, 1, np.zeros(6)] for center in ([20, 95, 30], [69, 49, 63])])
    stages = [
        Stage(coarsen(scan, 6), landmarks.first(1000), best(1), [Climb(RIGID, 4, 2)]),
        Stage(scan, landmarks, best(1), [Climb(RIGID, 2, 0.2)]),
    ]
    transform, _ = register(starts, stages, 1, frame="moved")
    assert (transform.source, transform.target) == ("points", "moved")
    assert np.abs(transform.apply(landmarks.points) - landmarks.points - [5, -8, 0]).max() < 1


def test_a_transform_knows_its_frames():
    rng = np.random.default_rng(0)
    one, two, affine = (np.vstack([rng.normal(size=(3, 4)), [0, 0, 0, 1]]) for _ in range(3))
    first, second, points = Transform("a", "b", one), Transform("b", "c", two), rng.normal(size=(5, 3))
    both = second @ first
    assert (both.source, both.target, both.inverse().source) == ("a", "c", "c")
    assert np.allclose(both.apply(points), second.apply(first.apply(points)))
    assert np.allclose(both.inverse().apply(both.apply(points)), points)
    placed = Scan(np.empty(0), first.affine_in("b", affine))
    assert np.allclose(placed.to_world(points), first.apply(Scan(np.empty(0), affine).to_world(points)))
    assert np.allclose(first.affine_in("a", placed.affine), affine)
    with pytest.raises(ValueError, match="to 'c' by one from 'a'"):
        first @ second
    with pytest.raises(ValueError, match="got 'c'"):
        first.affine_in("c", affine)
    assert (first @ second.renamed("c", "a")).source == "b"
    assert both.volume_ratio == pytest.approx(first.volume_ratio * second.volume_ratio)


def test_symmetric_registration_finds_a_known_affine_and_shares_it_out():
    data = 1 + 20 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(40, 40, 40)), 2.5)
    grid, truth = np.diag([3.0, 3, 3, 1]), np.diag([1.01, 0.99, 1.02, 1])
    grid[:3, 3], truth[:3, 3] = -60, [1, -0.5, 0.7]
    scans = [Scan(data.astype(np.float32), affine) for affine in (grid, truth @ grid)]
    region = Scan(np.pad(np.ones((24, 24, 24), bool), 8), grid)
    starts = [Transform.identity("halfway", name) for name in ("one", "two")]
    one, two = symmetric.refine(scans, starts, region, [symmetric.Stage(3.0, 5)])
    found = two @ one.inverse()
    assert (found.source, found.target) == ("one", "two") and np.allclose(found.matrix, truth, atol=0.005)
    assert one.volume_ratio * two.volume_ratio == pytest.approx(1)
