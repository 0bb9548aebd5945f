"""Finding the brain in whatever was given: a stripped scan, a scan with a mask, or a whole head."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.segment.brain.extract import extract_brain, extraction_failed
from softvox.segment.brain.mp2rage import blank_bright_noise
from softvox.segment.brain.skull import LARGEST_BRAIN_ML, has_skull
from softvox.segment.intensity.foreground import Foreground, check_is_mri, find_foreground, spread_values
from softvox.space.align import align_to_head, resembles_template
from softvox.space.resample import resample
from softvox.space.scan import LabelImage, Scan, Window
from softvox.space.template import Template
from softvox.space.transform import Transform

_FIELD_OF_VIEW_MM = (10, 4000)


@dataclass(frozen=True, eq=False)
class Brain:
    window: Window  # the brain's bounding box on the input's grid; the arrays here fill it
    scan: Scan  # float32, with 0 for no signal; not masked
    mask: NDArray
    mask_source: str  # "stripped", "given" or "extracted"
    is_partial: bool
    from_template: Transform | None = None  # the template's place, if extraction has found it


def _cut_out(scan: Scan, mask: NDArray, foreground: Foreground) -> tuple[Window, Scan, NDArray]:
    window = Window.around(mask, scan.affine)
    data = window.take(scan.data).astype(np.float32, copy=False)
    if foreground.zero:
        data -= np.float32(foreground.zero)
    np.copyto(data, 0, where=~window.take(foreground.mask))
    return window, Scan(data, window.affine), window.take(mask)


def _is_cut_off(window: Window, mask: NDArray) -> bool:
    """Whether the brain ends in a flat face: a small one at the grid's edge, or a large one anywhere."""
    for axis, source in enumerate(window.axes):
        planes, box = np.moveaxis(mask, axis, 0), window.box[source]
        widest = max(np.count_nonzero(plane) for plane in planes[:: max(1, len(planes) // 8)])
        at_edge = (box.start == 0, box.stop == window.grid_shape[source])[
            :: -1 if axis in window.flipped else 1
        ]
        # A round brain's last slice is larger when slices are few.
        limits = [(0.07 if touches else 0.3) + min(2 / len(planes), 0.3) for touches in at_edge]
        if any(
            np.count_nonzero(planes[end]) > limit * widest for end, limit in zip((0, -1), limits, strict=True)
        ):
            return True
    return False


def _usable_mask(scan: Scan, given: LabelImage, foreground: Foreground) -> NDArray:
    mask = resample(given, scan.data.shape, scan.affine)
    on_signal = mask & foreground.mask
    given_ml, found_ml = (
        np.count_nonzero(given.data) * given.voxel_ml,
        np.count_nonzero(on_signal) * scan.voxel_ml,
    )
    if np.count_nonzero(on_signal) <= 0.5 * np.count_nonzero(mask):
        raise InputError(
            f"expected the mask to cover the brain, but only {found_ml:.0f} of its {given_ml:.0f} mL "
            "lie on the scan's subject",
            "give a mask in this scan's space",
            parameter="mask",
        )
    if found_ml > LARGEST_BRAIN_ML:
        raise InputError(
            f"expected a brain mask, but this one covers {found_ml:.0f} mL",
            "is it inverted, or the head's?",
            parameter="mask",
        )
    # A few blank voxels are dark fluid. Many are the background of a scan that is already stripped.
    return (
        on_signal
        if np.count_nonzero(on_signal) < 0.998 * np.count_nonzero(mask)
        else mask & np.isfinite(scan.data)
    )


def find_brain(
    scan: Scan,
    load_template: Callable[[], Template],
    mask: LabelImage | None = None,
    contrast: str | None = None,
) -> Brain:
    """`mask` holds booleans. `contrast` may also be "flair"; it matters only for whole heads."""
    extent = float((scan.spacing * scan.data.shape).max())
    if not _FIELD_OF_VIEW_MM[0] <= extent <= _FIELD_OF_VIEW_MM[1]:
        raise InputError(
            f"expected a head's size, but the scan is {extent:g} mm wide", "correct its voxel size or units"
        )
    foreground = find_foreground(scan.data)
    region = foreground.mask if mask is None else _usable_mask(scan, mask, foreground)
    check_is_mri(scan.data, region)
    window, cut, inside = _cut_out(scan, region, foreground)
    if mask is not None or (foreground.has_blank_background and not has_skull(cut)):
        return Brain(
            window, cut, inside, "stripped" if mask is None else "given", _is_cut_off(window, inside)
        )

    if (cut.spacing * cut.data.shape).min() < 40:
        raise extraction_failed(
            "the scan has a skull or a noisy background, and is too thin to match to the template"
        )
    ceiling = 2 * np.quantile(spread_values(cut.data, inside), 0.99)
    head = Scan(blank_bright_noise(np.clip(cut.data, 0, ceiling, out=cut.data)), cut.affine)
    template = load_template()
    from_template = align_to_head(head, template)
    # A FLAIR has too little contrast between gray and white matter to be checked by its pattern.
    if from_template is None or (
        contrast != "flair" and not resembles_template(head, template, from_template)
    ):
        raise extraction_failed("the template does not fit this scan as a T1, T2 or PD")
    extracted = window.put(extract_brain(head, template, from_template, contrast)) & np.isfinite(scan.data)
    window, cut, inside = _cut_out(scan, extracted, foreground)
    return Brain(window, cut, inside, "extracted", _is_cut_off(window, inside), from_template)
