import numpy as np
import pytest
from scipy.spatial import ConvexHull

from softvox.space.mesh import (
    Mesh,
    euler_number,
    neighbors,
    smooth,
    transformed,
    vertex_areas,
    vertex_normals,
)


@pytest.fixture(scope="module")
def ball():
    points = np.random.default_rng(0).normal(size=(600, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    triangles = ConvexHull(points).simplices
    is_inward = np.linalg.det(points[triangles]) < 0
    triangles[is_inward] = triangles[is_inward, ::-1]
    return Mesh(points.astype(np.float32), triangles.astype(np.int32))


def test_a_ball_has_its_area_normals_and_euler_number(ball):
    assert vertex_areas(ball).sum() == pytest.approx(ConvexHull(ball.vertices).area, rel=1e-5)
    assert (vertex_normals(ball) * ball.vertices).sum(axis=1).min() > 0.95
    assert euler_number(ball) == 2


def test_neighbors_list_each_triangle_at_each_corner(ball):
    around = neighbors(ball)
    owners = np.repeat(np.arange(len(ball.vertices)), np.diff(around.starts))
    turned = np.concatenate([np.roll(ball.triangles, turn, axis=1) for turn in range(3)])
    assert sorted(np.c_[owners, around.indices, around.following].tolist()) == sorted(turned.tolist())


@pytest.mark.parametrize("columns", [0, slice(None)])
def test_smoothing_equals_a_matrix_power(ball, columns):
    links = np.zeros((len(ball.vertices),) * 2)
    links[ball.triangles, np.roll(ball.triangles, 1, axis=1)] = 1
    step = 0.7 * np.eye(len(links)) + 0.3 * links / links.sum(axis=1, keepdims=True)
    values = ball.vertices[:, columns]
    assert smooth(values, neighbors(ball), 2, 0.3) == pytest.approx(step @ (step @ values), abs=1e-6)


def test_a_mirrored_mesh_is_still_wound_outwards(ball):
    mirrored = transformed(ball, np.diag([-2.0, 2, 2, 1]))
    assert (vertex_normals(mirrored) * mirrored.vertices).sum(axis=1).min() > 1.9
