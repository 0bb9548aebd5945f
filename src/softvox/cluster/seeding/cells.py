"""A table reduced to a few weighted cells, on which J is nearly the same and far cheaper."""

from typing import Any, NamedTuple

import numpy as np

from softvox.cluster.device import make_points
from softvox.jit import kernel


class Cells(NamedTuple):
    """Groups of rows: each one's mean, total weight, and mean squared distance of its rows to that mean.

    A cell's mean d² to a center is |mean − center|² + spread. So J on cells is exactly J on the rows
    when those of a cell share their memberships, and never less than the true J.
    """

    means: np.ndarray
    weights: np.ndarray
    spreads: np.ndarray


def sample_rows(
    X: np.ndarray, weights: np.ndarray | None, size: int, landmarks: int, rng: np.random.Generator
) -> Cells:
    """About `size` rows of X at most, a cell each, weighted to stand for all of it.

    Half of a row's chance is its squared distance from the nearest of some `landmarks` random rows,
    so that a few rows far from the rest, which a uniform sample would miss, are kept.
    """
    mass = np.ones(len(X)) if weights is None else weights / weights.max()
    if np.count_nonzero(mass) <= size:
        rows = np.flatnonzero(mass)
        return Cells(X[rows].astype(np.float64), mass[rows], np.zeros(len(rows)))
    marks = X[draw(mass, landmarks, rng)].astype(np.float64)
    remoteness = make_points(X).nearest(marks)[1] * mass
    chance = mass / mass.sum() + remoteness / (remoteness.sum() or 1.0)
    rows, times = np.unique(draw(chance, size, rng), return_counts=True)
    stands_for = times * mass[rows] / chance[rows] * (chance.sum() / size)
    return Cells(X[rows].astype(np.float64), stands_for, np.zeros(len(rows)))


def draw(odds: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indices in proportion to `odds`, one from each equal share of their total."""
    edges = np.cumsum(odds)
    return np.searchsorted(edges[:-1], (np.arange(count) + rng.random(count)) * (edges[-1] / count), "right")


def summarize(rows: Cells, count: int) -> Cells:
    """Group single rows into `count` cells at most, by halving those with the most squared error."""
    if len(rows.weights) <= count:
        return rows
    means, weights, errors = np.zeros((count, rows.means.shape[1])), np.zeros(count), np.zeros(count)
    table = np.column_stack([rows.means, rows.weights])
    ranges = np.zeros((count, 3), np.int64)
    made = _halve_cells(
        np.ascontiguousarray(table), means, weights, errors, ranges, np.zeros((3, table.shape[1]))
    )
    return Cells(means[:made], weights[:made], errors[:made] / weights[:made])


@kernel(fastmath=True)
def _halve_cells(table: Any, means: Any, weights: Any, errors: Any, ranges: Any, scratch: Any) -> int:
    """`table` is rows with their weights last; cell c is its rows from ranges[c, 0] to ranges[c, 1]."""
    ranges[0, 1], made = len(table), np.int64(1)
    _describe(table, made - 1, means, weights, errors, ranges)
    while made < len(means):
        worst = 0.0
        for cell in range(made):
            worst = max(worst, errors[cell])
        if worst == 0:
            break
        for cell in range(made):
            if errors[cell] < 0.7 * worst or made == len(means):
                continue
            start, stop, farthest = ranges[cell, 0], ranges[cell, 1], ranges[cell, 2]
            middle = _halve(table, start, stop, means[cell], table[farthest], scratch)
            if middle in (start, stop):  # rows that differ only by rounding
                errors[cell] = 0
                continue
            ranges[cell, 1], ranges[made, 0], ranges[made, 1] = middle, middle, stop
            _describe(table, cell, means, weights, errors, ranges)
            _describe(table, made, means, weights, errors, ranges)
            made += 1
    return int(made)


@kernel(fastmath=True)
def _describe(table: Any, cell: int, means: Any, weights: Any, errors: Any, ranges: Any) -> None:
    features, mean = means.shape[1], means[cell]
    weight = error = farthest = 0.0
    for j in range(features):
        mean[j] = 0
    for row in range(ranges[cell, 0], ranges[cell, 1]):
        weight += table[row, features]
        for j in range(features):
            mean[j] += table[row, j] * table[row, features]
    for j in range(features):
        mean[j] /= weight
    for row in range(ranges[cell, 0], ranges[cell, 1]):
        distance = 0.0
        for j in range(features):
            distance += (table[row, j] - mean[j]) ** 2
        error += distance * table[row, features]
        if distance > farthest:
            farthest, ranges[cell, 2] = distance, row
    weights[cell], errors[cell] = weight, error


@kernel(fastmath=True)
def _halve(table: Any, start: int, stop: int, mean: Any, farthest: Any, scratch: Any) -> int:
    """Reorder rows into the two sides of a few steps of 2-means, and return where the second begins."""
    features, normal = len(mean), scratch[2]
    offset = 0.0
    for j in range(features):
        normal[j] = farthest[j] - mean[j]
        offset += normal[j] * mean[j]
    for _ in range(3):
        for j in range(features + 1):
            scratch[0, j] = scratch[1, j] = 0
        for row in range(start, stop, 1 + (stop - start) // 256):
            height = 0.0
            for j in range(features):
                height += normal[j] * table[row, j]
            side = int(height > offset)
            for j in range(features):
                scratch[side, j] += table[row, j] * table[row, features]
            scratch[side, features] += table[row, features]
        if scratch[0, features] == 0 or scratch[1, features] == 0:
            break
        offset = 0.0
        for j in range(features):
            low, high = scratch[0, j] / scratch[0, features], scratch[1, j] / scratch[1, features]
            normal[j] = high - low
            offset += normal[j] * (low + high) / 2
    middle = start
    for row in range(start, stop):
        height = 0.0
        for j in range(features):
            height += normal[j] * table[row, j]
        for j in range(features + 1):  # swapping every row costs less than a branch that cannot be predicted
            table[row, j], table[middle, j] = table[middle, j], table[row, j]
        middle += height <= offset
    return middle
