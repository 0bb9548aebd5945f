"""One slice from a PNG, JPEG, TIFF, DICOM or .svx file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from softvox.errors import InputError
from softvox.io.dicom import is_dicom
from softvox.io.picture import as_shown, open_picture

MAX_PIXELS = 8192 * 8192


class Slice(NamedTuple):
    pixels: np.ndarray
    patient: str = ""  # DICOM's PatientID: for splitting only, never for output


def read_slice(path: Path) -> Slice:
    """Gray pixels at their full depth. An `InputError` says why not, without the file's name."""
    if not path.is_file():
        raise InputError("no such file")
    try:
        if path.suffix.lower() == ".svx":
            return _read_compressed(path)
        return _read_dicom(path) if is_dicom(path) else _read_picture(path)
    except (InputError, MemoryError):
        raise
    except PermissionError:
        raise InputError("no permission to read it") from None
    except UnidentifiedImageError:
        raise InputError("not a PNG, JPEG, TIFF or DICOM image") from None
    except Image.DecompressionBombError:
        raise InputError(f"more than {MAX_PIXELS:,} pixels") from None
    except Exception:  # Decoders raise anything, and their messages may quote a patient's header.
        raise InputError("cut off or damaged") from None


def _check_shape(width: int, height: int, frames: int) -> None:
    if frames > 1:
        raise InputError(f"it holds {frames} frames", "save each slice as a file")
    if width * height > MAX_PIXELS:
        raise InputError(f"more than {MAX_PIXELS:,} pixels")


def _read_picture(path: Path) -> Slice:
    with open_picture(path, ("PNG", "JPEG", "TIFF")) as picture:
        _check_shape(*picture.size, getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1)
        return _gray(as_shown(picture, "it"))


def _read_compressed(path: Path) -> Slice:
    from softvox.io.svx.read import load_svx_picture

    return _gray(Image.fromarray(load_svx_picture(path)))


def _gray(picture: Image.Image) -> Slice:
    # Converting to "L" would clip 16-bit and floating-point values at 255.
    return Slice(np.asarray(picture if picture.mode.startswith(("I", "F")) else picture.convert("L")))


def _read_dicom(path: Path) -> Slice:
    import pydicom

    dataset = pydicom.dcmread(path, force=True)
    if "PixelData" not in dataset:
        raise InputError("a DICOM file with no image, or cut off")
    _check_shape(dataset.Columns, dataset.Rows, int(dataset.get("NumberOfFrames") or 1))
    syntax = dataset.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian).value
    try:
        stored = dataset.pixel_array
    except RuntimeError:  # pydicom's word for having no decoder that copes
        raise InputError(
            f"cannot decode its {syntax.name}", "run pip install 'pylibjpeg[all]', or export it uncompressed"
        ) from None
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = pydicom.pixels.apply_color_lut(stored, dataset)[..., :3].astype(np.float32)
    else:
        pixels = pydicom.pixels.apply_modality_lut(stored, dataset).astype(np.float32)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = -pixels
    return Slice(pixels.mean(axis=2) if pixels.ndim == 3 else pixels, str(dataset.get("PatientID") or ""))
