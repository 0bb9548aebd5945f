"""The measurements that a verdict rests on. docs/quality.md defines each."""

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import numbers_of
from softvox.segment.brain.find import Brain
from softvox.segment.lesions.mass import mass_ml
from softvox.segment.tissue.guided import Fit, Probe
from softvox.segment.tissue.intensity_model import IntensityModel
from softvox.space.foreground import spread_values

_WHITE = numbers_of("Cerebral-White-Matter")
_SURE = 0.87
_RIPPLE_MM, _RIPPLE_POINTS, _FEWEST_POINTS = 4, 4000, 20
_SHOWS_SHAPE = 0.8  # of the brain; less does not tell its size
_ONE_SIGMA = 0.68
_CEILING = 0.999  # of the brightest voxel
_LEAST_NOISE = 1e-4  # of white matter's level


def brain_figures(brain: Brain) -> dict[str, float]:
    """What can be said before any tissue is known."""
    values = spread_values(brain.scan.data, brain.mask)
    figures = {
        "slice_mm": float(brain.scan.spacing.max()),
        "clipped_percent": 100 * float(np.mean(values >= _CEILING * values.max())),
        "blank_percent": 100 * float(np.mean(values <= 0)),
    }
    if brain.anatomy:
        pose = brain.anatomy.pose
        figures |= {
            "coverage_percent": 100 * brain.coverage.brain,
            "confidence_percent": 100 * brain.anatomy.confidence,
            "turn_degrees": pose.turn_degrees,
            "mass_ml": mass_ml(brain.anatomy),
        }
        if brain.coverage.brain > _SHOWS_SHAPE:
            figures |= {"size_percent": 100 * pose.size, "stretch_percent": 100 * (pose.stretch - 1)}
    if brain.mask_fit:
        figures["mask_missed_percent"] = 100 * brain.mask_fit.missed
        figures["mask_beyond_percent"] = 100 * brain.mask_fit.beyond
        figures["mask_displaced_percent"] = 100 * brain.mask_fit.displaced
    return figures


def model_figures(model: IntensityModel) -> dict[str, float]:
    _, gray, white = model.levels.tolist()
    low, high = model.gain_range
    return {
        "noise_percent": 100 * model.noise / white,
        "contrast_to_noise": abs(white - gray) / max(model.noise, _LEAST_NOISE * white),
        "bias_range_percent": 100 * (high - low),
        "contrast_percent": 100 * abs(gray / white - 1),
    }


def _ripple(brain: Brain, probe: Probe, smooth: NDArray) -> float:
    """The spread of second differences within white matter, along the worst axis: ghosts lie along one."""
    assert brain.anatomy
    read, voxels = brain.anatomy.reader(brain.scan.affine), probe.sample.voxels[:, probe.white]
    voxels, spreads = voxels[:, :: voxels.shape[1] // _RIPPLE_POINTS + 1], [0.0]
    for step in np.diag(np.rint(_RIPPLE_MM / brain.scan.spacing).astype(int)):
        ends = [np.clip(voxels.T + each, 0, np.array(smooth.shape) - 1).T for each in (step, -step)]
        within = np.all([(read(end).of(_WHITE) > _SURE) & (smooth[tuple(end)] != 0) for end in ends], axis=0)
        if np.count_nonzero(within) >= _FEWEST_POINTS:
            bends = smooth[tuple(ends[0])] + smooth[tuple(ends[1])] - 2 * smooth[tuple(voxels)]
            spreads.append(float(np.quantile(np.abs(bends[within]), _ONE_SIGMA)) / np.sqrt(6))
    return max(spreads)


def fit_figures(brain: Brain, fit: Fit) -> dict[str, float]:
    """Those of the model, and what the networks' tissues add to them."""
    levels, figures = fit.model.levels, model_figures(fit.model)
    contrast_range = max(np.ptp(levels), levels[2] / 2)  # a PD has hardly any
    # Larger voxels hold more anatomy and are smoothed less, so a sound scan ripples more.
    coarseness = max(1000 * brain.scan.voxel_ml, 1) ** (1 / 4)
    return figures | {
        "contrast_percent": max(figures["contrast_percent"], 100 * abs(fit.probe.limbic / levels[2] - 1)),
        "ripple_percent": 100 * _ripple(brain, fit.probe, fit.model.smooth) / contrast_range / coarseness,
        "blank_ventricles_percent": 100 * fit.probe.blank_ventricles,
        "disagreement_percent": 100 * fit.guide.confusion,
    }
