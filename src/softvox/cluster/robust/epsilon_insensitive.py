"""Fuzzy c-means with the ε-insensitive loss (Łęski)."""

import math
from typing import Any

from softvox.cluster.robust.coordinate_loss import CoordinateLossCMeans
from softvox.errors import InputError


class EpsilonInsensitiveCMeans(CoordinateLossCMeans):
    """Minimizes Σ u^m · Σ max(|x − v| − ε, 0), with the inner sum over features.

    Parameters
    ----------
    n_clusters, m, init, max_iter, tol, random_state : as for `FuzzyCMeans`.
    max_outliers : the share of the rows, up to 0.5, that the start ignores.
    epsilon : ε, in the data's units. By default, half of a point's typical offset from its starting center in
        one feature. The value used is `epsilon_`.

    Examples
    --------
    >>> X = [[0.0], [0.5], [1.0], [9.0], [9.5], [10.0]] * 5 + [[500.0]]
    >>> model = EpsilonInsensitiveCMeans(n_clusters=2, random_state=0).fit(X)
    >>> bool(model.cluster_centers_.max() < 11)
    True
    """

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
