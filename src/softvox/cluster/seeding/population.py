"""Scoring a whole population of center sets in one kernel call."""

from typing import Any

import numpy as np

from softvox.cluster.cpu.points import aligned_empty
from softvox.cluster.cpu.tiles import add_sums, fuzzy_pulls, squared_distances
from softvox.cluster.seeding.cells import Cells
from softvox.jit import kernel
from softvox.simd import VECTOR_BYTES, lanes, load, splat, store, total, where_less
from softvox.threads import thread_count, thread_map

_THREAD_COST = 1 << 24  # multiplications in a call below which a second thread does not pay
MOMENTUM = 0.6
HOPE = 30  # a set is given up when this many more steps like its last would not reach the bar


def lay_out(cells: Cells, dtype: type) -> np.ndarray:
    """Cells as tiles for the kernels. Their spread is one more feature, in which every center is at zero."""
    columns = np.vstack([cells.means.T, np.sqrt(cells.spreads), cells.weights])
    width = 2 * VECTOR_BYTES // np.dtype(dtype).itemsize
    columns = np.pad(columns, ((0, 0), (0, -columns.shape[1] % width)))
    tiles = aligned_empty((columns.shape[1] // width, len(columns), width), np.dtype(dtype))
    tiles[:] = columns.reshape(len(columns), -1, width).transpose(1, 0, 2)
    return tiles


def score_population(
    tiles: np.ndarray, population: np.ndarray, m: float, steps: int = 0, tol: float = 0.0, bar: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Give each center set of `population` (p, k, d) up to `steps` FCM steps. Returns them and their J.

    A set stops early once its steps gain less than `tol` of its J, or too little to bring it below `bar`.
    """
    centers, objectives = with_zero_spread(population, tiles.dtype), np.full(len(population), np.inf)
    count, k, features = centers.shape
    threads = min(thread_count(), count) if count * k * tiles.size * (steps + 1) > _THREAD_COST else 1

    def run(thread: int) -> None:
        own = slice(thread * count // threads, (thread + 1) * count // threads)
        table = aligned_empty((k, tiles.shape[2]), tiles.dtype)
        state = np.zeros((2, k, features), tiles.dtype)
        limits = steps, float(tol), float(bar)
        _settle(
            tiles, centers[own], objectives[own], float(m), *limits, table, np.zeros((k, features + 1)), state
        )

    thread_map(run, range(threads))
    return centers[..., :-1].astype(np.float64), objectives


def price_changes(
    tiles: np.ndarray, centers: np.ndarray, candidates: np.ndarray, m: float
) -> tuple[np.ndarray, np.ndarray]:
    """How much J rises without each center, and falls with each candidate, while the others stay put."""
    both = with_zero_spread(np.vstack([centers, candidates]), tiles.dtype)
    changes, table = np.zeros(len(both)), aligned_empty((len(both), tiles.shape[2]), tiles.dtype)
    _price(tiles, both, len(centers), float(m), table, changes)
    return changes[: len(centers)], -changes[len(centers) :]


def with_zero_spread(centers: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return np.concatenate([centers, np.zeros((*centers.shape[:-1], 1))], axis=-1, dtype=dtype)


@kernel()
def _price(tiles: Any, centers: Any, k: int, m: float, table: Any, changes: Any) -> None:
    width, exponent = tiles.shape[2], 1 / (m - 1)
    for tile in tiles:
        squared_distances(tile, width, centers, 1e-30, table)
        for p in range(0, width, lanes(tile)):
            nearest, second = load(table, 0, p), splat(tile, 1e30)
            for c in range(1, k):
                distance = load(table, c, p)
                nearest, second = min(nearest, distance), min(second, max(nearest, distance))
            closeness = splat(tile, 0)
            for c in range(k):
                ratio = nearest / load(table, c, p)
                affinity = ratio if m == 2 else ratio**exponent
                closeness += affinity
                store(table, c, p, affinity)
            # A point's part of J is nearest · closeness^(1 − m), and a center adds its affinity to closeness.
            cost, weight = nearest * closeness ** (1 - m), load(tile, len(tile) - 1, p)
            for c in range(k):
                rest = max(closeness - load(table, c, p), 1e-5)
                without = nearest / rest if m == 2 else nearest * rest ** (1 - m)
                changes[c] += total((where_less(rest, 1e-4, second, without) - cost) * weight)
            for c in range(k, len(centers)):
                distance = load(table, c, p)
                low, high = min(cost, distance), max(cost, distance)
                added = low / (1 + low / high) if m == 2 else low * (1 + (low / high) ** exponent) ** (1 - m)
                changes[c] += total((added - cost) * weight)


@kernel()
def _settle(
    tiles: Any, population: Any, objectives: Any, m: float, steps: int, tol: float, bar: float,
    table: Any, sums: Any, state: Any,
) -> None:  # fmt: skip
    width, (k, features) = tiles.shape[2], population.shape[1:]
    centers, velocity = state[0], state[1]
    for individual in range(len(population)):
        best = population[individual]
        for c in range(k):
            for j in range(features):
                centers[c, j], velocity[c, j] = best[c, j], 0
        slow_steps = 0
        for _ in range(steps + 1):
            objective = 0.0
            sums[:] = 0
            for tile in tiles:
                squared_distances(tile, width, centers, 1e-30, table)
                objective += fuzzy_pulls(tile, width, m, np.inf, table)
                if steps:
                    add_sums(tile, width, table, sums)
            gain = objectives[individual] - objective
            if gain > 0:
                objectives[individual] = objective
                for c in range(k):
                    for j in range(features):
                        best[c, j] = centers[c, j]
            is_slow = gain < max(tol * objective, (objectives[individual] - bar) / HOPE)
            slow_steps = slow_steps + 1 if is_slow else 0
            if slow_steps == 2:
                break
            # FCM's update, plus momentum for each center that is still heading the same way.
            for c in range(k):
                if sums[c, features] > 0:
                    heading = 0.0
                    for j in range(features - 1):
                        sums[c, j] = sums[c, j] / sums[c, features] - centers[c, j]
                        heading += sums[c, j] * velocity[c, j]
                    momentum = MOMENTUM if heading > 0 and gain > 0 else 0.0
                    for j in range(features - 1):
                        velocity[c, j] = sums[c, j] + momentum * velocity[c, j]
                        centers[c, j] += velocity[c, j]
