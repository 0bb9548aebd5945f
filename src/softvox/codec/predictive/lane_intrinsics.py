"""The LLVM code of `lanes`. Nothing here checks bounds."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from softvox.codec.predictive.lanes import LANES
from softvox.simd_intrinsics import intrinsic, repeat, shuffle


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


INTEGERS, FLOATS, MASK = map(Lanes, (types.int32, types.float32, types.boolean))


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _vector(bits: int, count: int = LANES) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), count)


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    return repeat(builder, context.cast(builder, value, given, wanted.dtype), LANES)


def _compare(builder: Any, relation: str, a: Any, b: Any) -> Any:
    is_float = isinstance(a.type.element, ir.FloatType)
    return (builder.fcmp_ordered if is_float else builder.icmp_signed)(relation, a, b)


def _define(function: Any, emit: Callable[..., Any], result: Lanes | None = None) -> None:
    def operands(*kinds: Any) -> Lanes | None:
        found = {kind for kind in kinds if isinstance(kind, Lanes)}
        return found.pop() if len(found) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = operands(*signature.args)
        assert kind
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, kind, *(_spread(context, builder, *pair, kind) for pair in pairs))

    type_callable(function)(lambda _: lambda a, b: operands(a, b) and (result or operands(a, b)))
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(lower)


def _instruction(of_integers: str, of_floats: str = "") -> Callable[..., Any]:
    return lambda builder, kind, a, b: getattr(builder, of_floats if kind == FLOATS else of_integers)(a, b)


for _name, _instructions in {
    "add": ("add", "fadd"),
    "sub": ("sub", "fsub"),
    "mul": ("mul", "fmul"),
    "truediv": ("", "fdiv"),
    "lshift": ("shl",),
    "rshift": ("ashr",),
    "and": ("and_",),
    "or": ("or_",),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), _instruction(*_instructions))
for _name, _relation in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(
        getattr(operator, _name), lambda builder, _, a, b, how=_relation: _compare(builder, how, a, b), MASK
    )
for _function, _relation in ((min, "<"), (max, ">")):
    _define(
        _function, lambda builder, _, a, b, how=_relation: builder.select(_compare(builder, how, a, b), a, b)
    )


@intrinsic
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """Integers, unless either is a `FLOATS`."""
    kind = FLOATS if FLOATS in (then, otherwise) else INTEGERS

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = (_spread(context, builder, values[i], signature.args[i], kind) for i in (1, 2))
        return builder.select(values[0], *sides)

    return kind(mask, then, otherwise), emit


@intrinsic
def bits_of(_: Any, mask: Any) -> Any:
    """A number with a bit for each true lane."""
    return types.int64(mask), lambda _, builder, __, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64)
    )


@intrinsic
def counting_from(_: Any, first: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.add(
            _spread(context, builder, values[0], signature.args[0], INTEGERS), _vector(32)(list(range(LANES)))
        )

    return INTEGERS(first), emit


@intrinsic
def filled(_: Any, number: Any) -> Any:
    return INTEGERS(number), lambda context, builder, signature, values: _spread(
        context, builder, values[0], signature.args[0], INTEGERS
    )


def _conversion(given: Lanes, wanted: Lanes, instruction: str) -> Any:
    def convert(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return getattr(builder, instruction)(values[0], context.get_value_type(wanted))

        return (wanted(given), emit) if lanes == given else None

    return intrinsic(convert)


as_float, truncated = _conversion(INTEGERS, FLOATS, "sitofp"), _conversion(FLOATS, INTEGERS, "fptosi")
from_bits, to_bits = _conversion(INTEGERS, FLOATS, "bitcast"), _conversion(FLOATS, INTEGERS, "bitcast")


def _pointer(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


@intrinsic
def read(_: Any, array: Any, index: Any) -> Any:
    """From a flat array of int16 or int32."""
    kind = _vector(array.dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sext(
            builder.load(_pointer(context, builder, signature, values, kind), align=2, typ=kind), _vector(32)
        )

    return INTEGERS(array, index), emit


@intrinsic
def write(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    kind = _vector(array.dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(
            builder.trunc(values[2], kind), _pointer(context, builder, signature, values, kind), align=2
        )

    return types.void(array, index, INTEGERS), emit


@intrinsic
def pair_products(_: Any, array: Any, index: Any, pairs: Any) -> Any:
    """Each lane's two int16 halves times those of `array[index]`, summed. It is one instruction on x86."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        factors = repeat(builder, builder.load(cgutils.gep_inbounds(builder, data, values[1])), LANES)
        wide = (
            builder.sext(builder.bitcast(each, _vector(16, 2 * LANES)), _vector(32, 2 * LANES))
            for each in (factors, values[2])
        )
        products = builder.mul(*wide)
        return builder.add(*(shuffle(builder, products, products, range(at, 2 * LANES, 2)) for at in (0, 1)))

    return INTEGERS(array, types.intp, INTEGERS), emit
