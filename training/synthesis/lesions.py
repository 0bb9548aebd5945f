"""White-matter lesions, and the bright lining of the ventricles that is none.

Each function gives the share of every voxel that it takes. Its ranges are in millimeters.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from training.layout import CORTEX, LESION, kinds_of
from training.synthesis.contrasts import Tissues
from training.synthesis.fields import Range, offsets, smooth_noise
from training.synthesis.paint import Canvas

_LINING_MM = 3.0  # brightness that reaches no farther from a ventricle is healthy
_DEEP_GRAY = kinds_of("Thalamus", "Caudate", "Putamen", "VentralDC")
_INFRATENTORIAL = kinds_of("Brain-Stem", "Cerebellum-White-Matter")


def _band(canvas: Canvas, reach: NDArray, edge: float) -> NDArray:
    return ((reach - canvas.to_ventricle) / edge + 0.5).clip(0, 1) * (canvas.to_ventricle < 36) * canvas.white


def bright_lining(canvas: Canvas, random: Generator, width: Range = (0.5, 2.2)) -> NDArray:
    """A thin band, which thickens into caps here and there."""
    u = random.uniform
    reach = u(*width) + u(0.3, 1.2) * smooth_noise(random, canvas.image.shape, u(10, 20))
    return _band(canvas, np.minimum(reach, _LINING_MM), u(0.8, 2))


def small_vessel_disease(canvas: Canvas, random: Generator, extent: Range = (2, 26)) -> NDArray:
    """Caps and bands that spread from the ventricles, up to confluent sheets."""
    u, shape = random.uniform, canvas.image.shape
    mean = min(u(*extent), u(*extent))
    reach = mean * (1 + u(0.2, 0.6) * smooth_noise(random, shape, u(12, 25)))
    reach += (1 + 0.2 * mean) * u(0.4, 1.2) * smooth_noise(random, shape, u(3, 6))
    return _band(canvas, reach, u(1, 2 + 0.5 * mean)) * (reach - _LINING_MM + 0.5).clip(0, 1)


def plaques(canvas: Canvas, shapes: NDArray, random: Generator, level: Range = (0.25, 0.5)) -> NDArray:
    """Real plaques' blurred `shapes`, from 0 to 255, cut at some level."""
    share = random.uniform(1, 2) * (shapes / np.float32(255) - random.uniform(*level)) + 0.5
    return share.clip(0, 1) * (shapes > 8) * canvas.white


def _foci(seats: NDArray, room: NDArray, most: int, radius: Range, random: Generator) -> NDArray:
    """Up to `most` small ovals, each centered on one of the `seats`."""
    share, voxels = np.zeros(seats.shape, np.float32), np.flatnonzero(seats)
    for voxel in random.choice(voxels, random.integers(most) + 1) if len(voxels) else ():
        center = np.array(np.unravel_index(voxel, seats.shape))
        radii = min(random.uniform(*radius, 2)) * random.uniform(0.7, 1.5, 3)
        start = np.maximum(center - 9, 0)
        box = share[tuple(map(slice, start, center + 10))]
        parts = zip(offsets(box.shape, center - start), radii, strict=True)
        depth = (1 - np.sqrt(sum((offset / length) ** 2 for offset, length in parts))) * radii.min()
        np.maximum(box, (depth / random.uniform(0.8, 1.8) + 0.5).clip(0, 1), out=box)
    return share * room


def small_lesions(canvas: Canvas, random: Generator, radius: Range = (1.2, 4.5)) -> NDArray:
    """Anywhere in the white matter, so that a lesion is known by its look and not by its place."""
    return _foci(canvas.white > 0.9, canvas.white, 24, radius, random)


def juxtacortical_lesions(canvas: Canvas, random: Generator, radius: Range = (1.6, 5.5)) -> NDArray:
    cortex = canvas.kinds == CORTEX
    beside = np.roll(cortex, random.choice([-2, 2]), random.integers(3)) & (canvas.white > 0.9)
    return _foci(beside, np.maximum(canvas.white, np.float32(0.3) * cortex), 12, radius, random)


def deep_gray_lesions(canvas: Canvas, random: Generator, radius: Range = (1.4, 4.5)) -> NDArray:
    nuclei = np.isin(canvas.kinds, _DEEP_GRAY)
    return _foci(nuclei, np.maximum(canvas.white, nuclei), 4, radius, random)


def infratentorial_lesions(canvas: Canvas, random: Generator, radius: Range = (1.4, 5.5)) -> NDArray:
    seats = np.isin(canvas.kinds, _INFRATENTORIAL)
    return _foci(seats, seats, 5, radius, random)


_FOCAL = {
    small_lesions: 0.6,
    juxtacortical_lesions: 0.4,
    deep_gray_lesions: 0.3,
    infratentorial_lesions: 0.35,
}


def add_lining(canvas: Canvas, tissues: Tissues, random: Generator) -> None:
    level = tissues.white + (tissues.lesion - tissues.white) * random.uniform(0.3, 1)
    canvas.blend(level, bright_lining(canvas, random))


def add_lesions(canvas: Canvas, tissues: Tissues, shapes: NDArray | None, random: Generator) -> None:
    u, shape, rise = random.uniform, canvas.image.shape, np.float32(tissues.lesion - tissues.white)
    share = np.zeros(shape, np.float32)
    if shapes is not None and u() < 0.4:
        share = plaques(canvas, shapes, random)
    elif u() < 0.65:
        share = small_vessel_disease(canvas, random)
    for focal, chance in _FOCAL.items():
        if u() < chance:
            share = np.maximum(share, focal(canvas, random))
    if u() < 0.5:  # a haze around the ventricles, too faint to count
        haze = np.exp(-((canvas.to_ventricle / np.float32(u(6, 25))) ** 2)) * canvas.white
        canvas.image += rise * u(0, 0.35) * haze
    depth = (1 + u(0.05, 0.25) * smooth_noise(random, shape, u(4, 12))).clip(0.6, 1.6)
    # In a nucleus, a lesion departs from that tissue's level.
    level = np.where(canvas.white > 0, tissues.white + rise * depth, canvas.image + 0.7 * rise * depth)
    canvas.blend(level.clip(0), share)
    canvas.kinds[share > 0.5] = LESION
