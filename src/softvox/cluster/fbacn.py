"""FBACN as a method. The network itself is in cpu/fbacn_network.py."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.cpu.fbacn_network import fit_fbacn, network_memberships
from softvox.cluster.fcm import FuzzyMethod
from softvox.cluster.fitting import Fit


class FBACNMethod(FuzzyMethod):
    """`FBACN` documents its parameters."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        m: float = 2.0,
        G: ArrayLike | None = None,
        penalty: float | None = None,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_clusters,
            m=m,
            G=G,
            init=init,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            random_state=random_state,
        )
        self.penalty = penalty

    def _memberships(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return network_memberships(X, centers, self.m)

    def _refine(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> Fit:
        return fit_fbacn(
            X, centers, weights=weights, m=self.m, max_iter=self.max_iter, tol=self.tol, penalty=self.penalty
        )

    def _objective(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> float:
        return fit_fbacn(X, centers, weights=weights, m=self.m, max_iter=0).objective
