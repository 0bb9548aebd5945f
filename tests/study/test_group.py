"""The group level, on synthetic results."""

import json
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


def test_the_page_plots_links_and_marks_offline(study, browse):
    with browse(summarize_study(*study).report) as page:
        points = page.locator("#plot a")
        assert points.count() == 35 and "hippocampus, % of ICV" in page.locator("#plot").text_content()
        assert f"{SCRIPT} (1)" in page.locator("#legend li").all_text_contents()
        page.get_by_label("Measure", exact=False).first.select_option(label="GM")
        page.get_by_label("Color by").select_option(label="protocol")
        page.get_by_label("In percent of ICV").click()
        page.get_by_label("Every scan").click()
        assert points.count() == 38 and "GM, mL" in page.locator("#plot").text_content()
        assert page.locator("#legend li").count() == 3
        with page.expect_popup() as opened:
            page.locator('#plot a[href*="lone"] circle').click()
        opened.value.wait_for_load_state()
        assert opened.value.title() == "sub-lone0"

        order = page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.scan)")
        for key in "jgbbku":
            page.keyboard.press(key)
        page.locator('.card[data-scan*="run-2"]').focus()
        page.keyboard.press("b")
        with page.expect_download() as download:
            page.keyboard.press("s")
        download.value.save_as(study[1] / download.value.suggested_filename)

    summary = summarize_study(*study)
    marks = {row["scan"]: row["mark"] for row in read_tsv(summary.table) if row["mark"] != "n/a"}
    assert marks == {order[0]: "good", order[1]: "bad", "sub-two/anat/sub-two_run-2_T1w.nii": "bad"}
    kept = [row["scan"] for row in read_tsv(summary.visits)]
    assert order[0] not in summary.suspect and [name for name in marks if name in kept] == [order[0]]
    assert all(row["checksum"].startswith("sha256:") for row in read_tsv(study[1] / "group_marks.tsv"))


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


def test_a_scan_marked_both_ways_is_refused(tmp_path):
    dataset, output = visits(tmp_path, "1_T1w")
    (output / "group_marks.tsv").write_text("Scan\tMark\na\tgood\na\tBad\n")
    with pytest.raises(InputError, match="one mark for a"):
        summarize_study(dataset, output)
