"""The voxels on which every model of a scan is fitted."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.jit import kernel

SAMPLE_SIZE = 50_000
FEWEST_SAMPLES = 40  # for a mean or a quantile
_BLOCK = 128  # samples whose neighborhoods stay in the cache


class LocalStatistics(NamedTuple):
    value: NDArray
    mean: NDArray  # of the neighborhood, within the mask
    spread: NDArray  # its standard deviation
    is_inner: NDArray  # whether all of it is in the mask

    @property
    def roughness(self) -> NDArray:
        return np.where(self.is_inner, self.spread, np.inf)


def flattest(members: NDArray, roughness: NDArray, share: float = 1 / 3) -> NDArray:
    """The indices of that share of the members whose neighborhoods vary least, which are the least mixed."""
    index = np.flatnonzero(members)
    if not len(index):
        raise InputError("expected three tissues, but the scan's intensities hold fewer", "give a brain MRI")
    rough, rank = roughness[index], int(share * (len(index) - 1))
    return index[rough <= np.partition(rough, rank)[rank]]


def even_weights(classes: Sequence[NDArray]) -> NDArray:
    """For the classes' joined members. Else a large class's tail would take a scarce one's center."""
    return np.concatenate([np.full(len(members), 1 / max(len(members), 1)) for members in classes])


@kernel(_nrt=False)
def _gather(flat: NDArray, index: NDArray, offsets: NDArray, values: NDArray) -> None:
    for start in range(0, len(index), _BLOCK):
        for row in range(len(offsets)):
            for voxel in range(start, min(start + _BLOCK, len(index))):
                values[row, voxel] = flat[min(max(index[voxel] + offsets[row], 0), len(flat) - 1)]


class Sample:
    """Evenly spread voxels of a mask, with their 3×3×3 neighborhoods."""

    def __init__(self, mask: NDArray, spacing: NDArray) -> None:
        self.shape = mask.shape
        # Along thick slices, or in a scan too thin to have any, neighbors say nothing about a voxel.
        long_enough = np.array(mask.shape) >= 5
        self.has_neighbors = long_enough & (spacing < 2.5 * np.sort(spacing[long_enough])[:2].max(initial=0))
        stride = max(1, int(np.count_nonzero(mask)) // SAMPLE_SIZE) | 1
        self.index = np.flatnonzero(mask.ravel()[::stride]) * stride
        self.voxels = np.array(np.unravel_index(self.index, mask.shape))
        self._steps = np.array([mask.shape[1] * mask.shape[2], mask.shape[2], 1]) * self.has_neighbors
        self._offsets = np.array(list(product((-1, 0, 1), repeat=3))) @ self._steps
        self._in_mask = self.neighbors(mask)
        on_edge = (self.voxels == 0) | (self.voxels == np.array(mask.shape)[:, None] - 1)
        self.is_inner = self._in_mask.all(axis=0) & ~on_edge[self.has_neighbors].any(axis=0)
        if self.is_inner.sum() < FEWEST_SAMPLES * 3 or self.has_neighbors.sum() < 2:
            raise InputError(
                f"expected a brain, but the region to segment ({np.count_nonzero(mask)} voxels) is too small "
                "or too thin",
                "check the scan and its mask",
            )

    @property
    def positions(self) -> NDArray:
        """(3, n) coordinates that run from −1 to 1 across the array."""
        return self.voxels * (2 / np.maximum(np.array(self.shape) - 1, 1))[:, None] - 1

    def values(self, array: NDArray) -> NDArray:
        return array.take(self.index)

    def neighbors(self, array: NDArray) -> NDArray:
        """(27, n) values around the sampled voxels; only those of inner voxels all lie in the mask."""
        values = np.empty((27, len(self.index)), array.dtype)
        _gather(array.ravel(), self.index, self._offsets, values)
        return values

    def along_axes(self, array: NDArray) -> tuple[NDArray, NDArray]:
        """The (axes, n) values before and after the sampled voxels, along each axis that has neighbors."""
        steps = self._steps[self.has_neighbors]
        values = np.empty((2 * len(steps), len(self.index)), array.dtype)
        _gather(array.ravel(), self.index, np.r_[-steps, steps], values)
        return values[: len(steps)], values[len(steps) :]

    def local_statistics(self, array: NDArray) -> LocalStatistics:
        center = self.values(array)
        differences = self.neighbors(array)
        differences -= center
        differences *= self._in_mask
        count = self._in_mask.sum(axis=0, dtype=np.uint8).astype(np.float32)
        shift = differences.sum(axis=0) / count
        variance = np.einsum("nv,nv->v", differences, differences) / count - shift**2
        return LocalStatistics(center, center + shift, np.sqrt(np.maximum(variance, 0)), self.is_inner)
