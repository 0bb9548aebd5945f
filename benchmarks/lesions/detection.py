"""Counting the lesions that two masks share."""

import numpy as np
from scipy import ndimage

LEAST_MM3, NEAR_MM = 15, 1.5


def _reached(mask, other, spacing):
    parts = ndimage.label(mask, np.ones((3, 3, 3)))[0]
    counted = {*np.flatnonzero(np.bincount(parts[mask]) * spacing.prod() >= LEAST_MM3)}
    near = ndimage.distance_transform_edt(~other, spacing) <= NEAR_MM if other.any() else other
    return len(counted & {*parts[near & mask]}), len(counted)


def detections(truth, drawn, spacing):
    """The true lesions that are found, and all of them; the drawn ones that are right, and all of them."""
    return *_reached(truth, drawn, spacing), *_reached(drawn, truth, spacing)
