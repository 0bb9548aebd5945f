"""Intracranial volume, from the size of the fitted template."""

import numpy as np

from softvox.space.resample import resample
from softvox.space.scan import Scan
from softvox.space.template import Template
from softvox.space.transform import SCAN, Transform

_LEAST_OVERLAP = 0.85


def intracranial_volume(
    mask: Scan, template: Template, from_template: Transform, is_partial: bool
) -> float | None:
    """Milliliters inside the fitted template or the brain mask, or None if the two disagree.

    The template spans sulci and ventricles however wide they are, so atrophy changes this little.
    """
    expected = template.mask[::2, ::2, ::2]
    grid = from_template.affine_in(SCAN, template.t1.affine) @ np.diag([2, 2, 2, 1])
    found = resample(mask, expected.shape, grid)
    # A brain that is cut off must still fill most of the template, or the size is a guess.
    whole = max(found.sum(), expected.sum() if is_partial else 1)
    if (found * expected).sum() < _LEAST_OVERLAP * whole:
        return None
    return float(np.maximum(found, expected).sum(dtype=float) * abs(np.linalg.det(grid)) / 1000)
