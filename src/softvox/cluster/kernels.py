"""The fused passes. Each reads its rows once, a tile at a time, and stores nothing of size n×k unless asked.

All start with the same two arguments, which `Points` makes:
`data` is (X, weights, origin, scale), and `work` is (bounds, rows in a tile, centers, floor, tile, table).
Chunk i is the rows from bounds[i] to bounds[i + 1], and has its own sums and objective.
"""

from typing import Any

from softvox.cluster.simd import lanes, load, splat, store, total, where_less
from softvox.cluster.tiles import add_sums, fuzzy_pulls, load_tile, nearest_center, squared_distances
from softvox.jit import kernel

_FEW_CENTERS = 12  # up to here, a product with one-hot rows is faster than adding each point to its center


@kernel(_nrt=False)
def fuzzy_pass(data: Any, work: Any, sums: Any, objectives: Any, m: float, noise: float) -> None:
    X, weights, origin, scale = data
    bounds, rows, centers, floor, tile, table = work
    for chunk in range(len(bounds) - 1):
        for first in range(bounds[chunk], bounds[chunk + 1], rows):
            width = load_tile(X, weights, origin, scale, first, min(rows, len(X) - first), tile)
            squared_distances(tile, width, centers, floor, table)
            objectives[chunk] += fuzzy_pulls(tile, width, m, noise, table)
            add_sums(tile, width, table, sums[chunk])


@kernel(_nrt=False)
def hard_pass(data: Any, work: Any, sums: Any, objectives: Any) -> None:
    X, weights, origin, scale = data
    bounds, rows, centers, _, tile, table = work
    k, features = centers.shape
    for chunk in range(len(bounds) - 1):
        for first in range(bounds[chunk], bounds[chunk + 1], rows):
            count = min(rows, len(X) - first)
            width = load_tile(X, weights, origin, scale, first, count, tile)
            squared_distances(tile, width, centers, 0.0, table)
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
        squared_distances(tile, width, centers, 0.0, table)
        for p in range(0, width, lanes(tile)):
            least, label = nearest_center(table, p)
            store(tile, 0, p, least)
            store(table, 0, p, label)
        for p in range(count):
            labels[first + p], distances[first + p] = table[0, p], tile[0, p] / scale / scale


@kernel(_nrt=False)
def write_distances(data: Any, work: Any, out: Any) -> None:
    X, weights, origin, scale = data
    bounds, rows, centers, _, tile, table = work
    for first in range(bounds[0], bounds[-1], rows):
        count = min(rows, len(X) - first)
        width = load_tile(X, weights, origin, scale, first, count, tile)
        squared_distances(tile, width, centers, 0.0, table)
        for c in range(len(centers)):
            for p in range(count):
                out[first + p, c] = table[c, p] / scale / scale


@kernel(_nrt=False)
def write_memberships(data: Any, work: Any, out: Any, m: float, noise: float) -> None:
    X, weights, origin, scale = data
    bounds, rows, centers, floor, tile, table = work
    for first in range(bounds[0], bounds[-1], rows):
        count = min(rows, len(X) - first)
        width = load_tile(X, weights, origin, scale, first, count, tile)
        squared_distances(tile, width, centers, floor, table)
        for p in range(0, width, lanes(tile)):
            nearest = min(nearest_center(table, p)[0], noise)
            closeness = (nearest / noise) ** (1 / (m - 1)) if noise < 1e300 else splat(tile, 0)
            for c in range(len(centers)):
                ratio = nearest / load(table, c, p)
                affinity = ratio if m == 2 else ratio ** (1 / (m - 1))
                closeness += affinity
                store(table, c, p, affinity)
            for c in range(len(centers)):
                store(table, c, p, load(table, c, p) / closeness)
        for c in range(len(centers)):
            for p in range(count):
                out[first + p, c] = table[c, p]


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
            squared_distances(tile, width, centers, 0.0, table)
            objective = splat(tile, 0)
            for c in range(k):
                for p in range(0, width, lanes(tile)):
                    distance = load(table, c, p)
                    for i in range(p, min(p + lanes(tile), count)):
                        table[c, i] = u[c, first + i]
                    held = min(load(table, c, p), 2)  # the padding still holds distances
                    pull = held * held if m == 2 else where_less(held, 1e-30, 0, held**m)
                    pull *= load(tile, features, p)
                    objective += pull * distance
                    store(table, c, p, pull)
            objectives[chunk] += total(objective)
            add_sums(tile, width, table, sums[chunk])
