import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds, OptimizeResult

from softvox.errors import InputError
from softvox.optimize import minimize

pytestmark = pytest.mark.filterwarnings("error")
every_method = pytest.mark.parametrize("method", ["sga", "mpga", "dmga", "pso", "gsa"])
CUBE = [(-5, 5)] * 3


def bowl(x):
    return ((x - 1.5) ** 2).sum(axis=-1)


@every_method
def test_finds_the_bottom_of_a_bowl(method):
    result = minimize(bowl, Bounds([-5] * 3, [5] * 3), method, seed=0, vectorized=True, budget=8000)
    assert isinstance(result, OptimizeResult) and result.success
    np.testing.assert_allclose(result.x, 1.5, atol=1e-3)
    assert result.fun == bowl(result.x) == result.history[-1]
    assert len(result.history) == result.nit and (np.diff(result.history) <= 0).all()
    assert result.history_nfev[-1] == result.nfev


def test_dmga_finds_the_minimum_of_the_papers_cliff():
    def f3(points):
        x, y = points.T
        return y * (1 + x) + abs(x + 50 * y * (1 - 2 * x)) + abs(y + 50 * (1 - 2 * y))

    found = [minimize(f3, [(-10, 10)] * 2, seed=seed, vectorized=True).fun for seed in range(30)]
    assert np.isclose(found, 0.7626767574, atol=1e-2).sum() >= 29


@every_method
def test_a_seed_gives_one_result_plain_or_vectorized_and_leaves_global_state(method):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    plain, vectorized, other = (
        minimize(bowl, CUBE, method, seed=seed, vectorized=vectorized, generations=8)
        for seed, vectorized in [(1, False), (1, True), (2, True)]
    )
    np.testing.assert_array_equal(plain.history, vectorized.history)
    assert plain.fun != other.fun
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@every_method
@given(
    edges=st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6)), min_size=1, max_size=4),
    budget=st.integers(1, 600),
)
def test_every_point_is_within_bounds_and_the_budget_is_exact(method, edges, budget):
    bounds, seen = np.sort(edges, axis=1), []

    def slope(points):
        seen.extend(points)
        return points.sum(axis=1)

    result = minimize(slope, bounds, method, seed=0, vectorized=True, budget=budget)
    assert len(seen) == result.nfev == budget
    assert (seen >= bounds[:, 0]).all() and (seen <= bounds[:, 1]).all()


@every_method
@pytest.mark.parametrize("hole", [np.nan, np.inf])
def test_nan_counts_as_worst(method, hole):
    result = minimize(lambda x: hole if x[0] < 1 else bowl(x), CUBE, method, seed=0, budget=5000)
    assert result.fun < 1e-3


@every_method
def test_an_objective_with_no_value_anywhere_is_a_failure(method):
    result = minimize(lambda x: np.nan, CUBE, method, seed=0, generations=5)
    assert not result.success and "NaN" in result.message and np.isfinite(result.x).all()


@every_method
def test_an_objective_may_write_to_its_argument(method):
    def in_place(x):
        x -= 1.5
        return x @ x

    result = minimize(in_place, CUBE, method, seed=0, generations=5)
    assert result.fun == pytest.approx(bowl(result.x))


@every_method
def test_starts_from_given_points(method):
    assert minimize(bowl, CUBE, method, seed=0, generations=3, x0=[[0, 0, 0], [1.5] * 3]).history[0] == 0


def test_a_callback_sees_each_generation_and_can_stop():
    seen = []
    result = minimize(bowl, CUBE, seed=0, callback=lambda so_far: seen.append(so_far) or so_far.nit == 4)
    assert [so_far.fun for so_far in seen] == result.history.tolist()
    assert result.nit == 4 and "callback" in result.message


def test_a_genetic_search_ends_when_the_best_has_stood_for_100_generations():
    assert minimize(lambda x: 1.0, CUBE, seed=0).nit == 101


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"bounds": [(1, 0)]}, "low <= high"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"bounds": [(None, 1)]}, "finite"),
        ({"bounds": (0, 1)}, "pair"),
        ({"bounds": [(0, 1), (2,)]}, "pairs"),
        ({"method": "annealing"}, "sga, mpga"),
        ({"budget": 0}, "budget"),
        ({"generations": 2.5}, "generations"),
        ({"patience": 0}, "patience"),
        ({"size": 1}, "size"),
        ({"bits": 64}, "bits"),
        ({"method": "sga", "p_c": 2}, "p_c"),
        ({"x0": [0, 0]}, "x0"),
        ({"f": lambda x: x}, "one value"),
        ({"f": np.sum, "vectorized": True}, "one point a row"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        minimize(**{"f": bowl, "bounds": CUBE, **arguments})


def test_importing_the_package_leaves_scipy_out():
    code = "import sys, softvox.optimize; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_gsa_is_not_hindered_by_bounds_of_unlike_widths():
    widths = np.array([1e-4, 1, 1e5])
    bounds = [*zip(-widths, widths, strict=True), (2, 2)]
    result = minimize(
        lambda x: np.square(x[:, :3] / widths - 0.3).sum(axis=1), bounds, "gsa", seed=0, vectorized=True
    )
    assert result.fun < 1e-13
