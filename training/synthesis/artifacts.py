"""What scanners and preprocessing do to an image: one artifact a function.

Each pair among the defaults is the range from which that parameter is drawn evenly. Lengths are in
millimeters, `voxel` is the grid's, and levels are near 1 in the brightest tissue.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from softvox.segment.intensity.denoise import denoise
from training.synthesis.fields import Range, blurred, offsets, smooth_noise

# From the brain's center: where air meets it, above the sinuses and the ears.
_AIR_POCKETS = ((0, 42, -30), (48, -5, -38), (-48, -5, -38))


def _bump(shape: tuple[int, ...], center: NDArray, sigma: float) -> NDArray:
    x, y, z = (np.exp(-0.5 * (offset / np.float32(sigma)) ** 2) for offset in offsets(shape, center))
    return x * y * z


def bias_field(
    image: NDArray, voxel: float, random: Generator, spread: float = 0.1, grain: Range = (35, 80)
) -> NDArray:
    field = smooth_noise(random, image.shape, random.uniform(*grain) / voxel)
    return image * np.exp(abs(random.normal(0, spread)) * field)


def coil_profile(
    image: NDArray, center: NDArray, voxel: float, random: Generator, log_gain: Range = (-0.6, 1.2)
) -> NDArray:
    """Bright in the middle at 7 T, or at the rim under a surface array."""
    return image * np.exp(random.uniform(*log_gain) * (_bump(image.shape, center, 53 / voxel) - 0.5))


def local_dropout(
    image: NDArray,
    center: NDArray,
    voxel: float,
    random: Generator,
    depth: Range = (0.3, 0.9),
    sigma: Range = (9, 26),
) -> NDArray:
    """A dead coil element, metal, or a failed pulse."""
    return image * (1 - random.uniform(*depth) * _bump(image.shape, center, random.uniform(*sigma) / voxel))


def susceptibility(
    image: NDArray, center: NDArray, voxel: float, random: Generator, depth: Range = (0.3, 1)
) -> NDArray:
    """An echo-planar image loses its signal beside air."""
    for pocket in _AIR_POCKETS:
        image = local_dropout(image, center + np.array(pocket) / voxel, voxel, random, depth, (7, 15))
    return image


def ghosts(
    image: NDArray, random: Generator, strength: Range = (0.03, 0.18), shift: tuple[int, int] = (2, 14)
) -> NDArray:
    return image + random.uniform(*strength) * np.roll(image, random.integers(*shift), random.integers(3))


def ringing(image: NDArray, random: Generator, strength: Range = (0.2, 0.9)) -> NDArray:
    """Or a sharpening filter."""
    return image + random.uniform(*strength) * (image - blurred(image, 0.8))


def rician_noise(image: NDArray, sigma: float, random: Generator) -> NDArray:
    noise = np.float32(sigma) * random.standard_normal(image.size + 1000, np.float32)
    real, imaginary = noise[1000:].reshape(image.shape), noise[:-1000][::-1].reshape(image.shape)
    return np.sqrt((image + real) ** 2 + imaginary**2)


def ratio_noise(
    image: NDArray, outside: NDArray, voxel: float, random: Generator, silence: Range = (0.08, 0.2)
) -> NDArray:
    """An MP2RAGE is a ratio, which is noise where there is no signal."""
    noise = 0.55 + np.float32(0.3 / voxel) * random.standard_normal(image.shape, np.float32)
    return np.where(outside & (image < random.uniform(*silence)), noise, np.minimum(image, 1.25)).clip(0)


def signed_inversion(
    image: NDArray, fluid: float, random: Generator, silence: Range = (0.35, 0.9), air: Range = (0.35, 0.7)
) -> NDArray:
    """A phase-sensitive T1, counted from its darkest value: fluid is black, and air and bone are gray."""
    u = random.uniform
    matter = (blurred(image, u(0.5, 1.1)) / (u(*silence) * fluid + 1e-3)).clip(0, 1) ** 4
    empty = u(*air) + u(0.005, 0.04) * random.standard_normal(image.shape, np.float32)
    return (matter * (image - u(0, 0.8) * fluid) + (1 - matter) * empty).clip(0)


def motion(image: NDArray, random: Generator, lines: Range = (0.2, 0.7), shift: Range = (1, 5)) -> NDArray:
    """The head moves between some of the lines of k-space."""
    u, axis = random.uniform, random.integers(3)
    frequency = np.fft.fftfreq(image.shape[axis])
    moved = (random.random(len(frequency)) < u(*lines)) & (abs(frequency) > u(0.01, 0.04))
    phase = np.exp(2j * np.pi * frequency * moved * random.normal(0, u(*shift), len(frequency)))
    shaken = np.fft.ifft(np.fft.fft(image.swapaxes(axis, 2)) * phase).swapaxes(axis, 2)
    return np.ascontiguousarray(np.abs(shaken), np.float32)


def median_filter(image: NDArray, random: Generator, share: Range = (0.6, 1.4)) -> NDArray:
    """A denoiser that also wipes out what is thin. A share above 1 counts as 1."""
    return image + min(random.uniform(*share), 1) * (ndimage.median_filter(image, 3) - image)


def edge_preserving_filter(image: NDArray, random: Generator, noise: Range = (0.02, 0.12)) -> NDArray:
    """A denoiser that leaves flat patches with sharp edges, as non-local means and learned ones do."""
    return denoise(image, np.ones(image.shape, bool), np.ones(3), random.uniform(*noise))


def quantization(image: NDArray, random: Generator, step: Range = (0.01, 0.07)) -> NDArray:
    size = random.uniform(*step)
    return np.rint(image / size) * size


def gamma(image: NDArray, random: Generator, spread: float = 0.2, rare_spread: float = 0.45) -> NDArray:
    power = np.exp(random.normal(0, spread if random.uniform() < 0.85 else rare_spread))
    return image.clip(0) ** np.float32(power)


def saturation(image: NDArray, random: Generator, ceiling: Range = (1.1, 1.6)) -> NDArray:
    """Stored in eight bits, with the brightest clipped."""
    return np.minimum(image, random.uniform(*ceiling))
