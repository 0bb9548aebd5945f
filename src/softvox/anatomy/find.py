"""From a scan to its anatomy."""

import os

import numpy as np

from softvox.anatomy.engine.body import run_body
from softvox.anatomy.engine.weights import read_networks
from softvox.anatomy.finder import NoBrainError, find_pose
from softvox.anatomy.labeller import label_cells
from softvox.anatomy.layout import (
    CELL_SHAPE,
    GRID_CENTER,
    GRID_SHAPE,
    GRID_VOXEL,
    TYPICAL_LEVEL,
    centered_grid,
    place_features,
)
from softvox.anatomy.result import Anatomy
from softvox.anatomy.usual import likeness
from softvox.errors import InputError
from softvox.space.foreground import find_foreground
from softvox.space.morphology import dilate
from softvox.space.resample import coarsen, resample, sharpen
from softvox.space.scan import Scan
from softvox.space.transform import SCAN

_EXTREME_SHARE = 0.005
_HOT = 3  # times the brightest of the rest, beyond which a voxel is a spike
_SURELY, _LIKELY, _POSSIBLE = 0.8, 0.5, 0.15  # the finder's chances of lying in the skull
_STRANGEST = 2.05  # brains, also with tumors, stay under 1.8
_LEAST_LIKENESS = 0.35  # whole brains have over 0.7, and phantoms of nested shapes at most 0.25
_LABELLED_MARGIN, _CONTEXT_MARGIN = 1.5, 3  # cells: beyond what is possible, and beyond that


def _without_spikes(scan: Scan) -> Scan:
    sample = scan.data[::3, ::3, ::3]
    ceiling = _HOT * np.quantile(sample[sample > 0], 1 - _EXTREME_SHARE) if (sample > 0).any() else np.inf
    return (
        Scan(np.minimum(scan.data, np.float32(ceiling)), scan.affine) if scan.data.max() > ceiling else scan
    )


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
    return label_subject(find_foreground(scan.data).cut_out(scan).scan, weights)


def label_subject(scan: Scan, weights: str | os.PathLike[str] | None = None) -> Anatomy:
    """The same for a float32 scan in which no signal is 0."""
    scan = _without_spikes(scan)
    finder, labeller = read_networks(weights)
    pose = find_pose(finder, scan)
    grid, cell_grid = (
        pose.to_template.affine_in(SCAN, centered_grid(shape, voxel, GRID_CENTER))
        for shape, voxel in ((GRID_SHAPE, GRID_VOXEL), (CELL_SHAPE, 2 * GRID_VOXEL))
    )
    fine = coarsen(scan, pose.size) if scan.spacing.min() < pose.size / 1.5 else scan
    image, inside = sharpen(resample(fine, GRID_SHAPE, grid)), resample(pose.inside, CELL_SHAPE, cell_grid)
    brain = image[::2, ::2, ::2][inside > _LIKELY]
    level = brain.mean(dtype=np.float64) if brain.size else 0
    if not level > 0:
        raise NoBrainError
    # What is blank, and no hole in the brain, needs no label.
    has_data = (image[::2, ::2, ::2] != 0) | (image[1::2, 1::2, 1::2] != 0) | (inside > _SURELY)
    wanted = dilate(inside > _POSSIBLE, _LABELLED_MARGIN) & has_data
    places = place_features(np.zeros(3), GRID_SHAPE)
    features = run_body(labeller, image, TYPICAL_LEVEL / level, dilate(wanted, _CONTEXT_MARGIN), places)
    anatomy = Anatomy(pose, grid, label_cells(labeller, features, wanted))
    # Both limits were measured with the shipped weights.
    if weights is None and not (anatomy.strangeness < _STRANGEST and likeness(anatomy) >= _LEAST_LIKENESS):
        raise NoBrainError
    return anatomy
