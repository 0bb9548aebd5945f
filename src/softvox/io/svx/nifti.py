"""A NIfTI file as the codec's content and back, with every byte kept."""

from contextlib import suppress
from math import inf, prod
from pathlib import Path
from typing import IO

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from softvox.codec.container import MAX_CONTENT_BYTES, MAX_EXTRA_BYTES, Kind, is_storable
from softvox.codec.content import Content
from softvox.deflate import deflate_pieces
from softvox.errors import InputError

_LONGEST_HEADER = nib.Nifti2Header.sizeof_hdr
_PIECE = 1 << 24
_DAMAGE: tuple = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    OverflowError,
    HeaderDataError,
    WrapStructError,
    isal_zlib.error,
)


def _header(start: bytes) -> nib.Nifti1Header:
    for kind in (nib.Nifti1Header, nib.Nifti2Header):
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr], check=False)
            if header["magic"] == kind.single_magic:
                return header
    raise ValueError("it has no NIfTI header")


def _voxel_layout(header: nib.Nifti1Header) -> tuple[int, tuple[int, ...], np.dtype]:
    """Where the voxels start, their shape and their type."""
    offset = max(header.get_data_offset(), header.single_vox_offset)
    shape, dtype = tuple(map(int, header.get_data_shape())), header.get_data_dtype()
    if min(shape) < 0 or offset > MAX_EXTRA_BYTES:
        raise ValueError(f"its header claims the shape {shape} from byte {offset:,}")
    if is_storable(dtype) and dtype.char not in "gG":
        return offset, shape, dtype
    return offset, (shape[0] * dtype.itemsize, *shape[1:]), np.dtype(np.uint8)  # colors, and 128-bit floats


def _extend(data: bytearray, stream: IO[bytes], size: int) -> None:
    """Read until `data` has `size` bytes. Memory grows with what the file holds, not what it claims."""
    while len(data) < size and (piece := stream.read(min(size - len(data), _PIECE))):
        data += piece


def read_nifti_content(path: Path) -> Content:
    try:
        with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            data = bytearray(stream.read(_LONGEST_HEADER))
            offset, shape, dtype = _voxel_layout(_header(bytes(data)))
            end = offset + prod(shape) * dtype.itemsize
            if end - offset > MAX_CONTENT_BYTES:
                raise InputError(
                    f"expected at most {MAX_CONTENT_BYTES >> 30} GiB of voxels, but the header of {path} "
                    f"states {(end - offset) / 2**30:,.1f} GiB",
                    "split it into smaller files",
                )
            _extend(data, stream, end + MAX_EXTRA_BYTES + 1)
        if len(data) < end:
            raise EOFError(f"{len(data):,} of its {end:,} bytes are there")
        voxels = np.frombuffer(data, dtype, prod(shape), offset).reshape(shape, order="F")
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"cannot read {path}: permission denied") from error
    except _DAMAGE as error:
        raise InputError(
            f"expected a whole NIfTI file, but {path} is not ({error})", "copy or convert it again"
        ) from error
    return Content(voxels, Kind.NIFTI, bytes(data[:offset]), bytes(data[end:]))


def nifti_slope(content: Content) -> float:
    """How far a value moves when its stored number moves by one."""
    with suppress(*_DAMAGE):
        if 0 < (slope := abs(float(_header(content.before)["scl_slope"]))) < inf:
            return slope
    return 1.0


def nifti_image(content: Content) -> nib.Nifti1Image:
    """The image that nibabel would load from the restored file."""
    try:
        header = _header(content.before)
        if _voxel_layout(header) != (len(content.before), content.array.shape, content.array.dtype):
            raise ValueError("it disagrees with the voxels")
        kind = nib.Nifti2Image if isinstance(header, nib.Nifti2Header) else nib.Nifti1Image
        with nib.imageglobals.LoggingOutputSuppressor():
            return kind.from_bytes(b"".join(content.parts()))
    except _DAMAGE as error:
        raise InputError(
            f"expected a valid NIfTI header in the .svx file ({error})", "decompress and mend it"
        ) from error


def write_nifti_content(content: Content, file: IO[bytes], gzip: bool) -> None:
    pieces = (part[at : at + _PIECE] for part in content.parts() for at in range(0, len(part), _PIECE))
    file.writelines(deflate_pieces(pieces) if gzip else pieces)
