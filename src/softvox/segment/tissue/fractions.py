"""How much CSF and white matter each voxel holds; the rest is gray matter."""

import numpy as np
from numpy.typing import NDArray

from softvox.segment.tissue.intensity_model import IntensityModel
from softvox.segment.tissue.priors import DEEP_NUCLEI, VENTRICLES, Priors
from softvox.space.morphology import dilate, fill_holes

# Fractions are whole numbers of these, so that they sum to exactly 1 and their files are small.
PARTS = 256
_NOISE_LEFT = 0.3  # the share of the noise that smoothing leaves
_WALL_MM = 1.5


def parts_toward(
    values: NDArray, start: float | NDArray, end: float, noise: float, mask: NDArray | bool
) -> NDArray:
    """How far each value lies from `start` to `end`: a mixed voxel's intensity is linear in its fractions.

    A value within the smoothed noise of an end is pure, or noise would put CSF in all gray matter.
    """
    gap = np.asarray(end - start, np.float32)
    margin = np.copysign(np.minimum(_NOISE_LEFT * noise, np.abs(gap) / 4), gap)
    scaled = values - (np.asarray(start, np.float32) + margin)
    scaled *= PARTS / (gap - 2 * margin)
    scaled += 0.5
    parts = np.clip(scaled, 0, PARTS, out=scaled).astype(np.int16)
    parts *= mask
    return parts


def _spare_deep_nuclei(model: IntensityModel, mask: NDArray, priors: Priors, wm: NDArray) -> None:
    """Myelin puts the thalamus and putamen partway to white matter, so they get a level of their own."""
    _, gm_level, wm_level = model.levels.tolist()
    box, gray, weight = priors.gray_within(DEEP_NUCLEI, mask.shape)
    weight *= np.clip((gray - 0.1) / 0.3, 0, 1)
    values = model.smooth[box]
    shifts = (values[(weight > 0.9) & mask[box]] - gm_level) / (wm_level - gm_level)
    shifts = shifts[shifts > -0.5]  # not the ventricles, which may be wider than the template's
    if len(shifts):
        # Borders with white matter lift the median by 0.2 even where the nuclei match the cortex.
        shift = min(max(2 * (float(np.median(shifts)) - 0.2), 0), 0.6)
        wm[box] = parts_toward(
            values, gm_level + weight * (shift * (wm_level - gm_level)), wm_level, model.noise, mask[box]
        )


def _clear_ventricle_walls(
    model: IntensityModel, spacing: NDArray, priors: Priors, csf: NDArray, wm: NDArray
) -> None:
    """A voxel that is half fluid and half white matter looks gray, and would line the ventricles."""
    csf_level, _, wm_level = model.levels.tolist()
    box, gray, weight = priors.gray_within(VENTRICLES, csf.shape)
    reach = min(max(1, _WALL_MM / spacing.min()), 8)
    is_wall = (
        dilate(csf[box] > PARTS // 2, reach)
        & dilate(wm[box] > PARTS // 2, reach)
        & (weight > 0)
        & (gray < 0.4)
    )
    is_wall &= model.smooth[box] != 0
    white = parts_toward(model.smooth[box][is_wall], csf_level, wm_level, model.noise, True)
    white += white == PARTS // 2
    wm[box][is_wall], csf[box][is_wall] = white, PARTS - white


def _signal_voids(model: IntensityModel, mask: NDArray, spacing: NDArray) -> NDArray:
    """Voxels of a T2 or PD scan that are as dark as white matter only through bone, dura or flowing blood."""
    _, gm, wm = model.levels
    near_surface = dilate(~fill_holes(mask), min(max(1, 3 / spacing.min()), 8))
    deep_limit = min(max(wm - 1.4 * (gm - wm), 0.5 * wm), wm - 2 * model.noise)
    surface_limit = wm - max((gm - wm) / 2, model.noise)
    voids = mask & ((model.smooth < deep_limit) | (near_surface & (model.smooth < surface_limit)))
    return dilate(voids, 1) & mask & (model.smooth < (gm + wm) / 2)


def _fluid_shows(model: IntensityModel, expected_fluid: NDArray, mask: NDArray) -> bool:
    """Whether fluid outshines gray matter. In PD scans with a short repetition time it does not."""
    _, gm, wm = model.levels
    values = model.smooth[mask & (expected_fluid > 0.8) & (model.smooth > wm)]
    return len(values) == 0 or np.median(values) > gm + 0.3 * (gm - wm)


def split_voxels(
    model: IntensityModel, mask: NDArray, spacing: NDArray, priors: Priors | None
) -> tuple[NDArray, NDArray, bool]:
    """The parts of CSF and of white matter, and whether the CSF had to be placed by the template."""
    csf_level, gm_level, wm_level = model.levels.tolist()
    csf = parts_toward(model.smooth, gm_level, csf_level, model.noise, mask)
    wm = parts_toward(model.smooth, gm_level, wm_level, model.noise, mask)
    is_placed = False
    if priors and model.contrast == "t1":
        _spare_deep_nuclei(model, mask, priors, wm)
    if priors and model.contrast != "pd":
        _clear_ventricle_walls(model, spacing, priors, csf, wm)
    if priors and model.contrast == "pd":
        expected = priors.fluid(mask.shape)
        if is_placed := not _fluid_shows(model, expected, mask):
            csf = ((PARTS - wm) * expected).astype(np.int16) * mask
    if model.contrast != "t1":
        voids = _signal_voids(model, mask, spacing)
        csf[voids], wm[voids] = PARTS, 0
    return csf, wm, is_placed
