"""Brains with a known truth, made without any downloaded data."""

from dataclasses import dataclass
from functools import cache

import nibabel as nib
import numpy as np
from scipy import ndimage

import softvox
from softvox.io.template import template_path

# Pure CSF, GM and WM
LEVELS = {"t1": (300, 700, 1000), "t2": (1000, 520, 370), "pd": (1000, 860, 700), "flair": (150, 850, 700)}
CODES = np.array([3, 1, 2], np.uint8)


@dataclass(frozen=True)
class Phantom:
    data: np.ndarray
    fractions: np.ndarray  # CSF, GM and WM, first axis
    affine: np.ndarray

    @property
    def mask(self):
        return self.fractions.sum(axis=0) > 0.5

    @property
    def labels(self):
        return CODES[self.fractions.argmax(axis=0)] * self.mask

    @property
    def volumes(self):
        voxel_ml = abs(np.linalg.det(self.affine)) / 1000
        return dict(zip(("CSF", "GM", "WM"), self.fractions.sum(axis=(1, 2, 3)) * voxel_ml, strict=True))

    def segment(self, data=None, affine=None, **options):
        """With its own mask, which a phantom without human anatomy needs."""
        mask = self.image(self.mask.astype(np.uint8), affine)
        return softvox.segment_tissue(self.image(data, affine), mask=mask, **options)

    def image(self, data=None, affine=None):
        data = self.data if data is None else data
        return nib.Nifti1Image(data, self.affine if affine is None else affine, dtype=data.dtype)


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def _coordinates(shape):
    return np.meshgrid(*(np.linspace(-1, 1, length) for length in shape), indexing="ij", sparse=True)


def bias_field(mask, strength):
    """A smooth gain that spans `strength` within the mask."""
    x, y, z = _coordinates(mask.shape)
    field = 0.8 * x + 0.5 * np.sin(1.5 * y + 0.4) - 0.6 * z + 0.4 * x * y - 0.5 * z**2
    return 1 + strength * ((field - field[mask].min()) / np.ptp(field[mask]) - 0.5)


def _acquire(clean, mask, noise, bias, seed):
    real, imaginary = np.random.default_rng(seed).normal(0, 1000 * noise, (2, *clean.shape))
    return np.hypot(clean * bias_field(mask, bias) + real, imaginary).astype(np.float32)


@cache
def _folded_anatomy(csf, ventricles, spacing):
    """Fluid around folded cortex around white matter, with two ventricles; drawn at twice the resolution."""
    shape = np.round(np.array([132, 156, 120]) / spacing).astype(int)
    x, y, z = _coordinates(2 * shape)
    radius = np.sqrt(x**2 + y**2 + z**2)
    inside = np.kron(radius[::2, ::2, ::2] < 0.93, np.ones((2, 2, 2), bool))
    depth = radius + 0.09 * np.sin(11 * x) * np.sin(13 * y + 1) * np.sin(10 * z + 2)
    hollow = (np.abs(x) - 0.2) ** 2 * 4 + y**2 * 0.7 + z**2 * 2.5
    outer = csf * (1 - ventricles)
    fluid = (hollow < np.quantile(hollow[inside], csf * ventricles)) | (
        depth > np.quantile(depth[inside], 1 - outer)
    )
    gray = ~fluid & (depth > np.quantile(depth[inside], 1 - outer - 0.55 * (1 - csf)))
    blocks = [number for length in shape for number in (length, 2)]
    parts = (fluid, gray, ~fluid & ~gray)
    return np.array(
        [(part & inside).reshape(blocks).mean(axis=(1, 3, 5), dtype=np.float32) for part in parts]
    )


def brain_phantom(
    contrast="t1", noise=0.03, bias=0.2, csf=0.15, ventricles=0.3, spacing=(2.0, 2.0, 2.0), seed=0
):
    """A stripped brain. `csf` is its share of fluid, and `ventricles` the share of that which lies inside."""
    fractions = _folded_anatomy(csf, ventricles, spacing)
    mask = fractions.sum(axis=0) > 0.5
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = -np.array(mask.shape) * spacing / 2
    return Phantom(
        _acquire(np.tensordot(LEVELS[contrast], fractions, 1), mask, noise, bias, seed) * mask,
        fractions,
        affine,
    )


@cache
def _template_anatomy(step):
    images = [nib.load(template_path(kind)).slicer[::step, ::step, ::step] for kind in ("t1", "gm", "wm")]
    t1, gray, white = (
        np.pad(image.get_fdata(dtype=np.float32) / image.get_fdata().max(), 16 // step) for image in images
    )
    # Cubing sharpens an average of many brains to the edges of one.
    fractions = np.array([np.clip(1 - gray - white, 0, 1), gray, white]) ** 3
    affine = images[0].affine @ nib.affines.from_matvec(np.eye(3), [-(16 // step)] * 3)
    return fractions / fractions.sum(axis=0) * (t1 > 0), affine


def template_phantom(contrast="t1", noise=0.02, bias=0.2, skull=False, seed=0, step=2):
    """The MNI152 anatomy at `step` mm, stripped or inside bone, scalp, eyes, a neck and noisy air."""
    fractions, affine = _template_anatomy(step)
    mask = fractions.sum(axis=0) > 0.5
    clean = np.tensordot(LEVELS[contrast], fractions, 1)
    if not skull:
        return Phantom(_acquire(clean, mask, noise, bias, seed) * mask, fractions, affine)
    distance = ndimage.distance_transform_edt(~mask, sampling=step)
    x, y, z = np.moveaxis(nib.affines.apply_affine(affine, np.moveaxis(np.indices(mask.shape), 0, -1)), -1, 0)
    eyes = (np.abs(x) - 33) ** 2 + (y - 58) ** 2 + (z + 40) ** 2 < 14**2
    neck = (x**2 + (y + 25) ** 2 < 58**2) & (z < -20)
    soft = np.select([distance <= 6, eyes, distance <= 12, neck], [70, 800, 1200, 600])
    return Phantom(_acquire(np.where(mask, clean, soft), mask, noise, bias, seed), fractions, affine)
