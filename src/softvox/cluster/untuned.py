"""Clustering for someone who tunes nothing: comparable features, distinct centers and stable numbers."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from softvox.cluster.coincidence import CoincidentCentersWarning
from softvox.cluster.method import Method, configured
from softvox.cluster.validity import choose_k

FUZZIFIERS = (2.0, 1.5, 1.25, 1.1)
_MAX_LEVELS = 5  # of a column of codes


class Outcome(NamedTuple):
    model: Any
    scores: dict[int, float]  # of each number of clusters that was tried, if it was chosen
    is_lowered: bool  # the fuzzifier
    warnings: list[str]


def feature_units(X: np.ndarray, scale: str) -> np.ndarray:
    """What to divide each feature by, for the `scale` "range", "standard" or "none"."""
    if scale == "none":
        return np.ones(X.shape[1])
    spread = np.ptp(X, axis=0) if scale == "range" else X.std(axis=0)
    return np.where(spread > 0, spread, 1)


def code_weights(scaled: np.ndarray) -> np.ndarray:
    """A weight for each feature, below 1 for the few that hold codes such as sex or site.

    Nothing lies between two codes, so scaled like a measurement they would decide the clusters. Their step
    counts as half of a measurement's standard deviation. Where most features are codes, they are the data.
    """
    counts = np.array([len(np.unique(column)) for column in scaled.T])
    is_code = (counts > 1) & (counts <= min(_MAX_LEVELS, len(scaled) // 4))
    is_measured = (counts > 1) & ~is_code
    if not is_measured.any() or is_code.sum() > max(3, is_measured.sum()):
        return np.ones(len(counts))
    steps = np.where(is_code, np.ptp(scaled, axis=0), 1) / np.maximum(counts - 1, 1)
    return np.where(is_code, np.minimum(1, np.median(scaled.std(axis=0)[is_measured]) / 2 / steps), 1)


def fit_distinct(method: Method, X: np.ndarray, k: int | str, m: float | None) -> Outcome:
    """Fit `k` clusters, or as many as "auto" finds. With no `m`, it is lowered until the centers part."""
    attempts: list[dict[str, float]] = [{}]
    if hasattr(method, "m"):
        attempts = [{"m": value} for value in (FUZZIFIERS if m is None else [m])]
    for parameters in attempts:
        with warnings.catch_warnings(record=True, action="always") as caught:
            if k == "auto":
                choice = choose_k(X, estimator=configured(method, **parameters))
                model, scores = choice.model, choice.scores
            else:
                model, scores = configured(method, n_clusters=k, **parameters).fit(X), {}
        if not any(warning.category is CoincidentCentersWarning for warning in caught):
            break
    messages = list(dict.fromkeys(str(warning.message) for warning in caught))
    return Outcome(model, scores, parameters != attempts[0], messages)


def number_by_size(labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The clusters' order, by size and then by first row so that no seed changes it, and the new labels."""
    members = [labels == label for label in range(k)]
    order = np.lexsort([[rows.argmax() for rows in members], [-rows.sum() for rows in members]])
    return order, np.where(labels < 0, -1, np.argsort(order)[labels])
