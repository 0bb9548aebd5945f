import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from phantoms import template_phantom
from study_datasets import small_phantom

from softvox import InputError, segment_tissue
from softvox.api import tissue as tissue_api
from softvox.io.names import LESION_ENDINGS, SUFFIXES
from softvox.io.scans import read_scan

ENDINGS = {
    "dseg.nii.gz",
    "labels.tsv",
    "label-GM_probseg.nii.gz",
    "label-WM_probseg.nii.gz",
    "label-CSF_probseg.nii.gz",
    "desc-brain_mask.nii.gz",
    "desc-preproc_T1w.nii.gz",
    "desc-preproc_T1w.json",
    "volumes.tsv",
    "report.html",
    "regions.tsv",
    "quality.json",
    "lesions.tsv",
    "label-WMH_mask.nii.gz",
    *(f"desc-{kind}_{viewer}.txt" for kind in ("regions", "lobes") for viewer in ("freeview", "itksnap")),
    *(f"desc-{kind}_dseg.{extension}" for kind in ("regions", "lobes") for extension in ("nii.gz", "tsv")),
}


@pytest.fixture
def scan(tmp_path):
    nib.save(template_phantom().image(), tmp_path / "sub-01_desc-raw_T1w.nii")
    return tmp_path / "sub-01_desc-raw_T1w.nii"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_outputs(cli, scan, tmp_path):
    out = tmp_path / "out"
    run = cli("segment", scan, "-o", out)
    assert (run.status, run.err) == (0, "")
    assert str(out / "sub-01_report.html") in run.out
    assert set(contents(out)) == {f"sub-01_{ending}" for ending in ENDINGS}
    header, *rows = (line.split("\t") for line in (out / "sub-01_volumes.tsv").read_text().splitlines())
    assert header == ["tissue", "volume_ml", "fraction", "note"]
    assert [row[0] for row in rows] == ["GM", "WM", "CSF", "brain", "mask", "ICV", "WMH"]
    assert [row[3] for row in rows[-3:]] == ["n/a", "estimate", "lower bound"]
    for tissue, volume, *_ in rows[:3]:
        total = nib.load(out / f"sub-01_label-{tissue}_probseg.nii.gz").get_fdata().sum()
        assert float(volume) == pytest.approx(total * 0.008, abs=1e-3)
    assert json.loads((out / "sub-01_desc-preproc_T1w.json").read_text())["SkullStripped"] is True
    white = template_phantom().fractions[2] > 0.99
    assert (
        nib.load(out / "sub-01_desc-preproc_T1w.nii.gz").get_fdata()[white].std()
        < 33
        < template_phantom().data[white].std()
    )


def test_contrasts_do_not_overwrite_each_other(cli, tmp_path):
    for contrast in SUFFIXES:
        path = tmp_path / f"sub-01_{SUFFIXES[contrast]}.nii"
        nib.save(template_phantom(contrast).image(), path)
        assert cli("segment", path, "-o", tmp_path / "out").status == 0
    assert len(contents(tmp_path / "out")) == 4 * len(ENDINGS) + len(LESION_ENDINGS)
    assert (tmp_path / "out/sub-01_acq-FLAIR_desc-preproc_FLAIR.nii.gz").exists()


def test_same_bytes_on_any_thread_count(cli, tmp_path):
    nib.save(template_phantom(skull=True).image(), tmp_path / "head.nii")
    for threads in ("1", "2"):
        assert (
            cli("segment", tmp_path / "head.nii", "-o", tmp_path / threads, "--threads", threads).status == 0
        )
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(errno.ENOSPC, "No space left"), 1), (KeyboardInterrupt(), 130)]
)
def test_failed_write_keeps_earlier_results(cli, scan, tmp_path, monkeypatch, failure, status):
    cli("segment", scan, "-o", tmp_path / "out")
    before, write, calls = contents(tmp_path / "out"), Path.write_bytes, iter(range(99))

    def fail_partway(path, content):
        write(path, content[:100])
        if next(calls) == 4:
            raise failure

    monkeypatch.setattr(Path, "write_bytes", fail_partway)
    assert cli("segment", scan, "-o", tmp_path / "out", "--contrast", "t1").status == status
    assert contents(tmp_path / "out") == before and not list(tmp_path.rglob("*.part"))


def test_kill_while_writing_keeps_earlier_results(cli, scan, tmp_path):
    cli("segment", scan, "-o", tmp_path / "out")
    before = contents(tmp_path / "out")
    code = """
import os, pathlib, signal, softvox.cli.main
write = pathlib.Path.write_bytes
pathlib.Path.write_bytes = lambda path, data: (write(path, data[:9]), os.kill(os.getpid(), signal.SIGKILL))
softvox.cli.main.run()
"""
    assert python(code, "segment", scan, "-o", tmp_path / "out").returncode == -signal.SIGKILL
    assert contents(tmp_path / "out") == before and list(tmp_path.rglob("*.part"))
    assert cli("segment", scan, "-o", tmp_path / "out").status == 0 and not list(tmp_path.rglob("*.part"))


def test_output_that_is_an_input(cli, scan, tmp_path):
    cli("segment", scan, "-o", tmp_path)
    before = contents(tmp_path)
    for arguments in (
        [tmp_path / "sub-01_desc-preproc_T1w.nii.gz"],
        [scan, "--mask", tmp_path / "sub-01_desc-brain_mask.nii.gz"],
    ):
        run = cli("segment", *arguments, "-o", tmp_path)
        assert run.status == 2
        assert "also an input" in run.err
    assert cli("segment", scan, "-o", scan).status == 2
    assert contents(tmp_path) == before


def test_names_stay_text(cli, tmp_path):
    nib.save(template_phantom().image(), tmp_path / "=1+1<img src=x onerror=a()>.nii")
    cli("segment", tmp_path / "=1+1<img src=x onerror=a()>.nii", "-o", tmp_path)
    page = next(tmp_path.glob("*.html")).read_text()
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    assert all("=1+1" not in table.read_text() for table in tmp_path.glob("*.tsv"))


@pytest.mark.parametrize(
    "options",
    [
        ["--method", "fcm"],
        ["--contrast", "x"],
        ["--threads", "0"],
        ["--series", "3"],
        ["--mask", "x.nii"],
        ["--x"],
    ],
)
def test_bad_options_get_one_line(cli, scan, tmp_path, options):
    run = cli("segment", scan, "-o", tmp_path / "out", *options)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)


def test_no_heavy_imports(scan, tmp_path):
    code = "import sys; from softvox.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    imported = set(python(code, "segment", scan, "-o", tmp_path).stdout.split())
    assert "softvox.segment.stages" in imported
    assert not imported & {
        "sklearn",
        "pandas",
        "matplotlib",
        "torch",
        "nilearn",
        "pydantic",
        "scipy.ndimage",
        "softvox.cortex",
    }


def test_first_run_says_that_it_compiles(tmp_path):
    table, cache = tmp_path / "t.csv", str(tmp_path / "cache")  # a table needs few kernels, and a scan many
    table.write_text("a,b\n" + "".join(f"{i % 7}.5,{i % 11}.5\n" for i in range(40)))
    command = "cluster", table, "-k", "2", "--method", "fcm", "-o", tmp_path / "c.csv"
    run = python("import softvox.cli.main as m; m.run()", *command, NUMBA_CACHE_DIR=cache)
    assert run.returncode == 0
    assert run.stderr.count("Compiling") == 1


def test_demo(cli, tmp_path):
    run = cli("demo", "-o", tmp_path)
    assert Path(run.out.split("Report: ")[1].strip()).stat().st_size < 3e6
    labels = np.asarray(
        nib.load(min(tmp_path.glob("*_dseg.nii.gz"), key=lambda path: len(path.name))).dataobj
    )
    assert (
        labels[98 + 26, 134 - 10, 72 + 32],
        labels[98 + 13, 134 + 15, 72 + 8],
        labels[98 + 5, 134 + 8, 72 + 14],
    ) == (2, 1, 3)


def patients(folder, name):
    paths = [folder / patient / name for patient in "ab"]
    for seed, path in enumerate(paths):
        path.parent.mkdir()
        nib.save(small_phantom(seed=seed).image(), path)
    return paths


@pytest.mark.parametrize("name", ["T1.nii.gz", "scan.nii"])
def test_another_patients_results_are_replaced_only_by_force(cli, tmp_path, watch, name):
    (first, second), out = patients(tmp_path, name), tmp_path / "out"
    cli("segment", first, "-o", out)
    before, work = contents(out), watch(tissue_api, "find_subject")
    run = cli("segment", second, "-o", out)
    assert (run.status, run.err.count("\n"), contents(out)) == (2, 1, before)
    assert "_report.html already holds the result of another input" in run.err and "--force" in run.err
    assert name == "scan.nii" or not work.called
    with pytest.raises(InputError, match="force=True"):
        segment_tissue(second).save(out)
    assert cli("segment", second, "-o", out, "--force").status == 0 and contents(out) != before
    segment_tissue(first).save(out, force=True)
    assert contents(out) == before


def test_a_folder_holds_one_runs_results(cli, tmp_path, caplog):
    (first, second), out = patients(tmp_path, "T1.nii.gz"), tmp_path / "out"
    cli("segment", first, "-o", out, "--template")
    [edited] = out.glob("*GM_desc-modulated_volume.nii.gz")
    edited.write_bytes(b"smoothed")
    (unknown := out / "T1_dseg.tsv").write_text("of no record")
    assert cli("segment", second, "-o", out, "--force").status == 0
    assert set(contents(out)) == {f"T1_{ending}" for ending in ENDINGS} | {edited.name, unknown.name}
    assert edited.name in caplog.text and unknown.name in caplog.text
    nib.save(small_phantom().image(small_phantom().data[:, ::-1]), second)
    assert cli("segment", second, "-o", out, "--force").status == 2
    assert set(contents(out)) == {"T1_report.html", "T1_quality.json", edited.name, unknown.name}


def test_a_scan_is_known_by_its_content(cli, tmp_path):
    (scan, other), out = patients(tmp_path, "T1.nii.gz"), tmp_path / "out"
    cli("segment", scan, "-o", out)
    nib.save(nib.load(scan), tmp_path / "T1.nii")
    assert cli("segment", tmp_path / "T1.nii", "-o", out, "--contrast", "t1").status == 0
    other.replace(scan)
    assert cli("segment", scan, "-o", out).status == 2


def test_images_in_memory_do_not_replace_each_other(tmp_path):
    first, second = (segment_tissue(small_phantom(seed=seed).image()) for seed in (0, 1))
    assert first.save(tmp_path) == first.save(tmp_path)
    with pytest.raises(InputError, match="another input"):
        second.save(tmp_path)


def test_one_name_with_two_contrasts_is_no_clash(cli, tmp_path):
    t1, t2 = patients(tmp_path, "s01.nii")
    nib.save(small_phantom("t2").image(), t2)
    assert [cli("segment", path, "-o", tmp_path / "out").status for path in (t1, t2)] == [0, 0]


def test_an_afni_scale_factor_is_applied():
    path = Path(nib.__file__).parent / "tests/data/scaled+tlrc.HEAD"
    image = nib.load(path)
    assert image.dataobj.scaling[0] != 1
    np.testing.assert_allclose(read_scan(path).scan.data, image.get_fdata()[..., 0], rtol=1e-6)


def test_many_scans_keep_their_names_apart_and_one_failure_stops_no_other(cli, tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
    nib.save(template_phantom().image(), tmp_path / "a/t1.nii")
    (tmp_path / "a/t1_dseg.nii.gz").write_text("an earlier result")
    (tmp_path / "b/t1.nii").write_text("damaged")
    run = cli("segment", tmp_path / "b/t1.nii", tmp_path / "a", "-o", tmp_path / "out")
    assert run.status == 2 and "1 segmented, 1 failed" in run.out and "Failed: [1/2]" in run.err
    assert [path.parent.name for path in (tmp_path / "out").rglob("*_volumes.tsv")] == ["a"]
    run = cli("segment", tmp_path / "a", tmp_path / "b", "--age", "70", "-o", tmp_path / "out")
    assert run.status == 2 and "expected one scan with --age" in run.err


def test_two_scans_of_a_batch_never_share_their_results(cli, tmp_path):
    for name in ("t1.nii", "t1.nii.gz"):
        nib.save(template_phantom().image(), tmp_path / name)
    run = cli("segment", tmp_path, "-o", tmp_path / "out", "--force", "--threads", "1")
    assert "1 segmented, 1 failed" in run.out and "would have the names" in run.err
