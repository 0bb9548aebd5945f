"""The group level, on synthetic results."""

import json
import os
import re

import pandas as pd
import pytest
from study_datasets import read_tsv, scan_path, synthetic_study

from softvox import InputError
from softvox.api.study_group import summarize_study
from softvox.io.bids.dataset import find_scans
from softvox.io.bids.marks import read_marks

SCRIPT = '</script><img src="x" onerror="console.log(1)">'
NOISY = {"noise_percent": 9.0, "contrast_to_noise": 4.0, "bias_range_percent": 20.0}


def cohort(prefix, ages, **measured):
    return [
        {
            "name": f"sub-{prefix}{number}_T1w.nii",
            "age": age,
            "site": prefix,
            "notes": "=1+1",
            "measured": measured,
        }
        for number, age in enumerate(ages)
    ]


@pytest.fixture
def study(tmp_path):
    rows = cohort("young", range(20, 40)) + cohort("old", [84, 85, 86, 88, 90, 91]) + cohort("lone", [70])
    rows += cohort("thick", range(20, 26), voxel=[1, 1, 3], quality=NOISY, has_skull=True)
    rows += [
        {"name": "sub-two_run-1_T1w.nii", "record": {"verdict": "check", "reasons": ["It ripples."]}},
        {"name": "sub-two_run-2_T1w.nii", "measured": {"error": 2.0}},
        {"name": "sub-two_run-3_ce-gad_T1w.nii", "age": 30, "site": SCRIPT},
        {"name": "sub-noisy_T1w.nii", "age": 30, "measured": {"quality": NOISY}},
        {"name": "sub-cut_T1w.nii", "age": 30, "measured": {"coverage": {"Left-Hippocampus": 0.5}}},
    ]
    return synthetic_study(tmp_path, rows)


def test_suspects_are_those_unlike_their_age_and_protocol(study, tmp_path):
    assert {name.split("/")[0] for name in summarize_study(*study).suspect} == {"sub-two", "sub-noisy"}
    table = study[0] / "participants.tsv"
    table.write_text(table.read_text().replace("sub-old5\t91", "sub-old5\t31"))
    summary = summarize_study(*study)
    assert "GM, % of ICV: low" in summary.suspect["sub-old5/anat/sub-old5_T1w.nii"][0]
    mixed = [re.match(r"These results mix (.*?) \(", warning)[1] for warning in summary.warnings]
    assert mixed == ["stripped brains and whole heads", "contrast-enhanced and plain scans", "protocols"]


def test_the_tables_load_as_they_are_and_every_column_is_described(study):
    summary = summarize_study(*study)
    for path in (summary.table, summary.visits, summary.changes):
        assert list(pd.read_csv(path, sep="\t")) == list(json.loads(path.with_suffix(".json").read_text()))
    scans, visits = (pd.read_csv(path, sep="\t") for path in (summary.table, summary.visits))
    assert " ".join(scans.columns[:18]) == (
        "participant_id session_id scan contrast status GM_ml WM_ml CSF_ml brain_ml mask_ml ICV_ml "
        "noise_percent contrast_to_noise bias_range_percent coverage mask_source suspect notes"
    )
    assert visits.participant_id.is_unique and len(visits) == len(scans) - 2
    visits, scans = visits.set_index("participant_id"), scans.set_index("scan")
    assert "run-2" in visits.scan["sub-two"] and visits.site["sub-two"] == SCRIPT
    assert visits.participant_notes["sub-old0"] == "'=1+1" and visits.age["sub-old0"] == 84
    own = scans.loc[visits.scan["sub-old0"]]
    expected = 100 * (own["Left-Hippocampus_ml"] + own["Right-Hippocampus_ml"]) / own.ICV_ml
    assert visits.hippocampus_percent_icv["sub-old0"] == pytest.approx(expected, abs=2e-4)
    assert visits.hippocampus_percent_icv.isna().to_dict()["sub-cut"]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (b"\xef\xbb\xbfparticipant_id\tAge\r\nsub-a0\t25\r\n\r\n", None),
        ("participant_id\tAge\na0\t25\n".encode("utf-16"), None),
        (b"participant_id,Age\nsub-a0,20-30\n", None),
        (b"participant_id\tsession_id\tAge\nsub-a0\tn/a\t25,0\n", None),
        (b"participant_id\tAge\nsub-a0\t25\nsub-a0\t52\n", "rows that disagree"),
        (b"participant_id\tAge\nsub-b\t25\n", "no row or no readable age"),
        (b"subject\tAge\nsub-a0\t25\n", "expected the column participant_id"),
        (b"", "participants.tsv was not used"),
    ],
)
def test_participants_as_people_save_them(tmp_path, content, warning):
    dataset, output = synthetic_study(tmp_path, cohort("a", [25]))
    (dataset / "participants.tsv").write_bytes(content)
    summary = summarize_study(dataset, output)
    assert ("age 25" in summary.report.read_text()) == (warning is None)
    assert warning in summary.warnings[0] if warning else not summary.warnings
    assert str(tmp_path) not in summary.report.read_text()


@pytest.mark.parametrize(
    ("labels", "table"),
    [
        (["2", "10"], ""),
        (["pre", "post"], ""),
        (["b", "a"], "session_id\tage\nses-a\t72\nses-b\t70\n"),
        (["b", "a"], "session_id\tacq_time\nses-a\t2022-01-01T12:00:00\nses-b\t2020-01-02T00:00:00\n"),
    ],
)
def test_sessions_follow_each_other_in_time(tmp_path, labels, table):
    dataset, output = synthetic_study(tmp_path, [{"name": f"sub-1_ses-{label}_T1w.nii"} for label in labels])
    if table:
        (dataset / "sub-1/sub-1_sessions.tsv").write_text(table)
    [row] = read_tsv(summarize_study(dataset, output).changes)
    assert [row["earlier_session_id"], row["session_id"]] == [f"ses-{label}" for label in labels]
    assert (row["status"], row["years"]) == ("not run", "2.000" if table else "n/a")


def test_a_mark_that_means_nothing_is_refused(study):
    (study[1] / "group_marks.tsv").write_text("scan\tmark\nsub-cut/anat/sub-cut_T1w.nii\tmaybe\n")
    with pytest.raises(InputError, match="good or bad"):
        summarize_study(*study)


def visits(folder, *names):
    return synthetic_study(folder, [{"name": f"sub-1_ses-{name}.nii", "age": 70} for name in names])


def test_each_visit_is_tabled_and_plotted_at_its_own_age(tmp_path):
    dataset, output = visits(tmp_path, "1_T1w", "2_T1w")
    table = "session_id\tacq_time\tsite\tgene\nses-1\t2020-01-01\tNA\t+/-\nses-2\t2023-01-01\tNA\t+/-\n"
    (dataset / "sub-1/sub-1_sessions.tsv").write_text(table)
    summary = summarize_study(dataset, output)
    rows = [(row["age"], row["site"], row["gene"]) for row in read_tsv(summary.visits)]
    assert rows == [("70", "NA", "+/-"), ("73", "NA", "+/-")] and "age 73" in summary.report.read_text()


def test_a_visit_that_cannot_be_compared_has_a_row_with_the_cause(tmp_path):
    dataset, output = visits(tmp_path, "1_T1w", "2_FLAIR", "3_T1w", "4_T1w")
    scan_path(dataset, "sub-1_ses-3_T1w.nii").write_text("broken")
    rows = read_tsv(summarize_study(dataset, output).changes)
    assert [(row["earlier_session_id"], row["status"]) for row in rows] == [
        ("ses-1", "not compared"),
        ("ses-2", "not compared"),
        ("ses-1", "not run"),
    ]
    assert "ses-2 only FLAIR" in rows[0]["notes"] and "sub-1_ses-3_T1w.nii has no results" in rows[1]["notes"]


def test_sidecars_are_inherited_and_a_plain_scan_stands_for_its_visit(tmp_path):
    dataset, output = visits(tmp_path, "1_acq-gd_T1w", "1_acq-plain_T1w")
    for name, fields in {
        "T1w.json": {"MagneticFieldStrength": 1.5, "ManufacturersModelName": "Prisma"},
        "FLAIR.json": {"ContrastBolusIngredient": "GADOLINIUM"},
        "acq-gd_T1w.json": {"ContrastBolusIngredient": "GADOLINIUM"},
        "sub-1/sub-1_T1w.json": {"MagneticFieldStrength": 3},
    }.items():
        (dataset / name).write_text(json.dumps(fields))
    enhanced, plain = read_tsv(summarize_study(dataset, output).table)
    assert enhanced["protocol"].endswith("3 T Prisma, stripped, contrast-enhanced")
    assert plain["protocol"].endswith("3 T Prisma, stripped") and plain["best"] == "yes"


@pytest.mark.parametrize("has_checksum", [True, False], ids=["from the page", "as 0.2.0 saved it"])
def test_a_mark_lapses_when_its_scan_is_replaced(tmp_path, has_checksum):
    dataset, output = visits(tmp_path, "1_T1w")
    [scan] = find_scans(dataset).scans
    more = ("\tchecksum", "\tsha256:e3b0c44298fc1c14") if has_checksum else ("", "")
    (output / "group_marks.tsv").write_text(f"scan\tmark{more[0]}\n{scan.name}\tbad{more[1]}\n")
    (dataset / scan.name).touch()
    assert read_tsv(summarize_study(dataset, output).table)[0]["mark"] == "bad"
    (dataset / scan.name).write_text("a new export")
    assert read_marks(dataset, output, [scan], remember=True).lapsed == [scan.name]
    (output / scan.result("status.json")).write_text('{"format": 1, "record": {"status": "failed"}}')
    summary = summarize_study(dataset, output)
    assert read_tsv(summary.table)[0]["mark"] == "n/a" and scan.name in summary.warnings[0]


@pytest.mark.parametrize("content", ["", "\n", "scan\tmark\tchecksum\n"])
def test_a_file_with_no_marks_marks_nothing(tmp_path, content):
    dataset, output = visits(tmp_path, "1_T1w")
    (output / "group_marks.tsv").write_text(content)
    assert read_tsv(summarize_study(dataset, output).table)[0]["mark"] == "n/a"


def test_a_scan_with_no_orientation_has_its_sums_but_no_sides(tmp_path):
    regions = {"Hippocampus": 8.0, "Lateral-Ventricle": 20.0, "Inf-Lat-Vent": 1.0, "3rd-Ventricle": 1.0}
    rows = cohort("a", [25], regions=regions | {"4th-Ventricle": 2.0})
    [row] = read_tsv(summarize_study(*synthetic_study(tmp_path, rows)).table)
    assert [row[f"{name}_ml"] for name in ("hippocampus", "ventricles", "Left-Hippocampus")] == [
        "8.000",
        "24.000",
        "n/a",
    ]


def test_the_latest_mark_of_any_file_holds_and_group_says_how_many_it_read(tmp_path, cli):
    dataset, output = synthetic_study(tmp_path, cohort("a", [25, 26, 27]))
    assert "Marks: none" in cli("bids", dataset, output, "group").out
    a, b, c = (f"sub-a{n}/anat/sub-a{n}_T1w.nii" for n in range(3))
    files = {
        "group_marks(2).tsv": f"\ttime\n{a}\tn/a\t2026-01-01T10:00:00.000Z\n{b}\tgood\n",
        "group_marks.tsv": f"\ttime\n{a}\tbad\t2026-01-01T11:00+02:00\n{c}\tgood\n",
        "group_marks (1).tsv": f"\n{b}\tbad\n{c}\n",
    }
    for second, (name, rows) in enumerate(files.items()):
        (output / name).write_text(f"scan\tmark{rows}")
        os.utime(output / name, (second, second))
    run = cli("bids", dataset, output, "group")
    assert f"Marks: 2 (1 good, 1 bad), from {', '.join(files)}" in run.out
    assert "disagree on these scans, so the latest mark holds (2)" in run.err
    assert [row["mark"] for row in read_tsv(output / "group_volumes.tsv")] == ["n/a", "bad", "good"]


def test_a_stand_in_is_flagged_in_every_table_or_left_out(tmp_path):
    dataset, output = visits(tmp_path, "1_T1w", "1_FLAIR", "2_T1w", "2_FLAIR")
    (output / "group_marks.tsv").write_text("scan\tmark\nsub-1/ses-1/anat/sub-1_ses-1_T1w.nii\tbad\n")
    summary, why = (
        summarize_study(dataset, output),
        "A FLAIR stands in, as sub-1_ses-1_T1w.nii is marked bad.",
    )
    rows = [(row["contrast"], row["suspect"], row["stand_in"]) for row in read_tsv(summary.visits)]
    assert rows == [("FLAIR", "yes", why), ("T1w", "no", "n/a")]
    assert read_tsv(summary.changes)[0]["stand_in"] == why and any(
        "stands in" in each for each in summary.warnings
    )
    assert list(pd.read_csv(summary.enigma / "LandRvolumes.csv").SubjID) == ["sub-1_ses-2"]


def test_lesions_from_a_t1_alone_are_marked_beside_those_from_a_flair(tmp_path):
    rows = cohort("a", [70], has_skull=True) + cohort("b", [70], has_skull=True, lesions={"count": 3})
    summary = summarize_study(*synthetic_study(tmp_path, rows + cohort("c", [70], is_partial=True)))
    for table in map(read_tsv, (summary.table, summary.visits)):
        assert [row["WMH_note"] for row in table] == ["lower bound", "measured", "lower bound"]
        assert table[1]["estimates"] == "n/a" and "GM: lower bound" in table[2]["estimates"]
    assert any("sources of lesions (T1w: 2, FLAIR: 1)" in warning for warning in summary.warnings)


def test_the_methods_count_what_was_run(tmp_path):
    rows = cohort("a", [25, 26]) + cohort("b", [27], lesions={"count": 3}, has_skull=True)
    rows.append({"name": "sub-c_T1w.nii", "record": {"status": "refused", "verdict": "fail"}})
    dataset, output = synthetic_study(tmp_path, rows)
    status = output / "sub-a0/anat/sub-a0_status.json"
    content = json.loads(status.read_text())
    content["record"]["provenance"]["extras"] = ["template"]
    content["record"]["provenance"]["digests"]["mask"] = "0"
    status.write_text(json.dumps(content))
    (output / "group_marks.tsv").write_text("scan\tmark\nsub-a1/anat/sub-a1_T1w.nii\tbad\nabsent\tbad\n")
    page = summarize_study(dataset, output).report.read_text()
    for claim in (
        "We measured 3 scans (3 T1w) of 3 participants",
        "masks were supplied for 1 of the 3 scans",
        "an estimate in 2 of the 3 scans",
        "For 1 T1 scan, white-matter lesions were drawn",
        "For 2 of the 3 scans, no FLAIR",
        "tissue maps of 1 of the 3 scans were registered",
        "4 scans, 3 passed the automatic quality check and 1 failed it.",
        "we marked 1 scan, and excluded 1.",
        "That left 2 visits",
        "another version measured all 3 scans",
    ):
        assert claim in page
    assert "Freeborough" not in page and "Fonov V, et al" in page


@pytest.mark.parametrize(
    ("columns", "cells", "warning"),
    [
        ("age_at_scan\tage_at_onset", "25\t9", None),
        ("Age (years)", "25", None),
        ("age\tAgeAtScan", "25\t26", None),
        ("age_at_onset\tSTAGE", "25\t1", "name it age (1): age_at_onset."),
        ("age", "999", 'the age of sub-a0 in participants.tsv, "999"'),
    ],
)
def test_an_age_is_found_asked_for_or_named(tmp_path, columns, cells, warning):
    dataset, output = synthetic_study(tmp_path, cohort("a", [25]))
    (dataset / "participants.tsv").write_text(f"participant_id\t{columns}\nsub-a0\t{cells}\n")
    summary = summarize_study(dataset, output)
    assert f'"ages": [{"null" if warning else 25.0}]' in summary.report.read_text()
    assert warning in summary.warnings[-1] if warning else not summary.warnings
    assert summary.visits.read_text().endswith(f"\t{cells}\n")


def test_a_scan_marked_both_ways_is_refused(tmp_path):
    dataset, output = visits(tmp_path, "1_T1w")
    (output / "group_marks.tsv").write_text("Scan\tMark\na\tgood\na\tBad\n")
    with pytest.raises(InputError, match="one mark for a"):
        summarize_study(dataset, output)
