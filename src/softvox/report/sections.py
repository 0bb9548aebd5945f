"""Pictures cut straight through the brain, however it lay."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from softvox.anatomy.labels import Label
from softvox.report.page import data_uri
from softvox.report.viewer import near_mask
from softvox.segment.brain.subject import Brain
from softvox.space.resample import resample
from softvox.space.scan import Scan
from softvox.space.transform import SCAN


class Cut(NamedTuple):
    """In the template's millimeters."""

    title: str
    across: int  # the axes that run right and up in the picture
    up: int
    center: tuple[float, float, float]
    size: tuple[float, float]


WHOLE = (
    Cut("Axial", 0, 1, (0, -17, 4), (156, 190)),
    Cut("Coronal", 0, 2, (0, -14, 6), (156, 166)),
    Cut("Sagittal", 1, 2, (-27, -17, 6), (190, 166)),
)


class Backdrop(NamedTuple):
    scan: Scan
    gain: NDArray  # on its grid
    white: float


def _nearest(scan: Scan, grid: NDArray, rows: int, columns: int) -> tuple[NDArray, NDArray]:
    """The flat indices of the scan's voxels at a picture's pixels, and which of those lie within it."""
    j, k = np.ogrid[:rows, :columns]
    index, in_view = np.zeros((rows, columns), int), np.ones((rows, columns), bool)
    for (down, _, across, offset), side in zip(
        np.linalg.solve(scan.affine, grid), scan.data.shape, strict=False
    ):
        voxels = np.rint((down * j + offset).astype(np.float32) + (across * k).astype(np.float32)).astype(int)
        in_view &= (voxels >= 0) & (voxels < side)
        index = index * side + voxels
    return index * in_view, in_view


def grid_of(cut: Cut, pixel: float) -> tuple[tuple[int, int, int], NDArray]:
    """The picture as one row of planes, which a resampler fills in a single call."""
    columns, rows = (round(side / pixel) for side in cut.size)
    grid = np.zeros((4, 4))
    grid[cut.up, 0], grid[3 - cut.across - cut.up, 1], grid[cut.across, 2] = -pixel, 1, pixel
    grid[:, 3] = np.append(cut.center, 1) - grid @ [rows / 2, 0, columns / 2, 0]
    return (rows, 1, columns), grid


def section(
    cut: Cut, pixel: float, brain: Brain, backdrop: Backdrop, labels: NDArray
) -> tuple[NDArray, NDArray]:
    """The corrected scan as gray bytes, and the labels, which fill the brain's window."""
    (rows, _, columns), grid = grid_of(cut, pixel)
    grid = brain.anatomy.pose.to_template.affine_in(SCAN, grid)
    index, in_view = _nearest(brain.scan, grid, rows, columns)
    behind = index if backdrop.scan is brain.scan else _nearest(backdrop.scan, grid, rows, columns)[0]
    gray = resample(backdrop.scan, (rows, 1, columns), grid)[:, 0] / backdrop.gain.take(behind)
    gray *= near_mask(brain.mask.take(index) & in_view, pixel) * np.float32(255 / backdrop.white)
    return np.clip(gray, 0, 255).astype(np.uint8), labels.take(index) * in_view


def edges(labels: NDArray) -> NDArray:
    return np.any([labels != np.roll(labels, step, axis) for step in (1, -1) for axis in (0, 1)], 0)


def figure(
    cut: Cut, gray: NDArray, marks: NDArray, palette: Iterable[Label], opacity: float = 1
) -> dict[str, Any]:
    """An item for figures.html: the picture, with those of the `marks` colored that the `palette` has."""
    colors = np.zeros((256, 4), np.uint8)
    for label in palette:
        colors[label.number] = *ImageColor.getrgb(label.color), round(255 * opacity)
    image, overlay = Image.fromarray(gray).convert("RGB"), Image.fromarray(colors.take(marks, axis=0))
    image.paste(overlay, mask=overlay)
    sides = ("L", "R") if cut.across == 0 else ("P", "A")
    source = data_uri(image, "jpeg", quality=88, subsampling=0)
    return {"title": cut.title, "sides": sides, "aspect": cut.size[0] / cut.size[1], "source": source}
