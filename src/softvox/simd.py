"""Explicit vectors for Numba kernels.

LLVM vectorizes plain loops, but will not keep a block of sums in registers, and has no vector `pow`.
A vector is `GROUP` registers wide, and LLVM lowers it for whatever CPU it runs on. Arithmetic, `min` and
`max` work on it, with a scalar on either side. `simd_intrinsics` describes and defines these functions.
"""

from softvox.jit import deferred
from softvox.jit.target import CPU_FEATURES

REGISTER_BYTES = 64 if "+avx512f" in CPU_FEATURES else 32 if "+avx" in CPU_FEATURES else 16
GROUP = 2 if REGISTER_BYTES == 32 else 4  # AVX2 has 16 registers; AVX-512 and NEON have 32
VECTOR_BYTES = GROUP * REGISTER_BYTES

add_register_totals = deferred("softvox.simd_intrinsics:add_register_totals")
broadcast = deferred("softvox.simd_intrinsics:broadcast")
lanes = deferred("softvox.simd_intrinsics:lanes")
load = deferred("softvox.simd_intrinsics:load")
load_four = deferred("softvox.simd_intrinsics:load_four")
load_repeated = deferred("softvox.simd_intrinsics:load_repeated")
load_rows = deferred("softvox.simd_intrinsics:load_rows")
prefetch = deferred("softvox.simd_intrinsics:prefetch")
splat = deferred("softvox.simd_intrinsics:splat")
square_root = deferred("softvox.simd_intrinsics:square_root")
store = deferred("softvox.simd_intrinsics:store")
total = deferred("softvox.simd_intrinsics:total")
transpose_square = deferred("softvox.simd_intrinsics:transpose_square")
where_less = deferred("softvox.simd_intrinsics:where_less")
