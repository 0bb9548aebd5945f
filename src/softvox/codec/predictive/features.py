"""What the network sees of the neighbors of sixteen voxels, as docs/svx-format.md specifies."""

from typing import Any

import numpy as np

from softvox.codec.predictive.context import NEAR, ONE, OUTSIDE, SEEN, TAPS, WEIGHT_BITS, Context, inner
from softvox.codec.predictive.lanes import (
    as_float,
    bits_of,
    counting_from,
    filled,
    read,
    to_bits,
    truncated,
    where,
)
from softvox.codec.predictive.network import put_pair
from softvox.codec.predictive.ring import LARGEST_ERROR, Ring
from softvox.simd import prefetch

_INPUT_LIMIT = 32767


@inner
def _tap(ring: Ring, cell: int, i: int) -> Any:
    return read(ring.ranks, cell + ring.offsets[i])


@inner
def _is_neither(ranks: Any, other: int) -> Any:
    return (ranks != OUTSIDE) & (ranks != other)


@inner
def unquiet(ring: Ring, cell: int, background: int) -> int:
    """A bit for each voxel with a near tap that is neither background nor outside."""
    found = _is_neither(_tap(ring, cell, 0), background)
    for i in range(1, NEAR):
        found |= _is_neither(_tap(ring, cell, i), background)
    return bits_of(found)


@inner
def predict(ring: Ring, cell: int, weights: np.ndarray, context: Context) -> tuple:
    """The linear predictions, and the numbers of near taps present."""
    total = count = linear = filled(0)
    for i in range(NEAR):
        ranks = _tap(ring, cell, i)
        is_present = _is_neither(ranks, context.hole)
        total, count = where(is_present, total + ranks, total), where(is_present, count + 1, count)
    base = where(count > 0, truncated(as_float(total) / as_float(max(count, 1))), context.usual_rank)
    for i in range(TAPS):
        ranks = _tap(ring, cell, i)
        prefetch(ring.ranks.ctypes.data + 2 * (cell + ring.offsets[i] + ring.ahead))
        linear += where(_is_neither(ranks, context.hole), (ranks - base) * weights[i], 0)
    return min(max(16 * base + (linear >> (WEIGHT_BITS - 4)), 0), 16 * (context.levels - 1)), count


@inner
def errors_of(ranks: Any, prediction: Any, context: Context) -> Any:
    miss = 16 * ranks - prediction
    return where(ranks != context.hole, min(max(miss, 0 - miss), LARGEST_ERROR), 0)


@inner
def _log(value: Any) -> Any:
    """log2 in 256ths, plus a constant, and linear between powers of two."""
    return to_bits(as_float(value)) >> 15


@inner
def _input(values: Any, factor: Any) -> Any:
    return truncated(min(max(as_float(values) * factor, -_INPUT_LIMIT), _INPUT_LIMIT))


@inner
def _difference(ranks: Any, prediction: Any, inverse: Any, hole: int) -> Any:
    return where(_is_neither(ranks, hole), _input(16 * ranks - prediction, inverse), 0)


@inner
def describe(
    ring: Ring,
    cell: int,
    prediction: Any,
    count: Any,
    context: Context,
    shape: tuple,
    place: tuple,
    inputs: np.ndarray,
) -> Any:
    """Fill `inputs` for the network, in units of the local size of the errors, and return that size."""
    near = far = filled(0)
    for i in range(NEAR):
        near += read(ring.errors, cell + ring.offsets[i])
        prefetch(ring.errors.ctypes.data + 2 * (cell + ring.offsets[i] + ring.ahead))
        prefetch(ring.errors.ctypes.data + 2 * (cell + ring.offsets[NEAR + i] + ring.ahead))
        far += read(ring.errors, cell + ring.offsets[NEAR + i])
    scale = truncated(as_float(near + context.usual_error) / as_float(count + 1)) + 4
    inverse = ONE / as_float(scale)
    for i in range(0, SEEN, 2):
        first = _difference(_tap(ring, cell, i), prediction, inverse, context.hole)
        put_pair(inputs, i, first, _difference(_tap(ring, cell, i + 1), prediction, inverse, context.hole))
    for i in range(0, NEAR, 2):
        first, second = (
            read(ring.errors, cell + ring.offsets[i]),
            read(ring.errors, cell + ring.offsets[i + 1]),
        )
        put_pair(inputs, SEEN + i, _input(first, inverse), _input(second, inverse))
        first = where(_is_neither(_tap(ring, cell, i), context.background), 0, ONE)
        put_pair(
            inputs,
            SEEN + NEAR + i,
            first,
            where(_is_neither(_tap(ring, cell, i + 1), context.background), 0, ONE),
        )
    (t, z, diagonal, first_y), rest = place, SEEN + 2 * NEAR
    log_scale, y = _log(scale), counting_from(first_y)
    put_pair(
        inputs, rest, log_scale - _log(filled(context.usual_error + 4)), _log((far >> 4) + 4) - log_scale
    )
    level = _log(prediction + 16) - _log(filled(16 * context.usual_rank + 16))
    put_pair(
        inputs,
        rest + 2,
        level,
        _input(prediction, ONE // 4 / as_float(filled(context.usual_rank + 1))) - 4 * ONE,
    )
    put_pair(inputs, rest + 4, filled(ONE * (z == 0)), filled(ONE // (t + 1) * (shape[0] > 1)))
    down, across = 4 * ONE / as_float(filled(shape[2])), 4 * ONE / as_float(filled(shape[3]))
    put_pair(inputs, rest + 6, _input(y, down) - 2 * ONE, _input(diagonal - 2 * y, across) - 2 * ONE)
    return scale
