"""Brain extraction: the template says roughly where the brain ends, and the image says exactly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError, Option
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.sample import Sample
from softvox.segment.tissue.intensity_model import fit_model, smooth_brain
from softvox.segment.tissue.priors import Priors
from softvox.space.morphology import dilate, erode, fill_holes, large_parts, squared_distance
from softvox.space.resample import resample
from softvox.space.scan import Scan
from softvox.space.template import Template
from softvox.space.transform import SCAN, Transform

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
        f"cannot find the brain: {reason}",
        ("check the scan's orientation, or give a brain mask with ", Option("mask")),
        parameter="mask",
    )


class _Appearance(NamedTuple):
    """How the brain looks once `gain` is divided out. Bone is darker, and fat brighter."""

    gain: NDArray
    sure: tuple[float, float]
    possible: tuple[float, float]
    fluid: tuple[float, float] | None = None  # where it is too dark to count as possible


def _appearance(scan: Scan, inner: NDArray, contrast: str | None, priors: Priors) -> _Appearance:
    model = fit_model(smooth_brain(scan, inner), priors, contrast)
    csf, gm, wm = model.levels
    if model.contrast != "t1":
        return _Appearance(model.gain, (max(wm - (gm - wm), 0.7 * wm), 1.15 * csf), (0.7 * wm, 1.3 * csf))
    sure, edge = (csf + 0.65 * (gm - csf), wm + 0.7 * (wm - gm)), (csf + gm) / 2
    return _Appearance(model.gain, sure, (edge, wm + (wm - gm)), (csf / 2, edge))


def _flair_appearance(scan: Scan, inner: NDArray) -> _Appearance:
    """Gray and white matter are one class here, and lesions outshine fat."""
    sample = Sample(inner, scan.spacing)
    values, bias = sample.values(scan.data), BiasField(sample.positions)
    for _ in range(3):
        corrected = values / bias.at_sample
        bias.refine(values, [np.flatnonzero(corrected > 0.65 * np.median(corrected))])
    level = float(np.median(values / bias.at_sample))
    return _Appearance(bias.on_grid(inner.shape), (0.65 * level, np.inf), (0.5 * level, np.inf))


def _cut_loose(sure: NDArray, possible: NDArray, outside: NDArray) -> NDArray:
    """What holds together once thin links are cut; the farther `outside` the template, the thicker."""
    half_width = _BRIDGE / _STEP + _BRIDGE_GROWTH * np.sqrt(np.arange(256))
    needed = np.where(np.arange(256) <= (_REACH / _STEP) ** 2, half_width**2, 255).astype(np.uint8)
    body = large_parts(squared_distance(~sure, 7) > needed[outside])
    return dilate(body, _BRIDGE / _STEP + 1.3) & possible


def extract_brain(head: Scan, template: Template, to_head: Transform, contrast: str | None) -> NDArray:
    """The mask of the brain and the fluid around it, given the template's place in the head."""
    to_template = np.diag([*_STEP / template.t1.spacing, 1])
    shape = tuple(((np.array(template.mask.shape) * template.t1.spacing + [20, 0, 0]) / _STEP).astype(int))
    to_template[0, 3] = -10 / template.t1.spacing[0]
    grid = template.t1.affine @ to_template
    expected = resample(Scan(template.mask, template.t1.affine), shape, grid) > 0.5
    in_head = to_head.affine_in(SCAN, grid)
    data = resample(head, shape, in_head, outside=-1.0)
    seen = data >= 0

    inner = erode(expected, 3 / _STEP) & (data > 0)
    aligned = Scan(data, in_head)
    looks = (
        _flair_appearance(aligned, inner)
        if contrast == "flair"
        else _appearance(aligned, inner, contrast, Priors(template, grid))
    )
    corrected = data / looks.gain

    def within(low: float, high: float) -> NDArray:
        return (corrected > np.float32(low)) & (corrected < np.float32(high))

    # Where the field of view cuts the brain, the template stands in, so that the cut is no surface.
    given = erode(expected, _REACH / _STEP) | (~seen & expected)
    brain = _cut_loose(
        given | within(*looks.sure),
        given | within(*looks.possible),
        squared_distance(expected, int(_REACH / _STEP)),
    )
    brain = fill_holes(erode(dilate(brain, _SULCI / _STEP), _SULCI / _STEP))
    brain &= dilate(erode(brain, _SPURS / _STEP), _SPURS / _STEP + 1)
    if looks.fluid:
        brain |= dilate(brain, _RIM / _STEP) & within(*looks.fluid)

    overlap = (
        2 * np.count_nonzero(brain & expected & seen) / np.count_nonzero([brain & seen, expected & seen])
    )
    if overlap < _LEAST_OVERLAP:
        raise extraction_failed(f"what was found overlaps the template by only {overlap:.0%}")
    return resample(Scan(brain, in_head), head.data.shape, head.affine) > 0.5
