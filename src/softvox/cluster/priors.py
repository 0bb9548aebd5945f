"""Fuzzy c-means in which each point has a prior, and each cluster a spread. It imports no scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softvox.cluster.cpu.points import Points, as_matrix, as_weights, check_fuzzifier
from softvox.cluster.cpu.prior_kernels import BLOCK, weigh_points
from softvox.errors import InputError
from softvox.threads import thread_map

_CHUNK = 1 << 15  # points
_LEAST_SPREAD = 0.01  # of a feature's own; without it, a cluster can collapse onto repeated values
_LEAST_PRIOR = np.float32(1e-15)  # its square must not underflow


@dataclass(frozen=True, eq=False)
class PriorClusters:
    """The (k, d) `centers` and `spreads`, and the share of the points that each cluster held in the fit."""

    centers: NDArray
    spreads: NDArray
    sizes: NDArray
    blends: Mapping[tuple[int, int], float] = field(default_factory=dict)
    m: float = 1.25
    n_iter: int = 0

    @property
    def _freedom(self) -> float:
        """The degrees of freedom at which Student's density of one feature falls as memberships do."""
        return 2 / (self.m - 1) - 1

    @cached_property
    def _prepared(self) -> tuple[NDArray, NDArray, tuple]:
        """An origin and a scale at which float32 loses nothing, and the clusters for the kernel."""
        count, features = self.centers.shape
        origin, unit = np.median(self.centers, axis=0), self.spreads.mean(axis=0)
        pairs = np.array([*((k, k) for k in range(count)), *self.blends], np.intp)
        spreads = np.sqrt(np.mean((self.spreads / unit)[pairs] ** 2, axis=1))
        power = (self._freedom + features) / 2
        volumes = np.exp(np.log(spreads).sum(axis=1) / power)
        weights = np.array([*[1] * count, *self.blends.values()])
        centers, *rest = (
            np.ascontiguousarray(each, np.float32)
            for each in ((self.centers - origin) / unit, weights, 1 / spreads, volumes)
        )
        return origin[:, None], 1 / unit[:, None], (centers, pairs, *rest, np.float32(self._freedom), power)

    def weigh(
        self, X: NDArray, priors: NDArray, shifts: NDArray | None, pure: NDArray | None = None
    ) -> NDArray:
        """`memberships` with no checks, for arrays that have the points along their last axis."""
        origin, scale, clusters = self._prepared
        shape, scale = (len(self.centers), *X.shape), scale.astype(X.dtype)
        points = (
            np.ascontiguousarray((X - origin.astype(X.dtype)) * scale, np.float32),
            np.zeros(shape, np.float32)
            if shifts is None
            else np.ascontiguousarray(shifts * scale, np.float32),
        )
        shares, scratch = np.empty(priors.shape, np.float32), np.empty((len(clusters[1]) + 1, 5, BLOCK), "f4")
        weigh_points(
            points,
            np.maximum(priors, _LEAST_PRIOR, dtype=np.float32, order="C"),
            clusters,
            scratch,
            shares,
            np.empty((0, 0), np.float32) if pure is None else pure,
        )
        return shares

    def memberships(
        self, X: ArrayLike, priors: ArrayLike | None = None, shifts: ArrayLike | None = None
    ) -> NDArray:
        """The (n, k) memberships, as float32. A blend's is divided between its two clusters.

        Without `priors`, the clusters' sizes stand in.
        """
        data, given, moves = _by_column(
            X, self.sizes if priors is None else priors, shifts, self.centers.shape
        )

        def chunk(first: int) -> NDArray:
            part = np.s_[..., first : first + _CHUNK]
            return self.weigh(data[part], given[part], None if moves is None else moves[part])

        return np.concatenate(thread_map(chunk, range(0, data.shape[1], _CHUNK)), axis=1).T


def _by_column(
    X: ArrayLike, priors: ArrayLike, shifts: ArrayLike | None, shape: tuple[int, ...]
) -> tuple[NDArray, NDArray, NDArray | None]:
    """The three, checked against the centers' `shape`, with the points along their last axis."""
    data, given = as_matrix(X, "the data"), np.asarray(priors)
    if data.shape[1] != shape[1]:
        raise InputError(f"the data has {data.shape[1]} features, but the centers have {shape[1]}")
    if given.shape not in (shape[:1], (len(data), shape[0])):
        raise InputError(
            f"expected priors of shape {len(data), shape[0]}, a row for each point, got {given.shape}",
            parameter="priors",
        )
    if not 0 <= given.min() <= given.max() <= 1e6:
        raise InputError(
            "expected priors that are probabilities, got some negative, huge or NaN", parameter="priors"
        )
    moves = None if shifts is None else np.asarray(shifts)
    if moves is not None and moves.shape != (len(data), *shape):
        raise InputError(
            f"expected shifts of shape {len(data), *shape}, got {moves.shape}", parameter="shifts"
        )
    if not (np.isfinite(data).all() and (moves is None or np.isfinite(moves).all())):
        raise InputError("expected finite data and shifts, got NaN or infinity")
    return (
        data.T,
        np.broadcast_to(given, (len(data), shape[0])).T,
        None if moves is None else moves.transpose(1, 2, 0),
    )


def _step(
    now: PriorClusters, X: NDArray, priors: NDArray, shifts: NDArray | None, weights: NDArray, least: NDArray
) -> PriorClusters:
    """Blends move no center: their points are explained, but tell of two centers at once."""
    pure = np.empty(priors.shape, np.float32)
    shares = now.weigh(X, priors, shifts, pure)
    misses = X - now.centers[..., None] - (0 if shifts is None else shifts)
    distances = np.einsum("kdn,kdn,kd->kn", misses, misses, now.spreads**-2)
    pulls = pure * weights / (now._freedom + distances) + 1e-300
    pulls /= pulls.sum(axis=1, keepdims=True)
    moves = np.einsum("kdn,kn->kd", misses, pulls)
    variances = np.einsum("kdn,kdn,kn->kd", misses, misses, pulls) - moves**2
    return replace(
        now,
        centers=now.centers + moves,
        spreads=np.sqrt(np.maximum(variances, least**2)),
        sizes=np.einsum("kn,n->k", shares, weights) / weights.sum(),
        n_iter=now.n_iter + 1,
    )


def fit_prior_fcm(
    X: ArrayLike,
    centers: ArrayLike,
    priors: ArrayLike | None = None,
    *,
    blends: Mapping[tuple[int, int], float] | None = None,
    shifts: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    m: float = 1.25,
    max_iter: int = 100,
    tol: float = 1e-3,
) -> PriorClusters:
    """Fuzzy c-means with a prior for each point, such as a classifier's or an atlas's probabilities.

    Each cluster gets a center and a spread in each feature. The result has `centers`, `spreads`, `sizes`,
    `n_iter`, and the method `memberships(X, priors=None, shifts=None)`.

    Parameters
    ----------
    X, centers : the (n, d) data and the (k, d) start.
    priors : (n, k); only their ratios within a row matter. If None, the clusters' sizes are fitted instead.
    blends : the pairs of clusters that mix within a point, with their weights beside a pure cluster's 1.
    shifts : (n, k, d); how far each center is known to lie from its usual place, at each point.
    weights : one for each row.
    m : the fuzzifier, between 1 and 3. Near 1 the clusters are Gaussian; a larger one is more robust.
    max_iter, tol : stop when no center or spread moves by more than `tol` spreads.

    Examples
    --------
    >>> X, priors = [[0.0], [2.0], [5.0], [5.0], [8.0], [10.0]], [[0.9, 0.1]] * 3 + [[0.1, 0.9]] * 3
    >>> fit_prior_fcm(X, [[2.0], [7.0]], priors).memberships(X, priors).argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    points = Points(X)
    start = points.check_centers(centers)
    if check_fuzzifier(m) >= 3:
        raise InputError(f"expected the fuzzifier m to be below 3, got {m}", parameter="m")
    for pair, weight in (blends := dict(blends or {})).items():
        if not (len({*pair} & {*range(len(start))}) == len(pair) == 2 and 0 <= weight < np.inf):
            raise InputError(
                f"expected each blend to join two of the {len(start)} clusters, got {pair}: {weight}",
                parameter="blends",
            )
    even = np.full(len(start), 1 / len(start))
    data, given, moves = _by_column(points.X, even if priors is None else priors, shifts, start.shape)
    mass = np.ones(data.shape[1]) if weights is None else as_weights(weights, data.shape[1])
    # Quantiles, so that outliers set neither the first spreads nor the least.
    least = np.ptp(np.quantile(data, [0.16, 0.84], axis=1), axis=0) / 2
    least = _LEAST_SPREAD * np.where(least > 0, least, np.where(data.std(axis=1) > 0, data.std(axis=1), 1))
    misses = np.abs(data - start[..., None]).min(axis=0)
    spreads = np.maximum(np.quantile(misses, 0.68, axis=1), least)
    now = PriorClusters(start, np.tile(spreads, (len(start), 1)), even, blends, m)
    while now.n_iter < max_iter:
        before, told = now, np.broadcast_to(now.sizes[:, None], given.shape) if priors is None else given
        now = _step(now, data, told, moves, mass, least)
        moved = np.maximum(np.abs(now.centers - before.centers), np.abs(now.spreads - before.spreads))
        if (moved <= tol * now.spreads).all():
            break
    return now
