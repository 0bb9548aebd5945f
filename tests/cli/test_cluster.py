import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from cluster_reference import blobs, center_error, with_outliers
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from softvox import InputError
from softvox.api import cluster as api
from softvox.api.cluster import METHODS

X, TRUTH, CENTERS = blobs(size=30)
UNITS = np.array([1, 1000])


@pytest.fixture
def frame():
    frame = pd.DataFrame((X * UNITS).round(2), columns=["height", "price in $ or $"])
    return frame.assign(name=[f"p{i}" for i in range(len(X))], group=TRUTH, batch=np.arange(len(X)) % 2)


@pytest.fixture
def run(cli, tmp_path):
    """Save a frame as CSV, unless a path is given, and cluster it into out.csv."""

    def run(table, *options, k=3):
        if isinstance(table, pd.DataFrame):
            table.to_csv(tmp_path / "in.csv", index=False)
            table = tmp_path / "in.csv"
        result = cli("cluster", table, "-k", k, "-o", tmp_path / "out.csv", "--force", *options)
        result.table = None if result.status else pd.read_csv(tmp_path / "out.csv")
        return result

    return run


@pytest.mark.parametrize("method", METHODS)
def test_every_method_writes_the_table_the_centers_and_a_plot(run, frame, tmp_path, method):
    result = run(frame, "--method", method, "--ignore", "group", "batch")
    assert "Columns used: height, price in $ or $\n" in result.out
    assert "name (text), group (ignored), batch (ignored)" in result.out
    pd.testing.assert_frame_equal(result.table[frame.columns], frame)
    assert list(result.table.columns[5:]) == ["cluster", "membership_1", "membership_2", "membership_3"]
    kept = result.table[result.table.cluster.astype(str) != "noise"]
    assert adjusted_rand_score(kept.group, kept.cluster) == 1
    np.testing.assert_array_equal(kept.iloc[:, 6:].to_numpy().argmax(axis=1) + 1, kept.cluster.astype(int))
    centers = pd.read_csv(tmp_path / "out_centers.csv", index_col="cluster")
    assert center_error(centers.iloc[:, 1:].to_numpy() / UNITS, CENTERS) < 0.6
    means = kept.groupby(kept.cluster.astype(int)).height.mean()
    np.testing.assert_allclose(centers.height, means, atol=0.6)
    with Image.open(tmp_path / "out_plot.png") as plot:
        pixels = np.asarray(plot.convert("RGB"), int)
    assert pixels.shape[1] > 500 and pixels[:40].min() < 50  # the title
    assert (np.ptp(pixels[:, :800], axis=2) > 50).sum() > 10 * len(frame)  # the colored dots


def test_the_command_imports_no_scikit_learn(frame, tmp_path):
    frame.to_csv(tmp_path / "in.csv", index=False)
    code = "import sys; from softvox.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    words = [sys.executable, "-c", code, "cluster", "in.csv", "-k", "auto", "-o", "out.csv"]
    imported = set(subprocess.check_output(words, cwd=tmp_path, text=True).split())
    assert "softvox.cluster.validity" in imported and not imported & {"sklearn", "pandas", "scipy.stats"}


def test_semicolons_tabs_and_workbooks_give_the_same_table(run, frame, tmp_path):
    frame = frame.drop(columns=["group", "batch"])
    expected = run(frame).table
    frame.to_csv(tmp_path / "de.csv", sep=";", decimal=",", index=False)
    frame.to_csv(tmp_path / "in.tsv", sep="\t", index=False)
    frame.to_excel(tmp_path / "in.xlsx", index=False, startrow=2)
    for name in "de.csv", "in.tsv", "in.xlsx":
        pd.testing.assert_frame_equal(run(tmp_path / name).table, expected)


def test_auto_finds_the_number_of_clusters(run, frame):
    result = run(frame, "--ignore", "group,batch", k="auto")
    assert "chose 3 clusters" in result.err
    assert adjusted_rand_score(TRUTH, result.table.cluster) == 1


@pytest.mark.parametrize("method", METHODS)
def test_auto_can_answer_that_there_are_none(run, tmp_path, method):
    noise = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"])
    result = run(noise, "--method", method, k="auto")
    assert "no clusters" in result.out
    assert set(result.table.cluster.astype(str)) <= {"1", "noise"}
    assert len(pd.read_csv(tmp_path / "out_centers.csv")) == 1


def test_columns_are_chosen_by_name(run, frame):
    frame["id"] = range(len(frame))
    result = run(frame, "--columns", "height", "ID", "batch", "--ignore", "batch", "name")
    assert "Columns used: height, id\n" in result.out
    assert "group (not named), batch (ignored)" in result.out


def test_the_table_may_follow_one_named_column(cli, frame, tmp_path):
    frame.to_csv(tmp_path / "in.csv", index=False)
    result = cli("cluster", "-k", 3, "-o", tmp_path / "out.csv", "--ignore", "group", tmp_path / "in.csv")
    assert "group (ignored)" in result.out


@pytest.mark.parametrize("codes", [[0, 1], [1, 2], [1, 2, 3], [1.5, 3]])
def test_a_column_of_codes_does_not_decide_the_clusters(run, tmp_path, codes):
    random = np.random.default_rng(0)
    group = random.integers(0, 3, 150)
    clean = pd.DataFrame(
        {"gm": random.normal(600 + 80 * group, 15), "age": random.normal(70 - 15 * group, 4)}
    )
    expected, centers = run(clean).table.cluster, pd.read_csv(tmp_path / "out_centers.csv")
    coded = clean.assign(sex=random.choice(codes, 150))
    result = run(coded)
    assert "less weight to 'sex'" in result.err
    assert result.table.cluster.tolist() == expected.tolist()
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out_centers.csv")[centers.columns], centers, rtol=0.01)
    assert adjusted_rand_score(run(coded, "--as-is").table.cluster, expected) < 0.8


def test_what_is_set_aside_is_said_and_kept_in_the_output(run, frame):
    frame = frame[["name", "height"]].astype(object)
    frame.loc[4, "height"] = -999
    frame.loc[len(frame)] = ["Mean (n=90)", "3.1 ± 2"]
    result = run(frame)
    assert "took -999 in column 'height' for a missing value, in row 6" in result.err
    assert "summary in row 92" in result.err
    assert "Kept 1 row with gaps" in result.out
    assert result.table.height[result.table.cluster.isna()].tolist() == ["-999", "3.1 ± 2"]


def test_only_its_own_result_is_replaced(cli, frame, tmp_path, watch):
    def cluster(*options):
        return cli("cluster", tmp_path / "in.csv", "-k", 3, "-o", tmp_path / "s.csv", *options)

    frame.to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "s_centers.csv").write_text("hospitals")
    reading = watch(api, "read_table")
    assert "s_centers.csv already exists" in cluster().err
    assert (tmp_path / "s_centers.csv").read_text() == "hospitals"
    assert not reading.called
    assert cluster("--force").status == cluster("--ignore", "group").status == 0
    frame[1:].to_csv(tmp_path / "in.csv", index=False)
    assert "another input" in cluster().err
    with pytest.raises(InputError, match="another input"):
        api.cluster_table(tmp_path / "in.csv", 3).save(tmp_path / "s.csv")


def test_rows_with_gaps_are_kept_unassigned_and_counted(run, frame):
    frame.loc[[3, 50], "height"] = np.nan
    result = run(frame)
    assert "2 rows with gaps" in result.out
    assert result.table.index[result.table.cluster.isna()].tolist() == [3, 50]
    assert result.table.name.tolist() == frame.name.tolist()


def test_outliers_are_labelled_noise(run):
    result = run(pd.DataFrame(with_outliers(X[:, :1], "one side"), columns=["x"]), "--method", "noise")
    assert (result.table.cluster[len(X) :] == "noise").all()


def test_the_fuzzifier_is_lowered_when_centers_coincide(run):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(0.7 * rng.normal(size=(3, 80))[TRUTH] + rng.normal(size=(len(TRUTH), 80)))
    result = run(wide, "--method", "fcm")
    assert "lowered the fuzzifier" in result.err
    assert adjusted_rand_score(TRUTH, result.table.cluster) > 0.95
    assert "centers coincide" in run(wide, "--method", "fcm", "--fuzzifier", 2).err


def test_an_earlier_result_is_neither_used_nor_overwritten(run, frame):
    first = run(frame).table
    second = run(first).table
    pd.testing.assert_frame_equal(second[first.columns], first)
    assert second["cluster.2"].tolist() == first.cluster.tolist()


def test_formulas_stay_text(run, frame):
    frame.loc[0, "name"] = "=1+1"
    assert run(frame).table.name[0] == "'=1+1"


@pytest.mark.parametrize(
    ("options", "k", "message"),
    [
        ([], 1, "from 2 to"),
        ([], "many", "auto or a whole number"),
        ([], 500, "500 or more different rows"),
        (["--method", "magic"], 3, "'fcm'"),
        (["--ignore", "weight"], 3, "no column 'weight'"),
        (["--fuzzifier", "1"], 3, "above 1"),
        (["--seed", "-1"], 3, "seed"),
        (["--columns", "weight"], 3, "no column 'weight'"),
        (["--columns", "height", "name"], 3, "'name', but it is text"),
        (["other.csv"], 3, "one table"),
    ],
)
def test_bad_options_get_one_line_and_write_nothing(run, frame, tmp_path, options, k, message):
    result = run(frame, *options, k=k)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_stray_word_names_its_cell(run, frame):
    frame = frame.astype({"height": object})
    frame.loc[5, "height"] = "tall"
    assert "row 7, column 'height', got 'tall'" in run(frame).err


@pytest.mark.parametrize("name", ["out.csv", "out_centers.csv"])
def test_the_input_is_never_overwritten(run, frame, tmp_path, name):
    frame.to_csv(tmp_path / name)
    before = (tmp_path / name).read_bytes()
    assert "also an input" in run(tmp_path / name).err
    assert (tmp_path / name).read_bytes() == before
