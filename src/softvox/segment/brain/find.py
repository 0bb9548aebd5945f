"""Finding the brain in whatever was given: a stripped scan, a scan with a mask, or a whole head."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.find import label_subject
from softvox.anatomy.finder import NoBrainError, is_slab
from softvox.anatomy.labels import VENTRICLES
from softvox.anatomy.result import Anatomy
from softvox.errors import InputError, Option
from softvox.segment.brain.coverage import ends_flat, measure_coverage
from softvox.segment.brain.given import fit_of_mask
from softvox.segment.brain.reused import ReusedScan
from softvox.segment.brain.screen import check_is_mri, check_size
from softvox.segment.brain.skull import LARGEST_BRAIN_ML, has_skull
from softvox.segment.brain.subject import Brain, Subject
from softvox.space.foreground import Cutout, Foreground, find_foreground
from softvox.space.morphology import dilate
from softvox.space.resample import resample, thinned
from softvox.space.scan import LabelImage, Scan, bounding_box
from softvox.threads import side_by_side

_WITH_SKULL = 1.2  # a head is at least this many times the inside of its skull
_TIGHT = 0.92  # a stripped brain is left alone if this share of it lies within the skull
_WITHIN, _DEEP = 0.5, 0.98  # levels of `Anatomy.inside`: its surface, and about 4 mm within
_AROUND_EXCLUDED = 2  # voxels
_FEW_BLANKS = 0.002  # of a given mask, or of the ventricles


def _usable_mask(scan: Scan, given: LabelImage, foreground: Foreground) -> NDArray:
    mask = resample(given, scan.data.shape, scan.affine)
    on_signal = mask & foreground.mask
    given_ml, found_ml = (
        np.count_nonzero(given.data) * given.voxel_ml,
        np.count_nonzero(on_signal) * scan.voxel_ml,
    )
    if 2 * np.count_nonzero(on_signal) <= np.count_nonzero(mask):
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
    is_stripped = np.count_nonzero(on_signal) < (1 - _FEW_BLANKS) * np.count_nonzero(mask)
    return on_signal if is_stripped and foreground.has_blank_background else mask & np.isfinite(scan.data)


def _cut_out(scan: Scan, mask: LabelImage | None) -> tuple[Foreground, Cutout]:
    check_size(scan)
    foreground = find_foreground(scan.data)
    region = None if mask is None else _usable_mask(scan, mask, foreground)
    check_is_mri(scan.data, foreground.mask if region is None else region)
    return foreground, foreground.cut_out(scan, region)


def _without_anatomy(cutout: Cutout, is_given: bool) -> Subject:
    return Subject(*cutout, "given" if is_given else "stripped", ends_flat(cutout.window, cutout.mask))


def _looks_stripped(foreground: Foreground, subject: Cutout) -> bool:
    return foreground.has_blank_background and not has_skull(subject.scan)


def _narrowed(cutout: Cutout, box: tuple[slice, ...], mask: NDArray) -> Cutout:
    window = cutout.window.narrowed(box)
    return Cutout(window, Scan(cutout.scan.data[box], window.affine), mask)


def _box_in(cutout: Cutout, region: LabelImage) -> tuple[slice, ...]:
    """The cutout's box around a region of another grid."""
    corners = list(product(*((part.start - 1, part.stop) for part in bounding_box(region.data)), [1]))
    voxels = (np.linalg.solve(cutout.scan.affine, region.affine) @ np.array(corners).T)[:3]
    limits = np.clip([voxels.min(axis=1), voxels.max(axis=1) + 2], 0, cutout.mask.shape)
    return tuple(map(slice, *limits.astype(int).tolist()))


def _with_ventricles(stripped: Cutout, anatomy: Anatomy) -> Cutout:
    """Fluid can be as dark as the blank background, or be blanked with it."""
    cells = anatomy.cells
    ventricles = LabelImage(np.isin(cells.data, VENTRICLES), cells.affine)
    voxels = (
        np.linalg.solve(stripped.scan.affine, cells.affine)[:3]
        @ np.insert(np.argwhere(ventricles.data), 3, 1, 1).T
    )
    has_data = stripped.mask.take(
        np.ravel_multi_index(tuple(np.rint(voxels).astype(int)), stripped.mask.shape, "clip")
    )
    if np.count_nonzero(~has_data) > _FEW_BLANKS * len(has_data):
        box = _box_in(stripped, ventricles)
        stripped.mask[box] |= resample(
            ventricles, stripped.mask[box].shape, stripped.window.narrowed(box).affine
        )
    return stripped


def _share_within(subject: Cutout, inside: Scan) -> float:
    """Of the subject, by voxels about a cell apart."""
    rough = thinned(LabelImage(subject.mask, subject.scan.affine), inside.spacing.min())
    is_within = resample(inside, rough.data.shape, rough.affine) > _WITHIN
    return np.count_nonzero(is_within & rough.data) / max(int(np.count_nonzero(rough.data)), 1)


def _within_skull(subject: Cutout, anatomy: Anatomy, is_head: bool) -> Cutout:
    """A head's intracranial space, or a stripped scan less any skull that was left on it."""
    inside = anatomy.inside
    if not is_head and _share_within(subject, inside) > _TIGHT:
        return _with_ventricles(subject, anatomy)
    box = _box_in(subject, LabelImage(inside.data > 0, inside.affine))
    rough = _narrowed(subject, box, subject.mask[box])
    share = resample(inside, rough.mask.shape, rough.scan.affine)
    mask = rough.mask & (share > _WITHIN)
    if is_head:
        mask |= share > _DEEP  # fluid can be as dark as blanked air
    if not mask.any():
        raise NoBrainError
    box = bounding_box(mask)
    window, scan, mask = _narrowed(rough, box, mask[box].copy())
    return Cutout(window, Scan(scan.data.copy(), scan.affine), mask)


def _is_head(subject: Cutout, anatomy: Anatomy) -> bool:
    inside_ml = np.count_nonzero(anatomy.inside.data > _WITHIN) * anatomy.inside.voxel_ml
    return bool(np.count_nonzero(subject.mask) * subject.scan.voxel_ml > _WITH_SKULL * inside_ml)


def _label(source: Scan, subject: Cutout, excluded: NDArray | None) -> Anatomy:
    """The networks see what is excluded as flat, at its surroundings' level, so that it sways nothing."""
    if excluded is None or not (hidden := subject.window.take(excluded)).any():
        if isinstance(source, ReusedScan):
            return source.anatomy(lambda: label_subject(subject.scan))
        return label_subject(subject.scan)
    around = subject.scan.data[dilate(hidden, _AROUND_EXCLUDED) & subject.mask & ~hidden]
    level = np.median(around) if len(around) else np.float32(0)
    return label_subject(Scan(np.where(hidden, level, subject.scan.data), subject.scan.affine))


def _masked_subject(
    scan: Scan, foreground: Foreground, given: Cutout, mask: LabelImage, excluded: NDArray | None
) -> Subject:
    """The networks see the whole head, since its skull gives the ICV; failing that, only what is masked."""
    subject, masked = (
        foreground.cut_out(scan),
        given._replace(scan=Scan(given.scan.data * given.mask, given.scan.affine)),
    )
    for seen in (subject, masked)[: 1 + (np.count_nonzero(subject.mask) > np.count_nonzero(given.mask))]:
        try:
            anatomy = _label(scan if seen is subject else seen.scan, seen, excluded)
        except NoBrainError:
            continue
        is_head = _is_head(seen, anatomy)
        coverage = measure_coverage(anatomy, LabelImage(seen.mask, seen.scan.affine), is_head)
        metrics, held = fit_of_mask(anatomy, LabelImage(given.mask, given.scan.affine), mask)
        shares = {name: share * held[name] for name, share in coverage.regions.items()}
        return Brain(
            *given, "given", coverage.is_partial, anatomy, replace(coverage, regions=shares), is_head, metrics
        )
    return _without_anatomy(given, is_given=True)


def plain_subject(scan: Scan, mask: LabelImage | None = None) -> Subject:
    """Any subject at all, without its anatomy unless only that can find it: a brain in its skull."""
    foreground, cutout = _cut_out(scan, mask)
    if mask is not None or _looks_stripped(foreground, cutout):
        return _without_anatomy(cutout, mask is not None)
    return find_subject(scan)


def find_subject(
    scan: Scan, mask: LabelImage | None = None, excluded: NDArray | None = None, *, any_subject: bool = False
) -> Subject:
    """The one place that decides whether there is a human `Brain`.

    `mask` holds booleans. Without one, what has no human anatomy must be a stripped slice or slab.
    With `any_subject`, it need only be stripped. `excluded` marks voxels of the scan that must not be read.
    """
    foreground, cutout = _cut_out(scan, mask)
    if mask is not None:
        return _masked_subject(scan, foreground, cutout, mask, excluded)
    try:
        anatomy = _label(scan, cutout, excluded)
    except NoBrainError as error:
        if (is_slab(cutout.scan) or any_subject) and _looks_stripped(foreground, cutout):
            return _without_anatomy(cutout, is_given=False)
        raise InputError(
            "expected enough of a head to find its brain, but got a slice or slab with a skull or a noisy "
            "background"
            if is_slab(cutout.scan)
            else error.problem,
            ("check the file; for a slice, an animal or a phantom, give its mask with ", Option("mask")),
            parameter="mask",
        ) from error
    is_head = _is_head(cutout, anatomy)
    signal = LabelImage(cutout.mask.copy(), cutout.scan.affine)
    found, coverage = side_by_side(
        lambda: _within_skull(cutout, anatomy, is_head), lambda: measure_coverage(anatomy, signal, is_head)
    )
    source = "stripped" if found is cutout else "extracted"
    return Brain(*found, source, coverage.is_partial, anatomy, coverage, is_head, {})
