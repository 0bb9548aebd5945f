"""From a segmented scan to one side's surfaces."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.surfaces.guide import guide_of
from softvox.cortex.surfaces.pial import place_pial
from softvox.cortex.surfaces.sampling import profiles
from softvox.cortex.surfaces.thickness import thickness, vertex_volumes
from softvox.cortex.surfaces.white import first_mesh, place_white
from softvox.space.mesh import Mesh, neighbors, smooth, transformed, vertex_areas, vertex_normals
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
    side: Literal["left", "right"],
) -> Surfaces:
    """`scan` is bias-corrected, and `class_means` are its CSF, GM and WM. The arrays share its grid."""
    guide = guide_of(scan, fractions["GM"], fractions["WM"], regions, class_means, int(side == "right"))
    mesh, solid = first_mesh(guide)
    around = neighbors(mesh)
    white = place_white(mesh, around, guide)
    seen = profiles(
        Scan(guide.cortex, np.eye(4)), white.vertices, vertex_normals(white), np.array([0.5, 1.5])
    )
    is_cortex = smooth(seen.max(axis=0), around, 10, 1) > 0.4
    pial = place_pial(white, around, guide, solid, is_cortex)
    white, pial = transformed(white, guide.affine), transformed(pial, guide.affine)
    return Surfaces(white, pial, thickness(white, pial, neighbors(white)) * is_cortex, is_cortex)
