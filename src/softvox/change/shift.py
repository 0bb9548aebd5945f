"""How far boundaries moved: by the registration's Jacobian, and by the difference that it leaves.

That difference, times the slope of a structure's share against intensity, is the share that has changed.
So whatever the registration misses or invents at a visible edge is made good.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import VENTRICLES, numbers_of
from softvox.change.halfway import Halfway
from softvox.change.overlay import Overlay
from softvox.change.rate import NINE_OF_TEN, PROPORTIONAL_ERROR
from softvox.space.blur import blur
from softvox.space.morphology import dilate
from softvox.space.resample import resample
from softvox.space.scan import Scan

REGIONS = {"ventricles": VENTRICLES, "hippocampus": numbers_of("Hippocampus")}
_POOLING = 0.5  # voxels
_FAINTEST = 0.01  # of white matter's level, a voxel: a slope that is half trusted
_RIM = 3  # voxels that a stripped scan's brain may reach beyond what is usable
_MARGIN = 5  # voxels around a region
_SHOWN_MM = 2.0  # the smoothing of the map of shifts
# The parts of an uncertainty that covers nine errors of ten; see docs/results/change.md.
_SURFACE_ERROR = 0.005  # mm at 1 mm slices, in the mean place of a whole brain's surface,
_WHOLE_ML = 1200  # and more for a structure that is smaller than this
_NOISE_ERROR = 7.0  # times what independent voxels would give
_CORRECTION_ERROR = 0.2  # of what contrast and sharpness explained
_COARSE_PERCENT = 0.3  # for each millimeter of a slice beyond the first, since blur is then matched less well
_NO_T1_PERCENT = 0.5  # other contrasts show the brain's outer edge less plainly
_DAY_TO_DAY_MM = {"ventricles": 0.07}  # by which their walls move with no lasting change
_CUT_ERROR = 0.1  # mm at 1 mm slices, by which the registration drifts through a face where the data end
_SKULL_PERCENT = 0.09  # of a volume whose scale the skull gave,
_BEND_PERCENT = 0.8  # and more for each millimeter of distortion
_DRIFT_PERCENT = 0.6  # of one whose scale the headers gave,
_SUSPICION = 1.5  # and so many times the swelling that the brain's own bends suggest


class Change(NamedTuple):
    earlier_ml: float
    later_ml: float
    uncertainty_ml: float

    def _in_percent(self, milliliters: float) -> float:
        """Of the mean volume, so that swapping the visits only changes the sign."""
        return 200 * milliliters / ((self.earlier_ml + self.later_ml) or np.inf)

    @property
    def percent(self) -> float:
        return self._in_percent(self.later_ml - self.earlier_ml)

    @property
    def uncertainty(self) -> float:
        return self._in_percent(self.uncertainty_ml)


class _Edge(NamedTuple):
    rises: NDArray  # the gradient of the share
    slope: NDArray  # of the share against intensity


def _edge(share: NDArray, mean: NDArray, seen: NDArray) -> _Edge:
    rises, slopes = np.array(np.gradient(share)), np.array(np.gradient(mean)) * seen
    along, steepness = (blur(np.einsum("a...,a...", each, slopes), _POOLING) for each in (rises, slopes))
    return _Edge(rises, along / (steepness + np.float32(_FAINTEST**2)) * seen)


def _total(first: NDArray, second: NDArray) -> float:
    return float(np.einsum("ijk,ijk->i", first, second).sum(dtype=float))


def _scale_uncertainty(halfway: Halfway) -> float:
    """As a share of any volume."""
    found = halfway.distortion
    if halfway.skull_ratio:
        percents = _SKULL_PERCENT, _BEND_PERCENT * found.bend_mm
    else:
        percents = _DRIFT_PERCENT, _SUSPICION * 100 * found.swelling
    return math.hypot(*percents, 100 * NINE_OF_TEN * found.swelling_error) / 100


class Shift:
    def __init__(self, overlay: Overlay) -> None:
        self._overlay, halfway = overlay, overlay.halfway
        jacobians = [warp.jacobian for warp in overlay.warps]
        swelling = resample(halfway.bends.jacobian, jacobians[0].data.shape, jacobians[0].affine, 1)
        self._sizes = [
            resample(Scan(each.data * swelling**half, each.affine), halfway.shape, halfway.affine, 1)
            * np.float32(size)
            for each, half, size in zip(jacobians, (0.5, -0.5), halfway.sizes, strict=True)
        ]
        has_skulls = all(visit.has_skull for visit in overlay.visits)
        self._shared = overlay.seen if has_skulls else dilate(overlay.seen, _RIM)
        # Off the rim, whose neighbors are no data.
        self._seen = ~dilate(~overlay.seen, 1)
        self._cut = overlay.seen & ~self._seen & has_skulls
        self._brain = _edge(overlay.brain, overlay.mean, self._seen)

    def _change(
        self, share: NDArray, edge: _Edge, box: tuple[slice, ...], day_to_day_mm: float = 0
    ) -> Change:
        halfway, difference = self._overlay.halfway, self._overlay.difference
        earlier, later = (_total(share * self._shared[box], size[box]) for size in self._sizes)
        left, *corrections = (_total(edge.slope, part[box]) for part in difference[:3])
        volume, unit = (earlier + later) / 2, halfway.voxel**3 / 1000
        surface = float(np.linalg.norm(edge.rises, axis=0).sum(where=self._shared[box], dtype=float))
        coarsest = max(visit.scan.spacing.max() for visit in self._overlay.visits)
        are_t1 = all(visit.tissues.model.contrast == "t1" for visit in self._overlay.visits)
        smallness = (_WHOLE_ML / max(volume * unit, 1)) ** (1 / 3)
        errors = [
            _SURFACE_ERROR * max(coarsest, 1) ** 2 / halfway.voxel * smallness * surface,
            _NOISE_ERROR * difference.noise * _total(edge.slope, edge.slope) ** 0.5,
            *(_CORRECTION_ERROR * each for each in corrections),
            volume * _COARSE_PERCENT / 100 * max(coarsest - 1, 0),
            0 if are_t1 else volume * _NO_T1_PERCENT / 100,
            PROPORTIONAL_ERROR * (later - earlier + left),
            volume * _scale_uncertainty(halfway),
            day_to_day_mm / halfway.voxel * surface,
            _CUT_ERROR * coarsest**2 / halfway.voxel * float(share.sum(where=self._cut[box], dtype=float)),
        ]
        return Change(
            (earlier - left / 2) * unit, (later + left / 2) * unit, float(np.linalg.norm(errors)) * unit
        )

    def _around(self, regions: list[Scan]) -> tuple[slice, ...]:
        """A box of the halfway grid that holds them, wherever between its two places each voxel lies."""
        halfway, voxels = self._overlay.halfway, [np.array(self._overlay.halfway.shape)[None] / 2]
        for region, to_scan in zip(regions, halfway.to_scans, strict=True):
            places = to_scan.inverse().apply(region.world_points(region.data))
            voxels.append((places - halfway.affine[:3, 3]) / halfway.voxel)
        low, high = np.vstack(voxels).min(axis=0) - _MARGIN, np.vstack(voxels).max(axis=0) + _MARGIN
        return tuple(map(slice, *np.clip([low, high], 0, halfway.shape).astype(int).tolist()))

    def changes(self) -> dict[str, Change]:
        """Of the brain, and of each of `REGIONS` that both scans show."""
        overlay = self._overlay
        changes = {"brain": self._change(overlay.brain, self._brain, np.s_[:, :, :])}
        for name, numbers in REGIONS.items():
            regions = [Scan(visit.region(numbers), visit.affine) for visit in overlay.visits]
            box = self._around(regions)
            share = np.add(*overlay.halfway.part(box).read(regions, overlay.warps)) / 2
            if share[self._seen[box]].any():
                changes[name] = self._change(
                    share, _edge(share, overlay.mean[box], self._seen[box]), box, _DAY_TO_DAY_MM.get(name, 0)
                )
        return changes

    def outwards(self) -> NDArray:
        """How many millimeters the brain's surface moved outwards, at that surface; elsewhere 0."""
        overlay, (rises, slope) = self._overlay, self._brain
        halfway, (backwards, forwards) = overlay.halfway, overlay.warps
        growth = np.log(halfway.sizes[1] / halfway.sizes[0]) / 3
        gained = slope * overlay.difference.left * np.float32(halfway.voxel)
        for axis, line in enumerate(np.ogrid[tuple(map(slice, halfway.shape))]):
            bends = resample(
                Scan(halfway.bends.moves[..., axis], halfway.bends.affine),
                forwards.moves.shape[:3],
                forwards.affine,
            )
            moves = Scan(forwards.moves[..., axis] - backwards.moves[..., axis] - bends, forwards.affine)
            scaling = (growth * (line * halfway.voxel + halfway.affine[axis, 3])).astype(np.float32)
            gained -= rises[axis] * (resample(moves, halfway.shape, halfway.affine) + scaling)
        surface = np.linalg.norm(rises, axis=0) * self._shared
        total, area = (blur(each * self._shared, _SHOWN_MM / halfway.voxel) for each in (gained, surface))
        return np.divide(total, area, out=np.zeros_like(total), where=surface > 0.25)
