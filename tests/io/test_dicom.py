import gzip
import shutil
import subprocess
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pydicom
import pytest
from phantoms import template_phantom
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from softvox import InputError, segment_tissue
from softvox.io.dicom import converter
from softvox.io.freesurfer.given import whole_series
from softvox.io.scans import read_scan


def write_series(folder, number, contrast="t1", modality="MR"):
    """The phantom as axial slices, with CANARY in every patient field."""
    phantom, series = template_phantom(contrast), generate_uid(entropy_srcs=[str(folder), str(number)])
    folder.mkdir(exist_ok=True)
    for index, plane in enumerate(np.round(phantom.data).astype(np.uint16).T):
        dicom = pydicom.Dataset()
        dicom.set_pixel_data(np.ascontiguousarray(plane), "MONOCHROME2", 16)
        dicom.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        dicom.SOPClassUID, dicom.SeriesInstanceUID, dicom.StudyInstanceUID = MRImageStorage, series, "1.2.3"
        dicom.PatientName = dicom.PatientID = dicom.ImageComments = "CANARY"
        dicom.Modality, dicom.SeriesNumber, dicom.SeriesDescription = modality, number, f"my {contrast}"
        dicom.InstanceNumber, dicom.PixelSpacing, dicom.SliceThickness = index + 1, [2, 2], 2
        dicom.ImageOrientationPatient = [-1, 0, 0, 0, -1, 0]
        dicom.ImagePositionPatient = list((phantom.affine @ [0, 0, index, 1])[:3] * [-1, -1, 1])
        dicom.save_as(folder / f"{number}-{index:02}", enforce_file_format=True)


@pytest.fixture
def folder(tmp_path):
    write_series(tmp_path / "CANARY é", 7)
    return tmp_path / "CANARY é"


def assert_no_canary(run, out):
    assert run.status == 0
    assert "CANARY" not in run.out + run.err
    for path in out.iterdir():
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert b"CANARY" not in content + path.name.encode()


@pytest.mark.parametrize("is_zipped", [False, True])
def test_same_as_its_nifti_and_names_no_patient(cli, folder, is_zipped, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    source = shutil.make_archive(folder, "zip", folder.parent, folder.name) if is_zipped else folder
    assert_no_canary(cli("segment", source, "-o", out), out)
    assert "<h1>DICOM series 7:" in (out / "series-7_report.html").read_text()
    labels, phantom = nib.as_closest_canonical(nib.load(out / "series-7_dseg.nii.gz")), template_phantom()
    assert np.allclose(labels.affine, phantom.affine)
    assert np.array_equal(labels.dataobj, segment_tissue(phantom.image(np.round(phantom.data))).labels)


def test_for_recon_all_one_slice_stands_for_its_series(folder):
    write_series(folder, 8, "t2")
    assert whole_series(folder / "8-30", None) == (folder, "8")
    assert whole_series(folder, 7) == (folder, 7)


def test_several_series_are_listed(folder):
    write_series(folder, 12, "t2")
    for series in (None, 3):
        with pytest.raises(InputError, match=r"7 'my t1', 12 'my t2'.*series="):
            segment_tissue(folder, series=series)
    assert segment_tissue(folder, series=12).stem == "series-12_acq-T2w"


@pytest.mark.parametrize("lost", [[30], [1], [20, 21, 22]])
def test_missing_slices(folder, lost):
    for index in lost:
        (folder / f"7-{index:02}").unlink()
    with pytest.raises(InputError, match="missing"):
        segment_tissue(folder)


@pytest.mark.parametrize("kept", [200, 5000])
def test_cut_off_slice(folder, kept):
    (folder / "7-30").write_bytes((folder / "7-30").read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        segment_tissue(folder)


def test_other_modality(tmp_path):
    write_series(tmp_path, 2, modality="CT")
    with pytest.raises(InputError, match="CT"):
        segment_tissue(tmp_path)


def test_no_dicom(tmp_path):
    (tmp_path / "broken.zip").write_bytes(b"PK nothing")
    with pytest.raises(InputError, match="found none"):
        segment_tissue(tmp_path)
    with pytest.raises(InputError, match="zip is damaged"):
        segment_tissue(tmp_path / "broken.zip")


def test_scanner_series(cli, shared_data, tmp_path):
    assert_no_canary(cli("segment", shared_data / "scans" / "philips-t1-dicom.zip", "-o", tmp_path), tmp_path)


def test_names_beyond_ascii_are_read_as_windows_spells_them(tmp_path, monkeypatch):
    (tmp_path / "王 Müller").mkdir()
    write_series(tmp_path / "王 Müller/Schädel", 7)
    run = subprocess.run

    def in_code_page(*given, **named):
        done = run(*given, **named)
        done.stdout = done.stdout.decode().encode("cp1252", "replace")
        return done

    monkeypatch.setattr(subprocess, "run", in_code_page)
    monkeypatch.setattr(converter, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(converter, "locale", SimpleNamespace(getencoding=lambda: "cp1252"))
    assert read_scan(tmp_path / "王 Müller").scan.data.shape == template_phantom().data.shape
