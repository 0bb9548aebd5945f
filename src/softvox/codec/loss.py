"""Rounding values to within a bound, and measuring what was lost.

Bounded error is only this rounding, followed by lossless coding. So it holds whatever the model does.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, log10

import numpy as np

from softvox.errors import InputError

_PIECE = 1 << 18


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


def _round_integers(values: np.ndarray, reach: int, low: int, high: int) -> np.ndarray:
    """Counts up from `low` in uint64, in which nothing overflows."""
    step, origin = 2 * reach + 1, np.uint64(low % 2**64)
    above = values.astype(np.uint64) - origin
    past = (above % step + low % step) % step
    down, up = np.minimum(past, above), np.minimum(step - past, (high - low) - above)
    return (origin + np.where(past <= reach, above - down, above + up)).astype(values.dtype)


def _round_floats(
    values: np.ndarray, step: float, bound: float, low: np.generic, high: np.generic
) -> np.ndarray:
    with np.errstate(all="ignore"):
        nearest = np.clip(np.rint(_widened(values) / step) * step + 0.0, low, high).astype(values.dtype)
    return np.where(_distances(nearest, values) <= bound, nearest, values)


def round_within(values: np.ndarray, bound: float) -> np.ndarray:
    """Each value moved to the nearest multiple of the widest step that keeps it within `bound`.

    Zero stays zero, whole numbers stay whole, the range does not grow, and NaN and infinities are kept.
    """
    if values.dtype.kind not in "iuf":
        raise InputError(
            f"expected real numbers for a maximum error, got {values.dtype}; compress losslessly"
        )
    values = np.asarray(values, order="F")
    rounded, (low, high) = np.empty_like(values), _finite_range(values)
    if values.dtype.kind != "f":
        for piece, into in _pieces(values, rounded):
            into[:] = _round_integers(piece, min(int(bound), 2**61), int(low), int(high))
        return rounded
    with np.errstate(invalid="ignore"):
        is_whole = all(np.array_equal(piece, np.rint(piece), equal_nan=True) for (piece,) in _pieces(values))
    for piece, into in _pieces(values, rounded):
        into[:] = _round_floats(piece, 2 * (bound // 1) + 1 if is_whole else 2 * bound, bound, low, high)
    return rounded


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
