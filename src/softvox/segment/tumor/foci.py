"""Where tumors are: places brighter than their mirror image, or too thick and bright for any anatomy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from softvox.segment.tumor.shapes import attached, blur, mirror

LEAST_EVIDENCE = 2.5  # in spreads of healthy tissue
_FURTHER_FOCUS = 0.55  # share of the strongest evidence that another focus needs
_BRIGHTEST = 6.0  # capped, so that a sliver of fat or a vessel cannot stand in for a mass
_SYMMETRIC_WEIGHT = 0.6  # healthy brains have bright places too, so without asymmetry it takes more


class Focus(NamedTuple):
    seed: NDArray  # surely tumor
    guess: NDArray  # a first outline


def tumor_evidence(excess: NDArray, inner: NDArray) -> NDArray:
    """From the FLAIR's excess over healthy. Only the `inner` brain counts, as its rim may hold scalp."""
    bright = blur(np.clip(excess, 0, _BRIGHTEST) * inner, 2)
    thick = blur(np.clip(excess, -2, _BRIGHTEST) * inner, 3)
    return np.maximum(bright - mirror(bright), _SYMMETRIC_WEIGHT * thick) * inner


def suspect_region(evidence: NDArray) -> NDArray:
    """What may be tumor, generously, and so must not shape the model of healthy tissue."""
    peak = evidence.max()
    # With no focus, bright places are what is left of the bias field. Left out, they would only get brighter.
    return attached(evidence > 0.25 * peak, evidence > 0.5 * peak) & (peak > LEAST_EVIDENCE)


def find_foci(evidence: NDArray, excess: NDArray) -> list[Focus]:
    """The strongest first. None in a healthy brain."""
    needed = max(LEAST_EVIDENCE, _FURTHER_FOCUS * float(evidence.max()))
    parts, count = ndimage.label(evidence > 0.8 * needed)
    inside = parts > 0
    peaks = np.zeros(count + 1)
    np.maximum.at(peaks, parts[inside], evidence[inside])
    foci = []
    for part in np.argsort(-np.bincount(parts[inside], evidence[inside], count + 1), kind="stable"):
        seed = (parts == part) & (excess > 1) if peaks[part] > needed else None
        if seed is not None and seed.any():
            foci.append(Focus(seed, seed | attached((evidence > 0.3 * peaks[part]) & (excess > 0), seed)))
    return foci
