"""A real scan and its twin: stripped, coarser, denoised, diseased or of another contrast.

The network must read the twin as its own running average reads the original, which needs no labels.
A mirrored twin needs no teaching: the labeller is folded.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from softvox.anatomy.find import straighten
from softvox.anatomy.layout import centered_grid
from softvox.space.scan import Scan
from training.layout import FLUID, LAYOUT, WHITE
from training.real import Advice, RealHead, View
from training.synthesis import artifacts, cuts, masses, scanner
from training.synthesis.contrasts import Tissues
from training.synthesis.fields import Range, blurred
from training.synthesis.heads import DISTANCE_STEP
from training.synthesis.lesions import add_lesions
from training.synthesis.paint import Canvas
from training.synthesis.scans import Frame, Patch, brain_level, pose_error, scaled

_FINE_MM = 1.5  # in MNI space; a coarser scan is not coarsened again


@dataclass(frozen=True)
class Twin(Patch):
    """Its kinds count only where the advice is `TOLD`."""

    original: NDArray
    advice: NDArray


def _grid(frame: Frame, random: Generator) -> NDArray:
    """From the frame's voxels to MNI space, mirrored or not, and posed a little off."""
    matrix, shift = pose_error(random)
    grid = np.eye(4)
    grid[:3, :3] = np.diag([random.choice([-1, 1]), 1, 1]) @ matrix * LAYOUT.grid_voxel
    grid[:3, 3] = LAYOUT.grid_center + shift - grid[:3, :3] @ frame.center
    return grid


def _read(head: RealHead, views: Sequence[View], frame: Frame, grid: NDArray) -> tuple[NDArray, NDArray]:
    """The views' images and the four marks."""
    images = np.stack([straighten(view.scan, LAYOUT.grid_voxel, frame.shape, grid) for view in views]).clip(0)
    packed, to_marks = head.marks.data.view(np.uint32)[..., 0], np.linalg.solve(head.marks.affine, grid)
    marks = ndimage.affine_transform(packed, to_marks, output_shape=frame.shape, order=0, cval=255 << 24)
    return images, np.moveaxis(marks[..., None].view(np.uint8), -1, 0).copy()


def _read_shrunk(
    head: RealHead,
    views: Sequence[View],
    frame: Frame,
    grid: NDArray,
    random: Generator,
    shrinkage: Range = (0.02, 0.06),
    margin: Range = (0.9, 2.2),
) -> tuple[NDArray, NDArray]:
    """The brain draws away from its skull, with a margin of what lies around it, and leaves fluid."""
    u, factor = random.uniform, 1 + random.uniform(*shrinkage)
    growth = centered_grid((1, 1, 1), factor, (1 - factor) * np.array(LAYOUT.grid_center))
    (images, marks), (inner_images, inner) = (
        _read(head, views, frame, each) for each in (grid, growth @ grid)
    )
    reach = u(*margin) / DISTANCE_STEP
    before, after = marks[3] <= reach, inner[3] <= reach
    for image, smaller, view in zip(images, inner_images, views, strict=True):
        fluid = artifacts.rician_noise(
            np.full_like(image, view.levels[0] * u(0.7, 1.1)), u(0, 0.2) ** 2, random
        )
        image += blurred(before, 0.45) * (fluid + blurred(after, 0.45) * (smaller - fluid) - image)
    marks[0] = np.where(
        before, np.where(after, np.maximum(inner[0], FLUID), FLUID), np.minimum(marks[0], FLUID)
    )
    marks[1] = np.where(before & after & (inner[0] > FLUID), inner[1], Advice.TOLD)
    marks[2] = inner[2]
    return images, marks


def _tissues(view: View, random: Generator) -> Tissues:
    u, (fluid, gray, white) = random.uniform, view.levels.tolist()
    lesion = {"t1": gray * u(0.65, 1.1), "t2": gray * u(1.2, 1.9)}.get(
        view.contrast, max(gray, white) * u(1.2, 1.6)
    )
    return Tissues(view.contrast, fluid, gray, white, lesion)


def _sicken(canvas: Canvas, tissues: Tissues, random: Generator) -> None:
    u, name = random.uniform, tissues.contrast
    if u() < (0.4 if name == "flair" else 0.1):
        add_lesions(canvas, tissues, None, random)
    if u() < (0.35 if name == "t2" else 0.07):
        (masses.infarct if u() < 0.75 else masses.watershed_infarct)(canvas, tissues, random)
    elif u() < (0.12 if name == "flair" else 0.03):
        masses.tumor(canvas, tissues, masses.Site.within(canvas, (9, 30), random), random)
    elif u() < 0.02:
        masses.resection_cavity(canvas, tissues, random)


def _rescan(canvas: Canvas, tissues: Tissues, scan: Scan, center: NDArray, random: Generator) -> None:
    u, has_data, is_fine = random.uniform, canvas.image > 0, scan.spacing.max() < _FINE_MM
    canvas.image = scanner.shade(canvas.image, center, 1, random)
    chance = u()
    if is_fine and chance < 0.5:
        spacings = scanner.large_voxels(random, (1.5, 2.4)), scanner.thick_slices(random), np.ones(3)
        scanner.acquire(canvas, tissues, spacings[random.choice(3, p=[0.5, 0.25, 0.25])], 1, random)
        canvas.image *= blurred(has_data, 0.6) > 0.1
    elif is_fine and chance < 0.65:
        canvas.image = scanner.filter_noise(canvas.image, random)
    elif tissues.contrast == "t1" and has_data.mean() > 0.75 and chance > 0.86:
        canvas.image = artifacts.signed_inversion(canvas.image, max(tissues.fluid, 0.15), random)
    canvas.image = scanner.store(canvas.image, random)


def draw_twin(heads: Sequence[RealHead], frame: Frame, random: Generator) -> Twin:
    u, shares = random.uniform, np.array([head.share for head in heads])
    head, grid = heads[random.choice(len(heads), p=shares / shares.sum())], _grid(frame, random)
    first, view = head.views[0], head.views[-1 if u() < 0.3 else random.integers(len(head.views))]
    views, is_shrunk = [first] if view is first else [first, view], head.has_skull and u() < 0.28
    images, marks = (
        _read_shrunk(head, views, frame, grid, random) if is_shrunk else _read(head, views, frame, grid)
    )
    (kinds, advice), (to_ventricle, to_brain) = marks[:2], marks[2:] * np.float32(DISTANCE_STEP)
    blank, tissues = np.zeros(frame.shape, np.uint8), _tissues(view, random)
    white = (2 * blurred(kinds == WHITE, 0.7) - 1).clip(0, 1)
    canvas = Canvas(images[-1].copy(), blank, white, blank, kinds.copy(), blank, to_ventricle, to_brain)

    _sicken(canvas, tissues, random)
    _rescan(canvas, tissues, view.scan, frame.center, random)
    if not is_shrunk and u() < (0.5 if head.has_skull else 0.2):
        cuts.strip(canvas, 1, random)
    cuts.crop(canvas, frame.center, 1, 0.1, random)
    is_blank = canvas.image == 0
    advice[(canvas.kinds != kinds) | is_blank & (kinds == 0)] = Advice.TOLD
    advice[(images[0] == 0) != (images[-1] == 0)] = Advice.UNKNOWN  # only one of the two reaches there
    return Twin(
        frame,
        scaled(canvas.image, brain_level(canvas, tissues), 0.07, random),
        canvas.kinds,
        blank,
        blank,
        blank > 0,
        view.contrast,
        int(random.integers(8)),
        scaled(images[0], first.mean, 0, random),
        advice,
    )
