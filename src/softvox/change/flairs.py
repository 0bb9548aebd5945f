"""Two visits' FLAIRs laid on each other, and what differs in their white matter beyond the scanner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import ALL_WHITE, DEEP_GRAY
from softvox.change.halfway import HALFWAY, LEAST_SHARED_ML, Halfway, NothingSharedError
from softvox.change.overlay import Overlay
from softvox.change.visit import Visit
from softvox.segment.intensity.denoise import robust_spread
from softvox.space.blur import blur, blur_within
from softvox.space.morphology import erode, peel
from softvox.space.resample import resample_points
from softvox.space.scan import Scan
from softvox.space.symmetric import Stage, refine

_SMOOTHING_MM, _BIAS_MM = 0.9, 7
_SAMPLED = 20_000
_OUTLIER = 3  # spreads
_LEAST_NOISE, _UNEXPLAINED = 0.005, 0.15  # of white matter's level
_LEAST_SLICE_ERROR = 0.12  # of the bend across slices, as when one stack lies halfway between the other's


@dataclass(frozen=True, eq=False)
class FlairPair:
    """White matter's level is about 1."""

    halfway: Halfway  # which lays these two on each other
    images: list[NDArray]  # the earlier and the later
    shared: NDArray  # where both show the brain
    coverage: float  # the share of either's white matter that lies there
    slices: NDArray  # from one slice to the next of each, in that grid's voxels
    voxels: NDArray  # (3, n): those of white matter and deep gray that both show
    white: NDArray  # its share of each
    levels: NDArray  # (2, n), smoothed
    rise: NDArray  # the later less the earlier, once they are matched
    noise: float  # of that rise, where the scans are flat
    errors: NDArray  # the weights of `_roughness` in its variance
    smoothed: list[NDArray]

    def across_slices(self, visit: int, chosen: NDArray) -> NDArray:
        """That FLAIR at some of the voxels, half a slice ahead and behind, in both stacks."""
        return _probed(self.smoothed[visit], self.voxels[:, chosen], self.slices / 2)

    def z(self, chosen: NDArray) -> NDArray:
        """The rise, in units of what noise, misalignment and unlike slices make of it there."""
        roughness = _roughness(self.smoothed, self.voxels[:, chosen], self.slices)
        return self.rise[chosen] / np.sqrt(self.errors @ roughness)

    @property
    def metrics(self) -> dict[str, float]:
        thickness = np.linalg.norm(self.slices, axis=1)
        return {
            "flair_noise_percent": 100 * self.noise,
            "flair_unexplained_percent": 100 * float(np.mean(np.abs(self.rise) > _UNEXPLAINED)),
            "flair_slice_difference_percent": 100 * float(thickness.max() / thickness.min() - 1),
            "flair_shared_percent": 100 * self.coverage,
        }


def _probed(image: NDArray, voxels: NDArray, steps: NDArray) -> NDArray:
    """Its values at each step ahead of the voxels, and then at each behind."""
    probes = np.tile(np.eye(4), (2 * len(steps), 1, 1))
    probes[:, :3, 3] = np.vstack([steps, -steps])
    found = [resample_points(Scan(image, np.eye(4)), voxels, probe) for probe in probes]
    return np.reshape(found, (2, len(steps), -1))


def _roughness(images: Sequence[NDArray], voxels: NDArray, slices: NDArray) -> NDArray:
    """Rows of 1, the squared slope, and the squared bend across slices."""
    rows = []
    for image in images:
        ahead, behind = _probed(image, voxels, np.vstack([np.eye(3), slices]))
        bends = ahead + behind - 2 * image[tuple(voxels)]
        slope = (((ahead - behind)[:3] / 2) ** 2 + (bends[:3] / 2) ** 2).sum(axis=0)
        rows.append([np.ones_like(slope), slope, (bends[3:] ** 2).max(axis=0)])
    return np.mean(rows, axis=0)


def _errors(rise: NDArray, roughness: NDArray, noise: float) -> NDArray:
    from scipy.optimize import nnls

    weights = np.array([noise**2, 0, 0])
    for _ in range(4):
        variance = weights @ roughness
        weights = nnls((roughness / variance).T, np.minimum(rise**2 / variance, _OUTLIER**2))[0]
        weights[0] = max(weights[0], _LEAST_NOISE**2)
    return np.maximum(weights, [noise**2, 0, _LEAST_SLICE_ERROR**2])


def _flair(visit: Visit) -> Scan:
    flair = visit.segmentation.flair
    brain, model = (flair.brain, flair.fit.model) if flair else (visit.brain, visit.tissues.model)
    data = brain.scan.data * brain.mask / (model.gain * np.float32(model.means[2]))
    return Scan(data, flair.affine if flair else visit.affine)


def _matched(mean: NDArray, gap: NDArray, voxels: NDArray, sample: slice) -> NDArray:
    """The gap, less what another contrast and sharpness explain."""
    at, values = np.ravel_multi_index(tuple(voxels), mean.shape), mean[tuple(voxels)]
    bends = (mean.take(at + step) + mean.take(at - step) - 2 * values for step in np.array(mean.strides) // 4)
    terms = np.array([np.ones_like(values), values, np.abs(values - 1), *bends])
    some, misses = terms[:, sample].astype(float), gap[sample]
    for _ in range(3):
        weights = 1 / np.hypot(1, misses / (_OUTLIER * robust_spread(misses) + 1e-9)) ** 2
        fitted = np.linalg.lstsq((some * weights) @ some.T, (some * weights) @ gap[sample])[0]
        misses = gap[sample] - fitted @ some
    return gap - fitted.astype(np.float32) @ terms


def _drift(rise: NDArray, voxels: NDArray, shape: tuple[int, ...], millimeters: float) -> NDArray:
    """What remains of the two bias fields."""
    step, image = 3, np.full(shape, np.nan, np.float32)
    image[tuple(voxels)] = rise
    image = image[::step, ::step, ::step]
    quiet = np.abs(image) < _OUTLIER * robust_spread(image[np.isfinite(image)])
    drift = blur_within(np.nan_to_num(image), quiet, _BIAS_MM / (step * millimeters))
    return resample_points(
        Scan(np.pad(drift, (0, 1), "edge"), np.diag([step, step, step, 1])), voxels, np.eye(4)
    )


def pair_flairs(overlay: Overlay) -> FlairPair:
    """By affines alone, since a deformation would squeeze a new lesion away."""
    visits, halfway = overlay.visits, overlay.halfway
    scans = [_flair(visit) for visit in visits]
    if visits[0].segmentation.flair:  # each lies on its own T1 to within about a millimeter
        inner = Scan(erode(overlay.inside[::2, ::2, ::2], 2), halfway.affine @ np.diag([2, 2, 2, 1]))
        halfway = replace(halfway, to_scans=refine(scans, halfway.to_scans, inner, [Stage(1.2, 3)]))
    images = halfway.read(scans)
    masks = halfway.read([Scan(scan.data != 0, scan.affine) for scan in scans])
    shared = (np.minimum(*masks) > 0.99) & overlay.seen
    seats = [
        Scan(np.isin(each.data, ALL_WHITE + DEEP_GRAY), each.affine)
        for each in (visit.anatomy.cells for visit in visits)
    ]
    whites = halfway.read(seats)
    coverage = float(np.mean(shared[np.maximum(*whites) > 0.5]))
    white, inside = np.add(*whites) / 2, peel(shared)
    voxels = np.array(np.unravel_index(np.flatnonzero(inside & (white > 0.3)), halfway.shape))
    if voxels.shape[1] * halfway.voxel**3 / 1000 < LEAST_SHARED_ML / 5:
        raise NothingSharedError
    smoothed = [blur(image * shared, _SMOOTHING_MM / halfway.voxel) for image in images]
    slices = np.array(
        [
            np.linalg.solve(halfway.affine, to_scan.affine_in(HALFWAY, scan.affine))[
                :3, scan.spacing.argmax()
            ]
            for scan, to_scan in zip(scans, halfway.to_scans, strict=True)
        ]
    )

    levels, sample = (
        np.array([image[tuple(voxels)] for image in smoothed]),
        np.s_[:: voxels.shape[1] // _SAMPLED + 1],
    )
    rise = _matched(np.add(*smoothed) / 2, levels[1] - levels[0], voxels, sample)
    rise -= _drift(rise, voxels, halfway.shape, halfway.voxel)
    noise = max(robust_spread(rise[sample]), _LEAST_NOISE)
    errors = _errors(rise[sample], _roughness(smoothed, voxels[:, sample], slices), noise)
    return FlairPair(
        halfway,
        images,
        shared,
        coverage,
        slices,
        voxels,
        white[tuple(voxels)],
        levels,
        rise,
        noise,
        errors,
        smoothed,
    )
