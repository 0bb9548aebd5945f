import nibabel as nib
import numpy as np
import pytest
from phantoms import brain_phantom, dice, template_phantom
from scipy import ndimage
from tumor_phantoms import motion

import softvox
from softvox.io.template import template_path

SPACE = "MNI152NLin2009aSym"


def through(field, image, points):
    """The image where the field takes these points, by ITK's rule and no code of ours."""
    places = nib.affines.apply_affine(np.linalg.inv(field.affine), points).T
    moves = [
        ndimage.map_coordinates(field.get_fdata()[..., 0, axis], places, order=1, mode="nearest")
        for axis in range(3)
    ]
    ends = nib.affines.apply_affine(np.linalg.inv(image.affine), points + np.transpose(moves) * [-1, -1, 1])
    return ndimage.map_coordinates(image.get_fdata(), ends.T, order=1)


def test_a_bent_and_turned_t2_is_brought_back_to_the_template(cli, tmp_path):
    phantom = template_phantom("t2")
    places = np.indices(phantom.data.shape, float)
    bent = ndimage.map_coordinates(phantom.data, places + 1.5 * np.sin(np.roll(places, 1, 0) / 7), order=1)
    scan = phantom.image(
        bent, motion((12, -8, 5), (30, 0, -90)) @ np.diag([0.9, 0.95, 0.9, 1]) @ phantom.affine
    )
    nib.save(scan, tmp_path / "sub-1_T2w.nii")
    assert cli("segment", tmp_path / "sub-1_T2w.nii", "--template", "-o", tmp_path).status == 0

    def load(ending):
        return nib.load(tmp_path / f"sub-1_acq-T2w_{ending}.nii.gz")

    white, made = nib.load(template_path("wm")), load(f"space-{SPACE}_desc-preproc_T2w")
    assert made.shape == white.shape and np.array_equal(made.affine, white.affine)
    for tissue in ("GM", "WM"):
        native, modulated = (
            load(f"label-{tissue}_probseg"),
            load(f"space-{SPACE}_label-{tissue}_desc-modulated_volume"),
        )
        assert modulated.get_fdata().sum() == pytest.approx(
            native.get_fdata().sum() * np.linalg.det(scan.affine), rel=0.01
        )

    field, voxels = load(f"from-T2w_to-{SPACE}_mode-image_xfm"), np.argwhere(made.get_fdata())[::97]
    assert field.header.get_intent()[0] == "vector"
    points, is_white = (
        nib.affines.apply_affine(made.affine, voxels),
        white.get_fdata() > white.get_fdata().max() / 2,
    )
    np.testing.assert_allclose(
        through(field, load("desc-preproc_T2w"), points),
        made.get_fdata()[tuple(voxels.T)],
        atol=1 + made.dataobj.slope,
    )
    assert dice(through(field, native, points) > 0.5, is_white[tuple(voxels.T)]) > 0.85
    voxels = np.argwhere(bent)[::11]
    back = through(
        load(f"from-{SPACE}_to-T2w_mode-image_xfm"), white, nib.affines.apply_affine(scan.affine, voxels)
    )
    assert dice(back > back.max() / 2, native.get_fdata()[tuple(voxels.T)] > 0.5) > 0.85
    assert "The template's fit" in (tmp_path / "sub-1_acq-T2w_report.html").read_text()


def test_what_is_no_brain_has_no_place_there():
    with pytest.raises(softvox.InputError, match="human brain for template="):
        brain_phantom(spacing=(3.0, 3.0, 3.0)).segment(template=True)
