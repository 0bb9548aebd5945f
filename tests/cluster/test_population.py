import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softvox.cluster.fitting import fit_fcm
from softvox.cluster.seeding.cells import Cells, sample_rows, summarize
from softvox.cluster.seeding.population import lay_out, price_changes, score_population

seeds = st.integers(0, 2**32)


def plain_objective(cells, centers, m):
    distances = ((cells.means[:, None] - centers) ** 2).sum(axis=2) + cells.spreads[:, None]
    u = distances ** (-1 / (m - 1))
    u /= u.sum(axis=1, keepdims=True)
    return cells.weights @ (u**m * distances).sum(axis=1)


def random_cells(rng, count, features):
    return Cells(rng.normal(size=(count, features)), rng.random(count), rng.random(count) / 10)


def single_rows(X):
    return Cells(X, np.ones(len(X)), np.zeros(len(X)))


@given(seeds, st.integers(1, 300), st.integers(1, 9), st.integers(1, 7), st.sampled_from([1.2, 2.0, 3.0]))
@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 1e-4), (np.float64, 1e-10)])
def test_scores_are_j_at_the_centers_returned_and_steps_never_raise_it(dtype, rtol, seed, count, d, k, m):
    rng = np.random.default_rng(seed)
    cells, population = random_cells(rng, count, d), rng.normal(size=(3, k, d))
    _, before = score_population(lay_out(cells, dtype), population, m)
    moved, after = score_population(lay_out(cells, dtype), population, m, steps=5)
    np.testing.assert_allclose(before, [plain_objective(cells, one, m) for one in population], rtol)
    np.testing.assert_allclose(after, [plain_objective(cells, one, m) for one in moved], rtol)
    assert (after <= before).all()


def test_local_steps_end_where_fcm_does():
    X = np.random.default_rng(0).normal(size=(300, 2)) + np.tile([[0, 0], [4, 0], [0, 5]], (100, 1))
    centers, _ = score_population(lay_out(single_rows(X), np.float64), X[None, :3], 2.0, 200, 1e-12)
    np.testing.assert_allclose(centers[0], fit_fcm(X, X[:3], tol=1e-8).centers, atol=1e-4)


@pytest.mark.parametrize("m", [1.1, 2.0, 3.0])
def test_prices_are_the_changes_in_j(m):
    rng = np.random.default_rng(0)
    cells, centers, candidates = random_cells(rng, 200, 3), rng.normal(size=(5, 3)), rng.normal(size=(4, 3))
    losses, gains = price_changes(lay_out(cells, np.float32), centers, candidates, m)
    now = plain_objective(cells, centers, m)
    fewer = [plain_objective(cells, np.delete(centers, c, axis=0), m) for c in range(5)]
    more = [plain_objective(cells, np.vstack([centers, new]), m) for new in candidates]
    np.testing.assert_allclose(losses, np.subtract(fewer, now), rtol=0.05 if m < 2 else 1e-3)
    np.testing.assert_allclose(gains, np.subtract(now, more), rtol=1e-3)


@given(seeds, st.integers(1, 5), st.integers(1, 60), st.booleans())
def test_cells_keep_the_weight_mean_and_variance_and_bound_j_from_above(seed, features, count, rounded):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, features))
    rows = Cells(X.round() if rounded else X, rng.random(400) + 0.01, np.zeros(400))
    cells, centers = summarize(rows, count), rng.normal(size=(3, features))
    assert len(cells.weights) <= count
    assert cells.weights.sum() == pytest.approx(rows.weights.sum())
    assert plain_objective(cells, centers[:1], 2) == pytest.approx(plain_objective(rows, centers[:1], 2))
    assert plain_objective(cells, centers, 2) >= plain_objective(rows, centers, 2) * (1 - 1e-12)


def test_a_sample_stands_for_the_whole_and_keeps_a_few_far_rows():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(100_000, 2)), rng.random(100_000)
    X[:3], weights[:3], weights[3] = 300, 1, 0
    X[3] = -1e6
    sample = sample_rows(X, weights, 2000, 10, rng)
    assert len(sample.means) <= 2000 and (sample.means[:, 0] == 300).sum() == 3 and sample.means.min() > -9
    centers = np.array([[1.0, 0], [-1, 0]])
    whole = plain_objective(single_rows(X)._replace(weights=weights), centers, 2)
    assert plain_objective(sample, centers, 2) == pytest.approx(whole, rel=0.03)
