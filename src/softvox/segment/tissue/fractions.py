"""How much of each tissue a voxel holds: fuzzy clustering of its intensity, with the networks' word as prior.

The clusters are three pure tissues, the three mixtures of two, and strays of any intensity: vessels,
membranes and plexus in fluid, and small lesions in white matter. A voxel's membership of each falls with its
squared distance from the cluster, in that cluster's spread, and rises with the prior. Its fractions are the
clusters' own, weighted by those memberships.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labeller import CERTAIN
from softvox.anatomy.labels import MASS_OR_CAVITY, OUTER_FLUID, REGIONS, WHITE_MATTER_LESION, numbers_of
from softvox.anatomy.posteriors import RANKS, Posteriors
from softvox.jit import kernel
from softvox.space.scan import Scan

# Fractions are whole numbers of these, so that they sum to exactly 1 and their files are small.
PARTS = 256
ORDER = ("CSF", "GM", "WM")
# Myelin and iron give each of these a level of its own.
NUCLEI = ("Thalamus", "Caudate", "Putamen", "Pallidum", "Accumbens-area", "Hippocampus", "Amygdala")

# These were set together, on scans with known tissues and on pairs of contrasts; see docs/results/tissue.md.
_LEAST_PRIOR, _LEAST_FLUID_PRIOR = np.float32(0.0075), np.float32(0.002)  # no tissue is ever ruled out
_PURE_GRAY, _PURE_WHITE = 0.53, 0.76  # of the measured spreads, which include mixed voxels
_MIXED = np.float32(0.84), np.float32(0.63), np.float32(0.29)  # weights of CSF-GM, GM-WM and CSF-WM
_MIXED_SPREAD = np.float32(0.265)  # of a mixture's fractions
_PULL = np.float32(0.4)  # of the prior on the mean of those between GM and WM
_STRAY_MEMBRANES, _STRAY_INNER = 5.0, np.float32(0.75)  # the first, if all of them look gray
_STRAY_OUTER = np.float32(0.015)  # enough to take what is unlike any tissue, as fat is
_STRAY_WHITE = np.float32(0.3)
_WALL = 0.3  # a ventricle's rim is this much of the way to gray, through plexus and lining
_GRAY_IN_STEM = 0.18
_SPANS_CORTEX_MM = 2.5, 5.5  # voxels from that thick to this hold ever more of all three tissues
# The shares of sure voxels that look like another tissue, at which the prior takes over half.
_HALF_STRAYS, _HALF_CONFUSED = 0.4, 0.14
_HALF_BLURRED = 0.22  # the second of those shares, for the prior to take over the fluid too

_OUTER, _INNER, _GRAY, _WHITE, _DISEASED, _SHIFT, _MEMBRANES = range(7)


def _makeup() -> NDArray:
    """For each region, how much of it is each of the first five."""
    table = np.zeros((256, _SHIFT), np.float32)
    for region in REGIONS:
        table[region.number, {"CSF": _INNER, "GM": _GRAY}.get(region.tissue or "", _WHITE)] = 1
    table[[0, OUTER_FLUID.number]] = np.eye(_SHIFT)[_OUTER]
    table[list(numbers_of("Brain-Stem")), _GRAY : _WHITE + 1] = _GRAY_IN_STEM, 1 - _GRAY_IN_STEM
    table[[WHITE_MATTER_LESION.number, MASS_OR_CAVITY.number], _DISEASED] = 1
    return table


_MAKEUP = _makeup()


class Guide(NamedTuple):
    """What was measured in the voxels that the networks are sure of."""

    levels: NDArray  # pure CSF, GM and WM
    shifts: NDArray  # each gray region's level above the cortex's, by its number
    gray_drift: Scan
    white_drift: Scan
    gray_spread: float
    white_spread: float
    strays: float  # the share of the fluid around the brain that looks more like gray matter
    gray_membranes: float  # and that of the dura, sinuses and vessels in it
    confusion: float  # the share of gray and white matter that looks more like the other
    thickness: float  # of a voxel, in millimeters
    gray_is_between: bool  # in its intensity, as it is in all but a FLAIR


@kernel(fastmath=True, _nrt=False)
def _gather_priors(numbers: NDArray, posteriors: NDArray, shifts: NDArray, rows: NDArray) -> None:
    for voxel in range(len(numbers)):
        inner = gray = white = diseased = shift = np.float32(0)
        for rank in range(RANKS):
            number, probability = numbers[voxel, rank], posteriors[voxel, rank]
            inner += probability * _MAKEUP[number, _INNER]
            gray += probability * _MAKEUP[number, _GRAY]
            white += probability * _MAKEUP[number, _WHITE]
            diseased += probability * _MAKEUP[number, _DISEASED]
            shift += probability * shifts[number]
        rows[_OUTER, voxel] = max(np.float32(1) - inner - gray - white, np.float32(0))
        rows[_INNER, voxel], rows[_GRAY, voxel], rows[_WHITE, voxel] = inner, gray, white
        rows[_DISEASED, voxel], rows[_SHIFT, voxel] = diseased, shift


@kernel(fastmath=True, forceinline=True)
def _membership(weight: float, miss: float, variance: float) -> float:
    """As in fuzzy c-means with a fuzzifier of 1.25, but finite at the center: Student's density."""
    near = variance / (variance + miss * miss * np.float32(1 / 7))
    return weight * (near * near) ** 2 / np.sqrt(variance)


@kernel(fastmath=True, forceinline=True)
def _mixture(weight: float, value: float, start: float, end: float, mean: float, variance: float) -> tuple:
    """The membership of a mixture, divided between its two tissues: intensity is linear in the fractions."""
    gap = end - start
    miss, gain = value - start - mean * gap, _MIXED_SPREAD * _MIXED_SPREAD * gap
    wider = variance + gain * gap
    membership = _membership(weight, miss, wider)
    second = membership * min(max(mean + gain * miss / wider, np.float32(0)), np.float32(1))
    return membership - second, second


@kernel(fastmath=True, _nrt=False)
def _cluster(
    values: NDArray, drifts: tuple, rows: NDArray, fitted: NDArray, csf: NDArray, wm: NDArray
) -> None:
    csf_level, gm_level, wm_level, wall, gray_variance, variance = fitted[:6]
    stray_membranes, stray_density, outer_doubt, white_doubt = fitted[6:10]
    one, half, tiny = np.float32(1), np.float32(0.5), np.float32(1e-3)
    between = half * (gray_variance + variance)
    for voxel in range(len(values)):
        outer, inner = rows[_OUTER, voxel], rows[_INNER, voxel]
        gray, white = rows[_GRAY, voxel], rows[_WHITE, voxel]
        c, g, w = outer + inner + _LEAST_FLUID_PRIOR, gray + _LEAST_PRIOR, white + _LEAST_PRIOR
        value, c_level = values[voxel], csf_level + wall * inner / c
        g_level, w_level = gm_level + drifts[0][voxel] + rows[_SHIFT, voxel] / g, wm_level + drifts[1][voxel]

        leaning = half + _PULL * (w / (g + w) - half)
        c_with_g, g_with_c = _mixture(_MIXED[0] * np.sqrt(c * g), value, c_level, g_level, half, between)
        g_with_w, w_with_g = _mixture(_MIXED[1] * np.sqrt(g * w), value, g_level, w_level, leaning, between)
        c_with_w, w_with_c = _mixture(_MIXED[2] * np.sqrt(c * w), value, c_level, w_level, half, variance)
        # Only where the networks are nearly sure of fluid is a gray voxel more likely dura than cortex.
        membranes = (stray_membranes * rows[_MEMBRANES, voxel] ** 2 + _STRAY_OUTER) * (
            outer * outer * outer
        ) ** 2
        stray = stray_density * (membranes + _STRAY_INNER * inner * inner)
        as_c = _membership(c, value - c_level, variance) + c_with_g + c_with_w + stray
        as_g = _membership(g, value - g_level, gray_variance) + g_with_c + g_with_w + np.float32(1e-30)
        as_w = _membership(w, value - w_level, variance) + w_with_g + w_with_c
        as_w += stray_density * _STRAY_WHITE * (((white * white) ** 2) ** 2) ** 2  # a lesion, or a vessel

        diseased = min(rows[_DISEASED, voxel] * np.float32(2), one)
        fluid, whiteness = as_c / (as_c + as_g + as_w), as_w / (as_g + as_w)
        fluid += max(outer_doubt * (one - inner / c), diseased) * (outer + inner - fluid)
        whiteness += max(white_doubt, diseased) * ((white + tiny) / (gray + white + tiny + tiny) - whiteness)
        parts = np.int32(fluid * np.float32(PARTS) + half)
        csf[voxel], wm[voxel] = parts, np.int32(whiteness * np.float32(PARTS - parts) + half)


def _takeover(share: float, half: float) -> float:
    return share**2 / (share**2 + half**2)


def _restore_hidden_pairs(parts: NDArray, priors: NDArray, guide: Guide) -> None:
    """Fluid and white matter in one voxel can look just like gray, so only the networks can tell of them."""
    csf, gm, wm = guide.levels.tolist()
    trust, fluid = np.interp(guide.thickness, _SPANS_CORTEX_MM, (0, 1)), (wm - gm) / (wm - csf or np.inf)
    if trust and guide.gray_is_between and 0 < fluid < 1:
        expected = np.minimum((priors[_OUTER] + priors[_INNER]) / fluid, priors[_WHITE] / (1 - fluid)) * PARTS
        hidden = np.clip(expected - np.minimum(parts[0] / fluid, parts[2] / (1 - fluid)), 0, parts[1]) * trust
        as_fluid, moved = np.rint(hidden * fluid).astype(np.int16), np.rint(hidden).astype(np.int16)
        parts += [as_fluid, -moved, moved - as_fluid]


def split_voxels(
    values: NDArray, posteriors: Posteriors, drifts: tuple[NDArray, NDArray], guide: Guide
) -> NDArray:
    """The (3, voxels) parts of CSF, GM and WM, from corrected `values` and their gray and white drifts."""
    unit = np.float32(1 / guide.levels.max())
    csf, gm, wm = guide.levels * unit
    variances = (np.array([_PURE_GRAY * guide.gray_spread, _PURE_WHITE * guide.white_spread]) * unit) ** 2
    strays = (
        _STRAY_MEMBRANES * guide.gray_membranes**2,
        1 / max(abs(gm - csf) + abs(wm - gm), np.sqrt(variances[0])),
    )
    doubts = (
        max(_takeover(guide.strays, _HALF_STRAYS), _takeover(guide.confusion, _HALF_BLURRED)),
        _takeover(guide.confusion, _HALF_CONFUSED),
    )
    fitted = np.array([csf, gm, wm, _WALL * (gm - csf), *variances, *strays, *doubts], np.float32)
    rows, parts = np.empty((_MEMBRANES + 1, len(values)), np.float32), np.empty((3, len(values)), np.int16)
    _gather_priors(posteriors.numbers, posteriors.probabilities, guide.shifts * unit, rows)
    rows[_MEMBRANES] = posteriors.membranes / np.float32(CERTAIN)
    _cluster(values * unit, (drifts[0] * unit, drifts[1] * unit), rows, fitted, parts[0], parts[2])
    parts[1] = PARTS - parts[0] - parts[2]
    _restore_hidden_pairs(parts, rows, guide)
    return parts
