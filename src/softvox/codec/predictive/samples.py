"""Drawing training samples from chunks, through the same code that the coder runs."""

from math import prod
from typing import NamedTuple

import numpy as np

from softvox.codec.predictive.context import (
    INPUTS,
    TAPS,
    Chunk,
    Context,
    cell_of,
    describe,
    error_of,
    is_present,
    is_quiet,
    near_mean,
    place_taps,
    predict,
)
from softvox.jit import kernel
from softvox.threads import thread_map

_GAPS = 4096


class Samples(NamedTuple):
    inputs: np.ndarray  # int16 (n, INPUTS)
    facts: np.ndarray  # int32 (n, 3): rank, linear prediction, scale
    rows: np.ndarray  # the rows that are filled, in random order


@kernel()
def differences_at(chunk: Chunk, context: Context, places: np.ndarray) -> np.ndarray:
    """For each (t, z, y, x), sorted by slice: what the linear weights multiply, and last, their target."""
    canvas, shape, _ = chunk
    taps = len(context.taps)
    offsets, ranks = np.empty(taps, np.int64), np.empty(taps, np.int16)
    table = np.empty((len(places), taps + 1), np.float32)
    for row in range(len(places)):
        t, z, y, x = places[row, 0], places[row, 1], places[row, 2], places[row, 3]
        if row == 0 or t != places[row - 1, 0] or z != places[row - 1, 1]:
            place_taps(context.taps, shape, t, z, offsets)
        cell = cell_of(shape, t, z, y, x)
        for i in range(taps):
            ranks[i] = canvas[np.uint64(cell + offsets[i])]
        base, _ = near_mean(ranks, context)
        for i in range(taps):
            table[row, i] = ranks[i] - base if is_present(ranks[i], context) else 0
        table[row, taps] = canvas[cell] - base
    return table


@kernel(_nrt=False)
def _walk(
    chunk: Chunk, context: Context, gaps: np.ndarray, scratch: tuple, inputs: np.ndarray, facts: np.ndarray
) -> int:
    canvas, shape, choices = chunk
    errors, offsets, ranks = scratch
    taken, wait = 0, 0
    for t in range(shape[0]):
        for z in range(shape[1]):
            place_taps(context.taps, shape, t, z, offsets)
            weights = context.predictors[choices[t, z]]
            for y in range(shape[2]):
                for x in range(shape[3]):
                    cell = cell_of(shape, t, z, y, x)
                    rank = canvas[cell]
                    if rank == context.background and is_quiet(canvas, cell, offsets, context.background):
                        continue
                    prediction, count = predict(canvas, cell, offsets, weights, context, ranks)
                    errors[cell] = error_of(rank, prediction, context)
                    wait -= 1
                    if wait < 0 and taken < len(facts):
                        place, row = (t, z, y, x), inputs[taken]
                        scale = describe(
                            errors, cell, offsets, ranks, prediction, count, context, shape, place, row
                        )
                        facts[taken, 0], facts[taken, 1], facts[taken, 2] = rank, prediction, scale
                        taken, wait = taken + 1, gaps[taken % _GAPS]
    return taken


def network_samples(chunks: list[Chunk], context: Context, every: int, most: int) -> Samples:
    """About one in `every` of the voxels that the network codes, and at most `most`."""
    # Each chunk has room for the most that it could give. Rows never written cost no memory.
    starts = np.cumsum([0] + [min(prod(chunk.shape) // every + 1, most // len(chunks)) for chunk in chunks])
    inputs, facts = np.empty((starts[-1], INPUTS), np.int16), np.empty((starts[-1], 3), np.int32)
    gaps = np.random.default_rng(0).integers(2 * every - 1, size=_GAPS)

    def fill(index: int) -> np.ndarray:
        chunk, room = chunks[index], slice(starts[index], starts[index + 1])
        scratch = np.zeros(len(chunk.canvas), np.int32), np.empty(TAPS, np.int64), np.empty(TAPS, np.int16)
        return room.start + np.arange(_walk(chunk, context, gaps, scratch, inputs[room], facts[room]))

    rows = np.concatenate(thread_map(fill, range(len(chunks))))
    return Samples(inputs, facts, np.random.default_rng(0).permutation(rows))
