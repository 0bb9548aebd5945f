"""Fitting the intensity model on the voxels that the networks are sure of."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labeller import CERTAIN
from softvox.anatomy.labels import (
    CEREBELLAR_CORTEX,
    CEREBELLAR_WHITE,
    CORTEX,
    LIMBIC,
    NUCLEI,
    OUTER_FLUID,
    REGIONS,
    VENTRICLES,
    WHITE_MATTER,
    numbers_of,
    structure_of,
)
from softvox.anatomy.posteriors import LIKELY, SURE, Posteriors
from softvox.cluster.priors import PriorClusters, fit_prior_fcm
from softvox.errors import InputError
from softvox.segment.brain.subject import Brain
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.sample import FEWEST_SAMPLES, Sample, even_weights, flattest
from softvox.segment.tissue.calibration import CALIBRATION
from softvox.segment.tissue.contrast import name_contrast
from softvox.segment.tissue.drift import drift_field
from softvox.segment.tissue.fractions import TissueModel
from softvox.segment.tissue.intensity_model import IntensityModel, Smoothed, smooth_brain
from softvox.space.resample import resample_points
from softvox.space.scan import Scan

_BIAS_ROUNDS = 5
_MOST = 0.6  # the share of a tissue that is kept, where the rest may be blends
_MEMBRANE_SHARES = 0.15 * CERTAIN, 0.5 * CERTAIN  # of a voxel: clear fluid has less, and a membrane more


class GuidedFit(NamedTuple):
    model: IntensityModel
    tissues: TissueModel
    gray_drift: Scan
    white_drift: Scan
    sample: Sample  # that all of it was fitted on
    posteriors: Posteriors  # of the sample
    is_white: NDArray  # which of it is surely white matter
    is_ventricle: NDArray
    limbic: float  # the mean of the hippocampus and amygdala


def _sure(posteriors: Posteriors, numbers: tuple[int, ...], least: float = SURE) -> NDArray:
    """Failing enough, the likeliest stand in. Thin cortex is seldom sure, so it need only be `LIKELY`."""
    probability = posteriors.of(numbers)
    rank = max(len(probability) - FEWEST_SAMPLES, 0)
    return probability >= max(min(least, np.partition(probability, rank)[rank]), 1e-6)


def _share_nearer(values: NDArray, own: float, other: float) -> float:
    return float(np.mean(np.abs(values - other) < np.abs(values - own))) if len(values) else 0.0


def _fit_bias(smoothed: Smoothed, posteriors: Posteriors, rounds: int) -> tuple[BiasField, NDArray]:
    """The field, and each sample's roughness without it."""
    local, bias = smoothed.local, BiasField(smoothed.sample.positions)
    sure = (
        _sure(posteriors, CORTEX + CEREBELLAR_CORTEX, LIKELY),
        _sure(posteriors, WHITE_MATTER + CEREBELLAR_WHITE),
    )
    for _ in range(rounds):
        bias.refine(
            local.value, [flattest(members, local.roughness / bias.at_sample, _MOST) for members in sure]
        )
    return bias, local.roughness / bias.at_sample


def _nuclei_shifts(posteriors: Posteriors, excess: NDArray) -> NDArray:
    """Myelin and iron give each nucleus a mean of its own. Few samples shrink it toward 0."""
    shifts = np.zeros(256, np.float32)
    for numbers in {numbers_of(structure_of(region)) for region in REGIONS if region.number in NUCLEI}:
        if count := np.count_nonzero(own := posteriors.of(numbers) > LIKELY):
            shifts[list(numbers)] = np.median(excess[own]) * count / (count + np.sqrt(FEWEST_SAMPLES))
    return shifts


def _cluster(
    start: TissueModel, values: NDArray, posteriors: Posteriors, drifts: tuple, sure: list[NDArray]
) -> PriorClusters:
    """Among all voxels, scarce fluid would give up its center to plexus and to the sulci's blends."""
    chosen = np.concatenate(sure)
    _, priors, shifts = (rows[:3, chosen] for rows in start.priors(posteriors, drifts))
    shifts[0] = 0  # pure fluid lies far from a ventricle's wall
    clusters = fit_prior_fcm(
        values[chosen, None],
        start.clusters.centers,
        priors.T,
        blends=CALIBRATION.blends,
        shifts=shifts.T[..., None],
        weights=even_weights(sure),
        tol=0.01,
    )
    # The fluid was picked for being alike, so white matter's spread, which is mostly noise, stands for it.
    return replace(clusters, spreads=clusters.spreads[[2, 1, 2]])


def fit_guided(smoothed: Smoothed, brain: Brain, stated: str | None, correct_bias: bool = True) -> GuidedFit:
    sample, affine, anatomy = smoothed.sample, brain.scan.affine, brain.anatomy
    posteriors = brain.posteriors(sample.voxels)
    bias, roughness = _fit_bias(smoothed, posteriors, _BIAS_ROUNDS if correct_bias else 0)
    values = smoothed.local.value / bias.at_sample
    gray, white = _sure(posteriors, CORTEX, LIKELY), _sure(posteriors, WHITE_MATTER)
    if not (gray.any() and white.any()):  # a slab through the cerebellum
        gray, white = _sure(posteriors, CEREBELLAR_CORTEX, LIKELY), _sure(posteriors, CEREBELLAR_WHITE)
    inner, outer = _sure(posteriors, VENTRICLES), _sure(posteriors, (OUTER_FLUID.number,))
    clear, membranes = (
        outer & (posteriors.membranes < _MEMBRANE_SHARES[0]),
        outer & (posteriors.membranes > _MEMBRANE_SHARES[1]),
    )

    # Most of a small ventricle is plexus or wall: so only what is flat, and of that the farther from gray.
    fluid = flattest(inner if inner.sum() >= FEWEST_SAMPLES else inner | clear, roughness)
    fluid = fluid[
        flattest(np.ones(len(fluid), bool), -np.abs(values[fluid] - np.median(values[gray])), _MOST)
    ]
    sure = [fluid, np.flatnonzero(gray), np.flatnonzero(white)]
    means = np.array([np.median(values[index]) for index in sure], float)
    csf, gm, wm = means.tolist()

    gray_drift, white_drift = (
        drift_field(sample, affine, anatomy.pose.size, members, (values - mean) * correct_bias)
        for members, mean in ((gray, gm), (white, wm))
    )
    drifts = tuple(resample_points(field, sample.voxels, affine) for field in (gray_drift, white_drift))
    nuclei = _nuclei_shifts(posteriors, values - gm - drifts[0])
    # Fluid darkens the thin cortex in a FLAIR as in a T1, so the limbic nuclei stand for gray matter.
    has_limbic = np.count_nonzero(posteriors.of(LIMBIC) > LIKELY) >= FEWEST_SAMPLES
    limbic = gm + nuclei[list(LIMBIC)].mean() if has_limbic else np.quantile(values[gray], 0.8)
    contrast = name_contrast(anatomy.appearance, stated, (csf, gm, wm), float(limbic))
    tissues = TissueModel(
        PriorClusters(means[:, None], np.ones((3, 1)), np.ones(3)),
        nuclei,
        _share_nearer(values[clear], csf, gm),
        _share_nearer(values[membranes], csf, gm),
        (_share_nearer(values[gray], gm, wm) + _share_nearer(values[white], wm, gm)) / 2,
        0.0 if contrast == "flair" else float(brain.scan.spacing.max()),
    )
    tissues = replace(tissues, clusters=_cluster(tissues, values, posteriors, drifts, sure))
    model = IntensityModel.of(smoothed, bias, contrast, tissues.means)
    return GuidedFit(model, tissues, gray_drift, white_drift, sample, posteriors, white, inner, float(limbic))


def fit_flair(brain: Brain) -> GuidedFit:
    """For a scan that was given as the FLAIR."""
    try:
        return fit_guided(smooth_brain(brain.scan, brain.mask), brain, "flair")
    except InputError as error:
        if error.parameter != "contrast":
            raise
        raise error.advising("give the FLAIR scan", "flair") from error
