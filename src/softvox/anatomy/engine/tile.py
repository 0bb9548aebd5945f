"""The innermost loops of every layer, in LLVM: a few cells by one or two blocks of channels, in registers."""

from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from softvox.anatomy.engine.layer import BLOCK, TILE_CELLS, WIDEST
from softvox.anatomy.engine.winograd import LANES
from softvox.simd_intrinsics import call_llvm, intrinsic, repeat, shuffle

_I16, _I32, _I64 = (ir.IntType(bits) for bits in (16, 32, 64))
_SHORTS, _SUMS, _FLOATS = (ir.VectorType(element, BLOCK) for element in (_I16, _I32, ir.FloatType()))
_PAIRS = ir.VectorType(_I16, 2 * BLOCK)


def _pair_products(builder: Any, left: Any, right: Any) -> Any:
    """The sums of neighboring lanes' products. LLVM makes one instruction of this on x86."""
    wide = ir.VectorType(_I32, 2 * BLOCK)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    even, odd = (shuffle(builder, products, products, range(first, 2 * BLOCK, 2)) for first in (0, 1))
    return builder.add(even, odd)


def _to_shorts(builder: Any, floats: Any, floor: Any) -> Any:
    """Rounded, and held within 16 bits."""
    for comparison, limits in ((">", repeat(builder, floor, BLOCK)), ("<", _FLOATS([32767.0] * BLOCK))):
        floats = builder.select(builder.fcmp_ordered(comparison, floats, limits), floats, limits)
    # Adding 1.5 · 2²³ leaves the rounded integer in the low bits.
    shifted = builder.fadd(floats, ir.Constant(_FLOATS, [1.5 * 2**23] * BLOCK))
    return builder.trunc(builder.bitcast(shifted, _SUMS), _SHORTS)


class _Memory:
    """Unchecked access to a contiguous array, by the number of an element."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.data, self.shape = builder, array.data, cgutils.unpack_tuple(builder, array.shape)

    def at(self, index: Any) -> Any:
        return self.builder.gep(self.data, [index], inbounds=True)

    def row(self, index: Any) -> Any:
        """The number of its first element."""
        return reduce(self.builder.mul, self.shape[1:], index)

    def item(self, index: Any) -> Any:
        return self.builder.load(self.at(index))

    def read(self, pointer: Any, kind: Any) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, kind.as_pointer()), align=2, typ=kind)

    def write(self, index: Any, vector: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(self.at(index), vector.type.as_pointer()), align=2)


def _memories(context: Any, builder: Any, kinds: Any, arrays: Any) -> list[_Memory]:
    return [
        _Memory(context, builder, *pair)
        for pair in zip(kinds, cgutils.unpack_tuple(builder, arrays), strict=True)
    ]


def _sum_products(
    builder: Any, inputs: list, weights: _Memory, blocks: list, offset_of: Callable
) -> list[list]:
    """For each pointer in `inputs` and each block of the weights. `offset_of` places a pair of inputs."""
    kernels, read = [weights.at(weights.row(block)) for block in blocks], weights.read
    sums = [[cgutils.alloca_once_value(builder, ir.Constant(_SUMS, None)) for _ in blocks] for _ in inputs]
    with cgutils.for_range(builder, weights.shape[1]) as loop:
        offset, along = offset_of(loop.index), builder.mul(loop.index, _I64(2 * BLOCK))
        factors = [read(builder.gep(start, [along]), _PAIRS) for start in kernels]
        for start, own in zip(inputs, sums, strict=True):
            pair = builder.bitcast(repeat(builder, read(builder.gep(start, [offset]), _I32), BLOCK), _PAIRS)
            for factor, total in zip(factors, own, strict=True):
                builder.store(builder.add(builder.load(total), _pair_products(builder, pair, factor)), total)
    return [[builder.load(total) for total in own] for own in sums]


def _finish(builder: Any, outputs: list[_Memory], terms: Any, sums: list[tuple]) -> None:
    """Each of `sums` has its cell, its block, and its vector. See `layer.apply` for the rest."""
    (gain, bias, targets, output), (carry, floor) = outputs, cgutils.unpack_tuple(builder, terms)
    places, results = [], []
    for cell, block, total in sums:
        channel = builder.mul(block, _I64(BLOCK))
        places.append(builder.add(output.row(targets.item(cell)), channel))
        scaled = builder.fmul(builder.sitofp(total, _FLOATS), gain.read(gain.at(channel), _FLOATS))
        results.append(
            cgutils.alloca_once_value(builder, builder.fadd(scaled, bias.read(bias.at(channel), _FLOATS)))
        )
    with builder.if_then(
        builder.fcmp_ordered("!=", carry, carry.type(0))
    ):  # or fresh pages would fault twice
        for place, result in zip(places, results, strict=True):
            before = builder.sitofp(output.read(output.at(place), _SHORTS), _FLOATS)
            carried = builder.fmul(before, repeat(builder, carry, BLOCK))
            builder.store(builder.fadd(builder.load(result), carried), result)
    for place, result in zip(places, results, strict=True):
        output.write(place, _to_shorts(builder, builder.load(result), floor))


def _from(builder: Any, first: Any, count: int) -> list:
    return [builder.add(first, _I64(n)) for n in range(count)]


@intrinsic(prefer_literal=True)
def run_tile(_: Any, arrays: Any, terms: Any, first_cell: Any, first_block: Any, count: Any) -> Any:
    """`TILE_CELLS` cells and a literal number of blocks of one layer. See `layer.apply` for the arrays."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, rows, taps, weights, *outputs = _memories(context, builder, arrays, values[0])
        cells, blocks = _from(builder, values[2], TILE_CELLS), _from(builder, values[3], count.literal_value)
        inputs = [source.at(source.row(rows.item(cell))) for cell in cells]
        sums = _sum_products(builder, inputs, weights, blocks, taps.item)
        placed = [
            (cell, *each)
            for cell, own in zip(cells, sums, strict=True)
            for each in zip(blocks, own, strict=True)
        ]
        _finish(builder, outputs, values[1], placed)

    return types.void(arrays, terms, types.int64, types.int64, count), emit


def _along_each_axis(transform: Callable[..., list], value_at: Callable[..., Any], *outer: int) -> list:
    """A transform of four values, along all three axes of a 4×4×4 cube."""
    if len(outer) == 3:
        return [value_at(*outer)]
    parts = [_along_each_axis(transform, value_at, *outer, n) for n in range(4)]
    lines = [transform(*line) for line in zip(*parts, strict=True)]
    return [value for part in zip(*lines, strict=True) for value in part]


@intrinsic
def transform_inputs(_: Any, arrays: Any, corner: Any, channel: Any, slot: Any) -> Any:
    """`LANES` rectified channels of the cube that starts at this row. Returns every bit set in any."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, strides, spread = _memories(context, builder, arrays, values[0])
        add, sub, mul, kind = builder.add, builder.sub, builder.mul, ir.VectorType(_I16, LANES)
        plane, line = (source.row(strides.item(_I64(axis))) for axis in (0, 1))
        start, bits = add(source.row(values[1]), values[2]), [ir.Constant(kind, None)]

        def read(i: int, j: int, k: int) -> Any:
            step = add(add(mul(plane, _I64(i)), mul(line, _I64(j))), source.row(_I64(k)))
            found = source.read(source.at(add(start, step)), kind)
            found = builder.select(builder.icmp_signed(">", found, kind(None)), found, kind(None))
            bits[0] = builder.or_(bits[0], found)
            return found

        found = _along_each_axis(lambda a, b, c, d: [sub(a, c), add(b, c), sub(c, b), sub(b, d)], read)
        first = add(spread.row(values[3]), values[2])
        for place, vector in enumerate(found):
            spread.write(add(first, source.row(_I64(place))), vector)
        return call_llvm(builder, f"vector.reduce.or.v{LANES}i16", _I16, *bits)

    return types.uint16(arrays, types.int64, types.int64, types.int64), emit


@intrinsic
def multiply_place(_: Any, arrays: Any, place: Any, first_slot: Any, first_block: Any) -> Any:
    """One of the 64 places of `TILE_CELLS` cubes, by `WIDEST` blocks of that place's weights."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        spread, weights, products = _memories(context, builder, arrays, values[0])
        add, mul, width = builder.add, builder.mul, builder.mul(weights.shape[1], _I64(2))
        starts = [
            add(spread.row(slot), mul(values[1], width)) for slot in _from(builder, values[2], TILE_CELLS)
        ]
        blocks = _from(builder, add(mul(values[1], builder.udiv(width, _I64(BLOCK))), values[3]), WIDEST)
        sums = _sum_products(builder, [*map(spread.at, starts)], weights, blocks, lambda n: mul(n, _I64(2)))
        for cube, block in product(range(TILE_CELLS), range(WIDEST)):
            products.write(
                add(starts[cube], mul(add(values[3], _I64(block)), _I64(BLOCK))), sums[cube][block]
            )

    return types.void(arrays, types.int64, types.int64, types.int64), emit


@intrinsic
def transform_outputs(_: Any, arrays: Any, terms: Any, slot: Any, cube: Any, block: Any) -> Any:
    """One block of channels of a cube's eight cells."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        products, *outputs = _memories(context, builder, arrays, values[0])
        add, sub, mul, width = builder.add, builder.sub, builder.mul, outputs[0].shape[0]
        start = add(products.row(values[2]), mul(values[4], _I64(BLOCK)))
        eightfold = _along_each_axis(
            lambda a, b, c, d: [add(add(a, b), c), sub(sub(b, c), d)],
            lambda i, j, k: products.read(
                products.at(add(start, mul(width, _I64(16 * i + 4 * j + k)))), _SUMS
            ),
        )
        cells = zip(_from(builder, mul(values[3], _I64(8)), 8), eightfold, strict=True)
        three = ir.Constant(_SUMS, [3] * BLOCK)
        _finish(
            builder,
            outputs,
            values[1],
            [(cell, values[4], builder.ashr(each, three)) for cell, each in cells],
        )

    return types.void(arrays, terms, types.int64, types.int64, types.int64), emit
