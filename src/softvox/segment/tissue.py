"""A brain's labels, tissue fractions and volumes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.scan import Scan
from softvox.segment.align import align_to_brain
from softvox.segment.brain import Brain
from softvox.segment.intracranial import intracranial_volume
from softvox.segment.model import IntensityModel, fit_model
from softvox.segment.morphology import dilate, fill_holes
from softvox.segment.template import Template

LABELS = {"GM": 1, "WM": 2, "CSF": 3}
EXCLUDED_LABEL = 7
# Fractions are whole numbers of these, so that they sum to exactly 1 and their files are small.
PARTS = 256


@dataclass(frozen=True)
class Tissues:
    """All arrays fill `brain.window`."""

    brain: Brain
    model: IntensityModel
    labels: NDArray
    parts: dict[str, NDArray]
    volumes: dict[str, float]  # in mL

    def fraction(self, tissue: str) -> NDArray:
        return self.parts[tissue] * np.float32(1 / PARTS)

    @property
    def corrected(self) -> NDArray:
        """The masked scan without its bias field, and not smoothed."""
        return np.divide(
            self.brain.scan.data, self.model.gain, out=np.zeros_like(self.model.gain), where=self.brain.mask
        )

    @property
    def quality(self) -> dict[str, float]:
        _, gm, wm = self.model.levels.tolist()
        low, high = self.model.gain_range
        return {
            "noise_percent": 100 * self.model.noise / wm,
            "contrast_to_noise": abs(wm - gm) / max(self.model.noise, 1e-4 * wm),
            "bias_range_percent": 100 * (high - low),
        }


def _parts_toward(values: NDArray, start: float, end: float, mask: NDArray) -> NDArray:
    """How far each value lies from `start` to `end`: a mixed voxel's intensity is linear in its fractions."""
    scaled = values * np.float32(PARTS / (end - start))
    scaled += np.float32(0.5 - start * PARTS / (end - start))
    return np.clip(scaled, 0, PARTS, out=scaled).astype(np.int16) * mask


def _dark_rim(model: IntensityModel, mask: NDArray, spacing: NDArray) -> NDArray:
    """Voxels of a T2 or PD scan that are as dark as white matter only because they are partly bone."""
    _, gm, wm = model.levels
    near_surface = dilate(~fill_holes(mask), min(max(1, 3 / spacing.min()), 8))
    bone = mask & near_surface & (model.smooth < wm - (gm - wm) / 2)
    return dilate(bone, 1) & mask & (model.smooth < (gm + wm) / 2)


def classify(
    brain: Brain,
    template: Template,
    exclude: NDArray | None = None,
    contrast: str | None = None,
    method: str = "fcm",
) -> Tissues:
    """`exclude`, in the brain's window, marks voxels to leave out of every fit and volume."""
    mask = brain.mask if exclude is None else brain.mask & ~exclude
    if np.count_nonzero(mask) < 0.3 * np.count_nonzero(brain.mask):
        raise InputError(
            "expected --exclude to mark a lesion, but it covers most of the brain; give the lesion's mask"
        )
    model = fit_model(brain.scan, mask, contrast, method)
    from_template = brain.from_template
    if from_template is None and (brain.scan.spacing * mask.shape).min() > 60:
        from_template = align_to_brain(Scan(model.smooth, brain.scan.affine), template, not brain.is_partial)

    csf_level, gm_level, wm_level = model.levels.tolist()
    csf = _parts_toward(model.smooth, gm_level, csf_level, mask)
    wm = _parts_toward(model.smooth, gm_level, wm_level, mask)
    if model.contrast != "t1":
        rim = _dark_rim(model, brain.mask, brain.scan.spacing) & mask
        csf[rim], wm[rim] = PARTS, 0
    parts = {"GM": mask * np.int16(PARTS) - csf - wm, "WM": wm, "CSF": csf}
    labels = mask.astype(np.uint8)
    for tissue in ("WM", "CSF"):
        labels += (parts[tissue] > PARTS // 2) * np.uint8(LABELS[tissue] - LABELS["GM"])
    if exclude is not None:
        labels[brain.mask & exclude] = EXCLUDED_LABEL

    voxel_ml = brain.scan.voxel_ml
    volumes = {tissue: int(part.sum(dtype=np.int64)) / PARTS * voxel_ml for tissue, part in parts.items()}
    volumes["brain"] = volumes["GM"] + volumes["WM"]
    volumes["mask"] = np.count_nonzero(mask) * voxel_ml
    if from_template is not None:
        intracranial = intracranial_volume(Scan(brain.mask, brain.scan.affine), template, from_template)
        if intracranial is not None:
            volumes["ICV"] = intracranial
    return Tissues(brain, model, labels, parts, volumes)
