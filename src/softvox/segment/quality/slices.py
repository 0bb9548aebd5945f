"""Slices that do not follow from their neighbors: blank, scrambled, striped, shifted or dark."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from softvox.segment.brain.subject import Brain
from softvox.threads import thread_map

BAD_JUMP = 2.1  # times the usual difference between two slices; sound scans stay under 2
_PROBE_MM = 4
_FISSURE_MM = 9  # from the midline, where a slice of fluid between two of cortex is no fault
_AROUND = 7  # gaps on each side, which say what is usual
_LEAST_AREA = 0.35  # of the widest slice; towards its ends a brain changes quickly
_LEAST_DIFFERENCE = 0.07  # of the brain's level; a smoother scan is not held to more
_LONGEST_RUN = 12  # slices between two jumps, which are then bad too
_AXES = ("first", "second", "third")


class BadSlices(NamedTuple):
    jump: float  # the worst
    named: str


def _jumps(data: NDArray, mask: NDArray, is_lateral: NDArray) -> NDArray:
    """For each gap along the first axis: how much its two slices differ within the brain, over the usual."""
    begun, unfinished = np.maximum.accumulate(mask), np.maximum.accumulate(mask[::-1])[::-1]
    within = begun[:-1] & unfinished[1:] & is_lateral[1:]
    areas = within.sum(axis=(1, 2))
    (wide,) = np.nonzero(areas > _LEAST_AREA * areas.max(initial=0))
    jumps = np.zeros(len(areas))
    if len(wide) > _AROUND:
        differences = (np.abs(np.diff(data, axis=0)) * within).sum(axis=(1, 2))[wide] / areas[wide]
        usual = np.median(sliding_window_view(np.pad(differences, _AROUND, "reflect"), 2 * _AROUND + 1), 1)
        # Resampling can repeat every other slice, so the upper quartile of all counts too.
        least = max(np.quantile(differences, 0.75), _LEAST_DIFFERENCE * np.median(data[mask]))
        jumps[wide] = differences / np.maximum(usual, least)
    return jumps


def _bad_runs(gaps: list[int]) -> list[tuple[int, int]]:
    """The first and last slice of each. A bad run has a jump at either end; a lone jump blames both sides."""
    runs = []
    while gaps:
        first, *gaps = gaps
        if not gaps or gaps[0] - first > _LONGEST_RUN:
            runs.append((first, first + 1))
            continue
        last, *gaps = gaps
        while gaps and gaps[0] == last + 1:
            last, *gaps = gaps
        runs.append((first + 1, last))
    return runs


def find_bad_slices(brain: Brain) -> BadSlices:
    scan, window = brain.scan, brain.window
    *slopes, offset = (brain.anatomy.pose.to_template.matrix @ scan.affine)[0]

    def profile(axis: int) -> NDArray:
        steps = np.maximum(np.rint(_PROBE_MM / scan.spacing).astype(int), 1)
        probes = tuple(slice(None, None, 1 if each == axis else step) for each, step in enumerate(steps))
        indices = (np.arange(side)[probe] for side, probe in zip(scan.data.shape, probes, strict=True))
        across = sum(index * slope for index, slope in zip(np.ix_(*indices), slopes, strict=True)) + offset
        arrays = scan.data[probes], brain.mask[probes], np.abs(across) > _FISSURE_MM
        return _jumps(*(np.moveaxis(each, axis, 0).copy() for each in arrays))

    profiles = thread_map(profile, range(3))
    axis = int(np.argmax([jumps.max(initial=0) for jumps in profiles]))
    runs = _bad_runs(np.flatnonzero(profiles[axis] > BAD_JUMP).tolist())
    ends = sorted(sorted(window.grid_index(axis, end) for end in run) for run in runs)
    named = ", ".join(f"{first}" if first == last else f"{first} to {last}" for first, last in ends)
    return BadSlices(profiles[axis].max(initial=0), f"{named} along the {_AXES[window.axes[axis]]} axis")
