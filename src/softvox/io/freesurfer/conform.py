"""FreeSurfer's conformed grid: 256 voxels of 1 mm that run left, inferior and anterior."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from numpy.typing import NDArray

from softvox.space.mesh import Mesh, transformed
from softvox.space.resample import resample
from softvox.space.scan import LabelImage, Scan
from softvox.space.voxelize import voxelize

SHAPE = (256, 256, 256)
DIRECTIONS = np.array([[-1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_REVERSED = [2, 1, 0, 3]
# An odd number of voxels puts the grid halfway between the scan's, where a tie would swell the higher label.
_TIE_BREAK = np.array([0.004, 0.002, 0.001])


def _corners(scan: Scan) -> NDArray:
    return scan.to_world(np.array(list(product(*((-0.5, side - 0.5) for side in scan.data.shape)))))


@dataclass(frozen=True, eq=False)
class Conformed:
    """Its arrays are in Fortran's order, as in the files."""

    center: NDArray  # FreeSurfer's c_ras: the scan's millimeters at the origin of the surfaces

    @classmethod
    def of(cls, scan: Scan, brain: NDArray) -> "Conformed":
        """Around the scan's middle, as FreeSurfer's, unless that would cut off these points of the brain."""
        middle, reach = scan.to_world(np.array(scan.data.shape) / 2), SHAPE[0] / 2 - 8
        least, most = (
            np.ceil(brain.max(axis=0) - reach - middle),
            np.floor(brain.min(axis=0) + reach - middle),
        )
        return cls((middle + np.clip(0, least, most)).astype(np.float32).astype(float))

    @property
    def affine(self) -> NDArray:
        return from_matvec(DIRECTIONS, self.center - DIRECTIONS @ SHAPE / 2)

    def surface(self, mesh: Mesh) -> Mesh:
        """From the scan's millimeters to FreeSurfer's surface coordinates, or tkregister's RAS."""
        return transformed(mesh, from_matvec(np.eye(3), -self.center))

    def intensities(self, scan: Scan) -> NDArray:
        # Files hold Fortran's order, so this copy is quick. A read-only array would need another kernel.
        turned = Scan(np.require(scan.data.T, np.float32, ["C", "W"]), scan.affine[:, _REVERSED])
        return resample(turned, SHAPE, self.affine[:, _REVERSED]).T

    def coronal_planes(self, scan: Scan, step: int) -> NDArray:
        """Every `step`th, and one beyond the last; as the planes of `intensities(scan).T`."""
        shape = (SHAPE[2] // step + 1, SHAPE[1], SHAPE[0])
        return resample(scan, shape, self.affine[:, _REVERSED] * [step, 1, 1, 1], outside=1)

    def _box(
        self, points: NDArray, aside: NDArray | float = 0.0
    ) -> tuple[tuple[slice, ...], tuple[int, ...], NDArray]:
        """The voxels around these points; and the shape and affine of that box, with its axes reversed."""
        voxels = apply_affine(np.linalg.inv(self.affine), points)
        low, high = np.clip([voxels.min(axis=0) - 1, voxels.max(axis=0) + 3], 0, SHAPE).astype(int)
        affine = self.affine @ from_matvec(np.eye(3), low + aside)
        return tuple(map(slice, low, high)), tuple(high - low)[::-1], affine[:, _REVERSED]

    def labels(self, image: LabelImage) -> NDArray:
        box, shape, affine = self._box(_corners(image), _TIE_BREAK)
        whole = np.zeros(SHAPE, image.data.dtype, order="F")
        whole[box] = resample(image, shape, affine).T
        return whole

    def filled(self, meshes: Mapping[int, Mesh]) -> NDArray:
        """Each closed mesh's inside with its number; the later over the earlier."""
        whole = np.zeros(SHAPE, np.uint8, order="F")
        for number, mesh in meshes.items():
            box, shape, affine = self._box(np.array([(line.min(), line.max()) for line in mesh.vertices.T]).T)
            np.copyto(whole[box], number, where=voxelize(mesh, shape, affine).T)
        return whole
