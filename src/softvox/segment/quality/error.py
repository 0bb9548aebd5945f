"""How far a volume may lie from that of a clean 1 mm T1 of the same whole head, in nine scans of ten."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

_SOUND_RIPPLE, _SOUND_PLATEAU = 1.5, 30  # percent that healthy white matter, and a scan in eight bits, have
_FLATTENED = 40  # beyond that plateau, the sulci are already filled
_DARK_AIR = 25  # percent of white matter's level; in a signed inversion, air and bone are gray
# Percent for each of `error_sources`, as benchmarks/quality/error.py fits them to spoilt real scans.
_WEIGHTS = {
    "GM": (2.33, 3.04, 0.97, 2.67, 2.8, 0.0, 0.01, 0.0, 1.45),
    "WM": (1.54, 0.03, 1.21, 2.12, 0.53, 0.0, 0.01, 0.52, 0.29),
    "brain": (1.19, 2.17, 0.44, 2.4, 1.35, 0.0, 0.01, 0.0, 0.89),
    "ICV": (1.0, 2.17, 0.35, 0.82, 0.13, 0.14, 0.02, 0.0, 2.13),
}
# How far real T2s and FLAIRs lie from their T1s; see benchmarks/tissue/contrasts.py.
_OTHER_CONTRAST = {"GM": 8.4, "WM": 5.4, "brain": 4.3, "ICV": 3.3}


def error_sources(metrics: Mapping[str, float], has_skull: bool) -> NDArray:
    """Independent causes, which add as squares. The first is what remains in any scan."""
    excesses = (
        metrics["slice_mm"] - 1,
        metrics["ripple_percent"] - _SOUND_RIPPLE,
        min(metrics["plateau_percent"], _FLATTENED) - _SOUND_PLATEAU,
        (metrics["air_percent"] - _DARK_AIR) * has_skull,
    )
    faults = (metrics[name] for name in ("noise_percent", "clipped_percent", "blank_percent"))
    return np.array([1, not has_skull, *np.maximum(excesses, 0), *faults])


def expected_errors(metrics: Mapping[str, float], contrast: str | None, has_skull: bool) -> dict[str, float]:
    sources = error_sources(metrics, has_skull)
    return {
        name: float(np.linalg.norm([*sources * weights, _OTHER_CONTRAST[name] * (contrast != "t1")]))
        for name, weights in _WEIGHTS.items()
    }
