"""One rate a year, from a person's several changes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NINE_OF_TEN = 1.645  # standard deviations
PROPORTIONAL_ERROR = 0.13  # of any change, as narrow sulci hide some of it


class Interval(NamedTuple):
    earlier: str  # these two name its scans
    later: str
    years: float
    percent: float
    uncertainty: float


class Rate(NamedTuple):
    percent: float  # a year
    uncertainty: float


def fit_rate(intervals: Sequence[Interval]) -> Rate:
    """By generalized least squares, as a scan's error enters its two changes with opposite signs."""
    earlier, later, *numbers = map(np.array, zip(*intervals, strict=True))
    (years, percents, uncertainties), scans = numbers, np.union1d(earlier, later)
    variances = (uncertainties / NINE_OF_TEN) ** 2
    signs = (later[:, None] == scans).astype(float) - (earlier[:, None] == scans)
    # A scan is held to its best change, and what a worse one adds is that change's own.
    of_scans = np.where(signs, variances[:, None] / 2, np.inf).min(axis=0)
    covariance = signs * of_scans @ signs.T
    np.fill_diagonal(covariance, variances)
    weights = np.linalg.solve(covariance, years)
    rate = weights @ percents / (weights @ years)
    misses = percents - rate * years
    scatter = misses @ np.linalg.solve(covariance, misses) / (len(years) - 1)
    random = NINE_OF_TEN * np.sqrt(max(scatter, 1) / (weights @ years))
    return Rate(float(rate), float(np.hypot(random, PROPORTIONAL_ERROR * rate)))
