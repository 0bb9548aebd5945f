"""Giving a solid the topology of a ball, by the cheaper of a cut and a plug at each handle.

A simple voxel is one whose change leaves the topology as it is (Bertrand and Malandain's test). The solid is
connected through faces, and its surroundings through faces and edges, as `isosurface` takes them.
"""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel

# A voxel's 3×3×3 neighborhood is 27 bits.
_STEPS = np.argwhere(np.ones((3, 3, 3))) - 1
_FACES, _EDGES, _CORNERS = (
    sum(1 << n for n in range(27) if abs(_STEPS[n]).sum() == far) for far in (1, 2, 3)
)
_AROUND = _FACES | _EDGES | _CORNERS
_LOW_J, _LOW_K = (sum(1 << n for n in range(27) if _STEPS[n, axis] < 1) for axis in (1, 2))
_RANKS = 64  # on each side of the level
_PLUG_REACH = 2  # voxels from the cut


@kernel(forceinline=True, _nrt=False)
def _widened(bits: int, stride: int, low: int) -> int:
    return bits | (bits & low) << stride | (bits >> stride) & low


@kernel(forceinline=True, _nrt=False)
def _grown(bits: int, by_edges: bool) -> int:
    i, j, k = _widened(bits, 9, 2**18 - 1), _widened(bits, 3, _LOW_J), _widened(bits, 1, _LOW_K)
    return _widened(i | j, 1, _LOW_K) | _widened(i, 3, _LOW_J) if by_edges else i | j | k


@kernel(forceinline=True, _nrt=False)
def _is_one_piece(bits: int, by_edges: bool) -> bool:
    piece = bits & -bits
    while True:
        wider = _grown(piece, by_edges) & bits
        if wider == piece:
            return piece == bits != 0
        piece = wider


@kernel(_nrt=False)
def _is_simple(solid: NDArray, voxel: int, offsets: NDArray) -> bool:
    inside = 0
    for n in range(27):
        inside |= (1 if solid[np.uint64(voxel + offsets[n])] else 0) << n
    inside, outside = inside & _AROUND, ~inside & _AROUND
    reached = _grown(_grown(inside & _FACES, False) & inside, False) & inside
    return _is_one_piece(reached, False) and _is_one_piece(_grown(outside & ~_CORNERS, True) & outside, True)


@kernel(_nrt=False)
def _flip_simple(
    solid: NDArray, ranks: NDArray, starts: NDArray, offsets: NDArray, ends: NDArray, links: NDArray
) -> None:
    """Flip each voxel with a rank once it is simple, the highest ranks first. Those flipped lose their rank.

    Each rank has a queue, whose `ends` are joined by `links`. A link is 0 outside a queue, and -1 at its end.
    """
    top, voxel, waiting = 0, 0, starts
    while True:
        for offset in waiting:
            other = voxel + offset
            rank = ranks[other]
            if rank and not links[other]:
                if ends[rank, 0] > 0:
                    links[ends[rank, 1]] = other
                else:
                    ends[rank, 0] = other
                ends[rank, 1], links[other], top = other, -1, max(top, rank)
        while True:
            voxel = ends[top, 0]
            if voxel > 0:
                ends[top, 0], links[voxel] = links[voxel], 0
                if _is_simple(solid, voxel, offsets):
                    break
            elif top == 0:
                return
            else:
                top -= 1
        solid[voxel], ranks[voxel], waiting = not solid[voxel], 0, offsets


@kernel(_nrt=False)
def _sum_pieces(voxels: NDArray, costs: NDArray, offsets: NDArray, marks: NDArray, found: NDArray) -> None:
    """Replace the costs at `voxels`, which `marks` marks, with the sum over their connected piece."""
    for first in voxels:
        found[0], count, done, total = first, 1 if marks[first] else 0, 0, 0
        marks[first] = False
        while done < count:
            total += costs[found[done]]
            for offset in offsets:
                other = found[done] + offset
                if marks[other]:
                    found[count], marks[other] = other, False
                    count += 1
            done += 1
        for n in range(count):
            costs[found[n]] = total


def _with_cavities_filled(ranks: NDArray, faces: NDArray) -> NDArray:
    is_enclosed = (ranks > 0) & (ranks <= _RANKS)
    corner = np.array([is_enclosed.argmax()])
    _sum_pieces(corner, np.zeros(len(ranks), np.int32), faces, is_enclosed, np.empty(len(ranks), np.int64))
    return np.maximum(ranks, is_enclosed * np.uint8(2 * _RANKS))


def ball_like(field: NDArray, seed: tuple) -> NDArray:
    """The voxels where `field` is positive, mended into one piece around `seed` with no handle or cavity.

    `field` runs from -1 to 1, and says how sure a voxel is. The outermost voxels are left out.
    """
    offsets = _STEPS @ [field.shape[1] * field.shape[2], field.shape[2], 1]
    ranks: NDArray = np.zeros(field.shape, np.uint8)
    inner = np.s_[1:-1, 1:-1, 1:-1]
    ranks[inner] = np.clip(np.ceil(field[inner] * _RANKS) + _RANKS, 1, 2 * _RANKS)
    ranks = _with_cavities_filled(ranks.ravel(), offsets[np.abs(_STEPS).sum(axis=1) == 1])
    links = np.zeros(field.size, np.int32)
    is_wanted = ranks > _RANKS

    def flipped(solid: NDArray, order: NDArray, starts: NDArray) -> NDArray:
        solid = solid.copy()
        _flip_simple(solid, order, starts, offsets, np.zeros((256, 2), np.int64), links)
        return solid

    def grown(solid: NDArray, allowed: NDArray) -> NDArray:
        starts = allowed & ~solid
        return flipped(solid, ranks * starts, np.flatnonzero(starts))

    # Growing the surest voxels first leaves each handle cut where it is weakest.
    cut, first = np.zeros(field.size, bool), np.ravel_multi_index(seed, field.shape)
    cut[first] = True
    cut = flipped(cut, ranks * (is_wanted & ~cut), first + offsets)

    # Filling all around the cuts and carving back leaves a plug in each tunnel that was narrow enough.
    near, front = is_wanted.copy(), np.flatnonzero(is_wanted & ~cut)
    for _ in range(_PLUG_REACH):
        front = (front[:, None] + offsets).ravel()
        front = np.unique(front[(ranks[front] > 0) & ~near[front]])
        near[front] = True
    filled = grown(cut, near)
    spare = filled & ~is_wanted & ~cut
    plugged = flipped(filled, ~ranks * spare, np.flatnonzero(spare))

    changed = plugged & ~cut
    voxels, gains = np.flatnonzero(changed), np.zeros(field.size, np.int32)
    gains[voxels] = 2 * ranks[voxels].astype(int) - (2 * _RANKS + 1)
    _sum_pieces(voxels, gains, offsets, changed, np.empty(len(voxels), np.int64))
    return grown(cut, is_wanted | (gains > 0)).reshape(field.shape)
