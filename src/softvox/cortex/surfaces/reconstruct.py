"""From a segmented scan to one side's surfaces."""

from collections.abc import Mapping
from typing import NamedTuple

from numpy.typing import NDArray

from softvox.cortex.fsaverage import SIDES, Side
from softvox.cortex.surfaces.guide import guide_of
from softvox.cortex.surfaces.pial import pial_surface
from softvox.cortex.surfaces.thickness import thickness, vertex_volumes
from softvox.cortex.surfaces.wall import cortical_vertices
from softvox.cortex.surfaces.white import white_surface
from softvox.space.mesh import Mesh, transformed, vertex_areas
from softvox.space.scan import Scan


class Surfaces(NamedTuple):
    """Two meshes with the same triangles and a sphere's topology, in the scan's millimeters."""

    white: Mesh
    pial: Mesh
    thickness: NDArray  # mm at each vertex
    is_cortex: NDArray  # false on the medial wall, where the meshes coincide and the thickness is 0

    @property
    def areas(self) -> NDArray:
        """Of the white surface, in mm² at each vertex."""
        return vertex_areas(self.white)

    @property
    def volumes(self) -> NDArray:
        """Between the surfaces, in mm³ at each vertex."""
        return vertex_volumes(self.white, self.pial)


def reconstruct(
    scan: Scan,
    fractions: Mapping[str, NDArray],
    regions: NDArray,
    class_means: NDArray,
    noise: float,
    side: Side,
) -> Surfaces:
    """`scan` is bias-corrected, and `class_means` are its CSF, GM and WM. The arrays share its grid.

    `fractions` has "GM" and "WM", from 0 to 1, and `regions` has FreeSurfer's numbers.
    """
    guide = guide_of(scan, fractions, regions, class_means, noise, SIDES.index(side))
    white, around, solid = white_surface(guide)
    is_cortex = cortical_vertices(white, around, guide)
    pial = pial_surface(white, around, guide, solid, is_cortex)
    white, pial = transformed(white, guide.affine), transformed(pial, guide.affine)
    return Surfaces(white, pial, thickness(white, pial, around) * is_cortex, is_cortex)
