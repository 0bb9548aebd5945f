"""The fitting loop, and the array functions on it. Nothing here imports scikit-learn or SciPy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.cpu.points import Step, check_fuzzifier
from softvox.cluster.device import make_points


class Fit(NamedTuple):
    """Centers as float64, the objective at exactly those centers, and how many times they were moved."""

    centers: np.ndarray
    objective: float
    n_iter: int


def iterate(
    step: Callable[[np.ndarray], Step],
    centers: np.ndarray,
    max_iter: int,
    tol: float,
    radius: float | None = None,
) -> Fit:
    """Repeat `step` until no center moves by more than `tol` times the clusters' radius.

    Where the objective is a sum of squared distances, the radius is their root mean and need not be given.
    """
    n_iter, settled = 0, False
    while True:
        moved, mass, objective = step(centers)
        if settled or n_iter >= max_iter:
            return Fit(centers, objective, n_iter)
        shift = np.square(moved - centers).sum(axis=1).max()
        if radius is None:
            settled = shift * mass.sum() <= tol * tol * objective
        else:
            settled = shift <= (tol * radius) ** 2
        centers, n_iter = moved, n_iter + 1


def fit_fcm(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    m: float = 2.0,
    max_iter: int = 300,
    tol: float = 1e-4,
) -> Fit:
    """Fuzzy c-means from given centers. The result has `centers`, `objective` and `n_iter`.

    Parameters
    ----------
    X, centers : the (n, d) data and the (k, d) start.
    weights : one for each row.
    m, max_iter, tol : as for `FuzzyCMeans`. With `max_iter=0` it only scores the centers.

    Examples
    --------
    >>> fit_fcm([[0.0], [1.0], [9.0], [10.0]], [[2.0], [7.0]]).centers.round(1).tolist()
    [[0.5], [9.5]]
    """
    points, m = make_points(X, weights), check_fuzzifier(m)
    return iterate(lambda now: points.fuzzy_step(now, m), points.check_centers(centers), max_iter, tol)


def fit_kmeans(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
) -> Fit:
    """Lloyd's K-means from given centers.

    Parameters
    ----------
    X, centers, weights, max_iter, tol : as for `fit_fcm`.

    Examples
    --------
    >>> fit_kmeans([[0.0], [1.0], [9.0], [10.0]], [[2.0], [7.0]]).centers.round(1).tolist()
    [[0.5], [9.5]]
    """
    points = make_points(X, weights)
    return iterate(points.hard_step, points.check_centers(centers), max_iter, tol)


def memberships(X: ArrayLike, centers: ArrayLike, m: float = 2.0) -> np.ndarray:
    """The (n, k) fuzzy memberships of X, in its own precision. Each row sums to 1.

    Parameters
    ----------
    X, centers, m : the (n, d) data, the (k, d) centers and the fuzzifier.

    Examples
    --------
    >>> memberships([[1.0]], [[0.0], [4.0]]).round(2).tolist()
    [[0.9, 0.1]]
    """
    points = make_points(X, around=centers)
    return points.memberships(points.check_centers(centers), check_fuzzifier(m))


def memberships_from_losses(losses: np.ndarray, m: float) -> np.ndarray:
    """The memberships for any (n, k) losses that stand in for squared distances."""
    positive = np.maximum(losses, np.finfo(np.float64).tiny)
    affinity = (positive.min(axis=1, keepdims=True) / positive) ** (1 / (m - 1))
    return affinity / affinity.sum(axis=1, keepdims=True)
