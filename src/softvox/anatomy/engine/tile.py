"""The innermost loop of every layer: a few cells by one or two blocks of channels, summed in registers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from softvox.anatomy.engine.layer import BLOCK, TILE_CELLS
from softvox.simd_intrinsics import intrinsic, repeat, shuffle

_I16, _I32, _I64 = (ir.IntType(bits) for bits in (16, 32, 64))
_SHORTS, _SUMS, _FLOATS = (ir.VectorType(element, BLOCK) for element in (_I16, _I32, ir.FloatType()))
_PAIRS = ir.VectorType(_I16, 2 * BLOCK)


def _pair_products(builder: Any, left: Any, right: Any) -> Any:
    """The sums of neighboring lanes' products. LLVM makes one instruction of this on x86."""
    wide = ir.VectorType(_I32, 2 * BLOCK)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    even, odd = (shuffle(builder, products, products, range(first, 2 * BLOCK, 2)) for first in (0, 1))
    return builder.add(even, odd)


def _to_shorts(builder: Any, floats: Any) -> Any:
    """Rounded, and held within 16 bits."""
    for comparison, limit in ((">", -32767.0), ("<", 32767.0)):
        limits = ir.Constant(_FLOATS, [limit] * BLOCK)
        floats = builder.select(builder.fcmp_ordered(comparison, floats, limits), floats, limits)
    # Adding 1.5 · 2²³ leaves the rounded integer in the low bits.
    shifted = builder.fadd(floats, ir.Constant(_FLOATS, [1.5 * 2**23] * BLOCK))
    return builder.trunc(builder.bitcast(shifted, _SUMS), _SHORTS)


class _Memory:
    """Unchecked access to a contiguous array, by the number of an element."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.data, self.shape = builder, array.data, cgutils.unpack_tuple(builder, array.shape)
        self.is_there = builder.icmp_signed(">", self.shape[0], _I64(0))

    def at(self, index: Any) -> Any:
        return self.builder.gep(self.data, [index], inbounds=True)

    def item(self, index: Any) -> Any:
        return self.builder.load(self.at(index))

    def read(self, pointer: Any, kind: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, kind.as_pointer()), align=2, typ=kind)

    def write(self, index: Any, vector: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(self.at(index), vector.type.as_pointer()), align=2)


@intrinsic(prefer_literal=True)
def run_tile(_: Any, arrays: Any, carry: Any, first_cell: Any, first_block: Any, blocks: Any) -> Any:
    """`TILE_CELLS` cells and a literal number of blocks of one layer. See `layer.apply` for the arrays."""
    if not isinstance(blocks, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pairs = zip(arrays, cgutils.unpack_tuple(builder, values[0]), strict=True)
        source, rows, taps, weights, gain, bias, targets, stream, rectified = (
            _Memory(context, builder, *pair) for pair in pairs
        )
        add, mul = builder.add, builder.mul
        cells = [add(values[2], _I64(n)) for n in range(TILE_CELLS)]
        channels = [mul(add(values[3], _I64(n)), _I64(BLOCK)) for n in range(blocks.literal_value)]
        inputs = [source.at(mul(rows.item(cell), source.shape[1])) for cell in cells]
        kernels = [weights.at(mul(channel, mul(taps.shape[0], _I64(2)))) for channel in channels]
        sums = [
            [cgutils.alloca_once_value(builder, ir.Constant(_SUMS, None)) for _ in channels] for _ in cells
        ]

        with cgutils.for_range(builder, taps.shape[0]) as loop:
            offset, along = taps.item(loop.index), mul(loop.index, _I64(2 * BLOCK))
            factors = [weights.read(builder.gep(start, [along]), _PAIRS) for start in kernels]
            for start, own in zip(inputs, sums, strict=True):
                pair = builder.bitcast(
                    repeat(builder, source.read(builder.gep(start, [offset]), _I32), BLOCK), _PAIRS
                )
                for factor, total in zip(factors, own, strict=True):
                    builder.store(add(builder.load(total), _pair_products(builder, pair, factor)), total)

        places, results = [], []
        for cell, own in zip(cells, sums, strict=True):
            for channel, total in zip(channels, own, strict=True):
                places.append(add(mul(targets.item(cell), mul(weights.shape[0], _I64(BLOCK))), channel))
                scaled = builder.fmul(
                    builder.sitofp(builder.load(total), _FLOATS), gain.read(gain.at(channel), _FLOATS)
                )
                results.append(builder.fadd(scaled, bias.read(bias.at(channel), _FLOATS)))

        def rectify(place: Any, shorts: Any) -> None:
            zeros = ir.Constant(_SHORTS, None)
            rectified.write(place, builder.select(builder.icmp_signed(">", shorts, zeros), shorts, zeros))

        with builder.if_else(stream.is_there) as (adding, only_rectifying):
            with adding:
                outputs = []
                for place, result in zip(places, results, strict=True):
                    before = builder.sitofp(stream.read(stream.at(place), _SHORTS), _FLOATS)
                    after = builder.fadd(result, builder.fmul(before, repeat(builder, values[1], BLOCK)))
                    outputs.append(_to_shorts(builder, after))
                    stream.write(place, outputs[-1])
                with builder.if_then(rectified.is_there):
                    for place, output in zip(places, outputs, strict=True):
                        rectify(place, output)
            with only_rectifying:
                for place, result in zip(places, results, strict=True):
                    rectify(place, _to_shorts(builder, result))

    return types.void(arrays, types.float32, types.int64, types.int64, blocks), emit
