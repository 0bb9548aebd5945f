import gzip
import struct
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from codec_phantoms import blob, nifti_bytes
from PIL import Image
from slice_phantoms import png_of_16_bit_color

from softvox.api import compress as compress_api
from softvox.codec import compress

VOXELS = blob((24, 22, 10)).astype(np.int16)
GRAY = (blob((40, 50)) / 4).astype(np.uint8)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scan(tmp_path):
    (tmp_path / "scan.nii").write_bytes(nifti_bytes(VOXELS))
    return tmp_path / "scan.nii"


def floats_with_odd_nans():
    values = blob((12, 12, 9)).astype(np.float32)
    values.view(np.uint32)[0, 0, :3] = 0x7FC00001, 0xFF800123, 0x80000000
    return nifti_bytes(values)


NIFTIS = {
    "a.nii": nifti_bytes(VOXELS),
    "big endian.é.NII.GZ": nifti_bytes(VOXELS, endianness=">"),
    "nifti2.nii.gz": nifti_bytes(blob((8, 8, 4, 3)).astype(np.uint16), nib.Nifti2Image),
    "floats.nii": floats_with_odd_nans(),
    "complex.nii": nifti_bytes((VOXELS[:5] * 1j).astype(np.complex64)),
    "one voxel.nii": nib.Nifti1Image(np.ones((1, 1, 1), np.uint8), np.eye(4)).to_bytes(),
    "rgb.nii": nib.Nifti1Image(GRAY[:, :48].copy().view([(c, "u1") for c in "RGB"]), np.eye(4)).to_bytes(),
}


@pytest.mark.parametrize("name", NIFTIS)
def test_a_nifti_comes_back_byte_for_byte(cli, tmp_path, name):
    original = NIFTIS[name]
    stored = gzip.compress(original) if name.lower().endswith(".gz") else original
    (tmp_path / name).write_bytes(stored)
    result = cli("compress", name, "-o", "out/a.svx")
    assert result.status == 0 and "Lossless" in result.out
    assert f"{(tmp_path / 'out/a.svx').stat().st_size:,} bytes" in result.out
    assert (tmp_path / name).read_bytes() == stored
    assert "exactly" in cli("decompress", "out/a.svx", "-o", "b.nii").out
    assert cli("decompress", "out/a.svx", "-o", "b.nii.gz").status == 0
    assert (
        (tmp_path / "b.nii").read_bytes() == gzip.decompress((tmp_path / "b.nii.gz").read_bytes()) == original
    )


def test_the_bound_is_in_stored_units_and_adds_up_when_compressing_again(cli, scan):
    assert "lossy" in cli("compress", scan, "-o", "a.svx", "--max-error", 2).out
    assert "within 2 " in cli("decompress", "a.svx", "-o", "a.nii").out
    restored = nib.load("a.nii")
    assert restored.header == nib.load(scan).header
    assert np.abs(restored.dataobj.get_unscaled() - VOXELS).max() == 2
    assert "already lossy" in cli("compress", "a.svx", "-o", "b.svx").out
    cli("compress", "b.svx", "-o", "c.svx", "--max-error", 3)
    assert "within 5 " in cli("decompress", "c.svx", "-o", "c.nii").out


def test_the_block_mode_reports_its_true_size_and_psnr(cli, tmp_path):
    Image.fromarray(GRAY).save("a.png")
    out = cli("compress", "a.png", "-o", "a.svx", "--block-ratio", 4).out
    assert "lossy" in cli("decompress", "a.svx", "-o", "b.png").out
    psnr = 10 * np.log10(255**2 / np.square(np.asarray(Image.open("b.png"), float) - GRAY).mean())
    assert f"lossy: PSNR {psnr:.2f} dB" in out and f"{(tmp_path / 'a.svx').stat().st_size:,} bytes" in out


@pytest.mark.parametrize(
    ("pixels", "suffix"),
    [
        (GRAY, ".png"),
        (GRAY > 150, ".png"),
        (GRAY * np.uint16(250), ".png"),
        (np.dstack([GRAY, ~GRAY]), ".png"),
        (np.dstack([GRAY, GRAY // 2, ~GRAY]), ".TIFF"),
        (GRAY * np.int32(-70_000), ".tif"),
        (GRAY / np.float32(7), ".tif"),
    ],
)
def test_a_picture_keeps_every_pixel(cli, pixels, suffix):
    Image.fromarray(pixels).save("a" + suffix)
    assert cli("compress", "a" + suffix, "-o", "a.svx").status == 0
    assert cli("decompress", "a.svx", "-o", "b" + suffix).status == 0
    restored = np.asarray(Image.open("b" + suffix))
    assert restored.dtype == pixels.dtype and np.array_equal(restored, pixels)
    assert cli("decompress", "a.svx", "-o", "c.png").status == (2 if pixels.itemsize == 4 else 0)


def test_an_array_is_restored_as_npy(cli, tmp_path):
    (tmp_path / "a.svx").write_bytes(compress(VOXELS[:3]))
    assert cli("decompress", "a.svx", "-o", "a.npy").status == 0
    np.testing.assert_array_equal(np.load("a.npy"), VOXELS[:3])


def nifti_claiming(*shape):
    data = bytearray(nifti_bytes(VOXELS))
    struct.pack_into("<3h", data, 42, *shape)
    return bytes(data)


def assert_refused(cli, tmp_path, message, *arguments):
    before = {path: path.is_dir() or path.read_bytes() for path in tmp_path.iterdir()}
    result = cli(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1) and message in result.err
    assert {path: path.is_dir() or path.read_bytes() for path in tmp_path.iterdir()} == before


BAD_INPUTS = {
    "empty.nii": (b"", "no NIfTI header"),
    "cut.nii": (nifti_bytes(VOXELS)[:-100], "bytes are there"),
    "cut.nii.gz": (gzip.compress(nifti_bytes(VOXELS))[:-4], "whole NIfTI"),
    "checksum.nii.gz": (gzip.compress(nifti_bytes(VOXELS))[:-8] + bytes(8), "whole NIfTI"),
    "large.nii.gz": (gzip.compress(nifti_claiming(2000, 2000, 2000)), "bytes are there"),
    "huge.nii": (nifti_claiming(32000, 32000, 32000), "error: expected at most 32 GiB of voxels"),
    "negative.nii": (nifti_claiming(5, -5, -5), "claims the shape"),
    "text.png": (b"text", "not a picture"),
    "deep.png": (png_of_16_bit_color(), "deeper color"),
    "notes.txt": (b"text", "expected a .nii"),
}


@pytest.mark.parametrize("name", BAD_INPUTS)
def test_a_bad_input_is_refused(cli, tmp_path, name):
    data, message = BAD_INPUTS[name]
    (tmp_path / name).write_bytes(data)
    assert_refused(cli, tmp_path, message, "compress", name, "-o", "a.svx")


@pytest.mark.parametrize("dtype", ["int8", "uint32"])
def test_a_tiff_whose_signs_would_change_is_refused(cli, tmp_path, dtype):
    is_signed = dtype == "int8"
    Image.fromarray(np.full((4, 4), -1).astype("uint8" if is_signed else "int32")).save(
        "a.tif", tiffinfo={339: 2}
    )
    if not is_signed:
        entry, data = struct.pack("<HHI", 339, 3, 1), (tmp_path / "a.tif").read_bytes()
        (tmp_path / "a.tif").write_bytes(data.replace(entry + b"\2", entry + b"\1"))
    assert_refused(cli, tmp_path, "convert it to NIfTI", "compress", "a.tif", "-o", "a.svx")


def test_a_stack_of_pictures_is_not_cut_down_to_its_first(cli, tmp_path):
    Image.fromarray(GRAY).save("a.tif", save_all=True, append_images=[Image.fromarray(~GRAY)])
    assert_refused(cli, tmp_path, "several frames", "compress", "a.tif", "-o", "a.svx")


def test_bad_outputs_and_damage_leave_every_file_as_it_was(cli, tmp_path, scan):
    cli("compress", scan, "-o", "a.svx")
    (tmp_path / "cut.svx").write_bytes((tmp_path / "a.svx").read_bytes()[:-1])
    assert_refused(cli, tmp_path, "also an input", "compress", "a.svx", "-o", "a.svx")
    assert_refused(cli, tmp_path, "ends in .svx", "compress", "a.svx", "-o", scan)
    assert_refused(cli, tmp_path, "there is none", "compress", "missing.nii", "-o", "a.svx")
    assert_refused(cli, tmp_path, "cannot read", "decompress", "missing.svx", "-o", scan)
    assert_refused(cli, tmp_path, ".nii.gz or .nii", "decompress", "a.svx", "-o", "a.png")
    assert_refused(cli, tmp_path, "cut.svx: expected an intact", "decompress", "cut.svx", "-o", scan)


@pytest.mark.parametrize("lossy", [["--max-error", "4"], ["--block-ratio", "4"]])
def test_a_lossy_result_never_replaces_its_original(cli, tmp_path, lossy):
    original, packed = tmp_path / "a.nii.gz", tmp_path / "a.svx"
    nib.save(nib.Nifti1Image(VOXELS, np.eye(4)), original)
    before = original.read_bytes()
    cli("compress", original, "-o", packed, *lossy)
    assert cli("decompress", packed, "-o", original).status == 2
    assert original.read_bytes() == before
    assert [cli("decompress", packed, "-o", tmp_path / "b.nii.gz").status for _ in range(2)] == [0, 0]


def test_another_scans_file_is_replaced_only_by_force(cli, tmp_path, scan):
    (tmp_path / "other.nii").write_bytes(nifti_bytes(VOXELS[::-1]))
    assert [cli("compress", scan, "-o", "a.svx").status for _ in range(2)] == [0, 0]
    assert_refused(cli, tmp_path, "a.svx already exists", "compress", "other.nii", "-o", "a.svx")
    assert_refused(cli, tmp_path, "other.nii already exists", "decompress", "a.svx", "-o", "other.nii")
    assert cli("decompress", "a.svx", "-o", "other.nii", "--force").status == 0
    assert (tmp_path / "other.nii").read_bytes() == scan.read_bytes()
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("lossy", [["--max-error", "4"], ["--block-ratio", "4"]])
def test_lossy_replaces_lossless_only_by_force(cli, tmp_path, scan, lossy):
    cli("compress", scan, "-o", "a.svx")
    assert_refused(cli, tmp_path, "a.svx is lossless", "compress", scan, "-o", "a.svx", *lossy)
    assert cli("compress", scan, "-o", "a.svx", *lossy, "--force").status == 0
    (tmp_path / "other.nii").write_bytes(nifti_bytes(VOXELS[::-1]))
    assert_refused(cli, tmp_path, "another input", "compress", "other.nii", "-o", "a.svx")
    assert cli("compress", scan, "-o", "a.svx", "--max-error", 2).status == 0
    cli("compress", "a.svx", "-o", "b.svx")
    assert "Lossless" in cli("compress", scan, "-o", "a.svx").out
    assert_refused(cli, tmp_path, "a.svx is lossless", "compress", "b.svx", "-o", "a.svx")


def test_restoring_onto_the_original_leaves_it_as_it_is(cli, tmp_path):
    Image.fromarray(GRAY).save("a.tif", dpi=(300, 300), description="left hippocampus")
    before = (tmp_path / "a.tif").read_bytes()
    assert "pixels only" in cli("compress", "a.tif", "-o", "a.svx").out
    for name in ("a.tif", "b.tif"):
        out = cli("decompress", "a.svx", "-o", name).out
        assert "pixels only" in out and "restored exactly" not in out
    assert (tmp_path / "a.tif").read_bytes() == before


def test_a_private_scan_stays_private(cli, tmp_path, scan):
    scan.chmod(0o600)
    cli("compress", scan, "-o", "a.svx")
    cli("decompress", "a.svx", "-o", "a.nii.gz")
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in ("a.svx", "a.nii.gz")] == [0o600, 0o600]


@pytest.mark.parametrize("slope", [1500, -1500])
def test_errors_are_stated_in_both_units(cli, slope):
    image = nib.Nifti1Image(VOXELS, np.eye(4))
    image.header.set_slope_inter(slope, 0)
    nib.save(image, "a.nii")
    both = "2 stored units (3000 after scl_slope 1500)"
    assert both in cli("compress", "a.nii", "-o", "a.svx", "--max-error", 2).out
    assert both in cli("decompress", "a.svx", "-o", "b.nii").out
    assert np.abs(nib.load("b.nii").get_fdata() - nib.load("a.nii").get_fdata()).max() == 3000


def test_a_folder_goes_there_and_back_and_one_bad_file_stops_no_other(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scans = [Path(f"raw/sub-{number}/T1w.nii.gz") for number in range(3)]
    for number, path in enumerate(scans):
        path.parent.mkdir(parents=True)
        nib.save(nib.Nifti1Image(np.arange(600, dtype=np.int16).reshape(10, 10, 6) * number, np.eye(4)), path)
    Path("raw/README").touch()
    Path("raw/cut.nii").write_bytes(b"cut")
    run = cli("compress", "raw", "-o", "packed", "--threads", 2)
    assert (
        run.status == 1
        and "3 compressed, 1 failed" in run.out
        and "README" in run.out
        and "cut.nii" in run.err
    )
    written = {path: path.stat().st_mtime_ns for path in Path("packed").rglob("*.svx")}
    cli("compress", "raw", "-o", "packed")
    assert len(written) == 3 and written == {path: path.stat().st_mtime_ns for path in written}
    assert cli("compress", scans[1], "-o", "one/").status == 0
    assert Path("one/T1w.svx").read_bytes() == Path("packed/sub-1/T1w.svx").read_bytes()
    assert cli("decompress", "packed", "-o", "back").status == 0
    for path in scans:
        assert gzip.decompress(Path("back", *path.parts[1:]).read_bytes()) == gzip.decompress(
            path.read_bytes()
        )
    assert_refused(cli, tmp_path, "would both be written", "compress", *scans, "-o", "flat")
    assert_refused(cli, tmp_path, "expected a folder", "compress", *scans, "-o", "all.svx")
    assert_refused(cli, tmp_path, "0 or more", "compress", "raw", "-o", "lossy", "--max-error", -1)


def test_a_file_too_large_for_memory_stops_no_other(cli, monkeypatch):
    read = compress_api.read_nifti_content

    def read_if_small(path):
        if path.name == "b.nii":
            raise MemoryError
        return read(path)

    monkeypatch.setattr(compress_api, "read_nifti_content", read_if_small)
    for name in "abc":
        Path(f"{name}.nii").write_bytes(nifti_bytes(VOXELS))
    run = cli("compress", "a.nii", "b.nii", "c.nii", "-o", "out")
    assert (run.status, run.out) == (1, "2 compressed, 1 failed\n")
    assert "b.nii: it is too large for this machine's memory" in run.err


@pytest.mark.parametrize("output", ["a.svx", "out/"])
def test_a_jpeg_that_grows_is_named(cli, output):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)).save("a.jpg", quality=30)
    run = cli("compress", "a.jpg", "-o", output)
    assert run.status == 0 and "a.jpg is smaller than its .svx file" in run.err
