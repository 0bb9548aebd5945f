"""A study's one table and one page, from the records of its scans."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from softvox.api.study.opening import Folder, Study, name_clashes, open_study
from softvox.errors import InputError
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import THUMBNAIL, Record, other_results, read_description
from softvox.io.bids.masks import find_mask
from softvox.io.delimited import delimited_bytes
from softvox.io.outputs import Outputs
from softvox.report.study import ScanCard, study_report
from softvox.segment.suspects import MEASURES, find_suspects, measure

_MOST_NAMED = 5
_VOLUMES = ("GM", "WM", "CSF", "brain", "mask", "ICV")
_FIGURES = ("noise_percent", "contrast_to_noise", "bias_range_percent")


@dataclass(frozen=True)
class StudySummary:
    """Scans are named by their paths within the dataset."""

    table: Path
    report: Path
    measured: list[str]
    suspect: dict[str, list[str]]  # those of the measured scans to look at, with the reasons
    missing: dict[str, str]  # scans with no current results, with the causes
    warnings: list[str]
    unused: dict[str, str]  # the dataset's other images, with the reasons


def _mask_has_changed(study: Study, scan: BidsScan, record: Record) -> bool:
    with suppress(InputError, OSError):  # as with a dropped scan, results outlive their mask
        return bool(record.masks) and not record.is_unchanged(
            "mask", find_mask(study.output / record.masks, study.dataset, scan)
        )
    return False


def _out_of_date(cause: str) -> Record:
    return Record("out of date", f"{cause}; run the participant level")


def _current_record(study: Study, scan: BidsScan) -> Record:
    results = study.results(scan)
    record = results.read_record()
    if record is None:
        return Record("not run", "it has no results yet; run the participant level")
    if record.status != "failed" and not record.is_unchanged("scan", study.dataset / scan.name):
        return _out_of_date("the scan has changed since it was run")
    if _mask_has_changed(study, scan, record):
        return _out_of_date("its mask has changed since it was run")
    if not results.are_there(record):
        return _out_of_date("some of its results are missing")
    if record.status != "done":
        return Record("failed", study.without_places(record.cause), verdict=record.verdict)
    edits = [
        f"Its {ending} was edited, which these figures do not reflect." for ending in results.edited(record)
    ]
    return replace(record, warnings=[*record.warnings, *edits])


def _listed(table: Path) -> set[str]:
    """The cells of an earlier table."""
    return set(re.split(r"[\t\n]", os.fsdecode(table.read_bytes()))) if table.is_file() else set()


def _left_out(strays: Sequence[str]) -> list[str]:
    names = ", ".join(strays[:_MOST_NAMED]) + (", …" if len(strays) > _MOST_NAMED else "")
    return [f"Results with no scan in this dataset are left out ({len(strays)}): {names}."] if strays else []


def _thumbnail(output: Path, path: Path) -> bytes:
    """Nothing, if DataLad has dropped it."""
    return (output / path).read_bytes() if (output / path).exists() else b""


def _table(records: dict[BidsScan, Record], reasons: dict[BidsScan, list[str]]) -> bytes:
    header = ["participant_id", "session_id", "scan", "contrast", "status"]
    header += [*(f"{name}_ml" for name in _VOLUMES), *_FIGURES, "coverage", "mask_source", "suspect", "notes"]
    header += ["verdict"]
    rows = []
    for scan, record in records.items():
        is_done = record.status == "done"
        numbers = [*map(record.volumes.get, _VOLUMES), *map(record.quality.get, _FIGURES)]
        cells = [
            *(scan.subject, scan.session, scan.name, scan.suffix, record.status),
            *(None if number is None else f"{number:.3f}" for number in numbers),
            is_done and ("partial" if record.is_partial else "whole"),
            record.mask_source,
            is_done and ("yes" if scan in reasons else "no"),
            record.cause or " ".join(reasons.get(scan, [])),
            record.verdict,
        ]
        rows.append([cell or "n/a" for cell in cells])
    return delimited_bytes(header, rows, "\t")


def _mixed_settings(records: Sequence[Record]) -> list[str]:
    kinds = {
        "softvox versions": {record.options["version"] for record in records},
        "methods": {record.options["method"] for record in records},
        "sources of brain masks": {"given" if "mask" in record.digests else "own" for record in records},
    }
    return [
        f"These results mix {name} ({', '.join(sorted(values))}), which can shift volumes between scans."
        for name, values in kinds.items()
        if len(values) > 1
    ]


def summarize_study(
    bids_dir: Folder,
    out_dir: Folder,
    *,
    participants: Sequence[str] = (),
    contrast: str | None = None,
    force: bool = False,
) -> StudySummary:
    """Write group_volumes.tsv and group_report.html for what `segment_study` has put in `out_dir`.

    Parameters
    ----------
    bids_dir, out_dir : as for `segment_study`.
    participants, contrast : the scans to expect results of. Others that were run, or that the table lists,
        keep their rows.
    force : replace a table or page that was edited, that has no record, or that is another dataset's.

    Examples
    --------
    >>> from softvox.api.study import segment_study
    >>> study = segment_study("study", "derivatives")
    >>> summarize_study("study", "derivatives").table.name
    'group_volumes.tsv'
    """
    chosen = open_study(bids_dir, out_dir, participants, contrast)
    study = open_study(bids_dir, out_dir, (), None) if participants or contrast else chosen
    output = study.output
    table, report = output / "group_volumes.tsv", output / "group_report.html"
    wanted = _listed(table) | {scan.name for scan in chosen.scans}
    scans = [scan for scan in study.scans if scan.name in wanted or study.results(scan).read_record()]
    strays = other_results(output, study.scans)
    # Where no other dataset has left results, the table is this one's, though it may have moved since.
    is_sole = not any(map(study.is_foreign, strays.values()))
    outputs = Outputs([table, report], study.identity, force=force, any_source=is_sole)
    if not force:
        study.check_is_own(scans)
    outputs.check()

    clashes = name_clashes(scans)
    records = {scan: clashes.get(scan) or _current_record(study, scan) for scan in scans}
    if read_description(output) is None or all(record.status == "not run" for record in records.values()):
        raise InputError(f"expected results in {output}, but found none", "run the participant level first")
    done = {scan: record for scan, record in records.items() if record.status == "done"}
    reasons = find_suspects(done, lambda scan: scan.suffix)
    missing = {scan.name: record.cause for scan, record in records.items() if scan not in done}
    warnings = _mixed_settings(list(done.values())) + _left_out(list(strays))
    cards = [
        ScanCard(
            scan.stem,
            scan.suffix,
            scan.result("report.html"),
            scan.result(THUMBNAIL),
            done[scan].volumes,
            {kind.title: value for kind, value in zip(MEASURES, measure(done[scan]), strict=True)},
            reasons.get(scan, []),
        )
        for scan in dict.fromkeys([*reasons, *done])
    ]
    page = study_report(
        study.dataset.name, cards, missing, study.unused, warnings, partial(_thumbnail, output)
    )
    outputs.write({table: _table(records, reasons), report: page})
    suspect = {scan.name: found for scan, found in reasons.items()}
    return StudySummary(table, report, [scan.name for scan in done], suspect, missing, warnings, study.unused)
