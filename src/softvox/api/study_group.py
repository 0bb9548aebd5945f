"""A study's tables and its page, from the records of its scans."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from softvox.errors import InputError
from softvox.io.bids.covariates import Covariates, read_covariates
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import (
    KEPT,
    keep_copy,
    other_results,
    read_description,
)
from softvox.io.bids.marks import GOOD, Marks, read_marks
from softvox.io.bids.protocol import Protocols
from softvox.io.bids.record import Record
from softvox.io.bids.rows import naming, some_of
from softvox.io.outputs import Outputs
from softvox.io.reference import reference_bytes
from softvox.report.study.page import StudyPage
from softvox.study import enigma, review
from softvox.study.entries import ChangeEntry, Entry
from softvox.study.methods import count_methods
from softvox.study.norms import StudyNorms
from softvox.study.opening import Folder, Study, name_clashes, open_study
from softvox.study.parcels import atlases_of
from softvox.study.rates import rates_of
from softvox.study.standing import current_change, current_record
from softvox.study.tables import CHANGES, RATES, VISITS, VOLUMES, cortex_columns, table_files
from softvox.study.timeline import timelines_of
from softvox.study.visits import Visits

_TABLES = [
    f"group_{name}.{kind}" for name in ("volumes", "visits", "changes", "rates") for kind in ("tsv", "json")
]


@dataclass(frozen=True)
class StudySummary:
    """Scans are named by their paths within the dataset."""

    table: Path  # a row for each scan
    report: Path
    measured: list[str]
    suspect: dict[str, list[str]]  # the scans to look at, with the reasons
    missing: dict[str, str]  # scans with no current results, with the causes
    warnings: list[str]
    unused: dict[str, str]  # the dataset's other images, with the reasons
    visits: Path
    changes: Path
    rates: Path
    enigma: Path  # the folder of the tables in ENIGMA's layout
    reference: Path | None  # the norms of the controls, if any were named
    marks: dict[str, str]  # "good" or "bad": those that were read, and that hold
    mark_files: list[str]  # the names of the files that they were read from


def _listed(table: Path) -> set[str]:
    """The cells of an earlier table."""
    return set(re.split(r"[\t\n]", os.fsdecode(table.read_bytes()))) if table.is_file() else set()


def _thumbnail(output: Path, path: Path) -> bytes:
    """Nothing, if DataLad has dropped it."""
    return (output / path).read_bytes() if (output / path).exists() else b""


def _entries(
    study: Study,
    scans: list[BidsScan],
    records: dict[BidsScan, Record],
    covariates: Covariates,
    marks: dict[str, str],
) -> tuple[list[Entry], list[ChangeEntry]]:
    protocols, timelines = Protocols(study.dataset), timelines_of(covariates, scans)
    visits = Visits(scans, marks, protocols, records)
    best, entries = set(visits.best()), {}
    for scan, record in records.items():
        timeline, session = timelines[scan.subject], scan.session or ""
        age = timeline.age(session)
        entries[scan] = Entry(
            scan,
            record,
            timeline.cells(covariates, session),
            age.middle if age else None,
            protocols.of(scan, record.measurements) if record.status == "done" else None,
            marks.get(scan.name, ""),
            is_best=scan in best,
            age_span=age,
            stands_in=visits.stands_in(scan) if scan in best else "",
        )
    changes = [
        ChangeEntry(
            pair,
            current_change(study, pair, marks),
            entries[pair.later],
            "" if pair.cause else visits.stands_in(pair.later) or visits.stands_in(pair.earlier),
        )
        for pair in visits.pairs(timelines.values())
    ]
    return list(entries.values()), changes


def _visit(scan: BidsScan) -> str:
    return "/".join(filter(None, [scan.subject, scan.session]))


def _has_word_age(column: str) -> bool:
    return "age" in map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+", column))


def _gaps(entries: Sequence[Entry], changes: Sequence[ChangeEntry], covariates: Covariates) -> list[str]:
    if covariates.age_columns:
        gap = "Visits with no row or no readable age are not plotted"
        lacking, like_ages = [entry.scan for entry in entries if entry.age is None], []
    else:
        gap = "Visits with no row have none of the dataset's columns"
        lacking = [entry.scan for entry in entries if covariates.columns and not entry.cells]
        like_ages = list(filter(_has_word_age, covariates.columns))
    return [
        *covariates.warnings,
        *naming("No ages are known; if one of these columns is the age at the scan, name it age", like_ages),
        *naming(gap, list(dict.fromkeys(map(_visit, lacking)))),
        *naming(
            "Changes whose order or interval is in doubt give the reason in their row",
            [_visit(change.pair.later) for change in changes if change.pair.doubt and not change.pair.cause],
        ),
    ]


def _review_gaps(entries: Sequence[Entry], marks: Marks) -> list[str]:
    names = {entry.scan.name for entry in entries}
    failed = [entry for entry in entries if entry.record.verdict == "fail" and not entry.protocol]
    return [
        *marks.warnings,
        *naming(
            "Visits where another contrast stands in are flagged in stand_in, and left out for ENIGMA",
            [_visit(entry.scan) for entry in entries if entry.stands_in],
        ),
        *naming(
            "Scans that failed have no results, though marked good; run them with --keep-failed",
            [entry.scan.name for entry in failed if entry.mark == GOOD],
        ),
        *naming(
            "Marks of scans that are not in this study are not counted",
            [name for name in marks.standing if name not in names],
        ),
    ]


def _cortex_gaps(done: Sequence[Entry]) -> list[str]:
    """Of the visits' best scans."""
    best, warnings = [entry for entry in done if entry.is_best], []
    for flag, has in (
        ("--cortex", [entry.is_run_with_cortex for entry in best]),
        ("--atlas", [bool(entry.record.provenance.atlas) for entry in best]),
    ):
        if any(has):
            lacking = [entry.scan.name for entry, has_it in zip(best, has, strict=True) if not has_it]
            warnings += naming(f"Scans that were run without {flag} lack its measures", lacking)
    thin = [entry.scan.name for entry in best if entry.is_run_with_cortex and not entry.thickness]
    warnings += naming("Scans with no mean thickness give the reason in cortex_notes", thin)
    if (
        count := len(
            {tuple(entry.record.provenance.atlas) for entry in done if entry.record.measurements.atlas.names}
        )
    ) > 1:
        warnings.append(
            f"These results have {count} atlases of yours, each with its own columns: run all with one."
        )
    return warnings


def summarize_study(
    bids_dir: Folder,
    out_dir: Folder,
    *,
    participants: Sequence[str] = (),
    contrast: str | None = None,
    controls: str | None = None,
    force: bool = False,
) -> StudySummary:
    """Write the group's four tables, ENIGMA's, and the page, from `segment_study`'s results.

    Parameters
    ----------
    bids_dir, out_dir : as for `segment_study`.
    participants, contrast : the scans to expect results of. Others that were run, or that the table lists,
        keep their rows.
    controls : such as "group=control": the participants to fit the norms to, for each protocol.
    force : replace a table or page that was edited, or that is another dataset's.

    Examples
    --------
    >>> from softvox.api.study import segment_study
    >>> study = segment_study("study", "derivatives")
    >>> summarize_study("study", "derivatives").table.name
    'group_volumes.tsv'
    """
    study, listing, chosen = open_study(bids_dir, out_dir, participants, contrast, list_all=True)
    output = study.output
    tables, report = [output / name for name in _TABLES], output / "group_report.html"
    wanted = _listed(tables[0]) | {scan.name for scan in chosen}
    scans = [scan for scan in listing.scans if scan.name in wanted or study.results(scan).read_record()]
    orphans = other_results(output, listing.scans)
    # Where no other dataset has left results, the table is this one's, though it may have moved since.
    is_sole = not any(map(study.is_foreign, orphans.values()))
    if not force:
        study.check_is_own(scans)
    clashes, marks = name_clashes(scans), read_marks(study.dataset, output, listing.scans)
    records = {
        scan: clashes.get(scan) or current_record(study, study.results(scan), marks.standing)
        for scan in scans
    }
    if read_description(output) is None or all(record.status == "not run" for record in records.values()):
        raise InputError(f"expected results in {output}, but found none", "run the participant level first")

    covariates = read_covariates(study.dataset, listing.scans)
    entries, changes = _entries(study, listing.scans, records, covariates, marks.standing)
    done = [entry for entry in entries if entry.protocol]
    norms = StudyNorms(done, covariates, controls)
    suspects = review.rank_suspects(entries, changes, norms)
    missing = {entry.scan.name: entry.record.cause for entry in entries if not entry.protocol}
    atlases, visits = atlases_of(done), [entry for entry in entries if entry.is_best]
    warnings = review.mixtures(done) + _cortex_gaps(done) + _gaps(entries, changes, covariates)
    warnings += _review_gaps(entries, marks) + norms.warnings
    warnings += naming("Results with no scan in this dataset are left out", list(orphans))
    marked = [entry for entry in entries if entry.mark]  # each needs a card, to be undone on
    shown = list(dict.fromkeys([*suspects, *done, *marked]))
    page = StudyPage(
        study.dataset.name,
        [review.card(entry, marks.latest) for entry in shown],
        [*norms.measures(shown), *review.measures(shown, changes, atlases)],
        list(map(review.change_row, changes)),
        marks.latest,
        missing,
        listing.unused,
        warnings,
        count_methods(entries, changes, norms),
    )
    of_scans = [*VOLUMES, *cortex_columns(atlases, in_percent=False), *norms.columns(only_z=False)]
    of_visits = [*VISITS, *cortex_columns(atlases, in_percent=True), *norms.columns(only_z=True)]
    contents = [
        *table_files(of_scans, entries, covariates.columns),
        *table_files(of_visits, visits, covariates.columns),
        *table_files(CHANGES, changes, covariates.columns),
        *table_files(RATES, rates_of(changes), covariates.columns),
        page.render(partial(_thumbnail, output)),
    ]
    files = dict(zip([*tables, report], contents, strict=True))
    files |= enigma.table_files(
        output, [entry for entry in visits if not entry.stands_in], has_cortex=bool(atlases)
    )
    reference = output / "group_reference.json" if norms.references else None
    files |= {reference: reference_bytes(norms.references)} if reference else {}
    outputs = Outputs(list(files), study.identity, force=force, any_source=is_sole)
    # With no record, as after 0.1.0, nothing tells whether they were edited.
    if not (force or outputs.has_record) and (unknown := [path for path in outputs.paths if path.is_file()]):
        for path in unknown:
            keep_copy(output, path)
        outputs.adopt(unknown)
        warnings = [
            *warnings,
            f"Copies are kept in {KEPT} of the earlier {some_of(path.name for path in unknown)}.",
        ]
    outputs.write(files)
    measured, suspect = (
        [entry.scan.name for entry in done],
        {entry.scan.name: entry.cautions for entry in suspects},
    )
    return StudySummary(
        tables[0],
        report,
        measured,
        suspect,
        missing,
        warnings,
        listing.unused,
        tables[2],
        tables[4],
        tables[6],
        output / enigma.FOLDER,
        reference,
        {entry.scan.name: entry.mark for entry in marked},
        marks.files,
    )
