"""The memberships of fuzzy c-means with priors, a block of points at a time, so that each loop vectorizes.

A row of `pairs` is a cluster: pure if it names one center twice, and else a blend of the two.
The loops are kept apart: one that joins many arrays needs too many checks for overlap to be vectorized.
"""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel

BLOCK = 256
# Of a blend's shares, about a half: Student's density with this scale has the spread of a uniform one.
BLEND_VARIANCE = np.float32(0.25**2)


@kernel(_nrt=False)
def _measure(
    points: tuple, first: int, count: int, centers: NDArray, pair: NDArray, scales: NDArray, rows: NDArray
) -> None:
    """Fill `rows` with the squared distance, the share of the second center, and how a blend thins out.

    A blend is wider along the line between its centers, which Sherman and Morrison's formula inverts.
    """
    (X, shifts), (a, b), half = points, pair, np.float32(0.5)
    distance, along, length, miss, gap = rows[0], rows[1], rows[2], rows[3], rows[4]
    for i in range(count):
        distance[i], along[i], length[i] = 0, 0, a == b
    for feature in range(len(X)):
        values, of_a, of_b = X[feature, first:], shifts[a, feature, first:], shifts[b, feature, first:]
        center_a, center_b, scale = centers[a, feature], centers[b, feature], scales[feature]
        for i in range(count):
            miss[i] = (values[i] - half * (center_a + center_b + of_a[i] + of_b[i])) * scale
        for i in range(count):
            distance[i] += miss[i] * miss[i]
        if a != b:
            for i in range(count):
                gap[i] = (center_b - center_a + of_b[i] - of_a[i]) * scale
            for i in range(count):
                along[i], length[i] = along[i] + miss[i] * gap[i], length[i] + gap[i] * gap[i]
    if a == b:
        return
    for i in range(count):
        narrowing = np.float32(1) / (np.float32(1) + BLEND_VARIANCE * length[i])
        lean = BLEND_VARIANCE * along[i] * narrowing
        distance[i] = max(distance[i] - lean * along[i], np.float32(0))
        along[i], length[i] = min(max(half + lean, np.float32(0)), np.float32(1)), narrowing


@kernel(_nrt=False)
def _times_power(result: NDArray, base: NDArray, power: float, count: int) -> None:
    for _ in range(int(power) // 4):
        for i in range(count):
            result[i] *= (base[i] * base[i]) ** 2
    for _ in range(int(power) % 4):
        for i in range(count):
            result[i] *= base[i]
    if power % 1 == 0.5:
        for i in range(count):
            result[i] *= np.sqrt(base[i])
    elif power % 1:
        for i in range(count):
            result[i] *= base[i] ** np.float32(power % 1)


@kernel(_nrt=False)
def weigh_points(
    points: tuple, priors: NDArray, clusters: tuple, scratch: NDArray, shares: NDArray, pure: NDArray
) -> None:
    """Add each point's (k, n) `shares` of the centers; `pure` gets the part that comes from no blend."""
    centers, pairs, weights, scales, sizes, freedom, power = clusters
    least, total = scratch[-1, 0], scratch[-1, 1]
    for first in range(0, priors.shape[1], BLOCK):
        count = min(BLOCK, priors.shape[1] - first)
        for i in range(count):
            least[i], total[i] = 1e37, 1e-37
        for c in range(len(pairs)):
            _measure(points, first, count, centers, pairs[c], scales[c], scratch[c])
            loss, size = scratch[c, 0], sizes[c]
            for i in range(count):
                loss[i] = (freedom + loss[i]) * size
                least[i] = min(least[i], loss[i])
        for c in range(len(pairs)):
            loss, affinity, weight = scratch[c, 0], scratch[c, 2], weights[c]
            of_a, of_b = priors[pairs[c, 0], first:], priors[pairs[c, 1], first:]
            for i in range(count):
                loss[i] = least[i] / loss[i]
            for i in range(count):
                affinity[i] = weight * np.sqrt(affinity[i] * of_a[i] * of_b[i])
            _times_power(affinity, loss, power, count)
            for i in range(count):
                total[i] += affinity[i]
        for i in range(count):
            total[i] = np.float32(1) / total[i]
        for c in range(len(pairs)):
            second, affinity = scratch[c, 1], scratch[c, 2]
            to_a, to_b = shares[pairs[c, 0], first:], shares[pairs[c, 1], first:]
            if c < len(centers):
                for i in range(count):
                    to_a[i] = affinity[i] * total[i]
                for i in range(count if pure.size else 0):
                    pure[c, first + i] = to_a[i]
            else:
                for i in range(count):
                    to_a[i] += affinity[i] * total[i] * (np.float32(1) - second[i])
                for i in range(count):
                    to_b[i] += affinity[i] * total[i] * second[i]
