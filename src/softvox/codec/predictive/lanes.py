"""Sixteen int32 or float32 numbers that a kernel treats as one, with a scalar allowed on either side.

Unlike those of `simd`, these have one width everywhere and are never fused, so every processor gives the same
bits. `lane_intrinsics` describes and defines these functions.
"""

from softvox.jit import deferred

LANES = 16

as_float = deferred("softvox.codec.predictive.lane_intrinsics:as_float")
bits_of = deferred("softvox.codec.predictive.lane_intrinsics:bits_of")
counting_from = deferred("softvox.codec.predictive.lane_intrinsics:counting_from")
filled = deferred("softvox.codec.predictive.lane_intrinsics:filled")
from_bits = deferred("softvox.codec.predictive.lane_intrinsics:from_bits")
pair_products = deferred("softvox.codec.predictive.lane_intrinsics:pair_products")
read = deferred("softvox.codec.predictive.lane_intrinsics:read")
to_bits = deferred("softvox.codec.predictive.lane_intrinsics:to_bits")
truncated = deferred("softvox.codec.predictive.lane_intrinsics:truncated")
where = deferred("softvox.codec.predictive.lane_intrinsics:where")
write = deferred("softvox.codec.predictive.lane_intrinsics:write")

leading_zeros = deferred("numba.cpython.unsafe.numbers:leading_zeros")  # these two are of one number
trailing_zeros = deferred("numba.cpython.unsafe.numbers:trailing_zeros")
