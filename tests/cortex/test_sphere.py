import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, cKDTree
from scipy.spatial.transform import Rotation

from softvox.cortex.fsaverage import average, globe, sphere
from softvox.cortex.sphere.folds import curvature, folds_of
from softvox.cortex.sphere.resample import to_fsaverage5
from softvox.space.mesh import Mesh, euler_number, neighbors, vertex_areas
from softvox.space.sphere.embed import embedded
from softvox.space.sphere.hierarchy import hierarchy, interpolated, pooled
from softvox.space.sphere.locate import locate, values_at

seeds = st.integers(0, 2**32 - 1)


def random_ball(seed, count):
    """An uneven triangulation of the sphere of radius 100."""
    points = np.random.default_rng(seed).normal(size=(count, 3))
    points *= 100 / np.linalg.norm(points, axis=1, keepdims=True)
    hull = ConvexHull(points)
    a, b, c = points[hull.simplices.T]
    is_inwards = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) < 0
    triangles = np.where(is_inwards[:, None], hull.simplices[:, ::-1], hull.simplices)
    return Mesh(points.astype(np.float32), triangles.astype(np.int32, order="C"))


def with_tube(mesh, length, taper):
    """Three edges around, in place of the first triangle."""
    points, triangles = list(mesh.vertices), mesh.triangles.tolist()
    for _ in range(length):
        (a, b, c), new = triangles[0], len(points)
        center = (points[a] + points[b] + points[c]) / 3
        points += [center + taper * (points[old] - center) + 5 for old in (a, b, c)]
        for old, following, up, beside in ((a, b, 0, 1), (b, c, 1, 2), (c, a, 2, 0)):
            triangles += [[old, following, new + beside], [old, new + beside, new + up]]
        triangles[0] = [new, new + 1, new + 2]
    return Mesh(np.array(points, np.float32), np.array(triangles, np.int32))


def assert_covers_sphere_once(places, triangles):
    a, b, c = places[triangles.T]
    assert ((np.cross(b - a, c - a) * a).sum(axis=1) > 0).all()
    np.testing.assert_allclose(np.linalg.norm(places, axis=1), 100, rtol=1e-5)
    a, b, c = places[triangles.T].astype(float) / 100
    angles = 2 * np.arctan2((np.cross(a, b) * c).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1))
    assert angles.sum() == pytest.approx(4 * np.pi, rel=1e-4)


@given(seeds, st.integers(4, 400), st.sampled_from([0, 10, 300]))
def test_any_crumpled_mesh_is_laid_on_the_sphere_without_a_fold(seed, count, crumpling):
    points, triangles = random_ball(seed, count)
    points += np.random.default_rng(seed).normal(0, crumpling, points.shape)
    assert_covers_sphere_once(embedded(hierarchy(Mesh(points, triangles))), triangles)


@pytest.mark.parametrize("taper", [1, 0.7])
def test_a_long_thin_tube_finds_room(taper):
    mesh = with_tube(random_ball(0, 300), 80, taper)
    assert_covers_sphere_once(embedded(hierarchy(mesh)), mesh.triangles)


@given(seeds, st.integers(5, 400))
def test_each_level_is_a_sphere_that_keeps_areas_and_means(seed, count):
    levels = hierarchy(random_ball(seed, count))
    values = np.random.default_rng(seed).random((count, 2), np.float32)
    assert len(levels[-1].points) == 4
    for end, level in enumerate(levels, 1):
        assert euler_number(level.mesh) == 2
        sums = level.areas @ pooled(values, levels[:end])
        np.testing.assert_allclose(sums, levels[0].areas @ values, rtol=1e-4)
    np.testing.assert_allclose(interpolated(np.ones((4, 1), np.float32), levels), 1, rtol=1e-5)


def test_what_is_no_sphere_is_refused():
    points, triangles = random_ball(0, 50)
    with pytest.raises(ValueError, match="Euler number 4"):
        hierarchy(Mesh(np.concatenate([points, points]), np.concatenate([triangles, triangles + 50])))
    triangles[0] = triangles[0, ::-1]
    with pytest.raises(ValueError, match="one loop"):
        hierarchy(Mesh(points, triangles))


@given(seeds)
def test_points_are_located_in_their_triangles(seed):
    points = random_ball(seed, 200).vertices
    located = locate(globe(), points)
    assert located.weights.min() > -1e-4
    np.testing.assert_allclose(values_at(globe().vertices, located), points, atol=0.05)


def test_finer_spheres_have_freesurfers_order():
    """These triangles and sums are those of the icosahedra that MNE-Python ships."""
    for count, first, checksum in (
        (40_962, [0, 10244, 10242], 679_086_724_828_760),
        (163_842, [0, 40964, 40962], 43_457_012_115_907_868),
    ):
        points, triangles = sphere(count)
        assert len(points) == count and triangles[0].tolist() == first
        assert (triangles.ravel() * np.arange(triangles.size)).sum() == checksum


@pytest.mark.parametrize("count", [500, 40_962])
def test_a_smooth_map_keeps_its_values_on_fsaverage5_and_its_gaps(count):
    points, triangles = sphere(count) if count > 10_242 else random_ball(0, count)
    points = Rotation.from_rotvec([0.3, 0.2, 0.1]).apply(points).astype(np.float32, order="C")
    found = to_fsaverage5(np.where(points[:, 0] < 50, points[:, 2], np.nan), Mesh(points, triangles))
    x, _, z = sphere().vertices.T
    reach = cKDTree(points).query(sphere().vertices)[0].max()
    assert np.isnan(found[x > 50 + 2 * reach]).all()
    np.testing.assert_allclose(found[x < 45 - 2 * reach], z[x < 45 - 2 * reach], atol=1.5 * reach)


def test_a_ball_curves_by_its_radius():
    np.testing.assert_allclose(curvature(sphere(), neighbors(sphere())), -1 / 100, rtol=0.1)


def test_folds_of_fsaverage_are_like_freesurfers():
    fsaverage = average("left")
    folds = folds_of(fsaverage.white)
    assert np.corrcoef(folds.sulcal_depth, fsaverage.sulcal_depth)[0, 1] > 0.9
    assert np.corrcoef(folds.curvature, fsaverage.curvature)[0, 1] > 0.85
    assert vertex_areas(folds.inflated).sum() == pytest.approx(vertex_areas(fsaverage.white).sum(), rel=1e-3)
    assert curvature(folds.inflated, neighbors(folds.inflated)).std() < folds.curvature.std() / 3
    assert_covers_sphere_once(*folds.sphere)
