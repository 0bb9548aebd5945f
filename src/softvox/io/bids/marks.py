"""A reviewer's marks, as the group's page saves them. Each holds only for the file that was reviewed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from softvox.errors import InputError
from softvox.io.atomic import publish
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import ScanResults
from softvox.io.bids.record import Record
from softvox.io.bids.rows import Cells, read_rows, some_of
from softvox.io.bids.stamps import placeholder
from softvox.io.json_files import json_bytes, read_json
from softvox.io.outputs import digest
from softvox.io.table.limits import NoRowsError

MARKS = "group_marks.tsv"
GOOD, BAD = "good", "bad"
_COLUMNS = ("scan", "mark", "checksum")
_DIGITS = 16


def checksum_of(record: Record | None) -> str:
    """Of the scan that was run. The word in front keeps a spreadsheet from taking it for a number."""
    digits = record.provenance.digests.get("scan") if record else None
    return _checksum(digits) if digits else ""


def _checksum(digits: str) -> str:
    return f"sha256:{digits[:_DIGITS]}"


@dataclass(frozen=True)
class Marks:
    """By each scan's path within the dataset."""

    standing: dict[str, str] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)  # of the files that those were given to
    lapsed: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        said = f"Marks have lapsed, since these scans were replaced; review them again ({len(self.lapsed)})"
        return [f"{said}: {some_of(self.lapsed)}."] if self.lapsed else []


def _marked_rows(path: Path) -> dict[str, Cells]:
    if not path.is_file():
        return {}
    try:
        rows, found = read_rows(path, _COLUMNS), dict[str, Cells]()
    except NoRowsError:  # the page saves only a header where nothing is marked
        return {}
    if not rows[0].keys() >= {"scan", "mark"}:
        raise InputError(
            f"expected the columns scan and mark in {path}, but it has {', '.join(rows[0])}",
            "save it from the group's page again",
        )
    for row in (row for row in rows if row["mark"]):
        name, mark = row["scan"].replace("\\", "/"), row["mark"].lower()
        if mark not in (GOOD, BAD):
            raise InputError(f"expected {GOOD} or {BAD} in {path}, but {name} is marked {row['mark']!r}")
        if found.setdefault(name, row | {"mark": mark})["mark"] != mark:
            raise InputError(f"expected one mark for {name} in {path}, but it has both", "remove one row")
    return found


def _present_checksum(path: Path, record: Record | None) -> str:
    """Nothing, where the content is not at hand."""
    if record and record.provenance.looks_unchanged("scan", path):
        return checksum_of(record)
    with suppress(OSError):
        return "" if placeholder(path) else _checksum(digest(path))
    return ""


def read_marks(dataset: Path, output: Path, scans: Iterable[BidsScan], *, remember: bool = False) -> Marks:
    """A row with no checksum is taken to be of the file whose results lay there when the row was first seen.

    A run that may replace those results must `remember` which file that was.
    """
    rows, lapsed = _marked_rows(output / MARKS), []
    checksums = {name: row.get("checksum", "").lower() for name, row in rows.items()}
    for scan in scans:
        results, row = ScanResults(output, scan), rows.get(scan.name)
        note = results.path("").with_name(f".{scan.stem}_mark.json")
        if row is None:
            if remember and note.exists():
                note.unlink(missing_ok=True)
            continue
        record = results.read_record()
        present = _present_checksum(dataset / scan.name, record)
        if not checksums[scan.name]:
            noted = read_json(note).get(row["mark"])
            checksums[scan.name] = noted or checksum_of(record) or present
            if remember and not noted and checksums[scan.name]:
                publish({note: json_bytes({row["mark"]: checksums[scan.name]})}, scan.stem)
        if present and present != checksums[scan.name]:
            lapsed.append(scan.name)
    standing = {name: row["mark"] for name, row in rows.items() if name not in lapsed}
    return Marks(standing, {name: checksums[name] for name in standing}, lapsed)
