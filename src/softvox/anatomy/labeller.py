"""The labeller's last layers: from each cell's features to its eight voxels' likeliest labels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.body import CORNERS, Features
from softvox.anatomy.engine.layer import Layer, on_rows
from softvox.anatomy.layout import CENTERS_PER_KIND, EMBEDDED, KINDS, LOBE_COUNT, NUMBER_OF
from softvox.jit import kernel
from softvox.threads import thread_map

KEPT = 3  # labels for each voxel; more than three seldom meet in a millimeter
CERTAIN = 255
DISTANCE_STEP = 1 / 16
_CELLS_AT_ONCE = 2048
_KIND_COUNT = len(KINDS)
_FAR = 1 << 30


@dataclass(frozen=True)
class Votes:
    """Bytes on the labeller's grid. Where it did not look, all are 0."""

    numbers: NDArray  # (x, y, z, KEPT + 1): the likeliest labels, and then the cell's lobe from 1 to 6
    chances: NDArray  # the same shape: theirs, out of CERTAIN, and then the distance to the nearest center
    totals: NDArray  # each label's chances, summed


@kernel(forceinline=True, _nrt=False)
def _key(scores: NDArray, voxel: int, kind: int) -> np.int32:
    """A kind's best score above its index, so that one maximum finds both."""
    best = scores[voxel, kind]
    for center in range(1, CENTERS_PER_KIND):
        best = max(best, scores[voxel, center * _KIND_COUNT + kind])
    return np.int32(32 * best + kind)


@kernel(forceinline=True, _nrt=False)
def _best_below(scores: NDArray, voxel: int, limit: int) -> np.int32:
    best = np.int32(-_FAR)
    for kind in range(_KIND_COUNT):
        key = _key(scores, voxel, kind)
        best = max(best, key if key < np.int32(limit) else np.int32(-_FAR))
    return best


@kernel(_nrt=False)
def _decide(places: NDArray, outputs: tuple, units: NDArray, odds: NDArray, votes: tuple) -> None:
    (points, scores, regions), (numbers, chances, totals), last = outputs, votes, len(odds) - 1
    for cell in range(len(places)):
        lobe = 0
        for other in range(1, LOBE_COUNT):
            lobe = other if regions[cell, 8 + other] > regions[cell, 8 + lobe] else lobe
        for n in range(8):
            voxel, at, side = np.uint32(8 * cell + n), np.uint32(places[cell, n]), int(regions[cell, n] > 0)
            first = _best_below(scores, voxel, _FAR)
            second = third = _best_below(scores, voxel, first)
            two = three = 0
            if (first - second) >> 5 < last:
                third = _best_below(scores, voxel, second)
                runner_up, behind = odds[(first - second) >> 5], odds[min((first - third) >> 5, last)]
                share = CERTAIN / (1 + runner_up + behind)
                two, three = int(share * runner_up + 0.5), int(share * behind + 0.5)
            for rank, (key, chance) in enumerate(
                ((first, CERTAIN - two - three), (second, two), (third, three))
            ):
                numbers[at, rank], chances[at, rank] = NUMBER_OF[side, key & 31], chance
                totals[numbers[at, rank]] += chance
            length = np.int64(0)
            for feature in range(EMBEDDED):
                length += np.int32(points[voxel, feature] * points[voxel, feature])
            steps = np.sqrt(
                max(np.float32(length) * units[0] - np.float32(first >> 5) * units[1], np.float32(0))
            )
            numbers[at, KEPT], chances[at, KEPT] = lobe + 1, min(int(steps + np.float32(0.5)), 255)


def label_cells(layers: Mapping[str, Layer], features: Features, wanted: NDArray) -> Votes:
    shape = tuple(2 * side for side in wanted.shape)
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    rows, firsts = features.level.row_of[wanted], 2 * np.argwhere(wanted) @ strides
    corners = np.array(CORNERS) @ strides
    numbers, chances = np.zeros((2, math.prod(shape), KEPT + 1), np.uint8)
    # |point − center|² is |point|² less twice the score, which is linear in the point.
    units = (
        np.array([1 / layers["embed"].unit ** 2, 2 / layers["centers"].unit], np.float32) / DISTANCE_STEP**2
    )
    # The odds for each gap between two scores, until they round to nothing.
    odds = np.exp(-np.arange(0, np.log(2 * CERTAIN), 1 / layers["centers"].unit))

    def label(start: int) -> NDArray:
        some, totals = slice(start, start + _CELLS_AT_ONCE), np.zeros(256, np.int64)
        joined = np.hstack(
            [each.take(rows[some], 0) for each in (features.deep, features.edges, features.voxels)]
        )
        hidden = on_rows(layers["spread"], joined, rectify=True)
        points = on_rows(layers["embed"], hidden.reshape(8 * len(joined), -1))
        outputs = points, on_rows(layers["centers"], points), on_rows(layers["regions"], joined)
        _decide(firsts[some, None] + corners, outputs, units, odds, (numbers, chances, totals))
        return totals

    totals = np.sum(thread_map(label, range(0, len(rows), _CELLS_AT_ONCE)), axis=0)
    return Votes(numbers.reshape(*shape, -1), chances.reshape(*shape, -1), totals)
