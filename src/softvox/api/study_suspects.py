"""Which scans of a study to look at first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from softvox.io.bids import BidsScan
from softvox.io.bids_derivatives import Record
from softvox.segment.denoise import MAD_TO_SIGMA

_FEWEST_TO_COMPARE = 5
_OUTLIER_SIGMAS = 3.5
_PLAUSIBLE_MASK_ML = (600, 2400)


class Measure(NamedTuple):
    title: str
    read: Callable[[Record], float]
    bad_sides: tuple[str, ...]
    least_sigma: float  # of its logarithm, so that a very even study does not make suspects of trifles


def _share(tissue: str) -> Callable[[Record], float]:
    return lambda record: 100 * record.volumes[tissue] / record.volumes["mask"]


MEASURES = (
    Measure("Mask, mL", lambda record: record.volumes["mask"], ("low", "high"), 0.08),
    Measure("GM, % of mask", _share("GM"), ("low", "high"), 0.05),
    Measure("WM, % of mask", _share("WM"), ("low", "high"), 0.05),
    Measure("CSF, % of mask", _share("CSF"), ("low", "high"), 0.15),
    Measure("Noise, % of WM", lambda record: record.quality["noise_percent"], ("high",), 0.15),
    Measure("Contrast-to-noise", lambda record: record.quality["contrast_to_noise"], ("low",), 0.15),
    Measure("Bias range, %", lambda record: record.quality["bias_range_percent"], ("high",), 0.25),
)


def measure(record: Record) -> list[float]:
    return [kind.read(record) for kind in MEASURES]


def _own_faults(record: Record) -> list[str]:
    low, high = _PLAUSIBLE_MASK_ML
    if record.is_partial or low <= record.volumes["mask"] <= high:
        return list(record.warnings)
    return [*record.warnings, f"A mask of {record.volumes['mask']:.0f} mL is unlikely for a human brain."]


def find_suspects(records: dict[BidsScan, Record]) -> dict[BidsScan, list[str]]:
    """The reasons to doubt each suspect scan, worst first. Scans are compared within a contrast."""
    reasons = {scan: _own_faults(record) for scan, record in records.items()}
    severity = {scan: _OUTLIER_SIGMAS * len(found) for scan, found in reasons.items()}
    for contrast in {scan.contrast for scan in records}:
        peers = [scan for scan in records if scan.contrast == contrast]
        if len(peers) < _FEWEST_TO_COMPARE:
            continue
        for kind, values in zip(
            MEASURES, np.array([measure(records[scan]) for scan in peers]).T, strict=True
        ):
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
    return {
        scan: reasons[scan] for scan in sorted(records, key=lambda scan: -severity[scan]) if reasons[scan]
    }
