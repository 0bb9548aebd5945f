import csv
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from urllib.parse import unquote

import nibabel as nib
import numpy as np
import pytest
from study_datasets import (
    add_scan,
    contents,
    jobs_run_here,
    leftovers,
    make_dataset,
    read_tsv,
    scan_path,
    small_phantom,
)
from study_parcels import use_fsaverage_surfaces, write_atlas

from softvox import InputError, segment_tissue
from softvox.api.study import segment_study
from softvox.api.study_group import summarize_study

NAMES = [
    "sub-01_T1w.nii.gz",
    "sub-01_T2w.nii.gz",
    "sub-02_ses-a_run-1_T1w.nii.gz",
    "sub-02_ses-a_run-2_T1w.nii",
    "sub-02_ses-b_acq-fast_T1w.nii.gz",
    "sub-02_ses-b_acq-fast_PDw.nii.gz",
    "sub-03_T1w.nii.gz",
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A study with one noisy scan and one cut off."""
    dataset = make_dataset(tmp_path_factory.mktemp("study") / "raw <i>data", NAMES)
    add_scan(dataset, "sub-04_T1w.nii.gz", noise=0.09)
    broken = add_scan(dataset, "sub-05_T1w.nii.gz")
    broken.write_bytes(broken.read_bytes()[:5000])
    output = dataset / "derivatives/softvox"
    with jobs_run_here(), pytest.MonkeyPatch.context() as patch:
        use_fsaverage_surfaces(patch)
        segment_study(dataset, output, participants=["03"], template=True, atlas=write_atlas(dataset.parent))
        study = segment_study(dataset, output)
    summarize_study(dataset, output)
    return dataset, output, study


@pytest.fixture
def pair(tmp_path):
    return make_dataset(tmp_path / "raw", ["sub-01_T1w.nii.gz", "sub-02_T1w.nii.gz"]), tmp_path / "out"


def table(output):
    with (output / "group_volumes.tsv").open() as file:
        return {Path(row["scan"]).name: row for row in csv.DictReader(file, delimiter="\t")}


def test_every_scan_gets_the_results_of_a_lone_run(finished, tmp_path):
    dataset, output, study = finished
    assert (len(study.segmented), len(study.compared)) == (len(NAMES), 1)
    assert "cut off" in study.failed.pop("sub-05/anat/sub-05_T1w.nii.gz") and not study.failed
    segment_tissue(dataset / "sub-01/anat/sub-01_T2w.nii.gz", contrast="t2").save(tmp_path)
    lone = {name: content for name, content in contents(tmp_path).items() if not name.startswith(".")}
    assert lone and lone.items() <= contents(output / "sub-01/anat").items()
    assert len(list(output.rglob("*_dseg.nii.gz"))) == 3 * (len(NAMES) + 1) + 1  # the parcels
    assert not leftovers(output)


def test_the_validator_finds_no_error(finished):
    validator, deno = pytest.importorskip("bids_validator_deno"), pytest.importorskip("deno")
    # The package's own launcher, but with the network denied.
    script = Path(validator.__file__).with_name("bids-validator.js")
    permissions = ["--allow-read", "--allow-env", "--allow-write", "--allow-run=git", "--deny-net"]
    run = subprocess.run(
        [deno.find_deno_bin(), "run", *permissions, script, finished[1], "--format", "json"],
        capture_output=True,
        env={**os.environ, "DENO_NO_UPDATE_CHECK": "1"},
    )
    report = json.loads(run.stdout)
    assert [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"] == []
    assert run.returncode == 0 and report["summary"]["totalFiles"] >= 8 * 8


def test_pybids_finds_every_file(finished):
    dataset, output, _ = finished
    layout = pytest.importorskip("bids").BIDSLayout(dataset, derivatives=output)
    assert set(layout.get(scope="softvox", return_type="file")) >= {
        str(path) for path in output.rglob("sub-*.*")
    }
    [gray] = layout.get(scope="softvox", subject="02", session="a", run=2, label="GM", suffix="probseg")
    assert gray.filename == "sub-02_ses-a_run-2_label-GM_probseg.nii.gz"
    [corrected] = layout.get(scope="softvox", subject="01", suffix="T2w", extension=".nii.gz")
    assert corrected.get_metadata()["SkullStripped"] is True


def test_the_group_table_has_a_row_for_every_scan(finished):
    rows = table(finished[1])
    assert len(rows) == len(NAMES) + 2
    row = rows["sub-02_ses-a_run-1_T1w.nii.gz"]
    assert (row["participant_id"], row["session_id"], row["status"], row["suspect"]) == (
        "sub-02",
        "ses-a",
        "done",
        "no",
    )
    assert (
        f"GM\t{row['GM_ml']}\t"
        in (finished[1] / "sub-02/ses-a/anat/sub-02_ses-a_run-1_volumes.tsv").read_text()
    )
    for each in (each for each in rows.values() if each["status"] == "done"):
        own = read_tsv(finished[1] / f"{each['results']}_volumes.tsv")
        notes = [f"{volume['tissue']}: {volume['note']}" for volume in own if volume["note"] != "n/a"]
        assert each["estimates"] == "; ".join(notes)
    assert rows["sub-04_T1w.nii.gz"]["suspect"] == "yes" and "Noise" in rows["sub-04_T1w.nii.gz"]["notes"]
    broken = rows["sub-05_T1w.nii.gz"]
    assert (broken["status"], broken["GM_ml"]) == ("failed", "n/a") and "cut off" in broken["notes"]


def test_the_group_page_links_every_report_with_the_worst_first(finished):
    output = finished[1]
    page = (output / "group_report.html").read_text()
    links = [unquote(link) for link in re.findall(r'<header><a href="([^"]+)"', page)]
    assert links[0] == "sub-04/anat/sub-04_report.html"
    linked = re.findall(r'href="(sub-[^"]+)"', page)
    assert {output / link for link in linked} == set(output.rglob("sub-*_report.html"))
    assert page.count('src="data:image/jpeg') == len(links)
    assert "sub-05_T1w.nii.gz" in page and "<i>" not in page


def test_a_huge_study_links_its_further_thumbnails(finished, monkeypatch, tmp_path):
    monkeypatch.setattr("softvox.report.study.page.EMBEDDED_THUMBNAILS", 2)
    output = shutil.copytree(finished[1], tmp_path / "moved")
    page = summarize_study(finished[0], output).report.read_text()
    linked = re.findall(r'src="(sub-[^"]+)"', page)
    assert len(linked) == len(NAMES) - 1 and all((output / link).is_file() for link in linked)
    assert "img-src data: 'self' file:" in page


def test_a_rerun_does_nothing_and_still_names_the_broken_scan(finished, cli, runs):
    before = {path: path.stat().st_mtime_ns for path in finished[1].rglob("*")}
    run = cli("bids", *finished[:2], "participant")
    assert (run.status, run.out.splitlines()[-1], runs) == (1, "0 segmented, 8 up to date, 1 failed", [])
    assert "sub-05_T1w.nii.gz" in run.err and "cut off" in run.err
    assert before == {path: path.stat().st_mtime_ns for path in finished[1].rglob("*")}


def test_without_images_only_tables_and_pages_are_written_and_no_image_is_lost(pair, runs, cli):
    dataset, output = pair
    segment_study(dataset, output, participants=["01"])
    assert cli("bids", dataset, output, "participant", "--no-images").status == 0
    assert {path.parts[-3] for path in output.rglob("*.nii.gz")} == {"sub-01"}
    assert (output / "sub-02/anat/sub-02_report.html").exists()
    assert len(summarize_study(dataset, output).measured) == 2
    assert segment_study(dataset, output).segmented == ["sub-02/anat/sub-02_T1w.nii.gz"]


def test_a_rerun_does_what_is_missing_or_changed(pair, runs, monkeypatch):
    dataset, output = pair

    def redone(**options):
        return [name[:6] for name in segment_study(dataset, output, **options).segmented]

    assert redone() == ["sub-01", "sub-02"]
    (dataset / "sub-01/anat/sub-01_T1w.nii.gz").touch()
    assert redone() == []
    runs.clear()
    assert redone() == runs == []
    add_scan(dataset, "sub-02_T1w.nii.gz", seed=9)
    assert list(summarize_study(dataset, output).missing) == ["sub-02/anat/sub-02_T1w.nii.gz"]
    assert redone() == ["sub-02"]
    (output / "sub-01/anat/sub-01_dseg.nii.gz").unlink()
    assert redone() == ["sub-01"]
    (output / "sub-01/anat/sub-01_label-GM_probseg.nii.gz").write_bytes(b"cut")
    assert (redone(), redone(force=True)) == ([], ["sub-01"])
    for module in ("api.study", "study.work"):
        monkeypatch.setattr(f"softvox.{module}.__version__", "99")
    assert redone(participants=["01"]) == ["sub-01"]
    assert "mix softvox versions" in summarize_study(dataset, output).warnings[0]
    assert redone() == ["sub-02"]


def test_a_passing_fault_is_tried_again_and_costs_no_earlier_file(pair, runs, monkeypatch):
    dataset, output = pair
    segment_study(dataset, output, participants=["01"])
    labels = (output / "sub-01/anat/sub-01_dseg.nii.gz").read_bytes()
    add_scan(dataset, "sub-01_T1w.nii.gz", seed=9)
    with monkeypatch.context() as patch:
        patch.setattr("softvox.study.compute.thumbnail", lambda tissues: 1 / 0)
        assert all("ZeroDivisionError" in cause for cause in segment_study(dataset, output).failed.values())
    assert (output / "sub-01/anat/sub-01_dseg.nii.gz").read_bytes() == labels and not leftovers(output)
    assert summarize_study(dataset, output).measured == []
    assert len(segment_study(dataset, output).segmented) == 2


def test_masks_come_from_another_pipeline(pair, cli, runs, tmp_path):
    dataset, output = pair
    phantom, path = small_phantom(), scan_path(tmp_path / "other", "sub-01_desc-brain_mask.nii.gz")
    for lowest in (8, 10):
        mask = phantom.mask & (np.arange(phantom.mask.shape[2]) >= lowest)
        nib.save(phantom.image(mask.astype(np.uint8)), path)
        run = cli("bids", dataset, output, "participant", "--masks", tmp_path / "other")
        assert np.array_equal(nib.load(output / "sub-01/anat" / path.name).get_fdata(), mask)
        assert run.status == 1 and "sub-02_desc-brain_mask.nii.gz, but found none" in run.err


@pytest.mark.parametrize(
    "words",
    [
        ["--participant-label", "01", "sub-03", "--nprocs", "1"],
        ["--participant_label", "01,03"],
        ["--participant-label", "01", "--participant-label", "03"],
    ],
)
def test_takes_several_participant_labels(finished, cli, runs, words):
    run = cli("bids", *finished[:2], "participant", *words)
    assert (run.status, run.out) == (0, "0 segmented, 3 up to date, 0 failed\n")


def test_each_odd_scan_has_its_own_cause(tmp_path, runs):
    dataset = make_dataset(tmp_path / "raw", ["sub-01_T1w.nii", "sub-01_T1w.nii.gz"])
    scan_path(dataset, "sub-02_T1w.nii.gz").symlink_to("not-fetched")
    nib.save(small_phantom("t2").image(), scan_path(dataset, "sub-03_T1w.nii.gz"))
    causes = segment_study(dataset, tmp_path / "out").failed.values()
    for cause, words in zip(
        causes, ["rename one", "rename one", "broken link", "suffix of its name"], strict=True
    ):
        assert words in cause


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("raw raw participant", "part of the input"),
        ("raw raw/sub-01/results participant", "part of the input"),
        ("raw other participant", "another dataset"),
        ("raw raw/dataset_description.json participant", "it is a file"),
        ("raw/sub-01 out participant", "top folder"),
        ("nowhere out participant", "no such folder"),
        ("raw out group", "participant level first"),
        ("raw out subject", "participant"),
        ("raw out participant 01", "three arguments"),
        ("raw out participant --participant-label 1", "no sub-1"),
        ("raw out participant --nprocs 0", "1 or more"),
        ("raw out participant --masks out", "also the --masks"),
        ("raw out participant --masks other", "sub-* folders"),
    ],
)
def test_bad_input_changes_nothing(pair, cli, monkeypatch, tmp_path, words, message):
    monkeypatch.chdir(tmp_path)
    Path("other").mkdir()
    Path("other/dataset_description.json").write_text('{"GeneratedBy": [{"Name": "fMRIPrep"}]}')
    before = contents(tmp_path)
    run = cli("bids", *words.split())
    assert run.status == 2 and message in run.err and run.err.count("\n") == 1
    assert contents(tmp_path) == before


def test_another_tools_masks_are_not_overwritten(pair, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    mask = Path("bet/sub-01/anat/sub-01_desc-brain_mask.nii.gz")
    mask.parent.mkdir(parents=True)
    mask.write_bytes(b"edited by hand")
    with pytest.raises(InputError, match="choose another output"):
        segment_study("raw", "bet")
    assert [path.read_bytes() for path in Path("bet").rglob("*.*")] == [b"edited by hand"]


@pytest.fixture
def done(pair, runs):
    segment_study(*pair)
    summarize_study(*pair)
    return pair


def statuses(dataset, output, **options):
    summarize_study(dataset, output, **options)
    return [row["status"] for row in table(output).values()]


def images(output):
    return {name: content for name, content in contents(output).items() if name.endswith(".nii.gz")}


@pytest.mark.parametrize(
    "edit", [lambda old: old + b"!", lambda old: old[:-1] + b"!"], ids=["longer", "as long"]
)
def test_a_corrected_mask_is_kept_and_named(done, cli, edit):
    dataset, output = done
    mask = output / "sub-01/anat/sub-01_desc-brain_mask.nii.gz"
    original = mask.read_bytes()
    mask.write_bytes(edit(original))
    before = images(output)
    assert statuses(*done) == ["done", "done"] and "edited" in table(output)["sub-01_T1w.nii.gz"]["notes"]
    for _ in range(2):
        run = cli("bids", *done, "participant")
        assert run.status == 0 and f"Kept: sub-01/anat/{mask.name}" in run.err
    run = cli("bids", *done, "participant", "--template", "--participant-label", "01")
    assert run.status == 1 and f"{mask.name} has been edited" in run.err and "--force" in run.err
    assert images(output) == before
    assert segment_study(dataset, output, force=True).segmented == ["sub-01/anat/sub-01_T1w.nii.gz"]
    assert mask.read_bytes() == original and not segment_study(dataset, output).edited


def test_the_first_releases_results_are_brought_up_to_date_and_no_edit_is_lost(done):
    dataset, output = done
    for record in output.rglob(".softvox-*"):
        record.unlink()
    for path in output.rglob("*_status.json"):
        record = json.loads(path.read_text())["record"]
        record |= record["provenance"] | record["measurements"]
        kept = "status cause stamps digests sizes volumes quality mask_source is_partial"
        record = {name: record[name] for name in kept.split()}
        record |= {"warnings": [], "options": {"method": "fcm", "version": "0.1.0"}}
        path.write_text(json.dumps({"format": 1, "record": record}))
        os.utime(path, ns=(time.time_ns(),) * 2)
    volumes, mask = (
        output / "sub-01/anat/sub-01_volumes.tsv",
        output / "sub-02/anat/sub-02_desc-brain_mask.nii.gz",
    )
    edits = {
        volumes: volumes.read_bytes().swapcase(),
        mask: b"corrected",
        output / "group_volumes.tsv": b"ages",
    }
    for path, content in edits.items():
        path.write_bytes(content)
        os.utime(path, ns=(time.time_ns(),) * 2)
    study = segment_study(dataset, output)
    assert study.segmented == ["sub-01/anat/sub-01_T1w.nii.gz"] and mask.read_bytes() == b"corrected"
    assert mask.name in study.failed["sub-02/anat/sub-02_T1w.nii.gz"]
    assert "sourcedata/replaced" in summarize_study(dataset, output).warnings[-1]
    assert set(edits.values()) <= set(contents(output).values())
    assert [path.name[9:] for path in output.glob("sourcedata/*/*_sub-*")] == [volumes.name]


@pytest.mark.parametrize("is_mounted_alike", [False, True])
def test_another_dataset_with_the_same_participant_is_refused(done, cli, tmp_path, is_mounted_alike):
    dataset, output = done
    other = dataset if is_mounted_alike else make_dataset(tmp_path / "other", ["sub-01_T1w.nii.gz"])
    if is_mounted_alike:
        (other / "dataset_description.json").write_text('{"Name": "Another"}')
    add_scan(other, "sub-01_T1w.nii.gz", seed=9)
    before = contents(output)
    for level in ("participant", "group"):
        run = cli("bids", other, output, level)
        assert run.status == 2 and "sub-01_dseg.nii.gz is the result of another dataset" in run.err
    assert contents(output) == before
    assert cli("bids", other, output, "participant", "--force").out.startswith("1 segmented")


def test_another_dataset_does_not_replace_the_group_table(done, tmp_path):
    other = make_dataset(tmp_path / "other", ["sub-03_T1w.nii.gz"])
    segment_study(other, done[1])
    with pytest.raises(InputError, match="another input"):
        summarize_study(other, done[1])
    assert "sub-03" in summarize_study(*done).warnings[0] and len(table(done[1])) == 2


def test_a_copied_study_is_still_the_same_one(done, tmp_path):
    dataset, output = (shutil.copytree(folder, tmp_path / "copy" / folder.name) for folder in done)
    study = segment_study(dataset, output)
    assert (len(study.up_to_date), study.edited, statuses(dataset, output)) == (2, [], ["done", "done"])
    add_scan(dataset, "sub-01_T1w.nii.gz", seed=9)
    assert len(segment_study(dataset, output).segmented) == 1


def test_a_group_of_some_keeps_the_whole_table(done, cli):
    dataset, output = done
    add_scan(dataset, "sub-03_T2w.nii.gz")
    assert statuses(dataset, output, contrast="t1") == ["done", "done"]
    assert statuses(dataset, output) == ["done", "done", "not run"]
    before = table(output)
    for words in (["--participant-label", "01"], ["--contrast", "t2"]):
        assert cli("bids", *done, "group", *words).status == 0 and table(output) == before


def test_an_edited_group_table_is_kept(done, cli):
    (done[1] / "group_volumes.tsv").write_text("with ages added")
    assert "has been edited" in cli("bids", *done, "group").err
    assert cli("bids", *done, "group", "--force").status == 0 and len(table(done[1])) == 2


@pytest.mark.parametrize("is_unlocked", [False, True])
def test_results_outlive_dropped_scans(done, is_unlocked):
    dataset, output = done
    before, scan = table(output), scan_path(dataset, "sub-01_T1w.nii.gz")
    key = f"/annex/objects/MD5E-s{scan.stat().st_size}--00.nii.gz"

    def drop(key):
        scan.unlink()
        scan.write_text(key) if is_unlocked else scan.symlink_to(f"../../.git{key}")

    drop(key)
    assert len(segment_study(dataset, output).up_to_date) == 2
    assert "datalad get" in str(segment_study(dataset, output, participants=["01"], template=True).failed)
    summarize_study(dataset, output)
    assert table(output) == before
    drop(key.replace("-s", "-s1"))
    assert statuses(dataset, output) == ["out of date", "done"]


def test_a_failed_scan_gets_only_its_verdict_unless_it_is_kept(pair, runs):
    dataset, output = pair
    nib.save(small_phantom().image(small_phantom().data[:, ::-1]), dataset / "sub-02/anat/sub-02_T1w.nii.gz")
    assert "orientation" in segment_study(*pair).failed["sub-02/anat/sub-02_T1w.nii.gz"]
    written = {path.name for path in output.glob("sub-02/anat/[!.]*")}
    assert written == {"sub-02_report.html", "sub-02_quality.json", "sub-02_status.json"}
    assert statuses(*pair) == ["done", "failed"]
    assert [row["verdict"] for row in table(output).values()] == ["pass", "fail"]
    assert segment_study(*pair, keep_failed=True).segmented == ["sub-02/anat/sub-02_T1w.nii.gz"]
    assert list(summarize_study(*pair).suspect) == ["sub-02/anat/sub-02_T1w.nii.gz"]


def test_a_changed_mask_puts_the_result_out_of_date(pair, runs, tmp_path):
    phantom, path = small_phantom(), scan_path(tmp_path / "other", "sub-01_acq-mprage_desc-brain_mask.nii.gz")
    nib.save(phantom.image(phantom.mask.astype(np.uint8)), path)
    segment_study(*pair, masks=tmp_path / "other", participants=["01"])
    path.touch()
    assert statuses(*pair) == ["done", "not run"]
    nib.save(phantom.image((phantom.mask & (phantom.data > 400)).astype(np.uint8)), path)
    assert statuses(*pair) == ["out of date", "not run"]
    assert segment_study(*pair, masks=tmp_path / "other", participants=["01"]).segmented
    shutil.rmtree(tmp_path / "other")
    assert statuses(*pair) == ["done", "not run"]


def test_no_cause_gives_away_where_the_study_lies(tmp_path, runs):
    home = tmp_path / "home of Doe"
    dataset = make_dataset(home / "raw", [f"sub-0{number}_T1w.nii.gz" for number in range(1, 5)])
    for number in (1, 2, 3):
        scan_path(home / "other", f"sub-0{number}_desc-brain_mask.nii.gz").write_text("no mask")
    scan_path(dataset, "sub-01_T1w.nii.gz").write_text("no scan")
    (link := scan_path(dataset, "sub-02_T1w.nii.gz")).unlink()
    link.symlink_to("not-fetched")
    assert len(segment_study(dataset, home / "out", masks=home / "other").failed) == 4
    summarize_study(dataset, home / "out")
    notes = [row["notes"] for row in table(home / "out").values()]
    starts = [" sub-01/anat/", " sub-02/anat/", " other/sub-03/anat/", " other/sub-04/anat/"]
    assert all(start in note for start, note in zip(starts, notes, strict=True))
    written = b"".join(contents(home / "out").values())
    assert b"Doe" not in written and tmp_path.name.encode() not in written


def test_unused_images_are_named_at_both_levels(pair, cli, runs):
    dataset, output = pair
    for name in ("sub-01_UNIT1.nii.gz", "sub-01_t1w.nii.gz"):
        shutil.copy(scan_path(dataset, "sub-01_T1w.nii.gz"), scan_path(dataset, name))
    (dataset / "sub-01/func").mkdir()
    for number in range(25):
        (dataset / f"sub-01/func/sub-01_run-{number}_bold.nii").touch()
    for level in ("participant", "group"):
        run = cli("bids", *pair, level)
        assert run.status == 0 and "sub-01_t1w.nii.gz: BIDS spells" in run.err and "5 more" in run.err
    assert table(output)["sub-01_UNIT1.nii.gz"]["contrast"] == "UNIT1"
    assert (output / "sub-01/anat/sub-01_acq-UNIT1_dseg.nii.gz").exists()
    assert (output / "group_report.html").read_text().count("_bold.nii") == 25
