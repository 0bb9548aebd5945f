"""Reading the labeller's votes at the voxels of another grid."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labeller import CERTAIN, KEPT, Votes
from softvox.anatomy.labels import CORTEX, LOBE_COUNT
from softvox.jit import kernel

RANKS = 4
LIKELY, SURE = 0.7, 0.87  # probabilities
_BLOCK = 208  # voxels whose corners stay in the first cache
_NONE = 1  # no region has this number; it fills spare ranks, with no probability
_READ_EVERY = 1.5  # of the labeller's voxels, within a larger voxel
_MOST_READS = 5  # along one axis
_LOBE_TABLE = np.zeros((256, 2 * LOBE_COUNT + 1), np.uint8)
_LOBE_TABLE[list(CORTEX), 1:] = np.tile(np.arange(2 * LOBE_COUNT).reshape(2, -1) + 1, 2)


@kernel(fastmath=True, _nrt=False)
def _sum_of(numbers: NDArray, probabilities: NDArray, wanted: NDArray, sums: NDArray) -> None:
    for voxel in range(len(numbers)):
        for rank in range(RANKS):
            sums[voxel] += probabilities[voxel, rank] * wanted[numbers[voxel, rank]]


class Posteriors(NamedTuple):
    """The likeliest regions of some voxels. Region 0 is outside the skull."""

    numbers: NDArray  # (voxels, RANKS)
    probabilities: NDArray  # the same shape; they sum to 1
    lobes: NDArray  # from 1 to 12, should the voxel be cortex
    membranes: NDArray  # the share that is dura, sinus or vessel, out of CERTAIN

    @property
    def best(self) -> NDArray:
        return np.take_along_axis(self.numbers, self.probabilities.argmax(axis=1)[:, None], 1)[:, 0]

    def of(self, numbers: tuple[int, ...]) -> NDArray:
        """Each voxel's probability of lying in any of these regions."""
        sums = np.zeros(len(self.numbers), np.float32)
        _sum_of(
            self.numbers, self.probabilities, np.bincount(numbers, minlength=256).astype(np.float32), sums
        )
        return sums

    def surely(self, numbers: tuple[int, ...]) -> NDArray:
        """Which voxels the networks leave little doubt about."""
        return self.of(numbers) > SURE


@kernel(_nrt=False)
def _list_plane(mask: NDArray, j: int, voxels: NDArray) -> None:
    count = 0
    for i in range(mask.shape[0]):
        for k in range(mask.shape[2]):
            if mask[i, j, k]:
                voxels[0, count], voxels[1, count], voxels[2, count] = i, j, k
                count += 1


def plane_voxels(mask: NDArray, j: int) -> NDArray:
    """The (3, n) indices of the true voxels of `mask[:, j]`, in the order in which it picks them.

    Of the three kinds of plane, this one reads the votes from the cache, whichever way the others run.
    """
    voxels = np.empty((3, np.count_nonzero(mask[:, j])), np.int64)
    _list_plane(mask, j, voxels)
    return voxels


def lobes_of(regions: NDArray, lobes: NDArray) -> NDArray:
    """The lobes of those voxels that are cortex, on that cortex's side, and 0 for the rest."""
    return _LOBE_TABLE.take(regions.astype(np.intp) * _LOBE_TABLE.shape[1] + lobes)


@kernel(fastmath=True, _nrt=False)
def _gather(votes: tuple, voxels: NDArray, m: NDArray, corners: NDArray, within: NDArray) -> None:
    """For each voxel, the packed votes at the eight corners around it and at the nearest; and its place."""
    numbers, probabilities, shares, (rows, columns, line) = votes
    plane = columns * line
    for voxel in range(voxels.shape[1]):
        i, j, k = np.float32(voxels[0, voxel]), np.float32(voxels[1, voxel]), np.float32(voxels[2, voxel])
        x = m[0, 0] * i + m[0, 1] * j + m[0, 2] * k + m[0, 3]
        y = m[1, 0] * i + m[1, 1] * j + m[1, 2] * k + m[1, 3]
        z = m[2, 0] * i + m[2, 1] * j + m[2, 2] * k + m[2, 3]
        if min(x, y, z) < 0 or x >= rows - 1 or y >= columns - 1 or z >= line - 1:
            x = y = z = np.float32(0)  # a corner of the grid is outside any skull
        a, b, c = np.int32(x), np.int32(y), np.int32(z)
        first, u, v, w = a * plane + b * line + c, x - np.float32(a), y - np.float32(b), z - np.float32(c)
        for n in range(8):
            at = np.uint32(first + (n >> 2) * plane + (n >> 1 & 1) * line + (n & 1))
            corners[n, voxel], corners[8 + n, voxel] = numbers[at], probabilities[at]
        nearest = np.uint32(first + (u > 0.5) * plane + (v > 0.5) * line + (w > 0.5))
        corners[16, voxel], corners[17, voxel] = numbers[nearest], shares[nearest]
        within[0, voxel], within[1, voxel], within[2, voxel] = u, v, w
        within[3, voxel] = x - np.float32(0.5) * np.float32(rows - 1)


@kernel(forceinline=True)
def _byte(packed: np.int32, place: int) -> np.int32:
    return np.int32(np.int32(packed >> np.int32(8 * place)) & np.int32(255))


@kernel(fastmath=True, _nrt=False)
def _weigh(corners: NDArray, within: NDArray, count: int, found: NDArray, sums: NDArray) -> None:
    """Interpolate the probabilities of the nearest corner's regions, and of one that leads at another."""
    one, zero = np.float32(1), np.float32(0)
    for voxel in range(count):
        nearest = corners[16, voxel]
        p, q, r, s = _byte(nearest, 0), _byte(nearest, 1), _byte(nearest, 2), np.int32(_NONE)
        r = np.int32(_NONE) if r == q else r
        q = np.int32(_NONE) if q == p else q
        r = np.int32(_NONE) if r == p else r
        for n in range(8):
            leader = _byte(corners[n, voxel], 0)
            s = leader if (leader != p) & (leader != q) & (leader != r) else s
        found[0, voxel], found[1, voxel], found[2, voxel], found[3, voxel] = p, q, r, s
    sums[:] = 0
    for n in range(8):
        for voxel in range(count):
            u, v, w = within[0, voxel], within[1, voxel], within[2, voxel]
            weight = (u if n & 4 else one - u) * (v if n & 2 else one - v) * (w if n & 1 else one - w)
            a, b, c = _byte(corners[n, voxel], 0), _byte(corners[n, voxel], 1), _byte(corners[n, voxel], 2)
            probabilities = corners[8 + n, voxel]
            second, third = np.float32(_byte(probabilities, 1)), np.float32(_byte(probabilities, 2))
            first = np.float32(CERTAIN) - second - third  # so that an unlabelled corner is surely outside
            for rank in range(RANKS):
                own = found[rank, voxel]
                gain = (first if a == own else zero) + (second if b == own else zero)
                sums[rank, voxel] += weight * (gain + (third if c == own else zero))


@kernel(fastmath=True, _nrt=False)
def _read(votes: tuple, voxels: NDArray, m: NDArray, scratch: tuple, probabilities: tuple) -> None:
    (corners, within, found, sums), (numbers, shares, lobes, membranes) = scratch, probabilities
    for start in range(0, len(lobes), _BLOCK):
        count = min(_BLOCK, len(lobes) - start)
        _gather(votes, voxels[:, start : start + count], m, corners, within)
        _weigh(corners, within, count, found, sums)
        for voxel in range(count):
            scale = np.float32(1) / (sums[0, voxel] + sums[1, voxel] + sums[2, voxel] + sums[3, voxel])
            at = np.uint32(start + voxel)
            for rank in range(RANKS):
                numbers[at, rank], shares[at, rank] = found[rank, voxel], sums[rank, voxel] * scale
            lobes[at] = max(_byte(corners[16, voxel], KEPT), 1) + LOBE_COUNT * (within[3, voxel] > 0)
            membranes[at] = corners[17, voxel]


@kernel(fastmath=True)
def _pool(numbers: NDArray, probabilities: NDArray, pooled: tuple) -> None:
    """The likeliest regions over several readings of each voxel."""
    tally, (best, shares) = np.zeros(256, np.float32), pooled
    for voxel in range(len(best)):
        for read in range(len(numbers)):
            for rank in range(RANKS):
                tally[numbers[read, voxel, rank]] += probabilities[read, voxel, rank]
        # Each region's tally above its number, so that comparing two sorts both.
        p = q = r = s = np.int32(_NONE)
        for read in range(len(numbers)):
            for rank in range(RANKS):
                number = numbers[read, voxel, rank]
                key, tally[number] = np.int32(np.int32(tally[number] * np.float32(4096)) * 256 + number), 0
                p, key = max(p, key), min(p, key)
                q, key = max(q, key), min(q, key)
                r, key = max(r, key), min(r, key)
                s = max(s, key)
        scale = np.float32(1) / np.float32((p >> 8) + (q >> 8) + (r >> 8) + (s >> 8))
        for rank, key in enumerate((p, q, r, s)):
            best[voxel, rank], shares[voxel, rank] = key & 255, np.float32(key >> 8) * scale


class Reader:
    """Gives the probabilities of a grid's voxels. A thick one is read in several places, to give shares."""

    def __init__(self, votes: Votes, to_votes: NDArray) -> None:
        packed = (each.reshape(-1).view("<i4") for each in (votes.numbers, votes.probabilities))
        self._votes = (*packed, votes.membranes.reshape(-1), votes.membranes.shape)
        reads = np.clip(np.ceil(np.linalg.norm(to_votes[:3, :3], axis=0) / _READ_EVERY - 0.5), 1, _MOST_READS)
        places = sorted(
            product(*((np.arange(count) + 0.5) / count - 0.5 for count in reads)), key=np.linalg.norm
        )
        self._matrices = np.array(
            [np.c_[to_votes[:3, :3], to_votes[:3] @ [*each, 1]] for each in places], np.float32
        )

    def __call__(self, voxels: NDArray) -> Posteriors:
        """`voxels` holds (3, n) indices."""
        shape = (len(self._matrices), voxels.shape[1], RANKS)
        numbers, probabilities = np.empty(shape, np.uint8), np.empty(shape, np.float32)
        lobes, membranes = np.empty((2, *shape[:2]), np.uint8)
        scratch = tuple(
            np.empty((rows, _BLOCK), kind) for rows, kind in zip((18, 4, RANKS, RANKS), "ifif", strict=True)
        )
        for matrix, *found in zip(self._matrices, numbers, probabilities, lobes, membranes, strict=True):
            _read(self._votes, np.ascontiguousarray(voxels), matrix, scratch, tuple(found))
        if len(numbers) > 1:
            _pool(numbers, probabilities, (numbers[0], probabilities[0]))
            membranes[0] = membranes.mean(axis=0)
        return Posteriors(numbers[0], probabilities[0], lobes[0], membranes[0])
