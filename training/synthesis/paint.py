"""Reading a head through a warp, with partial volumes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from training.layout import kinds_of
from training.synthesis.contrasts import WHITE_MATTER, Contrast
from training.synthesis.heads import DISTANCE_STEP, Head
from training.synthesis.substances import KIND_OF, Substance

_FLUID = int(Substance.FLUID)
# Tracers draw these within their visible edge, so they have a lesser claim on a shared voxel.
_CLAIM_OF = {
    **{"Caudate": 0.12, "Amygdala": 0.45, "Thalamus": 0.65, "Hippocampus": 0.9},
    **{"Lateral-Ventricle": 0.4, "Inf-Lat-Vent": 0.4},
}
_CLAIMS = np.select([kind == KIND_OF for kind in kinds_of(*_CLAIM_OF)], list(_CLAIM_OF.values()), 1)


class Shrink(NamedTuple):
    """A brain that has drawn away from its skull, leaving fluid."""

    share: float = 0.0
    first_movable: Substance = Substance.FLUID  # earlier substances stay with the skull


@dataclass
class Canvas:
    """A scan in the making, with its truth."""

    image: NDArray
    swing: NDArray
    white: NDArray  # the share of white matter
    membranes: NDArray  # and that of dura, sinuses and vessels
    kinds: NDArray
    places: NDArray  # the lobe, plus RIGHT_SIDE
    to_ventricle: NDArray
    to_brain: NDArray

    def blend(self, level: NDArray | float, share: NDArray) -> None:
        self.image += share * (level - self.image)


@kernel(fastmath=True, forceinline=True, _nrt=False)
def _nearest(position: float, length: int) -> np.uint32:
    return np.uint32(min(max(int(np.int32(position + np.float32(0.5))), 0), length - 1))


@kernel(fastmath=True, forceinline=True, _nrt=False)
def _corners(
    voxels: NDArray, x: float, y: float, z: float, reach: int, codes: NDArray, weights: NDArray
) -> int:
    """The eight substances around a place and their weights. Returns how many of them need reading."""
    one, half = np.float32(1), np.float32(0.5 * (reach - 1))
    i, j, k = np.int32(x - half), np.int32(y - half), np.int32(z - half)
    rows, columns, depth = voxels.shape[:3]
    codes[0], weights[0] = 0, one
    if min(x, y, z) < half or i + reach >= rows or j + reach >= columns or k + reach >= depth:
        return 1
    differ = 0
    for n in range(8):
        codes[n] = voxels[
            np.uint32(i + reach * (n >> 2)),
            np.uint32(j + reach * (n >> 1 & 1)),
            np.uint32(k + reach * (n & 1)),
            0,
        ]
        differ |= codes[n] ^ codes[0]
    if not differ:
        return 1
    step = one / np.float32(reach)
    u, v, w = (x - np.float32(i)) * step, (y - np.float32(j)) * step, (z - np.float32(k)) * step
    for n in range(8):
        weights[n] = (u if n & 4 else one - u) * (v if n & 2 else one - v) * (w if n & 1 else one - w)
    return 8


@kernel(fastmath=True, _nrt=False)
def _paint(
    voxels: NDArray,
    where: NDArray,
    shrinking: tuple[float, int, NDArray],
    reach: int,
    palette: tuple[NDArray, NDArray],
    scratch: tuple[NDArray, NDArray],
    shades: NDArray,
    marks: NDArray,
) -> None:
    (shrink, first_movable, middle), (table, kind_of), (codes, weights) = shrinking, palette, scratch
    inner_codes, inner_weights = codes[8:], weights[8:]
    rows, columns, depth = voxels.shape[:3]
    for at in range(where.shape[1]):
        x, y, z = where[0, at], where[1, at], where[2, at]
        i, j, k = _nearest(x, rows), _nearest(y, columns), _nearest(z, depth)
        marks[3, at] = voxels[i, j, k, 3]
        count, movable = _corners(voxels, x, y, z, reach, codes, weights), np.float32(0)
        for n in range(count if shrink else 0):
            if codes[n] >= first_movable:
                movable += weights[n]
                weights[n] = 0
        if movable:  # the brain is read from further out than its skull
            x, y, z = x + shrink * (x - middle[0]), y + shrink * (y - middle[1]), z + shrink * (z - middle[2])
            i, j, k = _nearest(x, rows), _nearest(y, columns), _nearest(z, depth)
            count = count if movable < 0.999 else 0
            for n in range(_corners(voxels, x, y, z, reach, inner_codes, inner_weights)):
                codes[count], weights[count] = (
                    inner_codes[n] if inner_codes[n] >= first_movable else _FLUID,
                    inner_weights[n] * movable,
                )
                count += 1
        level = swing = white = membranes = np.float32(0)
        # Boyer and Moore's vote, weighted: exact whenever one kind fills half of the voxel.
        leader, lead = kind_of[codes[0]], np.float32(0)
        for n in range(count):
            code, weight = codes[n], weights[n]
            level += weight * table[code, 0]
            swing += weight * table[code, 1]
            white += weight * table[code, 2]
            membranes += weight * table[code, 3]
            weight *= table[code, 4]
            lead += weight if kind_of[code] == leader else -weight
            leader, lead = kind_of[code] if lead < 0 else leader, abs(lead)
        shades[0, at], shades[1, at], shades[2, at], shades[3, at] = level, swing, white, membranes
        marks[0, at], marks[1, at], marks[2, at] = leader, voxels[i, j, k, 1], voxels[i, j, k, 2]


def paint(head: Head, where: NDArray, contrast: Contrast, shrink: Shrink, reach: int) -> Canvas:
    """The head at `where`, (3, x, y, z) of its voxels, averaged over `reach` of them on a side."""
    shape = where.shape[1:]
    is_white = np.isin(np.arange(len(Substance)), WHITE_MATTER)
    columns = contrast.levels, contrast.swings, is_white, contrast.is_membrane, _CLAIMS
    table = np.stack(columns, 1).astype(np.float32)
    shades, marks = np.empty((4, *shape), np.float32), np.empty((4, *shape), np.uint8)
    middle = np.linalg.solve(head.to_mni, [0, -20, -5, 1]).astype(np.float32)
    _paint(
        head.voxels,
        where.reshape(3, -1),
        (np.float32(shrink.share), int(shrink.first_movable), middle),
        reach,
        (table, contrast.kinds),
        (np.zeros(16, np.uint8), np.zeros(16, np.float32)),
        shades.reshape(4, -1),
        marks.reshape(4, -1),
    )
    (image, swing, white, membranes), (to_ventricle, to_brain) = shades, marks[2:] * np.float32(DISTANCE_STEP)
    return Canvas(image, swing, white, membranes, marks[0], marks[1], to_ventricle, to_brain)
