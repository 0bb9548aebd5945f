"""What a dataset's participants.tsv and sessions.tsv files say about each visit."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from softvox.errors import InputError
from softvox.io.json_files import read_json

_MISSING = ("", "n/a", "na", "nan")
_KEYS = {"participant_id": "sub-", "session_id": "ses-"}
_NUMBER = r"(\d+(?:[.,]\d+)?)"
_AGE = re.compile(rf"{_NUMBER}(?:\s*[-–]\s*{_NUMBER})?\s*(?:\+|y|years?)?", re.IGNORECASE)
_YEARS_PER = {"month": 1 / 12, "week": 1 / 52.18, "day": 1 / 365.25}
_MOST_NAMED = 5

Cells = dict[str, str]  # by column; a missing value is ""


def some_of(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:_MOST_NAMED]) + (", …" if len(listed) > _MOST_NAMED else "")


def read_rows(path: Path) -> list[Cells]:
    from softvox.io.table.read import read_table

    table = read_table(path)
    columns = [name.lower() if name.lower() in _KEYS else name for name in table.columns]
    if repeated := sorted({name for name in columns if columns.count(name) > 1}):
        raise InputError(f"expected one column of each name in {path}, but {repeated[0]} is repeated")
    return [
        {name: "" if cell.lower() in _MISSING else cell for name, cell in zip(columns, row, strict=True)}
        for row in table.rows
    ]


@dataclass
class Covariates:
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)  # with their own descriptions
    warnings: list[str] = field(default_factory=list)
    _rows: dict[tuple[str, str], Cells] = field(default_factory=lambda: defaultdict(dict))

    def add(self, path: Path, name: str, subject: str = "") -> None:
        """The file of one `subject`, or of all. One that cannot be read costs only its columns."""
        try:
            rows = read_rows(path)
            if (key := "session_id" if subject else "participant_id") not in rows[0]:
                raise InputError(f"expected the column {key}, but it has {some_of(rows[0])}")
        except (InputError, OSError) as error:
            self.warnings.append(f"{name} was not used: {str(error).replace(str(path), 'it')}.")
            return
        described, found, disputed = read_json(path.with_suffix(".json")), dict[tuple[str, str], Cells](), []
        for column in (column for column in rows[0] if column not in _KEYS):
            if not self.columns.get(column):
                self.columns[column] = described[column] if isinstance(described.get(column), dict) else {}
        for row in rows:
            own, session = (
                label and start + label.removeprefix(start)
                for label, start in ((row.pop(key, ""), start) for key, start in _KEYS.items())
            )
            earlier = found.setdefault((subject or own, session), row)
            if differing := [column for column in row if row[column] != earlier[column]]:
                earlier.update(dict.fromkeys(differing, ""))
                disputed.append(subject or own)
        for visit, row in found.items():
            self._rows[visit] |= row
        if disputed:
            self.warnings.append(
                f"{name} has rows that disagree, and those cells are left empty: {some_of(disputed)}."
            )

    def of(self, subject: str, session: str | None) -> Cells:
        """A session's cell stands before its participant's."""
        return self._rows.get((subject, ""), {}) | self._rows.get((subject, session or ""), {})

    def _years(self, cells: Cells) -> float | None:
        """Also from "89+", and from the middle of "20-25"."""
        column = next((name for name in cells if name.lower() == "age"), "")
        if not (found := _AGE.fullmatch(cells.get(column, ""))):
            return None
        ends = [float(end.replace(",", ".")) for end in found.groups() if end]
        unit = str(self.columns[column].get("Units", "")).lower().rstrip("s")
        return sum(ends) / len(ends) * _YEARS_PER.get(unit, 1)

    def age(self, subject: str, session: str | None) -> float | None:
        return self._years(self.of(subject, session))

    def times(self, subject: str, sessions: Iterable[str | None]) -> list[float] | None:
        """When the sessions were, in years from any start: by their dates, or else by their own ages."""
        rows = [self._rows.get((subject, session or ""), {}) for session in sessions]
        with suppress(ValueError, KeyError):
            dates = [datetime.fromisoformat(row["acq_time"]).replace(tzinfo=None) for row in rows]
            return [(date - datetime.min).total_seconds() / 86400 * _YEARS_PER["day"] for date in dates]
        ages = [age for age in map(self._years, rows) if age is not None]
        return ages if len(ages) == len(rows) else None


def read_covariates(dataset: Path, subjects: Iterable[str]) -> Covariates:
    covariates = Covariates()
    files = {"participants.tsv": "", "sessions.tsv": ""}
    for name, subject in (files | {f"{each}/{each}_sessions.tsv": each for each in subjects}).items():
        if (dataset / name).is_file():
            covariates.add(dataset / name, name, subject)
    for column, description in read_json(dataset / "sessions.json").items():
        if covariates.columns.get(column) == {} and isinstance(description, dict):
            covariates.columns[column] = description
    return covariates
