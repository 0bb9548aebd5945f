"""How much of each tissue a voxel holds: its fuzzy memberships, with the networks' posteriors as priors.

The clusters are the three pure tissues, their blends, and one of any intensity that counts as fluid.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labeller import CERTAIN
from softvox.anatomy.labels import BRAIN_STEM, MASS_OR_CAVITY, REGIONS, VENTRICLES, WHITE_MATTER_LESION
from softvox.anatomy.posteriors import RANKS, Posteriors
from softvox.cluster.priors import PriorClusters
from softvox.jit import kernel
from softvox.segment.tissue.calibration import CALIBRATION, Calibration

# Fractions are whole numbers of these, so that they sum to exactly 1 and their files are small.
PARTS = 128
ORDER = ("CSF", "GM", "WM")


def whole_parts(shares: NDArray) -> NDArray:
    """Of (classes, voxels) shares. Rounding their running sum loses no part."""
    return np.diff(np.rint(np.cumsum(shares * PARTS, axis=0)).astype(np.int16), axis=0, prepend=np.int16(0))


@kernel(fastmath=True, _nrt=False)
def _sum_makeup(numbers: NDArray, probabilities: NDArray, makeup: NDArray, sums: NDArray) -> None:
    """Its rows become the outer fluid, and then the columns of `makeup`."""
    for voxel in range(len(numbers)):
        inner = gray = white = diseased = shift = np.float32(0)
        for rank in range(RANKS):
            own, probability = makeup[numbers[voxel, rank]], probabilities[voxel, rank]
            inner, gray = inner + probability * own[0], gray + probability * own[1]
            white, diseased = white + probability * own[2], diseased + probability * own[3]
            shift += probability * own[4]
        sums[0, voxel] = max(np.float32(1) - inner - gray - white, np.float32(0))
        sums[1, voxel], sums[2, voxel], sums[3, voxel] = inner, gray, white
        sums[4, voxel], sums[5, voxel] = diseased, shift


@kernel(fastmath=True, _nrt=False)
def _set_priors(
    sums: NDArray, membranes: NDArray, drifts: tuple, terms: NDArray, priors: NDArray, shifts: NDArray
) -> None:
    least_fluid, least_tissue, of_outer, of_membranes, of_ventricles, wall = terms[:6]
    for voxel in range(len(membranes)):
        outer, inner, membrane = sums[0, voxel], sums[1, voxel], np.float32(membranes[voxel])
        fluid, gray = outer + inner + least_fluid, sums[2, voxel] + least_tissue
        priors[0, voxel], priors[1, voxel], priors[2, voxel] = fluid, gray, sums[3, voxel] + least_tissue
        # Only where the networks are nearly sure of fluid is a gray voxel more likely dura than cortex.
        outliers = (of_outer + of_membranes * membrane * membrane) * (outer * outer * outer) ** 2
        priors[3, voxel] = outliers + of_ventricles * inner * inner
        shifts[0, voxel], shifts[1, voxel] = wall * inner / fluid, drifts[0][voxel] + sums[5, voxel] / gray
        shifts[2, voxel], shifts[3, voxel] = drifts[1][voxel], 0


@kernel(fastmath=True, _nrt=False)
def _as_parts(shares: NDArray, sums: NDArray, takeovers: NDArray, parts: NDArray) -> None:
    """Where intensities mislead, as they do in any lesion, the memberships give way to the posteriors."""
    one, half, tiny = np.float32(1), np.float32(0.5), np.float32(1e-3)
    for voxel in range(shares.shape[1]):
        outer, inner, gray, white = sums[0, voxel], sums[1, voxel], sums[2, voxel], sums[3, voxel]
        diseased = min(sums[4, voxel] * np.float32(2), one)
        fluid = min(shares[0, voxel] + shares[3, voxel], one)
        whiteness = shares[2, voxel] / (shares[1, voxel] + shares[2, voxel] + np.float32(1e-30))
        fluid += max(takeovers[0] * (one - inner / (outer + inner + tiny)), diseased) * (
            outer + inner - fluid
        )
        whiteness += max(takeovers[1], diseased) * ((white + tiny) / (gray + white + tiny + tiny) - whiteness)
        csf = np.int32(fluid * np.float32(PARTS) + half)
        wm = np.int32(whiteness * np.float32(PARTS - csf) + half)
        parts[0, voxel], parts[1, voxel], parts[2, voxel] = csf, PARTS - csf - wm, wm


@dataclass(frozen=True, eq=False)
class TissueModel:
    """One scan's clusters, and how far its intensities bear out the voxels that the networks are sure of."""

    clusters: PriorClusters  # of CSF, GM and WM
    nuclei: NDArray  # each region's mean above the cortex's, by its number
    gray_fluid: float  # the share of the fluid around the brain that looks more like gray matter
    gray_membranes: float  # and that of the dura, sinuses and vessels in it
    disagreement: float  # the share of gray and white matter that looks more like the other
    slice_mm: float  # 0 for a FLAIR, whose gray is no mean of fluid and white matter
    calibration: Calibration = CALIBRATION

    @property
    def means(self) -> NDArray:
        return self.clusters.centers[:, 0]

    @cached_property
    def _with_outliers(self) -> PriorClusters:
        """That cluster is as wide as the tissues' range."""
        clusters = self.clusters
        width = max(np.abs(np.diff(self.means)).sum(), clusters.spreads.max())
        centers, spreads = np.vstack([clusters.centers, self.means[1]]), np.vstack([clusters.spreads, width])
        return replace(clusters, centers=centers, spreads=spreads, blends=self.calibration.blends)

    @cached_property
    def _makeup(self) -> NDArray:
        """For each region: how much of it is ventricle, gray, white and diseased; and its shift."""
        table, stem = np.zeros((256, 5), np.float32), self.calibration.gray_in_stem
        for region in REGIONS:
            table[region.number, :3] = (
                region.number in VENTRICLES,
                region.tissue == "GM",
                region.tissue in ("WM", None),
            )
        table[list(BRAIN_STEM), 1:3] = stem, 1 - stem
        table[[WHITE_MATTER_LESION.number, MASS_OR_CAVITY.number], 3] = 1
        table[:, 4] = self.nuclei
        return table

    @cached_property
    def _terms(self) -> NDArray:
        fitted = self.calibration
        membranes = fitted.membrane_outliers * (self.gray_membranes / CERTAIN) ** 2
        least, outliers = fitted[:2], (fitted.outer_outliers, membranes, fitted.ventricle_outliers)
        return np.array(
            [*least, *outliers, fitted.ventricle_wall * (self.means[1] - self.means[0])], np.float32
        )

    @cached_property
    def _takeovers(self) -> NDArray:
        """How far the posteriors replace the memberships: for fluid, and between gray and white."""
        fitted = self.calibration
        shares = np.array([self.gray_fluid, self.disagreement, self.disagreement])
        halves = np.array(
            [fitted.half_gray_fluid, fitted.half_disagreement_for_fluid, fitted.half_disagreement]
        )
        *fluid, tissue = shares**2 / (shares**2 + halves**2)
        return np.array([max(fluid), tissue], np.float32)

    def _restore_hidden_pairs(self, parts: NDArray, sums: NDArray) -> None:
        """Fluid and white matter in one voxel can look just like gray: only the networks can tell."""
        (csf, gm, wm), (outer, inner, _, white, *_) = self.means.tolist(), sums
        trust = np.interp(self.slice_mm, (self.calibration.thin_mm, self.calibration.thick_mm), (0, 1))
        if trust and 0 < (fluid := (wm - gm) / (wm - csf or np.inf)) < 1:
            expected = np.minimum((outer + inner) / fluid, white / (1 - fluid)) * PARTS
            hidden = (
                np.clip(expected - np.minimum(parts[0] / fluid, parts[2] / (1 - fluid)), 0, parts[1]) * trust
            )
            as_fluid, moved = np.rint(hidden * fluid).astype(np.int16), np.rint(hidden).astype(np.int16)
            parts += [as_fluid, -moved, moved - as_fluid]

    def priors(
        self, posteriors: Posteriors, drifts: tuple[NDArray, NDArray]
    ) -> tuple[NDArray, NDArray, NDArray]:
        """The voxels' makeup; and the (4, voxels) priors and shifts of the clusters."""
        rows = np.empty((14, len(posteriors.numbers)), np.float32)
        sums, priors, shifts = rows[:6], rows[6:10], rows[10:]
        _sum_makeup(posteriors.numbers, posteriors.probabilities, self._makeup, sums)
        _set_priors(sums, posteriors.membranes, drifts, self._terms, priors, shifts)
        return sums, priors, shifts

    def split(self, values: NDArray, posteriors: Posteriors, drifts: tuple[NDArray, NDArray]) -> NDArray:
        """The (3, voxels) parts of CSF, GM and WM, from corrected `values` and their drifts."""
        parts = np.empty((len(ORDER), len(values)), np.int16)
        sums, priors, shifts = self.priors(posteriors, drifts)
        _as_parts(
            self._with_outliers.weigh(values[None], priors, shifts[:, None]), sums, self._takeovers, parts
        )
        self._restore_hidden_pairs(parts, sums)
        return parts
