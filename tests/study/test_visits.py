"""Participants with FLAIRs and several sessions, and the tutorial."""

import json
import os
import re
import shlex
from pathlib import Path

import nibabel as nib
import pytest
from study_datasets import add_scan, make_dataset, read_tsv, scan_path, small_phantom
from study_parcels import use_fsaverage_surfaces

from softvox.api.compress import compress_file
from softvox.api.study import segment_study
from softvox.api.study_group import summarize_study
from softvox.study import segmenter
from softvox.study.opening import Study


def test_flairs_are_paired_sessions_compared_and_both_kept_current(tmp_path, runs, monkeypatch):
    names = [f"sub-1_ses-{session}_{suffix}.nii" for session in (1, 2) for suffix in ("T1w", "FLAIR")]
    dataset, output = make_dataset(tmp_path / "raw", names), tmp_path / "out"
    plain = scan_path(dataset, names[0])
    compress_file(plain, plain.with_suffix(".svx"))
    plain.unlink()
    (dataset / "sub-1/sub-1_sessions.tsv").write_text("session_id\tage\nses-1\t70\nses-2\t72\n")

    def run():
        runs.clear()
        study = segment_study(dataset, output, contrast="t1")
        assert study.compared == ["sub-1/ses-2/anat/sub-1_ses-2_T1w.nii"] and not study.failed
        return summarize_study(dataset, output, contrast="t1")

    summary = run()
    [change] = read_tsv(summary.changes)
    assert (change["years"], change["new_lesions"], change["age"]) == ("2.000", "0", "72")
    assert change["earlier_scan"].endswith(".svx") and abs(float(change["brain_percent"])) < 0.5
    assert (
        f"\t{change['brain_percent']}\t" in (output / "sub-1/ses-2/anat/sub-1_ses-2_change.tsv").read_text()
    )
    assert [row["WMH_source"] for row in read_tsv(summary.visits)] == ["FLAIR", "FLAIR"]
    assert not summary.warnings and not run().missing and runs == []

    scan_path(dataset, names[3]).write_text("no scan")
    assert (
        "FLAIR has changed" in summarize_study(dataset, output, contrast="t1").missing[change["later_scan"]]
    )
    summary = run()
    assert runs == ["sub-1"] and read_tsv(summary.changes)[0]["new_lesions"] == "n/a"
    assert "FLAIR was not used" in summary.suspect[change["later_scan"]][0]
    assert str(tmp_path) not in summary.table.read_text()

    monkeypatch.setattr("softvox.api.study.weights_stamp", lambda: "other")
    causes = segment_study(dataset, output, contrast="t1").failed.values()
    assert ["weights other" in cause for cause in causes] == [True, True]


def changes(output):
    return sorted(path.name.removeprefix("sub-1_") for path in output.rglob("sub-*change*"))


def test_a_guessed_order_is_a_check_and_corrected_dates_remove_its_change(tmp_path, runs, cli):
    dataset, output = (
        make_dataset(tmp_path / "raw", ["sub-1_ses-a_T1w.nii", "sub-1_ses-b_T1w.nii"]),
        tmp_path / "out",
    )
    assert "only a guess" in cli("bids", dataset, output, "participant").err
    quality = json.loads((output / "sub-1/ses-b/anat/sub-1_ses-b_desc-change_quality.json").read_text())
    [row] = read_tsv(summarize_study(dataset, output).changes)
    assert quality["verdict"] == row["verdict"] == "check" and "only a guess" in quality["reasons"][0]
    (output / "sub-1/ses-b/anat/sub-1_ses-b_change.tsv").write_text("with my notes")
    (dataset / "sub-1/sub-1_sessions.tsv").write_text("session_id\tage\nses-a\t72\nses-b\t70\n")
    assert segment_study(dataset, output).stale == ["sub-1/ses-b/anat/sub-1_ses-b_change.tsv"]
    assert [name for name in changes(output) if "ses-b" in name] == ["ses-b_change.tsv"]
    [row] = read_tsv(summarize_study(dataset, output).changes)
    assert (row["session_id"], row["status"]) == ("ses-a", "done") and "guess" not in row["reasons"]

    labels = (output / "sub-1/ses-a/anat/sub-1_ses-a_dseg.nii.gz").read_bytes()
    scan_path(dataset, "sub-1_ses-a_T1w.nii").write_text("no scan")
    assert "has no results" in segment_study(dataset, output).not_compared[row["later_scan"]]
    assert [path.name for path in output.glob("sub-1/ses-a/anat/[!.]*")] == ["sub-1_ses-a_status.json"]
    assert labels in [path.read_bytes() for path in output.glob("sourcedata/replaced/*")]


def test_a_damaged_flair_gives_way_and_one_marked_bad_is_never_used(tmp_path, runs):
    names = [f"sub-1_ses-{session}_{suffix}.nii" for session in (1, 2) for suffix in ("T1w", "run-1_FLAIR")]
    dataset, output = make_dataset(tmp_path / "raw", names), tmp_path / "out"
    scan_path(dataset, "sub-1_ses-2_run-2_FLAIR.nii").write_text("no scan")

    def summary():
        found = summarize_study(dataset, output, contrast="t1")
        sources = [row["WMH_source"] for row in read_tsv(found.table)]
        return sources, read_tsv(found.changes)[0]["new_lesions"], list(found.missing.values())

    segment_study(dataset, output, contrast="t1")
    assert summary() == (["FLAIR", "FLAIR"], "0", []) and "ses-2_desc-change_lesions.tsv" in changes(output)
    (output / "group_marks.tsv").write_text(f"scan\tmark\nsub-1/ses-1/anat/{names[1]}\tbad\n")
    sources, new_lesions, [cause] = summary()
    assert (sources, new_lesions) == (["n/a", "FLAIR"], "n/a") and "now marked bad" in cause
    segment_study(dataset, output, contrast="t1")
    assert summary() == (["T1w", "FLAIR"], "n/a", [])
    assert not [name for name in changes(output) if "lesions" in name or "dseg" in name]


def test_a_change_uses_the_masks_even_from_another_drive(tmp_path, runs, watch, monkeypatch):
    dataset, output = (
        make_dataset(tmp_path / "raw", ["sub-1_ses-1_T1w.nii", "sub-1_ses-2_T1w.nii"]),
        tmp_path / "out",
    )
    phantom = small_phantom()
    masks = [scan_path(tmp_path / "other", f"sub-1_ses-{visit}_desc-brain_mask.nii") for visit in (1, 2)]
    for path in masks:
        nib.save(phantom.image(phantom.mask.astype("u1")), path)
    calls, relpath = watch(segmenter, "segment_tissue"), os.path.relpath

    def as_on_windows(path, start=None):
        if path == tmp_path / "other":
            raise ValueError("path is on mount 'D:', start on mount 'C:'")
        return relpath(path, start)

    monkeypatch.setattr(os.path, "relpath", as_on_windows)
    assert segment_study(dataset, output, masks=tmp_path / "other").compared
    assert sorted(call.kwargs["mask"] for call in calls.call_args_list) == masks
    assert read_tsv(summarize_study(dataset, output).changes)[0]["status"] == "done"
    masks[0].write_text("another")
    assert "mask has changed" in read_tsv(summarize_study(dataset, output).changes)[0]["notes"]


@pytest.mark.parametrize(
    "folder",
    ["C:\\Users\\Jo O'Doe\\", "C:\\\\Users\\\\Doe\\\\", "C:/Users/Doe/", "\\\\server\\Doe\\"],
)
def test_no_cause_keeps_a_windows_folder(tmp_path, folder):
    cause = Study(tmp_path, tmp_path, "").without_places(f"cannot read '{folder}a.nii'; see sub-1/anat")
    assert cause == "cannot read 'a.nii'; see sub-1/anat"


def test_maps_once_made_never_go_stale(tmp_path, runs):
    dataset, output = make_dataset(tmp_path / "raw", ["sub-1_T1w.nii"]), tmp_path / "out"
    segment_study(dataset, output, template=True)
    [path] = output.rglob("*GM_desc-modulated*")
    before = path.read_bytes()
    assert not segment_study(dataset, output).segmented
    add_scan(dataset, "sub-1_T1w.nii", seed=1)
    assert segment_study(dataset, output).segmented and path.read_bytes() != before


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch, cli, runs):
    pytest.importorskip("nilearn")
    monkeypatch.chdir(tmp_path)
    use_fsaverage_surfaces(monkeypatch)
    dataset = make_dataset(Path("study"), ["sub-0_T1w.nii"])
    for number in range(1, 5):
        phantom = small_phantom(seed=number)
        image = phantom.image(affine=phantom.affine * [*[1 - 0.02 * number] * 3, 1])
        nib.save(image, scan_path(dataset, f"sub-{number}_T1w.nii"))
    ages = "".join(f"sub-{number}\t{age}\n" for number, age in enumerate([31, 55, 44, 80, 62]))
    (dataset / "participants.tsv").write_text("participant_id\tage\n" + ages)
    names, text = {}, (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            run = cli(*shlex.split(line)[1:])
            assert run.status == 0, run.err
    assert names["z"].get_fdata().any() and len(read_tsv(Path("subgroups.tsv"))) == 5
    z, measured = names["surface_z"].data.parts["left"], names["measured"]["left"]
    assert (
        0.85 < measured.mean() < 0.95 and (z[measured] < -1).all() and not z[~measured].any()
    )  # the old are smaller
    assert all(
        Path(f"{name}.png").stat().st_size for name in ("hippocampus", "age", "thinning", "subgroups_plot")
    )
