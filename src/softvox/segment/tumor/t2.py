"""Placing a T2 on the FLAIR, and refusing one that is not what it was given as."""

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError, Option
from softvox.segment.brain.screen import check_is_mri
from softvox.space.foreground import find_foreground
from softvox.space.morphology import erode
from softvox.space.rigid import align
from softvox.space.scan import Scan
from softvox.space.transform import SCAN

FLUID_LEVEL = 0.65  # of the brain's median: on a FLAIR, what is darker is fluid


def align_t2(t2: Scan, flair: Scan) -> Scan:
    """The T2's subject, as float32 with 0 for no signal, placed on a FLAIR that is 0 outside the brain."""
    try:
        foreground = find_foreground(t2.data)
        check_is_mri(t2.data, foreground.mask)
    except InputError as error:
        raise error.about(Option("t2")) from error
    subject = foreground.cut_out(t2).scan
    np.maximum(subject.data, 0, out=subject.data)
    return Scan(subject.data, align(subject, flair).affine_in(SCAN, subject.affine))


def check_t2(t2: NDArray, flair: NDArray, brain: NDArray) -> None:
    """Aligned to the FLAIR, a T2 covers most of the brain and is bright where the FLAIR's fluid is dark."""
    inner = erode(brain, 5)  # nearer the surface, bone is as dark as fluid
    seen = inner & np.isfinite(t2)
    if np.count_nonzero(seen) < 0.5 * np.count_nonzero(inner):
        raise InputError(
            "expected the T2 to cover the FLAIR's brain, but it misses most of it",
            ("give another, or leave out ", Option("t2")),
            parameter="t2",
        )
    # A large tumor can squeeze out the fluid, and leave only blood and iron, which are dark in both scans.
    fluid = t2[seen & (flair < FLUID_LEVEL * np.median(flair[seen]))]
    if len(fluid) > 0.005 * np.count_nonzero(seen) and np.quantile(fluid, 0.75) < 0.9 * np.median(t2[seen]):
        raise InputError(
            "expected a T2 of the same head, but it is not bright where the FLAIR shows fluid",
            ("give another, or leave out ", Option("t2")),
            parameter="t2",
        )
