"""Compressing or restoring many files, side by side."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from softvox.api.compress import NIFTI_SUFFIXES, compress_file, holds_exactly, restore
from softvox.codec.content import check_options
from softvox.errors import InputError, as_flag
from softvox.io.atomic import check_outputs
from softvox.io.picture import PICTURE_SUFFIXES
from softvox.threads import thread_count, thread_map

Name = str | os.PathLike[str]
_log = logging.getLogger("softvox")
# A file's own steps share the cores only in part, so whole files are shared out; but each needs its memory.
_MOST_BYTES_TOGETHER = 2 << 30


@dataclass(frozen=True)
class Batch:
    """By their sources."""

    done: dict[Path, Path] = field(default_factory=dict)  # with their outputs
    failed: dict[Path, str] = field(default_factory=dict)  # with their causes
    passed_over: list[Path] = field(default_factory=list)  # a folder's other files
    lossy: list[Path] = field(default_factory=list)
    pictures: list[Path] = field(default_factory=list)  # of which only the pixels are kept
    larger: list[Path] = field(default_factory=list)  # whose .svx takes more space than they do


def _files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    for place, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(place, name) for name in sorted(names) if not name.startswith("."))
        yield from (Path(place, name) for name in folders if Path(place, name).is_symlink())


def _plan(sources: Sequence[Name], folder: Path, suffixes: tuple[str, ...], batch: Batch) -> dict[Path, Path]:
    """Each file's place in the output `folder`, without an extension."""
    places: dict[Path, Path] = {}
    for source in (
        Path(each).expanduser() for each in ([sources] if isinstance(sources, str | os.PathLike) else sources)
    ):
        if not source.exists():
            raise InputError(f"expected a file or a folder at {source}, but there is none")
        for path in _files_in(source) if source.is_dir() else [source]:
            suffix = next((each for each in suffixes if path.name.lower().endswith(each)), None)
            if suffix is None and path != source:
                batch.passed_over.append(path)
                continue
            within = path.parent.relative_to(source) if path != source else Path()
            place = folder / within / path.name[: -len(suffix or path.suffix) or None]
            if (rival := places.setdefault(place, path)).absolute() != path.absolute():
                raise InputError(
                    f"{rival} and {path} would both be written as {place}",
                    "give the folder that holds both, or rename one",
                )
    if not places:
        raise InputError(f"expected files that end in {', '.join(suffixes)}, but found none")
    check_outputs([folder / "any"])
    return {path: place for place, path in places.items()}


def _run(places: dict[Path, Path], convert: Callable[[Path, Path], Path], batch: Batch) -> Batch:
    finished = count(1)

    def run(source: Path, is_alone: bool = False) -> None:
        try:
            batch.done[source] = convert(source, places[source])
        except (InputError, OSError) as error:
            batch.failed[source] = error.worded(as_flag) if isinstance(error, InputError) else str(error)
        except MemoryError:
            if not is_alone:  # its neighbors may have taken the memory, so it gets a turn of its own
                return
            batch.failed[source] = "it is too large for this machine's memory"
        _log.info(
            "[%d/%d] %s: %s",
            next(finished),
            len(places),
            source,
            "done" if source in batch.done else "FAILED",
        )

    most = _MOST_BYTES_TOGETHER / thread_count() / 10  # a packed scan unpacks to about ten times its size
    small = dict.fromkeys(source for source in places if source.is_file() and source.stat().st_size < most)
    with threadpool_limits(1, "blas"):  # or one file's end would lift the codec's limit for the rest
        thread_map(run, small if len(small) >= thread_count() else ())
    for source in places:
        if source not in batch.done and source not in batch.failed:
            run(source, is_alone=True)
    return batch


def compress_files(sources: Sequence[Name], folder: Name, *, force: bool = False, **options: Any) -> Batch:
    """Compress files, and all scans and pictures below folders, into `folder`. One that fails stops no other.

    Parameters
    ----------
    sources, folder : the inputs, which are kept, and the output. A folder's layout is kept too.
    force, options : as for `compress_file`. An exact copy that is already there is not made again.

    Examples
    --------
    >>> compress_files(["study"], "archive").failed
    {}
    """
    check_options(**options)
    batch = Batch()

    def convert(source: Path, place: Path) -> Path:
        output = place.with_name(f"{place.name}.svx")
        if force or any(options.values()) or not holds_exactly(output, source):
            result = compress_file(source, output, force=force, **options)
            batch.lossy.extend([source] * bool(result.max_error))
            batch.pictures.extend([source] * result.is_picture)
        batch.larger.extend([source] * (output.stat().st_size > source.stat().st_size))
        return output

    return _run(
        _plan(sources, Path(folder).expanduser(), NIFTI_SUFFIXES + PICTURE_SUFFIXES, batch), convert, batch
    )


def decompress_files(sources: Sequence[Name], folder: Name, *, force: bool = False) -> Batch:
    """Restore .svx files, and all below folders, into `folder`: as .nii.gz, .png, .tif or .npy.

    Parameters
    ----------
    sources, folder : as for `compress_files`.
    force : as for `decompress_file`.

    Examples
    --------
    >>> [path.name for path in decompress_files(["T1w.svx"], "restored").done.values()]
    ['T1w.nii.gz']
    """
    batch = Batch()

    def convert(source: Path, place: Path) -> Path:
        result = restore(source, place, force=force, adds_suffix=True)
        batch.lossy.extend([source] * bool(result.max_error))
        batch.pictures.extend([source] * result.is_picture)
        return result.output

    return _run(
        _plan(sources, Path(folder).expanduser(), (".nii.gz.svx", ".nii.svx", ".svx"), batch), convert, batch
    )
