"""Images of any size and scale to the one form that the network reads."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage

from softvox.cluster.cpu.points import unmasked
from softvox.errors import InputError

SIDE = 128

Slices = NDArray[np.uint8]  # prepared: (n, SIDE, SIDE)


def prepare(image: ArrayLike) -> NDArray[np.uint8]:
    """The square around the image's foreground, SIDE pixels wide, with its intensities spread over 0 to 255.

    Stored models were trained on this form, so a change here needs a new model format.
    """
    pixels = np.asarray(unmasked(image), dtype=np.float32)
    if pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4):
        pixels = pixels[..., :3].mean(axis=2)
    if pixels.ndim != 2 or pixels.size == 0:
        raise InputError(
            f"expected a sequence of images with rows and columns; one has the shape {pixels.shape}"
        )
    finite = np.isfinite(pixels)
    if not finite.all():
        pixels = np.where(finite, pixels, pixels[finite].min(initial=0))
    pixels = pixels - pixels.min()
    if not pixels.any():
        return np.zeros((SIDE, SIDE), np.uint8)

    foreground = _foreground(pixels)
    rows, columns = (np.flatnonzero(foreground.any(axis=axis)) for axis in (1, 0))
    white = np.percentile(pixels[foreground], 99.5)
    box = np.minimum(pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] / white, 1) * 255

    height, width = (max(1, round(SIDE * length / max(box.shape))) for length in box.shape)
    scaled = Image.fromarray(box.astype(np.float32)).resize((width, height), Image.Resampling.BICUBIC)
    square = np.zeros((SIDE, SIDE), np.uint8)
    top, left = (SIDE - height) // 2, (SIDE - width) // 2
    square[top : top + height, left : left + width] = np.clip(np.asarray(scaled).round(), 0, 255)
    return square


def prepare_all(images: Iterable[ArrayLike]) -> Slices:
    prepared = [prepare(image) for image in images]
    if not prepared:
        raise InputError("expected one or more images, got none")
    return np.stack(prepared)


def thumbnails(slices: Slices, side: int) -> NDArray[np.float32]:
    """The slices averaged down to `side`, a divisor of SIDE, with values from 0 to 1."""
    step = SIDE // side
    return slices.reshape(-1, side, step, side, step).mean(axis=(2, 4), dtype=np.float32) / np.float32(255)


def _foreground(pixels: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The bright regions, without specks and corner lettering. Padding does not move the threshold."""
    bright = pixels[pixels >= pixels.mean()]
    regions, _ = ndimage.label(pixels > 0.4 * np.median(bright[bright >= np.median(bright) / 2]))
    sizes = np.bincount(regions.ravel())
    sizes[0] = 0
    return (sizes >= 0.03 * sizes.max())[regions]
