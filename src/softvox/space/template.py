"""The MNI152 template, as registration and brain extraction use it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softvox.space.morphology import squared_distance
from softvox.space.mutual_information import Landmarks
from softvox.space.scan import Scan
from softvox.space.transform import TEMPLATE

_BRAIN_CLASSES = 6


@dataclass(frozen=True, eq=False)
class Template:
    t1: Scan  # brain only, with the fluid around it, at 2 mm
    gray_matter: Scan  # probabilities from 0 to 1, on the same grid

    @cached_property
    def mask(self) -> NDArray:
        return self.t1.data > 0

    @property
    def volume_ml(self) -> float:
        return np.count_nonzero(self.mask) * self.t1.voxel_ml

    @cached_property
    def center(self) -> NDArray:
        return self.t1.to_world(4 * np.argwhere(self.mask[::4, ::4, ::4]).mean(0))

    def landmarks(self, shells_mm: tuple[int, ...], count: int) -> Landmarks:
        """Points classed by intensity inside the brain, and by shell outside it.

        The template has no skull, but each shell around it should look alike: bone, then scalp, then air.
        """
        step = self.t1.spacing[0]
        distance = squared_distance(self.mask, int(shells_mm[-1] / step)).ravel()
        limits = (np.array([0, *shells_mm]) / step) ** 2
        candidates = np.flatnonzero(distance <= limits[-1])
        index = np.random.default_rng(0).choice(candidates, count, replace=False)
        intensity, shell = self.t1.data.take(index), np.searchsorted(limits, distance[index])
        edges = np.quantile(intensity[shell == 0], np.linspace(0, 1, _BRAIN_CLASSES + 1)[1:-1] ** 1.3)
        classes = np.where(shell == 0, np.searchsorted(edges, intensity), _BRAIN_CLASSES - 1 + shell)
        voxels = np.column_stack(np.unravel_index(index, self.mask.shape))
        return Landmarks(self.t1.to_world(voxels), classes, self.center, TEMPLATE)
