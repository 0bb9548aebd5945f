"""The residual U-Net that both networks share. training/networks.py has it in torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.layer import Layer, apply, blank
from softvox.anatomy.layout import BRIGHTEST
from softvox.jit import kernel
from softvox.space.morphology import dilate

LEVELS = 4
INPUT_UNIT = 1024.0  # the integer for 1.0 in both of the inputs
CORNERS = tuple(product(range(2), repeat=3))


class Level:
    """The cells to work on at one resolution, as rows of a grid with a border of zeros."""

    def __init__(self, active: NDArray) -> None:
        bordered = np.array(active.shape) + 2
        self.active, self.size = active, int(bordered.prod())
        self.strides = np.array([bordered[1] * bordered[2], bordered[2], 1])
        self.row_of = np.arange(self.size).reshape(bordered)[1:-1, 1:-1, 1:-1]
        self.rows = self.row_of[active]
        self.around = np.array(list(product((-1, 0, 1), repeat=3))) @ self.strides

    def coarser(self) -> "Level":
        """Its margin grows, as a coarser cell looks further."""
        return Level(dilate(np.logical_or.reduce([self.active[i::2, j::2, k::2] for i, j, k in CORNERS]), 1))


@dataclass(frozen=True)
class Features:
    level: Level
    deep: NDArray
    edges: NDArray
    voxels: NDArray


@kernel()
def _gather_cells(image: NDArray, gain: float, active: NDArray, rows: NDArray, voxels: NDArray) -> None:
    done, unit = 0, np.float32(INPUT_UNIT)
    for i, j, k in np.ndindex(active.shape):
        if active[i, j, k]:
            for n in range(8):
                value = image[2 * i + (n >> 2), 2 * j + (n >> 1 & 1), 2 * k + (n & 1)] * gain
                value = np.float32(3) * min(max(value, np.float32(0)), np.float32(BRIGHTEST)) - np.float32(
                    1.5
                )
                voxels[rows[done], n] = np.int16(np.rint(value * unit))
            done += 1


class _Stream:
    """One level's residual stream, with its positive part and room for a block's middle."""

    def __init__(self, layers: Mapping[str, Layer], level: Level, width: int) -> None:
        self.layers, self.level = layers, level
        self.values, self.rectified, self.middle = (blank(level.size, width) for _ in range(3))

    def refine(self, name: str, *, keep_rectified: bool = False) -> None:
        first, second = self.layers[f"{name}.first"], self.layers[f"{name}.second"]
        where = self.level.rows, self.level.rows, self.level.around
        apply(first, self.rectified, *where, rectified=self.middle)
        also = {"rectified": self.rectified} if keep_rectified else {}
        apply(second, self.middle, *where, stream=self.values, **also)

    def take_from_finer(self, layer: Layer, finer: "_Stream") -> None:
        first_children = finer.level.row_of[::2, ::2, ::2][self.level.active]
        reach = np.array(CORNERS) @ finer.level.strides
        apply(
            layer,
            finer.values,
            first_children,
            self.level.rows,
            reach,
            stream=self.values,
            rectified=self.rectified,
        )

    def take_from_coarser(self, layer: Layer, coarser: "_Stream") -> None:
        for corner, (i, j, k) in enumerate(CORNERS):
            wanted = self.level.active[i::2, j::2, k::2]
            parents, children = coarser.level.row_of[wanted], self.level.row_of[i::2, j::2, k::2][wanted]
            apply(
                layer.part(corner, 8),
                coarser.values,
                parents,
                children,
                stream=self.values,
                rectified=self.rectified,
            )


def run_body(
    layers: Mapping[str, Layer], image: NDArray, gain: float, active: NDArray, places: NDArray | None = None
) -> Features:
    """The features of the `active` 2×2×2 cells of `gain · image`. The rest count as beyond its edge."""
    level = Level(active)
    voxels, edges = blank(level.size, 8), blank(level.size, layers["stem"].width)
    _gather_cells(image, np.float32(gain), active, level.rows, voxels)
    apply(layers["stem"], voxels, level.rows, level.rows, level.around, rectified=edges)
    streams = [_Stream(layers, level, layers["entry"].width)]
    apply(layers["entry"], edges, level.rows, level.rows, level.around, stream=streams[0].values)
    for depth in range(LEVELS - 1):
        down = layers[f"down.{depth}"]
        stream = _Stream(layers, streams[-1].level.coarser(), down.width)
        if depth == 0 and places is not None:
            waves = np.rint(places[stream.level.active] * np.float32(INPUT_UNIT)).astype(np.int16)
            apply(layers["position"], waves, np.arange(len(waves)), stream.level.rows, stream=stream.values)
        stream.take_from_finer(down, streams[-1])
        stream.refine(f"encode.{depth}", keep_rectified=depth == LEVELS - 2)
        streams.append(stream)
    streams[-1].refine("bottom")
    for depth in reversed(range(LEVELS - 1)):
        streams[depth].take_from_coarser(layers[f"up.{depth}"], streams.pop())
        streams[depth].refine(f"decode.{depth}")
    return Features(level, streams[0].values, edges, voxels)
