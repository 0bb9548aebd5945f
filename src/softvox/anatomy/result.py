"""What the networks found in one scan, and how to read it on any grid."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.finder import Pose
from softvox.anatomy.labeller import CERTAIN, DISTANCE_STEP, KEPT, Verdicts
from softvox.anatomy.labels import REGIONS
from softvox.anatomy.layout import CORTEX, LEFT, LOBE_COUNT, OUTSIDE, RIGHT
from softvox.jit import kernel
from softvox.space.scan import LabelImage, Scan
from softvox.threads import thread_map

_RIGHT_CORTEX = RIGHT[LEFT.index(CORTEX)]


@kernel()
def _vote_plane(
    numbers: NDArray, chances: NDArray, m: NDArray, i: int, regions: NDArray, lobes: NDArray
) -> None:
    """The label with the most probability at each voxel of a plane, by trilinear interpolation."""
    votes, one, (rows, columns, depth, _) = np.zeros(256, np.float32), np.float32(1), numbers.shape
    for j, k in np.ndindex(regions.shape):
        x = m[0, 0] * i + m[0, 1] * j + m[0, 2] * k + m[0, 3]
        y = m[1, 0] * i + m[1, 1] * j + m[1, 2] * k + m[1, 3]
        z = m[2, 0] * i + m[2, 1] * j + m[2, 2] * k + m[2, 3]
        if min(x, y, z) < 0 or x >= rows - 1 or y >= columns - 1 or z >= depth - 1:
            continue
        a, b, c = int(x), int(y), int(z)
        best, differ = numbers[a, b, c, 0], 0
        for n in range(1, 8):
            differ |= best ^ numbers[a + (n >> 2), b + (n >> 1 & 1), c + (n & 1), 0]
        if differ:
            u, v, w = np.float32(x - a), np.float32(y - b), np.float32(z - c)
            for n in range(8):
                weight = (u if n & 4 else one - u) * (v if n & 2 else one - v) * (w if n & 1 else one - w)
                for rank in range(KEPT):
                    at = a + (n >> 2), b + (n >> 1 & 1), c + (n & 1), rank
                    votes[numbers[at]] += (
                        weight * chances[at] if chances[at[:3]][0] else weight * CERTAIN / KEPT
                    )
            most = np.float32(0)
            for n in range(8):
                for rank in range(KEPT):
                    number = numbers[a + (n >> 2), b + (n >> 1 & 1), c + (n & 1), rank]
                    best, most = (number, votes[number]) if votes[number] > most else (best, most)
                    votes[number] = 0
        regions[j, k] = best
        if best in (CORTEX, _RIGHT_CORTEX):
            lobe = max(numbers[int(x + 0.5), int(y + 0.5), int(z + 0.5), KEPT], 1)
            lobes[j, k] = lobe + LOBE_COUNT * (best == _RIGHT_CORTEX)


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
    _verdicts: Verdicts

    def labels(self, shape: tuple[int, ...], affine: NDArray) -> tuple[LabelImage, LabelImage]:
        """The regions and the lobes on a grid, such as the scan's own. `labels.py` names their numbers."""
        # Files lie in Fortran's order, so the last axis is the slowest.
        to_source = np.linalg.solve(self.affine, affine)[:, [2, 1, 0, 3]].copy()
        regions, lobes = np.zeros((2, *shape[::-1]), np.uint8)
        numbers, chances = self._verdicts.numbers, self._verdicts.chances
        thread_map(
            lambda i: _vote_plane(numbers, chances, to_source, i, regions[i], lobes[i]), range(len(lobes))
        )
        return LabelImage(regions.T, affine), LabelImage(lobes.T, affine)

    def probability(self, numbers: Iterable[int]) -> Scan:
        """The chance that each voxel belongs to any of these regions."""
        wanted = np.isin(np.arange(256), list(numbers))
        if wanted[OUTSIDE]:
            raise ValueError("0 is not a region")
        chances = self._verdicts.chances[..., :KEPT] * wanted[self._verdicts.numbers[..., :KEPT]]
        return Scan(chances.sum(-1, dtype=np.float32) / CERTAIN, self.affine)

    def unfamiliarity(self) -> Scan:
        """How far each voxel's features lie from the nearest center of the clustering layer."""
        return Scan(self._verdicts.chances[..., KEPT] * np.float32(DISTANCE_STEP), self.affine)

    def volumes(self) -> dict[str, float]:
        """Each region's milliliters, from its probabilities. Together they are the intracranial volume."""
        looked = self._verdicts.chances[..., 0] > 0
        numbers, chances = (
            each[looked][:, :KEPT].ravel() for each in (self._verdicts.numbers, self._verdicts.chances)
        )
        totals = np.bincount(numbers, chances, 256) * Scan(looked, self.affine).voxel_ml / CERTAIN
        return {region.name: float(totals[region.number]) for region in REGIONS}
