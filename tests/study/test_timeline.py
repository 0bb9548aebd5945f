"""The order of visits, the years between them and the age at each, from tables as people type them."""

import json
from functools import partial

import pytest

from softvox.io.bids.covariates import read_covariates
from softvox.io.bids.dataset import BidsScan
from softvox.study.timeline import timelines_of

SESSIONS = "sub-1/sub-1_sessions.tsv"


def timeline(dataset, labels, files=()):
    for name, text in dict(files).items():
        (dataset / name).parent.mkdir(parents=True, exist_ok=True)
        (dataset / name).write_text(text.replace("|", "\t"))
    scans = [BidsScan(f"sub-1/ses-{label}/anat/sub-1_ses-{label}_T1w.nii", "t1") for label in labels.split()]
    covariates = read_covariates(dataset, scans)
    found = timelines_of(covariates, scans)["sub-1"]
    found.cells = partial(found.cells, covariates)
    return found


def sessions(column, b, a):
    return {SESSIONS: f"session_id|{column}\nses-a|{a}\nses-b|{b}\n"}


@pytest.mark.parametrize(
    "labels",
    [
        "sc bl m06 m12",
        "6mo 12mo 2yr",
        "preDrug postDrug",
        "2 10",
        "v9 v10",
        "pre6m pre1m",
        "20191231 20200101",
    ],
)
def test_labels_that_tell_their_order(tmp_path, labels):
    found = timeline(tmp_path, labels)
    assert found.order == [f"ses-{label}" for label in labels.split()]
    assert not found.doubt(*found.order[:2]) and found.years(*found.order[:2]) is None


@pytest.mark.parametrize("labels", ["a b", "3T 7T", "site1 site2", "01152021 12012020"])
def test_other_labels_are_only_a_guess(tmp_path, labels):
    found = timeline(tmp_path, labels)
    assert "only a guess" in found.doubt(*found.order)


@pytest.mark.parametrize(
    "files",
    [
        sessions("acq_time", "1/15/2020", "1/15/2022"),
        sessions("acq_time", "31.01.2020", "01.02.2022"),
        sessions("acq_time", "15 Jan 2020", "2022/01/15"),
        sessions("age", "18 months", "3,5"),
        sessions("age", "7.0e+01", "7.2e+01"),
        {SESSIONS: "SESSION_ID|Acq Time\nSES-a|2022-01-15\nb|2020-01-15T09:00:00Z\n"},
        {
            f"sub-1/ses-{label}/sub-1_ses-{label}_scans.tsv": f"filename|acq_time\nanat/x.nii|{year}-01-15\n"
            for label, year in (("a", 2022), ("b", 2020))
        },
        {"sub-1/sub-1_scans.tsv": "filename|acq_time\nses-a/anat/x|2022-01-15\nses-b/anat/x|2020-01-15\n"},
    ],
)
def test_dates_and_ages_count_before_labels(tmp_path, files):
    found = timeline(tmp_path, "a b", files)
    assert found.order == ["ses-b", "ses-a"] and not found.doubt(*found.order)
    assert found.years(*found.order) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    ("b", "a", "words"),
    [
        ("01/02/2020", "01/02/2022", '"01/02/2020", can be read as more than one date'),
        ("01/02/2020", "02/01/2020", "only a guess"),
        ("43831", "2022-01-15", '"43831", is no date'),
        ("Jan 2020", "2022-01-15", '"Jan 2020", is no date'),
        ("n/a", "2022-01-15", "is n/a"),
    ],
)
def test_a_date_in_doubt_is_named_and_gives_no_interval(tmp_path, b, a, words):
    found = timeline(tmp_path, "a b", sessions("acq_time", b, a))
    doubt = found.doubt(*found.order)
    assert words in doubt and f"the acq_time of ses-b in {SESSIONS}" in doubt
    assert found.years(*found.order) is None


def test_one_missing_date_costs_only_its_own_visit(tmp_path):
    table = "session_id|acq_time\nses-1|2022-01-01\nses-2|2020-01-01\nses-3|n/a\n"
    found = timeline(tmp_path, "1 2 3", {SESSIONS: table})
    assert found.order == ["ses-2", "ses-1", "ses-3"] and not found.doubt("ses-2", "ses-1")
    assert "the acq_time of ses-3" in found.doubt("ses-1", "ses-3")


def test_an_age_that_contradicts_the_dates_is_named(tmp_path):
    found = timeline(tmp_path, "a b", sessions("acq_time|age", "2020-01-01|72", "2022-01-01|70"))
    assert "the age of ses-a" in found.doubt(*found.order) and found.years(*found.order) is None


def test_a_capped_age_gives_the_order_and_no_interval(tmp_path):
    found = timeline(tmp_path, "a b", sessions("age", "88.5", "89+"))
    assert found.order == ["ses-b", "ses-a"] and not found.doubt(*found.order)
    assert found.years(*found.order) is None and found.cells("ses-a")["age"] == "89+"


def test_each_file_has_its_own_unit_of_age(tmp_path):
    files = sessions("age", "6", "18") | {"participants.tsv": "participant_id|age\nsub-1|0.5\n"}
    for name, unit in (("participants", "in years"), ("sessions", "months")):
        files[f"{name}.json"] = json.dumps({"age": {"Units": unit}})
    found = timeline(tmp_path, "a b", files)
    assert found.years(*found.order) == pytest.approx(1)
    assert [found.cells(session)["age"] for session in found.order] == ["0.5", "1.5"]


@pytest.mark.parametrize(
    ("labels", "age", "files", "expected"),
    [
        ("a b", "70", sessions("acq_time", "2020-01-01", "2022-07-02"), ["70", "72.5"]),
        ("a b", "89+", sessions("acq_time", "2020-01-01", "2022-01-01"), ["89+", "91+"]),
        ("a", "70", sessions("acq_time", "2020-01-01", "2022-01-01"), ["72"]),
        ("a", "70", {}, ["70"]),
        ("1 2", "70", {}, ["70", ""]),
        ("a b", "70", {}, ["", ""]),
    ],
)
def test_the_participants_age_is_that_at_the_first_visit(tmp_path, labels, age, files, expected):
    found = timeline(tmp_path, labels, files | {"participants.tsv": f"participant_id|age\nsub-1|{age}\n"})
    assert [found.cells(session)["age"] for session in found.order] == expected
    assert [bool(found.age(session)) for session in found.order] == list(map(bool, expected))


def test_na_is_missing_only_among_numbers(tmp_path):
    table = "participant_id|site|score|age\nsub-1|NA|NA|999\nsub-2|EU|3|70\n"
    found = timeline(tmp_path, "1", {"participants.tsv": table})
    assert found.cells("ses-1") == {"site": "NA", "score": "", "age": "999"} and found.age("ses-1") is None


def test_the_hours_of_an_anonymized_day_do_not_overrule_the_labels(tmp_path):
    table = "session_id|acq_time\nses-1|1925-01-01T15:00:00\nses-2|1925-01-01T09:00:00\n"
    found = timeline(tmp_path, "1 2", {SESSIONS: table})
    assert found.order == ["ses-1", "ses-2"] and found.years(*found.order) is None
