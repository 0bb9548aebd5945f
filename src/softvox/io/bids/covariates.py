"""What a dataset's participants.tsv, sessions.tsv and scans.tsv files say about each visit."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from softvox.errors import InputError
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.rows import Cells, plain, read_rows, some_of
from softvox.io.bids.times import Span, read_age, read_dates, years_per
from softvox.io.json_files import read_json

_KEYS = {"participant_id": "sub-", "session_id": "ses-"}
_AGE_AT_SCAN = re.compile(
    r"(age((at)?(scan|mri|visit|session))?|(scan|mri|visit|session)age)((in)?(years?|yrs?))?"
)

Visit = tuple[str, str]  # a participant and a session, or "" for all of their sessions


class Stated(NamedTuple):
    """A date or an age, with the cell that states it."""

    span: Span | None  # None if the cell is empty or unreadable
    cell: str
    place: str  # in words
    unit: float | None = 1  # of an age's column, in years


def _labelled(cell: str, start: str) -> str:
    return cell and start + (cell[len(start) :] if cell.lower().startswith(start) else cell)


def _of_ages(columns: Collection[str]) -> list[str]:
    """Of one file: `age`, or else the only one that is named like `age_at_scan` or `Age (years)`."""
    alike = [column for column in columns if _AGE_AT_SCAN.fullmatch(re.sub(r"[\W_]", "", column.lower()))]
    return [column for column in columns if plain(column) == "age"] or (alike if len(alike) == 1 else [])


@dataclass
class Covariates:
    dataset: Path
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)  # with their own descriptions
    warnings: list[str] = field(default_factory=list)
    ages: dict[Visit, Stated] = field(default_factory=dict)
    # The two kinds of dates are kept apart, since anonymizing may have shifted only one.
    session_dates: dict[Visit, Stated] = field(default_factory=dict)
    scan_dates: dict[Visit, Stated] = field(default_factory=dict)
    rows: dict[Visit, Cells] = field(default_factory=lambda: defaultdict(dict))
    listed: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # each one's sessions
    age_columns: set[str] = field(default_factory=set)

    def _read(self, name: str, key: str) -> list[Cells]:
        """A file that cannot be read costs only its columns."""
        path = self.dataset / name
        try:
            rows = read_rows(path) if path.is_file() else []
            if rows and key not in rows[0]:
                raise InputError(f"expected the column {key}, but it has {some_of(rows[0])}")
        except (InputError, OSError) as error:
            self.warnings.append(f"{name} was not used: {str(error).replace(str(path), 'it')}.")
            return []
        return rows

    def _by_visit(self, name: str, subject: str) -> dict[Visit, Cells]:
        found, disputed = dict[Visit, Cells](), []
        for row in self._read(name, "session_id" if subject else "participant_id"):
            own, session = (_labelled(row.pop(key, ""), start) for key, start in _KEYS.items())
            earlier = found.setdefault((subject or own, session), row)
            if differing := [column for column in row if row[column] != earlier[column]]:
                earlier.update(dict.fromkeys(differing, ""))
                disputed.append(session or own or "those with no label")
        if disputed:
            self.warnings.append(
                f"{name} has rows that disagree, and those cells are left empty: {some_of(disputed)}."
            )
        return found

    def unit(self, column: str, description: Mapping[str, Any] | None = None) -> float | None:
        """Of a column of ages, in years. With no `description`, the one that the group's tables give it."""
        word = (description or {}).get("Units") or self.columns[column].get("Units")
        return years_per(str(word or "years"))

    def add(self, name: str, subject: str = "", shared: Mapping[str, Any] | None = None) -> list[Visit]:
        """The file of one `subject`, or of all; `shared` describes its columns. Returns whom it lists."""
        if not (found := self._by_visit(name, subject)):
            return []
        sidecars = [*(shared or {}).items(), *read_json((self.dataset / name).with_suffix(".json")).items()]
        described = {plain(column): words for column, words in sidecars if isinstance(words, dict)}
        columns = next(iter(found.values()))
        self.age_columns.update(of_ages := _of_ages(columns))
        for column in columns:
            if column not in self.columns or (not self.columns[column] and column not in of_ages):
                self.columns[column] = described.get(plain(column), {})
            cells = {visit: row[column] for visit, row in found.items()}
            places = {visit: f"the {column} of {visit[1] or visit[0]} in {name}" for visit in found}
            if column == "acq_time":
                for (visit, cell), date in zip(cells.items(), read_dates(list(cells.values())), strict=True):
                    self.session_dates[visit] = Stated(date, cell, places[visit])
            elif column in of_ages:
                unit = self.unit(column, described.get(plain(column)))
                for visit, cell in cells.items():
                    self.ages[visit] = Stated(read_age(cell, unit), cell, places[visit], unit)
        for visit, row in found.items():
            self.rows[visit] |= row
            self.listed[visit[0]].append(visit[1])
        return list(found)

    def add_scans(self, name: str, subject: str, session: str = "") -> None:
        """A session's date is that of its first anatomical scan or, failing that, of any."""
        rows = self._read(name, "filename")
        if not rows or "acq_time" not in rows[0]:
            return
        found = defaultdict(list)
        for row, date in zip(rows, read_dates([row["acq_time"] for row in rows]), strict=True):
            parts = row["filename"].replace("\\", "/").split("/")
            stated = Stated(date, row["acq_time"], f"the acq_time of {parts[-1]} in {name}")
            rank = (date is None, "anat" not in parts, not stated.cell, date or ())
            found[session or next((part for part in parts if part.startswith("ses-")), "")].append(
                (rank, stated)
            )
        for own, dates in found.items():
            self.scan_dates[subject, own] = min(dates, key=lambda ranked: ranked[0])[1]

    def of(self, subject: str, session: str | None) -> Cells:
        """A session's cell stands before its participant's."""
        return self.rows.get((subject, ""), {}) | self.rows.get((subject, session or ""), {})


def sessions_of(scans: Iterable[BidsScan]) -> dict[str, list[str]]:
    """Each participant's. A scan with no session is in the one named ""."""
    found = defaultdict(set)
    for scan in scans:
        found[scan.subject].add(scan.session or "")
    return {subject: sorted(sessions) for subject, sessions in sorted(found.items())}


def read_covariates(dataset: Path, scans: Iterable[BidsScan]) -> Covariates:
    covariates, shared = Covariates(dataset), read_json(dataset / "sessions.json")
    covariates.add("participants.tsv")
    covariates.add("sessions.tsv")
    for subject, visits in sessions_of(scans).items():
        if not (sessions := list(filter(None, visits))):
            continue
        listed = covariates.add(name := f"{subject}/{subject}_sessions.tsv", subject, shared)
        if listed and (lacking := [each for each in sessions if (subject, each) not in listed]):
            covariates.warnings.append(f"{name} has no row for {some_of(lacking)}.")
        covariates.add_scans(f"{subject}/{subject}_scans.tsv", subject)
        for session in sessions:
            covariates.add_scans(f"{subject}/{session}/{subject}_{session}_scans.tsv", subject, session)
    return covariates
