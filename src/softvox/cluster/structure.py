"""Whether a partition is better than those that structureless data allow."""

import math
from collections.abc import Callable

import numpy as np

MIN_ROWS = 10  # fewer cannot tell
_REFERENCES = 16
_VALLEY_WIDTH = 0.13  # of the way from one center to the other
_MAX_LEVELS = 12

# Fits the same number of clusters to any data, and gives the centers, the labels and the fuzzy silhouette.
Split = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, float]]


def is_clustered(X: np.ndarray, split: Split) -> bool:
    """Whether the clusters have deeper valleys between them, or a higher silhouette, than chance gives.

    Flat data have the deepest valleys that chance can make. A long tail raises the silhouette, so that
    must also beat data which are as skewed as X.
    """
    random = np.random.default_rng(0)
    bar = 3.3 if len(X) >= 30 else 2.0  # standard deviations; a dozen rows never reach the higher one

    def measure(data: np.ndarray) -> tuple[float, float]:
        centers, labels, silhouette = split(data)
        # As log odds, it varies about as much near 0, where many features put it, as near 1.
        share = min(max(silhouette, 0.01), 1 - 1e-9)
        return _valley_depth(data, centers, labels), math.log(share / (1 - share))

    def lead(make: Callable[[np.ndarray, np.random.Generator], np.ndarray]) -> np.ndarray:
        found = np.array([measure(_on_levels_of(X, make(X, random))) for _ in range(_REFERENCES)])
        # So few references can understate their spread, so it has a floor: about its usual size.
        return (observed - found.mean(axis=0)) / np.maximum(found.std(axis=0, ddof=1), (0.8, 0.04))

    observed = np.array(measure(X))
    by_valleys, by_silhouette = lead(_flat)
    return bool(by_valleys > bar or (by_silhouette > bar and lead(_skewed)[1] > bar))


def _valley_depth(X: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> float:
    """How many more rows lie at the thinner of two neighboring centers than halfway, in standard errors."""
    gaps = np.square(centers[:, None] - centers).sum(axis=2)
    gaps[gaps == 0] = np.inf
    excess = []
    for i, j in sorted({(min(pair), max(pair)) for pair in enumerate(gaps.argmin(axis=1).tolist())}):
        along = (X[(labels == i) | (labels == j)] - centers[i]) @ (centers[j] - centers[i]) / gaps[i, j]
        first, middle, last = (np.exp(-0.5 * ((along - at) / _VALLEY_WIDTH) ** 2) for at in (0, 0.5, 1))
        excess.append(min(first, last, key=np.sum) - middle)
    each = np.concatenate(excess)
    return float(each.sum() / max(np.linalg.norm(each), 1e-12))


def _with_covariance_of(X: np.ndarray, draw: Callable[[tuple[int, int]], np.ndarray]) -> np.ndarray:
    """Independent draws of unit variance, laid along the principal axes of X."""
    _, lengths, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return draw((len(X), len(lengths))) * (lengths / math.sqrt(len(X))) @ axes


def _flat(X: np.ndarray, random: np.random.Generator) -> np.ndarray:
    reach = math.sqrt(3)
    return X.mean(axis=0) + _with_covariance_of(X, lambda shape: random.uniform(-reach, reach, shape))


def _skewed(X: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """One peak, with the rank correlations of X and each column's mean, variance and skewness."""
    from scipy import stats  # slow to import, and clear clusters pass without it

    scores = stats.norm.ppf(stats.rankdata(X, axis=0) / (len(X) + 1))
    normal = _with_covariance_of(_standard(scores), random.standard_normal)
    skewness = np.mean(_standard(X) ** 3, axis=0)
    drawn = stats.pearson3.ppf(stats.norm.cdf(normal), skewness)
    return X.mean(axis=0) + X.std(axis=0) * _standard(drawn)


def _standard(X: np.ndarray) -> np.ndarray:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1)


def _on_levels_of(X: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Round to the steps of any rating scale in X, whose ties would otherwise pass for clusters."""
    for column, drawn in zip(X.T, reference.T, strict=True):
        levels = np.unique(column)
        if 2 < len(levels) <= _MAX_LEVELS and np.allclose(np.diff(levels), levels[1] - levels[0]):
            drawn[:] = levels[np.abs(drawn[:, None] - levels).argmin(axis=1)]
    return reference
