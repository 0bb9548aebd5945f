"""Reading .svx files."""

from pathlib import Path

import nibabel as nib
import numpy as np

from softvox.codec.container import MAGIC, Header, Kind, unseal
from softvox.codec.content import Content, decode_content
from softvox.errors import InputError
from softvox.io.picture import is_picture
from softvox.io.svx.nifti import nifti_image, nifti_slope

KIND_NAMES = {Kind.ARRAY: "an array", Kind.NIFTI: "a scan", Kind.PICTURE: "a picture"}


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb", buffering=0) as file:
            data = file.read(len(MAGIC))
            if data == MAGIC:  # or else a large file of another kind would be read only to be refused
                data += file.readall()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    return data


def read_svx_header(path: Path) -> Header:
    """The header of an intact file, which is not decoded."""
    return unseal(_read_bytes(path))[0]


def read_svx(path: Path) -> Content:
    data = _read_bytes(path)
    try:
        content = decode_content(data)
    except InputError as error:
        raise error.about(str(path)) from error
    if content.kind == Kind.PICTURE and not is_picture(content.array):
        raise InputError(f"{path} claims to hold a picture, but does not", "restore it from a backup")
    return content


def load_svx_image(path: Path) -> nib.Nifti1Image:
    """The scan in a .svx file, as nibabel would load the NIfTI that went into it.

    Parameters
    ----------
    path : a .svx file that holds a scan.

    Examples
    --------
    >>> from pathlib import Path
    >>> load_svx_image(Path("T1w.svx")).ndim
    3
    """
    return load_svx_scan(path)[0]


def load_svx_scan(path: Path) -> tuple[nib.Nifti1Image, float]:
    """The image, and how far compression may have moved its values: infinitely, in the block mode."""
    content = read_svx(path)
    if content.kind != Kind.NIFTI:
        raise InputError(
            f"expected a scan, but {path} holds {KIND_NAMES[content.kind]}", "compress a NIfTI file"
        )
    return nifti_image(content), content.max_error * nifti_slope(content)


def load_svx_picture(path: Path) -> np.ndarray:
    """The picture in a .svx file, upright, as (row, column) or (row, column, channel)."""
    content = read_svx(path)
    if content.kind == Kind.NIFTI or not is_picture(content.array):
        raise InputError(f"expected a 2-D picture, but {path} holds {KIND_NAMES[content.kind]}")
    return np.ascontiguousarray(content.array)
