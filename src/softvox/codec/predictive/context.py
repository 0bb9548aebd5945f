"""Where a voxel's neighbors lie, for fitting a model and for files of version 1.

A chunk's ranks lie in one flat *canvas*: its slices one after another, each framed by `MARGIN` cells of
`OUTSIDE`, and then one slice that is all `OUTSIDE`. So a tap is a fixed offset, and needs no bounds check.
"""

from typing import NamedTuple

import numpy as np
from numpy import int16, int32

from softvox.jit import kernel

TAPS = 64  # the neighbors of the linear prediction
SEEN = 32  # the first taps, whose values go to the network
NEAR = 16  # the first taps, whose errors and background flags go to it too
INPUTS = SEEN + 2 * NEAR + 8
MARGIN = 6
OUTSIDE = -1
ONE = 256  # 1.0 in the network's fixed point
WEIGHT_BITS = 10  # fractional bits of a linear weight

# Without reference counts, which would cost more than the work on a voxel.
inner = kernel(_nrt=False, forceinline=True)


class Context(NamedTuple):
    taps: np.ndarray  # int64 (TAPS, 4): steps along t, z, y and x
    predictors: np.ndarray  # int16 (n, TAPS): linear weights
    levels: int  # ranks are 0 to levels - 1
    background: int  # the most common rank
    hole: int  # `background` where that is a mask and says nothing of its neighbors, else OUTSIDE
    usual_rank: int
    usual_error: int  # in sixteenths of a rank, as are all errors and predictions


def aligned_zeros(count: int, dtype: type) -> np.ndarray:
    """Vector loads that straddle cache lines would take twice as long."""
    spare: np.ndarray = np.zeros(count + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:count]


def canvas_cells(shape: tuple[int, ...]) -> int:
    volumes, slices, rows, columns = shape
    return (volumes * slices + 1) * (rows + 2 * MARGIN) * (columns + 2 * MARGIN)


class Chunk(NamedTuple):
    canvas: np.ndarray  # int16
    shape: tuple[int, ...]  # (t, z, y, x)
    choices: np.ndarray  # uint8 (t, z): each slice's linear predictor


def ranks_of(chunk: Chunk) -> np.ndarray:
    """The part of the canvas that holds the chunk."""
    framed_slice = chunk.shape[2] + 2 * MARGIN, chunk.shape[3] + 2 * MARGIN
    framed = chunk.canvas.reshape(-1, *framed_slice)[:-1].reshape(*chunk.shape[:2], *framed_slice)
    return framed[:, :, MARGIN:-MARGIN, MARGIN:-MARGIN]


def new_chunk(shape: tuple[int, ...], choices: np.ndarray, ranks: np.ndarray | int) -> Chunk:
    chunk = Chunk(
        np.full(canvas_cells(shape), OUTSIDE, np.int16), shape, np.array(choices, np.uint8, order="C")
    )
    ranks_of(chunk)[...] = ranks
    return chunk


@inner
def cell_of(shape: tuple, t: int, z: int, y: int, x: int) -> int:
    return ((t * shape[1] + z) * (shape[2] + 2 * MARGIN) + y + MARGIN) * (shape[3] + 2 * MARGIN) + x + MARGIN


@kernel(_nrt=False)
def place_taps(taps: np.ndarray, shape: tuple, t: int, z: int, offsets: np.ndarray) -> None:
    """Fill `offsets` with the distance in the canvas from any voxel of slice (t, z) to each tap."""
    for i in range(len(taps)):
        to_t, to_z = t + taps[i, 0], z + taps[i, 1]
        if not (0 <= to_t < shape[0] and 0 <= to_z < shape[1]):
            to_t, to_z = shape[0], 0
        offsets[i] = cell_of(shape, to_t, to_z, taps[i, 2], taps[i, 3]) - cell_of(shape, t, z, 0, 0)


@inner
def is_present(rank: int, context: Context) -> bool:
    return (rank != OUTSIDE) & (rank != int16(context.hole))


@inner
def near_mean(ranks: np.ndarray, context: Context) -> tuple:
    """The mean rank of the near taps that are present, and their number."""
    total, count = int32(0), int32(0)
    for i in range(NEAR):
        present = is_present(ranks[i], context)
        total = int32(total + (ranks[i] if present else 0))
        count = int32(count + present)
    return (int32(total) // int32(count) if count else context.usual_rank), count
