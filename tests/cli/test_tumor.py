import nibabel as nib
import numpy as np
import pytest
from pages import words
from phantoms import dice, template_phantom
from tumor_phantoms import tumor_phantom

from softvox import InputError
from softvox.api import tumor as tumor_api
from softvox.io.scans import read_scan


@pytest.fixture(scope="module")
def head():
    return tumor_phantom()


def saved(image, path):
    image.to_filename(path)
    return path


def test_it_writes_its_files_and_the_mask_serves_segment(cli, head, tmp_path):
    flair = saved(head.image(), tmp_path / "sub-01_FLAIR.nii.gz")
    t2 = saved(head.image(head.t2), tmp_path / "sub-01_T2w.nii")
    run = cli("tumor", flair, "--t2", t2, "-o", tmp_path / "out", "--method", "PSO")
    assert run.status == 0
    files = {path.name.removeprefix("sub-01_label-tumor_"): path for path in tmp_path.glob("out/[!.]*")}
    assert set(files) == {"mask.nii.gz", "probseg.nii.gz", "volumes.tsv", "report.html", "quality.json"}

    image = nib.load(files["mask.nii.gz"])
    mask = np.asarray(image.dataobj)
    assert mask.dtype == np.uint8
    assert dice(mask > 0, head.truth) > 0.93
    np.testing.assert_array_equal(image.affine, head.affine)
    np.testing.assert_array_equal(nib.load(files["probseg.nii.gz"]).get_fdata() > 0.5, mask)
    volume = mask.sum() * 0.008
    assert f"tumor\t{volume:.3f}\t" in files["volumes.tsv"].read_text()
    assert f"{volume:.1f} mL" in run.out
    assert all(part in files["report.html"].read_text() for part in ("not for diagnosis", "PSO-FCM"))

    t1 = saved(template_phantom("t1").image(), tmp_path / "sub-01_T1w.nii")
    assert cli("segment", t1, "--exclude", files["mask.nii.gz"], "-o", tmp_path / "out").status == 0
    np.testing.assert_array_equal(nib.load(tmp_path / "out/sub-01_dseg.nii.gz").get_fdata() == 7, mask)


def test_a_healthy_brain_says_so_and_its_name_stays_text(cli, tmp_path):
    run = cli("tumor", saved(template_phantom("flair").image(), tmp_path / "<i>.nii"), "-o", tmp_path)
    assert (run.status, run.out.startswith("No tumor found")) == (0, True)
    assert not nib.load(tmp_path / "<i>_label-tumor_mask.nii.gz").get_fdata().any()
    assert "/&lt;i&gt;.nii: no tumor found" in (tmp_path / "<i>_label-tumor_report.html").read_text()


def test_a_cut_off_brain_is_marked(cli, head, tmp_path):
    run = cli("tumor", saved(head.image().slicer[:, :, 35:], tmp_path / "top.nii"), "-o", tmp_path)
    assert "cuts off" in run.err
    assert run.out.startswith("Tumor")
    assert "partial" in (tmp_path / "top_label-tumor_volumes.tsv").read_text()
    assert "at least" not in words((tmp_path / "top_label-tumor_report.html").read_bytes())


def test_a_cut_tumor_is_called_cut(cli, head, tmp_path):
    middle = int(np.argwhere(head.truth)[:, 2].mean())
    cut = saved(head.image().slicer[:, :, :middle], tmp_path / "low.nii")
    assert cli("tumor", cut, "-o", tmp_path, "--label", "Case <7>").status == 0
    said = words((tmp_path / "low_label-tumor_report.html").read_bytes())
    assert "cut off at least" in said and "Case &lt;7&gt;: tumor" in said and "low.nii" not in said


def test_a_t1_is_refused_and_nothing_is_written(cli, tmp_path):
    run = cli("tumor", saved(template_phantom("t1").image(), tmp_path / "t1.nii"), "-o", tmp_path / "out")
    assert run.status == 2
    assert "as in a T1" in run.err
    assert not (tmp_path / "out").exists()


def test_an_input_is_never_overwritten(cli, head, tmp_path):
    mask = saved(head.image((head.flair > 0).astype(np.uint8)), tmp_path / "a_label-tumor_mask.nii.gz")
    before = mask.read_bytes()
    run = cli("tumor", saved(head.image(), tmp_path / "a.nii"), "--mask", mask, "-o", tmp_path)
    assert (run.status, mask.read_bytes()) == (2, before)


def test_another_patients_outline_is_refused_before_the_work(cli, head, tmp_path, watch):
    flair, out = saved(head.image(), tmp_path / "flair.nii"), tmp_path / "out"
    assert cli("tumor", flair, "-o", out, "--method", "fcm").status == 0
    saved(head.image(head.flair[::-1]), flair)
    work = watch(tumor_api, "find_subject")
    run = cli("tumor", flair, "-o", out)
    assert run.status == 2 and "another input" in run.err and not work.called
    assert cli("tumor", flair, "-o", out, "--method", "fcm", "--force").status == 0


def test_each_command_asks_for_its_series_and_contrast(cli, head, tmp_path, monkeypatch):
    flair, asked = read_scan(head.image()), []

    def read(source, *choice):
        asked.append(choice)
        if choice[-1] != "flair":
            raise InputError("far enough")
        return flair

    for module in ("api.tissue", "api.tumor", "io.scans"):
        monkeypatch.setattr(f"softvox.{module}.read_scan", read)
    cli("tumor", "dicom", "--series", "4", "--t2", "dicom", "--t2-series", "5.2", "-o", tmp_path)
    cli("segment", "dicom", "--series", "5.10", "--contrast", "PD", "-o", tmp_path)
    assert asked == [("4", "flair"), ("5.2", "t2"), ("5.10", "pd")]
