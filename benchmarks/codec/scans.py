"""The scans that the codec's benchmarks share, and how they are shown to a 2-D codec."""

import argparse
from itertools import chain
from pathlib import Path

import nibabel as nib
import numpy as np

PATTERNS = {
    "codec": ["codec/*.nii.gz"],
    "tissue": ["tissue/*/t1.nii.gz"],
    "tumor": ["tumor/*/flair.nii.gz", "tumor/*/t2.nii.gz"],
}


def scans_from_arguments(description, default_sets=tuple(PATTERNS)):
    """(name, path) of each scan that the command line asks for."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder with " + ", ".join(chain(*PATTERNS.values())))
    parser.add_argument("--sets", nargs="+", choices=PATTERNS, default=default_sets)
    arguments = parser.parse_args()
    patterns = [pattern for name in arguments.sets for pattern in PATTERNS[name]]
    paths = [path for pattern in patterns for path in sorted(arguments.data.glob(pattern))]
    if not paths:
        parser.error(f"no scans in {arguments.data}")
    return [(path.relative_to(arguments.data).as_posix().removesuffix(".nii.gz"), path) for path in paths]


def stored_values(path):
    return np.asarray(nib.load(path).dataobj.get_unscaled())


def unsigned(values):
    values = values.astype(np.int64) - min(values.min(), 0)
    return values.astype(np.min_scalar_type(values.max()))


def for_jpeg_xl(name, path):
    """Brain-only scans, whose values have gaps, are given as each value's rank among those that occur."""
    values = unsigned(stored_values(path))
    if name.startswith("codec/"):
        return values
    return unsigned(np.cumsum(np.bincount(values.ravel()) > 0)[values] - 1)


def stacked_slices(values, axis):
    """The slices across `axis`, one below another. 2-D codecs do better on this than on separate slices."""
    slices = np.moveaxis(values.T, -1 - axis, -3)
    return np.ascontiguousarray(slices.reshape(-1, slices.shape[-1]))
