"""White-matter lesions, tumors, infarcts and cavities."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from softvox.anatomy.layout import FLUID, KINDS, LESION, MASS
from training.synthesis.contrasts import Contrast
from training.synthesis.fields import offsets, smooth_noise
from training.synthesis.paint import Canvas
from training.synthesis.substances import Substance as S


def _blend(canvas: Canvas, level: NDArray | float, share: NDArray) -> None:
    canvas.image += share * (level - canvas.image)


def _small_vessel_disease(canvas: Canvas, random: Generator) -> NDArray:
    """Caps and bands that spread from the ventricles, up to confluent sheets."""
    u, shape = random.uniform, canvas.image.shape
    extent = u(0, 5) if u() < 0.5 else u(4, 17)
    reach = extent * (1 + u(0.2, 0.6) * smooth_noise(random, shape, u(12, 25)))
    reach += (1 + 0.2 * extent) * u(0.4, 1.2) * smooth_noise(random, shape, u(3, 6))
    share = ((reach - canvas.to_ventricle) / u(1, 2 + 0.5 * extent) + 0.5).clip(0, 1)
    return share * (canvas.to_ventricle < 25)


def _spots(canvas: Canvas, random: Generator) -> NDArray:
    """Small lesions anywhere, so that a lesion is known by its look and not by its place."""
    u = random.uniform
    return (u(2, 5) * (smooth_noise(random, canvas.image.shape, u(2.5, 6)) - u(2.1, 3.2)) + 0.5).clip(0, 1)


def add_lesions(canvas: Canvas, contrast: Contrast, plaques: NDArray, random: Generator) -> None:
    u, shape = random.uniform, canvas.image.shape
    if u() < 0.45:
        share = (u(1, 2) * (plaques / np.float32(255) - u(0.25, 0.5)) + 0.5).clip(0, 1) * (plaques > 8)
    else:
        share = _small_vessel_disease(canvas, random) if u() < 0.8 else np.zeros(shape, np.float32)
    if u() < 0.6:
        share = np.maximum(share, _spots(canvas, random))
    share *= canvas.white
    white = contrast.levels[S.WHITE]
    if u() < 0.5:  # a haze around the ventricles, too faint to count
        haze = np.exp(-((canvas.to_ventricle / np.float32(u(6, 25))) ** 2)) * canvas.white
        canvas.image += np.float32((contrast.lesion - white) * u(0, 0.35)) * haze
    depth = (1 + u(0.05, 0.25) * smooth_noise(random, shape, u(4, 12))).clip(0.6, 1.6)
    _blend(canvas, (white + np.float32(contrast.lesion - white) * depth).clip(0), share)
    canvas.kinds[share > 0.5] = KINDS.index(LESION)


@dataclass(frozen=True)
class Mass:
    center: NDArray  # in voxels of the scan
    radii: NDArray
    is_cavity: bool

    def pull(self, voxels: NDArray, strength: float) -> NDArray:
        """How far to read towards the center at each of these voxels, as a growing mass pushes tissue out."""
        away = voxels - self.center[:, None, None, None]
        closeness = np.exp(-0.3 * ((away / self.radii[:, None, None, None]) ** 2).sum(0))
        return -away * closeness * strength * (not self.is_cavity)


def add_mass(canvas: Canvas, contrast: Contrast, mass: Mass, random: Generator) -> None:
    u, shape, fluid = random.uniform, canvas.image.shape, contrast.levels[S.VENTRICLE]
    parts = zip(offsets(shape, mass.center), mass.radii.astype(np.float32), strict=True)
    depth = 1 - np.sqrt(sum((offset / radius) ** 2 for offset, radius in parts))
    depth += u(0.04, 0.18) * smooth_noise(random, shape, u(8, 14))
    in_fluid = canvas.kinds == KINDS.index(FLUID)
    room = (canvas.kinds > 0) & ~(in_fluid & (canvas.to_brain > u(0, 2)))
    room &= (canvas.kinds != KINDS.index(4)) | (u() < 0.2)
    grain = smooth_noise(random, shape, u(3, 9))

    # Edema runs along white matter, and leaves the sulci dark.
    edema = (u(5, 14) * (depth + u(0, 0.15 if mass.is_cavity else 0.6) * canvas.white)).clip(0, 1) * room
    swollen = edema * ~(in_fluid & (depth < u(0.1, 0.5)))
    white = contrast.levels[S.WHITE]
    wet = np.float32(max(white + (contrast.lesion - white) * u(1.2, 1.8), fluid * (contrast.lesion < white)))
    _blend(canvas, wet * (1 + u(0, 0.1) * grain), swollen)
    if mass.is_cavity:
        _blend(canvas, fluid * (1 + u(0, 0.1) * grain), (15 * (depth - u(0, 0.15))).clip(0, 1) * room)
    for start in sorted(u(0.05, 0.8, 0 if mass.is_cavity else random.choice(4, p=[0.3, 0.3, 0.25, 0.15]))):
        level = random.choice(
            [float(fluid), contrast.lesion * u(0.8, 1.2), u(0.1, 1.9 if "t1" in contrast.name else 1.3)]
        )
        core = (12 * (depth - start + u(0, 0.08) * grain)).clip(0, 1) * room
        _blend(canvas, np.float32(level) * (1 + u(0, 0.2) * grain), core)
    canvas.kinds[swollen > 0.5] = KINDS.index(MASS)
