"""The group's own four tables. Each column is defined once, for the TSV and for its data dictionary."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.io.delimited import delimited_bytes
from softvox.io.json_files import json_bytes
from softvox.segment.lesions.places import PLACES
from softvox.study.entries import PARTS, TISSUES, ChangeEntry, Entry
from softvox.study.parcels import StudyAtlas
from softvox.study.rates import RATED, RateEntry

_MEANINGS = {
    "GM": "Gray matter",
    "WM": "White matter, with its lesions",
    "CSF": "Cerebrospinal fluid",
    "brain": "Gray and white matter",
    "mask": "All that was segmented",
    "ICV": "The inside of the skull; an estimate in a stripped scan",
    "WMH": "White-matter lesions; only a lower bound or an estimate unless a FLAIR drew them",
    "hippocampus": "The left and the right hippocampus",
    "ventricles": "All four ventricles",
    "Outer-CSF": "Fluid around the brain",
}
QUALITY_METRICS = {
    "noise_percent": "Noise, in percent of white matter's level",
    "contrast_to_noise": "Gray against white matter, over the noise",
    "bias_range_percent": "The bias field's range, in percent",
}
CHANGED = ("brain", "ventricles", "hippocampus", "WMH")


class Column(NamedTuple):
    name: str
    description: str
    read: Callable[[Any], object]
    units: str = ""
    decimals: int = 3

    @property
    def descriptions(self) -> dict[str, str]:
        return {self.name: self.description}

    def cells(self, row: Any) -> Sequence[object]:
        value = self.read(row)
        return [
            f"{value:.{self.decimals}f}"
            if isinstance(value, float)
            else "n/a"
            if value in (None, "")
            else value
        ]


class Columns(NamedTuple):
    """Numbers of one kind, which are read and written together, as an atlas may have thousands."""

    descriptions: dict[str, str]  # by their names
    read: Callable[[Any], NDArray]
    units: str
    decimals: int = 3

    def cells(self, row: Any) -> Sequence[object]:
        text = f"%.{self.decimals}f " * len(self.descriptions) % tuple(self.read(row).tolist())
        return text.replace("nan", "n/a").split()


def _item(values: Callable[[Entry], Mapping[str, float]], name: str) -> Callable[[Entry], object]:
    return lambda entry: values(entry).get(name)


def _lesion_count(name: str) -> Callable[[Entry], object]:
    return _item(lambda entry: entry.record.measurements.lesions, name)


def _measures(
    ending: str,
    units: str,
    names: Sequence[str],
    values: Callable[[Entry], Mapping[str, float]],
    decimals: int = 3,
) -> Iterator[Column]:
    for name in names:
        meaning = _MEANINGS.get(name, f"{name}; n/a if the field of view cuts it")
        yield Column(f"{name}_{ending}", meaning, _item(values, name), units, decimals)


def _in_ml(*names: str) -> Iterator[Column]:
    return _measures("ml", "mL", names, lambda entry: entry.milliliters)


def _if_done(read: Callable[[Entry], object]) -> Callable[[Entry], object]:
    return lambda entry: read(entry) if entry.record.status == "done" else None


_SCAN = (
    Column("participant_id", "The participant", lambda entry: entry.scan.subject),
    Column("session_id", "The session", lambda entry: entry.scan.session),
    Column("scan", "The scan's path within the dataset", lambda entry: entry.scan.name),
    Column("contrast", "The scan's BIDS suffix", lambda entry: entry.scan.suffix),
)
_STATUS = Column("status", "done, failed, not run or out of date", lambda entry: entry.record.status)
_COVERAGE = Column(
    "coverage",
    "whole, or partial if the field of view cuts the brain",
    _if_done(lambda entry: "partial" if entry.record.measurements.is_partial else "whole"),
)
_SUSPECT = Column(
    "suspect",
    "yes if it is worth a look",
    lambda entry: "yes" if entry.cautions else "no" if entry.record.status == "done" else None,
)
_VERDICT = (
    Column("verdict", "pass, check or fail", lambda entry: entry.record.verdict),
    Column("reasons", "Why the verdict is no pass", lambda entry: " ".join(entry.record.reasons)),
)
_STAND_IN = Column(
    "stand_in", "Why a scan of another contrast takes the place of a visit's own", lambda row: row.stands_in
)
_SETTING = (
    Column("mark", "A reviewer's: good or bad", lambda entry: entry.mark),
    Column(
        "protocol",
        "Scans with the same protocol are comparable",
        lambda entry: entry.protocol and str(entry.protocol),
    ),
    Column(
        "results",
        "How the paths of its results begin",
        lambda entry: (entry.scan.folder / entry.scan.stem).as_posix(),
    ),
    Column("WMH_source", "The scan that WMH was drawn on", lambda entry: entry.lesions_from),
    _STAND_IN,
    Column(
        "estimates",
        "Which volumes are an estimate or a lower bound",
        lambda entry: "; ".join(map(": ".join, entry.notes.items())),
    ),
)
_WMH_NOTE = Column(
    "WMH_note",
    "measured, lower bound or estimate. They can differ tenfold in one brain: never pool them",
    lambda entry: entry.lesions_from and entry.notes.get("WMH", "measured"),
)
VOLUMES = (
    *_SCAN,
    _STATUS,
    *_in_ml(*TISSUES),
    *(
        Column(name, meaning, _item(lambda entry: entry.record.measurements.quality, name))
        for name, meaning in QUALITY_METRICS.items()
    ),
    _COVERAGE,
    Column(
        "mask_source", "stripped, given or extracted", lambda entry: entry.record.measurements.mask_source
    ),
    _SUSPECT,
    Column(
        "notes",
        "Why it has no results, or is suspect",
        lambda entry: entry.record.cause or " ".join(entry.cautions),
    ),
    *_VERDICT,
    Column(
        "best",
        "yes if it stands for its visit in group_visits.tsv",
        _if_done(lambda entry: "yes" if entry.is_best else "no"),
    ),
    *_SETTING,
    Column("WMH_count", "How many lesions the FLAIR shows", _lesion_count("count")),
    *(
        Column(f"WMH_count_{place.replace(' ', '_')}", f"Those that are {place}", _lesion_count(place))
        for place in PLACES
    ),
    _WMH_NOTE,
    *_in_ml("WMH", *PARTS),
)
VISITS = (
    *_SCAN,
    _COVERAGE,
    _SUSPECT,
    *_VERDICT,
    *_SETTING,
    _WMH_NOTE,
    *_in_ml("ICV"),
    *_measures("percent_icv", "% of ICV", (*TISSUES[:4], "WMH", *PARTS), lambda entry: entry.percents, 4),
)


def _of_atlas(atlas: StudyAtlas, in_percent: bool) -> Iterator[Columns]:
    def named(ending: str, meaning: str) -> dict[str, str]:
        notes = "atlas_notes" if atlas.prefix else "cortex_notes"
        return {
            f"{atlas.prefix}{name}_{ending}": f"{atlas.title}, {name}: {meaning}; {notes} explains an n/a"
            for name in atlas.names
        }

    def percents(entry: Entry) -> NDArray:
        return 100 * atlas.volume(entry) / (entry.record.measurements.volumes.get("ICV") or np.nan)

    volume = "the volume between the white and the pial surface"
    yield Columns(named("thickness_mm", "the mean thickness"), atlas.thickness, "mm")
    yield Columns(named("area_mm2", "the white surface's area"), atlas.area, "mm^2", 1)
    if in_percent:
        yield Columns(named("percent_icv", volume), percents, "% of ICV", 4)
    else:
        yield Columns(named("ml", volume), atlas.volume, "mL")


def _cortex_notes(entry: Entry) -> str:
    return (
        entry.record.measurements.cortex.notes if entry.is_run_with_cortex else "It was run without --cortex."
    )


def _atlas_notes(entry: Entry) -> str:
    found = entry.record.measurements
    if not entry.record.provenance.atlas:
        return "It was run without --atlas."
    return found.atlas.notes if found.atlas.names else found.cortex.notes


def cortex_columns(atlases: Sequence[StudyAtlas], *, in_percent: bool) -> Iterator[Column | Columns]:
    """What a table of scans or of visits gains."""
    if atlases:
        yield Column(
            "mean_thickness_mm",
            "Of both sides' cortex, by area",
            _item(lambda entry: entry.thickness, "mean"),
            "mm",
        )
        yield Column("cortex_notes", "Why any of the cortex's measures are n/a", _if_done(_cortex_notes))
    if len(atlases) > 1:
        yield Column("atlas_notes", "The same for your atlas", _if_done(_atlas_notes))
    for atlas in atlases:
        yield from _of_atlas(atlas, in_percent)


def _of_change(name: str) -> Iterator[Column]:
    yield Column(
        f"{name}_percent",
        "The change, of the mean volume; a loss is negative",
        lambda row: row.percent(name),
        "%",
    )
    yield Column(
        f"{name}_uncertainty", "Nine errors of ten are smaller", lambda row: row.uncertainty(name), "%"
    )
    yield Column(
        f"{name}_percent_per_year", "The change over the years between", lambda row: row.rate(name), "%/year"
    )


CHANGES = (
    Column("participant_id", "The participant", lambda row: row.pair.later.subject),
    Column("earlier_session_id", "The session before", lambda row: row.pair.earlier.session),
    Column(
        "session_id", "The later session, whose other columns these are", lambda row: row.pair.later.session
    ),
    Column("earlier_scan", "Its path within the dataset", lambda row: row.pair.earlier.name),
    Column("later_scan", "Its path within the dataset", lambda row: row.pair.later.name),
    Column("years", "Between the sessions, by their acq_time or age", lambda row: row.pair.years, "years"),
    _STATUS._replace(description="done, failed, not run, out of date, or not compared for lack of two scans"),
    *_VERDICT,
    Column("notes", "Why it has no results", lambda row: row.record.cause),
    _STAND_IN,
    *(column for name in CHANGED for column in _of_change(name)),
    Column(
        "new_lesions", "How many the later FLAIR adds", lambda row: row.record.measurements.lesions.get("new")
    ),
    Column(
        "enlarged_lesions",
        "How many old ones have grown",
        lambda row: row.record.measurements.lesions.get("enlarged"),
    ),
    Column("lesion_verdict", "The lesions' own", lambda row: row.record.measurements.lesion_verdict),
    Column(
        "lesion_reasons", "Why that is no pass", lambda row: " ".join(row.record.measurements.lesion_reasons)
    ),
)


def _of_rate(name: str) -> Iterator[Column]:
    def part(index: int) -> Callable[[RateEntry], float | None]:
        return lambda row: row.rates[name][index] if name in row.rates else None

    yield Column(
        f"{name}_percent_per_year", "One line through all visits; a loss is negative", part(0), "%/year"
    )
    yield Column(f"{name}_uncertainty", "Nine errors of ten are smaller", part(1), "%/year")


RATES = (
    Column("participant_id", "The participant", lambda row: row.changes[0].pair.later.subject),
    Column("visits", "How many the rates rest on", lambda row: row.visits),
    Column("years", "The sum of their changes' intervals", lambda row: row.years, "years"),
    Column("verdict", "pass, or check if one of those changes has one", lambda row: row.verdict),
    Column("notes", "Which changes are left out, or need a check", lambda row: row.notes),
    *(column for name in RATED for column in _of_rate(name)),
)
_OURS = {column.name for column in (*VOLUMES, *VISITS, *CHANGES)}


def table_files(
    columns: Sequence[Column | Columns],
    rows: Sequence[Entry] | Sequence[ChangeEntry] | Sequence[RateEntry],
    covariates: Mapping[str, Mapping[str, Any]],
) -> tuple[bytes, bytes]:
    """The TSV, with the dataset's own columns last, and its JSON."""
    dictionary: dict[str, Any] = {
        name: {"Description": description} | ({"Units": column.units} if column.units else {})
        for column in columns
        for name, description in column.descriptions.items()
    }
    for name, description in covariates.items():
        while name in _OURS or name in dictionary:
            name = f"participant_{name}"
        dictionary[name] = {"Description": "From the dataset's participants or sessions", **description}
    cells = (
        [
            *chain.from_iterable(column.cells(row) for column in columns),
            *(
                (row.later if isinstance(row, ChangeEntry) else row).cells.get(name) or "n/a"
                for name in covariates
            ),
        ]
        for row in rows
    )
    return delimited_bytes(list(dictionary), cells, "\t"), json_bytes(dictionary)
