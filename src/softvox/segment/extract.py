"""Brain extraction: the template says roughly where the brain ends, and the image says exactly."""

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.scan import Scan
from softvox.segment.model import IntensityModel, fit_model
from softvox.segment.morphology import dilate, erode, fill_holes, large_parts, squared_distance
from softvox.segment.resample import resample
from softvox.segment.template import Template

# All lengths are in the template's millimeters, so they shrink with a small head.
_STEP = 1.25
_REACH = 11  # how far a brain's surface may lie from the template's
_BRIDGE = 2.5  # half width of the links to scalp and orbits that are cut
_BRIDGE_GROWTH = 0.4  # and its growth for each millimeter outside the template
_SULCI = 10  # half width of the gaps that are closed
_SPURS = 5  # and of what sticks out and is trimmed
_RIM = 1.8  # of fluid around the cortex
_LEAST_OVERLAP = 0.85


def extraction_failed(reason: str) -> InputError:
    return InputError(
        f"cannot find the brain: {reason}; check the scan's orientation, or give a brain mask with --mask"
    )


def _tissue_ranges(model: IntensityModel, is_flair: bool) -> tuple[tuple[float, float], tuple[float, float]]:
    """The intensities that are surely brain, and those that may be. Bone is darker, and fat brighter."""
    csf, gm, wm = model.levels
    if is_flair:  # lesions outshine fat
        return (csf + 0.65 * (gm - csf), np.inf), (csf + 0.5 * (gm - csf), np.inf)
    if model.contrast == "t1":
        return (csf + 0.65 * (gm - csf), wm + 0.7 * (wm - gm)), (csf + 0.5 * (gm - csf), wm + (wm - gm))
    return (max(wm - (gm - wm), 0.7 * wm), 1.15 * csf), (0.7 * wm, 1.3 * csf)


def _cut_loose(sure: NDArray, possible: NDArray, outside: NDArray) -> NDArray:
    """What holds together once thin links are cut; the farther `outside` the template, the thicker."""
    half_width = _BRIDGE / _STEP + _BRIDGE_GROWTH * np.sqrt(np.arange(256))
    needed = np.where(np.arange(256) <= (_REACH / _STEP) ** 2, half_width**2, 255).astype(np.uint8)
    body = large_parts(squared_distance(~sure, 7) > needed[outside])
    return dilate(body, _BRIDGE / _STEP + 1.3) & possible


def extract_brain(head: Scan, template: Template, to_head: NDArray, contrast: str | None) -> NDArray:
    """The mask of the brain and the fluid around it, given the template's place in the head."""
    to_template = np.diag([*_STEP / template.t1.spacing, 1])
    shape = tuple(((np.array(template.mask.shape) * template.t1.spacing + [20, 0, 0]) / _STEP).astype(int))
    to_template[0, 3] = -10 / template.t1.spacing[0]
    grid = template.t1.affine @ to_template
    expected = resample(Scan(template.mask, template.t1.affine), shape, grid) > 0.5
    data = resample(head, shape, to_head @ grid, outside=-1.0)
    seen = data >= 0

    inner = erode(expected, 3 / _STEP) & (data > 0)
    model = fit_model(Scan(data, to_head @ grid), inner, "t1" if contrast == "flair" else contrast)
    corrected = data / model.gain
    (low, high), (lowest, highest) = _tissue_ranges(model, contrast == "flair")
    # Where the field of view cuts the brain, the template stands in, so that the cut is no surface.
    given = erode(expected, _REACH / _STEP) | (~seen & expected)
    brain = _cut_loose(
        given | ((corrected > low) & (corrected < high)),
        given | ((corrected > lowest) & (corrected < highest)),
        squared_distance(expected, int(_REACH / _STEP)),
    )
    brain = fill_holes(erode(dilate(brain, _SULCI / _STEP), _SULCI / _STEP))
    brain &= dilate(erode(brain, _SPURS / _STEP), _SPURS / _STEP + 1)
    if model.contrast == "t1":
        brain |= dilate(brain, _RIM / _STEP) & (corrected < lowest) & (corrected > 0.5 * model.levels[0])

    overlap = (
        2 * np.count_nonzero(brain & expected & seen) / np.count_nonzero([brain & seen, expected & seen])
    )
    if overlap < _LEAST_OVERLAP:
        raise extraction_failed(f"what was found overlaps the template by only {overlap:.0%}")
    return resample(Scan(brain, to_head @ grid), head.data.shape, head.affine) > 0.5
