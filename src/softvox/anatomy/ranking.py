"""A voxel's three best kinds of structure, in LLVM, since Numba's loops would not fill a vector."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from softvox.anatomy.labeller import KEPT, KIND_BITS
from softvox.simd_intrinsics import call_llvm, intrinsic, repeat, shuffle

_I16, _I32 = ir.IntType(16), ir.IntType(32)
_LOWEST = -(1 << 30)


@intrinsic
def best_keys(_: Any, scores: Any, voxel: Any, kinds: Any, centers: Any) -> Any:
    """A key is a kind's best score above its index, so that one maximum finds both.

    Only the lengths of `kinds` and `centers` count. It may read a little beyond the voxel's row.
    """
    count = len(kinds)
    lanes = 1 << (count - 1).bit_length()
    shorts, wide = ir.VectorType(_I16, lanes), ir.VectorType(_I32, lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(scores)(context, builder, values[0])
        row = cgutils.get_item_pointer(context, builder, scores, array, [values[1], values[1].type(0)])
        starts = (builder.gep(row, [_I32(center * count)]) for center in range(len(centers)))
        parts = [builder.load(builder.bitcast(at, shorts.as_pointer()), align=2, typ=shorts) for at in starts]
        best = reduce(lambda a, b: builder.select(builder.icmp_signed(">", a, b), a, b), parts)
        keys = builder.shl(builder.sext(best, wide), wide([KIND_BITS] * lanes))
        lowest, kept = wide([_LOWEST] * lanes), [n if n < count else lanes for n in range(lanes)]
        keys = shuffle(builder, builder.or_(keys, wide(list(range(lanes)))), lowest, kept)
        found = []
        for _ in range(KEPT):
            found.append(call_llvm(builder, f"vector.reduce.smax.v{lanes}i32", _I32, keys))
            keys = builder.select(
                builder.icmp_signed("<", keys, repeat(builder, found[-1], lanes)), keys, lowest
            )
        return context.make_tuple(builder, signature.return_type, found)

    return types.UniTuple(types.int32, KEPT)(scores, types.intp, kinds, centers), emit
