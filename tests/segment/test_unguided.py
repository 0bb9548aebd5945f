"""What has no human anatomy is segmented by intensity alone."""

from unittest.mock import Mock

import nibabel as nib
import numpy as np
import pytest
from phantoms import CODES, LEVELS, bias_field, brain_phantom, dice
from scipy import ndimage

from softvox import InputError, segment_tissue
from softvox.anatomy.finder import NoBrainError


@pytest.fixture
def unlabelled(monkeypatch):
    """The networks' search for a brain that is not there takes longer than the rest."""
    monkeypatch.setattr("softvox.segment.brain.find.label_subject", Mock(side_effect=NoBrainError))


def dices(result, phantom):
    return np.array([dice(result.labels == code, phantom.labels == code) for code in CODES])


@pytest.mark.parametrize(
    ("noise", "bias", "csf"),
    [(0.01, 0, 0.02), (0.01, 0.4, 0.3), (0.05, 0.2, 0.12), (0.09, 0.4, 0.02), (0.09, 0.4, 0.3)],
)
def test_tissues_are_named_and_volumes_track_the_truth(noise, bias, csf, unlabelled):
    phantom = brain_phantom(noise=noise, bias=bias, csf=csf)
    result = phantom.segment()
    assert (dices(result, phantom) > [0.85, 0.94, 0.96]).all()
    for tissue, volume in phantom.volumes.items():
        assert result.volumes[tissue] == pytest.approx(volume, abs=0.015 * result.volumes["mask"])


@pytest.mark.parametrize(("csf", "ventricles"), [(0.01, 1.0), (0.02, 0.0), (0.3, 0.9), (0.3, 1.0)])
def test_tight_masks_and_large_ventricles(csf, ventricles, unlabelled):
    phantom = brain_phantom(csf=csf, ventricles=ventricles)
    assert (dices(phantom.segment(), phantom) > [0.85, 0.95, 0.96]).all()


def test_thick_slices():
    phantom = brain_phantom(spacing=(1.0, 1.0, 5.0))
    assert (dices(phantom.segment(), phantom) > 0.88).all()


def test_bias_field_and_noise_are_recovered():
    phantom = brain_phantom(noise=0.04, bias=0.4)
    tissues = phantom.segment().tissues
    ratio = (tissues.model.gain / tissues.subject.window.take(bias_field(phantom.mask, 0.4)))[
        tissues.subject.mask
    ]
    assert ratio.std() < 0.01
    assert tissues.model.noise == pytest.approx(40, rel=0.2)
    assert tissues.model.means == pytest.approx(LEVELS["t1"], rel=0.03)


@pytest.mark.parametrize("contrast", ["t2", "pd"])
def test_t2_and_pd_are_recognized(contrast, unlabelled):
    phantom = brain_phantom(contrast)
    result = phantom.segment()
    assert result.contrast == contrast
    assert (dices(result, phantom) > [0.85, 0.94, 0.95]).all()
    assert np.array_equal(result.labels, phantom.segment(contrast=contrast).labels)


@pytest.mark.parametrize(
    ("actual", "stated"), [("t2", "t1"), ("t1", "t2"), ("t1", "pd"), ("flair", None), ("flair", "t2")]
)
def test_wrong_contrast_is_refused(actual, stated, unlabelled):
    with pytest.raises(InputError, match="white matter"):
        brain_phantom(actual).segment(contrast=stated)


def layered(contrast, ventricles, white, gray):
    """Nested ellipsoids with those radii, and their labels."""
    radius = np.sqrt(
        sum(
            (axis / size) ** 2
            for axis, size in zip(np.ogrid[-24:24, -24:24, -24:24], (19, 22, 18), strict=True)
        )
    )
    labels = np.select([radius < ventricles, radius < white, radius < gray, radius < 1], [3, 2, 1, 3], 0)
    csf, gm, wm = LEVELS[contrast]
    data = (np.array([0, gm, wm, csf])[labels] + np.random.default_rng(0).normal(0, 20, labels.shape)) * (
        labels > 0
    )
    return nib.Nifti1Image(data.astype(np.float32), np.diag([2.0, 2, 2, 1])), labels


@pytest.mark.parametrize("contrast", ["t1", "t2", "pd"])
@pytest.mark.parametrize(
    "radii", [(0.2, 0.65, 0.88), (0.2, 0.5, 0.8), (0.65, 0.8, 0.95), (0.2, 0.8, 0.93), (0, 0.75, 0.9)]
)
def test_plain_layers_of_any_thickness(contrast, radii, unlabelled):
    image, labels = layered(contrast, *radii)
    assert np.mean(segment_tissue(image, mask=image).labels == labels) > 0.998


def test_mask_without_pure_fluid_keeps_gray_matter_whole():
    image, labels = layered("t1", 0, 0.75, 1)
    result = segment_tissue(image, mask=image)
    assert dice(result.labels == 1, labels == 1) > 0.99
    assert result.volumes["CSF"] < 0.01 * result.volumes["mask"]


def test_edge_blended_with_the_background_is_not_pure_fluid():
    phantom = brain_phantom()
    shifted = phantom.image(ndimage.shift(phantom.data, 0.4, order=1))
    result = segment_tissue(shifted, mask=shifted)
    assert result.tissues.model.means[0] == pytest.approx(LEVELS["t1"][0], rel=0.1)


def test_it_needs_a_mask_and_says_that_it_has_no_regions(cli, tmp_path):
    phantom, scan = brain_phantom(), tmp_path / "mouse.nii"
    nib.save(phantom.image(affine=np.diag([0.1, 0.1, 0.1, 1]) @ phantom.affine), scan)
    nib.save(phantom.image(), tmp_path / "phantom.nii")
    refused = cli("segment", tmp_path / "phantom.nii", "-o", tmp_path / "out")
    assert refused.status == 2 and "no brain" in refused.err and "--mask" in refused.err
    run = cli("segment", scan, "--mask", scan, "-o", tmp_path / "out")
    assert run.status == 0 and "no regions" in run.err
    assert "no regions" in (tmp_path / "out/mouse_report.html").read_text()
    assert not list(tmp_path.glob("out/*regions*"))
    result = phantom.segment()
    assert (result.regions, result.lobes, result.region_volumes) == (None, None, {})
    assert "ICV" not in result.volumes
