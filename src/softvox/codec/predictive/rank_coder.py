"""Coding one chunk of ranks, a diagonal at a time.

Encoder, decoder and the drawing of training samples are one loop, so that they cannot drift apart.
"""

from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import uint64

from softvox.codec.container import damaged
from softvox.codec.predictive import network, range_coder
from softvox.codec.predictive.context import INPUTS, Context, aligned_zeros, inner
from softvox.codec.predictive.features import describe, errors_of, predict, unquiet
from softvox.codec.predictive.lanes import (
    LANES,
    bits_of,
    counting_from,
    filled,
    read,
    trailing_zeros,
    where,
    write,
)
from softvox.codec.predictive.odds import odds_of, ranks_owning, start_of
from softvox.codec.predictive.range_coder import BROKEN, TOTAL, code_flag, peek, put, take
from softvox.codec.predictive.ring import Ring, diagonals_of, new_ring, ring_cell, turn_to
from softvox.jit import kernel

# The first coder has the adaptive flags: a diagonal has strays, after one with none and after one with some;
# and a quiet voxel of such a diagonal is one. The others have the ranks, by row.
_STRAY = 2
_ALL = (1 << LANES) - 1
_SIZES = np.dtype("<u4")
_FIRST, _SECOND, _THIRD = 0, LANES, 2 * LANES


class Mode(IntEnum):
    ENCODE = 0
    DECODE = 1
    SAMPLE = 2


class Tray(NamedTuple):
    """Where samples go."""

    inputs: np.ndarray  # int32 (n, pairs of inputs)
    facts: np.ndarray  # int32 (n, 3): rank, linear prediction, scale
    gaps: np.ndarray  # how many blocks to pass over after each that is taken
    counts: np.ndarray  # of the rows that are filled, the blocks that were taken, and those still to pass


class _Work(NamedTuple):
    mode: int
    ranks: np.ndarray  # int16 (t, z, y, x)
    choices: np.ndarray
    ring: Ring
    states: np.ndarray  # of the range coders
    stream: np.ndarray
    flags: np.ndarray
    wanted: np.ndarray  # for each sixteen rows of a diagonal, a bit for those that the network codes
    values: np.ndarray
    spare: np.ndarray
    tray: Tray


@inner
def _begin_diagonal(
    work: _Work, context: Context, plane: np.ndarray, cell: int, rows: tuple, diagonal: int, had_strays: int
) -> int:
    """Fill it, and settle which of its voxels are `wanted`. Returns whether it has strays, or `BROKEN`."""
    (first, end), ring, background, has_strays = rows, work.ring, context.background, False
    for y in range(first, end):
        ring.ranks[uint64(cell + y)], ring.errors[uint64(cell + y)] = (
            plane[uint64(y), uint64(diagonal - 2 * y)],
            0,
        )
    blocks = (end - first + LANES - 1) // LANES
    for block in range(blocks):
        y = first + block * LANES
        within = _ALL >> max(y + LANES - end, 0)
        work.wanted[block] = unquiet(ring, cell + y, background) & within
        has_strays |= bits_of(read(ring.ranks, cell + y) != background) & within & ~work.wanted[block] != 0
    work.wanted[blocks] = 0
    coder = work.mode == Mode.DECODE, work.states[0], work.stream
    found = (
        int(has_strays) if work.mode == Mode.SAMPLE else code_flag(coder, work.flags, had_strays, has_strays)
    )
    for n in range(end - first if found == 1 else 0):
        if not work.wanted[n // LANES] >> n % LANES & 1:
            is_stray = ring.ranks[cell + first + n] != background
            stray = (
                int(is_stray) if work.mode == Mode.SAMPLE else code_flag(coder, work.flags, _STRAY, is_stray)
            )
            if stray == BROKEN:
                return BROKEN
            work.wanted[n // LANES] |= stray << n % LANES
    return found


@inner
def _take_samples(work: _Work, wanted: int) -> None:
    inputs, facts, gaps, counts = work.tray
    for lane in range(LANES):
        if wanted >> lane & 1 and counts[0] < len(facts):
            for pair in range(INPUTS // 2):
                inputs[counts[0], pair] = work.values[pair * LANES + lane]
            for fact in range(3):
                facts[counts[0], fact] = work.spare[fact * LANES + lane]
            counts[0] += 1
    counts[1], counts[2] = counts[1] + 1, gaps[counts[1] % len(gaps)]


@inner
def _code_block(work: _Work, context: Context, layers: tuple, cell: int, place: tuple, wanted: int) -> bool:
    """The `wanted` ones of sixteen voxels of a diagonal."""
    ring, spare, (t, z, diagonal, y) = work.ring, work.spare, place
    ranks = read(ring.ranks, cell)
    prediction, count = predict(ring, cell, context.predictors[work.choices[t, z]], context)
    work.tray.counts[2] -= 1
    if work.mode != Mode.SAMPLE or work.tray.counts[2] < 0:
        scale = describe(ring, cell, prediction, count, context, work.ranks.shape, place, work.values)
        if work.mode == Mode.SAMPLE:
            for fact, lanes in enumerate((ranks, prediction, scale)):
                write(spare, fact * LANES, lanes)
            _take_samples(work, wanted)
        else:
            odds = odds_of(network.run(layers, work.values, spare), prediction, scale, context)
            if work.mode == Mode.DECODE:
                for lane in range(LANES):
                    spare[lane] = min(peek(work.states[uint64(1 + (y + lane) % LANES)]), TOTAL - 1)
                ranks, start, end = ranks_owning(read(spare, _FIRST), wanted, odds, context)
            else:
                start, end = start_of(ranks, odds, context), start_of(ranks + 1, odds, context)
            for row, lanes in enumerate((ranks, start, end)):
                write(spare, row * LANES, lanes)
            left = wanted
            while left:
                lane, left = trailing_zeros(left), left & (left - 1)
                state, at = work.states[uint64(1 + (y + lane) % LANES)], uint64(lane)
                low, high = spare[uint64(_SECOND + lane)], spare[uint64(_THIRD + lane)]
                if work.mode == Mode.ENCODE:
                    put(state, work.stream, low, high)
                elif take(state, work.stream, low, high):
                    work.ranks[uint64(t), uint64(z), uint64(y + lane), uint64(diagonal - 2 * (y + lane))] = (
                        spare[at]
                    )
                else:
                    return False
    is_wanted = (filled(wanted) >> counting_from(0) & 1) == 1
    write(ring.ranks, cell, where(is_wanted, ranks, read(ring.ranks, cell)))
    write(ring.errors, cell, where(is_wanted, errors_of(ranks, prediction, context), read(ring.errors, cell)))
    return True


@kernel(_nrt=False)
def _walk(work: _Work, context: Context, layers: tuple) -> bool:
    """Every index is in bounds whatever the stream holds."""
    shape, has_strays = work.ranks.shape, 0
    for t in range(shape[0]):
        for z in range(shape[1]):
            slot, plane = turn_to(work.ring, context.taps, shape, t, z), work.ranks[t, z]
            for diagonal in range(diagonals_of(shape)):
                first, end = max((diagonal - shape[3] + 2) // 2, 0), min(diagonal // 2 + 1, shape[2])
                cell = ring_cell(shape, slot, diagonal, 0)
                has_strays = _begin_diagonal(work, context, plane, cell, (first, end), diagonal, has_strays)
                if has_strays == BROKEN:
                    return False
                n = 0
                while n < end - first:
                    wanted = (
                        work.wanted[uint64(n // LANES)] | work.wanted[uint64(n // LANES + 1)] << LANES
                    ) >> n % LANES & _ALL
                    if not wanted & 1:  # a block starts at a wanted voxel, so that few of its lanes idle
                        n += trailing_zeros(wanted | _ALL + 1)
                    elif _code_block(
                        work, context, layers, cell + first + n, (t, z, diagonal, first + n), wanted
                    ):
                        n += LANES
                    else:
                        return False
    return True


def _run(
    mode: Mode,
    ranks: np.ndarray,
    choices: np.ndarray,
    context: Context,
    layers: list[network.Layer],
    states: np.ndarray,
    stream: np.ndarray,
    tray: Tray | None = None,
) -> bool:
    work = _Work(
        int(mode),
        ranks,
        np.array(choices, np.uint8, order="C"),
        new_ring(ranks.shape, context.taps),
        states,
        stream,
        np.zeros((3, 2), np.int64),
        np.zeros(ranks.shape[2] // LANES + 2, np.int64),
        aligned_zeros(INPUTS // 2 * LANES, np.int32),
        aligned_zeros(INPUTS // 2 * LANES, np.int32),
        tray or new_tray(0, np.zeros(1, np.int64)),
    )
    return _walk(work, context, network.pack(layers))


def new_tray(rows: int, gaps: np.ndarray) -> Tray:
    return Tray(
        np.empty((rows, INPUTS // 2), np.int32), np.empty((rows, 3), np.int32), gaps, np.zeros(3, np.int64)
    )


def sample_ranks(ranks: np.ndarray, choices: np.ndarray, context: Context, tray: Tray) -> None:
    unused = [network.Layer(np.zeros((2, 1), np.int16), 0)] * 3
    _run(
        Mode.SAMPLE, ranks, choices, context, unused, np.zeros((1, 4), np.int64), np.zeros(0, np.uint8), tray
    )


def _coders(shape: tuple[int, ...]) -> int:
    return 1 + min(shape[2], LANES)


def encode_ranks(
    ranks: np.ndarray, choices: np.ndarray, context: Context, layers: list[network.Layer]
) -> bytes:
    # A symbol takes at most three bytes. Pages never written cost no memory.
    volumes, slices, rows, columns = ranks.shape
    flags, symbols = (
        3 * volumes * slices * each
        for each in (rows * (columns + 2) + columns, columns * (rows // LANES + 1))
    )
    starts = [0, *(flags + symbols * lane for lane in range(LANES))]
    states, stream = (
        np.array(list(map(range_coder.encoder_state, starts))),
        np.empty(flags + LANES * symbols, np.uint8),
    )
    _run(Mode.ENCODE, ranks, choices, context, layers, states, stream)
    parts = [
        range_coder.finish(states[coder], stream, starts[coder]) for coder in range(_coders(ranks.shape))
    ]
    return b"".join([np.array(list(map(len, parts)), _SIZES).tobytes(), *parts])


def decode_ranks(
    coded: bytes | memoryview,
    shape: tuple[int, ...],
    choices: np.ndarray,
    context: Context,
    layers: list[network.Layer],
) -> np.ndarray:
    start = _coders(shape) * _SIZES.itemsize
    ends = np.cumsum(
        [start, *np.frombuffer(bytes(coded[:start]).ljust(start, b"\0"), _SIZES).tolist()]
    ).tolist()
    if ends[-1] == len(coded):
        stream = np.frombuffer(bytearray(coded) + bytes(range_coder.SPARE_BYTES), np.uint8)
        found = [range_coder.decoder_state(stream, *pair) for pair in pairwise(ends)]
        states, ranks = (
            np.array(found + found[:1] * (1 + LANES - len(found))),
            np.full(shape, context.background, np.int16),
        )
        if _run(Mode.DECODE, ranks, choices, context, layers, states, stream) and range_coder.are_used_up(
            states[: len(found)]
        ):
            return ranks
    raise damaged("a chunk does not decode")
