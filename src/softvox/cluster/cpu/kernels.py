"""The fused passes. Each reads its rows once, a tile at a time, and stores nothing of size n×k unless asked.

All start with the same two arguments, which `Points` makes:
`data` is (X, weights, origin, scale), and `work` is (bounds, rows in a tile, centers, floor, tile, table).
Chunk i is the rows from bounds[i] to bounds[i + 1], and has its own sums and objective.
"""

from typing import Any

import numpy as np

from softvox.cluster.cpu.tiles import (
    add_sums,
    fuzzy_pulls,
    load_tile,
    nearest_center,
    next_rows,
    squared_distances,
    stage,
)
from softvox.jit import kernel
from softvox.simd import broadcast, lanes, load, splat, square_root, store, total, where_less

_FEW_CENTERS = 12  # up to here, a product with one-hot rows is faster than adding each point to its center


@kernel(_nrt=False)
def fuzzy_pass(data: Any, work: Any, sums: Any, objectives: Any, m: float, noise: float) -> None:
    X, weights, origin, scale = data
    bounds, rows, centers, floor, tile, table = work
    for chunk in range(len(bounds) - 1):
        for first in range(bounds[chunk], bounds[chunk + 1], rows):
            width = load_tile(X, weights, origin, scale, first, min(rows, len(X) - first), tile)
            squared_distances(tile, width, centers, floor, table, next_rows(X, first + rows))
            objectives[chunk] += fuzzy_pulls(tile, width, m, noise, table)
            add_sums(tile, width, table, sums[chunk])


@kernel(_nrt=False, fastmath={"contract", "reassoc"})
def line_pass(data: Any, work: Any, sums: Any, objectives: Any) -> None:
    """`fuzzy_pass` for one feature, m = 2, up to four centers and no noise cluster, as a scan needs.

    It needs no tile, and one division a point: a membership is the product of the other distances over the
    sum of such products. Missing centers stand too far away to be pulled.
    """
    has_fourth, is_weighted = len(work[2]) > 3, data[1].size > 0
    for chunk in range(len(objectives)):
        if is_weighted or has_fourth:
            objectives[chunk] = _line_sums(data, work, chunk, sums, is_weighted, True)
        else:
            objectives[chunk] = _line_sums(data, work, chunk, sums, False, False)


@kernel(_nrt=False, fastmath={"contract", "reassoc"}, forceinline=True)
def _line_sums(data: Any, work: Any, chunk: int, sums: Any, is_weighted: bool, has_fourth: bool) -> float:
    """Inlining makes the flags constants, and drops the terms that they rule out."""
    X, weights, origin, scale = data
    bounds, _, centers, floor, _, _ = work
    k, far, start = len(centers), 1e30, origin[0]
    va, vb = np.float64(centers[0, 0]), np.float64(centers[1, 0]) if k > 1 else far
    vc, vd = np.float64(centers[2, 0]) if k > 2 else far, np.float64(centers[3, 0]) if k > 3 else far
    floor = max(floor, 1e-60)  # or a product of three would underflow
    mass_a = mass_b = mass_c = mass_d = sum_a = sum_b = sum_c = sum_d = objective = 0.0
    for row in range(np.uintp(bounds[chunk]), np.uintp(bounds[chunk + 1])):
        x, weight = np.float64(X[row, 0] - start) * scale, np.float64(weights[row]) if is_weighted else 1.0
        a, b, c = (x - va) * (x - va) + floor, (x - vb) * (x - vb) + floor, (x - vc) * (x - vc) + floor
        d = (x - vd) * (x - vd) + floor if has_fourth else 1.0
        share = 1 / ((a + b) * (c * d) + (c + d if has_fourth else 1.0) * (a * b))
        left, right = c * d * share, a * b * share
        ua, ub, uc, ud = b * left, a * left, d * right, c * right
        objective += ua * weight * a
        ua, ub, uc, ud = ua * weight * ua, ub * weight * ub, uc * weight * uc, ud * weight * ud
        mass_a, mass_b, mass_c = mass_a + ua, mass_b + ub, mass_c + uc
        sum_a, sum_b, sum_c = sum_a + ua * x, sum_b + ub * x, sum_c + uc * x
        if has_fourth:
            mass_d, sum_d = mass_d + ud, sum_d + ud * x
    for center in range(k):
        sums[chunk, center, 0] = (sum_a, sum_b, sum_c, sum_d)[center]
        sums[chunk, center, 1] = (mass_a, mass_b, mass_c, mass_d)[center]
    return objective


@kernel(_nrt=False)
def hard_pass(data: Any, work: Any, sums: Any, objectives: Any) -> None:
    X, weights, origin, scale = data
    bounds, rows, centers, _, tile, table = work
    k, features = centers.shape
    for chunk in range(len(bounds) - 1):
        for first in range(bounds[chunk], bounds[chunk + 1], rows):
            count = min(rows, len(X) - first)
            width = load_tile(X, weights, origin, scale, first, count, tile)
            squared_distances(tile, width, centers, 0.0, table, next_rows(X, first + rows))
            objective = splat(tile, 0)
            for p in range(0, width, lanes(tile)):
                least, label = nearest_center(table, p)
                weight = load(tile, features, p)
                objective += least * weight
                if k <= _FEW_CENTERS:
                    for c in range(k):
                        store(table, c, p, where_less(abs(label - c), 0.5, weight, 0))
                else:
                    store(table, 0, p, label)
            objectives[chunk] += total(objective)
            if k <= _FEW_CENTERS:
                add_sums(tile, width, table, sums[chunk])
                continue
            for p in range(count):
                target, point, mass = sums[chunk, int(table[0, p])], X[first + p], tile[features, p]
                for j in range(features):
                    target[j] += (point[j] - origin[j]) * (scale * mass)
                target[features] += mass


@kernel(_nrt=False)
def write_nearest(data: Any, work: Any, labels: Any, distances: Any) -> None:
    X, weights, origin, scale = data
    bounds, rows, centers, _, tile, table = work
    for first in range(bounds[0], bounds[-1], rows):
        count = min(rows, len(X) - first)
        width = load_tile(X, weights, origin, scale, first, count, tile)
        squared_distances(tile, width, centers, 0.0, table, next_rows(X, first + rows))
        for p in range(0, width, lanes(tile)):
            least, label = nearest_center(table, p)
            store(tile, 0, p, least)
            store(table, 0, p, label)
        for p in range(count):
            row = np.uintp(first + p)
            labels[row], distances[row] = table[0, p], tile[0, p] * (1 / scale / scale)


@stage
def _copy_out(table: Any, count: int, factor: float, out: Any, first: int) -> None:
    for c in range(len(out)):
        for p in range(count):
            out[c, np.uintp(first + p)] = (
                table[c, p] * factor
            )  # unsigned, or Numba tests for a negative index


@kernel(_nrt=False)
def write_distances(data: Any, work: Any, out: Any) -> None:
    X, weights, origin, scale = data
    bounds, rows, centers, _, tile, table = work
    for first in range(bounds[0], bounds[-1], rows):
        count = min(rows, len(X) - first)
        width = load_tile(X, weights, origin, scale, first, count, tile)
        squared_distances(tile, width, centers, 0.0, table, next_rows(X, first + rows))
        _copy_out(table, count, 1 / scale / scale, out, first)


@kernel(_nrt=False)
def write_distance_sums(data: Any, work: Any, ends: Any, out: Any) -> None:
    """Each point's summed distance to each group of centers. Group i stops before the center ends[i]."""
    X, weights, origin, scale = data
    bounds, rows, centers, _, tile, table = work
    batch = len(table) - 1  # the last row holds the sums
    for first in range(bounds[0], bounds[-1], rows):
        count = min(rows, len(X) - first)
        width = load_tile(X, weights, origin, scale, first, count, tile)
        for group in range(len(ends)):
            for p in range(0, width, lanes(tile)):
                store(table, batch, p, splat(tile, 0))
            for start in range(ends[group - 1] if group else 0, ends[group], batch):
                some = centers[start : min(start + batch, ends[group])]
                squared_distances(tile, width, some, 0.0, table, next_rows(X, first))
                for p in range(0, width, lanes(tile)):
                    summed = load(table, batch, p)
                    for c in range(len(some)):
                        summed += square_root(load(table, c, p))
                    store(table, batch, p, summed)
            for p in range(count):
                out[group, np.uintp(first + p)] = table[batch, p] / scale


@kernel(_nrt=False)
def write_memberships(data: Any, work: Any, out: Any, m: float, noise: float) -> None:
    X, weights, origin, scale = data
    bounds, rows, centers, floor, tile, table = work
    for first in range(bounds[0], bounds[-1], rows):
        count = min(rows, len(X) - first)
        width = load_tile(X, weights, origin, scale, first, count, tile)
        squared_distances(tile, width, centers, floor, table, next_rows(X, first + rows))
        for p in range(0, width, lanes(tile)):
            nearest = min(nearest_center(table, p)[0], noise)
            closeness = (nearest / noise) ** (1 / (m - 1)) if noise < 1e300 else splat(tile, 0)
            for c in range(len(centers)):
                ratio = nearest / load(table, c, p)
                affinity = ratio if m == 2 else ratio ** (1 / (m - 1))
                closeness += affinity
                store(table, c, p, affinity)
            share = 1 / closeness
            for c in range(len(centers)):
                store(table, c, p, load(table, c, p) * share)
        _copy_out(table, count, 1.0, out, first)


@kernel(_nrt=False)
def given_pass(data: Any, work: Any, sums: Any, objectives: Any, u: Any, m: float) -> None:
    """Sums and objective for (k, n) memberships that are given instead of derived from the centers."""
    X, weights, origin, scale = data
    bounds, rows, centers, _, tile, table = work
    k, features = centers.shape
    for chunk in range(len(bounds) - 1):
        for first in range(bounds[chunk], bounds[chunk + 1], rows):
            count = min(rows, len(X) - first)
            width = load_tile(X, weights, origin, scale, first, count, tile)
            squared_distances(tile, width, centers, 0.0, table, next_rows(X, first + rows))
            objective = splat(tile, 0)
            for c in range(k):
                for p in range(0, width, lanes(tile)):
                    distance = load(table, c, p)
                    for i in range(p, min(p + lanes(tile), count)):
                        table[c, np.uintp(i)] = u[c, np.uintp(first + i)]
                    held = min(load(table, c, p), 2)  # the padding still holds distances
                    pull = held * held if m == 2 else where_less(held, 1e-30, 0, held**m)
                    pull *= load(tile, features, p)
                    objective += pull * distance
                    store(table, c, p, pull)
            objectives[chunk] += total(objective)
            add_sums(tile, width, table, sums[chunk])


@kernel(_nrt=False)
def coordinate_pass(
    data: Any, work: Any, sums: Any, objectives: Any, m: float, power: float, margin: float, knee: float
) -> None:
    """For the loss Σ max(|x − v| − margin, 0)^power over features, with a margin of 0 or a power of 1.

    The sums are each center's gradient, then the curvature of a parabola that bounds the loss from above, so
    that their ratio is a step that never overshoots. The parabola's tip is rounded off within `knee`.
    """
    X, weights, origin, scale = data
    bounds, rows, centers, floor, tile, table = work
    k, features = centers.shape
    for chunk in range(len(bounds) - 1):
        for first in range(bounds[chunk], bounds[chunk + 1], rows):
            width = load_tile(X, weights, origin, scale, first, min(rows, len(X) - first), tile)
            for c in range(k):
                for p in range(0, width, lanes(tile)):
                    loss = splat(tile, floor)
                    for j in range(features):
                        excess = max(abs(load(tile, j, p) - broadcast(centers, c, j)) - margin, 0)
                        loss += excess if power == 1 else excess**power
                    store(table, c, p, loss)
            objectives[chunk] += fuzzy_pulls(tile, width, m, np.inf, table)
            for c in range(k):
                for j in range(features):
                    gradient = curvature = splat(tile, 0)
                    for p in range(0, width, lanes(tile)):
                        # max(|r| − ε, 0) = (|r − ε| + |r + ε|) / 2 − ε
                        for side in range(2 if margin else 1):
                            residual = load(tile, j, p) - broadcast(centers, c, j) + (2 * side - 1) * margin
                            size = max(abs(residual), knee)
                            spring = load(table, c, p) * (1 / size if power == 1 else size ** (power - 2))
                            gradient += spring * residual
                            curvature += spring
                    sums[chunk, c, j] += total(gradient)
                    sums[chunk, c, features + j] += total(curvature)
