"""Writing a set of files so that a failure leaves nothing half-written."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from softvox.errors import InputError
from softvox.threads import thread_map


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse outputs that are inputs, folders, or below a file. Cheap, so call it before long work."""
    sources = [path for path in inputs if path.exists()]
    for output in outputs:
        if output.is_dir():
            raise InputError(
                f"expected to write the file {output}, but it is a folder; choose another output"
            )
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"the output {output} is also an input; choose another output")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"expected a folder at {folder}, but it is a file; choose another output")


@contextmanager
def staging(inputs: Iterable[Path] = ()) -> Iterator[Callable[[Path], Path]]:
    """Yield a function that gives the temporary path to write in place of a final one.

    The files take their final names, in order, only when the whole block has succeeded.
    """
    sources = list(inputs)
    staged: dict[Path, Path] = {}

    def stage(final: Path) -> Path:
        check_outputs([final], sources)
        final.parent.mkdir(parents=True, exist_ok=True)
        staged[final] = final.with_name(f".softvox-{os.urandom(8).hex()}.part")
        return staged[final]

    try:
        yield stage
        for final, temporary in staged.items():
            temporary.replace(final)
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, bytes], inputs: Iterable[Path] = ()) -> None:
    """Write all of the files or none."""
    with staging(inputs) as stage:
        for final, content in contents.items():
            stage(final).write_bytes(content)


def make_files(
    folder: str | os.PathLike[str],
    stem: str,
    makers: Mapping[str, Callable[[], bytes]],
    inputs: Iterable[Path],
) -> dict[str, Path]:
    """Make a file `stem_ending` for each ending, side by side, and write all or none. Returns the paths."""
    paths = {ending: Path(folder).expanduser() / f"{stem}_{ending}" for ending in makers}
    check_outputs(paths.values(), inputs)
    contents = thread_map(lambda make: make(), makers.values())
    write_files(dict(zip(paths.values(), contents, strict=True)))
    return paths
