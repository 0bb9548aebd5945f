"""Population search for FCM's starting centers. Nothing here imports scikit-learn or SciPy."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.cpu.points import as_matrix, as_weights, check_fuzzifier
from softvox.cluster.device import card_of
from softvox.cluster.fitting import fit_fcm
from softvox.cluster.seeding.cells import Cells, sample_rows, summarize
from softvox.cluster.seeding.moves import CenterMoves
from softvox.cluster.seeding.population import lay_out, score_population
from softvox.errors import InputError
from softvox.optimize import DMGA, MPGA, PSO
from softvox.optimize.box import Seed, whole_number

SEARCHES = ("dmga", "mpga", "pso")
PAPERS_ADDITIONS = ("derivative", "fuzzy_control")
OUR_ADDITIONS = ("local_steps", "relocation", "merged_starts")

_SAME = 2e-5  # values of J closer than this, relatively, count as one optimum
_MAX_WORK = 4e8  # generations × cells × centers × (features + 8) in one search: some seconds


class Level(NamedTuple):
    """How finely a search sees the data, and by what share of J it may therefore misjudge two optima."""

    rows: int
    least_cells: int
    cells_per_center: int
    doubt: float


_LEVELS = Level(30_000, 512, 16, 0.02), Level(250_000, 2048, 96, 0.002)


def search_centers(
    X: ArrayLike,
    n_clusters: int,
    *,
    weights: ArrayLike | None = None,
    m: float = 2.0,
    search: str = "dmga",
    seed: Seed = 0,
) -> np.ndarray:
    """The (n_clusters, d) centers with the lowest J found, converged by FCM on all of X (n, d).

    Parameters
    ----------
    X, weights, m : as for `fit_fcm`.
    n_clusters, search : as for `DMGAFuzzyCMeans`.
    seed : an integer or a NumPy Generator.

    Examples
    --------
    >>> search_centers([[0.0], [1.0], [9.0], [10.0]], 2).shape
    (2, 1)
    """
    start = search_start(X, n_clusters, weights=weights, m=m, search=search, seed=seed)
    return fit_fcm(X, start, weights=weights, m=m).centers


def search_start(
    X: Any,
    n_clusters: int,
    *,
    weights: ArrayLike | None = None,
    m: float = 2.0,
    search: str = "dmga",
    without: Collection[str] = (),
    max_generations: int = 1000,
    seed: Seed = 0,
) -> np.ndarray:
    """The centers to start FCM from.

    The search runs on a coarse summary of X. Optima that are too close to call there go on to a search on
    a finer one, and those too close to call on that are compared on X itself.
    """
    card = card_of(X)
    X = as_matrix(X, "the data") if card is None else X
    k, m = whole_number("n_clusters", n_clusters, 1), check_fuzzifier(m)
    weights = None if weights is None else as_weights(weights, len(X))
    _check_choices(search, without)
    whole_number("max_generations", max_generations, 1)
    if k > (count := len(X) if weights is None else int(np.count_nonzero(weights))):
        raise InputError(f"expected at least n_clusters={k} rows, got {count}", parameter="n_clusters")

    rng, found = np.random.default_rng(seed), np.empty((0, k, X.shape[1]))
    for level in _LEVELS:
        cell_count = min(count, max(level.least_cells, level.cells_per_center * k))
        affordable = int(_MAX_WORK / (cell_count * k * (X.shape[1] + 8)))
        if len(found) and affordable < 2:
            break
        rows = sample_rows(X, weights, max(level.rows, 4 * cell_count), 2 * k + 8, rng)
        if not np.isfinite(rows.means).all():
            raise InputError("expected finite data, got NaN or infinity", "drop those rows")
        origin = np.median(rows.means[:: 1 + len(rows.means) // 256], axis=0)
        unit = np.abs(rows.means - origin).max() or 1.0
        cells = summarize(rows._replace(means=(rows.means - origin) / unit), cell_count)
        if k == 1 or len(cells.means) <= k:  # nothing to choose
            return np.resize(cells.means, (k, X.shape[1])) * unit + origin
        generations = min(max_generations, max(4, affordable * (25 if "local_steps" in without else 1)))
        known = (found - origin) / unit
        population, values = _evolve(cells, known, m, search, without, generations, rng, card)
        is_last = cell_count == count or "local_steps" in without
        rivals = _rivals(population, values, cells, 0 if is_last else level.doubt)
        found = population[rivals] * unit + origin
        if len(found) == 1:
            return found[0]
    trials = min(max(1_000_000 // len(X), 3), 12)
    fits = (fit_fcm(X, start, weights=weights, m=m, max_iter=trials - 1) for start in found[:trials])
    return min(fits, key=lambda fit: fit.objective).centers


def _check_choices(search: str, without: Collection[str]) -> None:
    if search not in SEARCHES:
        raise InputError(
            f"expected search to be one of {', '.join(SEARCHES)}, got {search!r}", parameter="search"
        )
    if not set(without) <= set(parts := PAPERS_ADDITIONS + OUR_ADDITIONS):
        raise InputError(
            f"expected without to be a list of some of {', '.join(parts)}, got {without!r}",
            parameter="without",
        )


def _evolve(
    cells: Cells,
    known: np.ndarray,
    m: float,
    search: str,
    without: Collection[str],
    generations: int,
    rng: np.random.Generator,
    card: Any,
) -> tuple[np.ndarray, np.ndarray]:
    """Search on from the `known` center sets (p, k, d). Gives the best sets seen and their J, best first."""
    shape, has_steps = known.shape[1:], "local_steps" not in without
    tiles = lay_out(cells, np.float32 if _single_precision_will_do(cells, shape[0], m) else np.float64)
    moves, score = CenterMoves(cells, tiles, shape[0], m), _scorer(tiles, card)
    size = 4 if has_steps else 10  # of each of four populations
    starts = list(known[: 4 * size])
    if "merged_starts" not in without:
        starts += [moves.start(rng) for _ in range(4 * size - len(starts))]

    bounds = np.tile(np.column_stack([cells.means.min(axis=0), cells.means.max(axis=0)]), (shape[0], 1))
    x0 = np.reshape(starts, (len(starts), len(bounds)))
    breeder = None if "relocation" in without else moves
    searcher: DMGA | MPGA | PSO
    if search == "pso":
        searcher = PSO(
            bounds, size=4 * size, generations=generations if not has_steps else 20, x0=x0, seed=rng
        )
    elif search == "mpga":
        searcher = MPGA(bounds, populations=4, size=size, bits=16, breeder=breeder, x0=x0, seed=rng)
    else:
        searcher = DMGA(
            bounds,
            populations=2,
            size=size,
            derivative="derivative" not in without,
            fuzzy="fuzzy_control" not in without,
            bits=16,
            breeder=breeder,
            x0=x0,
            seed=rng,
        )

    patience = shape[0] // 4 if len(known) else 6  # among near ties, more centers leave more moves to try
    elite, elite_values, best, improved_at = known[:0], np.empty(0), np.inf, 0
    for generation in range(generations):
        asked = searcher.ask().reshape(-1, *shape)
        population, values = score(asked, m, 100 if has_steps else 0, _SAME / 20, best)
        searcher.tell(population.reshape(len(asked), -1), _grade(values))
        elite, elite_values = np.concatenate([elite, population]), np.concatenate([elite_values, values])
        order = np.argsort(elite_values, kind="stable")
        kept = order[np.unique(_grade(elite_values[order]), return_index=True)[1][: 8 * size]]
        elite, elite_values = elite[kept], elite_values[kept]
        if elite_values[0] < best * (1 - _SAME):
            best, improved_at = elite_values[0], generation
        # The paper waits 100 generations. With local steps, a late gain is the sign of a hard problem.
        if generation - improved_at >= (min(patience + improved_at, 100) if has_steps else 100):
            break
    return elite, elite_values


def _scorer(tiles: np.ndarray, card: Any) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    if card is None:
        return partial(score_population, tiles)
    from softvox.cluster.gpu import population

    return partial(population.score_population, population.send_tiles(tiles, card))


def _grade(objectives: np.ndarray) -> np.ndarray:
    """J in whole steps of `_SAME`, so that visits to one optimum tie and count as clones."""
    return np.round(np.log(objectives + 1e-300) / _SAME)


def _single_precision_will_do(cells: Cells, k: int, m: float) -> bool:
    """Not when clusters may be minute beside their distance from the origin, or u^m too small to hold."""
    coarse = summarize(cells, k) if len(cells.means) > k else cells
    error = coarse.weights @ coarse.spreads + cells.weights @ cells.spreads
    return bool(error > 1e-7 * cells.weights @ (cells.means**2).sum(axis=1) and m * np.log10(k) < 15)


def _rivals(population: np.ndarray, values: np.ndarray, cells: Cells, doubt: float) -> list[int]:
    """The best set, and those within `doubt` of its J that are other optima rather than rough copies."""
    reach = 0.1 * values[0] / cells.weights.sum()  # a third of a cluster's radius, squared
    rivals = [0]
    for other in np.flatnonzero(values < values[0] * (1 + doubt))[1:]:
        if not any(_alike(population[other], population[rival], reach) for rival in rivals):
            rivals.append(int(other))
    return rivals


def _alike(first: np.ndarray, second: np.ndarray, reach: float) -> bool:
    """Whether the centers pair off, each within `reach` of its partner."""
    for center in first:
        distances = ((second - center) ** 2).sum(axis=1)
        if distances.min() > reach:
            return False
        second = np.delete(second, distances.argmin(), axis=0)
    return True
