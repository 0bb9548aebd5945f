"""A real head and its twins must agree, and strokes and other kinds of scan be known. They need the data."""

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from softvox import InputError, segment_tissue

MASS = "Mass-or-cavity"


@pytest.fixture(scope="module")
def head(shared_data):
    """Its voxels, its result, and each voxel's millimeters from the brain."""
    image = nib.load(shared_data / "scans/head-t1.nii.gz")
    result = segment_tissue(image)
    distances = ndimage.distance_transform_edt(~np.isin(result.labels, (1, 2)), image.header.get_zooms())
    return image.get_fdata(dtype=np.float32), result, distances


def twin_of(sound, data, move=None):
    return segment_tissue(nib.Nifti1Image(data, sound.affine if move is None else move(sound.affine)))


def percent(twin, sound, name):
    return abs(100 * (twin.volumes[name] / sound.volumes[name] - 1))


def assert_regions(twin, sound, within, rename=str):
    for name, ml in sound.region_volumes.items():
        if ml > 1 and name != "CSF":
            assert twin.region_volumes[rename(name)] == pytest.approx(ml, rel=within), name


def test_a_stripped_head_keeps_its_tissues(head):
    data, sound, distances = head
    for stripped in (sound.corrected, data * ndimage.binary_fill_holes(distances <= 2)):
        twin = twin_of(sound, stripped)
        assert max(percent(twin, sound, "GM"), percent(twin, sound, "WM")) < 2
        assert twin.notes["ICV"] == "estimate" and percent(twin, sound, "ICV") < 5
        assert twin.expected_errors["ICV"] > 2 * sound.expected_errors["ICV"]


def test_a_loose_strip_keeps_the_intracranial_volume(head):
    data, sound, distances = head
    assert percent(twin_of(sound, data * ndimage.binary_fill_holes(distances <= 4.5)), sound, "ICV") < 3


def test_a_shrunk_brain_keeps_the_intracranial_volume(head):
    data, sound, distances = head
    inside, fluid = (
        ndimage.binary_fill_holes(distances <= 1.5),
        np.quantile(data[np.isin(sound.regions, (4, 43))], 0.25),
    )
    shift = -np.argwhere(inside).mean(axis=0) / 24
    smaller = ndimage.affine_transform(
        np.where(inside, data, fluid), [25 / 24] * 3, shift, order=1, cval=fluid
    )
    assert percent(twin_of(sound, np.where(inside, smaller, data)), sound, "ICV") < 3


def test_a_mirrored_head_swaps_its_regions(head):
    def other_side(name):
        return name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")

    data, sound, _ = head
    assert_regions(
        twin_of(sound, data, lambda affine: np.diag([-1, 1, 1, 1]) @ affine), sound, 0.03, other_side
    )


def test_a_coarser_head_keeps_its_regions(head):
    data, sound, _ = head
    halved = data.reshape(data.shape[0] // 2, 2, data.shape[1] // 2, 2, -1, 2).mean(axis=(1, 3, 5))
    assert_regions(twin_of(sound, halved, lambda affine: affine @ np.diag([2, 2, 2, 1])), sound, 0.06)


def test_the_expected_error_covers_a_denoised_and_a_signed_scan(head):
    data, sound, _ = head
    white = np.median(data[sound.labels == 2])
    noise = np.random.default_rng(0).normal(0, white / 60, data.shape).astype(np.float32)
    signed = (data - 0.6 * white) * (ndimage.gaussian_filter(data, 1) > 0.1 * white) + noise
    for changed in (np.round(ndimage.median_filter(data, 3) / 7) * 7, signed):
        twin = twin_of(sound, changed)
        for name in ("GM", "WM", "ICV"):
            assert percent(twin, sound, name) < max(2, twin.expected_errors[name]), name


@pytest.mark.parametrize("scan", ["stroke/chronic/t2", "scans/head-t2-stroke"])
def test_an_infarct_is_left_out(shared_data, scan):
    """The first was trained on."""
    result = segment_tissue(shared_data / f"{scan}.nii.gz")
    assert result.verdict == "check" and "mass or cavity" in result.reasons[0] and result.volumes["mass"] > 6
    if "chronic" in scan:
        infarct = nib.load(shared_data / "stroke/chronic/truth.nii.gz").get_fdata() > 0
        assert np.isin(result.labels[infarct], (1, 2)).mean() < 0.2


@pytest.mark.parametrize("scan", ["stroke/acute/dwi", "stroke/acute/adc", "scans/epi"])
def test_what_is_not_structural_fails(shared_data, scan):
    with pytest.raises(InputError, match="no structural scan"):
        segment_tissue(shared_data / f"{scan}.nii.gz")


@pytest.mark.parametrize(("name", "contrast"), [("adc", "t2"), ("dwi", "flair")])
def test_with_its_mask_and_a_contrast_it_is_segmented_all_the_same(shared_data, name, contrast):
    image = nib.load(shared_data / f"stroke/acute/{name}.nii.gz")
    mask = nib.Nifti1Image(np.uint8(image.get_fdata() > 0), image.affine)
    result = segment_tissue(image, mask=mask, contrast=contrast)
    assert result.verdict == "check" and "no structural scan" in result.reasons[0]
    assert (result.regions is None) == (contrast != "flair")


@pytest.mark.parametrize("stated", [None, "t1"])
def test_a_newborns_t1_is_known_as_one(shared_data, stated):
    result = segment_tissue(shared_data / "infants/01-months.nii.gz", contrast=stated, keep_failed=True)
    assert result.contrast == "t1" and result.volumes["WMH"] < 0.5 and result.lesion_count is None
    assert "infant's contrast" in " ".join(result.reasons)


def test_a_slab_of_a_flair_invents_no_mass(shared_data):
    flair = nib.as_closest_canonical(nib.load(shared_data / "elderly/01/flair.nii.gz"))
    slab = flair.slicer[:, :, flair.shape[2] * 3 // 5 :]
    result = segment_tissue(shared_data / "elderly/01/t1.nii.gz", flair=slab)
    assert "mass" not in result.volumes and result.region_volumes[MASS] < 0.1


def test_a_venous_sinus_is_no_mass(shared_data):
    """It was trained on."""
    assert segment_tissue(shared_data / "scans/philips-t1-dicom.zip").region_volumes[MASS] < 0.05


def test_a_flairs_gray_matter_is_an_estimate(shared_data):
    assert segment_tissue(shared_data / "elderly/05/flair.nii.gz").notes["GM"] == "estimate"
