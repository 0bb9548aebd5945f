"""The whole tumor: every focus, grown and given its fine edge."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softvox.segment.brain.find import Brain
from softvox.segment.tumor.edge import draw_edge
from softvox.segment.tumor.extent import grow_focus
from softvox.segment.tumor.survey import Survey
from softvox.space.scan import Scan


@dataclass(frozen=True, eq=False)
class Tumor:
    brain: Brain
    soft: NDArray  # membership from 0 to 1, in `brain.window`
    evidence: float  # the strongest in the brain, in spreads of healthy tissue
    has_t2: bool
    method: str

    @cached_property
    def mask(self) -> NDArray:
        return self.soft > 0.5

    @property
    def volumes(self) -> dict[str, float]:
        masks = {"tumor": self.mask, "mask": self.brain.mask}
        return {name: np.count_nonzero(mask) * self.brain.scan.voxel_ml for name, mask in masks.items()}


def outline_tumor(survey: Survey, method: str = "dmga") -> Tumor:
    brain, channels, models = survey.brain, survey.channels, survey.models
    excesses = [model.excess(channel.coarse) for channel, model in zip(channels, models, strict=True)]
    soft = Scan(np.zeros(brain.mask.shape, np.float32), brain.scan.affine)
    taken = np.zeros_like(survey.inside)
    for focus in survey.foci:
        if not (focus.seed & taken).any():
            extent = grow_focus(focus, excesses, survey.inside, method)
            draw_edge(soft, brain.mask, extent, channels, models)
            taken |= extent.body
    return Tumor(brain, soft.data, survey.evidence, len(channels) > 1, method)
