"""`cmeans` and `cmeans_predict`, with scikit-fuzzy's arguments and results. Data is (features, n) here."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.coincidence import warn_if_coincident
from softvox.cluster.cpu.kernels import given_pass
from softvox.cluster.cpu.points import Points, check_fuzzifier, unmasked
from softvox.cluster.fitting import memberships_from_losses
from softvox.errors import InputError


def cmeans(
    data: ArrayLike,
    c: int,
    m: float,
    error: float,
    maxiter: int,
    metric: Any = "euclidean",
    init: ArrayLike | None = None,
    seed: int | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, int, float]:
    """Fuzzy c-means, called as in scikit-fuzzy.

    Returns the centers, the final and first memberships, the (c, n) distances, the objective at each
    iteration, the number of iterations and the partition coefficient.

    Parameters
    ----------
    data : (features, n), as in scikit-fuzzy.
    c, m : the number of clusters, and the fuzzifier.
    error, maxiter : stop when the memberships change by less than `error` in norm, or after `maxiter`.
    metric : any of SciPy's `cdist`.
    init, seed : the first (c, n) memberships, or the seed to draw them from.

    Examples
    --------
    >>> centers, u, *_ = cmeans([[0.0, 1.0, 9.0, 10.0]], 2, 2.0, 1e-5, 100, seed=0)
    >>> u.shape
    (2, 4)
    """
    points, m = _points(data, maxiter), check_fuzzifier(m)
    if not 1 <= c <= len(points.X):
        raise InputError(
            f"expected 1 to {len(points.X)} clusters for data of (features, n) = {np.shape(data)}, got {c}"
        )
    u0 = _first_memberships(init, c, len(points.X), seed)
    if metric == "euclidean":
        centers, history = _fused_loop(points, _normalized(u0), m, error, maxiter)
        u, distances = _assign(points, centers, m, metric)
    else:
        u, history = _normalized(u0), []
        while len(history) < maxiter:
            before, centers = u, _weighted_means(points, u, m)[0]
            u, distances = _assign(points, centers, m, metric)
            history.append(np.vdot(before**m, distances**2))
            if np.linalg.norm(u - before) < error:
                break
    warn_if_coincident(points.X, centers, stacklevel=3)
    return centers, u, u0, distances, np.array(history), len(history), _partition_coefficient(u)


def cmeans_predict(
    test_data: ArrayLike,
    cntr_trained: ArrayLike,
    m: float,
    error: float,
    maxiter: int,
    metric: Any = "euclidean",
    init: ArrayLike | None = None,
    seed: int | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int, float]:
    """Memberships for fixed centers. Returns what `cmeans` does, without the centers.

    Parameters
    ----------
    test_data, cntr_trained : (features, n) data and (c, features) centers.
    m, error, maxiter, metric, init, seed : as for `cmeans`.

    Examples
    --------
    >>> cmeans_predict([[1.0]], [[0.0], [4.0]], 2.0, 1e-5, 100)[0].round(2).tolist()
    [[0.9], [0.1]]
    """
    points, m = _points(test_data, maxiter), check_fuzzifier(m)
    centers = points.check_centers(cntr_trained)
    u0 = _first_memberships(init, len(centers), len(points.X), seed)
    u, distances = _assign(points, centers, m, metric)
    # With fixed centers, every iteration after the first gives the same memberships again.
    iterations = maxiter if error <= 0 else 1 if np.linalg.norm(u - u0) < error else min(2, maxiter)
    history = np.full(iterations, np.vdot(u**m, distances**2))
    history[0] = np.vdot(_normalized(u0) ** m, distances**2)
    return u, u0, distances, history, iterations, _partition_coefficient(u)


def _points(data: ArrayLike, maxiter: int) -> Points:
    if maxiter < 1:
        raise InputError(f"expected maxiter to be 1 or more, got {maxiter}", parameter="maxiter")
    if np.ndim(data) != 2:
        raise InputError(f"expected data of shape (features, n), got {np.shape(data)}")
    return Points(np.asarray(unmasked(data), np.float64).T)


def _first_memberships(init: ArrayLike | None, c: int, n: int, seed: int | None) -> np.ndarray:
    if init is None:
        # The same draws as scikit-fuzzy's, without its reseeding of the global generator.
        u0 = (np.random if seed is None else np.random.RandomState(seed)).rand(c, n)
        u0 /= u0.sum(axis=0)
        return u0
    u0 = np.asarray(unmasked(init), np.float64)
    if u0.shape != (c, n) or not u0.min() >= 0:
        raise InputError(
            f"expected init as memberships of 0 or more, of shape {(c, n)}; got shape {u0.shape}",
            parameter="init",
        )
    return u0


def _normalized(u: np.ndarray) -> np.ndarray:
    sums = u.sum(axis=0)
    if max(sums.max() - 1, 1 - sums.min()) > 1e-12:
        u = np.maximum(u, np.finfo(np.float64).eps)
        u /= u.sum(axis=0)
    return np.ascontiguousarray(u)


def _weighted_means(points: Points, u: np.ndarray, m: float) -> tuple[np.ndarray, float]:
    """The centers that given memberships call for, and the objective of the two together."""
    around = np.tile(points.origin, (len(u), 1))
    step = points.step(given_pass, around, u, m)
    return step.centers, _objective_after_move(around, *step)


def _objective_after_move(old: np.ndarray, new: np.ndarray, mass: np.ndarray, objective: float) -> float:
    """scikit-fuzzy scores the old memberships at the new centers. The parallel-axis theorem gives that."""
    return max(objective - float((mass * np.square(new - old).sum(axis=1)).sum()), 0.0)


def _fused_loop(
    points: Points, u0: np.ndarray, m: float, error: float, maxiter: int
) -> tuple[np.ndarray, list]:
    centers, objective = _weighted_means(points, u0, m)
    history, previous = [objective], None
    probe = Points(points.X[: len(points.X) // 16 + 1])

    def settled(part: Points) -> bool:
        before = u0[:, : len(part.X)] if previous is None else part.memberships(previous, m).T
        change = part.memberships(centers, m).T
        change -= before
        return bool(np.linalg.norm(change) < error)

    # While a sixteenth of the memberships alone change by `error`, the rest need not be compared.
    while len(history) < maxiter and not (error > 0 and settled(probe) and settled(points)):
        step = points.fuzzy_step(centers, m)
        history.append(_objective_after_move(centers, *step))
        previous, centers = centers, step.centers
    return centers, history


def _assign(points: Points, centers: np.ndarray, m: float, metric: Any) -> tuple[np.ndarray, np.ndarray]:
    """The (c, n) memberships and distances."""
    if metric == "euclidean":
        squared = points.squared_distances(centers).T
        return points.memberships(centers, m).T, np.sqrt(squared, out=squared)
    from scipy.spatial.distance import cdist

    distances = cdist(points.X, centers, metric)
    if not np.isfinite(distances).all():
        raise InputError(
            f"expected finite distances, but the metric {metric!r} gave NaN or infinity", parameter="metric"
        )
    return np.ascontiguousarray(memberships_from_losses(distances**2, m).T), distances.T


def _partition_coefficient(u: np.ndarray) -> float:
    return float(np.vdot(u, u) / u.shape[1])
