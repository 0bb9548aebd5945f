"""Generated data for the codec's tests."""

import nibabel as nib
import numpy as np


def blob(shape, noise=4.0, seed=0):
    """A smooth, noisy ball of values near 600 on a background of 0, as float64. Later axes repeat it."""
    axes = np.meshgrid(*(np.linspace(-1, 1, length) for length in shape), indexing="ij")
    waves = sum(np.sin((3 + index) * axis + index) for index, axis in enumerate(axes))
    inside = sum(axis**2 for axis in axes[:3] if np.ptp(axis)) < 0.9
    return inside * (600 + 90 * waves + np.random.default_rng(seed).normal(0, noise, shape))


def nifti_bytes(array, kind=nib.Nifti1Image, endianness="<"):
    """A .nii with scaling, an extension, and bytes after its voxels."""
    header = kind.header_class(endianness=endianness)
    header.set_data_dtype(array.dtype)
    header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"made for a test"))
    image = kind(array, np.diag([2.0, 2.0, 3.0, 1.0]), header)
    image.header.set_slope_inter(0.5, 3)
    return image.to_bytes() + b"trailing bytes"
