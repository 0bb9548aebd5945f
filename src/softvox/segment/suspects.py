"""Which scans of a study to look at first."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from softvox.segment.intensity.denoise import MAD_TO_SIGMA

_FEWEST_TO_COMPARE = 5
_OUTLIER_SIGMAS = 3.5
_PLAUSIBLE_MASK_ML = (600, 2400)


Key = TypeVar("Key")


class Figures(Protocol):
    """What is kept of one segmentation."""

    @property
    def volumes(self) -> Mapping[str, float]: ...
    @property
    def quality(self) -> Mapping[str, float]: ...
    @property
    def is_partial(self) -> bool: ...
    @property
    def warnings(self) -> list[str]: ...


class Measure(NamedTuple):
    title: str
    read: Callable[[Figures], float]
    bad_sides: tuple[str, ...]
    least_sigma: float  # of its logarithm, so that a very even study does not make suspects of trifles


def _share(tissue: str) -> Callable[[Figures], float]:
    return lambda figures: 100 * figures.volumes[tissue] / figures.volumes["mask"]


MEASURES = (
    Measure("Mask, mL", lambda figures: figures.volumes["mask"], ("low", "high"), 0.08),
    Measure("GM, % of mask", _share("GM"), ("low", "high"), 0.05),
    Measure("WM, % of mask", _share("WM"), ("low", "high"), 0.05),
    Measure("CSF, % of mask", _share("CSF"), ("low", "high"), 0.15),
    Measure("Noise, % of WM", lambda figures: figures.quality["noise_percent"], ("high",), 0.15),
    Measure("Contrast-to-noise", lambda figures: figures.quality["contrast_to_noise"], ("low",), 0.15),
    Measure("Bias range, %", lambda figures: figures.quality["bias_range_percent"], ("high",), 0.25),
)


def measure(figures: Figures) -> list[float]:
    return [kind.read(figures) for kind in MEASURES]


def _own_faults(figures: Figures) -> list[str]:
    low, high = _PLAUSIBLE_MASK_ML
    if figures.is_partial or low <= figures.volumes["mask"] <= high:
        return list(figures.warnings)
    return [*figures.warnings, f"A mask of {figures.volumes['mask']:.0f} mL is unlikely for a human brain."]


def find_suspects(study: Mapping[Key, Figures], contrast_of: Callable[[Key], str]) -> dict[Key, list[str]]:
    """The reasons to doubt each suspect scan, worst first. Scans are compared within a contrast."""
    reasons = {scan: _own_faults(figures) for scan, figures in study.items()}
    severity = {scan: _OUTLIER_SIGMAS * len(found) for scan, found in reasons.items()}
    for contrast in set(map(contrast_of, study)):
        peers = [scan for scan in study if contrast_of(scan) == contrast]
        if len(peers) < _FEWEST_TO_COMPARE:
            continue
        for kind, values in zip(MEASURES, np.array([measure(study[scan]) for scan in peers]).T, strict=True):
            logs = np.log(np.maximum(values, 1e-3))
            offsets, median = logs - np.median(logs), np.median(values)
            sigmas = np.abs(offsets) / max(MAD_TO_SIGMA * np.median(np.abs(offsets)), kind.least_sigma)
            for index in np.flatnonzero(sigmas > _OUTLIER_SIGMAS):
                side = "high" if offsets[index] > 0 else "low"
                if side in kind.bad_sides:
                    reasons[peers[index]].append(
                        f"{kind.title}: {side} at {values[index]:.1f} (median {median:.1f})."
                    )
                    severity[peers[index]] += sigmas[index]
    return {scan: reasons[scan] for scan in sorted(study, key=lambda scan: -severity[scan]) if reasons[scan]}
