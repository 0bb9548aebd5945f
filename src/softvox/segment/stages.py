"""The stages of a segmentation, each a function of those before it."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import MASS_OR_CAVITY, WHITE_MATTER_LESION
from softvox.errors import InputError, Option
from softvox.segment.brain.intracranial import intracranial_volume
from softvox.segment.brain.subject import Brain, Subject
from softvox.segment.lesions.draw import draw_lesions
from softvox.segment.lesions.flair import AlignedFlair
from softvox.segment.lesions.mass import mass_to_leave_out
from softvox.segment.lesions.places import Lesions, place_lesions
from softvox.segment.tissue.fractions import ORDER
from softvox.segment.tissue.guided import GuidedFit, fit_guided
from softvox.segment.tissue.intensity_model import smooth_brain
from softvox.segment.tissue.planes import read_planes, split_planes
from softvox.segment.tissue.regions import Regions, without_sides
from softvox.segment.tissue.tissues import Tissues
from softvox.segment.tissue.unguided import fit_unguided
from softvox.space.morphology import fill_holes
from softvox.space.resample import resample
from softvox.space.scan import LabelImage, Scan
from softvox.threads import side_by_side

_LEAST_KEPT = 0.3  # of the brain, once a lesion is excluded
_Subject = TypeVar("_Subject", bound=Subject)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Of a human brain. All arrays fill `brain.window`."""

    brain: Brain
    fit: GuidedFit
    tissues: Tissues
    regions: Regions
    lesions: Lesions
    volumes: dict[str, float]  # in mL: the tissues', and what the anatomy adds to them
    notes: dict[str, str]  # on those that are not plain measurements
    flair: AlignedFlair | None  # if one was given

    @property
    def region_volumes(self) -> dict[str, float]:
        volumes = self.regions.volumes
        return volumes if self.brain.window.is_oriented else without_sides(volumes, sum)

    @property
    def region_coverage(self) -> dict[str, float]:
        shares = dict(self.brain.coverage.regions)
        return shares if self.brain.window.is_oriented else without_sides(shares, min)

    @property
    def whole_brain_ml(self) -> float:
        """Gray and white matter, scaled up by what the scan cuts off."""
        return self.volumes["brain"] / self.brain.coverage.tissue


def _excluding(subject: _Subject, exclude: NDArray | None) -> tuple[_Subject, NDArray]:
    """The subject with any blanked lesion filled in, and the voxels that remain to be measured."""
    if exclude is None:
        return subject, subject.mask
    mask = subject.mask | (exclude & fill_holes(subject.mask))
    if np.count_nonzero(mask & ~exclude) < _LEAST_KEPT * np.count_nonzero(mask):
        raise InputError(
            ("expected ", Option("exclude"), " to mark a lesion, but it covers most of the brain"),
            "give its mask",
            parameter="exclude",
        )
    return replace(subject, mask=mask), mask & ~exclude


def segment_by_intensity(
    subject: Subject,
    exclude: NDArray | None = None,
    contrast: str | None = None,
    correct_bias: bool = True,
) -> Tissues:
    """`exclude`, in the subject's window, marks voxels to leave out of every fit and volume."""
    subject, measured = _excluding(subject, exclude)
    scan = subject.scan
    model, parts = fit_unguided(smooth_brain(scan, measured), measured, scan.spacing, contrast, correct_bias)
    return Tissues(subject, model, measured, dict(zip(ORDER, parts, strict=True)))


def _drawn_lesions(
    brain: Brain, fit: GuidedFit, flair: AlignedFlair | None
) -> tuple[NDArray | None, Scan | None]:
    """The mask, unless only the networks can tell of them; and their probabilities on the FLAIR's grid."""
    if brain.anatomy.appearance.is_infant:  # myelin comes in patches, which are no lesions
        return np.zeros_like(brain.mask), None
    if not flair and fit.model.contrast != "flair":
        return None, None
    drawn = Scan(flair.lesions, flair.affine) if flair else Scan(draw_lesions(brain, fit), brain.scan.affine)
    return resample(LabelImage(drawn.data > 0.5, drawn.affine), brain.mask.shape, brain.scan.affine), drawn


def segment_brain(
    brain: Brain,
    exclude: NDArray | None = None,
    contrast: str | None = None,
    correct_bias: bool = True,
    *,
    flair: AlignedFlair | None = None,
    keep_mass: bool = False,
) -> Segmentation:
    """The same, guided by the anatomy. A large mass is left out too, unless `keep_mass`."""
    brain, measured = _excluding(brain, exclude)
    mass = None if keep_mass else mass_to_leave_out(brain, measured, flair.mass if flair else None)
    measured, affine = measured if mass is None else measured & ~mass, brain.scan.affine
    smoothed, intracranial = side_by_side(
        lambda: smooth_brain(brain.scan, measured), lambda: intracranial_volume(brain)
    )
    fit, planes = side_by_side(
        lambda: fit_guided(smoothed, brain, contrast, correct_bias),
        lambda: read_planes(brain, measured),
    )
    contrast, (lesion_mask, drawn) = fit.model.contrast, _drawn_lesions(brain, fit, flair)
    parts, regions = split_planes(fit, planes, Scan(measured, affine), lesion_mask)
    tissues = Tissues(brain, fit.model, measured, dict(zip(ORDER, parts, strict=True)))
    lesions = place_lesions(
        Scan(regions.labels, affine), brain.anatomy, regions.volumes[WHITE_MATTER_LESION.name], drawn
    )

    volumes, notes = dict(tissues.volumes), dict[str, str]()
    if intracranial:
        volumes["ICV"] = intracranial.ml
        notes |= {"ICV": "estimate"} if intracranial.is_estimate else {}
    if contrast == "flair":  # its cortex fades into the fluid, so the border between them is unsure
        notes |= dict.fromkeys(("GM", "CSF", "brain"), "estimate")
    volumes["WMH"] = lesions.volumes["total"]
    if lesion_mask is None:
        notes["WMH"] = "lower bound" if contrast == "t1" else "estimate"
    if mass is not None:
        volumes["mass"] = int(np.count_nonzero(mass)) * brain.scan.voxel_ml
        regions.labels[mass] = MASS_OR_CAVITY.number
        regions.volumes[MASS_OR_CAVITY.name] += volumes["mass"]
    return Segmentation(brain, fit, tissues, regions, lesions, volumes, notes, flair)
