"""The logistic curve in whole numbers, for the block mode and for files of version 1.

Its table holds ratios of whole numbers, rounded down, so no machine's `exp` has a say in it.
"""

from math import log

import numpy as np

from softvox.codec.predictive.context import inner
from softvox.codec.predictive.range_coder import TOTAL

STEP = log(17 / 16)  # between table entries, in the exponent
_REACH = 256


def powers(reach: int) -> list[tuple[int, int]]:
    """(17/16) ** n for n from -reach to reach, each as numerator and denominator."""
    return [(17**n, 16**n) if n >= 0 else (16**-n, 17**-n) for n in range(-reach, reach + 1)]


_LOGISTIC = np.array([TOTAL * a // (a + b) for a, b in powers(_REACH)], np.int32)


@inner
def logistic(position: int) -> int:
    """TOTAL / (1 + exp(-STEP * position / 256)), interpolated. It never falls as `position` rises."""
    position = min(max(position + (_REACH << 8), 0), (2 * _REACH << 8) - 1)
    below, above = _LOGISTIC[np.uint64(position >> 8)], _LOGISTIC[np.uint64((position >> 8) + 1)]
    return below + ((above - below) * (position & 255) >> 8)
