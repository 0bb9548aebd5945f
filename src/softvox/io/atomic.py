"""The one way that outputs reach the disk: a set of files at a time, all of them or none."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from softvox.errors import InputError
from softvox.threads import thread_map

Content: TypeAlias = bytes | Callable[[], bytes]
_WRITER = "softvox"


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse outputs that are inputs, folders, or below a file. Cheap, so call it before long work."""
    sources = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.is_dir():
            raise InputError(
                f"expected to write the file {output}, but it is a folder", "choose another output"
            )
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"the output {output} is also an input", "choose another output")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"expected a folder at {folder}, but it is a file", "choose another output")


@contextmanager
def staging(inputs: Iterable[Path] = (), writer: str = _WRITER) -> Iterator[Callable[[Path], Path]]:
    """Yield a function that gives the temporary path to write in place of a final one.

    The files take their final names, in order, only when the whole block has succeeded.
    Until then they are hidden drafts that bear the name of their `writer`, by which `sweep` finds them.
    """
    sources = list(inputs)
    staged: dict[Path, Path] = {}

    def stage(final: Path) -> Path:
        check_outputs([final], sources)
        final.parent.mkdir(parents=True, exist_ok=True)
        staged[final] = final.with_name(f".{writer}-{os.urandom(8).hex()}.part")
        return staged[final]

    try:
        yield stage
        for final, temporary in staged.items():
            temporary.replace(final)
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)


def publish(contents: Mapping[Path, Content], inputs: Iterable[Path] = (), writer: str = _WRITER) -> None:
    """Write all of the files or none. Contents that are given as functions are made first, side by side."""
    inputs = list(inputs)
    check_outputs(contents, inputs)
    made = thread_map(lambda content: content() if callable(content) else content, contents.values())
    with staging(inputs, writer) as stage:
        for final, content in zip(contents, made, strict=True):
            stage(final).write_bytes(content)


def sweep(folder: Path, writer: str = _WRITER, spare_seconds: float | None = None) -> None:
    """Remove the drafts that a killed `writer` has left, except any younger than `spare_seconds`."""
    for draft in folder.glob(".*.part"):
        if draft.name.rpartition("-")[0] == f".{writer}":
            with suppress(OSError):  # a job beside this one may have finished or swept it
                if spare_seconds is None or time.time() - draft.stat().st_mtime > spare_seconds:
                    draft.unlink()
