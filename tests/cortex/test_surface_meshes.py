"""The steps from voxels to a sound mesh, on random solids."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse import coo_array, csgraph

from softvox.cortex.surfaces.crossings import crossing_triangles
from softvox.cortex.surfaces.deform import untangled
from softvox.cortex.surfaces.inside import is_inside
from softvox.cortex.surfaces.isosurface import isosurface
from softvox.cortex.surfaces.outward import arrival_times, vectors_at
from softvox.cortex.surfaces.remesh import remeshed
from softvox.cortex.surfaces.thickness import thickness, vertex_volumes
from softvox.cortex.surfaces.topology import ball_like
from softvox.space.mesh import Mesh, euler_number, neighbors

seeds = st.integers(0, 2**31)


def random_field(seed, sigma, size=12):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(size,) * 3), sigma)
    return np.pad((field - np.median(field)) / np.ptp(field), 1, constant_values=-1).astype(np.float32)


def mended(field):
    return ball_like(field, np.unravel_index(field.argmax(), field.shape))


def ball(radius, size=20):
    field = (radius - np.linalg.norm(np.indices((size,) * 3) - (size - 1) / 2, axis=0)).astype(np.float32)
    return remeshed(isosurface(field > 0, field), 0.7)


def jittered(mesh, seed, sigma):
    return mesh._replace(
        vertices=mesh.vertices
        + np.random.default_rng(seed).normal(0, sigma, mesh.vertices.shape).astype(np.float32)
    )


def volume(mesh):
    return np.linalg.det(mesh.vertices[mesh.triangles].astype(float)).sum() / 6


def assert_is_a_sphere(mesh):
    starts, ends = mesh.triangles.ravel(), np.roll(mesh.triangles, 1, axis=1).ravel()
    edges = Counter(zip(starts.tolist(), ends.tolist(), strict=True))
    assert all(count == 1 and edges[end, start] == 1 for (start, end), count in edges.items())
    assert csgraph.connected_components(coo_array((np.ones(len(starts)), (starts, ends))))[0] == 1
    assert euler_number(mesh) == 2


@given(seeds, st.sampled_from([0, 0.6, 1.2]), st.floats(0.2, 3))
def test_any_field_gives_a_sphere_wound_outwards_around_its_voxels(seed, sigma, shortest):
    field = random_field(seed, sigma)
    solid = mended(field)
    mesh = isosurface(solid, field)
    assert_is_a_sphere(mesh)
    assert (is_inside(np.argwhere(np.ones_like(solid)), mesh) == solid.ravel()).all()
    assert_is_a_sphere(remeshed(mesh, shortest))


def test_a_pinhole_is_plugged_a_cavity_filled_and_a_thread_cut():
    field = np.full((30, 20, 20), -1, np.float32)
    field[2:5, 2:18, 2:18] = field[2:28, 2:18, 2:7] = field[25:28, 2:18, 2:18] = 1  # two walls on a floor
    wanted = field > 0
    field[2:5, 10, 12], field[14, 10, 4], field[5:25, 4, 16] = -0.2, -1, 0.5
    solid = ball_like(field, (3, 3, 3))
    assert solid[2:5, 10, 12].any()
    assert solid[14, 10, 4]
    assert solid[5:25, 4, 16].sum() == 19
    assert solid[wanted & (field > 0)].all()


def test_remeshing_keeps_the_shape_and_leaves_no_slivers():
    mesh = ball(8)
    corners = mesh.vertices[mesh.triangles]
    edges = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
    assert np.linalg.norm(mesh.vertices - 9.5, axis=1) == pytest.approx(8, abs=0.15)
    assert (edges.min(axis=1) / edges.max(axis=1)).min() > 0.3


def crossing_by_brute_force(mesh):
    corners, found = mesh.vertices[mesh.triangles].astype(float), np.zeros(len(mesh.triangles), bool)
    for turn in range(3):
        ends = mesh.triangles[:, [turn, turn - 1]]
        edge, face = np.nonzero(
            ~(ends[:, None, :, None] == mesh.triangles[None, :, None, :]).any(axis=(2, 3))
        )
        start, (a, b, c) = corners[edge, turn], corners[face].transpose(1, 0, 2)
        system = np.stack([b - a, c - a, start - corners[edge, turn - 1]], axis=2)
        u, v, along = np.linalg.solve(system, (start - a)[..., None])[..., 0].T
        hits = (u > 0) & (v > 0) & (u + v < 1) & (along > 0) & (along < 1)
        found[edge[hits]] = found[face[hits]] = True
    return found


@given(seeds, st.floats(0.1, 0.8))
def test_crossing_triangles_are_those_that_brute_force_finds(seed, sigma):
    mesh = jittered(ball(2, 8), seed, sigma)
    assert (crossing_triangles(mesh) == crossing_by_brute_force(mesh)).all()


@given(seeds)
def test_untangling_leaves_no_crossing(seed):
    sound = ball(5, 14)
    tangled = jittered(sound, seed, 0.6)
    assert crossing_triangles(tangled).any()
    assert not crossing_triangles(untangled(tangled, sound.vertices, neighbors(sound))).any()


def test_thickness_is_the_gap_even_where_vertices_have_slid():
    white, (cos, sin) = ball(7), (np.cos(0.3), np.sin(0.3))
    turned = (white.vertices - 9.5) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    pial = Mesh((turned * 9.5 / 7 + 9.5).astype(np.float32), white.triangles)
    assert thickness(white, pial, neighbors(white)) == pytest.approx(2.5, abs=0.15)
    assert vertex_volumes(white, pial).sum() == pytest.approx(volume(pial) - volume(white), rel=1e-4)


def test_a_front_arrives_by_distance_and_slowness():
    i, j, _ = np.indices((16, 16, 16))
    times = arrival_times(i + j <= 12, np.full(i.shape, 2, np.float32))
    assert times[7:10, 8, 8] == pytest.approx(2 * np.array([3, 4, 5]) / np.sqrt(2), rel=1e-4)


def test_vectors_are_read_trilinearly():
    random = np.random.default_rng(0)
    field, points = random.random((5, 6, 7, 3), np.float32), 3.9 * random.random((20, 3), np.float32)
    wanted = [ndimage.map_coordinates(field[..., axis], points.T, order=1) for axis in range(3)]
    assert vectors_at(field, points) == pytest.approx(np.transpose(wanted), abs=1e-5)
