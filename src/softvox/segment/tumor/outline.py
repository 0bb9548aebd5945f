"""The whole tumor: every focus, grown and given its fine edge."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softvox.segment.brain.subject import Brain, Subject
from softvox.segment.lesions.draw import draw_lesions
from softvox.segment.tissue.guided import GuidedFit, fit_flair
from softvox.segment.tumor.edge import draw_edge
from softvox.segment.tumor.extent import grow_focus
from softvox.segment.tumor.survey import Survey, check_thickness, survey_brain
from softvox.space.scan import Scan
from softvox.threads import side_by_side

_NOTABLE_LESIONS_ML = 0.5


@dataclass(frozen=True, eq=False)
class Tumor:
    brain: Subject
    soft: NDArray  # membership from 0 to 1, in `brain.window`
    evidence: float  # the strongest in the brain, in spreads of healthy tissue
    has_t2: bool
    method: str
    lesion_ml: float = 0.0  # of white-matter lesions, measured only where there is no tumor

    @cached_property
    def mask(self) -> NDArray:
        return self.soft > 0.5

    @property
    def shows_only_lesions(self) -> bool:
        return self.lesion_ml >= _NOTABLE_LESIONS_ML

    @property
    def volumes(self) -> dict[str, float]:
        masks = {"tumor": self.mask, "mask": self.brain.mask}
        return {name: np.count_nonzero(mask) * self.brain.scan.voxel_ml for name, mask in masks.items()}


def outline_tumor(survey: Survey, method: str = "dmga") -> Tumor:
    brain, channels, models = survey.brain, survey.channels, survey.models
    excesses = [model.excess(channel.coarse) for channel, model in zip(channels, models, strict=True)]
    soft = Scan(np.zeros(brain.mask.shape, np.float32), brain.scan.affine)
    taken = np.zeros_like(survey.witness.brain)
    for focus in survey.foci:
        if not (focus.seed & taken).any():
            extent = grow_focus(focus, excesses, survey.witness, method)
            draw_edge(soft, brain.mask, extent, channels, models)
            taken |= extent.body
    return Tumor(brain, soft.data, survey.evidence, len(channels) > 1, method)


def find_tumor(brain: Brain, t2: Scan | None, method: str) -> tuple[Tumor, GuidedFit]:
    """The tumor; and the FLAIR's tissues, which prove it a FLAIR."""
    check_thickness(brain)
    fit, survey = side_by_side(lambda: fit_flair(brain), lambda: survey_brain(brain, brain.anatomy, t2))
    tumor = outline_tumor(survey, method)
    if not tumor.mask.any():
        tumor = replace(
            tumor, lesion_ml=int(np.count_nonzero(draw_lesions(brain, fit) > 0.5)) * brain.scan.voxel_ml
        )
    return tumor, fit


def find_tumor_unguided(subject: Subject, t2: Scan | None, method: str) -> Tumor:
    check_thickness(subject)
    return outline_tumor(survey_brain(subject, None, t2), method)
