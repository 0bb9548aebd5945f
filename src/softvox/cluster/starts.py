"""Drawing starting centers."""

import numpy as np
from sklearn.cluster import kmeans_plusplus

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
    seed = int(rng.integers(2**31))
    _, rows = kmeans_plusplus(sample - sample.mean(axis=0), k, sample_weight=mass, random_state=seed)
    # At a high m, a center that sits on a point is held there by that point's membership of 1.
    return fit_kmeans(sample, sample[rows], weights=mass, max_iter=1).centers
