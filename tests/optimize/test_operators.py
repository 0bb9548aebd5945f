import numpy as np
import pytest

from softvox.errors import InputError
from softvox.optimize import DMGA, GSA, MPGA, PSO, SGA
from softvox.optimize.bitstrings import BitStrings
from softvox.optimize.box import Box
from softvox.optimize.controller import CROSSOVER, fuzzy_rates, grades, infer
from softvox.optimize.gsa import masses

SQUARE = [(-1, 1)] * 2


def step(search):
    points = search.ask()
    search.tell(points, (points**2).sum(axis=1))
    return points


def test_bit_strings_round_trip_and_neighbors_differ_in_one_bit():
    code, levels = BitStrings(Box([(0, 65535)]), 16), np.arange(65536.0)[:, None]
    genes = code.encode(levels)
    np.testing.assert_allclose(code.decode(genes), levels, atol=1e-9)
    assert (np.bitwise_count(genes[1:] ^ genes[:-1]) == 1).all()


def test_crossover_takes_one_run_of_bits_from_the_father():
    code, yes = BitStrings(Box([(0, 255)] * 3), 8), np.ones(50, bool)
    mothers, fathers = code.decode(np.zeros((50, 3), int)), code.decode(np.full((50, 3), 255))
    children = code(mothers, fathers, yes, ~yes, np.random.default_rng(0))
    strings = ["".join(f"{gene:08b}" for gene in child) for child in code.encode(children)]
    assert all("0" not in string.strip("0") for string in strings)
    assert len(set(strings)) > 30


def test_each_best_migrates_to_the_next_population():
    search = MPGA(SQUARE, populations=3, size=4, seed=0)
    search.tell(search.ask(), np.arange(12.0))
    assert search.populations.values.tolist() == [[0, 1, 2, 8], [0, 4, 5, 6], [4, 8, 9, 10]]
    assert search.populations.elite()[1].tolist() == [0, 0, 4]


def test_the_derivative_operator_moves_the_worse_than_mean_toward_either_bound():
    search = DMGA([(-1, 1)] * 20, populations=2, size=6, fuzzy=False, seed=0)
    step(search)
    originals, values = search.populations.points[:2], search.populations.values[:2]
    worse = originals[values > values.mean(axis=1, keepdims=True)]
    bounds = worse + (search.ask() - worse) / 0.3
    np.testing.assert_allclose(np.abs(bounds), 1)
    assert 0.3 < (bounds > 0).mean() < 0.7


def test_without_the_derivative_operator_every_generation_is_whole():
    search = DMGA(SQUARE, derivative=False, seed=0)
    assert {len(step(search)) for _ in range(30)} == {80}


def test_fuzzy_rules_hold_at_their_peaks_and_blend_between():
    np.testing.assert_allclose(grades(np.linspace(-1, 2, 20)).sum(axis=1), 1)
    assert infer(CROSSOVER, 1.0, 0.0) == CROSSOVER[2, 0]
    assert infer(CROSSOVER, 0.25, 0.25) == pytest.approx(CROSSOVER[:2, :2].mean())
    assert (np.diff(fuzzy_rates(0.5, 0.5, np.linspace(0, 1, 9)).p_d) < 0).all()


def test_the_controller_trades_crossover_for_mutation_as_the_search_converges():
    search = DMGA(SQUARE, seed=0)
    early = search.rates()
    for _ in range(20):
        step(search)
    assert (search.rates().p_m > early.p_m).all() and (search.rates().p_c < early.p_c).all()


def test_gsa_agrees_with_the_equations_written_as_loops():
    search = GSA(
        [(-99, 99)] * 3, size=5, generations=10, gravity=(1, 3), x0=np.eye(5, 3) + np.arange(5)[:, None]
    )
    search.generation, search.rng = 5, np.random.default_rng(1)
    x = step(search)
    fit = (x**2).sum(axis=1)
    mass = (fit - fit.max()) / (fit.min() - fit.max())
    rand, expected = np.random.default_rng(1).random((5, 3)), np.zeros_like(x)
    for i in range(5):
        for rank, j in enumerate(np.argsort(fit)[:3]):
            direction = (x[j] - x[i]) / (np.linalg.norm(x[j] - x[i]) + 1e-12)
            expected[i] += rand[i, rank] * 2 * np.exp(-10) * mass[j] / mass.sum() * direction
    np.testing.assert_allclose(search.ask() - x, expected, rtol=1e-5, atol=1e-12)


def test_masses_of_equal_or_missing_values():
    assert masses(np.array([2.0, 2.0, np.inf])).tolist() == [0.5, 0.5, 0]
    assert masses(np.array([np.inf, np.inf])).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("algorithm", [SGA, MPGA, DMGA, PSO, GSA])
def test_tell_wants_a_value_for_each_point(algorithm):
    search = algorithm(SQUARE, seed=0)
    with pytest.raises(InputError, match="a value for each"):
        search.tell(search.ask(), [1.0])
