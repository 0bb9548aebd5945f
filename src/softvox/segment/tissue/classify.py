"""A brain's labels, tissue fractions, regions and volumes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.chances import plane_voxels
from softvox.anatomy.labels import EXCLUDED, MASS_OR_CAVITY, TISSUES, WHITE_MATTER_LESION
from softvox.anatomy.result import Anatomy
from softvox.errors import InputError, Option
from softvox.segment.brain.find import Brain
from softvox.segment.brain.intracranial import intracranial_volume
from softvox.segment.lesions.companion import Companion
from softvox.segment.lesions.draw import draw_lesions
from softvox.segment.lesions.mass import LARGE_MASS_ML, large_mass
from softvox.segment.lesions.places import Lesions, place_lesions
from softvox.segment.tissue.fractions import ORDER, PARTS, Guide, split_voxels
from softvox.segment.tissue.guided import Fit, fit_guided
from softvox.segment.tissue.intensity_model import IntensityModel, smooth_brain
from softvox.segment.tissue.regions import (
    Regions,
    divide_voxels,
    named_volumes,
    with_lesions,
    without_other_lesions,
)
from softvox.segment.tissue.unguided import fit_unguided, split_unguided
from softvox.space.morphology import fill_holes
from softvox.space.resample import resample, resample_points
from softvox.space.scan import Scan
from softvox.threads import side_by_side, thread_map

_EXCLUDED_RIM = 0.2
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
    lesions: Lesions | None
    fit: Fit | IntensityModel  # all that was fitted: with no anatomy, only the model
    flair: Companion | None

    def fraction(self, tissue: str) -> NDArray:
        return as_fraction(self.parts[tissue])

    @property
    def has_left_out(self) -> bool:
        return self.volumes["mask"] < int(np.count_nonzero(self.brain.mask)) * self.brain.scan.voxel_ml

    @property
    def corrected(self) -> NDArray:
        """The masked scan without its bias field, and not smoothed."""
        return without_bias(self.brain.scan.data, self.model.gain, self.brain.mask)


def _split_guided(
    model: IntensityModel, guide: Guide, anatomy: Anatomy, mask: Scan, lesions: NDArray | None
) -> tuple[NDArray, Regions]:
    """The parts of each tissue, and the regions. A plane at a time, so that its priors stay in the cache."""
    shape, read = mask.data.shape, anatomy.reader(mask.affine)
    parts, labels = np.zeros((len(ORDER), *shape), np.int16), np.zeros((2, *shape), np.uint8)

    def split_plane(j: int) -> NDArray:
        inside = mask.data[:, j]
        voxels = plane_voxels(mask.data, j)
        is_lesion = None if lesions is None else lesions[:, j][inside]
        chances = read(voxels) if is_lesion is None else with_lesions(read(voxels), is_lesion)
        gray, white = (
            resample_points(each, voxels, mask.affine) for each in (guide.gray_drift, guide.white_drift)
        )
        found = split_voxels(model.smooth[:, j][inside], chances, (gray, white), guide)
        if is_lesion is not None:
            chances = without_other_lesions(chances, is_lesion)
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


def _left_out(
    brain: Brain, exclude: NDArray | None, flair: Companion | None, keep_mass: bool
) -> tuple[NDArray | None, NDArray]:
    """The voxels of a large mass, if any, and those that remain to be measured."""
    mask = brain.mask if exclude is None else brain.mask & ~exclude
    if np.count_nonzero(mask) < _LEAST_KEPT * np.count_nonzero(brain.mask):
        raise InputError(
            ("expected ", Option("exclude"), " to mark a lesion, but it covers most of the brain"),
            "give its mask",
            parameter="exclude",
        )
    # The networks take an excluded region for a cavity, and draw it a little wider.
    least = (
        0
        if exclude is None
        else LARGE_MASS_ML + _EXCLUDED_RIM * np.count_nonzero(exclude) * brain.scan.voxel_ml
    )
    own = large_mass(brain.anatomy) if brain.anatomy and not keep_mass else None
    masses = [resample(own, mask.shape, brain.scan.affine)] if own else []
    masses += [flair.mass] if flair and flair.mass is not None else []
    if masses and np.count_nonzero(mass := np.any(masses, axis=0) & mask) * brain.scan.voxel_ml >= least:
        return mass, mask & ~mass
    return None, mask


def classify(
    brain: Brain,
    exclude: NDArray | None = None,
    contrast: str | None = None,
    method: str = "fcm",
    correct_bias: bool = True,
    *,
    flair: Companion | None = None,
    keep_mass: bool = False,
) -> Tissues:
    """`exclude`, in the brain's window, marks voxels to leave out of every fit and volume.

    A large mass is left out too, unless `keep_mass`.
    """
    if exclude is not None:  # a lesion that was blanked beforehand is a hole in the mask
        brain = replace(brain, mask=brain.mask | (exclude & fill_holes(brain.mask)))
    scan, (mass, mask) = brain.scan, _left_out(brain, exclude, flair, keep_mass)
    smoothed, intracranial = side_by_side(
        lambda: smooth_brain(scan, mask), lambda: intracranial_volume(brain)
    )
    fit: Fit | IntensityModel
    regions, lesions, drawn = None, None, flair.lesions if flair else None
    if brain.anatomy:
        fit = model, guide, _ = fit_guided(smoothed, brain, brain.anatomy, contrast, method, correct_bias)
        if drawn is None and model.contrast == "flair":
            drawn = draw_lesions(brain, brain.anatomy, fit)
        (csf, gm, wm), regions = _split_guided(model, guide, brain.anatomy, Scan(mask, scan.affine), drawn)
        lesions = place_lesions(
            Scan(regions.labels == WHITE_MATTER_LESION.number, scan.affine),
            brain.anatomy,
            regions.volumes[WHITE_MATTER_LESION.name],
            from_flair=drawn is not None,
        )
    else:
        fit = model = fit_unguided(smoothed, mask, scan.spacing, contrast, method, correct_bias)
        csf, wm = split_unguided(model, mask)
        gm = mask * np.int16(PARTS) - csf - wm
    parts = {"GM": gm, "WM": wm, "CSF": csf}
    labels = _largest_part(parts, mask)
    if mask is not brain.mask:
        labels[brain.mask & ~mask] = EXCLUDED.number

    volumes = {
        tissue: int(part.sum(dtype=np.int64)) / PARTS * scan.voxel_ml for tissue, part in parts.items()
    }
    volumes["brain"] = volumes["GM"] + volumes["WM"]
    volumes["mask"] = int(np.count_nonzero(mask)) * scan.voxel_ml
    notes: dict[str, str] = {}
    if intracranial:
        volumes["ICV"] = intracranial.ml
        notes |= {"ICV": "estimate"} if intracranial.is_estimate else {}
    if lesions:
        volumes["WMH"] = lesions.volumes["total"]
        notes |= {"WMH": "lower bound" if model.contrast == "t1" else "estimate"} if drawn is None else {}
    if regions and mass is not None:
        volumes["mass"] = int(np.count_nonzero(mass)) * scan.voxel_ml
        regions.labels[mass] = MASS_OR_CAVITY.number
        regions.volumes[MASS_OR_CAVITY.name] += volumes["mass"]
    return Tissues(brain, model, labels, parts, volumes, notes, regions, lesions, fit, flair)
