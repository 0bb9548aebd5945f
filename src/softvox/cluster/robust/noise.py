"""Fuzzy c-means with a noise cluster (Davé)."""

from typing import Any

import numpy as np

from softvox.cluster.cpu.points import Points
from softvox.cluster.fitting import Fit, iterate
from softvox.cluster.robust.trimmed_start import RobustMethod, positive, residuals


class NoiseMethod(RobustMethod):
    """`NoiseCMeans` documents its parameters."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        m: float = 2.0,
        noise_distance: float | None = None,
        max_outliers: float = 0.15,
        init: Any = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_clusters, m=m, init=init, max_iter=max_iter, tol=tol, random_state=random_state)
        self.noise_distance = noise_distance
        self.max_outliers = max_outliers

    def _refine(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> Fit:
        if self.noise_distance is None:
            self.noise_distance_ = residuals(X, centers, weights).fence
        else:
            self.noise_distance_ = float(positive(self.noise_distance, "noise_distance"))
        points, noise = Points(X, weights), self.noise_distance_**2
        return iterate(
            lambda now: points.fuzzy_step(now, float(self.m), noise), centers, self.max_iter, self.tol
        )

    def _objective(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> float:
        return Points(X, weights).fuzzy_step(centers, float(self.m), self.noise_distance_**2).objective

    def _memberships(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return Points(X, around=centers).memberships(centers, float(self.m), self.noise_distance_**2)

    def _labels(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        labels, distances = Points(X, around=centers).nearest(centers)
        labels[distances > self.noise_distance_**2] = -1
        return labels
