"""From a scan to its anatomy."""

import os

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.body import run_body
from softvox.anatomy.engine.weights import read_networks
from softvox.anatomy.finder import NoBrainError, find_pose
from softvox.anatomy.labeller import label_cells
from softvox.anatomy.namer import describe, name_scan
from softvox.anatomy.result import Anatomy
from softvox.anatomy.usual import likeness
from softvox.errors import InputError
from softvox.space.foreground import find_foreground
from softvox.space.morphology import dilate
from softvox.space.resample import coarsen, resample, sharpen
from softvox.space.scan import Scan
from softvox.space.transform import SCAN

_SURELY, _LIKELY, _POSSIBLE = 0.8, 0.5, 0.15  # the finder's probabilities of lying in the skull
_LABELLED_MARGIN, _CONTEXT_MARGIN = 1.5, 3  # cells: beyond what is possible, and beyond that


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
    >>> 17 in regions.data  # the left hippocampus
    True
    """
    if scan.data.ndim != 3:
        raise InputError(f"expected a 3-D scan, got the shape {scan.data.shape}")
    return label_subject(find_foreground(scan.data).cut_out(scan).scan, weights)


def straighten(scan: Scan, size: float, shape: tuple[int, ...], grid: NDArray) -> NDArray:
    """What the labeller sees of a brain of this size."""
    fine = coarsen(scan, size) if scan.spacing.min() < size / 1.5 else scan
    return sharpen(resample(fine, shape, grid))


def label_subject(scan: Scan, weights: str | os.PathLike[str] | None = None) -> Anatomy:
    """The same for a float32 scan in which no signal is 0."""
    finder, labeller, namer = read_networks(weights)
    pose = find_pose(finder, scan)
    layout = labeller.layout
    grid, cell_grid = (pose.to_template.affine_in(SCAN, each) for each in (layout.grid, layout.cell_grid))
    image = straighten(scan, pose.size, layout.grid_shape, grid)
    inside = resample(pose.inside, layout.cell_shape, cell_grid)
    rough = image[::2, ::2, ::2]
    brain = rough[(inside > _LIKELY) & (rough > 0)]
    level = float(brain.mean(dtype=np.float64)) if brain.size else 0
    if not level > 0:
        raise NoBrainError
    # What is blank, and no hole in the brain, needs no label.
    has_data = (rough != 0) | (image[1::2, 1::2, 1::2] != 0) | (inside > _SURELY)
    wanted = dilate(inside > _POSSIBLE, _LABELLED_MARGIN) & has_data
    places = layout.place_features(np.zeros(3), layout.grid_shape)
    features = run_body(labeller, image, level, dilate(wanted, _CONTEXT_MARGIN), places)
    votes = label_cells(labeller, features, wanted)
    description = describe(image, votes.numbers[..., 0])
    if description is None:
        raise NoBrainError
    contrasts = (
        dict(zip(layout.contrasts, name_scan(namer, description).tolist(), strict=True)) if namer else {}
    )
    anatomy = Anatomy(pose, grid, contrasts, float(scan.spacing.min()), layout, votes)
    if not anatomy.strangeness < layout.greatest_strangeness:
        raise NoBrainError
    if layout.least_likeness and likeness(anatomy, weights) < layout.least_likeness:
        raise NoBrainError
    return anatomy
