"""One side's cortex: its meshes, its place on fsaverage, its parcels, and where thickness can be trusted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.fsaverage import Side, average, globe
from softvox.cortex.parcels.annotate import desikan_killiany
from softvox.cortex.sphere.register import register
from softvox.cortex.sphere.resample import to_fsaverage5
from softvox.cortex.surfaces.reconstruct import Surfaces, reconstruct
from softvox.segment.brain.subject import Brain
from softvox.segment.stages import Segmentation
from softvox.space.blur import blur
from softvox.space.mesh import Mesh, smooth, transformed
from softvox.space.resample import coarsen
from softvox.space.scan import Scan
from softvox.space.sphere.locate import locate, values_at

_CLEARANCE_MM = 3  # from a mass, within which the cortex is pressed or swollen


@dataclass(frozen=True, eq=False)
class Hemisphere:
    """The meshes share their triangles, and every array has a value for each of their vertices."""

    side: Side
    surfaces: Surfaces
    sphere: Mesh  # each vertex's place on fsaverage's sphere
    parcels: NDArray  # Desikan-Killiany, from 1 to 35; 0 on the medial wall
    is_cut: NDArray  # at or beyond the edge of what the scan or its mask shows
    is_near_mass: NDArray  # or what was excluded
    in_view: NDArray  # this one for each vertex of fsaverage5
    has_thickness: bool  # whether the scan can show any

    @property
    def white(self) -> Mesh:
        return self.surfaces.white

    @property
    def pial(self) -> Mesh:
        return self.surfaces.pial

    @cached_property
    def is_measured(self) -> NDArray:
        return (self.parcels > 0) & ~(self.is_cut | self.is_near_mass) & self.has_thickness

    @cached_property
    def thickness(self) -> NDArray:
        """In mm: 0 on the medial wall, as in FreeSurfer, and NaN where it cannot be measured."""
        unknown = np.where(self.parcels > 0, np.float32(np.nan), np.float32(0))
        return np.where(self.is_measured, self.surfaces.thickness, unknown)

    @cached_property
    def fsaverage5_thickness(self) -> NDArray:
        """On the 10,242 vertices that every brain shares. The medial wall is NaN too."""
        values = to_fsaverage5(np.where(self.is_measured, self.thickness, np.nan), self.sphere)
        is_cortex = average(self.side).desikan_killiany.labels > 0
        return np.where(is_cortex & self.in_view, values, np.float32(np.nan))


def _values_at(image: Scan, mesh: Mesh) -> NDArray:
    """Of the nearest voxels; 0 beyond the grid."""
    voxels = np.rint(transformed(mesh, np.linalg.inv(image.affine)).vertices).astype(np.intp)
    values = image.data.take(np.ravel_multi_index(tuple(voxels.T), image.data.shape, "clip"))
    return values * ((voxels >= 0) & (voxels < image.data.shape)).all(axis=1)


def _in_view(brain: Brain, side: Side) -> NDArray:
    """Where the scan shows fsaverage's white surface, which lies too deep for a whole brain to miss it."""
    white = average(side).white
    if min(brain.coverage.regions.values()) > 0.99:
        return np.ones(len(white.vertices), bool)
    white = transformed(white, brain.anatomy.pose.to_template.inverse().matrix)
    shown = coarsen(Scan(brain.mask.astype(np.float32), brain.scan.affine), _CLEARANCE_MM)
    return _values_at(shown, white) > 0


def _near_left_out(segmentation: Segmentation, surfaces: Surfaces) -> NDArray:
    brain, tissues = segmentation.brain, segmentation.tissues
    if not tissues.has_left_out:
        return np.zeros(len(surfaces.thickness), bool)
    # A blurred edge falls to a sixth at one standard deviation.
    near = Scan(blur(brain.mask & ~tissues.measured, _CLEARANCE_MM / brain.scan.spacing), brain.scan.affine)
    return np.maximum(_values_at(near, surfaces.white), _values_at(near, surfaces.pial)) > 1 / 6


def find_hemisphere(
    segmentation: Segmentation, scan: Scan, fractions: dict[str, NDArray], side: Side, has_thickness: bool
) -> Hemisphere:
    """`scan` is the corrected one."""
    brain, model = segmentation.brain, segmentation.fit.model
    surfaces = reconstruct(scan, fractions, segmentation.regions.labels, model.means, model.noise, side)
    sphere = register(surfaces, brain.anatomy.pose.to_template, side)
    in_view, is_cut = _in_view(brain, side), np.zeros(len(sphere.vertices), bool)
    if not in_view.all():
        lost = smooth((~in_view).astype(np.float32), globe().around, 2)
        is_cut = values_at(lost, locate(globe(), sphere.vertices)) > 0.1
    parcels, is_near_mass = desikan_killiany(surfaces, sphere, side), _near_left_out(segmentation, surfaces)
    return Hemisphere(side, surfaces, sphere, parcels, is_cut, is_near_mass, in_view, has_thickness)
