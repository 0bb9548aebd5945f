"""Whom each scan of a study shows, as the norms need it: the age, the sex, and whether they are a control."""

from collections.abc import Sequence

from softvox.errors import InputError, Option
from softvox.io.bids.covariates import Covariates
from softvox.io.bids.people import age_fault, read_sex
from softvox.io.bids.rows import plain, some_of
from softvox.norms.scores import Person
from softvox.study.entries import Entry

_MONTHS = (125, 1300)  # too many for years
_MISSING_CODES = (555, 666, 777, 888, 999)


def unit_fault(covariates: Covariates) -> str:
    """Beside ages of 150 and 200, one of 96 is in months too."""
    many = {
        stated.cell: stated
        for stated in covariates.ages.values()
        if stated.unit == 1
        and (whole := stated.cell.partition(".")[0]).isdecimal()
        and _MONTHS[0] < float(whole) < _MONTHS[1]
        and float(whole) not in _MISSING_CODES
    }
    if len(many) < 2:
        return ""
    first = next(iter(many.values()))
    return (
        f'{first.place}, "{first.cell}", and others seem to be months: state the Units in the JSON beside it'
    )


def person_of(entry: Entry, covariates: Covariates) -> tuple[Person | None, str]:
    """Or None, and the cell that stands in the way, if one does."""
    subject, session = entry.scan.subject, entry.scan.session or ""
    if (fault := age_fault(entry.age_span)) or not entry.age_span:
        own = (covariates.ages.get((subject, each)) for each in (session, ""))
        stated = next((each for each in own if each and each.cell and age_fault(each.span)), None)
        return None, f'{stated.place}, "{stated.cell}", {fault}' if stated else ""
    named = {plain(column): column for column in covariates.columns}
    column = named.get("sex") or named.get("gender") or ""
    cell = entry.cells.get(column, "")
    try:
        return Person(
            entry.age_span.middle, read_sex(cell, covariates.columns.get(column, {}).get("Levels"))
        ), ""
    except KeyError:
        return (
            None,
            f'the {column} of {subject}, "{cell}", is not f or m: give its Levels in participants.json',
        )


def find_controls(entries: Sequence[Entry], covariates: Covariates, controls: str) -> set[Entry]:
    """Those whose cell is as COLUMN=VALUE says, in either case."""
    name, _, value = (part.strip() for part in controls.partition("="))
    column = next((each for each in covariates.columns if plain(each) == plain(name)), None)
    cells = {entry: entry.cells.get(column or "", "") for entry in entries}
    found = {entry for entry, cell in cells.items() if value and cell.casefold() == value.casefold()}
    if not value:
        fault = f'got "{controls}"'
    elif not column:
        fault = f'the study has no column "{name}", only {some_of(covariates.columns) or "none"}'
    elif not found:
        fault = (
            f'no scan has "{value}" in {column}, only {some_of(sorted(set(cells.values()) - {""})) or "n/a"}'
        )
    elif not covariates.age_columns:
        fault = "the study has no column of ages"
    else:
        return found
    raise InputError(
        ("expected COLUMN=VALUE for ", Option("controls"), f", but {fault}"), parameter="controls"
    )
