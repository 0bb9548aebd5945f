import numpy as np
import pytest
from PIL import Image
from slice_phantoms import head, png_of_16_bit_color, write_class_folders, write_dicom

from softvox.errors import InputError
from softvox.io.slices import read as slices
from softvox.io.slices.listing import list_slices
from softvox.io.slices.read import read_slice

pydicom = pytest.importorskip("pydicom")

GRAY = head("disc", np.random.default_rng(0))
DEEP = GRAY.astype(np.uint16) * 200


@pytest.mark.parametrize("name", ["a.png", "a.TIF"])
@pytest.mark.parametrize("pixels", [GRAY, DEEP, np.dstack([GRAY] * 3)], ids=["8", "16", "rgb"])
def test_pictures_keep_their_values(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert np.array_equal(read_slice(tmp_path / name).pixels, pixels if pixels.ndim == 2 else GRAY)


def test_jpeg_is_turned_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GRAY)).save(tmp_path / "a.jpg", quality=98, exif=exif)
    assert np.abs(read_slice(tmp_path / "a.jpg").pixels - GRAY.astype(int)).mean() < 2


def test_dicom_is_known_by_its_content_and_white_is_high(tmp_path):
    write_dicom(tmp_path / "IM0001", DEEP)
    write_dicom(tmp_path / "IM0002", 65535 - DEEP, photometric="MONOCHROME1")
    plain, inverted = read_slice(tmp_path / "IM0001"), read_slice(tmp_path / "IM0002")
    assert np.array_equal(plain.pixels, DEEP) and plain.patient == "CANARY-1"
    assert np.array_equal(inverted.pixels - inverted.pixels.min(), DEEP)


def test_dicom_without_a_preamble(tmp_path):
    write_dicom(tmp_path / "new", DEEP)
    dataset = pydicom.Dataset(pydicom.dcmread(tmp_path / "new"))
    dataset.save_as(tmp_path / "old", implicit_vr=True)
    assert np.array_equal(read_slice(tmp_path / "old").pixels, DEEP)


def test_unreadable_files_say_why(tmp_path, monkeypatch):
    picture = Image.fromarray(GRAY)
    picture.save(tmp_path / "whole.png")
    picture.save(tmp_path / "stack.tif", save_all=True, append_images=[picture])
    write_dicom(tmp_path / "whole.dcm", DEEP)
    for suffix in ("png", "dcm"):
        (tmp_path / f"cut.{suffix}").write_bytes((tmp_path / f"whole.{suffix}").read_bytes()[:1000])
    (tmp_path / "text.png").write_text("hello")
    reasons = {"cut.png": "cut off", "cut.dcm": "cut off", "text.png": "not a PNG", "stack.tif": "2 frames"}
    for name, reason in (reasons | {"gone.png": "no such file"}).items():
        with pytest.raises(InputError, match=reason):
            read_slice(tmp_path / name)
    monkeypatch.setattr(slices, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match="more than 100 pixels"):
        read_slice(tmp_path / "whole.png")


def test_table_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "t.csv").write_text("Path;Label;Patient ID\r\nimg\\a.png; glioma ;007\r\n", "utf-8-sig")
    (entry,) = list_slices(tmp_path / "t.csv", labelled=True)
    assert (entry.file, entry.label, entry.patient) == (tmp_path / "img" / "a.png", "glioma", "007")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\na.png,x\n", "columns path and label"),
        ("path,label,patient\na.png,x,\n", "patient in row 2"),
        ("path,label\na.png,Glioma\nb.png,glioma\n", "Glioma and glioma"),
    ],
)
def test_bad_tables(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        list_slices(tmp_path / "t.csv", labelled=True)


def test_folders_pass_over_system_files_and_loops(tmp_path):
    write_class_folders(tmp_path, 4)
    (tmp_path / "disc" / "._000.png").write_text("resource fork")
    (tmp_path / "disc" / "loop").symlink_to(tmp_path)
    assert [entry.label for entry in list_slices(tmp_path, labelled=True)] == ["disc", "disc", "ring", "ring"]


def test_folders_that_are_not_classes_are_refused(tmp_path):
    for part in ("Training", "Testing"):
        write_class_folders(tmp_path / part, 4)
    (tmp_path / "Testing" / "other").mkdir()
    for folder, message in {
        "": "Testing and Training",
        "Training/disc": "only files",
        "Testing": "empty",
    }.items():
        with pytest.raises(InputError, match=message):
            list_slices(tmp_path / folder, labelled=True)


def test_a_compressed_picture_reads_as_its_original(cli, tmp_path):
    pixels = np.arange(600, dtype=np.uint16).reshape(20, 30) * 100
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert cli("compress", tmp_path / "a.png", "-o", tmp_path / "a.svx").status == 0
    assert np.array_equal(read_slice(tmp_path / "a.svx").pixels, pixels)


def test_16_bit_color_is_refused_and_not_cut_to_its_high_byte(tmp_path):
    (tmp_path / "a.png").write_bytes(png_of_16_bit_color())
    with pytest.raises(InputError, match="it has deeper color"):
        read_slice(tmp_path / "a.png")


def test_a_palette_dicom_is_read_through_its_palette(tmp_path):
    shades = np.random.default_rng(0).permutation(256).astype("<u2") * 257
    write_dicom(tmp_path / "a.dcm", GRAY, photometric="PALETTE COLOR")
    dataset = pydicom.dcmread(tmp_path / "a.dcm")
    for color in ("Red", "Green", "Blue"):
        dataset.add_new(f"{color}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{color}PaletteColorLookupTableData", "OW", shades.tobytes())
    dataset.save_as(tmp_path / "a.dcm")
    np.testing.assert_array_equal(read_slice(tmp_path / "a.dcm").pixels, shades[GRAY])
