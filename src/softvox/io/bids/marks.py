"""A reviewer's marks, as the group's page saves them."""

from pathlib import Path

from softvox.errors import InputError
from softvox.io.bids.covariates import read_rows

MARKS = "group_marks.tsv"
GOOD, BAD = "good", "bad"


def read_marks(output: Path) -> dict[str, str]:
    """By each scan's path within the dataset."""
    path = output / MARKS
    if not path.is_file() or path.read_bytes().split() in ([], [b"scan", b"mark"]):
        return {}
    rows = read_rows(path)
    if not rows[0].keys() >= {"scan", "mark"}:
        raise InputError(
            f"expected the columns scan and mark in {path}, but it has {', '.join(rows[0])}",
            "save it from the group's page again",
        )
    for row in rows:
        if row["mark"].lower() not in (GOOD, BAD, ""):
            raise InputError(
                f"expected {GOOD} or {BAD} in {path}, but {row['scan']} is marked {row['mark']!r}"
            )
    return {row["scan"]: row["mark"].lower() for row in rows if row["mark"]}
