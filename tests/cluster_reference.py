"""Plain NumPy versions of the clustering kernels, and data to try them on."""

import numpy as np


def squared_distances(X, centers):
    return np.square(np.asarray(X, float)[:, None] - centers).sum(axis=2)


def fuzzy_memberships(losses, m):
    affinity = losses ** (-1 / (m - 1))
    return affinity / affinity.sum(axis=1, keepdims=True)


def weighted_means(X, pulls):
    return pulls.T @ np.asarray(X, float) / pulls.sum(axis=0)[:, None]


def blobs(seed=0, k=3, features=2, size=100):
    """Unit Gaussians whose centers are at least 8 apart: the points, their labels and the centers."""
    rng = np.random.default_rng(seed)
    centers = np.zeros((1, features))
    while len(centers) < k:
        center = rng.uniform(-1, 1, (1, features)) * (6 + 6 * k ** (1 / features))
        if squared_distances(center, centers).min() > 64:
            centers = np.concatenate([centers, center])
    labels = np.repeat(np.arange(k), size)
    return centers[labels] + rng.normal(size=(len(labels), features)), labels, centers


def center_error(found, true):
    """The mean distance from each true center to the nearest one found."""
    return np.sqrt(squared_distances(true, found).min(axis=1)).mean()


def with_outliers(X, kind, seed=0):
    """X and far points that make up a tenth of the whole."""
    rng = np.random.default_rng(seed)
    shape, reach = (len(X) // 9, X.shape[1]), np.ptp(X, axis=0).max()
    noise = rng.normal(size=shape)
    if kind == "all around":
        far = (
            noise / np.linalg.norm(noise, axis=1, keepdims=True) * rng.uniform(3, 8, (len(noise), 1)) * reach
        )
    else:
        far = 5 * reach + noise * {"one side": reach, "clump": 1}[kind]
    return np.concatenate([X, X.mean(axis=0) + far])
