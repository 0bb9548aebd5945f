"""Numbers that are no measurements are set aside, and measurements that resemble them are not."""

import numpy as np
import pandas as pd
import pytest

from softvox.io.table.features import select_features
from softvox.io.table.read import read_table

N = 150
GROUP = np.random.default_rng(0).integers(0, 3, N)
CLEAN = pd.DataFrame(
    np.random.default_rng(1).normal([600, 70] + GROUP[:, None] * [80, -15], [15, 4]).round(1),
    columns=["gm", "age"],
)
NAMED = CLEAN.assign(who=[f"p{i}" for i in range(N)])[["who", "gm", "age"]]


def draw():
    return np.random.default_rng(2)


DAYS = pd.Timestamp("2015-01-01") + pd.to_timedelta(draw().integers(0, 3000, N), "D")


@pytest.fixture
def select(tmp_path):
    def select(frame, below="", **options):
        (tmp_path / "t.csv").write_text(frame.to_csv(index=False, float_format="%.10g") + below, newline="")
        return select_features(read_table(tmp_path / "t.csv"), **options)

    return select


def unassigned(features):
    return np.flatnonzero(np.isnan(features.values).any(axis=1)).tolist()


@pytest.mark.parametrize(
    "name",
    ["RID", "MRN", "eid", "PTID", "SUBJID", "Patient No", "Patient No.", "subject", "case #", "scanid"],
)
def test_identifiers_by_name(select, name):
    assert select(CLEAN.assign(**{name: draw().integers(1, 60, N)})).carried == [(name, "an identifier")]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (draw().permutation(N) + 1001, "an identifier"),
        (draw().choice(400, N, replace=False), "an identifier"),
        (draw().choice(900_000, N, replace=False), "an identifier"),
        (draw().integers(1e9, 1e10, N), "an identifier"),
        (np.cumsum(draw().geometric(0.02, N)), "an identifier"),
        (np.arange(N) // 3, "an identifier"),
        ([f"{number:04}" for number in draw().integers(1, 60, N)], "an identifier"),
        *[(DAYS.strftime(form), "a date") for form in ("%Y%m%d", "%y%m%d", "%Y%m", "%Y%m%d%H%M%S")],
        (DAYS.strftime("%d%m%Y").astype(int), "a date"),
        (np.where(np.arange(N) % 50, DAYS.strftime("%Y%m%d").astype(int), -4), "a date"),
        (42_002 + 7 * draw().integers(0, 400, N) + draw().integers(0, 5, N), "a date"),
    ],
)
def test_identifiers_and_dates_by_value(select, values, reason):
    frame = CLEAN.assign(q=values)
    assert select(frame).carried == [("q", reason)]
    assert select(frame, columns=["q", "age"]).names == ["age", "q"]


@pytest.mark.parametrize("name", ["EXAMDATE", "ScanDate", "date of birth", "DOB", "visit_dt"])
def test_day_counts_by_name(select, name):
    assert select(CLEAN.assign(**{name: draw().integers(42_000, 45_000, N)})).carried == [(name, "a date")]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("icv_mm3", draw().normal(1.5e6, 1.5e5, N).round()),
        ("wm_mm3", 400_000 + 80_000 * GROUP + draw().integers(0, 80_000, N)),
        ("steps per day", draw().normal(14_000, 900, N).round()),
        ("candidate votes", draw().normal(44_000, 900, N).round()),
        ("lipid", draw().integers(100, 300, N)),
        ("Number of warts", draw().geometric(0.3, N)),
        ("follow-up", np.sort(draw().integers(4, 285, N))),
        ("lesions", draw().lognormal(1, 1.3, N).round(2)),
        ("rare", np.where(np.arange(N) % 40, 0, np.arange(N))),
        ("trend", draw().integers(-1, 2, N)),
        ("change", draw().integers(-9, 10, N)),
        ("pulse", [99, *draw().integers(55, 95, N - 1)]),
        ("dose", np.where(GROUP, draw().normal(100, 3, N).round(), 0)),
        ("far cluster", np.where(np.arange(N) % 10, 1, 1000) * draw().normal(5, 0.2, N)),
    ],
)
def test_measurements_that_look_suspicious_stay(select, name, values):
    features = select(CLEAN.assign(**{name: values}))
    assert (features.carried, features.table.notes, unassigned(features)) == ([], [], [])


def statistics(*names, labels=None, frame=CLEAN):
    rows = frame.agg(list(names)).round(1)
    rows.index = labels or rows.index
    return rows.to_csv(header=False, index=bool(labels))


@pytest.mark.parametrize(
    ("frame", "below"),
    [
        (CLEAN, statistics("sum")),
        (CLEAN, statistics("mean")),
        (CLEAN, statistics("sum", "mean", "std")),
        (CLEAN, f"{CLEAN.gm.sum():.1f},{CLEAN.age.mean():.2f}\n"),
        (CLEAN, f"Total,{CLEAN.age.sum():.1f}\n"),
        (NAMED, statistics("mean", "std", labels=["Mean (n=150)", "SD"])),
        (NAMED, statistics("min", "max", "median", "count", labels=["Min", "Max", "Median", "N"])),
        (NAMED, statistics("sum", labels=["Yhteensä"])),
        (NAMED, "Mean ± SD,680 ± 66,55 ± 13\n"),
        (CLEAN.assign(q=range(N)), f"{CLEAN.gm.sum():.1f},{CLEAN.age.sum():.1f},{sum(range(N))}\n"),
    ],
)
def test_summaries_below_a_table(select, frame, below):
    features = select(frame, below)
    assert features.names == ["gm", "age"]
    assert features.summaries == unassigned(features) == list(range(N, N + below.count("\n")))


def test_subtotals_and_a_total_on_top(select):
    def total(label, rows):
        return pd.DataFrame([{"who": label, **rows[["gm", "age"]].sum()}])

    first, second = NAMED[:60], NAMED[60:]
    parts = [first, total("Site A total", first), second, total("", second), total("Grand total", NAMED)]
    assert select(pd.concat(parts)).summaries == [60, N + 1, N + 2]
    assert select(pd.concat([total("Everyone", NAMED), NAMED])).summaries == [0]


@pytest.mark.parametrize("name", ["Max", "Min", "SD", "N"])
def test_a_last_row_with_the_name_of_a_statistic_stays(select, name):
    assert unassigned(select(NAMED, f"{name},640.2,61.5\n")) == []


@pytest.mark.parametrize("codes", [[-999], [-99, -99], [999, 999], [9999], [-1, -1], [-4], [-9, 888, -999.9]])
def test_missing_value_codes_become_gaps(select, codes):
    frame = CLEAN.copy()
    frame.loc[: len(codes) - 1, "age"] = codes
    features = select(frame)
    assert unassigned(features) == list(range(len(codes)))
    assert all("'age' for a missing value, in row" in note for note in features.table.notes)
    assert unassigned(select(frame, as_is=True)) == []


@pytest.mark.parametrize(
    ("column", "rows"),
    [
        (np.where(np.arange(N) < 60, -999, CLEAN.age), 60),
        (np.where(np.arange(N) < 4, 9, draw().integers(1, 3, N)), 4),
        (np.where(np.arange(N) < 4, 99, draw().integers(0, 31, N)), 4),
        (np.where(np.arange(N) < 2, 0, CLEAN.gm), 2),
    ],
)
def test_codes_that_are_common_or_small(select, column, rows):
    assert unassigned(select(CLEAN.assign(q=column))) == list(range(rows))


@pytest.mark.parametrize("factors", [[1000], [10], [0.001], [0.1], [100, 1000, 0.001], [-1000]])
def test_slips_are_set_aside_and_named(select, factors):
    frame = CLEAN.copy()
    frame.loc[7 : 6 + len(factors), "gm"] *= factors
    features = select(frame)
    assert unassigned(features) == list(range(7, 7 + len(factors)))
    assert " 9" in features.table.notes[0] and "column 'gm', as a slip" in features.table.notes[0]


def test_codes_such_as_12a_are_text(select):
    assert select(CLEAN.assign(room=[f"{i}{'ABLm'[i % 4]}" for i in range(N)])).carried == [("room", "text")]


def test_public_tables_lose_nothing(shared_data):
    for path in (shared_data / "tables").glob("*.csv"):
        features = select_features(read_table(path))
        assert (path.name, features.carried, unassigned(features)) == (path.name, [], [])
