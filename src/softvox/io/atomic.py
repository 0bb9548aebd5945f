"""How files reach the disk: a set at a time, all of them or none. `outputs.py` says what may be replaced."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeAlias

from softvox.errors import InputError
from softvox.threads import thread_map

Content: TypeAlias = bytes | Callable[[], bytes]
WRITER = "softvox"


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse outputs that are inputs, folders, or below a file. Cheap, so call it before long work."""
    sources = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.exists() and not output.is_file():
            kind = "folder" if output.is_dir() else "device or a pipe"
            raise InputError(
                f"expected to write the file {output}, but it is a {kind}", "choose another output"
            )
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"the output {output} is also an input", "choose another output")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"expected a folder at {folder}, but it is a file", "choose another output")


def check_not_held(paths: Iterable[Path]) -> None:
    """Windows cannot replace a file that a program has open, which would leave a set half replaced."""
    for path in filter(os.path.lexists, paths):
        try:
            path.replace(path)  # changes nothing, but needs the same access
        except PermissionError as error:
            raise InputError(
                f"cannot replace {path}: it is open in another program, or protected",
                "close it and run again",
            ) from error


def _shared_mode(paths: Iterable[Path]) -> int:
    """The mode for a new file that shuts out the group, or others, if any of these files does."""
    mode = 0o666
    for path in paths:
        with suppress(OSError):
            allowed = path.stat().st_mode
            mode &= ~(0 if allowed & stat.S_IRGRP else stat.S_IRWXG)
            mode &= ~(0 if allowed & stat.S_IROTH else stat.S_IRWXO)
    return mode


class Drafts:
    """Hidden files that take their final names, in order, on `commit`, and are otherwise removed.

    They bear the name of their `writer` and a `tag`, by which `sweep` finds them, and are as private as
    the `inputs`.
    """

    def __init__(self, inputs: Iterable[Path] = (), writer: str = WRITER, tag: str = "") -> None:
        self._mode, self._start = _shared_mode(inputs), f".{writer}-{tag}"
        self.staged: dict[Path, Path] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for draft in self.staged.values():
            draft.unlink(missing_ok=True)

    def stage(self, final: Path) -> Path:
        """The path to write in place of `final`."""
        final.parent.mkdir(parents=True, exist_ok=True)
        draft = self.staged[final] = final.with_name(f"{self._start}{os.urandom(8).hex()}.part")
        draft.touch(self._mode & _shared_mode([final]))
        return draft

    def commit(self) -> None:
        for final, draft in self.staged.items():
            draft.replace(final)


def make(contents: Mapping[Path, Content]) -> dict[Path, bytes]:
    """Contents that are given as functions are made side by side."""
    made = thread_map(lambda content: content() if callable(content) else content, contents.values())
    return dict(zip(contents, made, strict=True))


def publish(contents: Mapping[Path, Content], writer: str = WRITER) -> None:
    """Write all of the files or none, over whatever is there: for softvox's bookkeeping, not for results."""
    check_outputs(contents)
    with Drafts(writer=writer) as drafts:
        for final, content in make(contents).items():
            drafts.stage(final).write_bytes(content)
        drafts.commit()


def sweep(folder: Path, writer: str = WRITER, spare_seconds: float | None = None, tag: str = "") -> None:
    """Remove the drafts that a killed `writer` has left, except any younger than `spare_seconds`.

    Those with this `tag` go at any age.
    """
    for draft in folder.glob(".*.part"):
        if draft.name.rpartition("-")[0] == f".{writer}":
            with suppress(OSError):  # a job beside this one may have finished or swept it
                is_tagged = tag and draft.name.startswith(f".{writer}-{tag}")
                if is_tagged or spare_seconds is None or time.time() - draft.stat().st_mtime > spare_seconds:
                    draft.unlink()
