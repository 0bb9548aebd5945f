"""From a perfect image to a scan: which artifacts it gets, how often, and in what order."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import erf

from training.synthesis import artifacts
from training.synthesis.contrasts import ECHO_PLANAR, Tissues
from training.synthesis.fields import Range, along_axes, gaussian_weights, linear_weights, smooth_noise
from training.synthesis.paint import Canvas

_THICK_SHARE = {"t1": 0.12, "infant t1": 0.12, "any": 0.25}  # of scans; 0.6 in the other contrasts
_NOISE, _MOST_NOISE = 0.04, 0.12  # in a voxel of 1 mm


def add_texture(canvas: Canvas, voxel: float, random: Generator) -> None:
    u, shape = random.uniform, canvas.image.shape
    fine = smooth_noise(random, shape, max(u(2, 5) / voxel, 1.5))
    canvas.image += canvas.swing * (fine + u(0.3, 1.2) * smooth_noise(random, shape, u(8, 20) / voxel))


def shade(image: NDArray, center: NDArray, voxel: float, random: Generator) -> NDArray:
    """The coils' part. `center` is the brain's, in voxels."""
    image = artifacts.bias_field(image, voxel, random)
    if random.uniform() < 0.25:
        image = artifacts.coil_profile(image, center, voxel, random)
    if random.uniform() < 0.06:
        image = artifacts.local_dropout(image, random.uniform(0, image.shape), voxel, random)
    return image


def thick_slices(random: Generator, usual: Range = (2, 4), old: Range = (4, 8)) -> NDArray:
    u = random.uniform
    spacing = np.full(3, 1 if u() < 0.75 else u(1, 2), float)
    spacing[random.choice(3, p=[0.12, 0.18, 0.7])] = u(*usual) if u() < 0.55 else u(*old)
    return spacing


def large_voxels(random: Generator, side: Range = (1.2, 2.4)) -> NDArray:
    return random.uniform(*side) * random.uniform(0.92, 1.08, 3)


def draw_spacing(contrast: str, random: Generator) -> NDArray:
    u = random.uniform
    if contrast == "epi":
        return u(2, 3.8) * np.array([1, 1, u(1, 1.3)])
    if contrast in ECHO_PLANAR:
        side = u(1.7, 2.6)
        return np.array([side, side, side if u() < 0.55 else u(3, 6)])
    if u() < _THICK_SHARE.get(contrast, 0.6):
        return thick_slices(random)
    return large_voxels(random) if u() < 0.35 else np.ones(3)


def _slicing(length: int, spacing: float, blur: float, random: Generator) -> tuple[NDArray, NDArray]:
    """The matrices that acquire one axis, and that bring it back onto the grid."""
    u, voxels = random.uniform, np.arange(length)
    if spacing <= 1:
        return gaussian_weights(voxels, length, blur), np.eye(length)
    slices = np.arange(-u(0, spacing), length + spacing, spacing).clip(0, length - 1)
    gap, half = slices[:, None] - voxels, spacing * u(0.35, 0.55)
    profile = erf((gap + half) / (blur + 0.4)) - erf((gap - half) / (blur + 0.4))
    profile /= profile.sum(1, keepdims=True)
    positions = np.interp(voxels, slices, np.arange(len(slices)))
    if spacing < 2.5:
        return profile, linear_weights(positions, len(slices))
    if u() < 0.4:  # interleaved slices differ in brightness
        profile *= 1 + u(0, 0.06) * ((-1.0) ** np.arange(len(slices)) + u(-1, 1, len(slices)))[:, None]
    if u() < 0.3:  # someone resampled it, by nearest neighbor
        repeated = linear_weights(positions.round(), len(slices))
        return profile, gaussian_weights(voxels, length, u(0.3, 1)) @ repeated
    return profile, linear_weights(positions, len(slices))


def acquire(canvas: Canvas, tissues: Tissues, spacing: NDArray, voxel: float, random: Generator) -> None:
    """Sample the image at this spacing, with blur and noise, and bring it back onto its grid."""
    u, name = random.uniform, tissues.contrast
    blur = u(0.2, 0.5) if u() < 0.7 else u(0.4, 0.8)
    pairs = zip(canvas.image.shape, spacing / voxel, strict=True)
    there, back = map(list, zip(*(_slicing(*pair, blur, random) for pair in pairs), strict=True))
    image = along_axes(artifacts.ghosts(canvas.image, random) if u() < 0.1 else canvas.image, there)
    if u() < 0.15:
        image = artifacts.ringing(image, random)
    noise = min(abs(random.normal(0, _NOISE)), _MOST_NOISE) / spacing.prod() ** 0.35 / voxel
    noise *= {"t2": 0.5, "flat t1": 0.5, "dwi": 2.5}.get(name, 1)
    image = artifacts.rician_noise(image, noise, random)
    if name == "t1" and u() < 0.06:
        image = artifacts.ratio_noise(image, along_axes(canvas.kinds > 0, there) < 0.3, voxel, random)
    elif name == "t1" and u() < 0.07:
        image = artifacts.signed_inversion(image, tissues.fluid, random)
    if u() < 0.5:  # resampling mixes neighboring voxels' noise
        back = [gaussian_weights(np.arange(len(each)), len(each), u(0.3, 0.55)) @ each for each in back]
    canvas.image = along_axes(image, back)
    if u() < 0.03:
        canvas.image = artifacts.motion(canvas.image, random)


def filter_noise(image: NDArray, random: Generator) -> NDArray:
    is_median = random.uniform() < 0.5
    image = (artifacts.median_filter if is_median else artifacts.edge_preserving_filter)(image, random)
    return artifacts.quantization(image, random) if random.uniform() < 0.4 else image


def store(image: NDArray, random: Generator) -> NDArray:
    if random.uniform() < 0.6:
        image = artifacts.gamma(image, random)
    return artifacts.saturation(image, random) if random.uniform() < 0.1 else image
