import nibabel as nib
import numpy as np
import pytest
from phantoms import brain_phantom, dice, template_phantom
from scipy import ndimage
from scipy.spatial.transform import Rotation

from softvox import InputError, segment_tissue


def assert_found(result, phantom):
    assert dice(result.mask, phantom.mask) > 0.96
    assert all(dice(result.labels == code, phantom.labels == code) > 0.92 for code in (1, 2))
    # The phantom's bone is as dark as fluid, so some of it passes for the basal cisterns.
    assert np.isin(result.labels, (1, 2))[ndimage.distance_transform_edt(~phantom.mask) > 2].sum() < 5
    assert not result.is_partial


@pytest.mark.parametrize("contrast", ["t1", "t2", "pd"])
def test_whole_head(contrast):
    phantom = template_phantom(contrast, skull=True)
    result = segment_tissue(phantom.image())
    assert_found(result, phantom)
    assert result.contrast == contrast
    assert result.volumes["ICV"] == pytest.approx(sum(phantom.volumes.values()), rel=0.07)


def test_small_tilted_head_under_a_strong_field():
    phantom = template_phantom(bias=0.4, skull=True)
    linear = 0.8 * Rotation.from_euler("xyz", [25, -15, 15], degrees=True).as_matrix()
    assert_found(
        segment_tissue(
            phantom.image(affine=nib.affines.from_matvec(linear, [40, -90, 300]) @ phantom.affine)
        ),
        phantom,
    )


def test_head_on_blanked_air():
    phantom = template_phantom(skull=True)
    head = ndimage.binary_fill_holes(phantom.data > 200)
    assert_found(segment_tissue(phantom.image(phantom.data * head)), phantom)


@pytest.mark.parametrize("offset", [0, -600])
def test_mp2rage_background(offset):
    phantom = template_phantom(bias=0, skull=True)
    noise = np.random.default_rng(0).uniform(0, 1250, phantom.data.shape).astype(np.float32)
    assert_found(
        segment_tissue(phantom.image(np.where(phantom.data < 180, noise, phantom.data) + offset)), phantom
    )


def test_head_cut_by_the_field_of_view():
    phantom = template_phantom(skull=True)
    result = segment_tissue(phantom.image(phantom.data[:, :, :74]))
    assert dice(result.mask, phantom.mask[:, :, :74]) > 0.96
    assert result.is_partial


def test_stripped_scan_is_left_alone():
    phantom = template_phantom()
    assert np.array_equal(segment_tissue(phantom.image()).mask, phantom.mask)


def test_mask_overrides_extraction():
    phantom = template_phantom(skull=True)
    given = ndimage.binary_erosion(phantom.mask)
    assert np.array_equal(
        segment_tissue(phantom.image(), mask=phantom.image(given.astype(np.uint8))).mask, given
    )


def test_what_is_no_head_is_refused():
    phantom = brain_phantom()
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=phantom.data.shape), 2)
    with pytest.raises(InputError, match=r"no brain.*mask="):
        segment_tissue(phantom.image((500 + 3000 * texture).astype(np.float32)))


def test_one_slice_with_its_skull_is_refused():
    phantom = template_phantom(skull=True)
    plane = phantom.data[:, :, 55:56]
    with pytest.raises(InputError, match="skull"):
        segment_tissue(phantom.image(plane * ndimage.binary_fill_holes(plane[..., 0] > 200)[..., None]))


def test_simulated_head(shared_data):
    case = shared_data / "tissue" / "brainweb-2mm"
    brain = ndimage.binary_fill_holes(nib.load(case / "t1.nii.gz").get_fdata() > 0)
    mask = segment_tissue(case / "head.nii.gz").mask  # which also holds the dura and the sinuses
    assert dice(mask, brain) >= 0.95 and mask[brain].mean() > 0.98


def test_inverted_mask_is_refused():
    phantom = template_phantom(skull=True)
    with pytest.raises(InputError, match="inverted"):
        segment_tissue(phantom.image(), mask=phantom.image((~phantom.mask).astype(np.uint8)))
