"""Telling whether a file has changed, also where DataLad has dropped its content."""

import os
import re
from contextlib import suppress
from pathlib import Path

_LONGEST_POINTER = 1024


def stamp(path: Path) -> list[int]:
    """Changes whenever the file's content may have, and costs no reading."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def placeholder(path: Path) -> str | None:
    """What stands in for content that is not here: a broken link's target, or an unlocked file's pointer."""
    with suppress(OSError):
        if not path.exists():
            return os.fspath(path.readlink())
        if path.stat().st_size < _LONGEST_POINTER and (text := path.read_bytes()).startswith(b"/annex/"):
            return os.fsdecode(text)
    return None


def is_dropped(path: Path, size: int) -> bool:
    """Whether the content is not here, and may be that of this size. git-annex's keys state the size."""
    stand_in = placeholder(path)
    return stand_in is not None and re.findall(r"-s(\d+)--", stand_in)[-1:] in ([], [str(size)])
