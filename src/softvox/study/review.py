"""What a reviewer of a study is shown: its suspects, what it mixes, and its page."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from softvox.io.bids.derivatives import THUMBNAIL, ChangeResults
from softvox.io.bids.marks import GOOD, Mark, checksum_of
from softvox.io.bids.rows import some_of
from softvox.report.study.page import ChangeRow, ScanCard
from softvox.report.study.plot import Measure
from softvox.study.entries import PARTS, STAND_IN, TISSUES, ChangeEntry, Entry
from softvox.study.norms import StudyNorms
from softvox.study.parcels import StudyAtlas
from softvox.study.suspects import Case, find_suspects
from softvox.study.tables import CHANGED, QUALITY_METRICS

_REPORT = "report.html"


def rank_suspects(entries: Sequence[Entry], changes: Sequence[ChangeEntry], norms: StudyNorms) -> list[Entry]:
    """Gives them their cautions, and returns them with the worst first."""
    judged = [entry for entry in entries if entry.protocol or entry.record.verdict]
    mismatched = {
        change.later: [f"It could not be compared with {change.pair.earlier.session}: {change.record.cause}."]
        for change in changes
        if change.record.status == "failed" and not change.record.verdict
    }
    cases = [
        Case(
            entry.milliliters,
            entry.record.measurements.quality,
            [
                *filter(None, [entry.stands_in]),
                *entry.record.reasons,
                *mismatched.get(entry, []),
                *norms.cautions(entry),
            ],
            entry.record.verdict,
            entry.protocol,
            entry.age,
            entry.record.measurements.is_partial,
            entry.thickness,
        )
        for entry in judged
    ]
    found = {
        judged[index]: reasons
        for index, reasons in find_suspects(cases).items()
        if judged[index].mark != GOOD or not judged[index].protocol
    }
    for entry, reasons in found.items():
        entry.cautions = reasons
    return list(found)


def _kinds(done: Sequence[Entry]) -> dict[str, Counter[str]]:
    """Visits are compared by their best scans, so most of these look only at those."""
    records, best = [entry.record for entry in done], [entry for entry in done if entry.is_best]
    kinds = {
        "softvox versions": [record.provenance.options["version"] for record in records],
        "network weights": [
            record.provenance.options["weights"]
            for record in records
            if "weights" in record.provenance.options
        ],
        "sources of brain masks": [
            "given" if "mask" in record.provenance.digests else "own" for record in records
        ],
        "stripped brains and whole heads": [
            "whole" if entry.record.measurements.has_skull else "stripped" for entry in best
        ],
        "contrast-enhanced and plain scans": [
            "enhanced" if entry.protocol.is_enhanced else "plain" for entry in done if entry.protocol
        ],
        "protocols": [" ".join(filter(None, entry.protocol[:3])) for entry in best if entry.protocol],
    }
    return {name: Counter(values) for name, values in kinds.items()}


def mixtures(done: Sequence[Entry]) -> list[str]:
    def said(name: str, kinds: Counter[str]) -> str:
        return (
            f"These results mix {name} ({some_of(f'{kind}: {count}' for kind, count in kinds.most_common())})"
        )

    with_thickness = _kinds([entry for entry in done if entry.thickness])
    warnings = [
        f"{said(name, kinds)}, which can shift volumes{' and thickness' * (len(with_thickness[name]) > 1)} "
        "between scans."
        for name, kinds in _kinds(done).items()
        if len(kinds) > 1
    ]
    sources = Counter(entry.lesions_from for entry in done if entry.is_best and entry.lesions_from)
    if len(sources) > 1:
        warnings.append(
            f"{said('sources of lesions', sources)}. Without a FLAIR, WMH can read ten times lower: "
            "compare only rows with the same WMH_note."
        )
    return warnings


def card(entry: Entry, marks: Mapping[str, Mark]) -> ScanCard:
    scan, record = entry.scan, entry.record
    return ScanCard(
        scan.name,
        marks[scan.name].checksum if scan.name in marks else checksum_of(record),
        scan.stem,
        scan.subject,
        scan.result(_REPORT) if record.verdict else None,
        scan.result(THUMBNAIL) if entry.protocol else None,
        "Failed its check" if record.verdict == "fail" else "No results",
        record.measurements.volumes,
        entry.notes,
        entry.cautions,
        entry.age,
        entry.is_best,
        bool(entry.stands_in),
        {"protocol": str(entry.protocol or ""), "verdict": record.verdict} | entry.cells,
    )


def _of_parcels(entries: Sequence[Entry], atlas: StudyAtlas) -> Iterator[Measure]:
    for what, unit, read in (
        ("thickness", "mm", atlas.thickness),
        ("area", "mm²", atlas.area),
        ("volume", "mL", atlas.volume),
    ):
        for name, values in zip(atlas.names, np.transpose(list(map(read, entries))), strict=True):
            yield Measure(f"{atlas.prefix}{name} {what}", f"{atlas.title}: {what}", values, unit)


def measures(
    entries: Sequence[Entry], changes: Sequence[ChangeEntry], atlases: Sequence[StudyAtlas]
) -> list[Measure]:
    of_later = {change.later: change for change in changes}
    stand_ins = {change.later for change in changes if change.stands_in}
    found = [
        Measure(
            name,
            "Volumes",
            [entry.milliliters.get(name) for entry in entries],
            "mL",
            notes=[entry.notes.get(name, "") for entry in entries],
        )
        for name in dict.fromkeys(["hippocampus", "ventricles", *TISSUES, "WMH", *PARTS])
    ]
    for unit, read in (("%", ChangeEntry.percent), ("% a year", ChangeEntry.rate)):
        found += [
            Measure(
                f"{name}, {unit}",
                "Change",
                [read(of_later[entry], name) if entry in of_later else None for entry in entries],
                notes=[STAND_IN * (entry in stand_ins) for entry in entries],
            )
            for name in CHANGED
        ]
    found += [
        Measure(title, "Quality", [entry.record.measurements.quality.get(name) for entry in entries])
        for name, title in QUALITY_METRICS.items()
    ]
    found.append(
        Measure("mean thickness", "Cortex", [entry.thickness.get("mean") for entry in entries], "mm")
    )
    found += [measure for atlas in atlases for measure in _of_parcels(entries, atlas)]
    return [measure for measure in found if np.isfinite(np.asarray(measure.values, float)).any()]


def change_row(change: ChangeEntry) -> ChangeRow:
    (earlier, later, years, *_), record = change.pair, change.record
    return ChangeRow(
        f"{later.subject}: {earlier.session} to {later.session}",
        ChangeResults(Path(), later).path(_REPORT) if record.verdict else None,
        years,
        {name: figures[2:] for name, figures in record.measurements.changes.items()},
        record.verdict or record.status,
        " ".join(filter(None, ["" if record.verdict else record.cause, change.stands_in, *record.reasons])),
    )
