"""Cutting a (t, z, y, x) grid into boxes that are coded independently."""

from itertools import product
from math import prod

import numpy as np

from softvox.codec.predictive.context import canvas_cells
from softvox.codec.predictive.ring import MAX_RING_CELLS, ring_cells

MAX_CANVAS_CELLS = 1 << 24  # the format's limit, which bounds a decoding thread's memory
MAX_CHUNKS = 1 << 20
DEPTH, HISTORY = 3, 16  # the earlier slices, and volumes, that a chosen tap may reach
_FARTHEST = np.array([[0, -DEPTH], [-HISTORY, -1]])
_WANTED_CANVAS_CELLS = 1 << 23
_WORTH_TWO_THREADS = 1 << 19
_FLAT_COST = 0.15  # of a voxel in the background, beside one that the network codes
# A cut between slices costs least, since a chunk's first slice has a predictor of its own.
_EASE_OF_CUT = (2, 8, 1, 1)

Box = tuple[slice, ...]


def _is_too_large(shape: tuple[int, ...]) -> bool:
    return (
        canvas_cells(shape) > _WANTED_CANVAS_CELLS
        or ring_cells(shape, np.maximum(_FARTHEST, np.subtract(1, shape[:2]))) > MAX_RING_CELLS
    )


def choose_chunk_shape(words: np.ndarray) -> tuple[int, ...]:
    """Depends on the words alone, so that every thread count writes the same file."""
    grid = words.shape
    shape = [max(length, 1) for length in grid]
    while _is_too_large(tuple(shape)) or prod(shape) == prod(grid) > _WORTH_TWO_THREADS:
        axis = max(range(4), key=lambda axis: (shape[axis] - 1) * _EASE_OF_CUT[axis])
        shape[axis] = (shape[axis] + 1) // 2
    if count_boxes(grid, tuple(shape)) == 2 and shape[1] < grid[1]:
        even = (shape[0], _slices_of_half_the_work(words), *shape[2:])
        if abs(even[1] - shape[1]) > shape[1] / 10 and not _is_too_large(even):
            return even
    return tuple(shape)


def _slices_of_half_the_work(words: np.ndarray) -> int:
    """A brain can lie mostly in one half of its grid, which would leave a second thread idle."""
    rows = words[::4, :, ::4]
    work = np.cumsum((rows[..., 1:] != rows[..., :-1]).sum(axis=(0, 2, 3)) + _FLAT_COST * rows[:, 0].size)
    return int(np.searchsorted(work, work[-1] / 2)) + 1


def count_boxes(grid: tuple[int, ...], chunk_shape: tuple[int, ...]) -> int:
    return prod(-(-length // step) for length, step in zip(grid, chunk_shape, strict=True))


def boxes(grid: tuple[int, ...], chunk_shape: tuple[int, ...]) -> list[Box]:
    if 0 in grid:
        return []
    cuts = [
        [slice(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(grid, chunk_shape, strict=True)
    ]
    return list(product(*cuts))


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)
