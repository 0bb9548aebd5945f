"""A 3×3×3 convolution by Winograd's F(2, 3) along each axis, after Lavin and Gray (2016).

A cube of eight cells takes 64 products where it would take 216. With the weights doubled along each axis all
of it is in whole numbers, so the sums are exactly those of `layer.apply`, as long as they stay below 2²⁸.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.layer import BLOCK, TILE_CELLS, WIDEST, Layer, blank
from softvox.jit import deferred, kernel
from softvox.simd import REGISTER_BYTES
from softvox.threads import share_out

LANES = REGISTER_BYTES // 2
_CUBES = 8  # at a time
_PLACES = 64
_LARGEST_INPUT = 4095  # eight of them must sum within 16 bits
transform_inputs = deferred("softvox.anatomy.engine.tile:transform_inputs")
multiply_place = deferred("softvox.anatomy.engine.tile:multiply_place")
transform_outputs = deferred("softvox.anatomy.engine.tile:transform_outputs")


def suits(layer: Layer) -> bool:
    return layer.width % (2 * BLOCK) == 0 and layer.weights.size == 27 * layer.width**2


@lru_cache(64)
def _transformed_weights(layer: Layer) -> NDArray:
    """As the layer's own, with its blocks for each place in turn."""
    blocks, pairs = len(layer.weights), layer.width // 2
    weights = np.moveaxis(layer.weights.reshape(blocks, 27, -1), 0, 1)
    for done in (1, 4, 16):
        a, b, c = np.moveaxis(weights.reshape(done, 3, -1), 1, 0)
        weights = blank(done * 4, a.shape[1])[:-1].reshape(done, 4, -1)
        first, plus, minus, last = np.moveaxis(weights, 1, 0)
        np.add(a, a, first), np.add(c, c, last), np.add(a, c, minus), np.add(minus, b, plus)
        minus -= b
    return weights.reshape(_PLACES * blocks, pairs, BLOCK, 2)


@kernel(_nrt=False)
def _run(inputs: tuple, outputs: tuple, terms: tuple, scratch: tuple, start: int, stop: int) -> None:
    (source, strides, corners, weights, is_left), (spread, products) = inputs, scratch
    width = source.shape[1]
    for group in range(start, stop):
        first, bits = group * _CUBES, 0
        count = min(_CUBES, len(corners) - first)
        for slot in range(count):
            for channel in range(0, width, LANES):
                bits |= transform_inputs((source, strides, spread), corners[first + slot], channel, slot)
        is_left[group] = bits > _LARGEST_INPUT
        if not is_left[group]:
            for place in range(_PLACES):
                for block in range(0, width // BLOCK, WIDEST):
                    for slot in range(0, count, TILE_CELLS):
                        multiply_place((spread, weights, products), place, slot, block)
            for slot in range(count):
                for block in range(width // BLOCK):
                    transform_outputs((products, *outputs), terms, slot, first + slot, block)


def convolve_cubes(
    layer: Layer,
    source: NDArray,
    strides: NDArray,
    corners: NDArray,
    targets: NDArray,
    output: NDArray,
) -> NDArray:
    """As `layer.apply`, of the source's positive part.

    Each cube reads 4×4×4 rows from its corner on, and has a row of eight `targets`. It returns those that it
    has left alone, because an input near them is too large.
    """
    if not source.shape[1] == output.shape[1] == layer.width:
        raise ValueError("the layer does not fit these arrays")
    is_left = np.zeros(-(-len(corners) // _CUBES), bool)
    inputs = source, strides, corners, _transformed_weights(layer), is_left
    outputs = layer.gain, layer.bias, targets.ravel(), output

    def work(parts: Iterator[slice]) -> None:
        size = _PLACES * layer.width + 2 * BLOCK  # so that the cubes do not compete for the same cache sets
        scratch = blank(_CUBES, size), blank(_CUBES, 2 * size).view(np.int32)
        for part in parts:
            _run(inputs, outputs, layer.terms(rectify=False), scratch, part.start, part.stop)

    share_out(work, len(is_left))
    return targets[np.repeat(is_left, _CUBES)[: len(targets)]].ravel()
