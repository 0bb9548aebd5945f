"""Fuzzy c-means."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.cpu.points import check_fuzzifier
from softvox.cluster.fitting import Fit, fit_fcm, memberships
from softvox.cluster.method import Method
from softvox.errors import InputError


class FuzzyMethod(Method):
    """`FuzzyCMeans` documents its parameters."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        m: float = 2.0,
        G: ArrayLike | None = None,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        device: str = "cpu",
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.G = G
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.device = device

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The (n, k) memberships."""
        return self._memberships(*self._fitted_space(X))

    def _memberships(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return memberships(X, centers, self.m)

    def _refine(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> Fit:
        return fit_fcm(X, centers, weights=weights, m=self.m, max_iter=self.max_iter, tol=self.tol)

    def _objective(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> float:
        return fit_fcm(X, centers, weights=weights, m=self.m, max_iter=0).objective

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_fuzzifier(self.m)
        G = getattr(self, "G", None)  # subclasses need not offer it
        self._root = None if G is None else _cholesky(np.asarray(G, np.float64), self.n_features_in_)

    def _to_space(self, X: np.ndarray) -> np.ndarray:
        return X if self._root is None else X @ self._root

    def _from_space(self, centers: np.ndarray) -> np.ndarray:
        return centers if self._root is None else np.linalg.solve(self._root.T, centers.T).T


def _cholesky(G: np.ndarray, features: int) -> np.ndarray:
    """L with G = LLᵀ, so that the G-norm of x is the plain norm of xL."""
    if G.shape != (features, features):
        raise InputError(f"expected G of shape ({features}, {features}), got {G.shape}", parameter="G")
    if not (np.isfinite(G).all() and np.abs(G - G.T).max() <= 1e-6 * np.abs(G).max()):
        raise InputError("expected G to be finite and symmetric", parameter="G")
    try:
        return np.linalg.cholesky(G)
    except np.linalg.LinAlgError:
        raise InputError(
            "expected G to be positive definite, but it has an eigenvalue of 0 or less", parameter="G"
        ) from None
