"""K-means."""

from typing import Any

import numpy as np

from softvox.cluster.fitting import Fit, fit_kmeans
from softvox.cluster.method import Method


class KMeansMethod(Method):
    """`KMeans` documents its parameters."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-3,
        random_state: Any = None,
        device: str = "cpu",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.device = device

    def _refine(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> Fit:
        return fit_kmeans(X, centers, weights=weights, max_iter=self.max_iter, tol=self.tol)

    def _objective(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> float:
        return fit_kmeans(X, centers, weights=weights, max_iter=0).objective
