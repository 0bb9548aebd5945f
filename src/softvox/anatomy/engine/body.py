"""The residual U-Net that both networks share. training/networks.py has it in torch.

A folded network reads the right half of its grid as a mirrored left one, and the halves see each other
across the midline. So a mirrored image gives exactly mirrored features, at no cost.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.layer import Layer, apply, blank
from softvox.anatomy.engine.weights import Network
from softvox.anatomy.engine.winograd import convolve_cubes, suits
from softvox.jit import kernel
from softvox.space.morphology import dilate
from softvox.threads import thread_map

LEVELS = 4
INPUT_UNIT = 1024.0  # the integer for 1.0 in both of the inputs
CORNERS = tuple(product(range(2), repeat=3))


def fold(array: NDArray) -> NDArray:
    """The two halves along a new first axis, each running towards the midline."""
    half = len(array) // 2
    return np.stack([array[:half], array[: half - 1 : -1]])


def _any_of_eight(cells: NDArray) -> NDArray:
    cells = cells[..., ::2, :, :] | cells[..., 1::2, :, :]
    cells = cells[..., ::2, :] | cells[..., 1::2, :]
    return cells[..., ::2] | cells[..., 1::2]


class Level:
    """The cells to work on at one resolution, as rows of a grid. Each half of it has a border of zeros."""

    def __init__(self, wanted: NDArray, is_folded: bool) -> None:
        self._wanted, self._is_folded = wanted, is_folded
        self.active = self.in_halves(wanted)
        self._inner = np.s_[:, *(slice(1, side + 1) for side in self.active.shape[1:])]
        self._bordered = np.array(
            [len(self.active), *(side + side % 2 + 2 for side in self.active.shape[1:])]
        )
        self.size = int(self._bordered.prod())
        self.strides = np.array([self._bordered[2:].prod(), self._bordered[3], 1])
        self.row_of = np.arange(self.size).reshape(self._bordered)[self._inner]
        self.rows = self.row_of[self.active]
        self._around = np.array(list(product((-1, 0, 1), repeat=3))) @ self.strides

    def in_halves(self, array: NDArray) -> NDArray:
        return fold(array) if self._is_folded else array[None]

    def coarser(self) -> "Level":
        """Its margin grows, as a coarser cell looks further."""
        return Level(dilate(_any_of_eight(self._wanted), 1), self._is_folded)

    @cached_property
    def _cubes(self) -> tuple[NDArray, NDArray]:
        """The first row that each cube of eight cells reads, and its own rows; an idle cell's is spare."""
        is_active = np.zeros(self._bordered, bool)
        is_active[self._inner] = self.active
        halves, *places = np.nonzero(_any_of_eight(is_active[:, 1:-1, 1:-1, 1:-1]))
        corners = halves * (self.size // len(is_active)) + 2 * self.strides @ places
        rows = corners[:, None] + np.add(CORNERS, 1) @ self.strides
        return corners, np.where(is_active.ravel()[rows], rows, self.size)

    def convolve(self, layer: Layer, source: NDArray, output: NDArray, *, is_stem: bool = False) -> None:
        """Of the source's positive part, but the stem reads all of it, and rectifies its own output."""
        if self._is_folded:
            planes, last = source[:-1].reshape(*self._bordered[:2], -1), self.active.shape[1]
            planes[:, last + 1] = planes[::-1, last]
        rows = self.rows
        if suits(layer) and not is_stem:
            left = convolve_cubes(layer, source, self.strides, *self._cubes, output)
            rows = left[left < self.size]
        if len(rows):
            source = source if is_stem else np.maximum(source, 0)
            apply(layer, source, rows, output, rows, self._around, rectify=is_stem)


@dataclass(frozen=True)
class Features:
    level: Level
    deep: NDArray
    edges: NDArray
    voxels: NDArray


@kernel(_nrt=False)
def _gather_cells(image: NDArray, scale: NDArray, active: NDArray, rows: NDArray, voxels: NDArray) -> None:
    done, unit, (gain, brightest) = 0, np.float32(INPUT_UNIT), scale
    for half, i, j, k in np.ndindex(active.shape):
        if active[half, i, j, k]:
            for n in range(8):
                x = 2 * i + (n >> 2)
                value = image[len(image) - 1 - x if half else x, 2 * j + (n >> 1 & 1), 2 * k + (n & 1)] * gain
                value = np.float32(3) * min(max(value, np.float32(0)), brightest) - np.float32(1.5)
                voxels[rows[done], n] = np.int16(np.rint(value * unit))
            done += 1


class _Stream:
    """One level's residual stream, with room for a block's middle."""

    def __init__(self, layers: Mapping[str, Layer], level: Level, width: int) -> None:
        self.layers, self.level = layers, level
        self.values, self.middle = blank(level.size, width), blank(level.size, width)

    def refine(self, name: str) -> None:
        self.level.convolve(self.layers[f"{name}.first"], self.values, self.middle)
        self.level.convolve(self.layers[f"{name}.second"], self.middle, self.values)

    def take_from_finer(self, layer: Layer, finer: "_Stream") -> None:
        first_children = finer.level.row_of[:, ::2, ::2, ::2][self.level.active]
        reach = np.array(CORNERS) @ finer.level.strides
        apply(layer, finer.values, first_children, self.values, self.level.rows, reach)

    def take_from_coarser(self, layer: Layer, coarser: "_Stream") -> None:
        def fill(corner: int) -> None:
            children = np.s_[:, *(slice(first, None, 2) for first in CORNERS[corner])]
            wanted = self.level.active[children]
            rows, targets = coarser.level.row_of[wanted], self.level.row_of[children][wanted]
            apply(layer.part(corner, 8), coarser.values, rows, self.values, targets)

        thread_map(fill, range(len(CORNERS)))


def run_body(
    network: Network, image: NDArray, level: float, active: NDArray, places: NDArray | None = None
) -> Features:
    """The features of the `active` 2×2×2 cells of an image with this mean `level`.

    The other cells count as beyond its edge. Only the labeller is given `places`, and only it can be folded.
    """
    layers, layout = network.layers, network.layout
    finest = Level(active, layout.is_folded and places is not None)
    voxels, edges = blank(finest.size, 8), blank(finest.size, layers["stem"].width)
    scale = np.array([layout.typical_level / level, layout.brightest], np.float32)
    _gather_cells(image, scale, finest.active, finest.rows, voxels)
    finest.convolve(layers["stem"], voxels, edges, is_stem=True)
    streams = [_Stream(layers, finest, layers["entry"].width)]
    finest.convolve(layers["entry"], edges, streams[0].values)
    for depth in range(LEVELS - 1):
        down = layers[f"down.{depth}"]
        stream = _Stream(layers, streams[-1].level.coarser(), down.width)
        if depth == 0 and places is not None:
            waves = stream.level.in_halves(places)[stream.level.active]
            waves = np.rint(waves * np.float32(INPUT_UNIT)).astype(np.int16)
            apply(layers["position"], waves, np.arange(len(waves)), stream.values, stream.level.rows)
        stream.take_from_finer(down, streams[-1])
        stream.refine(f"encode.{depth}")
        streams.append(stream)
    streams[-1].refine("bottom")
    for depth in reversed(range(LEVELS - 1)):
        streams[depth].take_from_coarser(layers[f"up.{depth}"], streams.pop())
        streams[depth].refine(f"decode.{depth}")
    return Features(finest, streams[0].values, edges, voxels)
