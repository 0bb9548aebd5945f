"""Scoring exported weights on made-up scans, through the code that users run."""

from pathlib import Path

import numpy as np

from softvox.anatomy import find_anatomy
from softvox.anatomy.labels import REGIONS
from softvox.anatomy.layout import (
    CORTEX,
    GRID_CENTER,
    GRID_SHAPE,
    GRID_VOXEL,
    KINDS,
    LOBE_COUNT,
    NUMBER_OF,
    centered_grid,
)
from softvox.errors import InputError
from softvox.space.scan import Scan
from training.synthesis.scans import Studio


def score(weights: Path, studio: Studio, scans: int) -> dict[str, float]:
    """Each region's Dice over all the scans, and the share of cortex in the right lobe.

    The scans are new, but the heads are the training heads: this checks a run, and does not measure accuracy.
    """
    random, grid = np.random.default_rng(2**31), centered_grid(GRID_SHAPE, GRID_VOXEL, GRID_CENTER)
    shared, sizes, in_lobe = np.zeros(256), np.zeros(256), []
    for _ in range(scans):
        patch = studio.patch(GRID_SHAPE, random)
        truth = NUMBER_OF[patch.on_right.astype(int), patch.kinds]
        sizes += np.bincount(truth.ravel(), minlength=256)
        try:
            regions, lobes = find_anatomy(Scan(patch.image, grid), weights=weights).labels(GRID_SHAPE, grid)
        except InputError:  # a brain that is not found counts as wholly missed
            in_lobe.append(0.0)
            continue
        shared += np.bincount(truth[truth == regions.data], minlength=256)
        sizes += np.bincount(regions.data.ravel(), minlength=256)
        cortex = (patch.kinds == KINDS.index(CORTEX)) & (lobes.data > 0)
        in_lobe.append(np.mean((lobes.data == 1 + patch.lobes + LOBE_COUNT * patch.on_right)[cortex]))
    dice = {each.name: 2 * shared[each.number] / sizes[each.number] for each in REGIONS if sizes[each.number]}
    return dice | {"lobes": float(np.mean(in_lobe))}
