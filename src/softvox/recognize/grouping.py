"""Sorting slices without labels: K-means on features learned from the slices themselves, or on a model's."""

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from torch import Tensor
from torch.nn import functional

from softvox.cluster import KMeans
from softvox.errors import InputError
from softvox.recognize.calibrated_model import Model
from softvox.recognize.neighbors import nearest, unit_rows
from softvox.recognize.prepare import Slices, thumbnails

MAX_GROUPS = 200
_SIDE, _PATCH, _FILTERS, _CELL = 64, 5, 32, 16
_PATCHES_TO_LEARN_FROM = 20_000
_LAYOUT_WEIGHTS = (1.0, 1.4)
_NEIGHBORS = 60


def group(
    slices: Slices, n_groups: int, model: Model | None = None, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Each slice's group, numbered from 0 by falling size, and its distance from that group's center."""
    # Copies count once: they would be each other's only neighbors, and so a group of their own.
    numbers: dict[bytes, int] = {}
    originals = np.array([numbers.setdefault(pixels.tobytes(), len(numbers)) for pixels in slices])
    distinct = slices[np.unique(originals, return_index=True)[1]]
    if not 2 <= n_groups <= min(MAX_GROUPS, len(distinct) - 1):
        raise InputError(
            f"expected from 2 to {MAX_GROUPS} groups, and more different images than groups; "
            f"got {n_groups} for {len(distinct)} images",
            parameter="n_groups",
        )
    if model:
        distances = _kmeans_distances(model.recognize(distinct).features, n_groups, seed)[originals]
    else:
        distances = _unsupervised_distances(distinct, n_groups, seed)[originals]
    groups = distances.argmin(axis=1)
    return np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups], distances.min(axis=1)


def _kmeans_distances(features: np.ndarray, n_groups: int, seed: int) -> np.ndarray:
    return KMeans(n_groups, n_init=10, random_state=seed).fit(features).transform(features)


def _unsupervised_distances(slices: Slices, n_groups: int, seed: int) -> np.ndarray:
    """Some heaps differ more in layout and some in texture: the balance that cuts fewer links wins."""
    layout, texture = _standardized(thumbnails(slices, 32)), _standardized(_texture(slices, seed))
    attempts = []
    for weight in _LAYOUT_WEIGHTS:
        graph = _neighbor_graph(np.hstack([weight * layout, texture]), n_groups)
        distances = _kmeans_distances(_spectral_embedding(graph, n_groups, seed), n_groups, seed)
        members = np.eye(n_groups)[distances.argmin(axis=1)]
        kept = (members * (graph @ members)).sum(axis=0) / (graph.sum(axis=1) @ members + 1e-12)
        attempts.append((kept.sum(), distances))
    return max(attempts, key=lambda attempt: attempt[0])[1]


def _standardized(values: np.ndarray) -> np.ndarray:
    rows = (values - values.mean(axis=0)).reshape(len(values), -1)
    return rows / max(np.sqrt(np.square(rows).sum(axis=1).mean()), 1e-12)


def _patches(slices: Slices) -> Tensor:
    """(n, patch pixels, places), each patch centered and its contrast evened out."""
    patches = functional.unfold(
        torch.from_numpy(thumbnails(slices, _SIDE))[:, None], _PATCH, padding=_PATCH // 2
    )
    patches -= patches.mean(1, keepdim=True)
    return patches.div_(patches.square().sum(1, keepdim=True).sqrt() + 0.1)


def _texture(slices: Slices, seed: int) -> np.ndarray:
    """One convolution block whose filters are K-means centers of patches (Coates and Ng, 2012)."""
    rng = np.random.default_rng(seed)
    sample = _patches(slices[rng.permutation(len(slices))[:128]]).transpose(1, 2).flatten(0, 1).numpy()
    lively = np.linalg.norm(sample, axis=1) > 1 / 3
    sample = rng.permutation(sample[lively] if lively.sum() > _FILTERS else sample)[:_PATCHES_TO_LEARN_FROM]
    centers = KMeans(_FILTERS, tol=0.03, random_state=seed).fit(sample).cluster_centers_
    filters = torch.from_numpy(unit_rows(centers)).float()
    pooled = []
    for start in range(0, len(slices), 8):
        responses = (filters @ _patches(slices[start : start + 8]) - 0.3).relu_().unflatten(2, (_SIDE, _SIDE))
        pooled.append(functional.avg_pool2d(responses, 2 * _CELL, _CELL, _CELL // 2).sqrt())
    return unit_rows(torch.cat(pooled).numpy())


def _neighbor_graph(features: np.ndarray, n_groups: int) -> sparse.csr_array:
    count, rows = len(features), unit_rows(features)
    others = nearest(rows, rows, 1 + min(_NEIGHBORS, count // n_groups))[0][:, 1:]
    # Weights go by rank, so that dense and sparse kinds hold together equally well.
    weights = np.tile(1 / (np.arange(others.shape[1]) + 4.0) ** 2, count)
    graph = sparse.csr_array(
        (weights, others.ravel(), np.arange(count + 1) * others.shape[1]), (count, count)
    )
    return graph + graph.T


def _spectral_embedding(graph: sparse.csr_array, size: int, seed: int) -> np.ndarray:
    """The leading eigenvectors of the neighbor graph (Ng, Jordan and Weiss, 2001).

    Slices of one kind form a chain whose ends look nothing alike; K-means alone would cut it in the middle.
    """
    count = graph.shape[0]
    faint = 1e-4 * graph.max() / count  # a link between all pairs, so that the graph is never in pieces
    scale = (graph.sum(axis=1) + faint * count) ** -0.5

    def walk(vector: np.ndarray) -> np.ndarray:
        scaled = scale * vector.ravel()
        return scale * (graph @ scaled + faint * scaled.sum())

    start = np.random.default_rng(seed).random(count)
    return unit_rows(
        eigsh(LinearOperator((count, count), walk, dtype=float), size, which="LA", v0=start, tol=1e-8)[1]
    )
