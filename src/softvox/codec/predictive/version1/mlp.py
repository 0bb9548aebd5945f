"""The predictive MLP in fixed point: 16-bit weights and activations, 32-bit sums that wrap around."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from softvox.codec.predictive.context import INPUTS, ONE, aligned_zeros, inner
from softvox.codec.predictive.network import Layer

UNITS = _FIRST, _SECOND = 64, 32
_LANES = 16  # layers are padded to a multiple of this many units


def pack(layers: list[Layer]) -> tuple:
    """Lay the weights out for `run`, as (pair of inputs, unit, input of the pair)."""
    packed = []
    for weights, shift in layers:
        padded = np.pad(weights, ((0, 0), (0, -weights.shape[1] % _LANES)))
        paired = padded[:-1].reshape(-1, 2, padded.shape[1]).transpose(0, 2, 1)
        aligned = aligned_zeros(paired.size, np.int16)
        aligned[:] = paired.ravel()
        packed.append((aligned, padded[-1].astype(np.int32) * ONE + (1 << shift >> 1), shift))
    return tuple(packed)


def _vector(bits: int, length: int = _LANES) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), length)


def _type_layer(typing: Any, layer: Any, values: Any, size: Any, units: Any, floor: Any) -> Any:
    """`values[:units] = clip((biases + values[:size] @ weights) >> shift, floor, 32767)`.

    Numba's own loops keep the sums in memory, which is several times slower than vector registers. This is
    plain LLVM, for any processor; on x86 a pair of inputs costs one instruction for 16 units.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def start_of(kind: Any, array: ir.Value) -> ir.Value:
            return context.make_array(kind)(context, builder, array).data

        def at(start: ir.Value, kind: ir.Type, index: int) -> ir.Value:
            return builder.gep(builder.bitcast(start, kind.as_pointer()), [ir.IntType(64)(index)])

        def pick(vector: ir.Value, lanes: Sequence[int]) -> ir.Value:
            return builder.shuffle_vector(vector, vector, _vector(32, len(lanes))(list(lanes)))

        def repeat(number: ir.Value) -> ir.Value:
            return pick(builder.bitcast(number, _vector(32, 1)), [0] * _LANES)

        weights, biases = (start_of(layer[i], builder.extract_value(arguments[0], i)) for i in (0, 1))
        shift = repeat(builder.trunc(builder.extract_value(arguments[0], 2), ir.IntType(32)))
        inputs, groups = start_of(values, arguments[1]), units.literal_value // _LANES
        narrow, wide = _vector(16, 2 * _LANES), _vector(32, 2 * _LANES)
        # Inputs that LLVM knew to be positive would be multiplied as 32-bit numbers, which is far slower.
        forget = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", side_effect=True)
        builder.call(forget, [], attrs=("nounwind",))
        sums = [builder.load(at(biases, _vector(32), group), align=4) for group in range(groups)]
        for index in range(size.literal_value // 2):
            pair = builder.load(at(inputs, ir.IntType(32), index), align=2)
            pairs = builder.sext(builder.bitcast(repeat(pair), narrow), wide)
            for group in range(groups):
                row = builder.load(at(weights, narrow, index * groups + group), align=2)
                products = builder.mul(builder.sext(row, wide), pairs)
                even, odd = (pick(products, range(first, 2 * _LANES, 2)) for first in (0, 1))
                sums[group] = builder.add(sums[group], builder.add(even, odd))
        for group in range(groups):
            result = builder.ashr(sums[group], shift)
            for beyond, bound in (("<", floor.literal_value), (">", 32767)):
                bounds = _vector(32)([bound] * _LANES)
                result = builder.select(builder.icmp_signed(beyond, result, bounds), bounds, result)
            builder.store(builder.trunc(result, _vector(16)), at(inputs, _vector(16), group), align=2)

    return types.void(layer, values, size, units, floor), generate


_apply: Any = intrinsic(prefer_literal=True)(_type_layer)


@inner
def run(network: tuple, values: np.ndarray) -> None:
    """Replace the inputs in `values` (int16) with the outputs. `network` comes from `pack`."""
    _apply(network[0], values, INPUTS, _FIRST, 0)
    _apply(network[1], values, _FIRST, _SECOND, 0)
    _apply(network[2], values, _SECOND, _LANES, -32767)
