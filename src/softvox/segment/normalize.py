"""Fitting a segmented brain to the MNI152 template, and carrying its images there.

What is matched is tissues and regions, never intensities, so every contrast is fitted alike.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import EXCLUDED, VENTRICLES, numbers_of
from softvox.anatomy.layout import centered_grid
from softvox.anatomy.usual import usual_anatomy
from softvox.segment.stages import Segmentation
from softvox.segment.tissue.fractions import PARTS
from softvox.segment.tissue.tissues import Tissues
from softvox.space.demons import Level, find_flow
from softvox.space.morphology import dilate, erode
from softvox.space.resample import coarsen, resample
from softvox.space.scan import Scan, bounding_box
from softvox.space.transform import SCAN, TEMPLATE, Transform, nearest_rotation
from softvox.space.warp import Warp
from softvox.threads import thread_map

_LEVELS = (Level(4, 12, 1.0, 0.5), Level(2, 20, 1.2, 0.5), Level(1, 6, 1.5, 0.6))
_FIELD_MM = 2.0
_MOVE_STEP = 1 / 64  # mm; rounded moves and amounts make files half as large
_MARGIN = 2  # cells
# Two numbers for each structure, far from those of any that it touches.
_CODES = {
    VENTRICLES: (-1, -1),
    numbers_of("Thalamus", "Amygdala"): (1, 0),
    numbers_of("Caudate", "Hippocampus"): (0, 1),
    numbers_of("Putamen", "Brain-Stem"): (1, -1),
    numbers_of("Pallidum", "Cerebellum-Cortex", "Cerebellum-White-Matter"): (-1, 1),
}


class Template(NamedTuple):
    """Probabilities, with their axes running superior, anterior and right."""

    gray: Scan
    white: Scan

    @property
    def grid(self) -> tuple[tuple[int, ...], NDArray]:
        """The shape and affine of its files, and of all that is carried to it."""
        return self.gray.data.shape[::-1], self.gray.affine[:, [2, 1, 0, 3]]


def _code_table() -> NDArray:
    table = np.zeros((2, 256), np.int8)
    for numbers, code in _CODES.items():
        table[:, list(numbers)] = np.array(code)[:, None]
    return table


def _on_cells(data: NDArray, affine: NDArray, cells: NDArray) -> NDArray:
    return resample(coarsen(Scan(data, affine), 2), usual_anatomy()[0].shape, cells)


def _covering_grid(shape: tuple[int, ...], affine: NDArray) -> tuple[tuple[int, ...], NDArray]:
    """A coarse one around a scan's grid, with its axes at right angles, as ITK demands."""
    axes = nearest_rotation(affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0))
    corners = np.array(list(product(*((0, side - 1) for side in shape)))) @ affine[:3, :3].T + affine[:3, 3]
    low, high = (corners @ axes).min(axis=0), (corners @ axes).max(axis=0)
    grid = np.eye(4)
    grid[:3] = np.c_[_FIELD_MM * axes, axes @ low]
    return tuple(max(int(side), 2) for side in np.ceil((high - low) / _FIELD_MM - 1e-3) + 1), grid


def _rounded(values: NDArray, step: float) -> NDArray:
    """In place."""
    np.rint(np.divide(values, np.float32(step), out=values), out=values)
    return np.multiply(values, np.float32(step), out=values)


@dataclass(frozen=True, eq=False)
class Normalization:
    tissues: Tissues
    template: Template
    to_scan: Warp  # of the template's points; it brings the scan's images to the template
    to_template: Warp
    box: tuple[slice, ...]  # of the template's arrays, around all of the brain
    margins: NDArray  # 1 at each end of the brain's window where the scan goes on, with zeros

    def _in_box(self, read: Callable[[tuple[int, ...], NDArray], NDArray]) -> NDArray:
        corner = centered_grid((1, 1, 1), 1, np.array([part.start for part in self.box]))
        return read(self.template.gray.data[self.box].shape, self.template.gray.affine @ corner)

    @cached_property
    def _sizes(self) -> NDArray:
        return self._in_box(partial(resample, self.to_scan.jacobian))

    def corrected(self) -> NDArray:
        return self.carry(self.tissues.corrected, is_amount=False)

    def modulated(self, tissue: str) -> NDArray:
        return self.carry(self.tissues.fraction(tissue), is_amount=True)

    def carry(self, data: NDArray, *, is_amount: bool) -> NDArray:
        """An image of the brain, on the template's grid. An amount of tissue keeps its volume."""
        affine = self.tissues.subject.scan.affine
        padded = Scan(np.pad(data, self.margins), affine @ centered_grid((1, 1, 1), 1, -self.margins[:, 0]))
        whole, carried = (
            np.zeros(self.template.gray.data.shape, np.float32),
            self._in_box(partial(self.to_scan.pull, padded)),
        )
        whole[self.box] = (
            _rounded(np.multiply(carried, self._sizes, out=carried), 1 / PARTS) if is_amount else carried
        )
        return whole.T


def _box_of(mask: Scan, to_scan: Warp, template: Scan) -> tuple[slice, ...]:
    """Found on the warp's own grid, which is coarser."""
    step = round(_FIELD_MM / template.spacing[0])
    shape = tuple(-(-side // step) for side in template.data.shape)
    found = to_scan.pull(mask, shape, template.affine @ np.diag([step] * 3 + [1])) > 0
    box = bounding_box(dilate(found, _MARGIN)) if found.any() else [slice(0, 1)] * 3
    return tuple(slice(step * part.start, step * part.stop) for part in box)


def normalize(
    segmentation: Segmentation, template: Template, shape: tuple[int, ...], affine: NDArray
) -> Normalization:
    """`shape` and `affine` are those of the scan's whole grid, which the warp to the template covers."""
    brain, tissues, codes = segmentation.brain, segmentation.tissues, _code_table()
    pose, usual = brain.anatomy.pose.to_template, usual_anatomy()[0]
    grid = brain.anatomy.layout.cell_grid
    cells = pose.affine_in(SCAN, grid)
    images = [tissues.parts["GM"], tissues.parts["WM"], *codes.take(segmentation.regions.labels, axis=1)]
    own = np.stack(thread_map(lambda image: _on_cells(image, brain.scan.affine, cells), images), -1)
    own[..., :2] /= PARTS
    expected = thread_map(lambda scan: _on_cells(scan.data, scan.affine, grid), template)
    expected += list(codes.take(usual, axis=1).astype(np.float32))

    inside = brain.anatomy.inside.data > 0.5
    # Where the scan ends, or a mass lies, there is nothing to match, and the warp carries on smoothly.
    known = erode(inside, 1) if brain.is_partial else dilate(inside | (usual > 0), _MARGIN)
    if tissues.has_left_out:
        known &= _on_cells(tissues.labels == EXCLUDED.number, brain.scan.affine, cells) == 0
    backwards, forwards = find_flow(np.stack(expected, -1), own, known, grid, TEMPLATE, _LEVELS).unfolded(1)
    unmoved = Transform.identity(TEMPLATE, TEMPLATE)
    warps = (
        forwards.between(unmoved, pose.inverse(), *_covering_grid(*template.grid)),
        backwards.between(pose, unmoved, *_covering_grid(shape, affine)),
    )
    to_scan, to_template = (replace(warp, moves=_rounded(warp.moves, _MOVE_STEP)) for warp in warps)
    window, box = brain.window, _box_of(Scan(brain.mask, brain.scan.affine), to_scan, template.gray)
    ends = np.array(
        [(part.start > 0, part.stop < side) for part, side in zip(window.box, shape, strict=True)], int
    )
    margins = [
        ends[source, :: -1 if axis in window.flipped else 1] for axis, source in enumerate(window.axes)
    ]
    return Normalization(tissues, template, to_scan, to_template, box, np.array(margins))
