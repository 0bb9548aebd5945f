"""Drawing starting centers."""

from collections.abc import Callable

import numpy as np

from softvox.cluster.cpu.points import Points
from softvox.cluster.fitting import fit_kmeans


def weighted_sample(
    X: np.ndarray, weights: np.ndarray | None, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` rows of X as float64, with positive weights that make them stand for all of it."""
    if weights is None:
        rows = np.arange(len(X)) if len(X) <= size else np.sort(rng.choice(len(X), size, replace=False))
        mass = np.ones(len(rows))
    elif np.count_nonzero(weights) <= size:
        rows = np.flatnonzero(weights)
        mass = weights[rows]
    else:
        rows, mass = np.sort(rng.choice(len(X), size, p=weights / weights.sum())), np.ones(size)
    return X[rows].astype(np.float64, copy=False), mass


def spread_start(
    X: np.ndarray, k: int, weights: np.ndarray | None, rng: np.random.Generator, uniform: bool = False
) -> np.ndarray:
    """k-means++ on a sample or, if `uniform`, k rows drawn at random."""
    sample, mass = weighted_sample(X, weights, max(20_000, 20 * k), rng)
    if uniform:
        return sample[rng.choice(len(sample), k, replace=False, p=mass / mass.sum())]
    points = Points(sample)
    spread = _plus_plus(points, mass, k, rng, lambda distances: mass @ distances, lambda distances: distances)
    # At a high m, a center that sits on a point is held there by that point's membership of 1.
    return fit_kmeans(sample, spread, weights=mass, max_iter=1).centers


def _plus_plus(
    points: Points,
    mass: np.ndarray,
    k: int,
    rng: np.random.Generator,
    cost: Callable[[np.ndarray], float],
    appeal: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Greedy k-means++: of a few rows drawn by their `appeal`, the next center is that of least `cost`.

    Both are functions of the squared distances to the nearest center.
    """
    rows, nearest, odds = [], np.full(len(mass), np.inf), mass
    for _ in range(k):
        drawn = rng.choice(len(mass), 4 + int(np.log(k)), p=odds / odds.sum())
        options = np.minimum(points.squared_distances(points.X[drawn]).T, nearest)
        best = np.argmin([cost(option) for option in options])
        rows.append(drawn[best])
        nearest = options[best]
        odds = mass * appeal(nearest)
        odds = odds if odds.any() else mass
    return points.X[rows]


def weighted_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, share * below[-1])]])


def trimmed_start(
    X: np.ndarray, k: int, weights: np.ndarray | None, rng: np.random.Generator, trim: float
) -> np.ndarray:
    """The best of several K-means runs on a sample, each ignoring the share `trim` that fits worst."""
    sample, mass = weighted_sample(X, weights, max(2000, 50 * k), rng)
    points = Points(sample)

    def cost(distances: np.ndarray) -> float:
        limit = weighted_quantile(distances, mass, 1 - trim)
        return float((mass * np.minimum(distances, limit)).sum() - trim * mass.sum() * limit)

    def capped(distances: np.ndarray) -> np.ndarray:
        """So that an outlier is no likelier than a poorly served inlier."""
        return np.minimum(distances, weighted_quantile(distances, mass, 1 - trim) or np.inf)

    def attempt() -> np.ndarray:
        centers = _plus_plus(points, mass, k, rng, cost, capped)
        for _ in range(10):
            distances = points.nearest(centers)[1]
            kept = mass * (distances <= weighted_quantile(distances, mass, 1 - trim))
            centers = Points(sample, kept).hard_step(centers).centers
        return centers

    return min((attempt() for _ in range(8)), key=lambda centers: cost(points.nearest(centers)[1]))
