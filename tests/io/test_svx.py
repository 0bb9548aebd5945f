import nibabel as nib
import numpy as np
import pytest
from codec_phantoms import blob, nifti_bytes
from PIL import Image

from softvox.api.compress import compress_file
from softvox.codec import compress
from softvox.codec.container import Kind
from softvox.codec.content import Content, encode_content
from softvox.errors import InputError
from softvox.io.scans import read_scan
from softvox.io.svx import load_svx_image
from softvox.io.svx.read import load_svx_picture

VOXELS = blob((9, 8, 7)).astype(np.int16)


@pytest.mark.parametrize(("kind", "endianness"), [(nib.Nifti1Image, ">"), (nib.Nifti2Image, "<")])
def test_a_scan_loads_as_its_nifti_does(tmp_path, kind, endianness):
    (tmp_path / "a.nii").write_bytes(nifti_bytes(VOXELS, kind, endianness))
    compress_file(tmp_path / "a.nii", tmp_path / "a.svx")
    image, expected = load_svx_image(tmp_path / "a.svx"), nib.load(tmp_path / "a.nii")
    assert type(image) is kind and image.header == expected.header
    np.testing.assert_array_equal(image.affine, expected.affine)
    np.testing.assert_array_equal(image.get_fdata(), VOXELS * 0.5 + 3)
    np.testing.assert_array_equal(read_scan(tmp_path / "a.svx").scan.data, VOXELS * 0.5 + 3)
    with pytest.raises(InputError, match="holds a scan"):
        load_svx_picture(tmp_path / "a.svx")


def test_a_picture_loads_upright_and_is_no_scan(tmp_path):
    pixels, exif = np.arange(12, dtype=np.uint8).reshape(3, 4), Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    compress_file(tmp_path / "a.png", tmp_path / "a.svx")
    np.testing.assert_array_equal(load_svx_picture(tmp_path / "a.svx"), np.rot90(pixels, -1))
    with pytest.raises(InputError, match="holds a picture"):
        load_svx_image(tmp_path / "a.svx")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "does not start like one"),
        (compress(VOXELS)[:-1], "intact"),
        (compress(VOXELS), "holds an array"),
        (encode_content(Content(VOXELS, Kind.PICTURE)).data, "claims to hold a picture"),
        (encode_content(Content(VOXELS, Kind.NIFTI, b"no header")).data, "valid NIfTI header"),
        (encode_content(Content(VOXELS[1:], Kind.NIFTI, nifti_bytes(VOXELS)[:384])).data, "disagrees"),
    ],
    ids=["empty", "cut", "array", "false picture", "no header", "false header"],
)
def test_files_with_no_scan_are_refused(tmp_path, data, message):
    (tmp_path / "a.svx").write_bytes(data)
    with pytest.raises(InputError, match=message):
        load_svx_image(tmp_path / "a.svx")
