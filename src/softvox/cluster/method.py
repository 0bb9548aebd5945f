"""What all the methods share: checking parameters, trying starts, and keeping the best fit."""

import copy
import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.coincidence import warn_if_coincident
from softvox.cluster.cpu.points import Points, as_weights
from softvox.cluster.device import check_device, make_points, on_host, place
from softvox.cluster.fitting import Fit
from softvox.cluster.starts import spread_start
from softvox.errors import InputError
from softvox.optimize.box import whole_number


class Method:
    """A method gives `_refine`; a search gives `_starts`. It takes checked arrays; estimators take any."""

    n_clusters: int
    init: Any
    n_init: int
    max_iter: int
    tol: float
    random_state: Any
    device = "cpu"  # a parameter only of the methods that have kernels for a card
    _unsettled_warning: type[Warning] = UserWarning

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centers of X (n, d). A weight of 2 counts a row twice; `y` is ignored."""
        data = self._validate(X, reset=True)
        weights = None if sample_weight is None else as_weights(on_host(sample_weight), len(data))
        self._check_parameters()
        rows = len(data) if weights is None else np.count_nonzero(weights)
        if self.n_clusters > rows:
            raise InputError(
                f"expected n_samples >= n_clusters={self.n_clusters}, got n_samples={rows}",
                parameter="n_clusters",
            )
        space = self._to_space(data)
        starts = self._starts(space, weights, _generator(self.random_state))
        best = min((self._refine(space, start, weights) for start in starts), key=lambda fit: fit.objective)
        self.cluster_centers_ = self._from_space(best.centers).astype(data.dtype)
        self.objective_, self.n_iter_ = best.objective, best.n_iter
        self.labels_ = self._labels(space, self._to_space(self.cluster_centers_))
        self._warn(best, space)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of each row."""
        return self._labels(*self._fitted_space(X))

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the objective on X. It rises with `n_clusters` and `m`, so it cannot choose either."""
        space, centers = self._fitted_space(X)
        weights = None if sample_weight is None else np.asarray(on_host(sample_weight))
        return -self._objective(space, centers, weights)

    def _validate(self, X: Any, reset: bool) -> Any:
        if reset:
            self.n_features_in_ = X.shape[1]
        return self._placed(X)

    def _placed(self, X: Any) -> Any:
        """X or, for a card, `CardRows`, which the hooks below then get in its place."""
        card = check_device(self.device)
        return X if card is None else place(X, card)

    def _starts(
        self, X: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """The starting centers to try, each (n_clusters, d)."""
        whole_number("n_init", self.n_init, 1)
        if not isinstance(self.init, str):
            given = Points(X[:1]).check_centers(on_host(self.init))
            if len(given) != self.n_clusters:
                raise InputError(
                    f"expected init to hold {self.n_clusters} centers, got {len(given)}", parameter="init"
                )
            yield self._to_space(given)
        elif self.init in ("k-means++", "random"):
            for _ in range(self.n_init):
                yield self._draw_start(X, weights, rng)
        else:
            raise InputError(
                f"expected init to be 'k-means++', 'random' or an array, got {self.init!r}", parameter="init"
            )

    def _draw_start(self, X: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        return spread_start(X, self.n_clusters, weights, rng, uniform=self.init == "random")

    def _refine(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> Fit:
        raise NotImplementedError

    def _objective(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> float:
        raise NotImplementedError

    def _labels(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return make_points(X, around=centers).nearest(centers)[0]

    def _to_space(self, X: np.ndarray) -> np.ndarray:
        """X in the coordinates where the method's distance is the plain one."""
        return X

    def _from_space(self, centers: np.ndarray) -> np.ndarray:
        return centers

    def _fitted_space(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        data = self._validate(X, reset=False)
        return self._to_space(data), self._to_space(self.cluster_centers_).astype(np.float64)

    def _check_parameters(self) -> None:
        whole_number("n_clusters", self.n_clusters, 1)
        whole_number("max_iter", self.max_iter, 1)
        if not self.tol >= 0:
            raise InputError(f"expected tol to be 0 or more, got {self.tol}", parameter="tol")

    def _warn(self, fit: Fit, X: np.ndarray) -> None:
        if self.tol > 0 and fit.n_iter >= self.max_iter:
            message = f"the centers were still moving after max_iter={self.max_iter} iterations; raise it"
            warnings.warn(message, self._unsettled_warning, stacklevel=3)
        warn_if_coincident(X, fit.centers, stacklevel=4)


def configured(method: Any, **parameters: Any) -> Any:
    """A copy of a method, or of any scikit-learn estimator, with other parameters."""
    for name in parameters:
        if not hasattr(method, name):
            raise InputError(f"expected an estimator with {name}, got a {type(method).__name__}")
    changed = copy.deepcopy(method)
    vars(changed).update(parameters)
    return changed


def _generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)
