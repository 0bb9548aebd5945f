"""Choosing a series and an echo, and naming what is wrong with one, on stacks too small to segment."""

import io

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from softvox import InputError
from softvox.io.scans import read_scan

DEPTH = 12


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "CANARY é").mkdir()
    return tmp_path / "CANARY é"


@pytest.fixture
def write(folder):
    """Write slices whose pixels are `level` plus their index. A field may be a function of that index."""

    def write(number=5, planes=range(DEPTH), level=100, side=32, syntax=uid.ExplicitVRLittleEndian, **fields):
        paths = []
        for index in planes:
            dicom = pydicom.Dataset()
            dicom.set_pixel_data(np.full((side, side), level + index, np.uint16), "MONOCHROME2", 16)
            dicom.file_meta.TransferSyntaxUID = syntax
            dicom.SOPClassUID, dicom.SeriesInstanceUID = uid.MRImageStorage, f"1.2.3.{number}"
            dicom.Modality, dicom.SeriesNumber, dicom.SeriesDescription = "MR", number, "scan"
            dicom.InstanceNumber, dicom.PixelSpacing, dicom.SliceThickness = level + index, [2, 2], 2
            dicom.ImageOrientationPatient, dicom.ImagePositionPatient = [1, 0, 0, 0, 1, 0], [0, 0, 2 * index]
            dicom.update({name: value(index) if callable(value) else value for name, value in fields.items()})
            if syntax == uid.JPEGExtended12Bit:
                Image.new("L", (side, side)).save(jpeg := io.BytesIO(), "JPEG")
                dicom.PixelData, dicom.BitsStored = pydicom.encaps.encapsulate([jpeg.getvalue()]), 12
            paths.append(folder / f"IM_{number}_{level + index:04}")
            dicom.save_as(paths[-1], enforce_file_format=True)
        return paths

    return write


def test_a_series_with_no_orientation_is_given_none(write, folder):
    for path in write():
        dicom = pydicom.dcmread(path)
        del dicom.ImageOrientationPatient
        dicom.save_as(path)
    file = read_scan(folder)
    assert not file.scan.is_oriented and file.grid.header["qform_code"] == file.grid.header["sform_code"] == 0
    assert file.scan.spacing.tolist() == [2, 2, 2]


def test_a_ct_with_uneven_slices_is_refused_as_a_ct(write, folder):
    write(Modality="CT", ImagePositionPatient=lambda index: [0, 0, 2 * index + 3 * max(index - 6, 0)])
    assert "is a 'CT'" in refusal(folder)


def assert_whole(file, level=100):
    assert file.scan.data[0, 0].tolist() == list(range(level, level + DEPTH))


def refusal(*given, **named):
    with pytest.raises(InputError) as caught:
        read_scan(*given, **named)
    assert "CANARY" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("interleaved", [True, False])
def test_every_echo_is_listed_and_can_be_chosen(write, folder, numbered, interleaved):
    for echo, time in (1, 12), (2, 100):
        fields = {"EchoNumbers": echo} if numbered else {}
        if interleaved:
            fields["InstanceNumber"] = lambda index, echo=echo: 2 * index + echo
        write(level=100 * echo, EchoTime=time, RepetitionTime=3000, **fields)
    for choice in {}, {"series": 5}, {"series": "5.3"}, {"contrast": "t1"}:
        assert "5.1 (TE 12 ms), 5.2 (TE 100 ms); choose one with series=" in refusal(folder, **choice)
    assert_whole(read_scan(folder, "5.1", "t2"))
    assert_whole(read_scan(folder, contrast="pd"))
    assert_whole(read_scan(folder, "5", "t2"), 200)
    assert read_scan(folder, "5.2").stem == "series-5_echo-2"
    write(9)
    assert "5.1 (TE 12 ms) 'scan', 5.2 (TE 100 ms) 'scan', 9 'scan'" in refusal(folder)


def test_short_echoes_give_a_t1_but_no_t2(write, folder):
    for echo in 1, 2, 3:
        write(level=100 * echo, EchoNumbers=echo, EchoTime=2 * echo, RepetitionTime=20)
    assert_whole(read_scan(folder, contrast="t1"))
    assert "5.3 (TE 6 ms)" in refusal(folder, contrast="t2")


@pytest.mark.parametrize("series", [None, 5, "5.2"])
def test_a_second_echo_alone(write, folder, series):
    write(EchoNumbers=2, EchoTime=100)
    assert_whole(read_scan(folder, series))


def test_two_studies_with_one_series_number_are_not_echoes(write, folder):
    write(EchoTime=12)
    write(level=200, EchoTime=100, SeriesInstanceUID="1.2.9")
    assert "2 share that number" in refusal(folder, 5, "t2")


def test_only_the_chosen_series_is_judged(write, folder):
    write(2, planes=[0, 1, 2, 5, 9])
    cut = write(3)[-1]
    cut.write_bytes(cut.read_bytes()[:1500])
    write(4, syntax=uid.JPEGExtended12Bit)
    write(5)
    write(6, syntax=uid.DeflatedExplicitVRLittleEndian)
    assert_whole(read_scan(folder, 5))
    for series, cause in (2, "unevenly spaced"), (3, "cut off"), (4, "12-bit JPEG"), (6, "deflated"):
        assert cause in refusal(folder, series)


def test_a_last_slice_cut_within_its_header_is_noticed(write, folder):
    cut = write()[-1]
    cut.write_bytes(cut.read_bytes()[: -2 * 32 * 32 - 14])
    assert "cut off" in refusal(folder)


@pytest.mark.parametrize(
    "reference",
    [
        {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]},
        {"side": 48, "ImageType": ["DERIVED", "SECONDARY", "PROJECTION IMAGE"]},
    ],
)
@pytest.mark.parametrize("level", [1, 200])
def test_a_reference_image_is_left_out_with_a_note(write, folder, caplog, reference, level):
    write()
    write(planes=[3], level=level, **reference)
    assert_whole(read_scan(folder))
    assert "Left out 1 image of series 5" in caplog.text


def test_two_stacks_are_not_chosen_between(write, folder):
    write()
    write(level=200, side=48, planes=range(6))
    assert "holds 2" in refusal(folder)


@pytest.mark.parametrize("maker", ["SIEMENS", "Philips", "GE MEDICAL SYSTEMS"])
@pytest.mark.parametrize("timing", [{}, {"RepetitionTime": 500}])
def test_interleaved_numbers_never_give_half_of_the_slices(write, folder, maker, timing):
    write(
        InstanceNumber=lambda index: 1 + index // 2 + DEPTH // 2 * (index % 2), Manufacturer=maker, **timing
    )
    try:
        assert_whole(read_scan(folder))
    except InputError as error:
        assert not timing
        assert "numbered out of order" in str(error)


@pytest.mark.parametrize(
    ("syntax", "cause"),
    [(uid.DeflatedExplicitVRLittleEndian, "deflated"), (uid.JPEGExtended12Bit, "12-bit JPEG")],
)
def test_a_compression_that_cannot_be_read_is_named(write, folder, syntax, cause):
    write(syntax=syntax)
    assert cause in refusal(folder)
    write(1)  # must not be taken in its place
    assert "series=" in refusal(folder)


def test_phase_is_refused_and_passed_over(write, folder):
    write(level=200, ImageType=["ORIGINAL", "PRIMARY", "P", "ND"])
    assert "only phase images" in refusal(folder)
    write(ImageType=["ORIGINAL", "PRIMARY", "M", "ND"])
    assert_whole(read_scan(folder))


def test_a_file_of_any_name_is_known_as_dicom(write, folder, caplog):
    assert read_scan(write()[0]).scan.data.shape == (32, 32, 1)
    assert "give its folder" in caplog.text
    (folder / "DICOMDIR").write_bytes(bytes(128) + b"DICM")
    assert_whole(read_scan(folder / "DICOMDIR"))


def test_a_series_without_a_number_or_uid(write, folder):
    write(SeriesNumber=None, SeriesInstanceUID=None)
    assert_whole(read_scan(folder))


@pytest.mark.parametrize("series", ["T1", "5.", -1, "5.2.1"])
def test_a_series_that_is_no_number(folder, series):
    assert "such as 5, or 5.2" in refusal(folder, series)
