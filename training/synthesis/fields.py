"""Smooth random fields, and linear filters that work along each axis as a matrix."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Range = tuple[float, float]


def along_axes(volume: NDArray, matrices: Sequence[NDArray]) -> NDArray:
    """Apply one (new length, old length) matrix to each axis."""
    first, second, third = (matrix.astype(np.float32) for matrix in matrices)
    volume = volume.astype(np.float32, copy=False)
    volume = second @ (volume.reshape(-1, volume.shape[2]) @ third.T).reshape(*volume.shape[:2], -1)
    return (first @ volume.reshape(len(volume), -1)).reshape(-1, *volume.shape[1:])


def gaussian_weights(positions: NDArray, length: int, sigma: float) -> NDArray:
    weights = np.exp(-0.5 * np.minimum(((positions[:, None] - np.arange(length)) / sigma) ** 2, 60))
    return weights / weights.sum(1, keepdims=True)


def blurred(volume: NDArray, sigma: float) -> NDArray:
    return along_axes(volume, [gaussian_weights(np.arange(side), side, sigma) for side in volume.shape])


def linear_weights(positions: NDArray, length: int) -> NDArray:
    return np.maximum(1 - abs(positions.clip(0, length - 1)[:, None] - np.arange(length)), 0)


def smooth_noise(random: Generator, shape: Sequence[int], grain: float) -> NDArray:
    """A field of unit variance whose bumps are `grain` voxels apart."""
    counts = [int(side / grain) + 4 for side in shape]
    matrices = [
        gaussian_weights(np.arange(side) / grain + random.uniform(1, 2), count, 0.6)
        for side, count in zip(shape, counts, strict=True)
    ]
    unit = [matrix / np.linalg.norm(matrix, axis=1, keepdims=True) for matrix in matrices]
    return along_axes(random.standard_normal(counts, np.float32), unit)


def offsets(shape: Sequence[int], center: NDArray) -> list[NDArray]:
    """Each axis's voxels from a point, shaped to broadcast."""
    indices = np.ogrid[tuple(map(slice, shape))]
    return [(index - middle).astype(np.float32) for index, middle in zip(indices, center, strict=True)]
