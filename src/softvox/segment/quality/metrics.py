"""The measurements that a verdict rests on. docs/quality.md defines each."""

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import CEREBELLAR_WHITE, CORTEX, LOBES, WHITE_MATTER
from softvox.segment.brain.subject import Brain, Subject
from softvox.segment.intensity.sample import FEWEST_SAMPLES
from softvox.segment.tissue.contrast import probability_of_another
from softvox.segment.tissue.guided import GuidedFit
from softvox.segment.tissue.intensity_model import IntensityModel
from softvox.space.foreground import spread_values

# White noise bends along all three axes at once as much as along one. Interpolation leaves only the latter.
_BEND_RATIOS, _UPSAMPLINGS = (0.13, 0.2), (2.2, 1.0)
_TIES_FALL = 1.7  # with this power of the pixel's size, as anatomy changes more between larger ones
_COARSEST_SOURCE = 11  # mm³
_FEWEST_IN_LOBE, _DARKEST_SHARE = 100, 0.05  # samples
_RIPPLE_MM, _RIPPLE_POINTS = 4, 4000
_ONE_SIGMA = 0.68
_CEILING = 0.999  # of the brightest voxel
_LEAST_NOISE = 1e-4  # of white matter's level


def subject_metrics(subject: Subject) -> dict[str, float]:
    """What can be said of any subject, before any tissue is known."""
    values = spread_values(subject.scan.data, subject.mask)
    return {
        "slice_mm": float(subject.scan.spacing.max()),
        "clipped_percent": 100 * float(np.mean(values >= _CEILING * values.max())),
        "blank_percent": 100 * float(np.mean(values <= 0)),
        **({"not_structural_percent": 100 * subject.not_structural} if subject.not_structural else {}),
    }


def anatomy_metrics(brain: Brain) -> dict[str, float]:
    anatomy, pose = brain.anatomy, brain.anatomy.pose
    metrics = {
        "coverage_percent": 100 * brain.coverage.tissue,
        "confidence_percent": 100 * anatomy.confidence,
        "mass_ml": anatomy.mass_ml,
        "infant_percent": 100 * anatomy.appearance.infant,
        "not_structural_percent": 100 * anatomy.appearance.not_structural,
    }
    metrics |= {"turn_degrees": pose.turn_degrees} if brain.window.is_oriented else {"no_orientation": 1}
    if brain.coverage.shows_shape:
        metrics |= {"size_percent": 100 * pose.size, "stretch_percent": 100 * (pose.stretch - 1)}
    return {**metrics, **brain.mask_metrics}


def model_metrics(model: IntensityModel) -> dict[str, float]:
    _, gray, white = model.means.tolist()
    low, high = model.gain_range
    return {
        "noise_percent": 100 * model.noise / white,
        "contrast_to_noise": abs(white - gray) / max(model.noise, _LEAST_NOISE * white),
        "bias_range_percent": 100 * (high - low),
        "contrast_percent": 100 * abs(gray / white - 1),
    }


def _ripple(brain: Brain, fit: GuidedFit) -> float:
    """The spread of second differences within white matter, along the worst axis: ghosts lie along one."""
    smooth, voxels = fit.model.smooth, fit.sample.voxels[:, fit.is_white]
    voxels, spreads = voxels[:, :: voxels.shape[1] // _RIPPLE_POINTS + 1], [0.0]
    for step in np.diag(np.rint(_RIPPLE_MM / brain.scan.spacing).astype(int)):
        ends = [np.clip(voxels.T + each, 0, np.array(smooth.shape) - 1).T for each in (step, -step)]
        within = np.all(
            [brain.posteriors(end).surely(WHITE_MATTER) & (smooth[tuple(end)] != 0) for end in ends], axis=0
        )
        if np.count_nonzero(within) >= FEWEST_SAMPLES:
            bends = smooth[tuple(ends[0])] + smooth[tuple(ends[1])] - 2 * smooth[tuple(voxels)]
            spreads.append(float(np.quantile(np.abs(bends[within]), _ONE_SIGMA)) / np.sqrt(6))
    return max(spreads)


def _upsampling(values: NDArray, before: NDArray, after: NDArray, fit: GuidedFit) -> float:
    """How many times finer the voxels are than those acquired."""
    bends = np.abs(before + after - 2 * values)[:, fit.is_white]
    along_one = float(np.quantile(bends, _ONE_SIGMA)) / np.sqrt(6)
    return float(np.interp(fit.model.noise / along_one, _BEND_RATIOS, _UPSAMPLINGS)) if along_one else 1.0


def _plateau(values: NDArray, after: NDArray, fit: GuidedFit) -> float:
    """The share of the cerebrum's tissue that equals its next voxel, along the axis where least does."""
    ties = (after == values)[:, fit.posteriors.surely(CORTEX + WHITE_MATTER)]
    return float(ties.mean(axis=1).min()) if ties.size else 0.0


def _air_level(brain: Brain) -> float:
    """At the upper corners of the brain's box, which lie beyond the scalp."""
    return float(np.median(brain.scan.data[-1][np.ix_(*[[0, 1, -2, -1]] * 2)]))


def darkest_lobe(brain: Brain, fit: GuidedFit) -> tuple[float, str]:
    """How far its darkest white matter lies below the other lobes', and its name.

    The bias field is only half taken out: it can follow a dropout, but cannot bring its detail back.
    """
    sample, posteriors, lows = fit.sample, fit.posteriors, {}
    values = sample.values(brain.scan.data) / np.sqrt(sample.values(fit.model.gain))
    white, names = posteriors.surely(WHITE_MATTER), (lobe.name.lower().replace("-", " ") for lobe in LOBES)
    parts = {f"{name} lobe": white & (posteriors.lobes == number) for number, name in enumerate(names, 1)}
    for name, members in (parts | {"cerebellum": posteriors.surely(CEREBELLAR_WHITE)}).items():
        if np.count_nonzero(members) >= _FEWEST_IN_LOBE:
            lows[name] = np.quantile(values[members], _DARKEST_SHARE)
    name = min(lows, key=lows.__getitem__, default="")
    return float(1 - lows[name] / max(np.median(list(lows.values())), 1e-30)) if lows else 0.0, name


def fit_metrics(brain: Brain, fit: GuidedFit) -> dict[str, float]:
    """Those of the model, and what the networks' tissues add to them."""
    means, metrics = fit.model.means, model_metrics(fit.model)
    contrast_range = max(np.ptp(means), means[2] / 2)  # a PD has hardly any
    # Larger voxels hold more anatomy and are smoothed less, so a sound scan ripples more.
    values, (before, after) = fit.sample.values(brain.scan.data), fit.sample.along_axes(brain.scan.data)
    voxel_mm3 = 1000 * brain.scan.voxel_ml
    coarseness = max(
        voxel_mm3, min(voxel_mm3 * _upsampling(values, before, after, fit) ** 3, _COARSEST_SOURCE), 1
    ) ** (1 / 4)
    blank = values[fit.is_ventricle] <= 0
    return metrics | {
        "contrast_percent": max(metrics["contrast_percent"], 100 * abs(fit.limbic / means[2] - 1)),
        "ripple_percent": 100 * _ripple(brain, fit) / contrast_range / coarseness,
        "air_percent": 100 * _air_level(brain) / means[2],
        "plateau_percent": 100
        * _plateau(values, after, fit)
        * max(brain.scan.spacing.min(), 1) ** _TIES_FALL,
        "other_contrast_percent": 100 * probability_of_another(brain.anatomy.appearance, fit.model.contrast),
        "blank_ventricles_percent": 100 * float(np.mean(blank)) if len(blank) else 0.0,
        "disagreement_percent": 100 * fit.tissues.disagreement,
    }
