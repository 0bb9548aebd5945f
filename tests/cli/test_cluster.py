import numpy as np
import pandas as pd
import pytest
from cluster_reference import blobs, center_error, with_outliers
from PIL import Image
from sklearn.metrics import adjusted_rand_score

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
        result = cli("cluster", table, "-k", k, "-o", tmp_path / "out.csv", *options)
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
        assert plot.width > 500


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
