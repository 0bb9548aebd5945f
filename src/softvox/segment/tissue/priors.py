"""What the fitted template says about tissue that intensity alone gets wrong."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.space.resample import resample
from softvox.space.template import Template


class Ellipsoid(NamedTuple):
    """In the template's millimeters."""

    center: NDArray
    radii: NDArray


DEEP_NUCLEI = Ellipsoid(np.array([0, -8, 4]), np.array([35, 34, 19]))
VENTRICLES = Ellipsoid(np.array([0, -20, 14]), np.array([46, 66, 30]))


@dataclass(frozen=True, eq=False)
class Priors:
    template: Template
    to_template: NDArray  # from the scan's voxel indices to the template's millimeters

    def gray_at(self, voxels: NDArray) -> NDArray:
        """The chance of gray matter at (3, n) voxels of the scan."""
        gray = self.template.gray_matter
        to_voxels = np.linalg.solve(gray.affine, self.to_template)
        nearest = np.round(np.einsum("ab,bv->av", to_voxels[:3, :3], voxels) + to_voxels[:3, 3:]).astype(int)
        return gray.data.take(np.ravel_multi_index(tuple(nearest), gray.data.shape, mode="clip"))

    def gray_within(
        self, region: Ellipsoid, shape: tuple[int, ...]
    ) -> tuple[tuple[slice, ...], NDArray, NDArray]:
        """The scan's box around a region, and in it the chance of gray matter and a fading weight."""
        corners = region.center + region.radii * np.array(list(product((-1, 1), repeat=3)))
        voxels = np.linalg.solve(self.to_template, np.column_stack([corners, np.ones(8)]).T)[:3]
        start, stop = np.clip([voxels.min(axis=1), voxels.max(axis=1) + 1], 0, shape).astype(int)
        grid = self.to_template.copy()
        grid[:, 3] = grid @ [*start, 1]
        i, j, k = (index.astype(np.float32) for index in np.ogrid[tuple(map(slice, stop - start))])
        to_ball = (
            np.column_stack([grid[:3, :3], grid[:3, 3] - region.center]) / region.radii[:, None]
        ).tolist()
        squared_radius = sum((a * i + b * j + offset + c * k) ** 2 for a, b, c, offset in to_ball)
        gray = resample(self.template.gray_matter, tuple(stop - start), grid)
        return tuple(map(slice, start, stop)), gray, np.clip((1 - squared_radius) * 4, 0, 1)

    def fluid(self, shape: tuple[int, ...]) -> NDArray:
        """The share of fluid that the template shows at each voxel of the scan."""
        t1 = self.template.t1
        gray_level = np.median(t1.data[self.template.gray_matter.data > 0.9])
        return np.clip((1 - resample(t1, shape, self.to_template) / gray_level) * 2, 0, 1)
