"""Fuzzy c-means with Lp distances (Kersten)."""

from typing import Any

from softvox.cluster.robust.coordinate_loss import CoordinateLossCMeans
from softvox.errors import InputError


class LpCMeans(CoordinateLossCMeans):
    """Minimizes Σ u^m · Σ |x − v|^p, with the inner sum over features.

    Parameters
    ----------
    n_clusters, m, init, max_iter, tol, random_state : as for `FuzzyCMeans`.
    max_outliers : the share of the rows, up to 0.5, that the start ignores.
    p : from 1, where each center is a weighted median, to 2, which is plain fuzzy c-means.

    Examples
    --------
    >>> X = [[0.0], [0.5], [1.0], [9.0], [9.5], [10.0]] * 5 + [[500.0]]
    >>> model = LpCMeans(n_clusters=2, random_state=0).fit(X)
    >>> bool(model.cluster_centers_.max() < 11)
    True
    """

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
