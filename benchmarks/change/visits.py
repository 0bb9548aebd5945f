"""Synthetic later visits of a real scan, with a known loss of brain."""

import nibabel as nib
import numpy as np
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation


def _spacing(image):
    return np.linalg.norm(image.affine[:3, :3], axis=0)


def thinning(tissue, inside, spacing, rng):
    """Every voxel of tissue shrinks alike, and fluid takes its place: the gradient of a Poisson solution."""
    fluid = inside & ~tissue
    source = (tissue - fluid * (tissue.sum() / fluid.sum())).astype(np.float32)
    waves = np.meshgrid(*(2 * np.pi * fft.fftfreq(side) for side in source.shape), indexing="ij", sparse=True)
    laplacian = sum((2 * np.cos(wave) - 2) / step**2 for wave, step in zip(waves, spacing, strict=True))
    laplacian[0, 0, 0] = np.inf
    potential = fft.ifftn(fft.fftn(source) / laplacian.astype(np.float32)).real
    return np.array([np.gradient(potential, axis=axis) / spacing[axis] ** 2 for axis in range(3)], np.float32)


def shrinking(tissue, inside, spacing, rng):
    """The brain draws towards its middle, unevenly."""
    offsets = (
        np.indices(tissue.shape, np.float32) - np.float32(ndimage.center_of_mass(tissue))[:, None, None, None]
    )
    uneven = ndimage.zoom(
        rng.uniform(0.5, 1.5, (4, 4, 4)).astype(np.float32), np.array(tissue.shape) / 4, order=1
    )
    return offsets * uneven


def volume_change(structure, moves):
    """In percent of the mean, when each later voxel shows what lay at itself plus its move."""
    near = np.argwhere(ndimage.binary_dilation(structure, iterations=3)).T
    # Off the grid's points, where a trilinear image has no kink.
    places = near + np.random.default_rng(0).uniform(-0.5, 0.5, near.shape)
    moved = places + [ndimage.map_coordinates(move, places, order=1) for move in moves]
    earlier, later = (ndimage.map_coordinates(structure * 1.0, at, order=1).sum() for at in (places, moved))
    return 200 * (later - earlier) / (later + earlier)


def atrophy(kind, image, tissue, inside, percent, rng):
    """The moves, in voxels, that take away about that much of the `tissue`."""
    spacing = _spacing(image)
    within_skull = np.clip(2 * ndimage.gaussian_filter(inside.astype(np.float32), 1.5 / spacing) - 0.4, 0, 1)
    moves = kind(tissue, inside, spacing, rng) * within_skull
    divergence = sum(np.gradient(moves[axis], axis=axis)[tissue].mean() for axis in range(3))
    return moves * np.float32(percent / 100 / divergence)


def revisit(image, rng, moves=None, *, is_stripped, order=3, scale=1.0):
    """The head moved, with fresh noise and bias, and its voxel size wrong by `scale`."""
    data, spacing = image.get_fdata(dtype=np.float32), _spacing(image)
    turn = Rotation.from_rotvec(rng.uniform(-4, 4, 3), degrees=True).as_matrix() * spacing / spacing[:, None]
    middle = (np.array(data.shape) - 1) / 2
    shift = middle - turn @ middle + rng.uniform(-2, 2, 3) / spacing
    places = np.einsum("ab,b...->a...", turn.astype(np.float32), np.indices(data.shape, np.float32))
    places += shift.astype(np.float32)[:, None, None, None]
    if moves is not None:
        places += [ndimage.map_coordinates(move, places, order=1, mode="nearest") for move in moves]
    later = ndimage.map_coordinates(data, places, order=order)
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, side) for side in data.shape), indexing="ij", sparse=True)
    terms = x, y, z, x * y, z * z, np.sin(3 * x + 2 * z), np.cos(4 * y)
    later *= np.exp(sum(rng.normal(0, 0.05) * term for term in terms))
    noise = rng.normal(0, 0.02 * np.quantile(data[data > data.mean()], 0.8), (2, *data.shape))
    later = np.hypot(later + noise[0], noise[1])
    if is_stripped:
        later *= ndimage.map_coordinates((data > 0).astype(np.float32), places, order=1) > 0.5
    return nib.Nifti1Image(later.astype(np.float32), image.affine @ np.diag([scale, scale, scale, 1]))
