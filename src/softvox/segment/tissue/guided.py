"""Fitting the intensity model on the voxels that the networks are sure of."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labeller import CERTAIN
from softvox.anatomy.labels import OUTER_FLUID, numbers_of
from softvox.anatomy.posteriors import Posteriors
from softvox.errors import InputError
from softvox.segment.brain.subject import Brain
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.denoise import robust_spread
from softvox.segment.intensity.sample import Sample
from softvox.segment.tissue.contrast import name_contrast
from softvox.segment.tissue.drift import drift_field
from softvox.segment.tissue.fractions import NUCLEI, Guide
from softvox.segment.tissue.intensity_model import IntensityModel, Smoothed, smooth_brain
from softvox.segment.tissue.levels import cluster_pure, flattest
from softvox.space.resample import resample_points

_CORTEX, _WHITE = numbers_of("Cerebral-Cortex"), numbers_of("Cerebral-White-Matter")
_FOLIA, _ARBOR = numbers_of("Cerebellum-Cortex"), numbers_of("Cerebellum-White-Matter")
_VENTRICLES, _LIMBIC = numbers_of("Lateral-Ventricle", "4th-Ventricle"), numbers_of("Hippocampus", "Amygdala")
_ROUNDS = 5
_SURE_GRAY, _SURE = 0.7, 0.87  # posteriors; thin cortex is seldom as sure as the rest
_FEWEST_SURE = 40  # samples; failing that many, the likeliest stand in
_FLAT_GRAY, _FLAT_WHITE, _FLAT_FLUID = 0.8, 0.6, 0.4  # the flattest share of each is taken to be unmixed
_PURER_FLUID = 0.6  # the share of that fluid, farthest from gray, that sets its level
_CLEAR, _MEMBRANE = 0.15 * CERTAIN, 0.5 * CERTAIN  # the membranes' share of a voxel
_PURER_CORTEX = 0.8  # the quantile of the cortex that stands in where no hippocampus is in view
_FLAT_SCAN = 0.035  # of white matter's level: with less contrast, a T1 cannot be told from a FLAIR
_DOUBT = 5  # samples at which a nucleus's own level counts half
_LEAST_SPREAD = 0.01  # of white matter's level


class Probe(NamedTuple):
    """What a verdict needs of the fit, beyond the model."""

    sample: Sample
    posteriors: Posteriors  # its regions
    white: NDArray  # which of it the networks are sure is white matter
    limbic: float  # the level of the hippocampus and amygdala
    blank_ventricles: float  # the share of them with no signal at all


class GuidedFit(NamedTuple):
    model: IntensityModel
    guide: Guide
    probe: Probe


def _sure(posteriors: Posteriors, numbers: tuple[int, ...], least: float) -> NDArray:
    probability = posteriors.of(numbers)
    rank = max(len(probability) - _FEWEST_SURE, 0)
    return probability >= max(min(least, np.partition(probability, rank)[rank]), 1e-6)


def _share_nearer(values: NDArray, own: float, other: float) -> float:
    return float(np.mean(np.abs(values - other) < np.abs(values - own))) if len(values) else 0.0


def _fit_bias(smoothed: Smoothed, posteriors: Posteriors, rounds: int) -> tuple[BiasField, NDArray]:
    """The field, and each sample's roughness without it."""
    local, bias = smoothed.local, BiasField(smoothed.sample.positions)
    gray, white = _sure(posteriors, _CORTEX + _FOLIA, _SURE_GRAY), _sure(posteriors, _WHITE + _ARBOR, _SURE)
    spread = np.where(local.is_inner, local.spread, np.inf)
    for _ in range(rounds):
        roughness = spread / bias.at_sample
        bias.refine(
            local.value, [flattest(gray, roughness, _FLAT_GRAY), flattest(white, roughness, _FLAT_WHITE)]
        )
    return bias, spread / bias.at_sample


def fit_guided(
    smoothed: Smoothed, brain: Brain, stated: str | None, method: str, correct_bias: bool
) -> GuidedFit:
    sample, affine, anatomy = smoothed.sample, brain.scan.affine, brain.anatomy
    posteriors = brain.posteriors(sample.voxels)
    bias, roughness = _fit_bias(smoothed, posteriors, _ROUNDS if correct_bias else 0)
    values, outer = smoothed.local.value / bias.at_sample, _sure(posteriors, (OUTER_FLUID.number,), _SURE)
    membranes, outer = outer & (posteriors.membranes > _MEMBRANE), outer & (posteriors.membranes < _CLEAR)
    gray, white = _sure(posteriors, _CORTEX, _SURE_GRAY), _sure(posteriors, _WHITE, _SURE)
    if not (gray.any() and white.any()):  # a slab through the cerebellum
        gray, white = _sure(posteriors, _FOLIA, _SURE_GRAY), _sure(posteriors, _ARBOR, _SURE)
    inner = _sure(posteriors, _VENTRICLES, _SURE)
    fluid = values[flattest(inner if inner.sum() >= _FEWEST_SURE else inner | outer, roughness, _FLAT_FLUID)]
    fluid = fluid[flattest(np.ones(len(fluid), bool), -np.abs(fluid - np.median(values[gray])), _PURER_FLUID)]
    levels = cluster_pure([fluid, values[gray], values[white]], method)
    csf, gm, wm = levels.tolist()

    gray_drift, white_drift = [
        drift_field(sample, affine, anatomy.pose.size, sure, (values - level) * correct_bias)
        for sure, level in ((gray, gm), (white, wm))
    ]
    excess, shifts = (
        values - gm - resample_points(gray_drift, sample.voxels, affine),
        np.zeros(256, np.float32),
    )
    for numbers in map(numbers_of, NUCLEI):
        if (own := posteriors.of(numbers) > _SURE_GRAY).any():
            shifts[list(numbers)] = np.median(excess[own]) * own.sum() / (own.sum() + _DOUBT)
    gray_spread, white_spread = [
        max(robust_spread(values[sure]), _LEAST_SPREAD * wm) for sure in (gray, white)
    ]
    confusion = (_share_nearer(values[gray], gm, wm) + _share_nearer(values[white], wm, gm)) / 2
    blank = float(np.mean(sample.values(brain.scan.data)[inner] <= 0)) if inner.any() else 0.0
    # Fluid darkens the thin cortex in a FLAIR as in a T1, so the limbic nuclei stand for gray matter.
    has_limbic = np.count_nonzero(posteriors.of(_LIMBIC) > _SURE_GRAY) >= _FEWEST_SURE
    limbic = gm + shifts[list(_LIMBIC)].mean() if has_limbic else np.quantile(values[gray], _PURER_CORTEX)
    probe = Probe(sample, posteriors, white, float(limbic), blank)
    is_flat = max(abs(gm - wm), abs(limbic - wm)) < _FLAT_SCAN * wm and csf < wm / 2
    contrast = stated if is_flat and stated in ("t1", "flair") else name_contrast(anatomy.appearance, stated)
    guide = Guide(
        levels,
        shifts,
        gray_drift,
        white_drift,
        gray_spread,
        white_spread,
        _share_nearer(values[outer], csf, gm),
        _share_nearer(values[membranes], csf, gm),
        confusion,
        float(brain.scan.spacing.max()),
        contrast != "flair",
    )
    return GuidedFit(IntensityModel.of(smoothed, bias, contrast, levels), guide, probe)


def fit_flair(brain: Brain) -> GuidedFit:
    """For a scan that was given as the FLAIR."""
    try:
        return fit_guided(smooth_brain(brain.scan, brain.mask), brain, "flair", "fcm", True)
    except InputError as error:
        if error.parameter != "contrast":
            raise
        raise error.advising("give the FLAIR scan", "flair") from error
