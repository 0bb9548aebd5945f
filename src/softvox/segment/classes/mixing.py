"""Reading each voxel as a mixture of two classes."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from softvox.segment.tissue.fractions import PARTS


def _neighboring_pairs(centers: NDArray) -> list[tuple[int, int]]:
    """The pairs with no third center between them, whose mixtures therefore look like no other class."""
    return [
        (a, b)
        for a, b in combinations(range(len(centers)), 2)
        if np.all(np.einsum("kc,kc->k", centers - centers[a], centers - centers[b]) >= 0)
    ]


def unmix(voxels: NDArray, centers: NDArray) -> NDArray:
    """(classes, voxels) fractions: each of the (channels, voxels) on its nearest line between centers."""
    count = voxels.shape[1]
    least, share = np.full(count, np.inf, np.float32), np.zeros(count, np.float32)
    first, second = np.zeros((2, count), np.uint8)
    for a, b in _neighboring_pairs(centers):
        offsets = voxels - centers[a, :, None].astype(np.float32)
        line = (centers[b] - centers[a]).astype(np.float32)
        along = np.clip(np.einsum("c,cv->v", line / (line @ line), offsets), 0, 1)
        offsets -= line[:, None] * along
        misfit = np.einsum("cv,cv->v", offsets, offsets)
        is_closer = misfit < least
        for best, value in ((least, misfit), (share, along), (first, np.uint8(a)), (second, np.uint8(b))):
            np.copyto(best, value, where=is_closer)
    share[:] = np.round(share * PARTS) / PARTS
    return np.array([(1 - share) * (first == k) + share * (second == k) for k in range(len(centers))])
