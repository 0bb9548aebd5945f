"""What the networks found in one scan, and how to read it on any grid."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.body import CORNERS
from softvox.anatomy.finder import Pose
from softvox.anatomy.labeller import CERTAIN, DISTANCE_STEP, KEPT, Votes
from softvox.anatomy.labels import REGIONS
from softvox.anatomy.layout import CORTEX, GRID_SHAPE, LEFT, LOBE_COUNT, OUTSIDE, RIGHT
from softvox.jit import kernel
from softvox.space.scan import LabelImage, Scan
from softvox.threads import thread_map

_RIGHT_CORTEX = RIGHT[LEFT.index(CORTEX)]
_NUMBERS = REGIONS[-1].number + 1
_PLANE, _LINE = GRID_SHAPE[1] * GRID_SHAPE[2], GRID_SHAPE[2]
_CORNERS = tuple(i * _PLANE + j * _LINE + k for i, j, k in CORNERS)


@kernel(_nrt=False)
def _vote_plane(
    numbers: NDArray, chances: NDArray, m: NDArray, i: int, tally: NDArray, regions: NDArray, lobes: NDArray
) -> None:
    """The label with the most probability at each voxel of a plane, by trilinear interpolation."""
    one, half = np.float32(1), np.float32(0.5)
    for j in range(regions.shape[0]):
        a = m[0, 0] * i + m[0, 1] * j + m[0, 3]
        b = m[1, 0] * i + m[1, 1] * j + m[1, 3]
        c = m[2, 0] * i + m[2, 1] * j + m[2, 3]
        for k in range(regions.shape[1]):
            x, y, z = a + m[0, 2] * k, b + m[1, 2] * k, c + m[2, 2] * k
            if min(x, y, z) < 0 or x >= GRID_SHAPE[0] - 1 or y >= GRID_SHAPE[1] - 1 or z >= GRID_SHAPE[2] - 1:
                continue
            first = int(x) * _PLANE + int(y) * _LINE + int(z)
            if not chances[np.uint32(first), 0]:
                continue
            u, v, w = np.float32(x - int(x)), np.float32(y - int(y)), np.float32(z - int(z))
            best, differ = numbers[np.uint32(first), 0], 0
            for step in _CORNERS:
                differ |= best ^ numbers[np.uint32(first + step), 0]
            if differ:
                most = np.float32(0)
                for n, step in enumerate(_CORNERS):
                    weight = (u if n & 4 else one - u) * (v if n & 2 else one - v) * (w if n & 1 else one - w)
                    for rank in range(KEPT):
                        number = numbers[np.uint32(first + step), rank]
                        tally[number] += weight * np.float32(chances[np.uint32(first + step), rank])
                        best, most = number if tally[number] > most else best, max(tally[number], most)
                tally[:_NUMBERS] = 0
            regions[j, k] = best
            if best in (CORTEX, _RIGHT_CORTEX):
                nearest = first + (u > half) * _PLANE + (v > half) * _LINE + (w > half)
                lobes[j, k] = max(numbers[nearest, KEPT], 1) + LOBE_COUNT * (best == _RIGHT_CORTEX)


@dataclass(frozen=True)
class Anatomy:
    """Labels and probabilities, held on a grid of about 1 mm on which the brain lies straight.

    Attributes
    ----------
    pose : the brain's place, size and turn.
    affine : from that grid's voxels to the scan's millimeters.
    """

    pose: Pose
    affine: NDArray
    _votes: Votes

    def labels(self, shape: tuple[int, ...], affine: NDArray) -> tuple[LabelImage, LabelImage]:
        """The regions and the lobes on a grid, such as the scan's own. `labels.py` names their numbers."""
        # Files lie in Fortran's order, so the last axis is the slowest.
        to_source = np.linalg.solve(self.affine, affine)[:, [2, 1, 0, 3]].copy()
        regions, lobes = np.zeros((2, *shape[::-1]), np.uint8)
        numbers, chances = (each.reshape(-1, KEPT + 1) for each in (self._votes.numbers, self._votes.chances))

        def vote(i: int) -> None:
            _vote_plane(numbers, chances, to_source, i, np.zeros(_NUMBERS, np.float32), regions[i], lobes[i])

        thread_map(vote, range(len(lobes)))
        return LabelImage(regions.T, affine), LabelImage(lobes.T, affine)

    def probability(self, numbers: Iterable[int]) -> Scan:
        """The chance that each voxel belongs to any of these regions."""
        wanted = np.isin(np.arange(256), list(numbers))
        if wanted[OUTSIDE]:
            raise ValueError("0 is not a region")
        chances = self._votes.chances[..., :KEPT] * wanted[self._votes.numbers[..., :KEPT]]
        return Scan(chances.sum(-1, dtype=np.float32) / CERTAIN, self.affine)

    def unfamiliarity(self) -> Scan:
        """How far each voxel's features lie from the nearest center of the clustering layer."""
        return Scan(self._votes.chances[..., KEPT] * np.float32(DISTANCE_STEP), self.affine)

    def volumes(self) -> dict[str, float]:
        """Each region's milliliters, from its probabilities. Together they are the intracranial volume."""
        milliliters = self._votes.totals * Scan(self._votes.numbers, self.affine).voxel_ml / CERTAIN
        return {region.name: float(milliliters[region.number]) for region in REGIONS}
