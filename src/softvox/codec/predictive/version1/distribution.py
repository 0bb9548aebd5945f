"""From the network's outputs to the odds of each rank: a logistic curve, plus a spike on the background."""

from typing import NamedTuple

import numpy as np

from softvox.codec.predictive.context import Context, inner
from softvox.codec.predictive.logistic import logistic, powers
from softvox.codec.predictive.range_coder import BITS, TOTAL
from softvox.codec.predictive.version1.features import log2

SHARPNESS_REACH = 96
_GROWTH = np.array([TOTAL * a // b for a, b in powers(SHARPNESS_REACH)], np.int64)


class Distribution(NamedTuple):
    center: int  # in 256ths of a rank
    sharpness: int
    spread: int  # the part of TOTAL that the logistic shares out
    spike: int  # the part that goes to the background


@inner
def distribution_of(outputs: np.ndarray, prediction: int, scale: int, context: Context) -> Distribution:
    shared = TOTAL - context.levels  # every rank keeps one count, so that none is impossible
    spike = shared * logistic(16 * outputs[0]) >> BITS
    growth = _GROWTH[min(max(outputs[2] >> 4, -SHARPNESS_REACH), SHARPNESS_REACH) + SHARPNESS_REACH]
    return Distribution(16 * prediction + (outputs[1] * scale >> 4), growth // scale, shared - spike, spike)


@inner
def start_of(rank: int, odds: Distribution, context: Context) -> int:
    """Where `rank`'s part of [0, TOTAL) starts; it ends where the next rank's starts."""
    if rank <= 0:
        return 0
    if rank >= context.levels:
        return TOTAL
    below = logistic((256 * rank - 128 - odds.center) * odds.sharpness >> 16)
    return (odds.spread * below >> BITS) + rank + (odds.spike if rank > context.background else 0)


@inner
def rank_owning(number: int, odds: Distribution, context: Context) -> int:
    """The rank whose part holds `number`: a guess from the inverse logistic, then a widening search."""
    beside_spike = number - odds.spike
    if beside_spike < start_of(context.background, odds, context):
        beside_spike = number
    share = min(max(beside_spike, 1), odds.spread - 1)
    logit = (log2(max(share, 1)) - log2(max(odds.spread - share, 1))) * 749_300  # 2**16 * ln 2 / STEP
    low = min(max((odds.center + 128 + logit // max(odds.sharpness, 1)) >> 8, 0), context.levels - 1)
    high, step = low + 1, 1
    while start_of(low, odds, context) > number:
        low, high, step = max(low - step, 0), low, 2 * step
    while high < context.levels and start_of(high, odds, context) <= number:
        low, high, step = high, min(high + step, context.levels), 2 * step
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if start_of(middle, odds, context) <= number else (low, middle)
    return low
