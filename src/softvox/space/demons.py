"""Deformable registration: symmetric demons on a stationary velocity field.

Both images flow halfway, one forwards and one backwards, so swapping them only negates the velocity.
The flow of a smooth velocity never folds, and that of its negative is its inverse.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.simd import load_four, total
from softvox.space.blur import blur
from softvox.space.warp import Warp, as_rows, displace, regrid, transformed
from softvox.threads import share_out

_FIRST_MOVE = 0.5  # voxels: the longest that scaling and squaring starts from
_LEAST_JACOBIAN = 0.05
_OVERSHOOT = 2.0  # the pooled gradient points along each axis only part of the time
_FLAT = 0.05  # of the mean squared gradient; where there is less, the images say little


class Level(NamedTuple):
    shrink: int  # of the grid
    steps: int
    pooling: float  # these two are standard deviations, in the level's voxels: of the window of each step,
    stiffness: float  # and of the smoothing of the velocity after it


def _flow(velocity: NDArray, time: float, fastest: float) -> NDArray:
    """The moves, in voxels, of following the velocity for that long."""
    squarings = int(np.ceil(np.log2(max(fastest * abs(time) / _FIRST_MOVE, 1))))
    moves, spare = velocity * np.float32(time / 2**squarings), np.empty_like(velocity)
    for _ in range(squarings):
        moves, spare = displace(moves, moves, spare, adds=True), moves
    return moves


def _fastest(velocity: NDArray) -> float:
    return float(np.abs(velocity[::2, ::2, ::2]).max())


@dataclass(frozen=True, eq=False)
class Flow:
    velocity: NDArray  # in voxels
    affine: NDArray
    frame: str  # in which that places both images

    def warp(self, time: float) -> Warp:
        """At 1 it takes the first image's points to the second's, and at ½ the halfway points there."""
        moves = _flow(self.velocity, time, 4 * _fastest(self.velocity))  # finer steps, as the result is kept
        return Warp(transformed(moves, self.affine, np.zeros((4, 4))), self.affine, self.frame, self.frame)

    def unfolded(self, time: float, smoothing: float = 0.6) -> tuple[Warp, Warp]:
        """The warps backwards and forwards. A grid can fold where its flow does not; smoothing cures that."""
        warps = self.warp(-time), self.warp(time)
        if any(warp.jacobian.data.min() < _LEAST_JACOBIAN for warp in warps):
            return replace(self, velocity=blur(self.velocity, smoothing)).unfolded(time, 1.5 * smoothing)
        return warps


@kernel(fastmath=True, _nrt=False)
def _forces(first: NDArray, second: NDArray, weights: NDArray, part: tuple, result: NDArray) -> None:
    """The pull along each axis, and in the last channel how firmly the images state it."""
    line, plane = weights.shape[2], weights.shape[1] * weights.shape[2]
    for i in range(max(part[0], 1), min(part[1], len(weights) - 1)):
        for j in range(1, weights.shape[1] - 1):
            for k in range(1, line - 1):
                weight, at = weights[i, j, k], i * plane + j * line + k
                if weight:
                    gap = load_four(first, at, 0) - load_four(second, at, 0)
                    firmness = total(gap * gap)  # which keeps a step within half a voxel
                    for axis, step in enumerate((plane, line, 1)):
                        ahead = load_four(first, at + step, 0) + load_four(second, at + step, 0)
                        slope = (
                            ahead - load_four(first, at - step, 0) - load_four(second, at - step, 0)
                        ) * 0.25
                        result[at, axis] = weight * total(gap * slope)
                        firmness += total(slope * slope)
                    result[at, 3] = weight * firmness


@kernel(fastmath=True, _nrt=False)
def _advance(velocity: NDArray, forces: NDArray, flat: float) -> None:
    for at in range(len(velocity)):
        scale = np.float32(_OVERSHOOT) / (forces[at, 3] + flat)
        for axis in range(3):
            velocity[at, axis] += scale * forces[at, axis]


def _shrunk(image: NDArray, shrink: int) -> NDArray:
    return image if shrink == 1 else blur(image, shrink / 2.5)[::shrink, ::shrink, ::shrink].copy()


def _descend(velocity: NDArray, first: NDArray, second: NDArray, weights: NDArray, level: Level) -> NDArray:
    moved, forces = np.empty((2, *first.shape), np.float32), np.zeros_like(first)

    def pull(parts: Iterator[slice]) -> None:
        for part in parts:
            _forces(as_rows(moved[0]), as_rows(moved[1]), weights, (part.start, part.stop), as_rows(forces))

    for _ in range(level.steps):
        fastest = _fastest(velocity)
        for image, time, result in zip((first, second), (-0.5, 0.5), moved, strict=True):
            displace(image, _flow(velocity, time, fastest), result)
        share_out(pull, len(weights))
        flat = (
            _FLAT
            * forces[::2, ::2, ::2, 3].sum(dtype=float)
            / max(weights[::2, ::2, ::2].sum(dtype=float), 1)
        )
        _advance(as_rows(velocity), as_rows(blur(forces, level.pooling)), np.float32(max(flat, 1e-20)))
        velocity = blur(velocity, level.stiffness) if level.stiffness else velocity
    return velocity


def find_flow(
    first: NDArray, second: NDArray, weights: NDArray, affine: NDArray, frame: str, levels: Sequence[Level]
) -> Flow:
    """Register two images of four channels on one grid, where `weights` are above 0.

    The `levels` run from coarse to fine, and the flow lies on the last one's grid.
    """
    velocity, shrink = np.zeros((2, 2, 2, 4), np.float32), levels[0].shrink
    for level in levels:
        images = [_shrunk(each, level.shrink) for each in (first, second, weights.astype(np.float32))]
        ratio, shrink = level.shrink / shrink, level.shrink
        velocity = regrid(velocity, images[2].shape, np.diag([ratio, ratio, ratio, 1])) / np.float32(ratio)
        velocity = _descend(velocity, images[0], images[1], images[2], level)
    return Flow(velocity, affine @ np.diag([shrink, shrink, shrink, 1]), frame)
