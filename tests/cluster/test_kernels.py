import subprocess
import sys

import numpy as np
import pytest
from cluster_reference import fuzzy_memberships, squared_distances, weighted_means
from hypothesis import example, given
from hypothesis import strategies as st

from softvox.cluster import fit_fbacn, fit_fcm, fit_kmeans, memberships
from softvox.cluster.cpu.points import Points
from softvox.errors import InputError
from softvox.threads import thread_limit

shapes = st.tuples(st.integers(20, 1500), st.integers(1, 21), st.integers(1, 17))


def problem(shape, dtype=np.float64):
    n, d, k = shape
    rng = np.random.default_rng(shape)
    return rng.normal(size=(n, d)).astype(dtype), rng.normal(size=(k, d)), rng.uniform(0.1, 3, n)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-3)])
@given(shape=shapes, m=st.sampled_from([1.2, 2.0, 3.5]))
@example(shape=(1100, 1, 3), m=2.0)
@example(shape=(1024, 37, 10), m=2.0)
def test_a_fuzzy_step_matches_numpy(dtype, tolerance, shape, m):
    X, centers, weights = problem(shape, dtype)
    distances = squared_distances(X, centers)
    u = fuzzy_memberships(distances, m)
    pulls = weights[:, None] * u**m
    step = Points(X, weights).fuzzy_step(centers, m)
    np.testing.assert_allclose(step.centers, weighted_means(X, pulls), atol=tolerance)
    np.testing.assert_allclose(step.mass, pulls.sum(axis=0), rtol=tolerance)
    assert step.objective == pytest.approx((pulls * distances).sum(), rel=tolerance)
    found = memberships(X, centers, m)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, u, atol=tolerance)


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_one_feature_needs_no_weights(k):
    X, centers, _ = problem((1100, 1, k))
    pulls = fuzzy_memberships(squared_distances(X, centers), 2) ** 2
    step = Points(X).fuzzy_step(centers, 2.0)
    np.testing.assert_allclose(step.centers, weighted_means(X, pulls), atol=1e-11)
    assert step.objective == pytest.approx((pulls * squared_distances(X, centers)).sum(), rel=1e-11)


@given(shape=shapes)
def test_a_hard_step_matches_numpy(shape):
    X, _, weights = problem(shape)
    centers = X[: shape[2]]
    distances = squared_distances(X, centers)
    pulls = weights[:, None] * np.eye(len(centers))[distances.argmin(axis=1)]
    points = Points(X, weights)
    step = points.hard_step(centers)
    np.testing.assert_allclose(step.centers, weighted_means(X, pulls), atol=1e-12)
    assert step.objective == pytest.approx((pulls * distances).sum())
    labels, least = points.nearest(centers)
    np.testing.assert_array_equal(labels, distances.argmin(axis=1))
    np.testing.assert_allclose(least, distances.min(axis=1), atol=1e-12)
    np.testing.assert_allclose(points.squared_distances(centers), distances, atol=1e-12)


@given(shape=shapes, m=st.sampled_from([1.5, 2.0]))
def test_a_noise_cluster_is_one_more_column_of_distances(shape, m):
    X, centers, weights = problem(shape)
    distances = np.column_stack([squared_distances(X, centers), np.full(len(X), 5.0)])
    u = fuzzy_memberships(distances, m)
    pulls = weights[:, None] * u**m
    points = Points(X, weights)
    step = points.fuzzy_step(centers, m, noise=5.0)
    np.testing.assert_allclose(step.centers, weighted_means(X, pulls[:, :-1]), atol=1e-11)
    assert step.objective == pytest.approx((pulls * distances).sum())
    np.testing.assert_allclose(points.memberships(centers, m, noise=5.0), u[:, :-1], atol=1e-12)


@given(shape=shapes, m=st.floats(1.05, 6))
def test_the_objective_never_rises_and_belongs_to_the_centers_returned(shape, m):
    X, centers, _ = problem(shape)
    fits = [fit_fcm(X, centers, m=m, max_iter=count, tol=0) for count in range(4)]
    assert all(np.diff([fit.objective for fit in fits]) <= 1e-12 * fits[0].objective)
    assert fit_fcm(X, fits[-1].centers, m=m, max_iter=0).objective == fits[-1].objective


@pytest.mark.parametrize("fit", [fit_fcm, fit_kmeans, fit_fbacn])
@pytest.mark.parametrize("shape", [(200_003, 1, 3), (20_001, 19, 13)])
def test_every_thread_count_gives_the_same_bits(fit, shape):
    X, centers, weights = problem(shape)
    results = set()
    for threads in (1, 2, 3):
        with thread_limit(threads):
            result = fit(X, centers, weights=weights, max_iter=1)
        results.add((result.centers.tobytes(), result.objective))
    assert len(results) == 1


def test_every_memory_layout_gives_the_same_bits():
    X, centers, _ = problem((2000, 11, 4))
    spaced = np.repeat(X, 2, axis=1)[:, ::2]
    assert len({fit_fcm(data, centers).centers.tobytes() for data in (X, np.asfortranarray(X), spaced)}) == 1


@pytest.mark.parametrize("fit", [fit_fcm, fit_kmeans, fit_fbacn])
def test_a_weight_counts_a_row_that_many_times(fit):
    X, centers, _ = problem((300, 1, 3))
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    weighted, repeated = fit(X, centers, weights=counts), fit(np.repeat(X, counts, axis=0), centers)
    np.testing.assert_allclose(weighted.centers, repeated.centers, atol=1e-3)
    assert weighted.objective == pytest.approx(repeated.objective, rel=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_point_on_a_center_belongs_to_it(dtype):
    X = np.array([[0.0, 1], [3, 4], [3, 4]], dtype)
    np.testing.assert_allclose(memberships(X[:1], X), [[1, 0, 0]], atol=1e-20)
    np.testing.assert_allclose(memberships(X[1:2], X), [[0, 0.5, 0.5]], atol=1e-20)


def test_an_empty_cluster_moves_to_the_worst_served_point():
    fit = fit_kmeans([[0.0], [1], [10]], [[0.0], [1e3]])
    assert fit.centers.ravel().tolist() == [0.5, 10]


@pytest.mark.parametrize("function", [fit_fcm, fit_kmeans, fit_fbacn, memberships])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_bad_value_anywhere_is_refused(function, value):
    X, centers, _ = problem((1000, 2, 3))
    X[777, 1] = value
    with pytest.raises(InputError, match="finite data"):
        function(X, centers)


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="weight"):
        fit_fcm(np.eye(3), np.eye(3), weights=weights)


def test_the_array_functions_import_no_heavy_library():
    script = (
        "import sys; from softvox.cluster import fit_fbacn, fit_fcm; fit_fcm([[0.], [1.]], [[.5]]);"
        "print([name for name in ('sklearn', 'pandas', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
