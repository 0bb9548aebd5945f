"""Pictures cut straight through the brain, however it lay."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from softvox.report.page import data_uri
from softvox.report.viewer import near_mask
from softvox.segment.brain.find import Brain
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


class Backdrop(NamedTuple):
    scan: Scan
    gain: NDArray  # on its grid
    white: float


def _nearest(
    array: NDArray, affine: NDArray, grid: NDArray, rows: int, columns: int
) -> tuple[NDArray, NDArray]:
    """The array's values at a picture's pixels, and which of those lie within it."""
    j, k = np.ogrid[:rows, :columns]
    voxels = [
        np.rint(b * j + c * k + offset).astype(int) for _, b, c, offset in np.linalg.solve(affine, grid)[:3]
    ]
    in_view = np.all([(each >= 0) & (each < side) for each, side in zip(voxels, array.shape, strict=True)], 0)
    return array.take(np.ravel_multi_index(voxels, array.shape, mode="clip")), in_view


def section(
    cut: Cut, pixel: float, brain: Brain, backdrop: Backdrop, labels: NDArray
) -> tuple[NDArray, NDArray]:
    """The corrected scan as RGB, and the labels, which fill the brain's window."""
    assert brain.anatomy
    columns, rows = (round(side / pixel) for side in cut.size)
    grid = np.zeros((4, 4))
    grid[3 - cut.across - cut.up, 0], grid[cut.up, 1], grid[cut.across, 2] = 1, -pixel, pixel
    grid[:, 3] = np.append(cut.center, 1) - grid @ [0, rows / 2, columns / 2, 0]
    grid = brain.anatomy.pose.to_template.affine_in(SCAN, grid)
    (mask, in_view), (found, _), (gain, _) = (
        _nearest(array, scan.affine, grid, rows, columns)
        for array, scan in ((brain.mask, brain.scan), (labels, brain.scan), (backdrop.gain, backdrop.scan))
    )
    gray = resample(backdrop.scan, (1, rows, columns), grid)[0] / gain * near_mask(mask & in_view, pixel)
    return np.repeat(np.clip(gray * (255 / backdrop.white), 0, 255)[..., None], 3, 2), found * in_view


def edges(labels: NDArray) -> NDArray:
    return np.any([labels != np.roll(labels, step, axis) for step in (1, -1) for axis in (0, 1)], 0)


def figure(cut: Cut, picture: NDArray) -> dict[str, Any]:
    """An item for figures.html."""
    image = Image.fromarray(picture.astype(np.uint8))
    sides = ("L", "R") if cut.across == 0 else ("P", "A")
    source = data_uri(image, "jpeg", quality=88, subsampling=0)
    return {"title": cut.title, "sides": sides, "aspect": cut.size[0] / cut.size[1], "source": source}
