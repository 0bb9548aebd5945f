"""What scanners and preprocessing do to an image."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import erf

from softvox.anatomy.layout import FLUID, KINDS
from training.synthesis.fields import along_axes, gaussian_weights, linear_weights, offsets, smooth_noise
from training.synthesis.paint import Canvas


def shade(canvas: Canvas, center: NDArray, voxel: float, random: Generator) -> None:
    """Texture within tissues, and the coils' bias field. `center` is the brain's, in voxels."""
    u, shape = random.uniform, canvas.image.shape
    texture = smooth_noise(random, shape, max(u(2, 5) / voxel, 1.5))
    canvas.image += canvas.swing * (texture + u(0.3, 1.2) * smooth_noise(random, shape, u(8, 20) / voxel))
    gain = abs(random.normal(0, 0.1)) * smooth_noise(random, shape, u(35, 80) / voxel)
    if u() < 0.25:  # bright in the middle at 7 T, or at the rim under a surface array
        radius = sum((offset * np.float32(voxel / 75)) ** 2 for offset in offsets(shape, center))
        gain += u(-0.6, 1.2) * (np.exp(-radius) - 0.5)
    canvas.image *= np.exp(gain)


def _spacing(contrast: str, random: Generator) -> NDArray:
    u, spacing = random.uniform, np.ones(3)
    if u() < {"t1": 0.12, "any": 0.25}.get(contrast, 0.6):
        spacing *= 1 if u() < 0.75 else u(1, 2)
        spacing[random.choice(3, p=[0.12, 0.18, 0.7])] = u(2, 4) if u() < 0.55 else u(4, 7)
    elif u() < 0.35:
        spacing *= u(1.2, 2.4) * u(0.92, 1.08, 3)
    return spacing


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


def acquire(canvas: Canvas, contrast: str, voxel: float, random: Generator) -> None:
    """Blur, thick slices, ghosts, noise and a bent scale."""
    u, image = random.uniform, canvas.image
    spacing, blur = _spacing(contrast, random), u(0.2, 0.5) if u() < 0.7 else u(0.4, 0.8)
    pairs = zip(image.shape, spacing / voxel, strict=True)
    there, back = map(list, zip(*(_slicing(*pair, blur, random) for pair in pairs), strict=True))
    if u() < 0.1:
        axis = random.integers(3)
        there[axis] = there[axis] + u(0.03, 0.18) * np.roll(there[axis], random.integers(2, 14), 1)
    image = along_axes(image, there)
    if u() < 0.15:  # a sharpening filter, or ringing
        soft = along_axes(image, [gaussian_weights(np.arange(side), side, 0.8) for side in image.shape])
        image += u(0.2, 0.9) * (image - soft)

    level = min(abs(random.normal(0, 0.04)), 0.12) / spacing.prod() ** 0.35 / voxel
    noise = random.standard_normal(image.size + 1000, np.float32)
    real, imaginary = noise[1000:].reshape(image.shape), noise[:-1000][::-1].reshape(image.shape)
    level *= 0.5 if contrast in ("t2", "flat t1") else 1
    image = np.sqrt((image + np.float32(level) * real) ** 2 + (np.float32(level) * imaginary) ** 2)
    if contrast == "t1" and u() < 0.06:  # MP2RAGE: where there is no signal, the ratio is noise
        silent = (along_axes(canvas.kinds > 0, there) < 0.3) & (image < u(0.08, 0.2))
        image = np.where(silent, 0.55 + np.float32(0.3 / voxel) * real, np.minimum(image, 1.25)).clip(0)
    if u() < 0.5:  # resampling mixes neighboring voxels' noise
        back = [gaussian_weights(np.arange(len(each)), len(each), u(0.3, 0.55)) @ each for each in back]
    image = along_axes(image, back)
    if u() < 0.6:
        image **= np.float32(np.exp(random.normal(0, 0.2 if u() < 0.85 else 0.45)))
    if u() < 0.1:  # stored in eight bits, with the brightest clipped
        image = np.minimum(image, u(1.1, 1.6))
    canvas.image = image


def shake(canvas: Canvas, random: Generator) -> None:
    """The head moves between some of the lines of k-space."""
    u, axis = random.uniform, random.integers(3)
    frequency = np.fft.fftfreq(canvas.image.shape[axis])
    moved = (random.random(len(frequency)) < u(0.2, 0.7)) & (abs(frequency) > u(0.01, 0.04))
    phase = np.exp(2j * np.pi * frequency * moved * random.normal(0, u(1, 5), len(frequency)))
    shaken = np.fft.ifft(np.fft.fft(canvas.image.swapaxes(axis, 2)) * phase).swapaxes(axis, 2)
    canvas.image = np.ascontiguousarray(np.abs(shaken), np.float32)


def _keep(canvas: Canvas, kept: NDArray) -> None:
    canvas.image *= kept
    canvas.kinds *= kept


def strip(canvas: Canvas, voxel: float, random: Generator) -> None:
    """Remove the skull as one tool or another would: tightly, loosely, or along the bone."""
    u, style = random.uniform, random.choice(4, p=[0.45, 0.3, 0.15, 0.1])
    brain = canvas.kinds > KINDS.index(FLUID)
    if style == 2:
        return _keep(canvas, canvas.kinds > 0)
    wobble = smooth_noise(random, brain.shape, u(8, 20) / voxel)
    margin = u(0.1, 1.6) + u(0, 0.5) * wobble if style != 1 else u(1.5, 7) * (1 + u(0, 0.4) * wobble)
    kept = (canvas.to_brain <= np.maximum(margin, 0)) | brain
    if style == 3:  # the sulci are taken too
        kept &= along_axes(brain, [gaussian_weights(np.arange(n), n, 1) for n in brain.shape]) > 0.3
    return _keep(canvas, kept)


def _heights(shape: tuple[int, ...], center: NDArray, random: Generator) -> NDArray:
    """Each voxel's distance from the center along a line that is near one of the axes."""
    line = np.eye(3)[random.choice(3, p=[0.15, 0.15, 0.7])] * random.choice([-1, 1]) + random.normal(
        0, 0.17, 3
    )
    x, y, z = (np.float32(step) * offset for step, offset in zip(line, offsets(shape, center), strict=True))
    return x + y + z


def crop(canvas: Canvas, center: NDArray, voxel: float, random: Generator) -> None:
    """End the field of view, or cut the face away."""
    u, shape = random.uniform, canvas.image.shape
    if u() < (0.03 if voxel == 1 else 0.16):  # only a slab was scanned, which the finder must still place
        return _keep(canvas, abs(_heights(shape, center, random) * voxel - u(-45, 55)) < u(12, 45))
    for _ in range(random.choice(4, p=[0.55, 0.25, 0.15, 0.05])):
        _keep(canvas, _heights(shape, center, random) * voxel < (u(55, 95) if u() < 0.8 else u(15, 60)))
