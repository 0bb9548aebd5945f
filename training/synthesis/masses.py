"""Tumors, infarcts and resection cavities, which all get one label. Lengths are in voxels."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from training.layout import CORTEX, FLUID, MASS, VENTRICLE, WHITE, kinds_of
from training.synthesis.contrasts import Tissues
from training.synthesis.fields import Range, blurred, offsets, smooth_noise
from training.synthesis.paint import Canvas

_SURFACE = (CORTEX, *kinds_of("Cerebellum-Cortex"))
_VENTRICLES = (VENTRICLE, *kinds_of("Inf-Lat-Vent", "3rd-Ventricle", "4th-Ventricle"))


@dataclass(frozen=True)
class Site:
    center: NDArray
    radii: NDArray

    @classmethod
    def around(cls, center: NDArray, radius: Range, random: Generator) -> "Site":
        return cls(center, random.uniform(*radius) * random.uniform(0.7, 1.35, 3))

    @classmethod
    def within(
        cls, canvas: Canvas, radius: Range, random: Generator, kinds: tuple[int, ...] = _SURFACE
    ) -> "Site":
        seats = np.flatnonzero(np.isin(canvas.kinds, kinds))
        voxel = np.unravel_index(random.choice(seats) if len(seats) else 0, canvas.kinds.shape)
        return cls.around(np.array(voxel), radius, random)

    def pull(self, voxels: NDArray, strength: float) -> NDArray:
        """How far to read towards the center at each of these voxels, as a growing mass pushes tissue out."""
        away = voxels - self.center[:, None, None, None]
        return -away * np.exp(-0.3 * ((away / self.radii[:, None, None, None]) ** 2).sum(0)) * strength

    def depth(self, shape: tuple[int, ...], random: Generator, roughness: Range = (0.04, 0.18)) -> NDArray:
        """1 at the center, and 0 on its uneven outline."""
        parts = zip(offsets(shape, self.center), self.radii.astype(np.float32), strict=True)
        depth = 1 - np.sqrt(sum((offset / radius) ** 2 for offset, radius in parts))
        return depth + random.uniform(*roughness) * smooth_noise(random, shape, random.uniform(8, 14))


def _room(canvas: Canvas, random: Generator) -> NDArray:
    """The brain with its sulci."""
    return (canvas.kinds > FLUID) | (canvas.kinds == FLUID) & (canvas.to_brain <= random.uniform(0, 2))


def _gliosis(tissues: Tissues, random: Generator) -> float:
    if tissues.contrast == "t2":
        return tissues.white + (tissues.fluid - tissues.white) * random.uniform(0.2, 0.8)
    return max(tissues.white + (tissues.lesion - tissues.white) * random.uniform(1, 1.6), tissues.fluid)


def tumor(canvas: Canvas, tissues: Tissues, site: Site, random: Generator, edema: Range = (0, 0.6)) -> None:
    """Up to three nested cores, in edema that runs along white matter and leaves the sulci alone."""
    u, shape = random.uniform, canvas.image.shape
    depth, grain = site.depth(shape, random), smooth_noise(random, shape, u(3, 9))
    room = _room(canvas, random) & ((canvas.kinds != VENTRICLE) | (u() < 0.2))
    swollen = (u(5, 14) * (depth + u(*edema) * canvas.white)).clip(0, 1) * room
    swollen *= ~((canvas.kinds == FLUID) & (depth < u(0.1, 0.5)))
    wet = tissues.white + (tissues.lesion - tissues.white) * u(1.2, 1.8)
    canvas.blend(
        max(wet, tissues.fluid * (tissues.lesion < tissues.white)) * (1 + u(0, 0.1) * grain), swollen
    )
    for start in sorted(u(0.05, 0.8, random.choice(4, p=[0.3, 0.3, 0.25, 0.15]))):
        levels = tissues.fluid, tissues.lesion * u(0.8, 1.2), u(0.1, 1.9 if "t1" in tissues.contrast else 1.3)
        core = (12 * (depth - start + u(0, 0.08) * grain)).clip(0, 1) * room
        canvas.blend(np.float32(random.choice(levels)) * (1 + u(0, 0.2) * grain), core)
    canvas.kinds[swollen > 0.5] = MASS


def infarct(
    canvas: Canvas,
    tissues: Tissues,
    random: Generator,
    radius: Range = (10, 38),
    cavitation: Range = (-0.3, 0.9),
    spared: Range = (0.2, 1.2),
) -> None:
    """A ragged territory of gliosis and fluid, in which ribbons of thin cortex may be left."""
    u, shape = random.uniform, canvas.image.shape
    depth = Site.within(canvas, radius, random).depth(shape, random, (0.08, 0.3))
    grain = smooth_noise(random, shape, u(2, 4)) + u(0, 1) * smooth_noise(random, shape, u(6, 12))
    room = _room(canvas, random) & ~np.isin(canvas.kinds, _VENTRICLES)
    dead = (u(3, 12) * (depth + u(0, 0.25) * canvas.white)).clip(0, 1) * room
    hollow = (u(*cavitation) + u(0.3, 1.2) * (depth - 0.25) + u(0.1, 0.45) * grain).clip(0, 1)
    gliosis = _gliosis(tissues, random) * (1 + u(0, 0.08) * grain)
    cortex = blurred(np.isin(canvas.kinds, _SURFACE), 0.7)
    ribbon = cortex ** u(1.5, 5) * (
        u(*spared) + 0.35 * smooth_noise(random, shape, u(4, 12)) - 0.3 * depth
    ).clip(0, 1)
    tissue = dead * (canvas.kinds != FLUID) * (1 - ribbon)
    canvas.blend(gliosis + (tissues.fluid - gliosis) * hollow, tissue)
    canvas.kinds[(dead > 0.4) & (blurred(tissue, 2) > 0.12)] = MASS


def watershed_infarct(
    canvas: Canvas,
    tissues: Tissues,
    random: Generator,
    radius: Range = (9, 22),
    cavities: Range = (-0.2, 0.8),
) -> None:
    """Cavities in the deep white matter, in a halo of gliosis. `cavities` is their threshold, in spreads."""
    u, shape = random.uniform, canvas.image.shape
    depth = Site.within(canvas, radius, random, (WHITE,)).depth(shape, random, (0.1, 0.3))
    halo = (u(2, 6) * depth).clip(0, 1) * canvas.white
    hollow = (3 * (smooth_noise(random, shape, u(4, 8)) - u(*cavities) + 3 * (depth - 0.3))).clip(0, 1)
    canvas.blend(_gliosis(tissues, random), halo * u(0.5, 1))
    canvas.blend(tissues.fluid, halo * hollow)
    canvas.kinds[halo > 0.5] = MASS


def resection_cavity(
    canvas: Canvas, tissues: Tissues, random: Generator, radius: Range = (10, 30), rim: Range = (0, 0.25)
) -> None:
    """Fluid with a sharp edge, open to the surface, and a rim of gliosis."""
    u, shape = random.uniform, canvas.image.shape
    depth = Site.within(canvas, radius, random).depth(shape, random, (0.02, 0.12))
    room = _room(canvas, random) & ~np.isin(canvas.kinds, _VENTRICLES)
    scar = (8 * (depth + u(*rim))).clip(0, 1) * canvas.white
    hollow = (20 * depth).clip(0, 1) * room
    canvas.blend(_gliosis(tissues, random), scar)
    contents = tissues.fluid + (tissues.gray - tissues.fluid) * u(0, 0.7) ** 3
    canvas.blend(contents * (1 + u(0, 0.1) * smooth_noise(random, shape, u(3, 9))), hollow)
    canvas.kinds[np.maximum(scar, hollow) > 0.5] = MASS
