"""Classes in the order of FSL's FAST, and its codes for mixed voxels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.segment.brain.find import find_subject, plain_subject
from softvox.segment.brain.subject import Subject
from softvox.segment.classes.displacement import displacement_mm
from softvox.segment.classes.find import Classes
from softvox.space.scan import LabelImage, Scan

_PURE_FRACTION = 0.9
_FARTHEST_APART_MM = 3.0  # about the cortex's thickness; coarser scans may be a voxel apart


def are_tissues(count: int, channels: int) -> bool:
    return (count, channels) == (3, 1)


def shared_brain(scans: Sequence[Scan], count: int) -> tuple[list[Subject], list[NDArray]]:
    """The brain of each scan within those before it, and each scan in the window of the last brain.

    The scans lie on one grid. The last brain is the one that they all cover.
    """
    brains = [
        find_subject(scans[0], any_subject=True)
        if are_tissues(count, len(scans))
        else plain_subject(scans[0])
    ]
    for before, scan in pairwise(scans):
        mask = LabelImage(brains[-1].window.put(brains[-1].mask), before.affine)
        try:
            brains.append(plain_subject(scan, mask))
        except InputError as error:
            if error.parameter != "mask":
                raise
            raise InputError(
                "expected the channels to show the same brain, but they hardly overlap", "register them"
            ) from error
        apart = displacement_mm(brains[-1], brains[0])
        if apart > max(_FARTHEST_APART_MM, scan.spacing.max()):
            raise InputError(
                f"expected aligned channels, but the brain in image {len(brains)} lies about {apart:.0f} mm "
                "from that in the first",
                "register one to the other first",
                parameter="images",
            )
    others = [brains[-1].window.take(other.window.put(other.scan.data)) for other in brains[:-1]]
    return brains, [*others, brains[-1].scan.data]


def in_fast_order(classes: Classes, contrast: str) -> Classes:
    """FAST's classes run from dark to bright in the first channel, and the other way for a T2."""
    if classes.names:
        return classes.reordered(np.array([2, 1, 0] if contrast == "pd" else [0, 1, 2]))
    order = np.argsort(classes.centers[:, 0])
    return classes.reordered(order[::-1] if contrast == "t2" else order)


def mixel_types(classes: Classes) -> NDArray:
    """A pure voxel's class, or the class count plus the place of a mixed voxel's pair in FAST's list."""
    count, fractions = len(classes.fractions), classes.fractions
    pairs = [(0, 1), (0, 2), (1, 2)] if count == 3 else [(a, a + 1) for a in range(count - 1)]
    types, is_mixed = classes.labels.copy(), fractions.max(axis=0) < _PURE_FRACTION
    for place, (a, b) in enumerate(pairs):
        types[is_mixed & (fractions[a] + fractions[b] >= _PURE_FRACTION)] = count + place
    return types
