"""What the network sees of one voxel's neighbors on a chunk's canvas."""

import numpy as np
from numba import int16, int32, uint64
from numba.cpython.unsafe.numbers import leading_zeros

from softvox.codec.predictive.context import (
    NEAR,
    ONE,
    OUTSIDE,
    SEEN,
    TAPS,
    WEIGHT_BITS,
    Context,
    inner,
    is_present,
    near_mean,
)

_INPUT_LIMIT = 32767


@inner
def is_quiet(canvas: np.ndarray, cell: int, offsets: np.ndarray, background: int) -> bool:
    """Whether every near tap is background or outside."""
    for i in range(NEAR):
        rank = canvas[uint64(cell + offsets[i])]
        if rank != background and rank != OUTSIDE:
            return False
    return True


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
