"""How far a volume may lie from that of a clean 1 mm T1 of the same brain, in nine scans of ten."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

# Percent for each of `error_sources`, as benchmarks/quality/error.py fits them to made-up scans.
_WEIGHTS = {
    "GM": (1, 0, 0, 0, 0, 0, 0),
}


def error_sources(figures: Mapping[str, float]) -> NDArray:
    """Independent causes, which add as squares. The first is what remains in any scan."""
    names = ("ripple_percent", "noise_percent", "disagreement_percent", "clipped_percent", "blank_percent")
    return np.array([1, figures["slice_mm"] - 1, *(figures[name] for name in names)])


def expected_errors(figures: Mapping[str, float]) -> dict[str, float]:
    sources = error_sources(figures)
    return {name: float(np.linalg.norm(sources * weights)) for name, weights in _WEIGHTS.items()}
