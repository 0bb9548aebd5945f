"""A brain's labels, tissue fractions and volumes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import EXCLUDED, GM, TISSUES
from softvox.errors import InputError, Option
from softvox.segment.brain.find import Brain
from softvox.segment.tissue.fractions import PARTS, split_voxels
from softvox.segment.tissue.intensity_model import IntensityModel, fit_model, smooth_brain
from softvox.segment.tissue.intracranial import intracranial_volume
from softvox.segment.tissue.priors import Priors
from softvox.space.align import align_to_brain, resembles_template
from softvox.space.morphology import fill_holes
from softvox.space.scan import Scan
from softvox.space.template import Template
from softvox.space.transform import TEMPLATE, Transform
from softvox.threads import side_by_side

_THINNEST_MATCHED_MM = 60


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
    csf_is_placed: bool  # by the template, since the scan does not show it

    def fraction(self, tissue: str) -> NDArray:
        return as_fraction(self.parts[tissue])

    @property
    def corrected(self) -> NDArray:
        """The masked scan without its bias field, and not smoothed."""
        return without_bias(self.brain.scan.data, self.model.gain, self.brain.mask)

    @property
    def quality(self) -> dict[str, float]:
        _, gm, wm = self.model.levels.tolist()
        low, high = self.model.gain_range
        return {
            "noise_percent": 100 * self.model.noise / wm,
            "contrast_to_noise": abs(wm - gm) / max(self.model.noise, 1e-4 * wm),
            "bias_range_percent": 100 * (high - low),
        }


def _place_template(brain: Brain, template: Template) -> tuple[Transform | None, Priors | None]:
    """Where the template lies in the brain, and its priors if the two are alike enough to trust them."""
    stripped, from_template = Scan(brain.scan.data * brain.mask, brain.scan.affine), brain.from_template
    if from_template is None and (stripped.spacing * brain.mask.shape).min() > _THINNEST_MATCHED_MM:
        from_template = align_to_brain(stripped, template, not brain.is_partial)
    if from_template is None:
        return None, None
    if brain.from_template is None and not resembles_template(stripped, template, from_template):
        return from_template, None
    return from_template, Priors(template, from_template.affine_in(TEMPLATE, stripped.affine))


def classify(
    brain: Brain,
    template: Template,
    exclude: NDArray | None = None,
    contrast: str | None = None,
    method: str = "fcm",
    correct_bias: bool = True,
) -> Tissues:
    """`exclude`, in the brain's window, marks voxels to leave out of every fit and volume."""
    if exclude is not None:  # a lesion that was blanked beforehand is a hole in the mask
        brain = replace(brain, mask=brain.mask | (exclude & fill_holes(brain.mask)))
    mask = brain.mask if exclude is None else brain.mask & ~exclude
    if np.count_nonzero(mask) < 0.3 * np.count_nonzero(brain.mask):
        raise InputError(
            ("expected ", Option("exclude"), " to mark a lesion, but it covers most of the brain"),
            "give its mask",
            parameter="exclude",
        )
    smoothed, placed = side_by_side(
        lambda: smooth_brain(brain.scan, mask), lambda: _place_template(brain, template)
    )
    from_template, priors = placed
    model = fit_model(smoothed, priors, contrast, method, correct_bias)
    csf, wm, csf_is_placed = split_voxels(model, mask, brain.scan.spacing, priors)
    gm = mask * np.int16(PARTS)
    gm -= csf
    gm -= wm
    parts = {"GM": gm, "WM": wm, "CSF": csf}
    labels = mask * np.uint8(GM.number)
    for tissue in ("WM", "CSF"):
        labels += (parts[tissue] > PARTS // 2) * np.uint8(TISSUES[tissue].number - GM.number)
    if exclude is not None:
        labels[brain.mask & exclude] = EXCLUDED.number

    voxel_ml = brain.scan.voxel_ml
    volumes = {tissue: int(part.sum(dtype=np.int64)) / PARTS * voxel_ml for tissue, part in parts.items()}
    volumes["brain"] = volumes["GM"] + volumes["WM"]
    volumes["mask"] = int(np.count_nonzero(mask)) * voxel_ml
    if from_template is not None:
        intracranial = intracranial_volume(
            Scan(brain.mask, brain.scan.affine), template, from_template, brain.is_partial
        )
        if intracranial is not None:
            volumes["ICV"] = intracranial
    return Tissues(brain, model, labels, parts, volumes, csf_is_placed)
