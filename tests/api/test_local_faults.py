"""Faults of one slice or one lobe, and shapes and grids that are none."""

import nibabel as nib
import numpy as np
import pytest
from phantoms import template_phantom
from scipy import ndimage

from softvox import segment_tissue, segment_tumor

HEAD, BRAIN = template_phantom(skull=True), template_phantom()
X, Y, Z = nib.affines.apply_affine(HEAD.affine, np.indices(HEAD.mask.shape).T).T


def judged(data, affine=None):
    return segment_tissue(HEAD.image(data.astype(np.float32), affine), keep_failed=True)


def test_scrambled_slices_are_named():
    data = HEAD.data.copy()
    for index in (40, 57):
        data[..., index] = (
            np.random.default_rng(index).permutation(data[..., index].ravel()).reshape(data.shape[:2])
        )
    result = judged(data)
    assert result.verdict == "check" and ": 40, 57 along the third axis" in result.reasons[0]


def test_blank_slices_are_named_in_the_files_own_order():
    data = BRAIN.data.copy()
    data[..., 55:57] = 0
    image = nib.Nifti1Image(data, HEAD.affine).as_reoriented([[1, 1], [2, 1], [0, -1]])
    last = data.shape[2] - 1
    assert f": {last - 56} to {last - 55} along the first axis" in segment_tissue(image).reasons[0]
    assert not any("ventricles" in reason for reason in segment_tissue(image).reasons)


def test_a_dropout_names_its_lobe():
    result = judged(
        HEAD.data * (1 - 0.8 * np.exp(-((X - 48) ** 2 + ((Y + 5) / 1.5) ** 2 + (Z + 25) ** 2) / 800))
    )
    assert result.verdict == "check" and "right temporal lobe" in result.reasons[0]


@pytest.mark.parametrize(
    ("pole", "axis", "step"), [((-18, -102, 0), 1, -6), ((25, 62, 0), 1, 6), ((0, -30, 78), 2, 6)]
)
def test_a_stripped_brain_of_another_shape_is_whole(pole, axis, step):
    places = np.indices(BRAIN.data.shape, float)
    places[axis] += step * np.exp(-((X - pole[0]) ** 2 + (Y - pole[1]) ** 2 + (Z - pole[2]) ** 2) / 1800)
    result = judged(ndimage.map_coordinates(BRAIN.data, places, order=1))
    assert not result.is_partial and set(result.coverage.values()) == {1}


@pytest.mark.parametrize(
    ("kept", "region"), [(Z > -52, "cerebellum"), (Y > -88, "occipital"), (X < 56, "temporal")]
)
def test_a_shallow_cut_of_a_stripped_brain_is_seen(kept, region):
    result = judged(BRAIN.data * kept)
    assert result.is_partial and region in result.reasons[0]


def test_an_upsampled_scan_shows_no_motion(shared_data):
    image = nib.load(shared_data / "elderly/01/t1.nii.gz")
    finer = ndimage.zoom(image.get_fdata(dtype=np.float32), 2, order=1, mode="nearest", grid_mode=True)
    assert segment_tissue(nib.Nifti1Image(finer, image.affine @ np.diag([0.5, 0.5, 0.5, 1]))).reasons == []


def test_a_flair_with_bright_fluid_is_outlined(shared_data):
    case = shared_data / "tumor/Brats18_TCIA02_135_1"
    image = nib.load(case / "flair.nii.gz")
    flair, t2, truth = (nib.load(case / f"{name}.nii.gz").get_fdata() for name in ("flair", "t2", "truth"))
    level = np.median(flair[flair > 0])
    flair[(flair > 0) & (flair < 0.8 * level) & (t2 > 1.3 * np.median(t2[t2 > 0]))] = level
    mask = segment_tumor(nib.Nifti1Image(flair, image.affine)).mask
    assert np.mean(mask[truth > 0]) > 0.7 and np.mean(truth[mask] > 0) > 0.7


def test_what_may_be_a_pd_is_a_check_when_given_as_the_flair(shared_data):
    result = segment_tissue(shared_data / "scans/head-pd.nii.gz", contrast="flair")
    assert result.verdict == "check" and "contrast is in doubt" in " ".join(result.reasons)
