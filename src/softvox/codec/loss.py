"""Rounding values to within a bound, and measuring what was lost.

Bounded error is only this rounding, followed by lossless coding. So it holds whatever the model does.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf, log10

import numpy as np

from softvox.errors import InputError

_PIECE = 1 << 18
_SAMPLES = 1 << 16
_BACKGROUND_SHARE = 0.3


@dataclass(frozen=True)
class Loss:
    largest_error: float
    psnr: float  # in dB, against the range of the values, or against 255 for bytes


def _pieces(*arrays: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Matching views, small enough that no temporary is as large as the scan."""
    flat = [array.reshape(-1, order="F") for array in arrays]
    for start in range(0, arrays[0].size, _PIECE):
        yield tuple(array[start : start + _PIECE] for array in flat)


def _finite_range(values: np.ndarray) -> tuple[np.generic, np.generic]:
    finite = (piece[np.isfinite(piece)] for (piece,) in _pieces(values))
    ends = [end for piece in finite if len(piece) for end in (piece.min(), piece.max())]
    return (min(ends), max(ends)) if ends else (values.dtype.type(0),) * 2


def _widened(values: np.ndarray) -> np.ndarray:
    return values.astype(np.promote_types(values.dtype, np.float64))


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """|a - b|, with no overflow. A NaN or an infinity that was kept counts as 0."""
    if a.dtype.kind != "f":
        return np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
    with np.errstate(all="ignore"):
        return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(_widened(a) - _widened(b)))


def _round_integers(values: np.ndarray, anchor: int, reach: int, low: int, high: int) -> np.ndarray:
    """Counts up from `low` in uint64, in which nothing overflows."""
    step, origin = 2 * reach + 1, np.uint64(low % 2**64)
    above = values.astype(np.uint64) - origin
    past = (above % step + (low - anchor) % step) % step
    down, up = np.minimum(past, above), np.minimum(step - past, (high - low) - above)
    return (origin + np.where(past <= reach, above - down, above + up)).astype(values.dtype)


def _round_floats(values: np.ndarray, anchor: float, step: float, bound: float, ends: tuple) -> np.ndarray:
    with np.errstate(all="ignore"):
        nearest = np.rint((_widened(values) - anchor) / step) * step + anchor
        nearest = np.clip(nearest, *ends).astype(values.dtype)
    return np.where(_distances(nearest, values) <= bound, nearest, values)


def _choose_anchor(values: np.ndarray, reach: int, rounded: Callable[..., np.ndarray]) -> float:
    """A value that rounding keeps: the background, or else one near the most common value.

    That one is picked so that no threshold runs through the noise outside a head, which would speckle it.
    """
    flat = values.reshape(-1, order="F")
    at = np.random.default_rng(0).integers(flat.size, size=min(_SAMPLES, 100 * flat.size))
    pairs = flat[np.stack([at, at - 1])]
    found, counts = np.unique(pairs[np.isfinite(pairs)], return_counts=True)
    if not len(found):
        return 0
    common = found[counts.argmax()].item()
    if counts.max() >= _BACKGROUND_SHARE * pairs.size:
        return common
    nearby = sorted(
        {common + reach * quarter // 4 for quarter in range(-4, 5)}, key=lambda v: abs(v - common)
    )
    return min(nearby, key=lambda anchor: np.count_nonzero(_distances(*rounded(pairs, anchor))))


def round_within(values: np.ndarray, bound: float) -> np.ndarray:
    """Each value moved to the nearest of evenly spaced ones, as far apart as keeps it within `bound`.

    Whole numbers stay whole, the range does not grow, and a background, NaN and infinities are kept.
    """
    if values.dtype.kind not in "iuf":
        raise InputError(
            f"expected real numbers for a maximum error, got {values.dtype}",
            "compress losslessly",
            parameter="max_error",
        )
    if not values.size:
        return values
    values = np.asarray(values, order="F")
    ends, reach = _finite_range(values), min(int(bound), 2**61)
    if values.dtype.kind != "f":
        rounded: Callable = partial(_round_integers, reach=reach, low=int(ends[0]), high=int(ends[1]))
    else:
        with np.errstate(invalid="ignore"):
            is_whole = all(np.array_equal(part, np.rint(part), equal_nan=True) for (part,) in _pieces(values))
        step = 2.0 * reach + 1 if is_whole else 2 * bound
        rounded = partial(_round_floats, step=step, bound=bound, ends=ends)
    anchor, result = _choose_anchor(values, reach, rounded), np.empty_like(values)
    for piece, into in _pieces(values, result):
        into[:] = rounded(piece, anchor)
    return result


def measure_loss(original: np.ndarray, decoded: np.ndarray) -> Loss:
    low, high = (0, 255) if original.dtype == np.uint8 else _finite_range(original)
    peak, largest, squares = float(high) - float(low) or 1.0, [0], 0.0
    for pair in _pieces(original, decoded):
        distances = _distances(*pair)
        largest.append(distances.max().item())
        with np.errstate(all="ignore"):
            squares += float(np.square(distances / np.float64(peak)).sum())
    return Loss(
        np.max(np.array(largest, object)), 10 * log10(original.size / squares) if squares > 0 else inf
    )
