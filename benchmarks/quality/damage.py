"""Ways to spoil a scan. Each takes a severity from 0, which is mild, to 1, which is ruinous."""

from dataclasses import dataclass, replace

import nibabel as nib
import numpy as np
from edt import edt
from scipy import fft, ndimage, special

import softvox


@dataclass(frozen=True)
class Case:
    data: np.ndarray
    affine: np.ndarray
    brain: np.ndarray  # the sound scan's mask
    tissue: np.ndarray  # its gray and white matter
    level: float  # its tissues' median
    mask: nib.Nifti1Image | None = None
    qform: np.ndarray | None = None

    @classmethod
    def of(cls, image, result):
        data = image.get_fdata(dtype=np.float32).reshape(result.mask.shape)
        tissue = np.isin(result.labels, (1, 2))
        return cls(np.nan_to_num(data), image.affine, result.mask, tissue, float(np.median(data[tissue])))

    @property
    def spacing(self):
        return nib.affines.voxel_sizes(self.affine)

    def millimeters(self):
        """Along each axis, from the brain's center."""
        center = np.argwhere(self.brain[::4, ::4, ::4]).mean(axis=0) * 4
        axes = zip(np.ogrid[tuple(map(slice, self.data.shape))], center, self.spacing, strict=True)
        return [((index - middle) * step).astype(np.float32) for index, middle, step in axes]

    def showing(self, data):
        """A blank background stays blank, as when a spoilt scan is stripped."""
        return replace(self, data=(data * ((self.data != 0) | self.brain)).astype(np.float32))

    def segment(self):
        image = nib.Nifti1Image(self.data, self.affine)
        if self.qform is not None:
            image.set_qform(self.qform, 1)
        return softvox.segment_tissue(image, mask=self.mask, keep_failed=True)


def between(low, high, severity):
    return low * (high / low) ** severity


def noise(case, severity, random):
    real, imaginary = random.standard_normal((2, *case.data.shape), np.float32)
    sigma = np.float32(case.level * between(0.02, 0.5, severity))
    return case.showing(np.hypot(case.data + sigma * real, sigma * imaginary))


def motion(case, severity, random):
    """The head shifts between lines of k-space: in jerks, for a stretch of the scan, or with a pulse."""
    axis, along = random.integers(3, size=2)
    lines = fft.fftfreq(case.data.shape[axis])
    shifts = (
        random.normal(size=len(lines)) * (random.random(len(lines)) < 0.5),
        random.normal(size=9)[np.searchsorted(np.sort(random.uniform(-0.3, 0.3, 8)), lines)],
        np.sin(2 * np.pi * lines * len(lines) / random.uniform(2.5, 12)),
    )[random.integers(3)] * (np.abs(lines) > 0.02)
    shifts = shifts * between(0.4, 8, severity) / case.spacing[along]
    frequencies = fft.fftfreq(case.data.shape[along])
    turns = np.moveaxis(shifts[:, None, None], 0, axis) * np.moveaxis(frequencies[:, None, None], 0, along)
    axes = tuple({axis, along})
    spectrum = fft.fftn(case.data, axes=axes) * np.exp(2j * np.pi * turns).astype(np.complex64)
    return case.showing(np.abs(fft.ifftn(spectrum, axes=axes)))


def bias(case, severity, random):
    """A few coils, each bright or dark nearby."""
    field = 0
    for _ in range(4):
        distance = sum((axis - np.float32(random.normal(0, 45))) ** 2 for axis in case.millimeters())
        field = field + np.float32(random.normal()) * np.exp(distance / -(2 * random.uniform(35, 80) ** 2))
    field = (field - field[case.brain].mean()) / np.ptp(field[case.brain])
    return case.showing(case.data * np.exp(field.clip(-1, 1) * between(0.2, 3, severity)))


def clipping(case, severity, random):
    share = between(0.005, 0.6, severity)
    if random.random() < 0.75:
        return case.showing(np.minimum(case.data, np.quantile(case.data[case.brain], 1 - share)))
    return case.showing(np.maximum(case.data - np.quantile(case.data[case.brain], share), 0))


def cut(case, severity, random):
    """Along an axis, where the grid ends; or obliquely, with blanks beyond."""
    is_oblique, axis = random.random() < 0.5, random.integers(3)
    normal = random.normal(size=3) if is_oblique else np.eye(3)[axis] * random.choice([-1, 1])
    height = sum(np.float32(part) * each for part, each in zip(normal, case.millimeters(), strict=True))
    kept = height < np.quantile(height[case.brain], 1 - between(0.005, 0.5, severity))
    if is_oblique:
        return case.showing(case.data * kept)
    (box,) = ndimage.find_objects(kept.view(np.uint8))
    shift = nib.affines.from_matvec(np.eye(3), [part.start for part in box])
    return replace(case, data=case.data[box], brain=case.brain[box], affine=case.affine @ shift)


def thick_slices(case, severity, random):
    axis = random.integers(3)
    step = max(2, round(between(2, 10, severity) / case.spacing[axis]))

    def thicker(array):
        lines = np.moveaxis(array, axis, -1)[..., : array.shape[axis] // step * step]
        return np.moveaxis(
            lines.reshape(*lines.shape[:2], -1, step).mean(axis=-1, dtype=np.float32), -1, axis
        )

    to_thin = np.eye(4)
    to_thin[axis, axis], to_thin[axis, 3] = step, (step - 1) / 2
    data = thicker(case.data) * (thicker((case.data != 0) | case.brain) >= 0.5)
    return replace(case, data=data, brain=thicker(case.brain) >= 0.5, affine=case.affine @ to_thin)


def large_voxels(case, severity, random):
    factors = np.minimum(case.spacing / between(1.5, 2.5, severity), 1)

    def coarser(array):
        blurred = ndimage.gaussian_filter(array.astype(np.float32), 0.29 * np.sqrt(factors**-2 - 1))
        shape = tuple((array.shape * factors).astype(int))
        return ndimage.affine_transform(blurred, 1 / factors, output_shape=shape, order=1)

    data = coarser(case.data) * (coarser((case.data != 0) | case.brain) >= 0.5)
    return replace(
        case, data=data, brain=coarser(case.brain) >= 0.5, affine=case.affine @ np.diag([*1 / factors, 1])
    )


def _around_tissue(case, margin):
    return ndimage.binary_fill_holes(edt(~case.tissue, tuple(case.spacing)) <= margin)


def stripping(case, severity, random):
    """From 1 to 6 mm beyond the brain, so that it leaves some fluid, the dura, or bone."""
    margin = max(between(1, 6, severity), case.spacing.min())
    return replace(case, data=case.data * _around_tissue(case, margin))


def denoising(case, severity, random):
    """A median or a local Wiener filter, and then rounding to fewer levels."""
    if random.random() < 0.5:
        smooth = ndimage.median_filter(case.data, 3)
    else:
        mean = ndimage.uniform_filter(case.data, 3)
        variance = np.maximum(ndimage.uniform_filter(case.data**2, 3) - mean**2, 1e-9)
        gain = 1 - (case.level * between(0.04, 0.15, severity)) ** 2 / variance
        smooth = mean + gain.clip(0) * (case.data - mean)
    step = case.level * between(0.005, 0.08, severity)
    return case.showing(np.rint(smooth / step) * step)


def signed_inversion(case, severity, random):
    """A phase-sensitive T1: fluid lies below zero, and air and bone at it."""
    has_signal = special.expit((ndimage.gaussian_filter(case.data, 1) / case.level - 0.11) / 0.012)
    air = random.standard_normal(case.data.shape, np.float32) * case.level / 50
    return replace(case, data=has_signal * (case.data - between(0.5, 0.8, severity) * case.level) + air)


def shrinking(case, severity, random):
    """The brain draws away from its skull by 2 to 5% in length, and leaves fluid as dark as any in it."""
    inside, scale = _around_tissue(case, 1.5), 1 + between(0.02, 0.05, severity)
    fluid = np.quantile(case.data[ndimage.binary_erosion(case.brain, iterations=10)], 0.01)
    shift = (1 - scale) * np.argwhere(case.tissue).mean(axis=0)
    smaller = ndimage.affine_transform(
        np.where(inside, case.data, fluid), [scale] * 3, shift, order=1, cval=fluid
    )
    return replace(case, data=np.where(inside, smaller, case.data).astype(np.float32))


def bad_slices(case, severity, random):
    """A few slices across the thickest axis are blank, scrambled, dark or shifted."""
    axis = int(np.argmax(case.spacing + random.uniform(0, 0.01, 3)))
    planes, kind = np.moveaxis(data := case.data.copy(), axis, 0), random.integers(4)
    (held,) = np.nonzero(np.moveaxis(case.brain, axis, 0).any(axis=(1, 2)))
    count = max(round(between(0.01, 0.15, severity) * len(held)), 1)
    run = random.choice(held[: len(held) - count]) + np.arange(count)
    for index in run if random.random() < 0.5 else random.choice(held, count, replace=False):
        plane = planes[index]
        plane[:] = (
            0,
            random.permutation(plane.ravel()).reshape(plane.shape),
            plane / 2,
            np.roll(plane, len(plane) // 12, 0),
        )[kind]
    return replace(case, data=data)


def dropout(case, severity, random):
    """The signal fades around one place on the brain's surface."""
    surface = np.argwhere(case.brain & ~np.roll(case.brain, random.choice([-3, 3]), random.integers(3)))
    offsets = zip(
        np.ogrid[tuple(map(slice, case.data.shape))], random.choice(surface), case.spacing, strict=True
    )
    squared = sum(((index - at) * step).astype(np.float32) ** 2 for index, at, step in offsets)
    depth = 1 - between(0.6, 0.02, severity)
    return case.showing(case.data * (1 - depth * np.exp(squared / -(2 * random.uniform(15, 35) ** 2))))


def wrong_mask(case, severity, random):
    """Moved, too loose or too tight."""
    kind, mask, affine = random.integers(3), case.brain, case.affine.copy()
    if kind == 0:
        direction = random.normal(size=3)
        affine[:3, 3] += direction / np.linalg.norm(direction) * between(1, 40, severity)
    else:
        rough, reach = ndimage.binary_fill_holes(mask[::2, ::2, ::2]), between(2, 20, severity)
        distance = ndimage.distance_transform_edt(rough if kind == 1 else ~rough, 2 * case.spacing)
        mask, affine = distance > reach if kind == 1 else distance <= reach, affine @ np.diag([2, 2, 2, 1])
    return replace(case, mask=nib.Nifti1Image(mask.astype(np.uint8), affine))


def wrong_header(case, severity, random):
    """Axes swapped or reversed; one form rescaled and not the other; or the wrong unit."""
    kind = random.integers(5)
    if kind < 2:
        turn = np.eye(3)[random.permutation(3)] * random.choice([-1, 1], 3)
        return replace(case, affine=nib.affines.from_matvec(turn) @ case.affine)
    if kind < 4:
        return replace(wrong_size(case, severity, random), qform=case.affine)
    return replace(case, affine=case.affine @ np.diag([*[random.choice([0.1, 10, 1000])] * 3, 1]))


def wrong_size(case, severity, random):
    """On one axis or all, and in both forms, so that only the anatomy can tell."""
    factor = between(1.02, 2, severity) ** random.choice([-1, 1])
    scales = np.where((np.arange(3) == random.integers(3)) | (random.random() < 0.5), factor, 1)
    return replace(case, affine=case.affine @ np.diag([*scales, 1]))


KINDS = (
    noise,
    motion,
    bias,
    clipping,
    cut,
    thick_slices,
    stripping,
    denoising,
    bad_slices,
    dropout,
    wrong_mask,
    wrong_header,
    wrong_size,
)
MAIN_VOLUMES = ("GM", "WM", "brain", "ICV")


def moves(result, sound):
    """How far each volume lies from the sound scan's, in percent."""
    shared = [name for name in MAIN_VOLUMES if name in result.volumes and name in sound.volumes]
    return {name: abs(100 * (result.volumes[name] / sound.volumes[name] - 1)) for name in shared}
