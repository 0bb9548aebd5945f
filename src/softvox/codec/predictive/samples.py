"""Drawing training samples from chunks, through the same code that the coder runs."""

from typing import NamedTuple

import numpy as np

from softvox.codec.predictive.context import (
    Chunk,
    Context,
    cell_of,
    is_present,
    near_mean,
    place_taps,
    ranks_of,
)
from softvox.codec.predictive.rank_coder import Tray, new_tray, sample_ranks
from softvox.jit import kernel
from softvox.threads import thread_map

_GAPS = 4096


class Samples(NamedTuple):
    inputs: np.ndarray  # int16 (n, INPUTS)
    facts: np.ndarray  # int32 (n, 3): rank, linear prediction, scale
    rows: np.ndarray  # those that are filled, in random order


def differences_at(chunk: Chunk, context: Context, places: np.ndarray) -> np.ndarray:
    """For each (t, z, y, x), sorted by slice: what the linear weights multiply, and last, their target."""
    table = np.empty((len(places), len(context.taps) + 1), np.float32)
    _fill_differences(chunk, context, places, table)
    return table


@kernel()
def _fill_differences(chunk: Chunk, context: Context, places: np.ndarray, table: np.ndarray) -> None:
    canvas, shape, _ = chunk
    taps = len(context.taps)
    offsets, ranks = np.empty(taps, np.int64), np.empty(taps, np.int16)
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


def network_samples(chunks: list[Chunk], context: Context, every: int, most: int) -> Samples:
    """About one in `every` of the voxels that the network codes, and at most `most`."""
    gaps = np.random.default_rng(0).integers(2 * every - 1, size=_GAPS)

    room = most // len(chunks)
    whole = new_tray(room * len(chunks), gaps)  # rows never written cost no memory

    def fill(number: int) -> np.ndarray:
        chunk, own = chunks[number], slice(number * room, (number + 1) * room)
        tray = Tray(whole.inputs[own], whole.facts[own], gaps, whole.counts.copy())
        sample_ranks(np.ascontiguousarray(ranks_of(chunk)), chunk.choices, context, tray)
        return own.start + np.arange(tray.counts[0])

    rows = np.concatenate(thread_map(fill, range(len(chunks))))
    return Samples(whole.inputs.view(np.int16), whole.facts, np.random.default_rng(0).permutation(rows))
