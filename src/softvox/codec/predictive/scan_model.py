"""Everything that the predictive mode learns from a scan: fitting it, storing it, reading it back."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from softvox.codec.container import Reader, damaged, numbers, planes, signed_planes
from softvox.codec.levels import MAX_LEVELS, Levels, find_levels, read_table, write_table
from softvox.codec.predictive.chunks import Box, shape_of
from softvox.codec.predictive.context import (
    INPUTS,
    MARGIN,
    OUTSIDE,
    TAPS,
    Chunk,
    Context,
    new_chunk,
    ranks_of,
)
from softvox.codec.predictive.fit_linear import assign_predictors, fit_context
from softvox.codec.predictive.fit_mlp import WANTED_SAMPLES, fit_network
from softvox.codec.predictive.network import MOST_UNITS, OUTPUTS, Layer
from softvox.codec.predictive.samples import network_samples
from softvox.threads import thread_map

_MOST_TRAINING_CHUNKS = 8
_UNITS_OF_VERSION_1 = [64, 32]


@dataclass(frozen=True)
class Model:
    levels: Levels
    context: Context
    layers: list[Layer]
    choices: np.ndarray  # uint8 (t, z): each slice's linear predictor


def fit_model(words: np.ndarray, kind: str, boxes: list[Box]) -> Model | None:
    """Fit to a bounded sample of the grid `words`. None if that sample gives nothing to learn."""
    levels = find_levels(words, kind)
    order = np.random.default_rng(0).permutation(len(boxes))
    sampled = [boxes[index] for index in sorted(order[:_MOST_TRAINING_CHUNKS])]
    unassigned = np.zeros(words.shape[:2], np.uint8)

    def load(box: Box) -> tuple[Chunk, np.ndarray]:
        chunk = new_chunk(shape_of(box), unassigned[box[:2]], levels.ranks(words[box]))
        return chunk, np.bincount(ranks_of(chunk).ravel(), minlength=len(levels.table))

    chunks, counts_by_chunk = zip(*thread_map(load, sampled), strict=True)
    counts = np.sum(counts_by_chunk, axis=0)
    foreground, scale_up = int(counts.sum() - counts.max()), words.size / counts.sum()
    if not foreground:
        return None
    choices = assign_predictors(
        words.shape, shape_of(boxes[0]), foreground * scale_up, len(sampled) == len(boxes)
    )
    for chunk, box in zip(chunks, sampled, strict=True):
        chunk.choices[:] = choices[box[:2]]
    context = fit_context(list(chunks), counts, int(choices.max()) + 1)

    effort = 1 / 3 if levels.low_bits else 1  # low bits are then most of the file, and no network helps them
    every = max(round(foreground / WANTED_SAMPLES / effort), 1)
    samples = network_samples(list(chunks), context, every, most=4 * WANTED_SAMPLES)
    layers = fit_network(samples, context, len(samples.rows) * every * scale_up, effort)
    return Model(levels, context, layers, choices)


def write_model(model: Model) -> bytes:
    context = model.context
    fields = [
        numbers(context.levels, model.levels.low_bits, context.background, context.hole != OUTSIDE),
        numbers(context.usual_rank, context.usual_error, len(context.predictors)),
        write_table(model.levels.table),
        signed_planes(context.taps.astype(np.int16)),
        signed_planes(context.predictors),
        planes(model.choices),
        numbers(*(layer.weights.shape[1] for layer in model.layers[:-1])),
        *(numbers(layer.shift) + signed_planes(layer.weights) for layer in model.layers),
    ]
    return b"".join(fields)


def read_model(reader: Reader, grid: tuple[int, ...], itemsize: int, version: int) -> Model:
    """Read a model, and check every number that the kernels will use as an index or a divisor."""
    levels = reader.number("number of levels", 1, MAX_LEVELS)
    low_bits = reader.number("number of low bits", 0, 8 * itemsize - 1)
    background = reader.number("background", 0, levels - 1)
    hole = background if reader.number("mask flag", 0, 1) else OUTSIDE
    usual_rank = reader.number("usual rank", 0, levels - 1)
    usual_error = reader.number("usual error", 0, 16 * levels)
    predictor_count = reader.number("number of predictors", 1, 256)
    table = read_table(reader, levels, itemsize)
    if int(table.max()) >> (8 * itemsize - low_bits):
        raise damaged("a level is too large for its data type")
    taps = reader.signed_planes((TAPS, 4)).astype(np.int64)
    order = taps if version == 1 else np.c_[taps[:, :2], 2 * taps[:, 2] + taps[:, 3]]
    if np.abs(taps[:, 2:]).max() > MARGIN or max(order.tolist()) >= [0] * order.shape[1]:
        raise damaged("a tap is out of reach")
    predictors = reader.signed_planes((predictor_count, TAPS))
    choices = reader.planes(grid[:2], 1)
    if choices.max(initial=0) >= predictor_count:
        raise damaged("a slice has no predictor")
    layers = []
    hidden = (
        _UNITS_OF_VERSION_1
        if version == 1
        else [reader.number("number of units", 1, MOST_UNITS) for _ in range(2)]
    )
    for inputs, units in pairwise([INPUTS, *hidden, OUTPUTS]):
        shift = reader.number("weights' precision", 0, 15)
        layers.append(Layer(reader.signed_planes((inputs + 1, units)), shift))
    context = Context(taps, predictors, levels, background, hole, usual_rank, usual_error)
    return Model(Levels(table, low_bits), context, layers, choices)
