"""What skull stripping and the field of view take away. Each function gives the voxels that are kept."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from training.layout import FLUID, kinds_of
from training.synthesis.fields import Range, blurred, offsets, smooth_noise
from training.synthesis.paint import Canvas

_HINDBRAIN = kinds_of("Cerebellum-Cortex", "Cerebellum-White-Matter", "Brain-Stem", "4th-Ventricle")


def _around_brain(
    canvas: Canvas, margin: float, unevenness: float, voxel: float, random: Generator
) -> NDArray:
    wobble = smooth_noise(random, canvas.image.shape, random.uniform(8, 20) / voxel)
    return (canvas.to_brain <= np.maximum(margin + unevenness * wobble, 0)) | (canvas.kinds > FLUID)


def tight_strip(canvas: Canvas, voxel: float, random: Generator, margin: Range = (0.1, 1.6)) -> NDArray:
    return _around_brain(canvas, random.uniform(*margin), random.uniform(0, 0.5), voxel, random)


def strip_through_dura(canvas: Canvas, voxel: float, random: Generator, margin: Range = (1, 3)) -> NDArray:
    """It leaves a rind, or patches, of dura and sinus."""
    return _around_brain(canvas, random.uniform(*margin), random.uniform(0, 1.2), voxel, random)


def loose_strip(canvas: Canvas, voxel: float, random: Generator, margin: Range = (3, 7)) -> NDArray:
    """It leaves bone and marrow."""
    mean = random.uniform(*margin)
    return _around_brain(canvas, mean, random.uniform(0, 0.4) * mean, voxel, random)


def strip_along_bone(canvas: Canvas, voxel: float, random: Generator) -> NDArray:
    return canvas.kinds > 0


def strip_into_sulci(canvas: Canvas, voxel: float, random: Generator, near: Range = (0.05, 0.35)) -> NDArray:
    """A mask that was grown from the tissues blanks the wider sulci, and keeps what lies beside a gyrus."""
    return blurred(canvas.kinds > FLUID, random.uniform(1, 1.6) / voxel) > random.uniform(*near)


def strip_to_cerebrum(canvas: Canvas, voxel: float, random: Generator) -> NDArray:
    hindbrain = blurred(np.isin(canvas.kinds, _HINDBRAIN), 1.5 / voxel) > 0.25
    return tight_strip(canvas, voxel, random) & ~hindbrain


_STRIPS = {
    tight_strip: 0.27,
    strip_through_dura: 0.27,
    loose_strip: 0.24,
    strip_along_bone: 0.09,
    strip_into_sulci: 0.1,
    strip_to_cerebrum: 0.03,
}


def keep(canvas: Canvas, kept: NDArray) -> None:
    canvas.image *= kept
    canvas.kinds *= kept


def strip(canvas: Canvas, voxel: float, random: Generator) -> None:
    """Remove the skull as one tool or another would."""
    style = list(_STRIPS)[random.choice(len(_STRIPS), p=list(_STRIPS.values()))]
    kept = style(canvas, voxel, random)
    if random.uniform() < 0.6:  # resampling softens the edge
        canvas.image *= blurred(kept, random.uniform(0.3, 0.7))
        canvas.kinds *= kept
    else:
        keep(canvas, kept)


def _heights(shape: tuple[int, ...], center: NDArray, random: Generator) -> NDArray:
    """Each voxel's distance from the center along a line that is near one of the axes."""
    axis = np.eye(3)[random.choice(3, p=[0.15, 0.15, 0.7])] * random.choice([-1, 1])
    line = axis + random.normal(0, 0.27, 3)
    x, y, z = (np.float32(step) * offset for step, offset in zip(line, offsets(shape, center), strict=True))
    return x + y + z


def slab(
    heights: NDArray, random: Generator, middle: Range = (-45, 65), half_width: Range = (12, 45)
) -> NDArray:
    return abs(heights - random.uniform(*middle)) < random.uniform(*half_width)


def cut(heights: NDArray, random: Generator, usual: Range = (55, 95), deep: Range = (-30, 60)) -> NDArray:
    """The field of view's end, or a defacing."""
    return heights < random.uniform(*(usual if random.uniform() < 0.8 else deep))


def crop(canvas: Canvas, center: NDArray, voxel: float, slab_share: float, random: Generator) -> None:
    is_slab = random.uniform() < slab_share
    for _ in range(1 if is_slab else random.choice(4, p=[0.55, 0.25, 0.15, 0.05])):
        kept = (slab if is_slab else cut)(_heights(canvas.image.shape, center, random) * voxel, random)
        if kept.mean() > 0.15:  # an empty image teaches nothing
            keep(canvas, kept)
