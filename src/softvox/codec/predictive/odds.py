"""From the network's outputs to the odds of each rank: a logistic curve, plus a spike on the background.

It needs only float32's four exact operations, so no machine's `exp` has a say in it.
"""

from typing import Any, NamedTuple

from softvox.codec.predictive.context import ONE, Context, inner
from softvox.codec.predictive.lanes import as_float, bits_of, filled, from_bits, to_bits, truncated, where
from softvox.codec.predictive.range_coder import TOTAL

UNIT = 1.375  # an output of 1.0, as an exponent of 2
SHARPNESS_REACH = 6
_REACH = 31
_BEND = 11 / 32  # 2 ** f is about 1 + f - _BEND * f * (1 - f), from 0 to 1
_NEIGHBORLY_TRIES = 3


class Odds(NamedTuple):
    center: Any  # in ranks
    sharpness: Any
    spread: Any  # the part of TOTAL that the logistic shares out
    spike: Any  # the part that goes to the background


@inner
def _power(exponent: Any) -> Any:
    """About 2 ** exponent. It never falls as that rises."""
    raised = min(max(exponent, -_REACH), _REACH) + 32
    whole = truncated(raised)
    part = raised - as_float(whole)
    return (1 + part * ((1 - _BEND) + _BEND * part)) * from_bits((whole + (127 - 32)) << 23)


@inner
def _logarithm(value: Any) -> Any:
    """About the inverse of that."""
    part = as_float(to_bits(value) & 0x7FFFFF) * 2.0**-23
    return as_float((to_bits(value) >> 23) - 127) + part + _BEND * part * (1 - part)


@inner
def odds_of(outputs: tuple, prediction: Any, scale: Any, context: Context) -> Odds:
    shared = as_float(
        filled(TOTAL - context.levels)
    )  # every rank keeps one count, so that none is impossible
    spike = truncated(shared / (1 + _power(as_float(outputs[0]) * (-UNIT / ONE))))
    center = (as_float(prediction) + as_float(outputs[1]) * as_float(scale) * (1 / ONE)) * (1 / 16)
    growth = _power(
        as_float(min(max(outputs[2], -SHARPNESS_REACH * ONE), SHARPNESS_REACH * ONE)) * (UNIT / ONE)
    )
    return Odds(center, growth * (16 * UNIT) / as_float(scale), shared - as_float(spike), spike)


@inner
def start_of(ranks: Any, odds: Odds, context: Context) -> Any:
    """Where each rank's part of [0, TOTAL) starts; it ends where the next rank's starts."""
    below = truncated(odds.spread / (1 + _power((odds.center - (as_float(ranks) - 0.5)) * odds.sharpness)))
    start = below + ranks + where(ranks > context.background, odds.spike, 0)
    return where(ranks <= 0, 0, where(ranks >= context.levels, TOTAL, start))


@inner
def _guess(numbers: Any, odds: Odds, context: Context) -> Any:
    """By the inverse of the logistic."""
    edge, last = start_of(filled(context.background), odds, context), context.levels - 1
    beside = as_float(where(numbers >= edge, numbers - odds.spike, numbers)) - min(max(odds.center, 0), last)
    logit = _logarithm(max(beside, 1) / max(odds.spread - beside, 1))
    guess = truncated(min(max(odds.center + 0.5 + logit / odds.sharpness, 0), last))
    return where((numbers >= edge) & (numbers <= edge + odds.spike), context.background, guess)


@inner
def ranks_owning(numbers: Any, wanted: int, odds: Odds, context: Context) -> tuple:
    """The ranks whose parts hold these numbers, and those parts, in the lanes whose bits are `wanted`."""
    ranks, low, high, tries = _guess(numbers, odds, context), filled(0), filled(context.levels - 1), 0
    while True:
        start, end = start_of(ranks, odds, context), start_of(ranks + 1, odds, context)
        is_high, is_low = start > numbers, end <= numbers
        if not bits_of(is_high | is_low) & wanted:
            return ranks, start, end
        low, high, tries = where(is_low, ranks + 1, low), where(is_high, ranks - 1, high), tries + 1
        moved = where(is_low, low, high) if tries < _NEIGHBORLY_TRIES else (low + high) >> 1
        ranks = where(is_high | is_low, moved, ranks)
