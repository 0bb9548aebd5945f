"""A brain's labels, tissue fractions, regions and volumes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.chances import plane_voxels
from softvox.anatomy.labels import EXCLUDED, TISSUES, WHITE_MATTER_LESION
from softvox.anatomy.result import Anatomy
from softvox.errors import InputError, Option
from softvox.segment.brain.find import Brain
from softvox.segment.brain.intracranial import intracranial_volume
from softvox.segment.tissue.fractions import ORDER, PARTS, Guide, split_voxels
from softvox.segment.tissue.guided import Fit, fit_guided
from softvox.segment.tissue.intensity_model import IntensityModel, smooth_brain
from softvox.segment.tissue.regions import Regions, divide_voxels, named_volumes
from softvox.segment.tissue.unguided import fit_unguided, split_unguided
from softvox.space.morphology import fill_holes
from softvox.space.resample import resample_points
from softvox.space.scan import Scan
from softvox.threads import side_by_side, thread_map

_LEAST_KEPT = 0.3  # of the brain, once a lesion is excluded


def as_fraction(parts: NDArray) -> NDArray:
    return parts * np.float32(1 / PARTS)


def without_bias(data: NDArray, gain: NDArray, mask: NDArray) -> NDArray:
    return np.divide(data, gain, out=np.zeros_like(gain), where=mask)


@dataclass(frozen=True, eq=False)
class Tissues:
    """All arrays fill `brain.window`."""

    brain: Brain
    model: IntensityModel
    labels: NDArray
    parts: dict[str, NDArray]
    volumes: dict[str, float]  # in mL
    notes: dict[str, str]  # on those volumes that are not plain measurements
    regions: Regions | None
    fit: Fit | IntensityModel  # all that was fitted: with no anatomy, only the model

    def fraction(self, tissue: str) -> NDArray:
        return as_fraction(self.parts[tissue])

    @property
    def corrected(self) -> NDArray:
        """The masked scan without its bias field, and not smoothed."""
        return without_bias(self.brain.scan.data, self.model.gain, self.brain.mask)


def _split_guided(
    model: IntensityModel, guide: Guide, anatomy: Anatomy, mask: Scan
) -> tuple[NDArray, Regions]:
    """The parts of each tissue, and the regions. A plane at a time, so that its priors stay in the cache."""
    shape, read = mask.data.shape, anatomy.reader(mask.affine)
    parts, labels = np.zeros((len(ORDER), *shape), np.int16), np.zeros((2, *shape), np.uint8)

    def split_plane(j: int) -> NDArray:
        inside = mask.data[:, j]
        voxels = plane_voxels(mask.data, j)
        chances = read(voxels)
        gray, white = (
            resample_points(each, voxels, mask.affine) for each in (guide.gray_drift, guide.white_drift)
        )
        found = split_voxels(model.smooth[:, j][inside], chances, (gray, white), guide)
        regions, lobes, totals = divide_voxels(chances, found)
        for image, values in zip((*parts, *labels), (*found, regions, lobes), strict=True):
            image[:, j][inside] = values
        return totals

    totals = np.sum(thread_map(split_plane, range(shape[1])), axis=0)
    return parts, Regions(labels[0], labels[1], named_volumes(totals, mask.voxel_ml))


def _largest_part(parts: dict[str, NDArray], mask: NDArray) -> NDArray:
    gm, wm, csf = (parts[tissue] for tissue in TISSUES)
    labels = (wm > gm).view(np.uint8) + mask
    np.copyto(labels, TISSUES["CSF"].number, where=(csf > gm) & (csf > wm))
    return labels


def classify(
    brain: Brain,
    exclude: NDArray | None = None,
    contrast: str | None = None,
    method: str = "fcm",
    correct_bias: bool = True,
) -> Tissues:
    """`exclude`, in the brain's window, marks voxels to leave out of every fit and volume."""
    if exclude is not None:  # a lesion that was blanked beforehand is a hole in the mask
        brain = replace(brain, mask=brain.mask | (exclude & fill_holes(brain.mask)))
    scan, mask = brain.scan, brain.mask if exclude is None else brain.mask & ~exclude
    if np.count_nonzero(mask) < _LEAST_KEPT * np.count_nonzero(brain.mask):
        raise InputError(
            ("expected ", Option("exclude"), " to mark a lesion, but it covers most of the brain"),
            "give its mask",
            parameter="exclude",
        )
    smoothed, intracranial = side_by_side(
        lambda: smooth_brain(scan, mask), lambda: intracranial_volume(brain)
    )
    fit: Fit | IntensityModel
    regions = None
    if brain.anatomy:
        fit = model, guide, _ = fit_guided(smoothed, brain, brain.anatomy, contrast, method, correct_bias)
        (csf, gm, wm), regions = _split_guided(model, guide, brain.anatomy, Scan(mask, scan.affine))
    else:
        fit = model = fit_unguided(smoothed, mask, scan.spacing, contrast, method, correct_bias)
        csf, wm = split_unguided(model, mask)
        gm = mask * np.int16(PARTS) - csf - wm
    parts = {"GM": gm, "WM": wm, "CSF": csf}
    labels = _largest_part(parts, mask)
    if exclude is not None:
        labels[brain.mask & exclude] = EXCLUDED.number

    volumes = {
        tissue: int(part.sum(dtype=np.int64)) / PARTS * scan.voxel_ml for tissue, part in parts.items()
    }
    volumes["brain"] = volumes["GM"] + volumes["WM"]
    volumes["mask"] = int(np.count_nonzero(mask)) * scan.voxel_ml
    notes: dict[str, str] = {}
    if intracranial:
        volumes["ICV"] = intracranial.ml
        notes |= {"ICV": "estimate"} if intracranial.is_estimate else {}
    if regions:
        volumes["WMH"] = regions.volumes[WHITE_MATTER_LESION.name]
        notes |= {"WMH": "lower bound"} if model.contrast == "t1" else {}
    return Tissues(brain, model, labels, parts, volumes, notes, regions, fit)
