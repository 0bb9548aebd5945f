"""Compressing a scan or a picture into a .svx file, and restoring it."""

import filecmp
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softvox.codec.container import Kind
from softvox.codec.content import Content, encode_content
from softvox.codec.loss import Loss
from softvox.errors import InputError
from softvox.io.atomic import check_outputs, publish, staging
from softvox.io.picture import PICTURE_SUFFIXES, encode_picture, picture_suffixes, read_picture
from softvox.io.svx.nifti import read_nifti_content, write_nifti_content
from softvox.io.svx.read import KIND_NAMES, read_svx

_NIFTI_SUFFIXES = (".nii.gz", ".nii")


@dataclass(frozen=True)
class Compression:
    size: int  # of the .svx file in bytes, weights and headers included
    source_size: int  # of the input file
    raw_size: int  # of its content, uncompressed
    voxels: int
    max_error: float  # the bound that the file states: 0 if lossless, infinite after the block mode
    loss: Loss | None  # what this run changed, if anything


def _read(path: Path) -> Content:
    name = path.name.lower()
    if not path.is_file():
        raise InputError(f"expected a file at {path}, but there is {'a folder' if path.is_dir() else 'none'}")
    if name.endswith(_NIFTI_SUFFIXES):
        return read_nifti_content(path)
    if name.endswith(PICTURE_SUFFIXES):
        return Content(read_picture(path), Kind.PICTURE)
    if name.endswith(".svx"):
        return read_svx(path)
    raise InputError(
        f"expected a .nii, .nii.gz, PNG, TIFF, JPEG or BMP file, got {path}", "convert it to one"
    )


def compress_file(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    max_error: float = 0,
    block_ratio: int | None = None,
    trainer: str | None = None,
) -> Compression:
    """Write `source` as the .svx file `output`, once it has been checked by decoding. `source` is kept.

    Parameters
    ----------
    source, output : a scan or a picture, and the .svx file to write.
    max_error, block_ratio, trainer : as for `softvox.codec.compress`.

    Examples
    --------
    >>> result = compress_file("T1w.nii.gz", "near.svx", max_error=2)
    >>> result.size < result.source_size
    True
    """
    source, output = Path(source).expanduser(), Path(output).expanduser()
    check_outputs([output], [source])
    if output.suffix.lower() != ".svx":
        raise InputError(f"expected an output that ends in .svx, got {output}", parameter="output")
    content = _read(source)
    result = encode_content(content, max_error, block_ratio, trainer)
    publish({output: result.data}, [source])
    return Compression(
        len(result.data),
        source.stat().st_size,
        content.size,
        content.array.size,
        result.max_error,
        result.loss,
    )


def decompress_file(source: str | os.PathLike[str], output: str | os.PathLike[str]) -> float:
    """Restore the .svx file `source` as `output`, and return the bound on its errors, 0 if it is lossless.

    Parameters
    ----------
    source : a .svx file.
    output : a .nii or .nii.gz for a scan, a .png or .tif for a picture, or a .npy for an array.

    Examples
    --------
    >>> max_error = decompress_file("T1w.svx", "restored.nii.gz")
    """
    source, output = Path(source).expanduser(), Path(output).expanduser()
    check_outputs([output], [source])
    content, name = read_svx(source), output.name.lower()
    suffixes = {
        Kind.ARRAY: (".npy",),
        Kind.NIFTI: _NIFTI_SUFFIXES,
        Kind.PICTURE: picture_suffixes(content.array),
    }
    suffix = next((suffix for suffix in suffixes[content.kind] if name.endswith(suffix)), None)
    if suffix is None:
        raise InputError(
            f"{source} holds {KIND_NAMES[content.kind]}, so expected an output that ends in "
            f"{' or '.join(suffixes[content.kind])}, got {output}",
            parameter="output",
        )
    with staging([source]) as stage:
        with (draft := stage(output)).open("wb") as file:
            if content.kind == Kind.NIFTI:
                write_nifti_content(content, file, gzip=suffix == ".nii.gz")
            elif content.kind == Kind.PICTURE:
                file.write(encode_picture(content.array, suffix))
            else:
                np.save(file, content.array)
        if content.max_error and output.exists() and not filecmp.cmp(draft, output, shallow=False):
            raise InputError(
                f"{source} is lossy and would replace {output}, which may be its original",
                "choose another name, or remove that file first",
            )
    return content.max_error
