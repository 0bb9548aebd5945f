"""Drawing one synthetic scan, for the labeller or for the finder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from softvox.anatomy.layout import head_level
from training.layout import LAYOUT
from training.synthesis import artifacts, cuts, masses, scanner
from training.synthesis.contrasts import ECHO_PLANAR, Contrast, Tissues, draw_contrast
from training.synthesis.fields import along_axes, linear_weights, smooth_noise
from training.synthesis.heads import RIGHT_SIDE, SWELLING_STEP, Head
from training.synthesis.lesions import add_lesions, add_lining
from training.synthesis.paint import Canvas, Shrink, paint
from training.synthesis.substances import Substance

_KNOT = 4  # the warp is worked out on every fourth voxel
_GRID = np.array(LAYOUT.grid_shape)
_TUMOR_SHARE, _INFARCT_SHARE, _CAVITY_SHARE = 0.085, 0.08, 0.02
Shape = tuple[int, ...]
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Frame:
    """A box of the labeller's grid. It lies on the left, or as far to both sides."""

    shape: Shape
    corner: NDArray

    @classmethod
    def draw(cls, shape: Shape, spans_midline: bool, random: Generator) -> "Frame":
        room = _GRID - shape
        corner = room * random.uniform(-0.1, 1.1, 3)
        if spans_midline and random.uniform() < 0.6:  # the small deep structures need more than their share
            corner = room / 2 + (0, 4, -12) + random.normal(0, (0, 8, 6))
        corner[0] = room[0] / 2 if spans_midline else random.uniform(0.2, 1) * (_GRID[0] / 2 - shape[0])
        return cls(shape, corner.clip(0, room).astype(int))

    @property
    def spans_midline(self) -> bool:
        return bool(self.corner[0] + self.shape[0] > _GRID[0] / 2)

    @property
    def center(self) -> NDArray:
        """The brain's, in its voxels."""
        return (_GRID - 1) / 2 - self.corner


@dataclass(frozen=True)
class Patch:
    frame: Frame
    image: NDArray
    kinds: NDArray
    membranes: NDArray
    lobes: NDArray  # 0 to 5; meaningful in the cortex
    on_right: NDArray
    contrast: str
    turn: int  # 0 to 7; varies which voxel of each cell is learned from


class Overview(NamedTuple):
    """A whole field of view, with its truth for each 2×2×2 cell."""

    image: NDArray
    inside: NDArray  # the share that is within the skull
    places: NDArray  # (3, x, y, z), in millimeters from the center of the labeller's grid


def _any(choices: Sequence[_Item], random: Generator) -> _Item:
    return choices[int(random.integers(len(choices)))]


def _turn(matrix: NDArray, points: NDArray) -> NDArray:
    return np.tensordot(matrix, points, 1)


def _column(vector: NDArray | tuple[float, ...]) -> NDArray:
    return np.asarray(vector)[:, None, None, None]


def _knots(shape: Shape) -> NDArray:
    return np.indices([side // _KNOT + 1 for side in shape]) * float(_KNOT)


def _between_knots(field: NDArray, axes: Sequence[NDArray]) -> NDArray:
    weights = [linear_weights(axis / _KNOT, count) for axis, count in zip(axes, field.shape[1:], strict=True)]
    return np.stack([along_axes(part, weights) for part in field])


def scaled(image: NDArray, level: float, spread: float, random: Generator) -> NDArray:
    gain = LAYOUT.typical_level / max(level, 1e-3) * np.exp(random.normal(0, spread))
    return (image * np.float32(gain)).clip(0, LAYOUT.brightest).astype(np.float32, copy=False)


def brain_level(canvas: Canvas, tissues: Tissues) -> float:
    inside = canvas.image[::3, ::3, ::3][canvas.kinds[::3, ::3, ::3] > 0]
    return float(inside.mean()) if inside.size > 500 else tissues.gray


def pose_error(random: Generator) -> tuple[NDArray, NDArray]:
    """A matrix and a shift. The finder sets a head straight, but less so when part of it is missing."""
    slack = 1 if random.uniform() < 0.85 else 2.2
    tilt = Rotation.from_rotvec(random.normal(0, 2.5 * slack, 3), degrees=True).as_matrix()
    stretch = np.eye(3) * (1 + random.normal(0, 0.02 * slack)) + random.normal(0, 0.02, (3, 3))
    return tilt @ stretch, random.normal(0, 1.5 * slack, 3)


def _wobble(knots: NDArray, voxel: float, random: Generator) -> NDArray:
    """Millimeters by which one person's anatomy differs from another's."""
    warp = np.zeros(knots.shape)
    for grain, most in ((40, 3.0), (14, 1.2)):
        size = random.uniform(0, most)
        for part in warp:
            part += size * smooth_noise(random, part.shape, max(grain / voxel / _KNOT, 1))
    return warp


def _atrophy(contrast: Contrast, random: Generator) -> Shrink:
    """The membranes may stay on the bone, or follow the brain. A young brain presses its cortex on them."""
    u = random.uniform
    membrane = Substance.DURA if contrast.kinds[Substance.DURA] else Substance.UNDER_DURA
    shrunk = Shrink(u(0, 0.065), membrane if u() < 0.5 else Substance.FLUID)
    return (shrunk, Shrink(u(-0.025, 0)), Shrink())[random.choice(3, p=[0.33, 0.2, 0.47])]


def _scan(canvas: Canvas, tissues: Tissues, center: NDArray, voxel: float, random: Generator) -> None:
    u, name = random.uniform, tissues.contrast
    scanner.add_texture(canvas, voxel, random)
    if name != "adc":  # a ratio has no shading
        canvas.image = scanner.shade(canvas.image, center, voxel, random)
    if name in ECHO_PLANAR and u() < 0.7:
        canvas.image = artifacts.susceptibility(canvas.image, center, voxel, random)
    scanner.acquire(canvas, tissues, scanner.draw_spacing(name, random), voxel, random)
    if voxel == 1 and u() < 0.07:
        canvas.image = scanner.filter_noise(canvas.image, random)
    canvas.image = scanner.store(canvas.image, random)
    if name.startswith("infant") and u() < 0.25:
        cuts.keep(canvas, cuts.strip_to_cerebrum(canvas, voxel, random))
    elif u() < (0.45 if name in ECHO_PLANAR else 0.33):
        cuts.strip(canvas, voxel, random)
    cuts.crop(canvas, center, voxel, 0.16 if voxel > 1 or name == "flair" else 0.08, random)


@dataclass(frozen=True)
class Synthesizer:
    heads: Sequence[Head]
    plaques: Sequence[NDArray]

    def _paint(
        self, places: NDArray, shape: Shape, contrast: Contrast, reach: int, random: Generator
    ) -> Canvas:
        """Some head, perhaps mirrored, swollen or shrunk, at these millimeters from the grid's center."""
        u, head, mirror = random.uniform, _any(self.heads, random), random.integers(2)
        to_voxels = np.linalg.solve(head.to_mni, np.diag([1 - 2 * mirror, 1, 1, 1]))
        where = _turn(to_voxels[:3, :3], places + _column(LAYOUT.grid_center)) + _column(to_voxels[:3, 3])
        if swelling := random.choice([0, u(-4, 4), u(4, 13)], p=[0.45, 0.4, 0.15]):
            at = where / SWELLING_STEP
            where += swelling * np.stack(
                [ndimage.map_coordinates(part, at, order=1) for part in head.swelling]
            )
        where = _between_knots(where, [np.arange(side) for side in shape])
        canvas = paint(head, where, contrast, _atrophy(contrast, random), reach)
        canvas.places ^= np.uint8(RIGHT_SIDE * mirror)
        return canvas

    def plaque_shapes(self, frame: Frame, random: Generator) -> NDArray:
        shapes = _any(self.plaques, random)[:: random.choice([-1, 1])]
        start = (frame.corner + random.integers(-4, 5, 3)).clip(0, _GRID - frame.shape)
        return shapes[tuple(map(slice, start, start + frame.shape))]

    def patch(self, frame: Frame, random: Generator, contrast_name: str | None = None) -> Patch:
        u, contrast = random.uniform, draw_contrast(random, contrast_name)
        shape, center, knots, tissues = frame.shape, frame.center, _knots(frame.shape), contrast.tissues
        name, site = tissues.contrast, None
        if u() < _TUMOR_SHARE:
            inside_brain = (np.array(shape) * u(0.15, 0.85, 3) - center).clip((-50, -58, -38), (50, 56, 48))
            site = masses.Site.around(center + inside_brain, (9, 32), random)
            knots = knots + site.pull(knots, u(0, 0.5))
        matrix, shift = pose_error(random)
        places = _turn(matrix * LAYOUT.grid_voxel, knots - _column(center)) + _wobble(knots, 1, random)
        canvas = self._paint(places + _column(shift), shape, contrast, 1, random)

        is_infant = name.startswith("infant")
        if not is_infant and u() < (0.6 if name == "flair" else 0.15):
            add_lining(canvas, tissues, random)
        if not is_infant and u() < (0.7 if name == "flair" else 0.35):
            add_lesions(canvas, tissues, self.plaque_shapes(frame, random), random)
        if site:
            masses.tumor(canvas, tissues, site, random)
        elif u() < _INFARCT_SHARE * (3 if name == "t2" else 1):
            (masses.infarct if u() < 0.75 else masses.watershed_infarct)(canvas, tissues, random)
        elif u() < _CAVITY_SHARE:
            masses.resection_cavity(canvas, tissues, random)
        _scan(canvas, tissues, center, 1, random)
        return Patch(
            frame,
            scaled(canvas.image, brain_level(canvas, tissues), 0.09, random),
            canvas.kinds,
            canvas.membranes,
            np.maximum(canvas.places % RIGHT_SIDE, 1) - 1,
            canvas.places >= RIGHT_SIDE,
            name.removeprefix("flat "),
            int(random.integers(8)),
        )

    def overview(self, shape: Shape, random: Generator) -> Overview:
        u, contrast, knots = random.uniform, draw_contrast(random), _knots(shape)
        is_straight, tissues, voxel = u() < 0.35, contrast.tissues, LAYOUT.finder_voxel  # as in a second look
        size = (
            np.exp(random.normal(0, 0.05)) if is_straight else u(0.52, 1.2) if u() < 0.35 else u(0.85, 1.15)
        )
        tilt = random.normal(0, 4 if is_straight else (18, 11, 13), 3) * (1.7 if u() < 0.1 else 1)
        stretch = (np.diag(u(0.93, 1.07, 3)) + random.normal(0, 0.015, (3, 3))) * LAYOUT.grid_voxel / size
        matrix = Rotation.from_rotvec(tilt, degrees=True).as_matrix() @ stretch * voxel
        center = np.array(shape) / 2 + u(-1, 1, 3) * (3 if is_straight else np.array(shape) / 2 - 22)
        places = _turn(matrix, knots - _column(center)) + _wobble(knots, voxel / size, random)
        canvas = self._paint(places, shape, contrast, 2, random)
        if u() < 0.2:
            add_lesions(canvas, tissues, None, random)
        if u() < 0.09:
            site = masses.Site.around(center + u(-13, 13, 3) * size, (3 * size, 11 * size), random)
            masses.tumor(canvas, tissues, site, random)
        elif u() < 0.07:
            masses.infarct(canvas, tissues, random, (4 * size, 14 * size))
        if u() < 0.04:  # not a head at all
            blobs = smooth_noise(random, shape, u(4, 40)) > u(0, 1.5)
            canvas.image = (blobs if u() < 0.5 else canvas.to_brain < u(0, 20)).astype(np.float32)
            canvas.kinds[:] = canvas.swing[:] = 0
        _scan(canvas, tissues, center, voxel / size, random)

        cells = [np.arange(0.5, side, 2) for side in shape]
        halving = [linear_weights(axis, side) for axis, side in zip(cells, shape, strict=True)]
        image = scaled(canvas.image, head_level(canvas.image), 0.12, random)
        return Overview(image, along_axes(canvas.kinds > 0, halving), _between_knots(places, cells))
