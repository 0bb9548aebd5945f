"""Headers that state too little, a little too much, or two things."""

import json
import re

import nibabel as nib
import numpy as np
import pytest
from phantoms import template_phantom

from softvox import InputError, segment_tissue
from softvox.io.scans import read_mask, read_scan

BRAIN = template_phantom(step=3)
MOVE = nib.affines.from_matvec(nib.eulerangles.euler2mat(x=0.14), [0, 12, -10])


def with_forms(data, qform=None, sform=None):
    image = nib.Nifti1Image(data, None)
    image.header.set_zooms((3, 3, 3))
    image.set_qform(qform, int(qform is not None))
    image.set_sform(sform, 2 * (sform is not None))
    return image


def saved(image, path):
    nib.save(image, path)
    return path


@pytest.mark.parametrize("kind", ["nifti", "analyze"])
def test_with_no_orientation_there_are_no_sides(tmp_path, kind):
    """The second also lies on its side, which no header contradicts."""
    if kind == "nifti":
        path = saved(with_forms(BRAIN.data), tmp_path / "a.nii")
    else:
        path = saved(
            nib.AnalyzeImage(BRAIN.data.transpose(1, 2, 0), np.diag([-3, 3, 3, 1])), tmp_path / "a.img"
        )
    result, sound = segment_tissue(path), segment_tissue(BRAIN.image())
    assert result.verdict == "check" and [each[:30] for each in result.reasons] == [
        "The file states no orientation"
    ]
    volumes = result.region_volumes
    assert all(np.isnan(ml) == name.startswith(("Left", "Right")) for name, ml in volumes.items())
    both = sound.region_volumes["Left-Thalamus"] + sound.region_volumes["Right-Thalamus"]
    assert volumes["Thalamus"] == pytest.approx(both, rel=0.03)

    paths = result.save(tmp_path / "out")
    assert "Left-Thalamus\tn/a\tn/a\t" in paths["regions.tsv"].read_text()
    assert not re.search(r'[>"]Left\b|"hasSides": true', paths["report.html"].read_text())
    assert "NaN" not in json.dumps(json.loads(paths["quality.json"].read_text()))
    for ending in ("dseg.nii.gz", "desc-regions_dseg.nii.gz"):
        header = nib.load(paths[ending]).header
        assert (header["qform_code"], header["sform_code"], header.get_zooms()) == (0, 0, (3, 3, 3))


def test_an_analyze_image_that_spm_has_placed_keeps_its_sides(tmp_path):
    assert read_scan(
        saved(nib.Spm2AnalyzeImage(BRAIN.data, MOVE @ BRAIN.affine), tmp_path / "a.img")
    ).scan.is_oriented


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.hdr"])
def test_a_quaternion_that_rounding_made_too_long_is_read(tmp_path, caplog, name):
    affine = np.diag([-3.0, 3, 3, 1])
    path = saved(with_forms(BRAIN.data, affine), tmp_path / name)
    with nib.openers.Opener(path) as file:
        content = bytearray(file.read())
    content[260:264] = np.float32(1.0000004).tobytes()
    with nib.openers.Opener(path, "wb") as file:
        file.write(content)
    file = read_scan(path)
    assert np.allclose(file.scan.affine, affine) and np.array_equal(file.scan.data, BRAIN.data)
    assert np.allclose(file.grid.affine, affine) and "quaternion" in caplog.text


def test_an_sform_with_a_zero_axis_gives_way_to_the_qform(tmp_path, caplog):
    image = with_forms(BRAIN.data, BRAIN.affine)
    image.header.set_sform(BRAIN.affine * [1, 1, 0, 1], 1)
    content = image.header.binaryblock
    path = saved(with_forms(BRAIN.data, BRAIN.affine), tmp_path / "a.nii")
    whole = bytearray(path.read_bytes())
    whole[254:328] = content[254:328]
    path.write_bytes(whole)
    file = read_scan(path)
    assert np.allclose(file.scan.affine, BRAIN.affine) and file.grid.header["sform_code"] == 0
    assert "sform" in caplog.text


def test_the_template_says_to_mend_forms_that_disagree():
    image = with_forms(BRAIN.data, BRAIN.affine, MOVE @ BRAIN.affine)
    assert segment_tissue(image).reasons == []
    (reason,) = segment_tissue(image, template=True).reasons
    assert "copy the sform over the qform" in reason


def test_a_mask_on_either_form_is_taken_voxel_for_voxel():
    scan, mask = with_forms(BRAIN.data, BRAIN.affine, MOVE @ BRAIN.affine), BRAIN.mask.astype(np.uint8)
    assert np.array_equal(
        segment_tissue(scan, mask=with_forms(mask, BRAIN.affine, BRAIN.affine)).mask, BRAIN.mask
    )
    elsewhere = MOVE @ MOVE @ BRAIN.affine
    assert np.allclose(
        read_mask(with_forms(mask, elsewhere), read_scan(scan)).scan.affine, elsewhere, atol=1e-4
    )


@pytest.mark.parametrize("scale", [1e32, 1e-30])
def test_values_beyond_single_precision_are_refused_as_that(scale):
    with pytest.raises(InputError, match=r"intensities of .* but they reach .*rescale"):
        segment_tissue(BRAIN.image(BRAIN.data * np.float32(scale)))


@pytest.mark.parametrize("scale", [9e10, 2e-12])
def test_values_just_within_it_change_nothing(scale):
    scaled, sound = (segment_tissue(BRAIN.image(BRAIN.data * np.float32(each) * 0.9)) for each in (scale, 1))
    assert scaled.volumes["GM"] == pytest.approx(sound.volumes["GM"], rel=1e-3) and scaled.verdict == "pass"
