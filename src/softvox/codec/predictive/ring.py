"""The last few slices of a chunk, stored by diagonals.

A voxel (y, x) lies on the diagonal x + 2y, and has taps on earlier diagonals only. So all voxels of one are
coded at once, and here they lie side by side, as do any one tap's of them.
"""

from typing import NamedTuple

import numpy as np

from softvox.codec.predictive.context import MARGIN, OUTSIDE, inner
from softvox.codec.predictive.lanes import LANES

MAX_RING_CELLS = 1 << 25  # the format's limit, which bounds a decoding thread's memory
LARGEST_ERROR = 32767
_REACH = 3 * MARGIN  # of a tap, in diagonals


class Ring(NamedTuple):
    ranks: np.ndarray  # int16: some slices, and then one that is all OUTSIDE
    errors: np.ndarray  # the same
    slices: int
    ahead: int  # cells to the diagonal that is fetched early; a series' ring is larger than the cache
    offsets: np.ndarray  # from a voxel of the slice in hand to each tap


@inner
def diagonals_of(shape: tuple) -> int:
    return shape[3] + 2 * shape[2] - 2


@inner
def ring_cell(shape: tuple, slot: int, diagonal: int, y: int) -> int:
    return (
        (slot * (diagonals_of(shape) + 2 * _REACH) + diagonal + _REACH) * (shape[2] + 2 * MARGIN) + y + MARGIN
    )


def _slices(shape: tuple[int, ...], taps: np.ndarray) -> int:
    within = taps[np.all(np.abs(taps[:, :2]) < shape[:2], axis=1)]
    return int(np.max(-within[:, 0] * shape[1] - within[:, 1], initial=0)) + 1


def ring_cells(shape: tuple[int, ...], taps: np.ndarray) -> int:
    return (_slices(shape, taps) + 1) * (shape[3] + 2 * shape[2] - 2 + 2 * _REACH) * (shape[2] + 2 * MARGIN)


def new_ring(shape: tuple[int, ...], taps: np.ndarray) -> Ring:
    cells = ring_cells(shape, taps) + LANES
    return Ring(
        np.full(cells, OUTSIDE, np.int16),
        np.zeros(cells, np.int16),
        _slices(shape, taps),
        2 * (shape[2] + 2 * MARGIN),
        np.empty(len(taps), np.int64),
    )


@inner
def turn_to(ring: Ring, taps: np.ndarray, shape: tuple, t: int, z: int) -> int:
    """Aim the offsets from this slice, and return its slot."""
    slot = (t * shape[1] + z) % ring.slices
    for i in range(len(taps)):
        to_t, to_z, dy, dx = t + taps[i, 0], z + taps[i, 1], taps[i, 2], taps[i, 3]
        is_within = 0 <= to_t < shape[0] and 0 <= to_z < shape[1]
        other = (to_t * shape[1] + to_z) % ring.slices if is_within else ring.slices
        ring.offsets[i] = ring_cell(shape, other, dx + 2 * dy, dy) - ring_cell(shape, slot, 0, 0)
    return slot
