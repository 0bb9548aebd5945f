"""The stages of one pass over a tile: a few hundred points, laid out by feature, that stay in cache.

`tile` has a row for each feature and a last row of weights. `table` has a row for each center: first its
squared distances, then, in their place, how hard each point pulls on it. The columns of both are points.
Rows are one cache line longer than the points they hold, so that they do not compete for the same cache sets.
"""

from typing import Any

import numpy as np

from softvox.jit import kernel
from softvox.simd import (
    GROUP,
    VECTOR_BYTES,
    add_register_totals,
    broadcast,
    lanes,
    load,
    load_repeated,
    load_rows,
    prefetch,
    splat,
    store,
    total,
    transpose_square,
    where_less,
)

stage = kernel(_nrt=False)  # they allocate nothing, so they need no reference counts
_inlined = kernel(_nrt=False, forceinline=True)


@stage
def load_tile(X: Any, weights: Any, origin: Any, scale: float, first: int, count: int, tile: Any) -> int:
    """Fill the tile with (X − origin) · scale. Returns its width: `count`, padded with weightless points."""
    features, step = X.shape[1], lanes(tile)
    width = (count + step - 1) // step * step
    side = step // GROUP
    if count == width and X.strides[0] == X.itemsize:
        for j in range(features):
            for p in range(0, width, step):
                store(tile, j, p, (load(X, first + p, j) - origin[j]) * scale)
    elif count == width and X.strides[1] == X.itemsize and features >= side:
        for p in range(0, width, side):
            for j in range(0, features, side):  # the last square may overlap the one before
                transpose_square(X, first + p, min(j, features - side), origin, scale, tile, p)
    else:
        for j in range(features):
            for p in range(0, width, step):
                store(tile, j, p, splat(tile, origin[j]))
                for i in range(p, min(p + step, count)):
                    tile[j, np.uintp(i)] = X[np.uintp(first + i), j]
            for p in range(0, width, step):
                store(tile, j, p, (load(tile, j, p) - origin[j]) * scale)
    if weights.size:
        for p in range(count):
            tile[features, p] = weights[np.uintp(first + p)]
    else:
        for p in range(0, width, step):
            store(tile, features, p, splat(tile, 1))
    for p in range(count, width):
        tile[features, np.uintp(p)] = 0
    return width


@stage
def next_rows(X: Any, first: int) -> Any:
    """Where X goes on at row `first`: an address, and the bytes to add for each point and each feature."""
    address = np.intp(X.ctypes.data) + first * X.strides[0]
    return address, X.strides[0], X.strides[1] if X.strides[0] == X.itemsize else VECTOR_BYTES


@stage
def squared_distances(
    tile: Any, width: int, centers: Any, floor: float, table: Any, ahead: Any = None
) -> None:
    """A matrix product in shape, a block of centers at a time, but of differences, so that nothing cancels.

    Meanwhile it fetches the next tile's rows (`ahead`, from `next_rows`), which hides the wait for memory.
    """
    for p in range(0, width, lanes(tile)):
        first = line = 0
        while first < len(centers):
            size = _block_size(len(centers) - first)
            if size == 5:
                _distances_to(5, first, centers, tile, p, floor, table, ahead, line)
            elif size == 4:
                _distances_to(4, first, centers, tile, p, floor, table, ahead, line)
            else:
                _distances_to(2, first, centers, tile, p, floor, table, ahead, line)
            first, line = first + size, (line + VECTOR_BYTES // 2) % VECTOR_BYTES


@_inlined
def _block_size(left: int) -> int:
    """Five centers' sums fill AVX2's registers, and four are too few to hide an addition's delay there."""
    return 2 if left <= 2 else 4 if left <= 4 or left == 6 or left == 8 else 5


@_inlined
def _squared_gap(x: Any, centers: Any, c: int, j: int) -> Any:
    difference = x - broadcast(centers, c, j)
    return difference * difference


@_inlined
def _distances_to(
    size: int, c: int, centers: Any, tile: Any, p: int, floor: float, table: Any, ahead: Any, line: int
) -> None:
    """Inlining makes `size` a constant. A block that overhangs repeats its last center."""
    second, fourth = min(c + 1, len(centers) - 1), min(c + 3, len(centers) - 1)
    s0 = s1 = s2 = s3 = s4 = splat(tile, floor)
    for j in range(centers.shape[1]):
        if ahead is not None:
            prefetch(ahead[0] + p * ahead[1] + j * ahead[2] + line)
            if size == 2 or VECTOR_BYTES > 128:
                prefetch(ahead[0] + p * ahead[1] + j * ahead[2] + line + 64)
        x = load(tile, j, p)
        s0 += _squared_gap(x, centers, c, j)
        s1 += _squared_gap(x, centers, second, j)
        if size > 2:
            s2 += _squared_gap(x, centers, c + 2, j)
            s3 += _squared_gap(x, centers, fourth, j)
        if size > 4:
            s4 += _squared_gap(x, centers, c + 4, j)
    store(table, c, p, s0)
    store(table, second, p, s1)
    if size > 2:
        store(table, c + 2, p, s2)
        store(table, fourth, p, s3)
    if size > 4:
        store(table, c + 4, p, s4)


@stage
def fuzzy_pulls(tile: Any, width: int, m: float, noise: float, table: Any) -> float:
    """Replace distances by weight · u^m, and return Σ weight · u^m · d². `noise` is one more cluster's d²."""
    k, weights, objective = table.shape[0], tile.shape[0] - 1, splat(tile, 0)
    for p in range(0, width, lanes(tile)):
        weight = load(tile, weights, p)
        if m == 2:
            closeness = splat(tile, 1 / noise)
            paired = k - k % 2 if table.itemsize == 8 else 0  # in float32 the product would underflow
            for c in range(0, paired, 2):  # one division for two
                a, b = load(table, c, p), load(table, c + 1, p)
                inverse = 1 / (a * b)
                closeness += (a + b) * inverse
                store(table, c, p, b * inverse)
                store(table, c + 1, p, a * inverse)
            for c in range(paired, k):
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


@_inlined
def _add_products(size: int, c: int, table: Any, tile: Any, j: int, width: int, sums: Any) -> None:
    """For a block of centers as in `_distances_to`, and `GROUP` features."""
    second, fourth = min(c + 1, len(table) - 1), min(c + 3, len(table) - 1)
    s0 = s1 = s2 = s3 = s4 = splat(tile, 0)
    for p in range(0, width, lanes(tile) // GROUP):
        x = load_rows(tile, j, p)
        s0 += x * load_repeated(table, c, p)
        s1 += x * load_repeated(table, second, p)
        if size > 2:
            s2 += x * load_repeated(table, c + 2, p)
            s3 += x * load_repeated(table, fourth, p)
        if size > 4:
            s4 += x * load_repeated(table, c + 4, p)
    add_register_totals(sums, c, j, s0)
    if second > c:
        add_register_totals(sums, second, j, s1)
    if size > 2:
        add_register_totals(sums, c + 2, j, s2)
        if fourth > c + 2:
            add_register_totals(sums, fourth, j, s3)
    if size > 4:
        add_register_totals(sums, c + 4, j, s4)


@stage
def add_sums(tile: Any, width: int, table: Any, sums: Any) -> None:
    """sums += table @ tile.T, with each center's total pull in the last column."""
    k, features, step = table.shape[0], tile.shape[0] - 1, lanes(tile)
    grouped = features - features % GROUP
    for j in range(0, grouped, GROUP):
        first = 0
        while first < k:
            size = _block_size(k - first)
            if size == 5:
                _add_products(5, first, table, tile, j, width, sums)
            elif size == 4:
                _add_products(4, first, table, tile, j, width, sums)
            else:
                _add_products(2, first, table, tile, j, width, sums)
            first += size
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
