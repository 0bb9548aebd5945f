"""A study's scans against the bundled norms or its own controls, protocol by protocol."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError, Option
from softvox.io.bids.covariates import Covariates
from softvox.io.bids.marks import BAD
from softvox.io.bids.rows import some_of
from softvox.io.reference import bundled_reference
from softvox.norms.adapt import FEWEST_CONTROLS
from softvox.norms.curves import People, centile
from softvox.norms.reference import AREA, THICKNESS, VOLUME, Acquisition, Key, nominal_voxel
from softvox.norms.scores import Case, Person, Scores, objection_to, score, score_with_controls, whole_volumes
from softvox.report.study.plot import Curves, Measure
from softvox.study.entries import SIDES, Entry
from softvox.study.people import find_controls, person_of, unit_fault
from softvox.study.tables import Column, Columns

_SUSPECT_Z = 4
_CURVE_Z = (-2, 0, 2)


def _case(entry: Entry, person: Person) -> Case:
    found, icv = entry.record.measurements, entry.record.measurements.volumes.get("ICV")
    values = whole_volumes(found.regions, found.coverage)
    for measure in (THICKNESS, AREA, VOLUME):
        for name, value in zip(found.cortex.names, getattr(found.cortex, measure), strict=True):
            values[name, measure] = value or np.nan
    scanner, is_enhanced = (
        (entry.protocol.scanner, entry.protocol.is_enhanced) if entry.protocol else ("", False)
    )
    voxel = nominal_voxel(found.voxel)
    networks = entry.record.provenance.options.get("weights", "")
    scan = Acquisition(entry.scan.contrast, voxel, found.has_skull, networks, scanner, is_enhanced)
    objection = objection_to(person.age, icv, entry.record.verdict, "mass" in found.volumes)
    return Case(person, icv or np.nan, scan, values, "it is marked bad" if entry.mark == BAD else objection)


def _title(key: Key) -> str:
    name, measure = key
    return f"{name}_{measure.partition('_')[0]}" if name.startswith("ctx-") else name


class StudyNorms:
    def __init__(self, done: Sequence[Entry], covariates: Covariates, controls: str | None) -> None:
        chosen = set() if controls is None else find_controls(done, covariates, controls)
        self._unscored: dict[Entry, str] = {}
        self._places: dict[Entry, tuple[Scores, int]] = {}
        self._groups: list[Scores] = []
        groups: dict[Acquisition, dict[Entry, Case]] = defaultdict(dict)
        faults, in_months = [], unit_fault(covariates)
        # A control is fitted by the best scan of a visit, if it can be.
        for entry in sorted(done, key=lambda entry: not entry.is_best) if covariates.age_columns else ():
            person, fault = (None, in_months) if in_months else person_of(entry, covariates)
            if person:
                case = _case(entry, person)
                groups[case.acquisition][entry] = case
            else:
                self._unscored[entry] = fault or "the age at this visit is not known"
                # A study that gives its ages in bands has chosen to, and needs no warning.
                is_band = entry.age_span and entry.age_span.low < entry.age_span.high < np.inf
                faults += [fault] if fault and not is_band else []
        for group in groups.values():
            cases, subjects = list(group.values()), [entry.scan.subject for entry in group]
            scores = (
                score_with_controls(
                    cases, subjects, [entry in chosen for entry in group], bundled_reference()
                )
                if chosen
                else score(cases, bundled_reference())
            )
            self._groups.append(scores)
            self._places |= {entry: (scores, row) for row, entry in enumerate(group)}
        self.references = [scores.reference for scores in self._groups if scores.reference.controls]
        self.warnings = self._warnings(list(dict.fromkeys(faults)), bool(chosen))
        if chosen and not self.references:
            raise InputError(
                (
                    "expected ",
                    Option("controls"),
                    f" to name {FEWEST_CONTROLS} or more adults with known ages "
                    "and sound scans of one protocol, but they are fewer",
                ),
                faults[0] if faults else "leave it out, for the bundled norms",
                parameter="controls",
            )
        self._keys = list(
            dict.fromkeys(
                key
                for scores in self._groups
                for key, z in zip(scores.keys, scores.z.T, strict=True)
                if np.isfinite(z).any()
            )
        )
        self._columns = {
            scores: np.array(
                [scores.keys.index(key) if key in scores.keys else -1 for key in self._keys], int
            )
            for scores in self._groups
        }

    @property
    def sources(self) -> Counter[str]:
        """How many scans were scored against each."""
        return Counter(filter(None, map(self._reference, self._places)))

    def _warnings(self, faults: Sequence[str], has_controls: bool) -> list[str]:
        warnings = [f"Cells that cost their scans the centiles ({len(faults)}): {some_of(faults)}."] * bool(
            faults
        )
        lacking = [str(each.cases[0].acquisition) for each in self._groups if not each.reference.controls]
        if has_controls and lacking:
            warnings.append(
                f"Protocols with under {FEWEST_CONTROLS} controls have only the bundled norms, so do not "
                f"compare their z with the others': {'; '.join(lacking)}."
            )
        return warnings

    def _row(self, kind: str, entry: Entry) -> NDArray:
        """Its "expected" or its "z", for each key that any scan has."""
        if entry not in self._places:
            return np.full(len(self._keys), np.nan)
        scores, row = self._places[entry]
        return np.append(getattr(scores, kind)[row], np.nan)[self._columns[scores]]

    def _notes(self, entry: Entry) -> str:
        if entry not in self._places:
            return self._unscored.get(entry, "")
        scores, row = self._places[entry]
        return "; ".join(dict.fromkeys(filter(None, scores.notes[row])))

    def _reference(self, entry: Entry) -> str:
        return str(self._places[entry][0].reference) if np.isfinite(self._row("z", entry)).any() else ""

    def columns(self, *, only_z: bool) -> Iterator[Column | Columns]:
        """What a table of scans or of visits gains."""

        def named(ending: str, meaning: str) -> dict[str, str]:
            return {f"{_title(key)}_{ending}": f"{key[0]}, {key[1]}: {meaning}" for key in self._keys}

        if self._places or self._unscored:
            yield Column("norms_reference", "What its z-scores are against", self._reference)
            yield Column("norms_notes", "Why any of its z-scores are n/a", self._notes)
        if self._keys:
            z = partial(self._row, "z")
            yield Columns(named("z", "its z for the age, sex and head size"), z, "", 2)
            if not only_z:
                yield Columns(
                    named("centile", "the same as a centile"), lambda entry: centile(z(entry)), "%", 1
                )
                yield Columns(
                    named("expected", "the median of such people"), partial(self._row, "expected"), ""
                )

    def cautions(self, entry: Entry) -> list[str]:
        """Of the regions and the sides; among hundreds of parcels, some are always far out."""
        z = self._row("z", entry)
        far = [at for at in np.flatnonzero(np.abs(z) > _SUSPECT_Z) if _is_main(self._keys[at])]
        worded = (
            f"{_title(self._keys[at])} (z {z[at]:+.1f})" for at in sorted(far, key=lambda at: -abs(z[at]))
        )
        return [f"Far from the norms for its age: {some_of(worded)}."] if far else []

    def measures(self, entries: Sequence[Entry]) -> Iterator[Measure]:
        """Each z as its value in a typical head of the commonest protocol, so that all share curves."""
        if not self._keys:
            return
        scores = max(self._groups, key=lambda each: np.isfinite(each.z).sum())
        icv = np.nanmedian([case.icv for case in scores.cases])
        people = People(np.array([entry.age for entry in entries], float), 0.5, icv)
        z = dict(zip(self._keys, np.transpose([self._row("z", entry) for entry in entries]), strict=True))
        for key in sorted(filter(_is_main, z), key=lambda key: "Hippocampus" not in key[0]):
            if norm := scores.reference.norms.get(key):
                ages = np.linspace(*norm.ages, 42)
                lines = [norm.value_at(People(ages, 0.5, icv), each).round(3).tolist() for each in _CURVE_Z]
                yield Measure(
                    _title(key).replace("_", " "),
                    "On the norms",
                    norm.value_at(people, z[key].clip(-8, 8)),
                    f"{'mL' if key[1] == VOLUME else 'mm'} at an ICV of {icv:.0f} mL",
                    Curves(ages=ages.round(1).tolist(), lines=lines, source=str(scores.reference)),
                )


def _is_main(key: Key) -> bool:
    return not key[0].startswith("ctx-") or (key[0] in SIDES and key[1] == THICKNESS)
