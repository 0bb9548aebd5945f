import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import dice
from scipy import ndimage
from tumor_phantoms import motion, tumor_phantom

from softvox.anatomy import find_anatomy
from softvox.segment.tumor.extent import grow_focus
from softvox.segment.tumor.foci import find_foci, tumor_evidence
from softvox.segment.tumor.midplane import find_midplane
from softvox.segment.tumor.shapes import attached, enclosed
from softvox.segment.tumor.t2 import align_t2
from softvox.segment.tumor.witness import Witness
from softvox.space.resample import coarsen
from softvox.space.scan import Scan


@pytest.fixture(scope="module")
def head():
    return tumor_phantom()


@pytest.mark.parametrize("degrees", [(0, 0, 0), (0, 15, 0), (20, -13, 24), (-10, 25, -35)])
def test_the_midplane_is_found_whatever_the_header_says(head, degrees):
    matrix = motion(degrees, (40, -25, 10))
    scan = Scan(head.flair, matrix @ head.affine)
    normal, offset = find_midplane(find_anatomy(scan), scan.world_points(head.flair > 0))
    assert np.degrees(np.arccos(min(normal @ matrix[:3, 0], 1))) < 2
    assert abs(normal @ nib.affines.apply_affine(matrix, (0, -20, 10)) - offset) < 1


@pytest.mark.parametrize("skull", [False, True])
@pytest.mark.parametrize("error", [motion((6, -4, 9), (5, -8, 6)), motion((-15, 5, 10), (120, 90, -70))])
def test_a_misplaced_t2_is_put_back(head, error, skull):
    thick = coarsen(Scan(tumor_phantom(skull=skull).t2, head.affine), np.array([2, 2, 4]))
    placed, moved = (
        align_t2(Scan(thick.data, affine), Scan(head.flair, head.affine))
        for affine in (thick.affine, error @ thick.affine)
    )
    np.testing.assert_allclose(placed.affine[:3, :3], thick.affine[:3, 2::-1], atol=0.05)
    corners = [(10, 20, 20), (30, 70, 60)]
    np.testing.assert_allclose(
        *(nib.affines.apply_affine(t2.affine, corners) for t2 in (moved, placed)), atol=1.5
    )


Z, Y, X = 2 * np.indices((36, 56, 50)) - np.reshape([35, 55, 49], (3, 1, 1, 1))  # mm, on a symmetric grid
SHEET = (X / 7) ** 2 + (Y / 22) ** 2 + (Z / 16) ** 2 < 1  # 10 mL across the midline


def drawn(excess, **seen):
    """The bodies that grow from a brightness in spreads, where the networks see only these masks."""
    brain = np.ones(X.shape, bool)
    witness = Witness(*[~brain] * len(Witness._fields))._replace(brain=brain, **seen)
    excess = (excess + np.random.default_rng(0).normal(size=X.shape)).astype(np.float32)
    foci = find_foci(tumor_evidence(excess, brain), excess, witness, 0.008)
    return [grow_focus(focus, [excess], witness, "fcm").body for focus in foci]


def test_a_thin_tumor_across_the_midline_needs_no_networks_but_a_bright_ventricle_is_none():
    (body,) = drawn(6 * SHEET)
    assert dice(body, SHEET) > 0.9
    assert not drawn(6 * SHEET, ventricle=SHEET)


def test_a_tumor_does_not_run_on_into_white_matter_disease():
    tumor = X**2 + Y**2 + Z**2 < 13.4**2
    bands = (np.hypot(abs(X) - 19, Z) < 8) & ~tumor
    (body,) = drawn(
        7 * tumor + 4 * bands, mass=tumor, mass_posterior=tumor * 1.0, lesion=bands, disease=bands
    )
    assert dice(body, tumor) > 0.85


def test_healthy_tissue_in_the_rim_of_the_networks_mass_stays_out():
    distance = np.sqrt((X - 24) ** 2 + Y**2 + Z**2)
    (body,) = drawn(7 * (distance < 14), mass=distance < 19, mass_posterior=(distance < 19) * 1.0)
    assert dice(body, distance < 14) > 0.95


@given(st.integers(0, 1000), st.floats(0.1, 0.8))
def test_shapes_agree_with_scipy(seed, density):
    mask, seeds = np.random.default_rng(seed).random((2, 7, 8, 9)) < np.reshape([density, 0.02], (2, 1, 1, 1))
    by_slice = [
        np.stack([ndimage.binary_fill_holes(plane) for plane in np.moveaxis(mask, axis, 0)], axis)
        for axis in range(3)
    ]
    np.testing.assert_array_equal(enclosed(mask), np.any(by_slice, axis=0))
    np.testing.assert_array_equal(attached(mask, seeds), ndimage.binary_propagation(seeds & mask, mask=mask))
