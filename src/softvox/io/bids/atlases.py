"""A study's own copies of its user's atlas, which later runs and a cluster's workers read.

Each is named by its content, so a changed atlas is another one, and no record holds the user's path.
"""

from collections.abc import Sequence
from pathlib import Path

from softvox.errors import InputError, Option
from softvox.io.outputs import Outputs, file_fingerprint

_FOLDER = "sourcedata/atlases"


def _is_sound(copy: Path) -> bool:
    return copy.is_file() and copy.name.startswith(file_fingerprint(copy))


def keep_copies(output: Path, files: Sequence[Path]) -> list[str]:
    """Of the left and the right file, or of none. Returns their paths within the output."""
    names = []
    for path, side in zip(files, "LR", strict=False):
        extension = "label.gii" if path.suffix.lower() == ".gii" else "annot"
        names.append(f"{_FOLDER}/{file_fingerprint(path)}_hemi-{side}.{extension}")
        if not _is_sound(copy := output / names[-1]):
            Outputs([copy], "", [path], force=True).write({copy: path.read_bytes()}, recorded=False)
    return names


def check_copies(output: Path, names: Sequence[str]) -> None:
    for name in names:
        if not _is_sound(output / name):
            raise InputError(
                f"expected the copy of its atlas at {name}, but that is missing or edited",
                ("give ", Option("atlas"), " again"),
                parameter="atlas",
            )
