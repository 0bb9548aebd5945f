"""The labeller's last layers: from each cell's features to its eight voxels' likeliest labels."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.body import CORNERS, Features
from softvox.anatomy.engine.layer import on_rows
from softvox.anatomy.engine.weights import Network
from softvox.jit import deferred, kernel
from softvox.threads import thread_map

KEPT = 3  # labels for each voxel; more than three seldom meet in a millimeter
CERTAIN = 255
DISTANCE_STEP = 1 / 16
_CELLS_AT_ONCE = 2048
KIND_BITS = 8  # labels are bytes
_KIND_MASK = (1 << KIND_BITS) - 1
best_keys = deferred("softvox.anatomy.ranking:best_keys")


@dataclass(frozen=True)
class Votes:
    """Bytes on the labeller's grid. Where it did not look, all are 0."""

    numbers: NDArray  # (x, y, z, KEPT + 1): the likeliest labels, and then the cell's lobe from 1 to 6
    probabilities: (
        NDArray  # the same shape: theirs, out of CERTAIN, and then the distance to the nearest center
    )
    membranes: NDArray  # (x, y, z): the share that is dura, sinus or vessel, out of CERTAIN
    totals: NDArray  # each label's probabilities, summed


@kernel(_nrt=False)
def _decide(places: tuple, outputs: tuple, counts: tuple, tables: tuple, votes: tuple) -> None:
    """`counts` holds tuples, whose lengths are known to the compiler, which then unrolls their loops."""
    (voxels, halves), (points, scores, regions), (kinds, centers, features, lobes) = places, outputs, counts
    (number_of, units, odds), (numbers, probabilities, totals) = tables, votes
    last = len(odds) - 1
    for cell in range(len(voxels)):
        lobe = 0
        for other in range(1, len(lobes)):
            lobe = other if regions[cell, 8 + other] > regions[cell, 8 + lobe] else lobe
        for n in range(8):
            voxel, at = np.uint32(8 * cell + n), np.uint32(voxels[cell, n])
            side = int(regions[cell, n] > 0) ^ halves[cell]
            first, second, third = best_keys(scores, voxel, kinds, centers)
            gap = (first - second) >> KIND_BITS
            two = three = 0
            if gap < last:
                runner_up, behind = odds[gap], odds[min((first - third) >> KIND_BITS, last)]
                share = CERTAIN / (1 + runner_up + behind)
                two, three = int(share * runner_up + 0.5), int(share * behind + 0.5)
            else:
                third = second
            for rank, (key, probability) in enumerate(
                ((first, CERTAIN - two - three), (second, two), (third, three))
            ):
                numbers[at, rank], probabilities[at, rank] = number_of[side, key & _KIND_MASK], probability
                totals[numbers[at, rank]] += probability
            length = np.int64(0)
            for feature in range(len(features)):
                length += np.int32(points[voxel, feature] * points[voxel, feature])
            squared = np.float32(length) * units[0] - np.float32(first >> KIND_BITS) * units[1]
            steps = np.sqrt(max(squared, np.float32(0)))
            numbers[at, KEPT], probabilities[at, KEPT] = lobes[lobe], min(int(steps + np.float32(0.5)), 255)


@kernel(_nrt=False)
def _put_shares(voxels: NDArray, log_odds: NDArray, table: NDArray, shares: NDArray) -> None:
    for cell in range(len(voxels)):
        for n in range(8):
            step = min(max(log_odds[cell, n] + len(table) // 2, 0), len(table) - 1)
            shares[np.uint32(voxels[cell, n])] = table[step]


def label_cells(network: Network, features: Features, wanted: NDArray) -> Votes:
    layers, layout, level = network.layers, network.layout, features.level
    shape = tuple(2 * side for side in wanted.shape)
    strides, wanted = np.array([shape[1] * shape[2], shape[2], 1]), level.in_halves(wanted)
    rows, (halves, x, y, z) = level.row_of[wanted], np.nonzero(wanted)
    firsts = np.where(halves, shape[0] - 1 - 2 * x, 2 * x) * strides[0] + 2 * (y * strides[1] + z)
    corners = np.array([np.array(CORNERS) @ (strides * (sign, 1, 1)) for sign in (1, -1)])
    numbers, probabilities = np.zeros((2, math.prod(shape), KEPT + 1), np.uint8)
    membranes = np.zeros(len(numbers), np.uint8)
    counts = layout.left, (0,) * layout.centers_per_kind, (0,) * layers["embed"].width, layout.lobes
    # |point − center|² is |point|² less twice the score, which is linear in the point.
    units = np.array([1 / layers["embed"].unit ** 2, 2 / layers["centers"].unit], "f4") / DISTANCE_STEP**2
    # The odds for each gap between two scores, until they round to nothing.
    widest = np.log(2 * CERTAIN)
    odds = np.exp(-np.arange(0, widest, 1 / layers["centers"].unit))
    tables = np.array([layout.left, layout.right], np.uint8), units, odds
    if layer := layers.get("membranes"):
        shares = np.rint(CERTAIN / (1 + np.exp(np.arange(widest, -widest, -1 / layer.unit)))).astype(np.uint8)

    def label(start: int) -> NDArray:
        some, totals = slice(start, start + _CELLS_AT_ONCE), np.zeros(256, np.int64)
        joined = np.hstack(
            [each.take(rows[some], 0) for each in (features.deep, features.edges, features.voxels)]
        )
        hidden = on_rows(layers["spread"], joined, rectify=True)
        points = on_rows(layers["embed"], hidden.reshape(8 * len(joined), -1))
        outputs = points, on_rows(layers["centers"], points), on_rows(layers["regions"], joined)
        sides = np.ascontiguousarray(halves[some])
        voxels = firsts[some, None] + corners[sides]
        _decide((voxels, sides), outputs, counts, tables, (numbers, probabilities, totals))
        if layer:
            _put_shares(voxels, on_rows(layer, joined), shares, membranes)
        return totals

    totals = np.sum(thread_map(label, range(0, len(rows), _CELLS_AT_ONCE)), axis=0)
    return Votes(
        numbers.reshape(*shape, -1), probabilities.reshape(*shape, -1), membranes.reshape(shape), totals
    )
