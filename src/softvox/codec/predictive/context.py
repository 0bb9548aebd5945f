"""What the network sees of a voxel's neighbors. Integer arithmetic only, as docs/svx-format.md specifies.

A chunk's ranks lie in one flat *canvas*: its slices one after another, each framed by `MARGIN` cells of
`OUTSIDE`, and then one slice that is all `OUTSIDE`. So a tap is a fixed offset, and needs no bounds check.
"""

from typing import NamedTuple

import numpy as np
from numba import int16, int32, uint64
from numba.cpython.unsafe.numbers import leading_zeros

from softvox.jit import kernel

TAPS = 64  # the neighbors of the linear prediction
SEEN = 32  # the first taps, whose values go to the network
NEAR = 16  # the first taps, whose errors and background flags go to it too
INPUTS = SEEN + 2 * NEAR + 8
MARGIN = 6
OUTSIDE = -1
ONE = 256  # 1.0 in the network's fixed point
WEIGHT_BITS = 10  # fractional bits of a linear weight
_INPUT_LIMIT = 32767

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
def is_quiet(canvas: np.ndarray, cell: int, offsets: np.ndarray, background: int) -> bool:
    """Whether every near tap is background or outside."""
    for i in range(NEAR):
        rank = canvas[uint64(cell + offsets[i])]
        if rank != background and rank != OUTSIDE:
            return False
    return True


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


@inner
def predict(
    canvas: np.ndarray,
    cell: int,
    offsets: np.ndarray,
    weights: np.ndarray,
    context: Context,
    ranks: np.ndarray,
) -> tuple[int, int]:
    """The linear prediction, and the number of near taps present. Leaves the taps' ranks in `ranks`."""
    for i in range(TAPS):
        ranks[i] = canvas[uint64(cell + offsets[i])]
    base, count = near_mean(ranks, context)
    total = int32(0)
    for i in range(TAPS):
        difference = int16(ranks[i] - base) if is_present(ranks[i], context) else int16(0)
        total = int32(total + difference * weights[i])
    return min(max(16 * base + (total >> (WEIGHT_BITS - 4)), 0), 16 * (context.levels - 1)), count


@inner
def error_of(rank: int, prediction: int, context: Context) -> int:
    return abs(16 * rank - prediction) if rank != context.hole else 0


@inner
def log2(value: int) -> int:
    """log2 of a positive number in 256ths, linear between powers of two."""
    octave = 63 - leading_zeros(value)  # type: ignore[call-arg]
    return ((octave - 1) << 8) + ((value << 8) >> octave)


@inner
def describe(
    errors: np.ndarray,
    cell: int,
    offsets: np.ndarray,
    ranks: np.ndarray,
    prediction: int,
    count: int,
    context: Context,
    shape: tuple,
    place: tuple,
    inputs: np.ndarray,
) -> int:
    """Fill `inputs` for the network, in units of the local size of the errors, and return that size."""
    near, far = 0, 0
    for i in range(NEAR):
        near += errors[uint64(cell + offsets[i])]
        far += errors[uint64(cell + offsets[NEAR + i])]
    scale = (near + context.usual_error) // (count + 1) + 4
    inverse = (ONE << 20) // scale
    for i in range(SEEN):
        difference = int32(16 * ranks[i] - prediction) if is_present(ranks[i], context) else int32(0)
        inputs[i] = min(max((difference * int32(inverse)) >> 20, -_INPUT_LIMIT), _INPUT_LIMIT)
    for i in range(NEAR):
        inputs[SEEN + i] = (errors[uint64(cell + offsets[i])] * inverse) >> 20
    for i in range(NEAR):
        empty = (ranks[i] == int16(context.background)) | (ranks[i] == OUTSIDE)
        inputs[SEEN + NEAR + i] = ONE if empty else 0
    t, z, y, x = place
    rest = SEEN + 2 * NEAR
    log_scale, log_usual = log2(scale), log2(context.usual_error + 4)
    inputs[rest] = log_scale - log_usual
    inputs[rest + 1] = log2(far // NEAR + 4) - log_scale
    inputs[rest + 2] = log2(prediction + 16) - log2(16 * context.usual_rank + 16)
    inputs[rest + 3] = min(prediction * (ONE // 4) // (context.usual_rank + 1), _INPUT_LIMIT) - 4 * ONE
    inputs[rest + 4] = ONE if z == 0 else 0
    inputs[rest + 5] = ONE // (t + 1) if shape[0] > 1 else 0
    inputs[rest + 6] = 4 * ONE * y // shape[2] - 2 * ONE
    inputs[rest + 7] = 4 * ONE * x // shape[3] - 2 * ONE
    return scale
