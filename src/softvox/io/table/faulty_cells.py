"""Numbers that stand for no measurement: missing-value codes, and slips of the decimal point or the unit."""

import math
import re

import numpy as np

_NINES = re.compile(r"-?(9+[6-9]|88+|777+|666+|99+\.9+)")
_SMALL_CODES = (-1, -2, -3, -4, -7, -8, -9, 0, 9)
_SLIP_SHARE = 0.05  # more far values than this are a cluster
_FAR = 20  # times the range of all the rest; the longest real tail that we know of reaches 4


def find_codes(column: np.ndarray) -> list[float]:
    """The customary codes, such as −999, that lie apart from all of the column's other values."""
    values = column[~np.isnan(column)]
    distinct = np.unique(values)
    # Codes lie outside the measurements, so only the ends need a look.
    ends = np.union1d(distinct[:12], distinct[-12:]).tolist()
    codes = [value for value in ends if value in _SMALL_CODES or _NINES.fullmatch(f"{value:.12g}")]
    rest = values[~np.isin(values, codes)]
    if len(rest) < 5 or not np.ptp(rest):
        codes = [code for code in codes if abs(code) > 9]
    while codes:
        rest = values[~np.isin(values, codes)]
        if len(rest) < 5 or not np.ptp(rest):
            return []
        ordinary = [code for code in codes if not _lies_apart(code, int(np.sum(values == code)), rest)]
        if not ordinary:
            break
        codes = [code for code in codes if code not in ordinary]
    return codes


def _lies_apart(code: float, count: int, rest: np.ndarray) -> bool:
    low, high = np.quantile(rest, [0.01, 0.99])  # a slip must not hide the codes
    gap, share = max(low - code, code - high), count / (count + len(rest))
    if gap <= 0 or np.abs(rest - code).min() < gap / 2:
        return False
    spread = rest.clip(low, high).std()
    if code < 0 and rest.min() >= 0:
        step = np.median(np.diff(np.unique(rest)))
        least = high - low if len(rest) < 20 else spread * (1 if count > 1 else 2)
        return bool(code < -9 or gap > max(2 * step, least))
    if abs(code) > 100:
        return bool(gap > (2 * spread if count > 1 else high - low))
    if code == 0:
        return bool(
            gap > 1.5 * (high - low) and share <= 0.1 and gap > 2 * np.median(np.diff(np.unique(rest)))
        )
    return bool(gap >= high - low and share <= 0.25 and (count > 1 or abs(code) > 9))


def find_slips(column: np.ndarray) -> np.ndarray:
    """Which cells are among the few that a gulf parts from all of the rest."""
    values = np.sort(column[~np.isnan(column)])
    most = max(1, int(_SLIP_SHARE * len(values)))
    if len(values) < 10 or values[len(values) // 4] == values[-1 - len(values) // 4]:
        return np.zeros(len(column), bool)
    low, high = values[most], values[-1 - most]
    if max(values[-1] - high, low - values[0]) <= high - low:
        return np.zeros(len(column), bool)
    above, below = values[-most:].tolist(), values[:most].tolist()
    # The range of the accepted values grows from the middle, by the nearer side first.
    above.reverse()
    while above or below:
        side = above if not below or (above and above[-1] - high <= low - below[-1]) else below
        value = side.pop()
        if _is_slip(value, float(low), float(high)):
            side.clear()
        else:
            low, high = min(low, value), max(high, value)
    return (column < low) | (column > high)


def _is_slip(value: float, low: float, high: float) -> bool:
    gap = max(low - value, value - high)
    if gap > _FAR * (high - low):
        return True
    if gap <= high - low or min(value, low) <= 0:
        return False
    # Nearer than that, it takes a value that a moved decimal point would put among the rest.
    is_shifted = math.floor(math.log10(high / value) + 0.05) >= math.log10(low / value) - 0.05
    return is_shifted and max(low / value, value / high) > max(4, high / low)
