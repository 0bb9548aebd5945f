"""How large a table may be."""

from pathlib import Path

from softvox.errors import InputError

MAX_BYTES = 1 << 30
MAX_CELLS = 100_000_000


class NoRowsError(InputError):
    """The table is blank, or only a header."""


def check_size(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"expected a table of at most {limit:,} {unit}, but {path} has {size:,}", "split it")
