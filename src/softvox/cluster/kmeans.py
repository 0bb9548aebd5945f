"""K-means."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from softvox.cluster.device import make_points
from softvox.cluster.estimator import CenterClusterer
from softvox.cluster.fitting import Fit, fit_kmeans


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CenterClusterer):
    """Lloyd's K-means, with the attributes of `FuzzyCMeans`.

    Parameters
    ----------
    n_clusters, init, n_init, max_iter, tol, random_state, device : as for `FuzzyCMeans`.

    Examples
    --------
    >>> X = [[0.0], [1.0], [9.0], [10.0]]
    >>> model = KMeans(n_clusters=2, random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.ravel().round(1).tolist())
    [0.5, 9.5]
    """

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

    @property
    def inertia_(self) -> float:
        """scikit-learn's name for `objective_`."""
        return self.objective_

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The (n, k) distances to the centers."""
        data, centers = self._fitted_space(X)
        distances = make_points(data, around=centers).squared_distances(centers)
        return np.sqrt(distances).astype(data.dtype, copy=False)

    def _refine(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> Fit:
        return fit_kmeans(X, centers, weights=weights, max_iter=self.max_iter, tol=self.tol)

    def _objective(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> float:
        return fit_kmeans(X, centers, weights=weights, max_iter=0).objective

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
