"""Coding one chunk of ranks. Encoder and decoder are one loop, so that they cannot drift apart."""

import numpy as np

from softvox.codec.container import damaged
from softvox.codec.predictive import mlp, range_coder
from softvox.codec.predictive.context import (
    INPUTS,
    TAPS,
    Chunk,
    Context,
    cell_of,
    describe,
    error_of,
    inner,
    is_quiet,
    place_taps,
    predict,
)
from softvox.codec.predictive.distribution import distribution_of, rank_owning, start_of
from softvox.codec.predictive.range_coder import TOTAL, is_below, peek, put, take
from softvox.jit import kernel

# Adaptive flags: a row is blank, after one that was not and after one that was; a quiet voxel is background.
_QUIET = 2
_SLOWEST_RATE = 4096
_BROKEN = -1


@inner
def _code_flag(coder: tuple, flags: np.ndarray, which: int, value: bool) -> int:
    """Encode `value`, or decode one, and return it. `flags[which]` holds the counts of 0 and of 1."""
    decoding, state, stream = coder
    zeros, ones = flags[which, 0], flags[which, 1]
    split = TOTAL // 256 * (2 * zeros + 1) // (2 * (zeros + ones) + 2) * 256 + 128
    if decoding:
        value = not is_below(state, split)
    start, end = (split, TOTAL) if value else (0, split)
    if not decoding:
        put(state, stream, start, end)
    elif not take(state, stream, start, end):
        return _BROKEN
    zeros, ones = zeros + (not value), ones + value
    halve = zeros + ones >= _SLOWEST_RATE
    flags[which, 0], flags[which, 1] = zeros >> halve, ones >> halve
    return int(value)


@inner
def _is_blank(canvas: np.ndarray, first: int, length: int, background: int) -> bool:
    others = False
    for x in range(length):
        others |= canvas[np.uint64(first + x)] != np.int16(background)
    return not others


@kernel(_nrt=False)
def _walk(chunk: Chunk, context: Context, layers: tuple, coder: tuple, scratch: tuple) -> bool:
    """Code the chunk in raster order. Every index is in bounds whatever the stream holds."""
    canvas, shape, choices = chunk
    decoding, state, stream = coder
    errors, offsets, ranks, values, flags = scratch
    background, blank = context.background, 0
    for t in range(shape[0]):
        for z in range(shape[1]):
            place_taps(context.taps, shape, t, z, offsets)
            weights = context.predictors[choices[t, z]]
            for y in range(shape[2]):
                first = cell_of(shape, t, z, y, 0)
                blank = _code_flag(coder, flags, blank, _is_blank(canvas, first, shape[3], background))
                if blank == _BROKEN:
                    return False
                for x in range(0 if blank else shape[3]):
                    cell = first + x
                    rank = np.int64(canvas[cell])
                    if is_quiet(canvas, cell, offsets, background):
                        skip = _code_flag(coder, flags, _QUIET, rank == background)
                        if skip == _BROKEN:
                            return False
                        if skip:
                            continue
                    prediction, count = predict(canvas, cell, offsets, weights, context, ranks)
                    place = (t, z, y, x)
                    scale = describe(
                        errors, cell, offsets, ranks, prediction, count, context, shape, place, values
                    )
                    mlp.run(layers, values)
                    odds = distribution_of(values, prediction, scale, context)
                    if decoding:
                        rank = rank_owning(peek(state), odds, context)
                    start, end = start_of(rank, odds, context), start_of(rank + 1, odds, context)
                    if not decoding:
                        put(state, stream, start, end)
                    elif not take(state, stream, start, end):
                        return False
                    canvas[cell], errors[cell] = rank, error_of(rank, prediction, context)
    return True


def _code(chunk: Chunk, context: Context, layers: list[mlp.Layer], coder: tuple) -> bool:
    scratch = (
        np.zeros(len(chunk.canvas), np.int32),
        np.empty(TAPS, np.int64),
        np.empty(TAPS, np.int16),
        np.empty(INPUTS, np.int16),
        np.zeros((3, 2), np.int64),
    )
    return _walk(chunk, context, mlp.pack(layers), coder, scratch)


def encode_ranks(chunk: Chunk, context: Context, layers: list[mlp.Layer]) -> bytes:
    # At most two symbols a voxel and one a row, of three bytes each. Pages never written cost no memory.
    state, stream = range_coder.encoder_state(), np.empty(6 * len(chunk.canvas), np.uint8)
    _code(chunk, context, layers, (False, state, stream))
    return range_coder.finish(state, stream)


def decode_ranks(coded: memoryview, chunk: Chunk, context: Context, layers: list[mlp.Layer]) -> None:
    """Decode into `chunk`, which must come filled with the background."""
    stream = np.frombuffer(coded, np.uint8).copy()  # writable, as in encoding, or Numba would compile again
    state = range_coder.decoder_state(stream)
    if not _code(chunk, context, layers, (True, state, stream)) or state[range_coder.POSITION] != len(stream):
        raise damaged("a chunk does not decode")
