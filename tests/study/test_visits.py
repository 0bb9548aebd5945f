"""Participants with FLAIRs and several sessions, and the tutorial."""

import re
import shlex
from pathlib import Path

import nibabel as nib
import pytest
from study_datasets import add_scan, make_dataset, read_tsv, scan_path, small_phantom

from softvox.api.compress import compress_file
from softvox.api.study import segment_study
from softvox.api.study_group import summarize_study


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
    assert runs == [names[2]] * 2 and read_tsv(summary.changes)[0]["new_lesions"] == "n/a"
    assert "FLAIR was not used" in summary.suspect[change["later_scan"]][0]
    assert str(tmp_path) not in summary.table.read_text()

    monkeypatch.setattr("softvox.api.study.participant.weights_stamp", lambda: "other")
    assert all(
        "weights other" in cause for cause in segment_study(dataset, output, contrast="t1").failed.values()
    )
    assert len(runs) == 4


def test_maps_once_made_never_go_stale(tmp_path, runs):
    dataset, output = make_dataset(tmp_path / "raw", ["sub-1_T1w.nii"]), tmp_path / "out"
    segment_study(dataset, output, template=True)
    [path] = output.rglob("*GM_desc-modulated*")
    before = path.read_bytes()
    assert not segment_study(dataset, output).segmented
    add_scan(dataset, "sub-1_T1w.nii", seed=3)
    assert segment_study(dataset, output).segmented and path.read_bytes() != before


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch, cli, runs):
    pytest.importorskip("nilearn")
    monkeypatch.chdir(tmp_path)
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
    assert all(Path(name).stat().st_size for name in ("hippocampus.png", "age.png", "subgroups_plot.png"))
