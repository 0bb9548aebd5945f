"""Pictures as arrays of (row, column) or (row, column, channel), with every pixel exact."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from softvox.errors import InputError

_READ_FORMATS = ("PNG", "TIFF", "JPEG", "BMP")
_WRITE_FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF"}
_KEPT_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B")
_TIFF_BITS_PER_SAMPLE = 258
_TIFF_PHOTOMETRIC = 262
_TIFF_SAMPLE_FORMAT = 339
_WHITE_IS_ZERO = 0
PICTURE_SUFFIXES = (*_WRITE_FORMATS, ".jpg", ".jpeg", ".bmp")


def _loses_depth(picture: Image.Image) -> bool:
    """Pillow reads 16-bit color as 8-bit, and says nothing."""
    bits = getattr(picture, "tag_v2", {}).get(_TIFF_BITS_PER_SAMPLE, 8)
    is_deep = np.max(bits) > 8 or (picture.format == "PNG" and ";16" in str(picture.tile[0].args))  # type: ignore[attr-defined]
    return is_deep and len(picture.getbands()) > 1


def _changes_sign(picture: Image.Image) -> bool:
    """Pillow reads a TIFF's int8 as uint8, and its uint32 as int32."""
    if not isinstance(picture, TiffImageFile):
        return False
    is_signed = 2 in picture.tag_v2.get(_TIFF_SAMPLE_FORMAT, ())
    if picture.mode == "L":
        return is_signed and np.asarray(picture).max() > 127
    return picture.mode == "I" and not is_signed and np.asarray(picture).min() < 0


@contextmanager
def open_picture(path: Path, formats: tuple[str, ...] = _READ_FORMATS) -> Iterator[Image.Image]:
    # Given a path, Pillow maps an uncompressed TIFF into memory, and scrambles one that lies on its side.
    with path.open("rb") as file, Image.open(file, formats=formats) as picture:
        yield picture


def as_shown(picture: Image.Image, name: object) -> Image.Image:
    """The picture as a viewer shows it, upright and with white high. One that Pillow alters is refused."""
    if _loses_depth(picture):
        raise InputError(
            f"expected gray or 8-bit color, but {name} has deeper color", "save each channel apart, as gray"
        )
    if _changes_sign(picture):
        raise InputError(
            f"expected values that fit uint8, 16 bits or int32, but {name} holds negative 8-bit or very "
            "large 32-bit ones",
            "convert it to NIfTI",
        )
    is_inverted = getattr(picture, "tag_v2", {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
    upright = ImageOps.exif_transpose(picture)
    if is_inverted and upright.mode not in ("1", "L"):  # Pillow inverts only those
        pixels = np.asarray(upright)
        return Image.fromarray(-pixels if upright.mode == "F" else ~pixels)
    return upright


def _pixels(picture: Image.Image, path: Path) -> np.ndarray:
    if getattr(picture, "n_frames", 1) > 1:
        raise InputError(f"expected one picture, but {path} has several frames", "convert it to NIfTI")
    picture = as_shown(picture, path)
    if picture.mode in ("P", "PA", "L", "RGB") and picture.has_transparency_data:
        picture = picture.convert("LA" if picture.mode == "L" else "RGBA")
    elif picture.mode == "P":
        picture = picture.convert("RGB")
    if picture.mode not in _KEPT_MODES:
        raise InputError(f"expected a gray or RGB picture, but {path} is {picture.mode}", "convert it")
    pixels = np.asarray(picture)
    return pixels.view(np.uint8) != 0 if pixels.dtype == bool else pixels  # Pillow's True is the byte 255


def read_picture(path: Path) -> np.ndarray:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with open_picture(path) as picture:
                return _pixels(picture, path)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large: {error}") from error
    except UnidentifiedImageError as error:
        raise InputError(f"cannot read {path}: it is damaged, or not a picture that Pillow reads") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(f"cannot read {path}: it is damaged or not a picture ({error})") from error


def picture_suffixes(pixels: np.ndarray) -> tuple[str, ...]:
    """The endings of the formats that hold these pixels exactly."""
    return tuple(suffix for suffix in _WRITE_FORMATS if suffix != ".png" or pixels.itemsize <= 2)


def is_picture(pixels: np.ndarray) -> bool:
    """Whether `read_picture` could have given this array."""
    if pixels.ndim == 3:
        return pixels.size > 0 and pixels.dtype == np.uint8 and 2 <= pixels.shape[2] <= 4
    return pixels.size > 0 and pixels.ndim == 2 and pixels.dtype.str[1:] in ("b1", "u1", "u2", "i4", "f4")


def encode_picture(pixels: np.ndarray, suffix: str) -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(file, _WRITE_FORMATS[suffix])
    return file.getvalue()
