"""Possibilistic c-means (Krishnapuram and Keller)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.cpu.points import Points, Step
from softvox.cluster.fitting import Fit, iterate
from softvox.cluster.robust.trimmed_start import RobustMethod, positive, residuals
from softvox.errors import InputError

_CACHED_ROWS = 8192


class PossibilisticMethod(RobustMethod):
    """`PossibilisticCMeans` documents its parameters."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        m: float = 2.0,
        eta: ArrayLike | None = None,
        max_outliers: float = 0.15,
        init: Any = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_clusters, m=m, init=init, max_iter=max_iter, tol=tol, random_state=random_state)
        self.eta = eta
        self.max_outliers = max_outliers

    def _refine(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> Fit:
        if self.eta is None:
            self.eta_ = _mean_squared_radii(X, centers, weights)
        elif np.shape(self.eta) in ((), (len(centers),)):
            self.eta_ = np.full(len(centers), positive(self.eta, "eta"))
        else:
            raise InputError(
                f"expected one eta or {len(centers)}, got shape {np.shape(self.eta)}", parameter="eta"
            )
        points = Points(X, weights)
        return iterate(lambda now: self._step(points, now), centers, self.max_iter, self.tol)

    def _step(self, points: Points, centers: np.ndarray) -> Step:
        # A typicality is the membership of one center alone against a noise cluster at d² = η.
        pairs = zip(centers, self.eta_, strict=True)
        steps = [points.fuzzy_step(center[None], float(self.m), eta) for center, eta in pairs]
        moved, mass, objectives = zip(*steps, strict=True)
        return Step(np.concatenate(moved), np.concatenate(mass), sum(objectives))

    def _objective(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> float:
        return self._step(Points(X, weights), centers).objective

    def _losses(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return Points(X, around=centers).squared_distances(centers) / self.eta_

    def _memberships(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        shares = Points(X, around=centers).squared_distances(centers)
        with np.errstate(over="ignore"):  # an infinite power is a typicality of 0
            for first in range(0, len(X), _CACHED_ROWS):
                block = shares[first : first + _CACHED_ROWS]
                block[:] = 1 / (1 + (block / self.eta_) ** (1 / (self.m - 1)))
        return shares.astype(X.dtype, copy=False)

    def _labels(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return self._losses(X, centers).argmin(axis=1).astype(np.int32)


def _mean_squared_radii(X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    found = residuals(X, centers, weights)
    mass = found.weights * (found.distances <= found.fence)
    totals = np.bincount(found.labels, mass * found.distances**2, len(centers))
    counts = np.bincount(found.labels, mass, len(centers))
    return np.divide(totals, counts, out=np.full(len(centers), found.typical**2), where=totals > 0)
