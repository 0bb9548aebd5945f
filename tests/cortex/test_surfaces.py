import numpy as np
import pytest
from cortex_phantoms import TUBE, depth, hemisphere
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import softvox
from softvox.cortex.surfaces.crossings import crossing_triangles
from softvox.cortex.surfaces.inside import is_inside
from softvox.cortex.surfaces.reconstruct import reconstruct
from softvox.errors import InputError
from softvox.space.mesh import euler_number, vertex_normals
from softvox.space.scan import Scan
from softvox.threads import thread_limit


def places(scan):
    return scan.to_world(np.moveaxis(np.indices(scan.data.shape), 0, -1))


def assert_is_sound(surfaces):
    has_moved = (surfaces.pial.vertices != surfaces.white.vertices).any(axis=1)
    assert euler_number(surfaces.white) == 2
    assert np.array_equal(surfaces.white.triangles, surfaces.pial.triangles)
    assert not is_inside(surfaces.pial.vertices[has_moved], surfaces.white).any()
    assert not has_moved[~surfaces.is_cortex].any()
    assert max(crossing_triangles(mesh).mean() for mesh in (surfaces.white, surfaces.pial)) < 0.001


@pytest.mark.parametrize("thickness", [1.5, 2.5, 4])
def test_a_known_thickness_and_a_thinning_are_recovered(thickness):
    before, after = (reconstruct(*hemisphere(mm), "left") for mm in (thickness, thickness - 0.1))
    assert before.thickness.mean() == pytest.approx(thickness, abs=0.1)
    assert before.thickness.mean() - after.thickness.mean() == pytest.approx(0.1, abs=0.02)
    assert np.abs(depth(before.white.vertices)).mean() < 0.15
    assert before.volumes.sum() > thickness * before.areas.sum()  # as on any convex shape


@settings(max_examples=8)
@given(st.tuples(*[st.floats(0.6, 1.5)] * 3), st.sampled_from([1, -1]), st.integers(0, 99))
def test_any_voxels_and_axes_give_the_same_sound_surfaces(spacing, handedness, seed):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.random(random_state=seed).as_matrix() * spacing * handedness
    surfaces = reconstruct(*hemisphere(2.5, affine), "left")
    assert_is_sound(surfaces)
    assert (vertex_normals(surfaces.white) * surfaces.white.vertices).sum(axis=1).min() > TUBE / 2
    assert np.abs(depth(surfaces.white.vertices)).mean() < 0.15
    assert surfaces.thickness.mean() == pytest.approx(2.5, abs=0.15)


def test_a_t2_is_measured_by_its_fractions():
    surfaces = reconstruct(*hemisphere(2.5, means=np.array([200.0, 80, 55])), "left")
    assert surfaces.thickness.mean() == pytest.approx(2.5, abs=0.1)


def test_the_scan_places_the_surfaces_where_the_fractions_are_off():
    scan, *_ = hemisphere(2.5)
    _, *too_thick = hemisphere(3.1)
    assert reconstruct(scan, *too_thick, "left").thickness.mean() == pytest.approx(2.5, abs=0.1)


def test_dura_stays_outside_and_a_lesion_inside():
    scan, fractions, regions, means, noise = hemisphere(2.5)
    depths = depth(places(scan))
    scan.data[(depths > 2.5) & (depths < 4.5) & (regions == 24)] = means[1]
    lesion = (np.linalg.norm(places(scan) - [0, 0, 3], axis=-1) < 4) & (regions == 2)
    scan.data[lesion], regions[lesion] = 45, 77
    surfaces = reconstruct(scan, fractions, regions, means, noise, "left")
    assert depth(surfaces.pial.vertices).mean() == pytest.approx(2.5, abs=0.3)
    assert is_inside(places(scan)[lesion], surfaces.white).all()


def test_the_medial_wall_has_no_thickness_and_the_other_side_is_left_alone():
    scan, fractions, regions, means, noise = hemisphere(2.5)
    is_right = places(scan)[..., 0] > 0
    regions[is_right & (regions != 24)] += 39
    for side, sign in (("left", -1), ("right", 1)):
        surfaces = reconstruct(scan, fractions, regions, means, noise, side)
        sideways = sign * surfaces.white.vertices[:, 0]
        assert_is_sound(surfaces)
        assert sideways.min() > -0.5
        assert surfaces.is_cortex[sideways > 3].all()
        assert not surfaces.thickness[(sideways < 1) & (depth(surfaces.white.vertices) < -3)].any()


def test_a_missing_side_is_refused():
    with pytest.raises(InputError, match="right hemisphere"):
        reconstruct(*hemisphere(2.5), "right")


def test_every_thread_count_gives_the_same_bits():
    inputs, found = hemisphere(2.5, np.diag([0.9, 1, 1.2, 1]), noise=8), []
    for threads in (1, 3):
        with thread_limit(threads):
            surfaces = reconstruct(*inputs, "left")
        found.append([array.tobytes() for array in (*surfaces.white, *surfaces.pial, surfaces.thickness)])
    assert found[0] == found[1]


def test_a_real_brain_has_sound_surfaces_near_freesurfers(shared_data):
    from scipy.spatial import cKDTree

    case = shared_data / "cortex" / "ecog"
    result, theirs = softvox.segment_tissue(case / "t1.nii.gz"), np.load(case / "surfaces.npz")
    model = result.tissues.model
    scan = Scan(result.corrected, result.affine)
    surfaces = reconstruct(scan, result.fractions, result.regions, model.means, model.noise, "right")
    assert_is_sound(surfaces)
    for mesh, points in ((surfaces.white, theirs["R_white"]), (surfaces.pial, theirs["R_pial"])):
        nearest = cKDTree(mesh.vertices).query(points)[1]
        assert (
            np.abs(((points - mesh.vertices[nearest]) * vertex_normals(mesh)[nearest]).sum(axis=1)).mean()
            < 0.28
        )


def test_the_ventricles_correct_a_fluid_mean_that_is_too_bright():
    scan, fractions, regions, means, noise = hemisphere(2.5)
    ventricle = np.linalg.norm(places(scan), axis=-1) < 4
    scan.data[ventricle] += means[0] - means[2]
    regions[ventricle] = 4
    surfaces = reconstruct(scan, fractions, regions, means + np.array([20, 0, 0]), noise, "left")
    assert surfaces.thickness.mean() == pytest.approx(2.5, abs=0.1)
