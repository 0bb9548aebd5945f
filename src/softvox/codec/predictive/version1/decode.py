"""One chunk's ranks, in raster order."""

import numpy as np

from softvox.codec.container import damaged
from softvox.codec.predictive import range_coder
from softvox.codec.predictive.context import (
    INPUTS,
    TAPS,
    Chunk,
    Context,
    aligned_zeros,
    cell_of,
    new_chunk,
    place_taps,
    ranks_of,
)
from softvox.codec.predictive.network import Layer
from softvox.codec.predictive.range_coder import BROKEN, code_flag, peek, take
from softvox.codec.predictive.version1 import mlp
from softvox.codec.predictive.version1.distribution import distribution_of, rank_owning, start_of
from softvox.codec.predictive.version1.features import describe, error_of, is_quiet, predict
from softvox.jit import kernel

# Adaptive flags: a row is blank, after one that was not and after one that was; a quiet voxel is background.
_QUIET = 2


@kernel(_nrt=False)
def _walk(chunk: Chunk, context: Context, layers: tuple, coder: tuple, scratch: tuple) -> bool:
    """Every index is in bounds whatever the stream holds."""
    canvas, shape, choices = chunk
    _, state, stream = coder
    errors, offsets, ranks, values, flags = scratch
    blank = 0
    for t in range(shape[0]):
        for z in range(shape[1]):
            place_taps(context.taps, shape, t, z, offsets)
            weights = context.predictors[choices[t, z]]
            for y in range(shape[2]):
                blank = code_flag(coder, flags, blank, False)
                if blank == BROKEN:
                    return False
                for x in range(0 if blank else shape[3]):
                    cell = cell_of(shape, t, z, y, x)
                    if is_quiet(canvas, cell, offsets, context.background):
                        skip = code_flag(coder, flags, _QUIET, False)
                        if skip == BROKEN:
                            return False
                        if skip:
                            continue
                    prediction, count = predict(canvas, cell, offsets, weights, context, ranks)
                    scale = describe(
                        errors, cell, offsets, ranks, prediction, count, context, shape, (t, z, y, x), values
                    )
                    mlp.run(layers, values)
                    odds = distribution_of(values, prediction, scale, context)
                    rank = rank_owning(peek(state), odds, context)
                    if not take(
                        state, stream, start_of(rank, odds, context), start_of(rank + 1, odds, context)
                    ):
                        return False
                    canvas[cell], errors[cell] = rank, error_of(rank, prediction, context)
    return True


def decode_ranks(
    coded: bytes | memoryview,
    shape: tuple[int, ...],
    choices: np.ndarray,
    context: Context,
    layers: list[Layer],
) -> np.ndarray:
    chunk, stream = (
        new_chunk(shape, choices, context.background),
        np.frombuffer(bytearray(coded) + bytes(range_coder.SPARE_BYTES), np.uint8),
    )
    state = np.array(range_coder.decoder_state(stream, 0, len(coded)))
    scratch = (
        np.zeros(len(chunk.canvas), np.int32),
        np.empty(TAPS, np.int64),
        aligned_zeros(TAPS, np.int16),
        aligned_zeros(INPUTS, np.int16),
        np.zeros((3, 2), np.int64),
    )
    if not (
        _walk(chunk, context, mlp.pack(layers), (True, state, stream), scratch)
        and range_coder.are_used_up(state)
    ):
        raise damaged("a chunk does not decode")
    return ranks_of(chunk)
