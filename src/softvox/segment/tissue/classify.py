"""A brain's labels, tissue fractions, regions and volumes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import EXCLUDED, MASS_OR_CAVITY, TISSUES, WHITE_MATTER_LESION
from softvox.errors import InputError, Option
from softvox.segment.brain.find import Brain
from softvox.segment.brain.intracranial import intracranial_volume
from softvox.segment.lesions.companion import Companion
from softvox.segment.lesions.draw import draw_lesions
from softvox.segment.lesions.mass import LARGE_MASS_ML, large_mass
from softvox.segment.lesions.places import Lesions, place_lesions
from softvox.segment.tissue.fractions import PARTS
from softvox.segment.tissue.guided import Fit, fit_guided
from softvox.segment.tissue.intensity_model import IntensityModel, smooth_brain
from softvox.segment.tissue.planes import read_planes, split_planes
from softvox.segment.tissue.regions import Regions, without_sides
from softvox.segment.tissue.unguided import fit_unguided, split_unguided
from softvox.space.morphology import fill_holes
from softvox.space.resample import resample
from softvox.space.scan import Scan
from softvox.threads import side_by_side

_EXCLUDED_RIM = 0.2  # of its volume
_LEAST_KEPT = 0.3  # of the brain, once a lesion is excluded


def as_fraction(parts: NDArray) -> NDArray:
    return parts * np.float32(1 / PARTS)


def without_bias(data: NDArray, gain: NDArray, mask: NDArray) -> NDArray:
    return np.divide(data, gain, out=np.zeros_like(gain), where=mask)


@dataclass(frozen=True, eq=False)
class Tissues:
    """All arrays fill `brain.window`."""

    brain: Brain
    labels: NDArray
    parts: dict[str, NDArray]
    volumes: dict[str, float]  # in mL
    notes: dict[str, str]  # on those volumes that are not plain measurements
    regions: Regions | None
    lesions: Lesions | None
    fit: Fit | IntensityModel  # all that was fitted: with no anatomy, only the model
    flair: Companion | None

    @property
    def model(self) -> IntensityModel:
        return self.fit.model if isinstance(self.fit, Fit) else self.fit

    @property
    def region_volumes(self) -> dict[str, float]:
        volumes = self.regions.volumes if self.regions else {}
        return volumes if self.brain.is_oriented or not volumes else without_sides(volumes, sum)

    @property
    def region_coverage(self) -> dict[str, float]:
        shares = dict(self.brain.coverage.regions)
        return shares if self.brain.is_oriented or not shares else without_sides(shares, min)

    def fraction(self, tissue: str) -> NDArray:
        return as_fraction(self.parts[tissue])

    @property
    def has_left_out(self) -> bool:
        return self.volumes["mask"] < int(np.count_nonzero(self.brain.mask)) * self.brain.scan.voxel_ml

    @property
    def corrected(self) -> NDArray:
        """The masked scan without its bias field, and not smoothed."""
        return without_bias(self.brain.scan.data, self.model.gain, self.brain.mask)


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
    voxel_ml = brain.scan.voxel_ml
    least = 0 if exclude is None else LARGE_MASS_ML + _EXCLUDED_RIM * np.count_nonzero(exclude) * voxel_ml
    own = large_mass(brain.anatomy) if brain.anatomy and not keep_mass else None
    masses = [resample(own, mask.shape, brain.scan.affine)] if own else []
    masses += [flair.mass] if flair and flair.mass is not None else []
    if masses and np.count_nonzero(mass := np.any(masses, axis=0) & mask) * voxel_ml > least:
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
    anatomy = brain.anatomy
    fit: Fit | IntensityModel
    regions, lesions, drawn = None, None, flair.lesions if flair else None
    if anatomy:
        fit, planes = side_by_side(
            lambda: fit_guided(smoothed, brain, anatomy, contrast, method, correct_bias),
            lambda: read_planes(anatomy, Scan(mask, scan.affine)),
        )
        model = fit.model
        if anatomy.appearance.is_infant:  # myelin comes in patches, which are no lesions
            drawn = np.zeros_like(mask)
        elif drawn is None and model.contrast == "flair":
            drawn = draw_lesions(brain, anatomy, fit)
        (csf, gm, wm), regions = split_planes(fit, planes, Scan(mask, scan.affine), drawn)
        lesions = place_lesions(
            Scan(regions.labels == WHITE_MATTER_LESION.number, scan.affine),
            anatomy,
            regions.volumes[WHITE_MATTER_LESION.name],
            from_flair=bool(flair) or model.contrast == "flair",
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
    if model.contrast == "flair":  # its cortex fades into the fluid, so the border between them is unsure
        notes |= dict.fromkeys(("GM", "CSF", "brain"), "estimate")
    if lesions:
        volumes["WMH"] = lesions.volumes["total"]
        notes |= {"WMH": "lower bound" if model.contrast == "t1" else "estimate"} if drawn is None else {}
    if regions and mass is not None:
        volumes["mass"] = int(np.count_nonzero(mass)) * scan.voxel_ml
        regions.labels[mass] = MASS_OR_CAVITY.number
        regions.volumes[MASS_OR_CAVITY.name] += volumes["mass"]
    return Tissues(brain, labels, parts, volumes, notes, regions, lesions, fit, flair)
