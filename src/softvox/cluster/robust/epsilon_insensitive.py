"""Fuzzy c-means with the ε-insensitive loss (Łęski)."""

import math
from typing import Any

from softvox.cluster.robust.coordinate_loss import CoordinateLossMethod
from softvox.errors import InputError


class EpsilonInsensitiveMethod(CoordinateLossMethod):
    """`EpsilonInsensitiveCMeans` documents its parameters."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        m: float = 2.0,
        epsilon: float | None = None,
        max_outliers: float = 0.15,
        init: Any = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_clusters, m=m, init=init, max_iter=max_iter, tol=tol, random_state=random_state)
        self.epsilon = epsilon
        self.max_outliers = max_outliers

    def _choose_loss(self, spread: float) -> tuple[float, float]:
        self.epsilon_ = spread / 2 if self.epsilon is None else float(self.epsilon)
        if not 0 <= self.epsilon_ < math.inf:
            raise InputError(f"expected epsilon to be 0 or more, got {self.epsilon}", parameter="epsilon")
        return 1.0, self.epsilon_
