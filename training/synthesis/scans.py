"""Drawing one made-up scan, for the labeller or for the finder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from softvox.anatomy.layout import (
    BRIGHTEST,
    FINDER_VOXEL,
    GRID_CENTER,
    GRID_SHAPE,
    GRID_VOXEL,
    TYPICAL_LEVEL,
    head_level,
)
from training.synthesis import scanner
from training.synthesis.contrasts import Contrast, draw_contrast
from training.synthesis.disease import Mass, add_lesions, add_mass
from training.synthesis.fields import along_axes, linear_weights, smooth_noise
from training.synthesis.heads import RIGHT_SIDE, SWELLING_STEP, Head
from training.synthesis.paint import Canvas, Shrink, paint
from training.synthesis.substances import Substance

_KNOT = 4  # the warp is worked out on every fourth voxel
Shape = tuple[int, ...]
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Patch:
    """A part of the labeller's grid."""

    image: NDArray
    kinds: NDArray
    lobes: NDArray  # 0 to 5; meaningful in the cortex
    on_right: NDArray
    corner: NDArray
    turn: int  # 0 to 7; varies which voxel of each cell is learned from


@dataclass(frozen=True)
class Overview:
    """A whole field of view, with its truth for each 2×2×2 cell."""

    image: NDArray
    inside: NDArray  # the share that is within the skull
    places: NDArray  # (3, x, y, z), in millimeters from the center of the labeller's grid


def _any(choices: Sequence[_Item], random: Generator) -> _Item:
    return choices[int(random.integers(len(choices)))]


def _turn(matrix: NDArray, points: NDArray) -> NDArray:
    return np.tensordot(matrix, points, 1)


def _column(vector: NDArray) -> NDArray:
    return vector[:, None, None, None]


def _knots(shape: Shape) -> NDArray:
    return np.indices([side // _KNOT + 1 for side in shape]) * float(_KNOT)


def _between_knots(field: NDArray, axes: Sequence[NDArray]) -> NDArray:
    weights = [linear_weights(axis / _KNOT, count) for axis, count in zip(axes, field.shape[1:], strict=True)]
    return np.stack([along_axes(part, weights) for part in field])


def _scaled(image: NDArray, level: float, spread: float, random: Generator) -> NDArray:
    gain = TYPICAL_LEVEL / max(level, 1e-3) * np.exp(random.normal(0, spread))
    return (image * np.float32(gain)).clip(0, BRIGHTEST)


def _wobble(knots: NDArray, voxel: float, random: Generator) -> NDArray:
    """Millimeters by which one person's anatomy differs from another's."""
    warp = np.zeros(knots.shape)
    for grain, most in ((40, 3.0), (14, 1.2)):
        size = random.uniform(0, most)
        for part in warp:
            part += size * smooth_noise(random, part.shape, max(grain / voxel / _KNOT, 1))
    return warp


@dataclass(frozen=True)
class Studio:
    heads: Sequence[Head]
    plaques: Sequence[NDArray]

    def _paint(
        self, places: NDArray, shape: Shape, contrast: Contrast, reach: int, random: Generator
    ) -> Canvas:
        """Some head, perhaps mirrored, swollen or shrunk, at these millimeters from the grid's center."""
        u, head, mirror = random.uniform, _any(self.heads, random), random.integers(2)
        to_voxels = np.linalg.solve(head.to_mni, np.diag([1 - 2 * mirror, 1, 1, 1]))
        where = _turn(to_voxels[:3, :3], places + _column(GRID_CENTER)) + _column(to_voxels[:3, 3])
        if swelling := random.choice([0, u(-4, 4), u(4, 13)], p=[0.45, 0.4, 0.15]):
            at = where / SWELLING_STEP
            where += swelling * np.stack(
                [ndimage.map_coordinates(part, at, order=1) for part in head.swelling]
            )
        where = _between_knots(where, [np.arange(side) for side in shape])
        # The membranes may stay on the bone, or follow the brain with fluid outside them.
        membrane = Substance.DURA if contrast.kinds[Substance.DURA] else Substance.UNDER_DURA
        shrink = Shrink(u(0, 0.065), membrane if u() < 0.6 else Substance.FLUID) if u() < 0.33 else Shrink()
        canvas = paint(head, where, contrast, shrink, reach)
        canvas.places ^= np.uint8(RIGHT_SIDE * mirror)
        return canvas

    def patch(self, shape: Shape, random: Generator, contrast_name: str | None = None) -> Patch:
        u, contrast = random.uniform, draw_contrast(random, contrast_name)
        room = np.array(GRID_SHAPE) - shape
        # The small deep structures need more than their share of the patches.
        deep = room / 2 + (0, 4, -12) + random.normal(0, (10, 8, 6))
        corner = (deep if u() < 0.4 else room * u(-0.1, 1.1, 3)).clip(0, room).astype(int)
        center, knots = (np.array(GRID_SHAPE) - 1) / 2 - corner, _knots(shape)

        mass = None
        if u() < 0.13:
            inside_brain = (np.array(shape) * u(0.15, 0.85, 3) - center).clip((-42, -58, -38), (42, 56, 48))
            mass = Mass(center + inside_brain, u(9, 32) * u(0.7, 1.35, 3), u() < 0.25)
            knots = knots + mass.pull(knots, u(0, 0.5))
        # The finder sets a head straight, but not exactly, and less so when part of it is missing.
        slack = 1 if u() < 0.85 else 2.2
        tilt = Rotation.from_rotvec(random.normal(0, 2.5 * slack, 3), degrees=True).as_matrix()
        stretch = np.eye(3) * (1 + random.normal(0, 0.02 * slack)) + random.normal(0, 0.02, (3, 3))
        places = _turn(tilt @ stretch * GRID_VOXEL, knots - _column(center)) + _wobble(knots, 1, random)
        canvas = self._paint(places + _column(random.normal(0, 1.5 * slack, 3)), shape, contrast, 1, random)

        if u() < (0.7 if contrast.name == "flair" else 0.35):
            plaques = _any(self.plaques, random)[:: random.choice([-1, 1])]
            start = (corner + random.integers(-4, 5, 3)).clip(0, room)
            add_lesions(canvas, contrast, plaques[tuple(map(slice, start, start + shape))], random)
        if mass:
            add_mass(canvas, contrast, mass, random)
        self._scan(canvas, contrast, center, 1, random)
        inside = canvas.image[::3, ::3, ::3][canvas.kinds[::3, ::3, ::3] > 0]
        level = inside.mean() if inside.size > 500 else contrast.levels[Substance.CORTEX]
        image = _scaled(canvas.image, float(level), 0.09, random)
        lobes = np.maximum(canvas.places % RIGHT_SIDE, 1) - 1
        return Patch(image, canvas.kinds, lobes, canvas.places >= RIGHT_SIDE, corner, int(random.integers(8)))

    def overview(self, shape: Shape, random: Generator) -> Overview:
        u, contrast, knots = random.uniform, draw_contrast(random), _knots(shape)
        is_straight = u() < 0.35  # as the finder's second look sees it
        size = (
            np.exp(random.normal(0, 0.05)) if is_straight else u(0.52, 1.2) if u() < 0.35 else u(0.85, 1.15)
        )
        tilt = random.normal(0, 4 if is_straight else (18, 11, 13), 3) * (1.7 if u() < 0.1 else 1)
        stretch = (np.diag(u(0.93, 1.07, 3)) + random.normal(0, 0.015, (3, 3))) * GRID_VOXEL / size
        matrix = Rotation.from_rotvec(tilt, degrees=True).as_matrix() @ stretch * FINDER_VOXEL
        center = np.array(shape) / 2 + u(-1, 1, 3) * (3 if is_straight else np.array(shape) / 2 - 22)
        places = _turn(matrix, knots - _column(center)) + _wobble(knots, FINDER_VOXEL / size, random)
        canvas = self._paint(places, shape, contrast, 2, random)
        if u() < 0.25:
            add_lesions(canvas, contrast, np.zeros(shape, np.uint8), random)
        if u() < 0.12:
            radii = u(3, 11) * u(0.7, 1.35, 3) * size
            add_mass(canvas, contrast, Mass(center + u(-13, 13, 3) * size, radii, u() < 0.3), random)
        if u() < 0.04:  # not a head at all
            blobs = smooth_noise(random, shape, u(4, 40)) > u(0, 1.5)
            canvas.image = (blobs if u() < 0.5 else canvas.to_brain < u(0, 20)).astype(np.float32)
            canvas.kinds[:] = canvas.swing[:] = 0
        self._scan(canvas, contrast, center, FINDER_VOXEL / size, random)

        cells = [np.arange(0.5, side, 2) for side in shape]
        halving = [linear_weights(axis, side) for axis, side in zip(cells, shape, strict=True)]
        image = _scaled(canvas.image, head_level(canvas.image), 0.12, random)
        return Overview(image, along_axes(canvas.kinds > 0, halving), _between_knots(places, cells))

    @staticmethod
    def _scan(canvas: Canvas, contrast: Contrast, center: NDArray, voxel: float, random: Generator) -> None:
        scanner.shade(canvas, center, voxel, random)
        scanner.acquire(canvas, contrast.name, voxel, random)
        if random.uniform() < 0.03:
            scanner.shake(canvas, random)
        if random.uniform() < 0.33:
            scanner.strip(canvas, voxel, random)
        scanner.crop(canvas, center, voxel, random)
