"""A study's one table and one page, from the records of its scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from softvox.api.study.participant import Folder, name_clashes, open_study
from softvox.errors import InputError
from softvox.io.atomic import publish
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import THUMBNAIL, Record, ScanResults, digest, read_description, stamp
from softvox.io.delimited import delimited_bytes
from softvox.io.names import SUFFIXES
from softvox.report.study import ScanCard, study_report
from softvox.segment.suspects import MEASURES, find_suspects, measure

_VOLUMES = ("GM", "WM", "CSF", "brain", "mask", "ICV")


@dataclass(frozen=True)
class StudySummary:
    """Scans are named by their paths within the dataset."""

    table: Path
    report: Path
    measured: list[str]
    suspect: dict[str, list[str]]  # those of the measured scans to look at, with the reasons
    missing: dict[str, str]  # scans with no current results, with the causes
    warnings: list[str]


def _is_same_scan(path: Path, record: Record) -> bool:
    try:
        return stamp(path) == record.stamps["scan"] or digest(path) == record.digests["scan"]
    except OSError:
        return False


def _current_record(dataset: Path, results: ScanResults) -> Record:
    record = results.read_record()
    if record is None:
        return Record("not run", "it has no results yet; run the participant level")
    if record.status != "failed" and not _is_same_scan(dataset / results.scan.name, record):
        return Record("out of date", "the scan has changed since it was run; run the participant level")
    if not results.are_whole(record):
        return Record("out of date", "some of its results are missing or altered; run the participant level")
    return record if record.status == "done" else Record("failed", record.cause)


def _table(records: dict[BidsScan, Record], reasons: dict[BidsScan, list[str]]) -> bytes:
    figures = list(dict.fromkeys(name for record in records.values() for name in record.quality))
    header = ["participant_id", "session_id", "scan", "contrast", "status"]
    header += [*(f"{name}_ml" for name in _VOLUMES), *figures, "coverage", "mask_source", "suspect", "notes"]
    rows = []
    for scan, record in records.items():
        is_done = record.status == "done"
        numbers = [*map(record.volumes.get, _VOLUMES), *map(record.quality.get, figures)]
        cells = [
            *(scan.subject, scan.session, scan.name, SUFFIXES[scan.contrast], record.status),
            *(None if number is None else f"{number:.3f}" for number in numbers),
            is_done and ("partial" if record.is_partial else "whole"),
            record.mask_source,
            is_done and ("yes" if scan in reasons else "no"),
            record.cause or " ".join(reasons.get(scan, [])),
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
    bids_dir: Folder, out_dir: Folder, *, participants: Sequence[str] = (), contrast: str | None = None
) -> StudySummary:
    """Write group_volumes.tsv and group_report.html for what `segment_study` has put in `out_dir`.

    Parameters
    ----------
    bids_dir, out_dir, participants, contrast : as for `segment_study`.

    Examples
    --------
    >>> from softvox.api.study import segment_study
    >>> study = segment_study("study", "derivatives")
    >>> summarize_study("study", "derivatives").table.name
    'group_volumes.tsv'
    """
    dataset, output, scans = open_study(bids_dir, out_dir, participants, contrast)
    clashes = name_clashes(scans)
    records = {
        scan: clashes.get(scan) or _current_record(dataset, ScanResults(output, scan)) for scan in scans
    }
    if read_description(output) is None or all(record.status == "not run" for record in records.values()):
        raise InputError(f"expected results in {output}, but found none", "run the participant level first")
    done = {scan: record for scan, record in records.items() if record.status == "done"}
    reasons = find_suspects(done, lambda scan: scan.contrast)
    missing = {scan.name: record.cause for scan, record in records.items() if scan not in done}
    warnings = _mixed_settings(list(done.values()))
    cards = [
        ScanCard(
            scan.stem,
            SUFFIXES[scan.contrast],
            scan.result("report.html"),
            scan.result(THUMBNAIL),
            done[scan].volumes,
            {kind.title: value for kind, value in zip(MEASURES, measure(done[scan]), strict=True)},
            reasons.get(scan, []),
        )
        for scan in dict.fromkeys([*reasons, *done])
    ]
    table, report = output / "group_volumes.tsv", output / "group_report.html"
    page = study_report(dataset.name, cards, missing, warnings, lambda path: (output / path).read_bytes())
    publish({table: _table(records, reasons), report: page})
    suspect = {scan.name: found for scan, found in reasons.items()}
    return StudySummary(table, report, [scan.name for scan in done], suspect, missing, warnings)
