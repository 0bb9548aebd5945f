"""The predictive MLP in fixed point, for sixteen voxels: 16-bit weights and values, 32-bit sums that wrap.

Its values lie in int32 arrays, as (pair of values, voxel).
"""

from typing import Any, NamedTuple

import numpy as np

from softvox.codec.predictive.context import ONE, inner
from softvox.codec.predictive.lanes import LANES, filled, pair_products, read, write

OUTPUTS = 3
MOST_UNITS = 64
_GROUP = 8  # units whose sums stay in registers


class Layer(NamedTuple):
    weights: np.ndarray  # int16 (inputs + 1, units); the last row is the biases
    shift: int  # the weights' fractional bits


def pack(layers: list[Layer]) -> tuple:
    """Lay the weights out for `run`, as (group, pair of inputs, unit of the group)."""
    packed = []
    for weights, shift in layers:
        inputs, spare = weights[:-1], -weights.shape[1] % _GROUP
        padded = np.pad(inputs, ((0, len(inputs) % 2), (0, spare))).astype(np.int32)
        pairs = padded[::2] & 0xFFFF | padded[1::2] << 16
        biases = np.pad(weights[-1], (0, spare)).astype(np.int32) * ONE + (1 << shift >> 1)
        packed.append(
            (pairs.reshape(len(pairs), -1, _GROUP).transpose(1, 0, 2).flatten(), biases, len(pairs), shift)
        )
    return tuple(packed)


@inner
def put_pair(values: np.ndarray, index: int, first: Any, second: Any) -> None:
    """The values `index`, which is even, and the next."""
    write(values, index * (LANES // 2), first & 0xFFFF | second << 16)


@inner
def _added(sums: tuple, weights: np.ndarray, at: int, pairs: Any) -> tuple:
    return sums[0] + pair_products(weights, at, pairs), sums[1] + pair_products(weights, at + 1, pairs)


@inner
def _apply(layer: tuple, source: np.ndarray, floor: int, target: np.ndarray) -> None:
    weights, biases, count, shift = layer
    for unit in range(0, len(biases), _GROUP):
        a, b = (
            (filled(biases[unit]), filled(biases[unit + 1])),
            (filled(biases[unit + 2]), filled(biases[unit + 3])),
        )
        c, d = (
            (filled(biases[unit + 4]), filled(biases[unit + 5])),
            (filled(biases[unit + 6]), filled(biases[unit + 7])),
        )
        for pair in range(count):
            pairs, at = read(source, pair * LANES), unit * count + pair * _GROUP
            a, b = _added(a, weights, at, pairs), _added(b, weights, at + 2, pairs)
            c, d = _added(c, weights, at + 4, pairs), _added(d, weights, at + 6, pairs)
        for n, (first, second) in enumerate((a, b, c, d)):
            put_pair(
                target,
                unit + 2 * n,
                min(max(first >> shift, floor), 32767),
                min(max(second >> shift, floor), 32767),
            )


@inner
def run(network: tuple, values: np.ndarray, spare: np.ndarray) -> tuple:
    """The outputs for the inputs in `values`, which are lost. `network` comes from `pack`."""
    _apply(network[0], values, 0, spare)
    _apply(network[1], spare, 0, values)
    _apply(network[2], values, -32767, spare)
    return read(spare, 0) << 16 >> 16, read(spare, 0) >> 16, read(spare, LANES) << 16 >> 16
