"""Compiling kernels ahead of their use, in other processes, since Numba compiles on one core in each.

kernels.tsv lists each kernel that Python calls, with its arguments' types. tools/list_kernels.py writes it.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from softvox.errors import InputError
from softvox.portable import marker, portable_target
from softvox.threads import thread_count, thread_limit

LISTING = Path(__file__).with_name("kernels.tsv")
_MOST_PROCESSES, _MOST_HELPERS = 16, 5  # each needs a few hundred megabytes


class Listed(NamedTuple):
    use: str  # the first of the usual jobs that needs it, in the order that it does; or "other"
    name: str
    signature: str

    def prepare(self) -> None:
        resolve_name(self.name).prepare(self.signature)


def read_listing() -> list[Listed]:
    return [Listed(*line.split("\t")) for line in LISTING.read_text().splitlines()]


def _start(numbers: Sequence[int], count: int, **options: Any) -> list[subprocess.Popen]:
    """So many processes, which share out these lines of the listing."""
    shares = (map(str, numbers[turn::count]) for turn in range(count))
    return [subprocess.Popen([sys.executable, "-P", "-m", __name__, *share], **options) for share in shares]


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def compile_all(is_portable: bool) -> int:
    """Returns how many there are."""
    from softvox.jit.shelf import folders_for

    entries, environment = read_listing(), dict(os.environ)
    folders = [marker().parent] if is_portable else folders_for(__file__)
    if not any(map(_is_writable, folders)):
        raise InputError(
            f"cannot write to {folders[0]}", "run it as the install's owner, or set NUMBA_CACHE_DIR"
        )
    if is_portable:
        marker().touch()
    elif marker().exists():
        marker().unlink()
        environment = dict(environment.items() - portable_target().items())
    processes = _start(range(len(entries)), min(thread_count(), _MOST_PROCESSES), env=environment)
    if sum(process.wait() != 0 for process in processes):
        raise OSError("a process that was compiling has failed; try again with --threads 1")
    return len(entries)


@contextmanager
def compiling_ahead(threads: int | None, *uses: str) -> Iterator[None]:
    """A command's `thread_limit`. If it has to compile, its other cores compile what it will need last."""
    from softvox.jit import before_compiling

    def start() -> None:
        needed = [number for number, entry in enumerate(read_listing()) if entry.use in uses]
        _start(needed[::-1], helpers, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    with thread_limit(threads):
        helpers = min(thread_count() - 1, _MOST_HELPERS)
        before_compiling(start)
        yield


if __name__ == "__main__":
    gc.set_threshold(300_000)  # the compiler makes many objects and little garbage
    listing = read_listing()
    for number in sys.argv[1:]:
        listing[int(number)].prepare()
