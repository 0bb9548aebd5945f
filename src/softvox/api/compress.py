"""Compressing a scan or a picture into a .svx file, and restoring it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softvox.codec.container import Header, Kind
from softvox.codec.content import Content, encode_content
from softvox.codec.loss import Loss
from softvox.errors import InputError
from softvox.io.atomic import check_outputs
from softvox.io.outputs import Outputs, fingerprint, refusal
from softvox.io.picture import PICTURE_SUFFIXES, encode_picture, picture_suffixes, read_picture
from softvox.io.svx.nifti import nifti_slope, read_nifti_content, write_nifti_content
from softvox.io.svx.read import KIND_NAMES, read_svx, read_svx_header

NIFTI_SUFFIXES = (".nii.gz", ".nii")


@dataclass(frozen=True)
class Compression:
    size: int  # of the .svx file in bytes, weights and headers included
    source_size: int  # of the input file
    raw_size: int  # of its content, uncompressed
    voxels: int
    max_error: float  # the bound that the file states: 0 if lossless, infinite after the block mode
    loss: Loss | None  # what this run changed, if anything
    slope: float  # a scan's scl_slope, which turns errors in stored units into errors in its values
    is_picture: bool  # of which only the pixels are kept


@dataclass(frozen=True)
class Restoration:
    output: Path
    max_error: float  # these three as for a Compression
    slope: float
    is_picture: bool


def _slope(content: Content) -> float:
    return nifti_slope(content) if content.kind == Kind.NIFTI else 1.0


def _read(path: Path) -> Content:
    name = path.name.lower()
    if not path.is_file():
        raise InputError(f"expected a file at {path}, but there is {'a folder' if path.is_dir() else 'none'}")
    if name.endswith(NIFTI_SUFFIXES):
        return read_nifti_content(path)
    if name.endswith(PICTURE_SUFFIXES):
        return Content(read_picture(path), Kind.PICTURE)
    if name.endswith(".svx"):
        return read_svx(path)
    raise InputError(
        f"expected a .nii, .nii.gz, PNG, TIFF, JPEG or BMP file, got {path}", "convert it to one"
    )


def _earlier_header(path: Path) -> Header | None:
    with suppress(InputError):
        return read_svx_header(path)
    return None


def _holds(path: Path, content: Content) -> bool:
    """Whether the file has these very voxels or pixels, however it is packed."""
    try:
        there = _read(path) if content.kind != Kind.ARRAY else Content(np.load(path, mmap_mode="r"))
    except (ValueError, OSError, EOFError):
        return False
    forms = {(each.array.shape, each.array.dtype, each.digest) for each in (there, content)}
    return len(forms) == 1


def holds_exactly(packed: Path, source: Path) -> bool:
    header = _earlier_header(packed)
    return header is not None and header.digest == _read(source).digest


def compress_file(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    max_error: float = 0,
    block_ratio: int | None = None,
    trainer: str | None = None,
    force: bool = False,
) -> Compression:
    """Write `source` as the .svx file `output`, once it has been checked by decoding. `source` is kept.

    Parameters
    ----------
    source, output : a scan or a picture, and the .svx file to write.
    max_error, block_ratio, trainer : as for `softvox.codec.compress`.
    force : replace a file that holds something else, or a lossless file with a lossy one.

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
    digest, earlier = content.digest, _earlier_header(output)
    # A .svx file states the digest of what it decodes to, so an exact copy needs no record.
    is_copy = earlier is not None and earlier.digest == digest
    is_lossy = bool(max_error or block_ratio or content.max_error)
    if earlier and not earlier.max_error and is_lossy and not force:
        raise refusal(f"{output} is lossless, and this would put a lossy file in its place")
    outputs = Outputs([output], fingerprint(digest), [source], force or is_copy)
    outputs.check()
    result = encode_content(content, max_error, block_ratio, trainer)
    outputs.write({output: result.data}, recorded=result.loss is not None)
    return Compression(
        len(result.data),
        source.stat().st_size,
        content.size,
        content.array.size,
        result.max_error,
        result.loss,
        _slope(content),
        content.kind == Kind.PICTURE,
    )


def decompress_file(
    source: str | os.PathLike[str], output: str | os.PathLike[str], *, force: bool = False
) -> float:
    """Restore the .svx file `source` as `output`, and return the bound on its errors, 0 if it is lossless.

    Parameters
    ----------
    source : a .svx file.
    output : a .nii or .nii.gz for a scan, a .png or .tif for a picture, or a .npy for an array.
    force : replace a file that holds something else. One that holds the same is left as it is.

    Examples
    --------
    >>> max_error = decompress_file("T1w.svx", "restored.nii.gz")
    """
    return restore(source, output, force=force).max_error


def restore(
    source: str | os.PathLike[str], output: str | os.PathLike[str], *, force: bool, adds_suffix: bool = False
) -> Restoration:
    """`decompress_file`, with all that the command reports. It may add the suffix that the content needs."""
    source, output = Path(source).expanduser(), Path(output).expanduser()
    check_outputs([] if adds_suffix else [output], [source])
    content = read_svx(source)
    suffixes = {
        Kind.ARRAY: (".npy",),
        Kind.NIFTI: NIFTI_SUFFIXES,
        Kind.PICTURE: picture_suffixes(content.array),
    }
    output = output.with_name(output.name + suffixes[content.kind][0]) if adds_suffix else output
    suffix = next((suffix for suffix in suffixes[content.kind] if output.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(
            f"{source} holds {KIND_NAMES[content.kind]}, so expected an output that ends in "
            f"{' or '.join(suffixes[content.kind])}, got {output}",
            parameter="output",
        )
    if force or not _holds(output, content):
        outputs = Outputs([output], "", [source], force)
        outputs.check()
        with outputs.staging(recorded=False) as stage, stage(output).open("wb") as file:
            if content.kind == Kind.NIFTI:
                write_nifti_content(content, file, gzip=suffix == ".nii.gz")
            elif content.kind == Kind.PICTURE:
                file.write(encode_picture(content.array, suffix))
            else:
                np.save(file, content.array)
    return Restoration(output, content.max_error, _slope(content), content.kind == Kind.PICTURE)
