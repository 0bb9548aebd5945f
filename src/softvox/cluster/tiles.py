"""The stages of one pass over a tile: a few hundred points, laid out by feature, that stay in cache.

`tile` has a row for each feature and a last row of weights. `table` has a row for each center: first its
squared distances, then, in their place, how hard each point pulls on it. The columns of both are points.
Rows are one cache line longer than the points they hold, so that they do not compete for the same cache sets.

Numba does not notice edits to this file from its callers: delete their cached kernels after one.
"""

from typing import Any

from softvox.cluster.simd import (
    GROUP,
    add_register_totals,
    lanes,
    load,
    load_repeated,
    load_rows,
    splat,
    store,
    total,
    transpose_square,
    where_less,
)
from softvox.jit import kernel

# Stages are called only from kernels and allocate nothing, so they need no wrappers or reference counts.
stage = kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


@stage
def load_tile(X: Any, weights: Any, origin: Any, scale: float, first: int, count: int, tile: Any) -> int:
    """Fill the tile with (X − origin) · scale. Returns its width: `count`, padded with weightless points."""
    features, step = X.shape[1], lanes(tile)
    width = (count + step - 1) // step * step
    if X.strides[0] == X.itemsize and count == width:
        for j in range(features):
            for p in range(0, width, step):
                store(tile, j, p, (load(X, first + p, j) - origin[j]) * scale)
    else:
        side, done = step // GROUP, 0
        if X.strides[1] == X.itemsize and count == width and features >= side:
            done = features
            for p in range(0, width, side):
                for j in range(0, features, side):
                    corner = min(j, features - side)  # the last square may overlap the one before
                    transpose_square(X, first + p, corner, tile, corner, p)
        for j in range(done, features):
            for p in range(count):
                tile[j, p] = X[first + p, j]
            for p in range(count, width):
                tile[j, p] = origin[j]
        for j in range(features):
            for p in range(0, width, step):
                store(tile, j, p, (load(tile, j, p) - origin[j]) * scale)
    if weights.size:
        for p in range(count):
            tile[features, p] = weights[first + p]
    else:
        for p in range(0, width, step):
            store(tile, features, p, splat(tile, 1))
    for p in range(count, width):
        tile[features, p] = 0
    return width


@stage
def squared_distances(tile: Any, width: int, centers: Any, floor: float, table: Any) -> None:
    """A matrix product in shape, four centers at a time, but of differences, so that nothing cancels."""
    k, features = centers.shape
    for p in range(0, width, lanes(tile)):
        for c in range(0, k - 3, 4):
            s0 = s1 = s2 = s3 = splat(tile, floor)
            for j in range(features):
                x = load(tile, j, p)
                d0, d1 = x - centers[c, j], x - centers[c + 1, j]
                d2, d3 = x - centers[c + 2, j], x - centers[c + 3, j]
                s0, s1, s2, s3 = s0 + d0 * d0, s1 + d1 * d1, s2 + d2 * d2, s3 + d3 * d3
            store(table, c, p, s0)
            store(table, c + 1, p, s1)
            store(table, c + 2, p, s2)
            store(table, c + 3, p, s3)
        for c in range(k - k % 4, k):
            s0 = splat(tile, floor)
            for j in range(features):
                d0 = load(tile, j, p) - centers[c, j]
                s0 += d0 * d0
            store(table, c, p, s0)


@stage
def fuzzy_pulls(tile: Any, width: int, m: float, noise: float, table: Any) -> float:
    """Replace distances by weight · u^m, and return Σ weight · u^m · d². `noise` is one more cluster's d²."""
    k, weights, objective = table.shape[0], tile.shape[0] - 1, splat(tile, 0)
    for p in range(0, width, lanes(tile)):
        weight = load(tile, weights, p)
        if m == 2:
            closeness = splat(tile, 1 / noise)
            for c in range(k):
                inverse = 1 / load(table, c, p)
                closeness += inverse
                store(table, c, p, inverse)
            share = 1 / closeness
            for c in range(k):
                u = load(table, c, p) * share
                store(table, c, p, u * u * weight)
            objective += share * weight
        else:
            # Ratios to the nearest distance are at most 1, so no power of them overflows as m nears 1.
            nearest = splat(tile, noise)
            for c in range(k):
                nearest = min(nearest, load(table, c, p))
            closeness = splat(tile, 0)
            if noise < 1e300:
                closeness = (nearest / noise) ** (1 / (m - 1))
            for c in range(k):
                ratio = nearest / load(table, c, p)
                affinity = ratio ** (1 / (m - 1))
                closeness += affinity
                store(table, c, p, affinity * ratio)  # affinity^m
            share = closeness**-m * weight
            for c in range(k):
                store(table, c, p, load(table, c, p) * share)
            objective += share * closeness * nearest
    return total(objective)


@stage
def nearest_center(table: Any, p: int) -> Any:
    """For one vector of points, the least distance and the first center that has it."""
    least, label = load(table, 0, p), splat(table, 0)
    for c in range(1, table.shape[0]):
        distance = load(table, c, p)
        label, least = where_less(distance, least, c, label), min(least, distance)
    return least, label


@stage
def add_sums(tile: Any, width: int, table: Any, sums: Any) -> None:
    """sums += table @ tile.T, with each center's total pull in the last column."""
    k, features, step = table.shape[0], tile.shape[0] - 1, lanes(tile)
    grouped = features - features % GROUP
    for j in range(0, grouped, GROUP):
        for c in range(0, k - 3, 4):
            s0 = s1 = s2 = s3 = splat(tile, 0)
            for p in range(0, width, step // GROUP):
                x = load_rows(tile, j, p)
                s0 += x * load_repeated(table, c, p)
                s1 += x * load_repeated(table, c + 1, p)
                s2 += x * load_repeated(table, c + 2, p)
                s3 += x * load_repeated(table, c + 3, p)
            add_register_totals(sums, c, j, s0)
            add_register_totals(sums, c + 1, j, s1)
            add_register_totals(sums, c + 2, j, s2)
            add_register_totals(sums, c + 3, j, s3)
        for c in range(k - k % 4, k):
            s0 = splat(tile, 0)
            for p in range(0, width, step // GROUP):
                s0 += load_rows(tile, j, p) * load_repeated(table, c, p)
            add_register_totals(sums, c, j, s0)
    for c in range(k):
        for j in range(grouped, features):
            s0 = splat(tile, 0)
            for p in range(0, width, step):
                s0 += load(tile, j, p) * load(table, c, p)
            sums[c, j] += total(s0)
        s0 = splat(tile, 0)
        for p in range(0, width, step):
            s0 += load(table, c, p)
        sums[c, features] += total(s0)
