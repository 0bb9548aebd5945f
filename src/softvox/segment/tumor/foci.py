"""Where tumors are: masses that the networks see, and bright places that are no white-matter disease."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from softvox.segment.tumor.shapes import attached, mirror
from softvox.segment.tumor.witness import Witness
from softvox.space.blur import blur
from softvox.space.morphology import dilate, erode

_BRIGHT = 2.5  # in spreads: robust standard deviations of healthy tissue
BRIGHTEST = 6.0  # capped, so that a sliver of fat or a vessel cannot stand in for a mass
_SYMMETRIC_WEIGHT = 0.6  # healthy brains have bright places too, so without asymmetry it takes more
_MIDLINE = 5  # voxels from the midplane, within which that weight rises to 1
_FURTHER_FOCUS = 0.55  # share of the strongest evidence that another focus needs
_SEED_SHARE = 0.75  # of its peak; evidence is blurred, so a lesser share would overflow a small tumor
_LIKELY_MASS_ML, _SURE_MASS_ML = 1.0, 3.0
# Signs of a mass: its mirror image has less than this share of its brightness, and more than this share of
# it lies 4 mm deep. A lesser share in the cortex will do.
_SIGN_SHARE, _IN_CORTEX = 1 / 3, 0.15
_FEWEST_SIGNS = 3  # a mass that the networks are sure of counts as two


class Focus(NamedTuple):
    seed: NDArray  # surely tumor, and bright
    guess: NDArray  # a first outline: the seed, what is bright on its side alone, and the networks' mass


def tumor_evidence(excess: NDArray, inner: NDArray) -> NDArray:
    """From the FLAIR's excess over healthy. Only the `inner` brain counts, as its rim may hold scalp."""
    bright = blur(np.clip(excess, 0, BRIGHTEST) * inner, 2)
    thick = blur(np.clip(excess, -2, BRIGHTEST) * inner, 3)
    # Near the midplane a place is its own mirror image, so it can show no asymmetry, and needs none.
    across = np.arange(excess.shape[-1], dtype=np.float32) - (excess.shape[-1] - 1) / 2
    weight = 1 - (1 - _SYMMETRIC_WEIGHT) * np.minimum((across / _MIDLINE) ** 2, 1)
    return np.maximum(bright - mirror(bright), weight * thick) * inner


def suspect_region(evidence: NDArray) -> NDArray:
    """What may be tumor, generously, and so must not shape the model of healthy tissue."""
    peak = evidence.max()
    # With no focus, bright places are what is left of the bias field. Left out, they would only get brighter.
    return attached(evidence > 0.25 * peak, evidence > 0.5 * peak) & (peak > _BRIGHT)


def _is_mass(region: NDArray, seed: NDArray, seen_ml: float, excess: NDArray, witness: Witness) -> bool:
    """White-matter disease is thin, lies apart on both sides, spares the cortex, and the networks know it."""
    raised = region & (excess > 1)
    body = attached(dilate(raised, 3) & (excess > _BRIGHT) & witness.brain, raised)
    body |= raised | region & witness.mass
    bright = np.clip(excess, 0, BRIGHTEST)
    # On the midplane only a thick place gives evidence, and no twin can be looked for.
    crosses_midline = seed[..., excess.shape[-1] // 2].any()
    signs = (
        seen_ml > _LIKELY_MASS_ML,
        seen_ml > _SURE_MASS_ML,
        crosses_midline or mirror(bright)[body].mean() < _SIGN_SHARE * bright[body].mean(),
        crosses_midline or np.count_nonzero(erode(body, 2)) > _SIGN_SHARE * np.count_nonzero(body),
        witness.cortex[body].mean() > _IN_CORTEX,
        (witness.lesion | witness.ventricle)[body].mean() < 0.5,  # flow can make a ventricle bright
    )
    return sum(map(int, signs)) >= _FEWEST_SIGNS


def find_foci(evidence: NDArray, excess: NDArray, witness: Witness, voxel_ml: float) -> list[Focus]:
    """The strongest first. None in a healthy brain, or in one with only white-matter disease."""
    needed = max(_BRIGHT, _FURTHER_FOCUS * float(evidence.max()))
    mass, one_sided = witness.mass, evidence - mirror(evidence)
    parts, count = ndimage.label((evidence > 0.8 * needed) | mass)
    inside = parts > 0
    peaks = np.zeros(count + 1)
    np.maximum.at(peaks, parts[inside], evidence[inside])
    seen_ml = np.bincount(parts[mass], minlength=count + 1) * voxel_ml
    foci = []
    for part in np.argsort(-np.bincount(parts[inside], evidence[inside], count + 1), kind="stable"):
        if not (peaks[part] > needed or seen_ml[part] > _SURE_MASS_ML):
            continue
        own = parts == part
        if seen_ml[part] > _LIKELY_MASS_ML:  # without the white-matter disease that it touches
            own = attached(own & (mass | ~dilate(witness.disease, 2)), mass)
        peak = evidence[own].max()
        seed = own & (excess > 1) & (evidence > _SEED_SHARE * peak)
        if seed.any() and _is_mass(own, seed, seen_ml[part], excess, witness):
            rest = attached((one_sided > 0.3 * peak) & (excess > 1) & ~witness.disease, seed)
            foci.append(Focus(seed, seed | rest | own & mass))
    return foci
