"""The methods as scikit-learn estimators. Importing that takes longer than clustering most tables."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from softvox.cluster.device import is_tensor, make_points, on_host
from softvox.cluster.dmga import DMGAMethod
from softvox.cluster.fbacn import FBACNMethod
from softvox.cluster.fcm import FuzzyMethod
from softvox.cluster.kmeans import KMeansMethod
from softvox.cluster.method import Method
from softvox.cluster.robust.epsilon_insensitive import EpsilonInsensitiveMethod
from softvox.cluster.robust.lp import LpMethod
from softvox.cluster.robust.noise import NoiseMethod
from softvox.cluster.robust.possibilistic import PossibilisticMethod


class _Estimator(Method, ClusterMixin, BaseEstimator):
    _unsettled_warning = ConvergenceWarning

    def _validate(self, X: Any, reset: bool) -> Any:
        if not reset:
            check_is_fitted(self, "cluster_centers_")
        if self.device != "cpu" and is_tensor(X):
            return validate_data(self, self._placed(X), skip_check_array=True, reset=reset)
        return self._placed(validate_data(self, on_host(X), dtype=[np.float64, np.float32], reset=reset))


class FuzzyCMeans(FuzzyMethod, _Estimator):
    """Minimizes J = Σ weight · u^m · d², where each point's memberships u sum to 1.

    Parameters
    ----------
    n_clusters : how many centers to find.
    m : the fuzzifier, above 1. Near 1 the memberships are nearly hard.
    G : a symmetric positive definite (d, d) matrix for the distance (x − v)ᵀG(x − v). None is the identity.
    init : "k-means++", "random" or an (n_clusters, d) array.
    n_init : how many starts to try; the lowest J is kept.
    max_iter : the most iterations from each start.
    tol : stop when no center moves by more than this share of the clusters' radius.
    random_state : a seed, Generator or RandomState. NumPy's global generator is never touched.
    device : "cpu", or "cuda" for an NVIDIA card, where X may also be a tensor. Results are NumPy arrays.

    Attributes
    ----------
    cluster_centers_, labels_, objective_, n_iter_

    Examples
    --------
    >>> X = [[0.0], [1.0], [9.0], [10.0]]
    >>> model = FuzzyCMeans(n_clusters=2, random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.ravel().round(1).tolist())
    [0.5, 9.5]
    """


class DMGAFuzzyCMeans(DMGAMethod, FuzzyCMeans):
    """Fuzzy c-means that searches for the lowest J, instead of taking the optimum nearest to a random start.

    Parameters
    ----------
    n_clusters, m, G, max_iter, tol, random_state, device : as for `FuzzyCMeans`.
    search : "dmga", or for comparison "mpga" or "pso".
    plain : the paper's form: random bit strings scored by J, until the best has stood for 100 generations.
    without : single parts to switch off, of "derivative", "fuzzy_control", "local_steps", "relocation"
        and "merged_starts". `plain` is short for the last three.
    max_generations : the most generations of the search.

    Attributes
    ----------
    cluster_centers_, labels_, objective_, n_iter_ : the last counts the FCM iterations after the search.

    Examples
    --------
    >>> X = [[0.0], [1.0], [9.0], [10.0]]
    >>> model = DMGAFuzzyCMeans(n_clusters=2, random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.ravel().round(1).tolist())
    [0.5, 9.5]
    """


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KMeansMethod, _Estimator):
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class FBACN(FBACNMethod, FuzzyCMeans):
    """Fuzzy bidirectional associative clustering network: FCM's optimum without FCM's closed forms.

    Parameters
    ----------
    n_clusters, m, G, init, n_init, max_iter, random_state : as for `FuzzyCMeans`.
    tol : stop when no membership moves by this much in a round (the paper's ε).
    penalty : the paper's fixed λ (it uses 1000), which stalls short of the optimum. None gives each point a
        multiplier instead. `predict_proba` and `score` always use the multipliers.

    Examples
    --------
    >>> X = [[0.0], [1.0], [9.0], [10.0]]
    >>> model = FBACN(n_clusters=2, random_state=0).fit(X)
    >>> sorted(model.cluster_centers_.ravel().round(1).tolist())
    [0.5, 9.5]
    """


class NoiseCMeans(NoiseMethod, FuzzyCMeans):
    """One more cluster lies at the same distance from every point, and takes in those far from all centers.

    Noise has the label −1, and its membership is what a row of `predict_proba` lacks of 1.

    Parameters
    ----------
    n_clusters, m, init, max_iter, tol, random_state : as for `FuzzyCMeans`.
    max_outliers : the share of the rows, up to 0.5, that the start ignores.
    noise_distance : that distance. By default, the far-out fence of the distances to the starting centers.

    Examples
    --------
    >>> X = [[0.0], [0.5], [1.0], [9.0], [9.5], [10.0]] * 5 + [[500.0]]
    >>> model = NoiseCMeans(n_clusters=2, random_state=0).fit(X)
    >>> int(model.labels_[-1])
    -1
    """


class PossibilisticCMeans(PossibilisticMethod, FuzzyCMeans):
    """Each center weighs a point by its typicality t = 1 / (1 + (d²/η)^(1/(m−1))), whatever the others do.

    `predict_proba` gives the typicalities, which need not sum to 1. Clusters that overlap tend to merge.

    Parameters
    ----------
    n_clusters, m, init, max_iter, tol, random_state : as for `FuzzyCMeans`.
    max_outliers : the share of the rows, up to 0.5, that the start ignores.
    eta : the squared distance at which t is ½, one for all clusters or one each. By default, the mean squared
        distance of each starting cluster's points, outliers apart.

    Examples
    --------
    >>> X = [[0.0], [0.5], [1.0], [9.0], [9.5], [10.0]] * 5 + [[500.0]]
    >>> model = PossibilisticCMeans(n_clusters=2, random_state=0).fit(X)
    >>> bool(model.cluster_centers_.max() < 11)
    True
    """


class LpCMeans(LpMethod, FuzzyCMeans):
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


class EpsilonInsensitiveCMeans(EpsilonInsensitiveMethod, FuzzyCMeans):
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
