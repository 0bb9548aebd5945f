"""A reviewer's marks, as the group's page saves them. Each holds only for the file that was reviewed."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from softvox.errors import InputError
from softvox.io.atomic import publish
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import ScanResults
from softvox.io.bids.record import Record
from softvox.io.bids.rows import naming, read_rows
from softvox.io.bids.stamps import placeholder
from softvox.io.json_files import json_bytes, read_json
from softvox.io.outputs import digest
from softvox.io.table.limits import NoRowsError

GOOD, BAD = "good", "bad"
_FILES = "group_marks*.tsv"  # a browser numbers the second one that it saves
_COLUMNS = ("scan", "mark", "checksum", "time")
_DIGITS = 16


def checksum_of(record: Record | None) -> str:
    """Of the scan that was run. The word in front keeps a spreadsheet from taking it for a number."""
    digits = record.provenance.digests.get("scan") if record else None
    return _checksum(digits) if digits else ""


def _checksum(digits: str) -> str:
    return f"sha256:{digits[:_DIGITS]}"


class Mark(NamedTuple):
    word: str  # "" where one was taken back
    checksum: str  # of the file that it was given to
    time: str  # as a browser writes it, so that the later one sorts last; "" if unknown


@dataclass(frozen=True)
class Marks:
    """By each scan's path within the dataset."""

    latest: dict[str, Mark]  # without the lapsed
    lapsed: list[str]
    disputed: list[str]  # by two of the files
    files: list[str]

    @cached_property
    def standing(self) -> dict[str, str]:
        return {name: mark.word for name, mark in self.latest.items() if mark.word}

    @property
    def warnings(self) -> list[str]:
        return [
            *naming("Marks have lapsed, since these scans were replaced; review them again", self.lapsed),
            *naming("The files of marks disagree on these scans, so the latest mark holds", self.disputed),
        ]


def _time(cell: str) -> str:
    with suppress(ValueError, OverflowError):
        return f"{datetime.fromisoformat(cell).astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"
    return ""


def _read_file(path: Path) -> dict[str, Mark]:
    try:
        rows, found = read_rows(path, _COLUMNS), dict[str, Mark]()
    except NoRowsError:  # the page saves only a header where nothing is marked
        return {}
    if not rows[0].keys() >= {"scan", "mark"}:
        raise InputError(
            f"expected the columns scan and mark in {path}, but it has {', '.join(rows[0])}",
            "save it from the group's page again",
        )
    for row in sorted(rows, key=lambda row: not row["mark"]):
        name = row["scan"].replace("\\", "/")
        mark = Mark(row["mark"].lower(), row.get("checksum", "").lower(), _time(row.get("time", "")))
        if not mark.word:
            if mark.time:  # or it is only a row that was left blank
                found.setdefault(name, mark)
        elif mark.word not in (GOOD, BAD):
            raise InputError(f"expected {GOOD} or {BAD} in {path}, but {name} is marked {row['mark']!r}")
        elif found.setdefault(name, mark).word != mark.word:
            raise InputError(f"expected one mark for {name} in {path}, but it has both", "remove one row")
    return found


def _present_checksum(path: Path, record: Record | None) -> str:
    """Nothing, where the content is not at hand."""
    if record and record.provenance.looks_unchanged("scan", path):
        return checksum_of(record)
    with suppress(OSError):
        return "" if placeholder(path) else _checksum(digest(path))
    return ""


def _note(results: ScanResults) -> Path:
    return results.path("").with_name(f".{results.scan.stem}_mark.json")


def _of_present_file(path: Path, results: ScanResults, marks: list[Mark], remember: bool) -> list[Mark]:
    record = results.read_record()
    present = _present_checksum(path, record)
    if unstated := {mark.word for mark in marks if not mark.checksum}:
        noted = read_json(_note(results))
        taken = {word: noted.get(word) or checksum_of(record) or present for word in sorted(unstated)}
        if remember and taken != noted and all(taken.values()):
            publish({_note(results): json_bytes(taken)}, results.scan.stem)
        marks = [mark._replace(checksum=mark.checksum or taken[mark.word]) for mark in marks]
    return [mark for mark in marks if present in ("", mark.checksum)]


def read_marks(dataset: Path, output: Path, scans: Iterable[BidsScan], *, remember: bool = False) -> Marks:
    """Of all the files. The latest mark of a scan holds; with no times to tell, that of the newest file.

    A row with no checksum is taken to be of the file whose results lay there when the row was first seen.
    A run that may replace those results must `remember` which file that was.
    """
    paths = sorted(
        filter(Path.is_file, output.glob(_FILES)), key=lambda path: (path.stat().st_mtime_ns, path)
    )
    given: dict[str, list[Mark]] = defaultdict(list)
    for path in reversed(paths):
        for name, mark in _read_file(path).items():
            given[name].append(mark)
    holding = dict(given)
    for scan in scans:
        results = ScanResults(output, scan)
        if scan.name in given:
            holding[scan.name] = _of_present_file(dataset / scan.name, results, given[scan.name], remember)
        elif remember and _note(results).exists():
            _note(results).unlink(missing_ok=True)

    def latest(marks: list[Mark]) -> Mark:
        return max(marks, key=lambda mark: mark.time)

    return Marks(
        {name: latest(marks) for name, marks in holding.items() if marks},
        lapsed=[name for name, marks in holding.items() if not marks and latest(given[name]).word],
        disputed=[name for name, marks in holding.items() if len({mark.word for mark in marks}) > 1],
        files=[path.name for path in paths],
    )
