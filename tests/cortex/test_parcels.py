import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from softvox.cortex.fsaverage import Annotation, average, sphere
from softvox.cortex.measures import measure
from softvox.cortex.parcels.annotate import annotate, desikan_killiany
from softvox.cortex.parcels.image import parcel_image, parcels_of
from softvox.cortex.sphere.register import register
from softvox.cortex.surfaces.reconstruct import Surfaces
from softvox.errors import InputError
from softvox.space.mesh import Mesh, transformed, vertex_normals
from softvox.space.nearest import nearest_points
from softvox.space.scan import LabelImage
from softvox.space.transform import SCAN, TEMPLATE, Transform
from softvox.threads import thread_limit, thread_map

SIDES = ("left", "right")
POSE = np.eye(4)
POSE[:3] = np.column_stack([1.1 * Rotation.from_rotvec([0.5, -1, 2]).as_matrix(), [20, -30, 10]])


def shell(white, is_cortex, thickness=2.0):
    pial = white._replace(vertices=white.vertices + thickness * vertex_normals(white))
    return Surfaces(white, pial, np.full(len(is_cortex), thickness, np.float32), is_cortex)


def truth(side):
    return average(side).desikan_killiany.labels


def bent_brain(side):
    """fsaverage, bent by up to 7 mm, and lying askew in the scanner."""
    points, triangles = average(side).white
    bent = Mesh(points + 4 * np.sin(np.roll(points, 1, axis=1) / 25), triangles)
    return shell(transformed(bent, np.linalg.inv(POSE)), truth(side) > 0)


def parcellated(side):
    surfaces = bent_brain(side)
    registered = register(surfaces, Transform(SCAN, TEMPLATE, POSE), side)
    return surfaces, registered, desikan_killiany(surfaces, registered, side)


@pytest.fixture(scope="module")
def brain():
    return {side: parcellated(side) for side in SIDES}


@pytest.mark.parametrize("side", SIDES)
def test_a_bent_fsaverage_finds_its_own_places_and_parcels(brain, side):
    _, registered, labels = brain[side]
    a, b, c = registered.vertices[registered.triangles.T]
    assert ((np.cross(b - a, c - a) * a).sum(axis=1) > 0).all()
    assert np.median(np.linalg.norm(registered.vertices - sphere().vertices, axis=1)) < 3
    assert np.mean(labels == truth(side)) > 0.9
    assert set(labels) == set(truth(side))


def test_what_is_left_of_a_cut_brain_keeps_its_names():
    points, triangles = average("left").white
    is_seen = points[:, 2] > 10
    flattened = Mesh(np.maximum(points, np.float32([-999, -999, 10])), triangles)
    surfaces = shell(flattened, is_seen & (truth("left") > 0))
    labels = desikan_killiany(
        surfaces, register(surfaces, Transform(SCAN, TEMPLATE, np.eye(4)), "left"), "left"
    )
    assert np.mean((labels == truth("left"))[is_seen]) > 0.85


@pytest.mark.parametrize("is_cortex", [True, False])
def test_a_speck_far_from_any_brain_still_gets_a_sphere(is_cortex):
    points = np.float32([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) + 200
    surfaces = shell(
        Mesh(points, np.int32([[0, 1, 2], [0, 2, 3], [0, 3, 1], [1, 3, 2]])), np.full(4, is_cortex)
    )
    registered = register(surfaces, Transform(SCAN, TEMPLATE, np.eye(4)), "left")
    assert (np.linalg.det(registered.vertices[registered.triangles]) > 0).all()
    assert desikan_killiany(surfaces, registered, "left").any() == is_cortex


def test_threads_give_the_same_bits(brain):
    with thread_limit(2):
        again = thread_map(parcellated, SIDES)
    for side, (_, registered, labels) in zip(SIDES, again, strict=True):
        assert np.array_equal(registered.vertices, brain[side][1].vertices)
        assert np.array_equal(labels, brain[side][2])


def test_a_border_beside_a_sulcus_settles_into_it():
    """On a ball with a groove that runs 2 mm behind fsaverage's central sulcus, or 2 mm before it."""
    points, triangles = sphere(163_842)
    before, behind = (cKDTree(sphere().vertices[truth("left") == label]) for label in (24, 22))
    gaps = np.column_stack(
        [tree.query(points, 3, distance_upper_bound=30)[0].mean(axis=1) for tree in (before, behind)]
    )
    across = np.diff(gaps.clip(max=30))[:, 0] / 2
    sizes = []
    for shift in (-2, 2):
        depth = 0.03 * np.exp(-(((across - shift) / 3) ** 2)) * (gaps.max(axis=1) < 30)
        grooved = Mesh((points * (1 - depth[:, None])).astype(np.float32), triangles)
        labels = desikan_killiany(shell(grooved, np.ones(len(points), bool)), sphere(163_842), "left")
        sizes.append(np.count_nonzero(labels == 24))
    assert sizes[0] > sizes[1] + 50


@pytest.mark.parametrize("count", [10_242, 40_962])
def test_any_annotation_is_carried_vertex_for_vertex(count):
    labels = np.random.default_rng(0).integers(1, 500, count)
    annotation = Annotation(labels, tuple(map(str, range(500))), np.zeros((500, 3)))
    is_cortex = np.arange(count) % 7 > 0
    found = annotate(annotation, shell(sphere(count), is_cortex), sphere(count))
    assert np.array_equal(found, labels * is_cortex)


@pytest.mark.parametrize(
    ("labels", "words"),
    [(np.ones(32_492, int), "got 32,492"), (np.full(10_242, 2), "0 to 1, got 2"), (np.ones(10_242), "whole")],
)
def test_an_annotation_of_another_surface_is_refused(brain, labels, words):
    with pytest.raises(InputError, match=words):
        annotate(Annotation(labels, ("none", "one"), np.zeros((2, 3))), *brain["left"][:2])


@given(st.integers(0, 2**32 - 1))
def test_voxels_find_their_nearest_points(seed):
    rng = np.random.default_rng(seed)
    mask, spacing = rng.random((7, 8, 9)) < rng.uniform(0.05, 1), rng.uniform(0.5, 2, 3)
    points = rng.uniform(-2, 10, (rng.integers(1, 600), 3)).astype(np.float32)
    voxels, found = np.argwhere(mask), nearest_points(mask, spacing, points)
    best = cKDTree(points * spacing).query(voxels * spacing)[0]
    gaps = np.linalg.norm((points[found] - voxels) * spacing, axis=1)
    assert found.min() >= 0
    np.testing.assert_allclose(gaps[best < spacing.min()], best[best < spacing.min()], atol=1e-4)
    assert (gaps - best).mean() < spacing.max()


def test_the_image_names_every_voxel_of_cortex_and_no_other(brain):
    affine = np.array([[0, -2, 0, 150], [1.5, 0, 0, -150], [0, 0, 3, -150], [0, 0, 0, 1]])
    regions, voxels = np.full((200, 150, 100), 2, np.uint8), {}
    for side, number in zip(SIDES, (3, 42), strict=True):
        surfaces, _, labels = brain[side]
        middle = transformed(surfaces.white, np.linalg.inv(affine)).vertices[labels > 0]
        voxels[side] = tuple(np.rint(middle).astype(int).T)
        regions[voxels[side]] = number
    image = parcel_image(LabelImage(regions, affine), {side: brain[side][::2] for side in SIDES}).data
    assert np.array_equal(image == 2, regions == 2)
    assert set(np.unique(image)) == {2, *(parcel.number for side in SIDES for parcel in parcels_of(side))}
    labels = brain["right"][2]
    assert np.mean(image[voxels["right"]] == 2000 + labels[labels > 0]) > 0.9
    assert parcels_of("right")[4][:3] == (2006, "ctx-rh-entorhinal", "#dc140a")


def test_measures_of_a_shell():
    points, triangles = sphere()
    x, _, z = points.T
    surfaces = shell(Mesh(points, triangles), np.ones(len(points), bool))
    surfaces = surfaces._replace(thickness=np.where(x > 0, 3, 1).astype(np.float32))
    labels, names = np.where(z > 50, 1, np.where(z < -50, 2, 0)), {1: "top", 2: "bottom", 3: "absent"}
    found = measure(surfaces, labels, names, "both", is_measurable=(z > 0) | (x > 0))
    cap, volume = np.pi * 100**2, np.pi / 3 * (102**3 - 100**3) / 1000
    assert found["top"][:4] == pytest.approx((2, 1, cap, volume), rel=0.03)
    assert found["bottom"][:4] == pytest.approx((3, 0, cap, volume), rel=0.03, abs=1e-4)
    assert found["both"].area_mm2 == pytest.approx(found["top"].area_mm2 + found["bottom"].area_mm2)
    assert np.isnan(found["absent"].thickness_mm) and found["absent"].area_mm2 == 0
