import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from softvox import InputError
from softvox.cluster import PriorClusters, fit_fcm, fit_prior_fcm, memberships
from softvox.threads import thread_limit

CENTERS, SPREADS = np.array([[0.0, 0], [4, 1], [1, 5]]), np.array([[0.3, 0.6], [1.2, 0.5], [0.7, 0.7]])


def draw(counts, seed=0):
    random, labels = np.random.default_rng(seed), np.repeat(range(3), counts)
    noise = stats.multivariate_t(np.zeros(2), df=7).rvs(len(labels), random)
    return CENTERS[labels] + SPREADS[labels] * noise, labels


def plain_memberships(X, clusters, priors, shifts):
    freedom, found = 2 / (clusters.m - 1) - 1, np.zeros(priors.shape)
    pairs = {(k, k): 1 for k in range(len(clusters.centers))} | clusters.blends
    for row, (point, prior, centers) in enumerate(zip(X, priors, clusters.centers + shifts, strict=True)):
        for (a, b), weight in pairs.items():
            gap, middle = centers[b] - centers[a], (centers[a] + centers[b]) / 2
            shape = np.diag(np.mean(clusters.spreads[[a, b]] ** 2, axis=0)) + np.outer(gap, gap) / 16
            density = (
                weight
                * np.sqrt(prior[a] * prior[b])
                * stats.multivariate_t.pdf(point, middle, shape, freedom)
            )
            second = np.clip(0.5 + gap @ np.linalg.solve(shape, point - middle) / 16, 0, 1)
            found[row, a] += density * (1 - second)
            found[row, b] += density * second
    return found / found.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("features", "m"), [(1, 1.25), (2, 1.25), (5, 1.7)])
def test_memberships_match_a_plain_mixture_of_student_densities(features, m):
    random = np.random.default_rng(features)
    centers, spreads = random.normal(0, 3, (3, features)), random.uniform(0.5, 2, (3, features))
    clusters = PriorClusters(centers, spreads, np.ones(3), {(0, 1): 0.8, (2, 1): 0.3}, m)
    X, shifts = random.normal(0, 3, (300, features)), random.normal(0, 0.3, (300, 3, features))
    priors = random.dirichlet([0.5] * 3, 300)
    expected = plain_memberships(X, clusters, priors, shifts)
    assert clusters.memberships(X, priors, shifts) == pytest.approx(expected, abs=2e-5)


def test_with_even_priors_and_small_spreads_they_are_plain_fuzzy_c_means():
    X, centers = np.linspace(-3, 9, 50)[:, None], np.array([[0.1], [4], [6.3]])
    clusters = PriorClusters(centers, np.full((3, 1), 1e-4), np.ones(3), m=2)
    assert clusters.memberships(X) == pytest.approx(memberships(X, centers, 2), abs=1e-4)


def test_centers_spreads_and_sizes_are_recovered_despite_outliers():
    X, _ = draw([6000, 3000, 1000])
    X[::400] = 300
    found = fit_prior_fcm(X, CENTERS + 0.8)
    assert found.centers == pytest.approx(CENTERS, abs=0.08)
    assert found.spreads == pytest.approx(SPREADS, rel=0.1)
    assert found.sizes == pytest.approx([0.6, 0.3, 0.1], abs=0.015)
    assert np.abs(fit_fcm(X, CENTERS + 0.8).centers - CENTERS).max() > 1


def test_priors_part_clusters_that_overlap_and_keep_their_order():
    random = np.random.default_rng(0)
    priors = random.dirichlet([0.3, 0.3], 8000)
    labels = random.uniform(size=8000) < priors[:, 1]
    X = (labels + stats.t.rvs(7, size=8000, random_state=random))[:, None]
    found = fit_prior_fcm(X, [[1.0], [0.0]], priors)
    assert found.centers.ravel() == pytest.approx([0, 1], abs=0.08)
    assert np.mean(found.memberships(X, priors).argmax(axis=1) == labels) > 0.86


def test_blends_leave_the_centers_pure_and_give_the_shares():
    random = np.random.default_rng(0)
    shares = np.r_[np.zeros(2000), np.ones(2000), random.uniform(size=3000)]
    X = random.normal(10 * shares, 0.4)[:, None]
    blended, plain = (fit_prior_fcm(X, [[2.0], [8.0]], blends=blends) for blends in ({(0, 1): 1.5}, None))
    assert (
        np.abs(blended.centers.ravel() - [0, 10]).max() < 0.1 < np.abs(plain.centers.ravel() - [0, 10]).max()
    )
    assert np.abs(blended.memberships(X)[:, 1] - shares).mean() < 0.03


def test_weights_count_rows_and_shifts_are_taken_out():
    X, _ = draw([100, 100, 100])
    weights, moves = np.arange(300) % 3, np.random.default_rng(1).normal(0, 0.2, (300, 1, 2))
    expected = fit_prior_fcm(np.repeat(X, weights, axis=0), CENTERS, tol=1e-5)
    found = fit_prior_fcm(
        X + moves[:, 0], CENTERS, shifts=np.tile(moves, (1, 3, 1)), weights=weights, tol=1e-5
    )
    assert found.centers == pytest.approx(expected.centers, abs=1e-3)


@given(st.integers(1, 200), st.integers(-20, 20), st.integers(0, 1000))
def test_memberships_sum_to_one_whatever_the_features_and_their_unit(features, power, seed):
    random = np.random.default_rng(seed)
    X = (random.normal(size=(40, features)).round() + 1000) * 10.0**power
    priors = random.dirichlet([0.1] * 3, 40).round(1)
    found = fit_prior_fcm(X, X[:3], priors, blends={(0, 1): 1}, max_iter=5).memberships(X, priors)
    assert found.min() >= 0 and found.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_threads_change_no_bit():
    X, found = draw([40_000] * 3)[0], []
    for threads in (1, 2):
        with thread_limit(threads):
            found.append(PriorClusters(CENTERS, SPREADS, np.ones(3)).memberships(X))
    assert np.array_equal(*found)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"priors": np.ones((5, 3))}, "a row for each point"),
        ({"priors": np.full((30, 3), np.nan)}, "probabilities"),
        ({"priors": -np.ones((30, 3))}, "probabilities"),
        ({"shifts": np.zeros((30, 3))}, "shifts of shape"),
        ({"blends": {(0, 3): 1}}, "two of the 3"),
        ({"blends": {(1, 1): 1}}, "two of the 3"),
        ({"m": 3}, "below 3"),
    ],
)
def test_bad_input_is_named(wrong, message):
    with pytest.raises(InputError, match=message):
        fit_prior_fcm(draw([10] * 3)[0], CENTERS, **wrong)
