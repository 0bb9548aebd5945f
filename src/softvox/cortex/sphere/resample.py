"""A mesh's values on fsaverage5, where every brain has the same vertices."""

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.fsaverage import globe
from softvox.space.mesh import Mesh, smooth, vertex_areas
from softvox.space.sphere.locate import locate


def to_fsaverage5(values: NDArray, sphere: Mesh) -> NDArray:
    """Each of its 10,242 vertices takes the mean of the values around it, so that all of them count.

    `sphere` is the registered one. NaN marks what is not known, such as the medial wall's thickness: it
    enters no mean, and the result is NaN where most is unknown.
    """
    located, is_known = locate(globe(), sphere.vertices), np.isfinite(values)
    corners, weights = located.corners.ravel(), located.weights.clip(0) * vertex_areas(sphere)[:, None]
    sums = np.column_stack(
        [
            np.bincount(corners, (weights * each[:, None]).ravel(), len(globe().vertices))
            for each in (np.where(is_known, values, 0), is_known, ~is_known)
        ]
    )
    while (
        is_empty := sums[:, 1] + sums[:, 2] == 0
    ).any():  # under a triangle that is larger than fsaverage5's
        spread = smooth(sums, globe().around)[is_empty]
        sums[is_empty] = spread / np.maximum(spread[:, 1:].sum(axis=1, keepdims=True), 1e-30)
    total, known, unknown = sums.T
    return np.divide(total, known, np.full(len(sums), np.nan), where=known >= unknown).astype(np.float32)
