"""The labeller's last layers: from each cell's features to its eight voxels' likeliest labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.body import Features
from softvox.anatomy.engine.layer import Layer, on_rows
from softvox.anatomy.layout import CENTERS_PER_KIND, KINDS, LOBE_COUNT, NUMBER_OF
from softvox.jit import kernel
from softvox.threads import thread_map

KEPT = 3  # labels for each voxel; more than three seldom meet in a millimeter
CERTAIN = 255
DISTANCE_STEP = 1 / 16
_CELLS_AT_ONCE = 2048
_KIND_COUNT = len(KINDS)


@dataclass(frozen=True)
class Verdicts:
    """Bytes on the labeller's grid. Where it did not look, all are 0: outside, with no chance of the rest."""

    numbers: NDArray  # (x, y, z, KEPT + 1): the likeliest labels, and then the cell's lobe from 1 to 6
    chances: (
        NDArray  # (x, y, z, KEPT + 1): theirs, out of CERTAIN, and then the distance to the nearest center
    )


@kernel()
def _decide(
    cells: NDArray,
    layers: tuple,
    units: tuple[float, float],
    odds: NDArray,
    numbers: NDArray,
    chances: NDArray,
) -> None:
    (points, scores, regions), last = layers, len(odds) - 1
    for cell in range(len(cells)):
        lobe = 0
        for other in range(1, LOBE_COUNT):
            lobe = other if regions[cell, 8 + other] > regions[cell, 8 + lobe] else lobe
        for n in range(8):
            # A key holds a kind's best score above its index, so that sorting three needs no branch.
            voxel, first, second, third = 8 * cell + n, -(1 << 30), -(1 << 30), -(1 << 30)
            for kind in range(_KIND_COUNT):
                score = scores[voxel, kind]
                for center in range(1, CENTERS_PER_KIND):
                    score = max(score, scores[voxel, center * _KIND_COUNT + kind])
                key = 32 * np.int64(score) + kind
                third = max(third, min(second, key))
                second = max(second, min(first, key))
                first = max(first, key)
            length = 0
            for feature in range(points.shape[1]):
                length += np.int64(points[voxel, feature]) ** 2
            distance = np.sqrt(max(length * units[0] - (first >> 5) * units[1], 0.0))
            runner_up, behind = odds[min((first - second) >> 5, last)], odds[min((first - third) >> 5, last)]
            share = np.float32(CERTAIN) / (np.float32(1) + runner_up + behind)
            i, j, k = (
                2 * cells[cell, 0] + (n >> 2),
                2 * cells[cell, 1] + (n >> 1 & 1),
                2 * cells[cell, 2] + (n & 1),
            )
            side = int(regions[cell, n] > 0)
            numbers[i, j, k, 0], numbers[i, j, k, 1] = (
                NUMBER_OF[side, first & 31],
                NUMBER_OF[side, second & 31],
            )
            numbers[i, j, k, 2], numbers[i, j, k, 3] = NUMBER_OF[side, third & 31], lobe + 1
            two, three = int(share * runner_up + 0.5), int(share * behind + 0.5)
            chances[i, j, k, 0], chances[i, j, k, 1], chances[i, j, k, 2] = CERTAIN - two - three, two, three
            chances[i, j, k, 3] = min(int(distance / DISTANCE_STEP + 0.5), 255)


def label_cells(layers: Mapping[str, Layer], features: Features, wanted: NDArray) -> Verdicts:
    cells, rows = np.argwhere(wanted), features.level.row_of[wanted]
    verdicts = Verdicts(*np.zeros((2, *(2 * side for side in wanted.shape), KEPT + 1), np.uint8))
    # |point − center|² is |point|² less twice the score, which is linear in the point.
    units = 1 / layers["embed"].unit ** 2, 2 / layers["centers"].unit
    odds = np.exp(-np.arange(8 * layers["centers"].unit) / layers["centers"].unit).astype(np.float32)

    def label(start: int) -> None:
        some = slice(start, start + _CELLS_AT_ONCE)
        joined = np.hstack(
            [each.take(rows[some], 0) for each in (features.deep, features.edges, features.voxels)]
        )
        hidden = on_rows(layers["spread"], joined, rectify=True)
        points = on_rows(layers["embed"], hidden.reshape(8 * len(joined), -1))
        outputs = points, on_rows(layers["centers"], points), on_rows(layers["regions"], joined)
        _decide(cells[some], outputs, units, odds, verdicts.numbers, verdicts.chances)

    thread_map(label, range(0, len(cells), _CELLS_AT_ONCE))
    return verdicts
