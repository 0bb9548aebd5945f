"""A synthetic T1 whose cortex has one known thickness, around the white matter of a real label map."""

import nibabel as nib
import numpy as np
from scipy import ndimage

from softvox.anatomy.labels import numbers_of
from softvox.space.blur import blur
from softvox.space.scan import bounding_box

FINE = 2  # points a millimeter, at which it is drawn
CSF, GM, WM = 20, 60, 100
DEEP = {
    "Lateral-Ventricle": CSF, "Inf-Lat-Vent": CSF, "Hippocampus": GM, "Amygdala": GM, "Caudate": 66,
    "Accumbens-area": 66, "Putamen": 74, "Thalamus": 82, "VentralDC": 82, "Pallidum": 90,
}  # fmt: skip
OUTER = {"Cerebellum-Cortex": GM, "Cerebellum-White-Matter": WM, "Brain-Stem": WM}


def finer(array):
    return array.repeat(FINE, 0).repeat(FINE, 1).repeat(FINE, 2)


def painted(labels, shades, rest):
    return np.select([np.isin(labels, numbers_of(name)) for name in shades], list(shades.values()), rest)


def signed_distance(field):
    """In voxels, to where `field` crosses 0; negative where it is positive."""
    is_inside = field > 0
    is_border = is_inside & ~ndimage.binary_erosion(is_inside)
    # A border voxel lies up to a step from the surface, so its foot on the surface stands in for it.
    voxels, feet = np.argwhere(is_border), np.zeros((3, *field.shape), np.float32)
    slopes = np.stack([np.gradient(field, axis=axis)[is_border] for axis in range(3)])
    steps = slopes * field[is_border] / ((slopes**2).sum(axis=0) + 1e-9)
    feet[:, is_border] = voxels.T - steps / np.maximum(np.linalg.norm(steps, axis=0), 1)
    nearest = tuple(ndimage.distance_transform_edt(~is_border, return_distances=False, return_indices=True))
    axes = np.ogrid[tuple(map(slice, field.shape))]
    squares = sum(
        (foot[nearest] - axis.astype(np.float32)) ** 2 for foot, axis in zip(feet, axes, strict=True)
    )
    return np.where(is_inside, -np.sqrt(squares), np.sqrt(squares))


class SyntheticBrain:
    def __init__(self, path):
        labels = np.asarray(nib.as_closest_canonical(nib.load(path)).dataobj)
        labels = np.pad(labels[bounding_box((labels > 0) & (labels < 100) & (labels != 24))], 5)
        is_white = np.isin(labels, (*numbers_of("Cerebral-White-Matter"), 25, 57))  # with its lesions
        is_core = is_white | np.isin(labels, (*numbers_of(*DEEP), 30, 62))  # and its vessels
        self.distance = signed_distance(blur(finer(is_core), 0.8 * FINE) - 0.5) / FINE
        self.inside, self.outside = (
            finer(painted(labels, *shades).astype(np.float32)) for shades in ((DEEP, WM), (OUTER, CSF))
        )
        is_near_cortex = ndimage.binary_dilation(np.isin(labels, numbers_of("Cerebral-Cortex")), iterations=3)
        self.has_room = finer(is_near_cortex) & (self.outside == CSF)
        self.mask = ndimage.binary_dilation((labels > 0) & (labels < 100), iterations=3)

    def scan(self, thickness, seed):
        """At 1 mm, with a blur of 0.4 mm beyond the voxel's own, and noise of 2.5% of white matter."""
        gray = np.clip((thickness - self.distance) * FINE + 0.5, 0, 1) * self.has_room
        white = np.clip(0.5 - self.distance * FINE, 0, 1)
        fine = white * self.inside + (1 - white) * (self.outside + (GM - CSF) * gray)
        offsets = np.ndindex(FINE, FINE, FINE)
        data = blur(sum(fine[i::FINE, j::FINE, k::FINE] for i, j, k in offsets) / FINE**3, 0.4)
        data += np.random.default_rng(seed).normal(0, 0.025 * WM, data.shape)
        return nib.Nifti1Image(np.abs(data) * self.mask, np.eye(4))

    def depth_at(self, points):
        """Millimeters outside the true white surface."""
        return ndimage.map_coordinates(self.distance, (points.T + 0.5) * FINE - 0.5, order=1)

    def has_space(self, points, normals, thickness):
        """Where the cortex is drawn that thick: neither the other bank nor the cerebellum is in its way."""
        beyond = points + (thickness + 0.25) * normals
        is_drawn = ndimage.map_coordinates(self.has_room, (beyond.T + 0.5) * FINE - 0.5, order=0)
        return is_drawn & (self.depth_at(beyond) - self.depth_at(points) > thickness + 0.1)
