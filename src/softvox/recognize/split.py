"""Setting slices aside for validation, so that no patient is on both sides."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from softvox.recognize.neighbors import nearest, unit_rows
from softvox.recognize.prepare import Slices, thumbnails

_DUPLICATE_CORRELATIONS = (0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.9999)


def hold_out(labels: np.ndarray, groups: np.ndarray, fraction: float, seed: int) -> NDArray[np.bool_]:
    """Mark whole groups that hold about `fraction` of each class. Every class keeps slices to train on."""
    groups = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(counts, (groups, labels), 1)
    shares = counts / counts.sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(shares))
    held, taken = np.zeros(len(shares), bool), np.zeros(shares.shape[1])
    for group in order:
        if np.abs(taken + shares[group] - fraction).sum() < np.abs(taken - fraction).sum():
            held[group] = (taken + shares[group]).max() < 1 - 1e-9
            taken += held[group] * shares[group]
    # A class with few patients may have none that is small enough: it gives its smallest.
    for group in order[np.argsort(shares[order].sum(axis=1), kind="stable")]:
        if not held[group] and shares[group, taken == 0].any() and (taken + shares[group]).max() < 1 - 1e-9:
            held[group] = True
            taken += shares[group]
    return held[groups]


def spans_classes(labels: np.ndarray, groups: np.ndarray) -> bool:
    """Whether every class has two or more groups, so that it can be on both sides of a split."""
    return all(len(np.unique(groups[labels == label])) > 1 for label in np.unique(labels))


def near_duplicate_groups(slices: Slices, labels: np.ndarray) -> np.ndarray:
    """A group number for each slice, shared by copies, mirror images and look-alike neighbors.

    Likeness chains from slice to slice, so the bar is raised until no group holds over a quarter of a class.
    """
    small = thumbnails(slices, 32)
    detail = small - ndimage.gaussian_filter(small, (0, 2, 2))  # every head has the same outline
    plain, mirrored = unit_rows(detail), unit_rows(detail[:, :, ::-1])
    count = len(slices)
    others, correlations = nearest(plain, np.concatenate([plain, mirrored]), 12)
    for bar in _DUPLICATE_CORRELATIONS:
        rows, places = np.nonzero(correlations >= bar)
        links = sparse.coo_array((np.ones(len(rows)), (rows, others[rows, places] % count)), (count, count))
        groups = connected_components(links, directed=False)[1]
        if all(np.bincount(groups[labels == c]).max() <= (labels == c).sum() / 4 for c in np.unique(labels)):
            break
    return groups
