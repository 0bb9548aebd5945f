"""What the four answers to outliers share: a start, and a sense of scale, that outliers do not spoil."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.cpu.points import Points
from softvox.cluster.fcm import FuzzyMethod
from softvox.cluster.starts import trimmed_start, weighted_quantile, weighted_sample
from softvox.errors import InputError


class RobustMethod(FuzzyMethod):
    """k-means++ seeks out far points, and no loss moves a center off them again, so these start otherwise.

    max_outliers : the share of the data that the start may ignore. A real cluster below it can be missed.
    """

    max_outliers: float

    def _draw_start(self, X: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        if self.init == "random":
            return super()._draw_start(X, weights, rng)
        return trimmed_start(X, self.n_clusters, weights, rng, self.max_outliers)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not 0 <= self.max_outliers <= 0.5:
            raise InputError(
                f"expected max_outliers from 0 to 0.5, got {self.max_outliers}", parameter="max_outliers"
            )


class Residuals(NamedTuple):
    """A weighted sample's nearest centers and distances, their median, and Tukey's far-out fence."""

    weights: np.ndarray
    labels: np.ndarray
    distances: np.ndarray
    typical: float
    fence: float


def residuals(X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> Residuals:
    sample, mass = weighted_sample(X, weights, 50_000, np.random.default_rng(0))
    labels, squared = Points(sample, around=centers).nearest(centers)
    distances = np.sqrt(squared)
    lower, median, upper = (weighted_quantile(distances, mass, share) for share in (0.25, 0.5, 0.75))
    # Where most points sit exactly on centers, the quantiles are 0 and say nothing about scale.
    typical = float(median or distances.mean() or 1.0)
    return Residuals(mass, labels, distances, typical, max(upper + 3 * (upper - lower), 1.25 * typical))


def positive(value: ArrayLike, name: str) -> np.ndarray:
    checked = np.asarray(value, np.float64)
    if not np.all((checked > 0) & np.isfinite(checked)):
        raise InputError(f"expected {name} to be finite and above 0, got {checked}", parameter=name)
    return checked
