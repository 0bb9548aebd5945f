"""Rates a year, from changes whose truth is known."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from study_datasets import read_tsv, synthetic_study

from softvox.api.study_group import summarize_study
from softvox.change.rate import NINE_OF_TEN, Interval, fit_rate
from softvox.io.bids.dataset import find_scans
from softvox.io.bids.derivatives import ChangeResults, ScanResults
from softvox.io.bids.record import Measurements


def intervals(years, volumes, uncertainty):
    steps = enumerate(zip(np.diff(years), np.diff(volumes), strict=True))
    return [Interval(f"{n}", f"{n + 1}", *step, uncertainty) for n, step in steps]


def test_a_rate_is_the_line_through_the_visits_and_its_uncertainty_holds():
    years, rng = np.array([0, 0.5, 2, 2.5, 4]), np.random.default_rng(0)
    people = -0.1 * years + rng.normal(0, 0.2 / NINE_OF_TEN / 2**0.5, (300, 5))
    rates, uncertainties = np.transpose([fit_rate(intervals(years, each, 0.2)) for each in people])
    assert rates == pytest.approx(np.polyfit(years, people.T, 1)[0])
    assert 0.88 < np.mean(np.abs(rates + 0.1) < uncertainties) < 0.98
    straight, bent = (fit_rate(intervals([0, 1, 2], [0, middle, -1], 0.1)) for middle in (-0.5, 0.5))
    assert bent.percent == pytest.approx(straight.percent) and bent.uncertainty > 5 * straight.uncertainty


def test_three_visits_get_a_rate_from_the_changes_that_stand(tmp_path):
    verdicts = {"a": ["pass", "check", "fail"], "b": ["pass"], "c": ["pass", "fail"]}
    names = [f"sub-{who}_ses-{n}_T1w.nii" for who, own in verdicts.items() for n in range(len(own) + 1)]
    dataset, output = synthetic_study(tmp_path, [{"name": name, "site": "x"} for name in names])
    for who, own in verdicts.items():
        ages = "".join(f"ses-{n}\t{70 + 2 * n}\n" for n in range(len(own) + 1))
        (dataset / f"sub-{who}/sub-{who}_sessions.tsv").write_text("session_id\tage\n" + ages)
        scans = [scan for scan in find_scans(dataset).scans if scan.subject == f"sub-{who}"]
        for (earlier, later), verdict in zip(pairwise(scans), own, strict=True):
            before, record = (ScanResults(output, scan).read_record() for scan in (earlier, later))
            record.provenance.digests["earlier"] = before.provenance.digests["scan"]
            found = Measurements(changes={"brain": [1200, 1188, 9.0 if verdict == "fail" else -1.0, 0.2]})
            ChangeResults(output, later).write_record(replace(record, verdict=verdict, measurements=found))
    a, c = read_tsv(summarize_study(dataset, output).rates)
    assert [a[name] for name in ("visits", "years", "verdict", "site")] == ["3", "4.000", "check", "x"]
    assert a["brain_percent_per_year"] == "-0.500" and 0.05 < float(a["brain_uncertainty"]) < 0.1
    assert "from ses-2 to ses-3 is left out: it fails" in a["notes"]
    assert (c["participant_id"], c["brain_percent_per_year"], c["verdict"]) == ("sub-c", "n/a", "n/a")
