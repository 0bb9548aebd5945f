"""Scans against a reference: each measure's expected value and z, or the reason that it has none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import MASS_OR_CAVITY, WHITE_MATTER_LESION
from softvox.norms.adapt import adapt
from softvox.norms.curves import ADULT_YEARS, HEADS_ML, Norm, People, centile
from softvox.norms.reference import VOLUME, Acquisition, Key, Reference

_WHOLE = 0.97  # a region that lacks more is off by a third of a standard deviation


class Person(NamedTuple):
    age: float
    sex: str | None  # "f" or "m"


class Case(NamedTuple):
    person: Person
    icv: float
    acquisition: Acquisition
    values: Mapping[Key, float]  # NaN where it is cut off or could not be measured
    objection: str  # to any centile


class Score(NamedTuple):
    name: str
    measure: str
    value: float
    expected: float  # like the next two, NaN if there is a `note`
    z: float
    centile: float
    note: str


def whole_volumes(volumes: Mapping[str, float], coverage: Mapping[str, float]) -> dict[Key, float]:
    """Lesions and masses have no normal curve."""
    return {
        (name, VOLUME): ml if coverage.get(name, 1) >= _WHOLE else np.nan
        for name, ml in volumes.items()
        if name not in (WHITE_MATTER_LESION.name, MASS_OR_CAVITY.name)
    }


def objection_to(age: float, icv: float | None, verdict: str, has_left_out: bool) -> str:
    if age < ADULT_YEARS[0]:
        return f"the norms are for adults, and the age is {age:.3g}"
    if verdict == "fail":
        return "the scan failed its check"
    if has_left_out:
        return "a mass or an excluded lesion is missing from the regions' volumes"
    if not icv:
        return "too little of the head is in view to know its size"
    if not HEADS_ML[0] <= icv <= HEADS_ML[1]:
        return f"the norms are for an ICV of {HEADS_ML[0]} to {HEADS_ML[1]} mL"
    return ""


def people_of(cases: Sequence[Case]) -> People:
    male = [{"f": 0, "m": 1, None: 0.5}[case.person.sex] for case in cases]
    return People(*map(np.array, ([case.person.age for case in cases], male, [case.icv for case in cases])))


def _some(people: People, chosen: NDArray) -> People:
    return People(*(np.asarray(column)[chosen] for column in people))


@dataclass(frozen=True, eq=False)
class Scores:
    """The arrays have a row for each case and a column for each key."""

    reference: Reference
    cases: Sequence[Case]
    keys: list[Key]
    values: NDArray
    expected: NDArray
    z: NDArray
    notes: NDArray

    def of(self, case: int) -> Iterator[Score]:
        columns = self.values[case], self.expected[case], self.z[case], centile(self.z[case])
        for key, *rest in zip(self.keys, *(each.tolist() for each in columns), self.notes[case], strict=True):
            yield Score(*key, *rest)


def _table(cases: Sequence[Case]) -> tuple[list[Key], NDArray]:
    keys = list(dict.fromkeys(key for case in cases for key in case.values))
    return keys, np.array([[case.values.get(key, np.nan) for key in keys] for case in cases], float)


def _notes(
    norm: Norm | None, reference: Reference, scan: Acquisition, ages: NDArray, values: NDArray
) -> NDArray:
    notes = np.full(len(values), "", object)
    if norm is None:
        notes[:] = (
            "too few controls have it" if reference.controls else "it has no bundled norm, and needs controls"
        )
    elif norm.is_prior_only:
        notes[:] = "its bundled norm was off in tests, so it needs controls"
    elif norm.thickest_mm and max(scan.voxel, default=0) > norm.thickest_mm:
        notes[:] = f"slices over {norm.thickest_mm:g} mm shift it, so it needs controls"
    else:
        notes[(ages < norm.ages[0]) | (ages > norm.ages[1])] = "its norm is for ages {:g} to {:g}".format(
            *norm.ages
        )
    notes[~(values > 0)] = "it is cut off, or could not be measured"
    return notes


def score(cases: Sequence[Case], reference: Reference) -> Scores:
    """The cases share one acquisition."""
    (keys, values), people, scan = _table(cases), people_of(cases), cases[0].acquisition
    expected, z = np.full((2, *values.shape), np.nan)
    notes = np.empty(values.shape, object)
    objections = np.array([case.objection or reference.objection(scan) for case in cases], object)
    for column, key in enumerate(keys):
        norm = reference.norms.get(key)
        own = _notes(norm, reference, scan, np.asarray(people.age), values[:, column])
        notes[:, column] = np.where(objections != "", objections, own)
        if norm and (rows := notes[:, column] == "").any():
            expected[rows, column] = norm.value_at(_some(people, rows))
            z[rows, column] = norm.z(_some(people, rows), values[rows, column])
    return Scores(reference, cases, keys, values, expected, z, notes)


def score_with_controls(
    cases: Sequence[Case], participants: Sequence[str], is_control: Sequence[bool], bundled: Reference
) -> Scores:
    """Against norms fitted to the controls among them, or against the bundled ones if those are too few.

    Only a control's first sound scan is fitted, and all of theirs are scored without it.
    """
    (keys, values), people = _table(cases), people_of(cases)
    who = np.unique(participants, return_inverse=True)[1]
    is_sound = np.array(is_control) & [
        not case.objection and case.person.age <= ADULT_YEARS[1] for case in cases
    ]
    norms, held_out = {}, {}
    for column, key in enumerate(keys):
        usable = np.flatnonzero(is_sound & (values[:, column] > 0))
        fitted = usable[np.unique(who[usable], return_index=True)[1]]
        if found := adapt(bundled.norms.get(key), _some(people, fitted), values[fitted, column]):
            norms[key], held_out[column] = found[0], (who[fitted], found[1])
    if not norms:
        return score(cases, bundled)
    scores = score(cases, Reference(norms, cases[0].acquisition, len(set(who[is_sound]))))
    for column, (controls, others) in held_out.items():
        rows = np.isin(who, controls) & np.isfinite(scores.z[:, column])
        at = np.searchsorted(controls, who[rows])
        own = Norm(
            others.weights[at], others.sd[at], others.covariance[at], others.freedom[at], others.is_log
        )
        scores.expected[rows, column] = own.value_at(_some(people, rows))
        scores.z[rows, column] = own.z(_some(people, rows), values[rows, column])
    return scores
