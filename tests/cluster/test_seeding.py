import subprocess
import sys

import numpy as np
import pytest

from softvox.cluster.fitting import fit_fcm
from softvox.cluster.seeding import search_centers
from softvox.cluster.seeding.moves import splice
from softvox.errors import InputError
from softvox.threads import thread_limit

pytestmark = pytest.mark.filterwarnings("error")
GRID = np.mgrid[:4, :4].reshape(2, -1).T.astype(float)


def blobs(centers, sizes, deviation=0.1):
    rows = np.repeat(centers, sizes, axis=0)
    return rows + np.random.default_rng(0).normal(0, deviation, rows.shape)


def misfit(found, true):
    return np.linalg.norm(found[:, None] - true, axis=2).min(axis=0).max()


@pytest.mark.parametrize("search", ["dmga", "mpga", "pso"])
@pytest.mark.parametrize("m", [1.01, 2.0, 3.0])
def test_every_search_puts_a_center_on_each_cluster(search, m):
    assert misfit(search_centers(blobs(GRID, 60), 16, m=m, search=search), GRID) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_hundred_clusters(seed):
    true = np.mgrid[:10, :10].reshape(2, -1).T.astype(float)
    X = blobs(true, 25, 0.15)
    assert fit_fcm(X, search_centers(X, 100, seed=seed)).objective <= fit_fcm(X, true).objective * 1.0001


@pytest.mark.parametrize("seed", range(3))
def test_clusters_fifty_times_unequal(seed):
    X = blobs(GRID, [1500, 30, 30, 30] * 4, 0.04)
    assert fit_fcm(X, search_centers(X, 16, seed=seed)).objective <= fit_fcm(X, GRID).objective * 1.0001


def test_follows_j_where_it_prefers_two_centers_on_one_large_cluster():
    true = np.eye(3, 8) * 6
    X = blobs(true, [3000, 3000, 30], 1.0)
    doubled = min(fit_fcm(X, np.vstack([true[:2], true[big] + 0.1])).objective for big in (0, 1))
    assert doubled < 0.99 * fit_fcm(X, true, max_iter=0).objective
    assert fit_fcm(X, search_centers(X, 3)).objective <= doubled * 1.0001


def test_a_few_far_rows_in_a_large_table_get_their_center():
    true = np.array([[0.0, 0], [1, 0], [0, 60]])
    assert misfit(search_centers(blobs(true, [100_000, 100_000, 3]), 3), true) < 0.3


@pytest.mark.parametrize(("scale", "shift"), [(1e-7, 0), (1, 1e8), (1e100, 0)])
def test_units_and_offset_do_not_matter(scale, shift):
    assert misfit((search_centers(blobs(GRID, 60) * scale + shift, 16) - shift) / scale, GRID) < 0.1


def test_groups_of_clusters_that_are_too_far_apart_for_single_precision():
    true = np.vstack([GRID[:6], GRID[:6] + 1e9])
    assert misfit(search_centers(blobs(true, 60), 12), true) < 0.1


def test_a_histogram_gives_the_centers_of_its_voxels():
    voxels = blobs(np.array([[40.0], [80], [110]]), [2000, 9000, 7000], 8).round()
    counts = np.bincount(voxels[:, 0].astype(int))
    from_histogram = search_centers(np.arange(len(counts))[:, None], 3, weights=counts)
    np.testing.assert_allclose(np.sort(from_histogram, 0), np.sort(search_centers(voxels, 3), 0), atol=0.02)


@pytest.mark.parametrize("repeats", [1, 5, 400])
@pytest.mark.parametrize("k", [3, 5])
def test_as_many_clusters_as_distinct_rows_or_more(repeats, k):
    X = np.repeat(GRID[:3], max(repeats, k - 2), axis=0)
    centers = search_centers(X, k)
    assert centers.shape == (k, 2) and misfit(centers, GRID[:3]) < 1e-9


def test_one_cluster_is_the_mean():
    np.testing.assert_allclose(search_centers(GRID, 1), [[1.5, 1.5]])


def test_the_thread_count_changes_no_bit():
    X, results = blobs(GRID, 100, 0.3), []
    for threads in (1, 3):
        with thread_limit(threads):
            results.append(search_centers(X, 12, seed=5))
    np.testing.assert_array_equal(*results)


def test_a_splice_joins_what_each_parent_has_right():
    mother, father = np.array([[0.0], [1], [10], [10.5]]), np.array([[11.0], [10], [0.5], [0]])
    rng = np.random.default_rng(0)
    children = {tuple(np.sort(splice(mother, father, rng)[:, 0])) for _ in range(30)}
    assert (0, 1, 10, 11) in children and {len(child) for child in children} == {4}
    assert splice(mother, mother[::-1], rng) is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 17}, "rows"),
        ({"weights": np.eye(16)[0]}, "rows"),
        ({"m": 1}, "fuzzifier"),
        ({"search": "gsa"}, "dmga, mpga, pso"),
        ({"X": np.where(GRID == 3, np.nan, GRID)}, "finite"),
        ({"X": GRID[:, 0]}, "shape"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        search_centers(**{"X": GRID, "n_clusters": 2, **arguments})


def test_the_import_is_light():
    heavy = "{'sklearn', 'scipy.optimize'} & set(sys.modules)"
    code = f"import sys, softvox.cluster.seeding; sys.exit(len({heavy}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
