"""Compressing arrays into .svx data and back. docs/compression.md describes the modes."""

import numpy as np
from numpy.typing import ArrayLike

from softvox.codec.content import Content, decode_content, encode_content

__all__ = ["compress", "decompress"]


def compress(
    array: ArrayLike, *, max_error: float = 0, block_ratio: int | None = None, trainer: str | None = None
) -> bytes:
    """The bytes of a .svx file that holds `array`, checked by decoding them.

    Parameters
    ----------
    array : numbers or booleans, with axes as nibabel gives them: (x, y), (x, y, z) or (x, y, z, t).
    max_error : how far each value may move. By default every bit is kept.
    block_ratio : 4 or 8, for the lossy block mode instead.
    trainer : the block mode's training: "backprop" (the default), "gsa" or "pso".

    Examples
    --------
    >>> import numpy as np
    >>> len(compress(np.zeros((64, 64, 64), np.int16))) < 2000
    True
    """
    return encode_content(Content(np.asarray(array)), max_error, block_ratio, trainer).data


def decompress(data: bytes) -> np.ndarray:
    """The array in a .svx file's bytes, with its shape and data type.

    A scan's values come as stored, unscaled. Raises `InputError` if the data is damaged.

    Parameters
    ----------
    data : the bytes that `compress` gave, or those of a .svx file.

    Examples
    --------
    >>> from softvox.codec import compress
    >>> decompress(compress([[1, 2], [3, 4]])).tolist()
    [[1, 2], [3, 4]]
    """
    return decode_content(data).array
