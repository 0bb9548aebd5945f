"""How far a volume may lie from that of a clean 1 mm T1 of the same brain, in nine scans of ten."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

_SOUND_RIPPLE = 1.5  # percent that healthy white matter has of its own
# Percent for each of `error_sources`, as benchmarks/quality/error.py fits them to made-up scans.
_WEIGHTS = {
    "GM": (1.0, 1.15, 0.99, 2.38, 0.37, 0.42, 2.04),
    "WM": (1.0, 3.04, 1.15, 1.93, 0.0, 0.23, 0.35),
    "brain": (1.0, 0.84, 0.49, 2.7, 0.21, 0.24, 1.58),
    "ICV": (1.0, 2.03, 0.24, 1.55, 0.18, 0.0, 1.59),
}
# Real T2s and FLAIRs lie farther from their T1s than made-up ones do; see benchmarks/tissue/contrasts.py.
_OTHER_CONTRAST = {"GM": 10.8, "WM": 8.4, "brain": 7.6, "ICV": 2.5}


def error_sources(figures: Mapping[str, float], contrast: str | None) -> NDArray:
    """Independent causes, which add as squares. The first is what remains in any scan."""
    excesses = figures["slice_mm"] - 1, figures["ripple_percent"] - _SOUND_RIPPLE
    faults = (figures[name] for name in ("noise_percent", "clipped_percent", "blank_percent"))
    return np.array([1, contrast != "t1", *np.maximum(excesses, 0), *faults])


def expected_errors(figures: Mapping[str, float], contrast: str | None) -> dict[str, float]:
    sources = error_sources(figures, contrast)
    least = {} if contrast == "t1" else _OTHER_CONTRAST
    return {
        name: max(float(np.linalg.norm(sources * weights)), least.get(name, 0.0))
        for name, weights in _WEIGHTS.items()
    }
