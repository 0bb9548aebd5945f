"""What a page may hold of a scan: the brain and a margin, on no more voxels than fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.report.viewer.stored import Stored, store_bytes, store_gray
from softvox.segment.brain.subject import Brain, Subject
from softvox.space.morphology import dilate
from softvox.space.resample import resample
from softvox.space.scan import Scan
from softvox.threads import by_slabs

MOST_VOXELS = 7_200_000  # a brain at 0.8 mm
_GRAY_BYTES = 0.2  # for each of the most voxels
# A brain is about 180 mm long, so this is 4 mm: enough to see cortex that the mask has missed, but no skin.
_CELLS, _MARGIN_CELLS = 100, 2.3
_BIAS_SIDE = 24
PERCENT = 100  # the byte that stands for 1 in a smooth field


class Picks(NamedTuple):
    """Evenly spread planes of a grid along each axis, with both ends."""

    indices: list[NDArray]
    affine: NDArray

    @classmethod
    def of(cls, scan: Scan, counts: Sequence[float] | NDArray) -> "Picks":
        last, gaps = np.array(scan.data.shape) - 1, np.ceil(counts).astype(int) - 1
        steps = np.where(last * gaps > 0, last / np.maximum(gaps, 1), 1)
        indices = [
            np.rint(np.linspace(0, end, gap + 1)).astype(int) for end, gap in zip(last, gaps, strict=True)
        ]
        return cls(indices, scan.affine @ np.diag([*steps, 1]))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.indices))

    def take(self, array: NDArray) -> NDArray:
        if array.shape == self.shape:
            return array
        planes, repeats = np.unique(self.indices[0], return_inverse=True)
        within = np.add.outer(self.indices[1] * array.shape[2], self.indices[2])
        taken = np.empty((len(planes), *within.shape), array.dtype)
        for plane, out in zip(planes, taken, strict=True):
            array[plane].take(within, out=out, mode="clip")  # the default mode fills a buffer first
        return taken if len(planes) == len(repeats) else taken[repeats]


def _fitting(scan: Scan, most_voxels: int) -> Picks:
    """The finest axes are thinned first."""
    counts, step = np.array(scan.data.shape), scan.spacing.min()
    while counts.prod() > most_voxels:
        step *= 1.02
        counts = np.minimum(np.ceil(scan.data.shape * scan.spacing / step), counts)
    return Picks.of(scan, counts)


def _surroundings(mask: Scan, skull_inside: Scan | None, shape: tuple[int, ...]) -> NDArray:
    lengths = mask.spacing * mask.data.shape
    cells = Picks.of(mask, _CELLS * lengths / lengths.max())
    inside = cells.take(mask.data)
    if skull_inside:
        inside = inside & (resample(skull_inside, cells.shape, cells.affine) > 0.5)
    near = dilate(inside, _MARGIN_CELLS)
    return Picks.of(Scan(near, cells.affine), shape).take(near)


class Excerpt:
    """Every array that shows anatomy reaches a page through one of these, so none can show a face."""

    def __init__(self, mask: Scan, skull_inside: Scan | None, most_voxels: int = MOST_VOXELS) -> None:
        self.picks = _fitting(mask, most_voxels)
        self._shown = _surroundings(mask, skull_inside, self.picks.shape)
        self._most_bytes = _GRAY_BYTES * most_voxels

    @classmethod
    def of(cls, subject: Subject, most_voxels: int = MOST_VOXELS) -> "Excerpt":
        """Of its window. A mask that was given may hold the whole head, so the skull bounds it."""
        inside = (
            subject.anatomy.inside if isinstance(subject, Brain) and subject.mask_source == "given" else None
        )
        return cls(Scan(subject.mask, subject.scan.affine), inside, most_voxels)

    def gray(self, data: NDArray, white: float, gain: NDArray | None = None) -> Stored:
        """Divided by any `gain`."""

        def fill(gray: NDArray, shown: NDArray, values: NDArray, *divisors: NDArray) -> None:
            values = values * np.float32(255 / white)
            for divisor in divisors:
                values /= divisor
            np.copyto(gray, values.clip(0, 255, out=values), "unsafe")
            gray *= shown.view(np.uint8)

        gray = np.empty(self.picks.shape, np.uint8)
        by_slabs(
            fill, gray, self._shown, *(self.picks.take(each) for each in (data, gain) if each is not None)
        )
        return replace(
            store_gray(gray, self.picks.affine, self._most_bytes), is_thinned=gray.shape != data.shape
        )

    def labels(self, labels: NDArray) -> Stored:
        """Bytes or booleans."""
        return store_bytes(
            self.picks.take(labels).view(np.uint8) * self._shown.view(np.uint8), self.picks.affine
        )


def store_field(values: NDArray, affine: NDArray) -> Stored:
    """A smooth one from 0 to 2.5, which shows nothing of the person."""
    return store_bytes(np.rint(PERCENT * values).clip(0, 255).astype(np.uint8), affine)


def store_bias(gain: Scan) -> Stored:
    picks = Picks.of(gain, np.minimum(gain.data.shape, _BIAS_SIDE))
    return store_field(picks.take(gain.data), picks.affine)
