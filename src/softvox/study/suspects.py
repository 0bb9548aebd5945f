"""Which scans of a study to look at first: by their verdicts, and as outliers among their like."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.segment.intensity.denoise import robust_spread

_FEWEST_TO_COMPARE = 5
_OUTLIER_SIGMAS = 3.5
_PLAUSIBLE_MASK_ML = (600, 2400)
_AGE_SHARE, _LEAST_YEARS, _MOST_YEARS = 0.3, 1, 10  # how near in age a scan's peers are
_SEVERITY = {"fail": 1000, "check": 10}  # in sigmas


class Case(NamedTuple):
    volumes: Mapping[str, float]
    quality: Mapping[str, float]
    reasons: Sequence[str]  # of its own
    verdict: str
    protocol: Hashable
    age: float | None
    is_partial: bool
    thickness: Mapping[str, float]  # the "mean", and each side's


class Measure(NamedTuple):
    title: str
    read: Callable[[Case], float]
    bad_sides: tuple[str, ...]
    least_sigma: float  # of its logarithm: what healthy people have, however even a small study is
    by_protocol: bool = True


def _ratio(name: str, other: str | None, factor: float = 100) -> Callable[[Case], float]:
    def read(case: Case) -> float:
        whole = case.volumes.get(other) if other else 1
        return factor * case.volumes.get(name, np.nan) / whole if whole and not case.is_partial else np.nan

    return read


def _metric(name: str) -> Callable[[Case], float]:
    return lambda case: case.quality.get(name, np.nan)


def _thickness_ratio(case: Case) -> float:
    return 100 * case.thickness["ctx-lh"] / case.thickness["ctx-rh"] if case.thickness else np.nan


_EITHER = ("low", "high")
MEASURES = (
    Measure("ICV, mL", _ratio("ICV", None, 1), _EITHER, 0.11, by_protocol=False),
    Measure("GM, % of ICV", _ratio("GM", "ICV"), _EITHER, 0.05),
    Measure("WM, % of ICV", _ratio("WM", "ICV"), _EITHER, 0.07),
    Measure("Hippocampus, % of ICV", _ratio("hippocampus", "ICV"), _EITHER, 0.11),
    Measure(
        "Left hippocampus, % of the right", _ratio("Left-Hippocampus", "Right-Hippocampus"), _EITHER, 0.09
    ),
    Measure("Mean thickness, mm", lambda case: case.thickness.get("mean", np.nan), _EITHER, 0.04),
    Measure("Left thickness, % of the right", _thickness_ratio, _EITHER, 0.015),
    Measure("Noise, % of WM", _metric("noise_percent"), ("high",), 0.2),
    Measure("Ripple in WM, %", _metric("ripple_percent"), ("high",), 0.15),
    Measure("GM–WM contrast, %", _metric("contrast_percent"), _EITHER, 0.04),
    Measure("Contrast-to-noise", _metric("contrast_to_noise"), ("low",), 0.2),
    Measure("Bias range, %", _metric("bias_range_percent"), ("high",), 0.35),
)


def _own_faults(case: Case) -> list[str]:
    low, high = _PLAUSIBLE_MASK_ML
    if case.is_partial or low <= case.volumes.get("mask", low) <= high:
        return list(case.reasons)
    return [*case.reasons, f"A mask of {case.volumes['mask']:.0f} mL is unlikely for a human brain."]


def _peers_by_age(ages: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """Masks of some scans, and of those near them in age. Scans of unknown age have only each other."""
    years = np.floor(np.minimum(ages, 120))
    for year in np.unique(years[np.isfinite(years)]):
        yield years == year, np.abs(years - year) <= np.clip(_AGE_SHARE * year, _LEAST_YEARS, _MOST_YEARS)
    yield np.isnan(years), np.isnan(years)


def _outliers(kind: Measure, cases: Sequence[Case]) -> Iterator[tuple[int, float, str]]:
    groups: dict[Hashable, list[tuple[float, float, float]]] = defaultdict(list)
    for index, case in enumerate(cases):
        if case.protocol and (value := kind.read(case)) >= 0:
            age = np.nan if case.age is None else case.age
            groups[kind.by_protocol and case.protocol].append((index, max(value, 1e-3), age))
    for rows in groups.values():
        indices, values, ages = np.transpose(rows)
        logs = np.log(values)
        for own, peers in _peers_by_age(ages):
            if np.count_nonzero(peers) < _FEWEST_TO_COMPARE:
                continue
            middle = np.median(logs[peers])
            sigmas = (logs - middle) / max(robust_spread(logs[peers]), kind.least_sigma)
            for at in np.flatnonzero(own & (np.abs(sigmas) > _OUTLIER_SIGMAS)):
                if (side := "high" if sigmas[at] > 0 else "low") in kind.bad_sides:
                    values_said = f"{values[at]:.4g}, where like scans have {np.exp(middle):.4g}"
                    yield int(indices[at]), abs(sigmas[at]), f"{kind.title}: {side} at {values_said}."


def find_suspects(cases: Sequence[Case]) -> dict[int, list[str]]:
    """The reasons to doubt each suspect case, by its index, with the worst first."""
    reasons = list(map(_own_faults, cases))
    severity = [
        _SEVERITY.get(case.verdict, 0) + _OUTLIER_SIGMAS * len(own)
        for case, own in zip(cases, reasons, strict=True)
    ]
    for kind in MEASURES:
        for index, sigmas, reason in _outliers(kind, cases):
            reasons[index].append(reason)
            severity[index] += sigmas
    return {
        index: reasons[index]
        for index in np.argsort(np.negative(severity), kind="stable").tolist()
        if reasons[index]
    }
