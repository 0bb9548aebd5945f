"""Fuzzy c-means with Lp distances (Kersten)."""

from typing import Any

from softvox.cluster.robust.coordinate_loss import CoordinateLossMethod
from softvox.errors import InputError


class LpMethod(CoordinateLossMethod):
    """`LpCMeans` documents its parameters."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        m: float = 2.0,
        p: float = 1.0,
        max_outliers: float = 0.15,
        init: Any = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_clusters, m=m, init=init, max_iter=max_iter, tol=tol, random_state=random_state)
        self.p = p
        self.max_outliers = max_outliers

    def _choose_loss(self, spread: float) -> tuple[float, float]:
        if not 1 <= self.p <= 2:
            raise InputError(f"expected p from 1 to 2, got {self.p}", parameter="p")
        return float(self.p), 0.0
