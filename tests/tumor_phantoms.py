"""FLAIR and T2 phantoms with lumps of known extent."""

from dataclasses import dataclass

import nibabel as nib
import numpy as np
from phantoms import template_phantom
from scipy.spatial.transform import Rotation

from softvox.space.resample import resample
from softvox.space.scan import Scan

FRONTAL = ((30, 15, 25), 20)  # a lump's center and radius, in the template's millimeters


@dataclass(frozen=True)
class TumorPhantom:
    flair: np.ndarray
    t2: np.ndarray
    truth: np.ndarray
    affine: np.ndarray

    def image(self, data=None, affine=None):
        data = self.flair if data is None else data
        return nib.Nifti1Image(data, self.affine if affine is None else affine, dtype=data.dtype)

    def moved(self, matrix):
        flair, t2, truth, brain = (
            resample(Scan(data, matrix @ self.affine), data.shape, self.affine)
            for data in (self.flair, self.t2, self.truth, self.flair > 0)
        )
        return TumorPhantom(flair * (brain > 0.5), t2 * (brain > 0.5), truth > 0.5, self.affine)


def motion(degrees, shift=(0, 0, 0)):
    return nib.affines.from_matvec(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), shift)


def tumor_phantom(lumps=(FRONTAL,), dark_core=False, skull=False, seed=0, level=1400):
    flair, t2 = (template_phantom(name, skull=skull, seed=seed + i) for i, name in enumerate(("flair", "t2")))
    points = nib.affines.apply_affine(flair.affine, np.moveaxis(np.indices(flair.mask.shape), 0, -1))
    depth = np.full(flair.mask.shape, -np.inf)
    for center, radius in lumps:
        bumps = 2 * np.sin((points - center) / 5).prod(axis=-1)
        depth = np.maximum(depth, radius + bumps - np.linalg.norm(points - center, axis=-1))
    share = np.clip(depth / 3 + 0.5, 0, 1) * flair.mask
    noise = np.random.default_rng(seed).normal(0, 20, (2, *share.shape))
    levels = np.where(dark_core & (depth > 11), 400, level), 900
    first, second = (
        (scan.data + share * (inside + grain - scan.data)).astype(np.float32)
        for scan, inside, grain in zip((flair, t2), levels, noise, strict=True)
    )
    return TumorPhantom(first, second, share > 0.5, flair.affine)


def plaques(phantom, radius=6):
    """Spots in the white matter of both sides: two beside the ventricles, and four deep."""
    points = nib.affines.apply_affine(phantom.affine, np.moveaxis(np.indices(phantom.mask.shape), 0, -1))
    centers = [(22, 30, 8), (-29, -52, 16), (27, -8, 42), (-27, -25, 44), (-24, 22, 30), (30, -40, 40)]
    spots = np.min([np.linalg.norm(points - center, axis=-1) for center in centers], axis=0) < radius
    return spots & (phantom.fractions[2] > 0.5)
