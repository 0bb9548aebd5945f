"""From a scan to its anatomy."""

import os

import numpy as np

from softvox.anatomy.engine.body import run_body
from softvox.anatomy.engine.weights import read_networks
from softvox.anatomy.finder import find_pose, no_brain
from softvox.anatomy.labeller import label_cells
from softvox.anatomy.layout import (
    GRID_CENTER,
    GRID_SHAPE,
    GRID_VOXEL,
    TYPICAL_LEVEL,
    centered_grid,
    place_features,
)
from softvox.anatomy.result import Anatomy
from softvox.errors import InputError
from softvox.space.morphology import dilate
from softvox.space.resample import coarsen, resample, sharpen
from softvox.space.scan import Scan, Window
from softvox.space.transform import SCAN

_CELLS = tuple(side // 2 for side in GRID_SHAPE)
_EXTREME_SHARE = 0.005
_HOT = 3  # times the range of the rest, beyond which a voxel is a spike
_LIKELY, _POSSIBLE = 0.5, 0.15  # the finder's chances of lying in the skull
_LABELLED_MARGIN, _CONTEXT_MARGIN = 1.5, 3  # cells: beyond what is possible, and beyond that


def _with_air_at_zero(scan: Scan) -> Scan:
    """The scan without its padding, in one axis order, so that neither can change the result."""
    padding = scan.data.flat[0]
    filled = np.isfinite(scan.data) & (scan.data != padding)
    if not filled.any():
        raise InputError("expected an MRI of a human brain, got an image with one value throughout")
    window = Window.around(filled, scan.affine)
    data, filled = window.take(scan.data).astype(np.float32, copy=False), window.take(filled)
    sample = data[::3, ::3, ::3][filled[::3, ::3, ::3]]
    darkest, brightest = np.quantile(sample, (_EXTREME_SHARE, 1 - _EXTREME_SHARE)) if sample.size else (0, 0)
    np.minimum(data, darkest + _HOT * (brightest - darkest), out=data)
    # A z-scored brain lies on a gray background, and some tools pad with a large negative number.
    data -= np.clip(np.nan_to_num(padding), min(darkest, 0), darkest)
    np.copyto(data, 0, where=~filled)
    return Scan(data, window.affine)


def find_anatomy(scan: Scan, *, weights: str | os.PathLike[str] | None = None) -> Anatomy:
    """Label a brain MRI of any contrast, with or without its skull.

    Parameters
    ----------
    scan : a 3-D image. Its affine must be right about left and right, which no brain can tell.
    weights : a folder of other weights, as `python -m training` writes them.

    Examples
    --------
    >>> import nibabel
    >>> from softvox.space.scan import Scan
    >>> image = nibabel.load("head.nii.gz")
    >>> anatomy = find_anatomy(Scan(image.get_fdata(), image.affine))
    >>> regions, lobes = anatomy.labels(image.shape, image.affine)
    >>> 2 < anatomy.volumes()["Left-Hippocampus"] < 7
    True
    """
    if scan.data.ndim != 3:
        raise InputError(f"expected a 3-D scan, got the shape {scan.data.shape}")
    scan = _with_air_at_zero(scan)
    finder, labeller = read_networks(weights)
    pose = find_pose(finder, scan)
    grid, cell_grid = (
        pose.to_template.affine_in(SCAN, centered_grid(shape, voxel, GRID_CENTER))
        for shape, voxel in ((GRID_SHAPE, GRID_VOXEL), (_CELLS, 2 * GRID_VOXEL))
    )
    fine = coarsen(scan, pose.size) if scan.spacing.min() < pose.size / 1.5 else scan
    image, inside = sharpen(resample(fine, GRID_SHAPE, grid)), resample(pose.inside, _CELLS, cell_grid)
    brain = image[::2, ::2, ::2][inside > _LIKELY]
    level = brain.mean(dtype=np.float64) if brain.size else 0
    if not level > 0:
        raise no_brain()
    wanted = dilate(inside > _POSSIBLE, _LABELLED_MARGIN)
    places = place_features(np.zeros(3), GRID_SHAPE)
    features = run_body(labeller, image, TYPICAL_LEVEL / level, dilate(wanted, _CONTEXT_MARGIN), places)
    return Anatomy(pose, grid, label_cells(labeller, features, wanted))
