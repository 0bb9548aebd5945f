"""How good a fuzzy partition is, and choosing the number of clusters by that."""

import math
import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softvox import cluster  # lazy, since its estimators import scikit-learn
from softvox.cluster.coincidence import CoincidentCentersWarning, count_distinct
from softvox.cluster.cpu.kernels import write_distance_sums
from softvox.cluster.cpu.points import Points, as_matrix, finite
from softvox.cluster.device import on_host
from softvox.cluster.method import configured
from softvox.cluster.structure import MIN_ROWS, is_clustered
from softvox.errors import InputError

_SILHOUETTE_ROWS = 3000  # it takes time in the square of this
_SEARCH_ROWS = 20_000
_TEST_ROWS = 1500
_TESTED = 3  # the best numbers of clusters, which are compared with structureless data
_INDICES = ("fuzzy_silhouette", "xie_beni", "partition_coefficient")


class Choice(NamedTuple):
    """The best number of clusters, the estimator fitted with it, and the index at each number tried."""

    k: int
    model: Any
    scores: dict[int, float]


def partition_coefficient(memberships: ArrayLike) -> float:
    """The mean of Σu² over (n, k) memberships: 1 for a hard partition, 1/k for none at all.

    Parameters
    ----------
    memberships : one row for each point.

    Examples
    --------
    >>> partition_coefficient([[1, 0], [0.5, 0.5]])
    0.75
    """
    return float(np.square(as_matrix(memberships, "the memberships")).sum(axis=1).mean())


def xie_beni(X: ArrayLike, centers: ArrayLike, memberships: ArrayLike, m: float = 2.0) -> float:
    """The objective per point, over the least squared distance between two centers. Lower is better.

    Parameters
    ----------
    X, centers, memberships, m : the (n, d) data, (k, d) centers, (n, k) memberships and the fuzzifier.

    Examples
    --------
    >>> round(xie_beni([[0], [4]], [[1], [3]], [[1, 0], [0, 1]]), 2)
    0.25
    """
    points = Points(X)
    checked = points.check_centers(centers)
    u = _check_memberships(memberships, len(points.X))
    if u.shape[1] != len(checked):
        raise InputError(f"expected memberships of {len(checked)} clusters, got {u.shape[1]}")
    gaps = Points(checked).squared_distances(checked)
    separation = gaps[np.triu_indices(len(checked), 1)].min()
    compactness = (u**m * points.squared_distances(checked)).sum() / len(u)
    return float(compactness / separation) if separation else math.inf


def fuzzy_silhouette(X: ArrayLike, memberships: ArrayLike, alpha: float = 1.0) -> float:
    """The mean silhouette, weighted by each point's lead in membership to the power `alpha`.

    Higher is better. Beyond 3,000 rows it is that of a fixed sample.

    Parameters
    ----------
    X, memberships : the (n, d) data and its (n, k) memberships.
    alpha : 0 weighs all points alike.

    Examples
    --------
    >>> round(fuzzy_silhouette([[0], [1], [9], [10]], [[1, 0], [1, 0], [0, 1], [0, 1]]), 2)
    0.89
    """
    data = as_matrix(X, "the data")
    rows = _sample_rows(len(data), _SILHOUETTE_ROWS)
    u, sample = _check_memberships(memberships, len(data))[rows], data[rows].astype(np.float64)
    labels, ranked = u.argmax(axis=1), np.sort(u, axis=1)
    lead = (ranked[:, -1] - ranked[:, -2]) ** alpha
    if not (1 < len(np.unique(labels)) < len(u) and lead.any()):
        return 0.0
    return float(np.average(_silhouettes(sample, labels), weights=lead))


def _silhouettes(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's (b − a) / max(a, b): a is its mean distance within its cluster, and b to the next."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sums, own = np.empty((len(sizes), len(X))), (labels, np.arange(len(X)))
    Points(X).write(write_distance_sums, X[np.argsort(labels)], np.cumsum(sizes), sums, table_rows=17)
    within = finite(sums)[own] / np.maximum(sizes[labels] - 1, 1)
    sums[own] = np.inf
    between = (sums / sizes[:, None]).min(axis=0)
    larger = np.maximum(within, between)
    return np.divide(between - within, larger, out=np.zeros(len(X)), where=(larger > 0) & (sizes[labels] > 1))


def choose_k(
    X: ArrayLike,
    candidates: Iterable[int] | None = None,
    *,
    estimator: Any = None,
    index: str = "fuzzy_silhouette",
) -> Choice:
    """Fit a copy of `estimator` for each number of clusters, and keep the best by `index`.

    By default the numbers run from 2 to 20, and on while the best is among the last ten, but never past √n.
    Beyond 20,000 rows the search runs on a sample. A fit whose centers coincide wins only if all do.

    `k` is 1 if there are no clusters: the three best fits are no better than fits to structureless data.
    Given `candidates` or another `index`, that is asked only if 1 is a candidate.

    Parameters
    ----------
    X : the (n, d) data.
    candidates : the numbers to try.
    estimator : by default, a `FuzzyCMeans`.
    index : "fuzzy_silhouette", "xie_beni" or "partition_coefficient".

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> choose_k(make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)[0], [2, 3, 4]).k
    3
    """
    if index not in _INDICES:
        raise InputError(
            f"expected the index to be one of {', '.join(_INDICES)}, got {index!r}", parameter="index"
        )
    data = as_matrix(on_host(X), "the data")
    if len(data) < 3:
        raise InputError(f"expected 3 or more rows, got {len(data)}")
    sample = data[_sample_rows(len(data), _SEARCH_ROWS)]
    base = cluster.FuzzyCMeans(n_init=5, random_state=0) if estimator is None else estimator
    most = max(2, min(math.isqrt(len(sample)), len(np.unique(sample, axis=0))))
    numbers = list(range(2, most + 1) if candidates is None else candidates)
    if min(numbers, default=0) < 1 or max(numbers) < 2:
        raise InputError(f"expected positive candidates, with one of 2 or more clusters, got {numbers}")
    scores: dict[int, float] = {}
    ranks: dict[int, tuple[bool, float]] = {}
    for k in (k for k in numbers if k > 1):
        if candidates is None and k > max(20, max(ranks, key=ranks.__getitem__, default=0) + 10):
            break
        with warnings.catch_warnings(action="ignore", category=CoincidentCentersWarning):
            model = configured(base, n_clusters=k).fit(sample)
        scores[k] = _score(index, model, sample)
        ranks[k] = (
            count_distinct(sample, model.cluster_centers_) == k,
            scores[k] * (-1 if index == "xie_beni" else 1),
        )
    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    best = ranked[0]
    may_be_none = 1 in numbers or (candidates is None and index == "fuzzy_silhouette")
    # Where all centers coincide, the fuzzifier is at fault and not the data, as the last fit will warn.
    if may_be_none and len(data) >= MIN_ROWS and ranks[best][0]:
        rows = data[_sample_rows(len(data), _TEST_ROWS)].astype(np.float64)
        tested = (k for k in ranked[:_TESTED] if ranks[k][0])
        best = next((k for k in tested if is_clustered(rows, partial(_split, base, k))), 1)
    return Choice(best, configured(base, n_clusters=best).fit(X), scores)


def _split(estimator: Any, k: int, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    model = configured(estimator, n_clusters=k)
    if hasattr(model, "m"):
        # Above 1 + 2/(d − 2), the centers of structureless data can coincide, and then nothing compares.
        model.m = min(model.m, max(1 + 2 / X.shape[1], 1.05))
    with warnings.catch_warnings(action="ignore"):  # about data that are not the user's
        model.fit(X)
    u = _memberships(model, X)
    return model.cluster_centers_, u.argmax(axis=1), fuzzy_silhouette(X, u)


def _memberships(model: Any, X: np.ndarray) -> np.ndarray:
    return (
        model.predict_proba(X) if hasattr(model, "predict_proba") else np.eye(model.n_clusters)[model.labels_]
    )


def _score(index: str, model: Any, X: np.ndarray) -> float:
    u = _memberships(model, X)
    if index == "xie_beni":
        return xie_beni(X, model.cluster_centers_, u, getattr(model, "m", 2.0))
    return fuzzy_silhouette(X, u) if index == "fuzzy_silhouette" else partition_coefficient(u)


def _sample_rows(n: int, limit: int) -> np.ndarray | slice:
    return slice(None) if n <= limit else np.sort(np.random.default_rng(0).choice(n, limit, replace=False))


def _check_memberships(memberships: ArrayLike, rows: int) -> np.ndarray:
    u = as_matrix(memberships, "the memberships")
    if len(u) != rows or u.shape[1] < 2:
        raise InputError(f"expected memberships of shape ({rows}, 2 or more clusters), got {u.shape}")
    return u
