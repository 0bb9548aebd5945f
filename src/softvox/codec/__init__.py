"""Compressing arrays into .svx data and back. docs/compression.md describes the modes."""

import numpy as np
from numpy.typing import ArrayLike

from softvox.codec.content import Content, decode_content, encode_content

__all__ = ["compress", "decompress"]


def compress(
    array: ArrayLike, *, max_error: float = 0, block_ratio: int | None = None, trainer: str | None = None
) -> bytes:
    """The bytes of a .svx file that holds `array`, checked by decoding them.

    Axes are taken as nibabel gives them: (x, y), (x, y, z) or (x, y, z, t). By default every bit is kept.
    `max_error` lets each value move by at most that much. `block_ratio`, 4 or 8, picks the lossy block
    mode instead, and `trainer` its training: backprop (the default), gsa or pso.
    """
    return encode_content(Content(np.asarray(array)), max_error, block_ratio, trainer).data


def decompress(data: bytes) -> np.ndarray:
    """The array in a .svx file's bytes, with its shape and data type.

    A scan's values come as stored, unscaled. Raises `InputError` if the data is damaged.
    """
    return decode_content(data).array
