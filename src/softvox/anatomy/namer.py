"""One answer for the whole scan: a small network reads how bright each structure is, and how sharp the image.

The labeller has learned to overlook contrast, so its own features tell it poorly.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import OUTER_FLUID, TISSUE_REGIONS, numbers_of
from softvox.anatomy.layout import OUTSIDE

_GROUPS = (
    numbers_of("Cerebral-White-Matter"),
    numbers_of("Cerebral-Cortex"),
    numbers_of("Lateral-Ventricle", "3rd-Ventricle"),
    (OUTER_FLUID.number,),
    numbers_of("Thalamus"),
    numbers_of("Putamen", "Caudate"),
    numbers_of("Pallidum"),
    numbers_of("Hippocampus", "Amygdala"),
    numbers_of("Cerebellum-Cortex"),
    numbers_of("Brain-Stem", "VentralDC"),
)
_QUANTILES = (0.2, 0.5, 0.8)
_STEP, _LAG = 3, 3  # voxels between samples, and to the far neighbors of one
_FEWEST, _MOST = 12, 4000  # samples of a group
_DARKEST = 0.03  # of white matter's level


def _thinned(values: NDArray) -> NDArray:
    return values[:: len(values) // _MOST + 1]


def _sharpness(image: NDArray, voxels: NDArray) -> list[float]:
    """The bends between near and between far neighbors, along each axis from the sharpest."""
    flat, bends = image.ravel(), []
    for stride in np.array(image.strides) // image.itemsize:
        for step in (stride, _LAG * stride):
            around = flat.take(voxels - step, mode="clip") + flat.take(voxels + step, mode="clip")
            bends.append(np.abs(around - 2 * flat[voxels]).mean() + 1e-6)
    near, far = np.log(bends).reshape(3, 2).T
    return sorted(near - far, reverse=True)


def describe(image: NDArray, regions: NDArray) -> NDArray | None:
    """The namer's input, from a straightened image and its labels. None if it shows next to no brain."""
    sampled = (slice(_STEP // 2, None, _STEP),) * 3
    values, labels = image[sampled], regions[sampled]
    in_tissue = np.isin(labels, TISSUE_REGIONS)
    if np.count_nonzero(in_tissue) < _FEWEST:
        return None
    groups = [_thinned(values[np.isin(labels, numbers)]) for numbers in _GROUPS]
    white = max(float(np.median(groups[0] if len(groups[0]) >= _FEWEST else values[in_tissue])), 1e-9)

    def levels(members: NDArray, quantiles: Sequence[float]) -> list[float]:
        """The first says whether they are in view."""
        if len(members) < _FEWEST:
            return [0.0] * (1 + len(quantiles))
        return [1.0, *np.log(np.maximum(np.quantile(members, quantiles) / white, _DARKEST))]

    near_brain = np.logical_or.reduce([np.roll(in_tissue, by, axis) for by in (-4, 4) for axis in (0, 1)])
    scalp = _thinned(values[near_brain & (labels == OUTSIDE)])
    voxels = np.ravel_multi_index(tuple(_STEP * _thinned(np.argwhere(in_tissue)).T + _STEP // 2), image.shape)
    parts = [
        *(levels(each, _QUANTILES) for each in groups),
        levels(scalp, (0.5, 0.9)),
        _sharpness(image, voxels),
    ]
    return np.concatenate(parts)


def name_scan(namer: Mapping[str, NDArray], description: NDArray) -> NDArray:
    """The probability of each of the layout's contrasts."""
    hidden = np.maximum(description @ namer["hidden"] + namer["hidden_bias"], 0)
    scores = hidden @ namer["answer"] + namer["answer_bias"]
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()
