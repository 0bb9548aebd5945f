import struct

import numpy as np
import pytest
from PIL import Image

from softvox.io.picture import read_picture
from softvox.io.slices.read import read_slice

STORED = np.arange(35).reshape(5, 7) * 7
UPRIGHT = {
    1: STORED,
    2: STORED[:, ::-1],
    3: STORED[::-1, ::-1],
    4: STORED[::-1],
    5: STORED.T,
    6: np.rot90(STORED, -1),
    7: STORED[::-1, ::-1].T,
    8: np.rot90(STORED),
}


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_a_tiff_is_upright_in_every_orientation(tmp_path, dtype, compression):
    path = tmp_path / "a.tif"
    for orientation, upright in UPRIGHT.items():
        Image.fromarray(STORED.astype(dtype)).save(path, tiffinfo={274: orientation}, compression=compression)
        np.testing.assert_array_equal(read_picture(path), upright)
        np.testing.assert_array_equal(read_slice(path).pixels, upright)


def test_a_turned_tiff_is_restored_upright_and_exact(cli, tmp_path):
    Image.fromarray(STORED.astype("u2")).save(tmp_path / "a.tif", tiffinfo={274: 6})
    cli("compress", tmp_path / "a.tif", "-o", tmp_path / "a.svx")
    cli("decompress", tmp_path / "a.svx", "-o", tmp_path / "b.tif")
    np.testing.assert_array_equal(Image.open(tmp_path / "b.tif"), UPRIGHT[6])


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("uint16", 65535), ("float32", 0)])
def test_white_is_high_in_a_white_is_zero_tiff(tmp_path, dtype, white):
    path, entry = tmp_path / "a.tif", struct.pack("<HHI", 262, 3, 1)
    Image.fromarray(STORED.astype(dtype)).save(path)
    path.write_bytes(path.read_bytes().replace(entry + b"\1", entry + b"\0"))
    np.testing.assert_array_equal(read_picture(path), white - STORED)
    np.testing.assert_array_equal(read_slice(path).pixels, white - STORED)


def test_a_turned_palette_picture_keeps_its_transparency(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(STORED.astype("u1")).convert("P").save(tmp_path / "a.png", transparency=0, exif=exif)
    np.testing.assert_array_equal(read_picture(tmp_path / "a.png")[..., 3] > 0, UPRIGHT[6] > 0)
