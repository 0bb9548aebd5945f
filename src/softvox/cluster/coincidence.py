"""Noticing that centers have run together, as fuzzy c-means' do on wide data."""

import warnings

import numpy as np

from softvox.cluster.cpu.points import Points


class CoincidentCentersWarning(UserWarning):
    """A fit ended with fewer distinct centers than were asked for."""


def count_distinct(X: np.ndarray, centers: np.ndarray) -> int:
    """Two centers are one when they are 30 times closer to each other than to their typical point."""
    sample = X[:: max(1, len(X) // 2000)]
    labels, distances = Points(sample, around=centers).nearest(centers)
    radii = np.zeros(len(centers))
    for label in np.unique(labels):
        radii[label] = np.median(distances[labels == label])
    gaps = Points(centers).squared_distances(centers)
    return len(centers) - int(np.tril(gaps <= np.maximum.outer(radii, radii) / 30**2, -1).any(axis=1).sum())


def warn_if_coincident(X: np.ndarray, centers: np.ndarray, stacklevel: int) -> None:
    if (distinct := count_distinct(X, centers)) < len(centers):
        warnings.warn(
            f"centers coincide: only {distinct} of the {len(centers)} are distinct; "
            "ask for fewer clusters or, with many features, lower the fuzzifier m towards 1",
            CoincidentCentersWarning,
            stacklevel=stacklevel,
        )
