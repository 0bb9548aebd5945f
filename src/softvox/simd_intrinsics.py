"""The LLVM code of `simd`'s vectors. Nothing here checks bounds."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from softvox.simd import GROUP, VECTOR_BYTES

intrinsic: Any = extending.intrinsic  # its own annotations do not describe a call from a kernel
_INT32 = ir.IntType(32)
_FUSE = ("contract",)  # lets a * b + c become one instruction, and reorders nothing


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype, self.lanes = dtype, lanes or VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(order)), list(order)))


def repeat(builder: Any, value: Any, count: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    return shuffle(builder, builder.insert_element(blank, value, _INT32(0)), blank, [0] * count)


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's own functions, whose result has that type."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)


def _fold(builder: Any, sums: Any) -> Any:
    """Add the upper half to the lower until one lane is left."""
    while half := sums.type.count // 2:
        halves = (shuffle(builder, sums, sums, range(at, at + half)) for at in (0, half))
        sums = builder.fadd(*halves, flags=_FUSE)
    return sums


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    return repeat(builder, context.cast(builder, value, given, wanted.dtype), wanted.lanes)


def _define(function: Any, emit: Callable[..., Any], arity: int = 2) -> None:
    """Make `function` work lane by lane, where at least one of its arguments is a vector."""

    def result(*kinds: Any) -> Vector | None:
        return next((kind for kind in kinds if isinstance(kind, Vector)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair, signature.return_type) for pair in pairs))

    if arity == 1:
        type_callable(function)(lambda _: lambda a: result(a))
        lower_builtin(function, Vector)(lower)
    else:
        type_callable(function)(lambda _: lambda a, b: result(a, b))
        for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            lower_builtin(function, *kinds)(lower)


def _min(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", b, a), b, a)


def _max(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", b, a), b, a)


def _power(builder: Any, base: Any, exponent: Any) -> Any:
    """exp2(exponent · log2(base)) for a positive base. Results too small for a normal number are 0."""
    double = isinstance(base.type.element, ir.DoubleType)
    width, mantissa, bias, root_half = (
        (64, 52, 1023, 0x3FE6A09E667F3BCD) if double else (32, 23, 127, 0x3F3504F3)
    )
    reals, integers = base.type, ir.VectorType(ir.IntType(width), base.type.count)

    def real(value: float) -> Any:
        return ir.Constant(reals, [float(value)] * reals.count)

    def integer(value: int) -> Any:
        return ir.Constant(integers, [value] * reals.count)

    def polynomial(x: Any, coefficients: list[float]) -> Any:
        value = real(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            value = builder.fadd(builder.fmul(value, x, flags=_FUSE), real(coefficient), flags=_FUSE)
        return value

    # base = 2^octave · f with f in [√½, √2), and ln f = 2 atanh((f − 1) / (f + 1))
    bits = builder.bitcast(base, integers)
    octave = builder.ashr(builder.sub(bits, integer(root_half)), integer(mantissa))
    f = builder.bitcast(builder.sub(bits, builder.shl(octave, integer(mantissa))), reals)
    s = builder.fdiv(builder.fsub(f, real(1)), builder.fadd(f, real(1)))
    series = polynomial(
        builder.fmul(s, s), [2 / math.log(2) / (2 * i + 1) for i in range(10 if double else 5)]
    )
    t = builder.fmul(exponent, builder.fadd(builder.sitofp(octave, reals), builder.fmul(s, series)))
    t = _min(builder, _max(builder, t, real(-bias)), real(bias))
    biased = builder.fptosi(builder.fadd(t, real(bias + 0.5)), integers)
    rest = builder.fsub(t, builder.sitofp(builder.sub(biased, integer(bias)), reals))
    taylor = polynomial(rest, [math.log(2) ** i / math.factorial(i) for i in range(13 if double else 8)])
    return builder.fmul(taylor, builder.bitcast(builder.shl(biased, integer(mantissa)), reals))


for _functions, _emit in [
    ((operator.add, operator.iadd), lambda builder, a, b: builder.fadd(a, b, flags=_FUSE)),
    ((operator.sub, operator.isub), lambda builder, a, b: builder.fsub(a, b, flags=_FUSE)),
    ((operator.mul, operator.imul), lambda builder, a, b: builder.fmul(a, b, flags=_FUSE)),
    ((operator.truediv,), lambda builder, a, b: builder.fdiv(a, b)),
    ((operator.pow,), _power),
    ((min,), _min),
    ((max,), _max),
]:
    for _function in _functions:
        _define(_function, _emit)
_define(abs, lambda builder, a: _max(builder, a, builder.fneg(a)), arity=1)


def _keep_rolled(builder: Any) -> None:
    """Stop LLVM from unrolling a loop or reordering it at this point. Either spills sums out of registers."""
    nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
    builder.call(nothing, [], attrs=("convergent", "nounwind"))


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: int, row_offset: int = 0) -> Any:
    """A pointer to `lanes` elements at (array, row, column), the first three arguments."""
    kind = signature.args[0]
    row, column = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    array = context.make_array(kind)(context, builder, values[0])
    index = [builder.add(row, row.type(row_offset)), column]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    _keep_rolled(builder)
    return builder.bitcast(pointer, ir.VectorType(context.get_value_type(kind.dtype), lanes).as_pointer())


def _read(context: Any, builder: Any, signature: Any, values: Any, lanes: int, row_offset: int = 0) -> Any:
    pointer = _address(context, builder, signature, values, lanes, row_offset)
    kind = ir.VectorType(context.get_value_type(signature.args[0].dtype), lanes)
    return builder.load(pointer, align=1, typ=kind)


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """How many elements of this array a vector holds."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, Vector(array.dtype).lanes)


@intrinsic
def splat(_: Any, array: Any, value: Any) -> Any:
    """A vector of the array's type with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[1], signature.args[1], signature.return_type)

    return Vector(array.dtype)(array, value), emit


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """The vector that starts at this element and runs on through memory."""
    vector = Vector(array.dtype)
    return vector(array, row, column), partial(_read, lanes=vector.lanes)


@intrinsic
def load_four(_: Any, array: Any, row: Any, column: Any) -> Any:
    """A short vector, of four elements."""
    return Vector(array.dtype, 4)(array, row, column), partial(_read, lanes=4)


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values, vector.lanes), align=1)

    return types.void(array, row, column, vector), emit


@intrinsic
def broadcast(_: Any, array: Any, row: Any, column: Any) -> Any:
    """One element in every lane."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = _read(context, builder, signature, values, 1)
        return shuffle(builder, element, element, [0] * vector.lanes)

    return vector(array, row, column), emit


@intrinsic
def load_rows(_: Any, array: Any, row: Any, column: Any) -> Any:
    """One register from each of `GROUP` consecutive rows."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [_read(context, builder, signature, values, vector.lanes // GROUP, i) for i in range(GROUP)]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [shuffle(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
        return parts[0]

    return vector(array, row, column), emit


@intrinsic
def load_repeated(_: Any, array: Any, row: Any, column: Any) -> Any:
    """One register, `GROUP` times over."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        part = _read(context, builder, signature, values, vector.lanes // GROUP)
        return shuffle(builder, part, part, [*range(part.type.count)] * GROUP)

    return vector(array, row, column), emit


@intrinsic
def add_register_totals(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """Add the sum of each of the vector's registers to `GROUP` consecutive elements of a float64 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums = values[3]
        while (count := sums.type.count) > GROUP:
            even, odd = (shuffle(builder, sums, sums, range(first, count, 2)) for first in (0, 1))
            sums = builder.fadd(even, odd)
        before = _read(context, builder, signature, values, GROUP)
        after = builder.fadd(before, sums if sums.type == before.type else builder.fpext(sums, before.type))
        builder.store(after, _address(context, builder, signature, values, GROUP), align=1)

    return types.void(array, row, column, vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(_fold(builder, values[0]), _INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(builder, f"sqrt.v{vector.lanes}f{vector.dtype.bitwidth}", values[0].type, *values)

    return vector(vector), emit


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where the vector a is below b, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            _as_vector(context, builder, *pair, a) for pair in zip(values, signature.args, strict=True)
        ]
        return builder.select(builder.fcmp_ordered("<", *vectors[:2]), *vectors[2:])

    return a(a, b, then, otherwise), emit


@intrinsic
def transpose_square(
    _: Any, source: Any, row: Any, column: Any, origin: Any, scale: Any, target: Any, at: Any
) -> Any:
    """Transpose a square of (source − origin) · scale, one register on a side, into target[column:, at:]."""
    vector = Vector(source.dtype)
    side = vector.lanes // GROUP

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows = [_read(context, builder, signature, values, side, i) for i in range(side)]
        start = builder.gep(context.make_array(origin)(context, builder, values[3]).data, [values[2]])
        shift = builder.load(builder.bitcast(start, rows[0].type.as_pointer()), align=1)
        factor = _as_vector(context, builder, values[4], scale, vector)
        factor = shuffle(builder, factor, factor, range(side))
        rows = [builder.fmul(builder.fsub(line, shift), factor) for line in rows]
        for block in (1 << level for level in range(side.bit_length() - 1)):  # swap the off-diagonal blocks
            upper = [side + lane - block if lane & block else lane for lane in range(side)]
            lower = [side + lane if lane & block else lane + block for lane in range(side)]
            rows = [
                shuffle(builder, rows[i & ~block], rows[i | block], lower if i & block else upper)
                for i in range(side)
            ]
        kinds, corner = types.void(target, column, at), (values[5], values[2], values[6])
        for i, line in enumerate(rows):
            builder.store(line, _address(context, builder, kinds, corner, side, i), align=1)

    return types.void(source, row, column, origin, scale, target, at), emit


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Ask for the cache line at this address. A bad address does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.inttoptr(values[0], cgutils.voidptr_t)
        call_llvm(builder, "prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(3), _INT32(1))

    return types.void(address), emit
