"""The pial surface: the white one, carried outwards to the fluid or to the other bank of a sulcus."""

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.surfaces.deform import dots, relaxed, shifted, untangled
from softvox.cortex.surfaces.guide import Guide, on_1_mm_grid
from softvox.cortex.surfaces.inside import is_inside
from softvox.cortex.surfaces.outward import outward_field, vectors_at
from softvox.cortex.surfaces.sampling import between_rows, plateau, profiles, ramp, values_at
from softvox.space.mesh import Mesh, Neighbors, smooth, vertex_normals

_LONGEST_STEP = 0.45  # mm
_LEAST_FLOW = 0.15  # along a vertex's normal; less means that the other bank is near
# As shares of gray matter's intensity above fluid:
_FIRST_LEVEL = 0.7
_LEAST_FALL, _MOST_FALL = 0.08, 0.47  # from the cortex to its edge
_DEPTH_IN_NARROWS = 0.75  # of a sulcus's dip


def _edge_levels(mesh: Mesh, around: Neighbors, guide: Guide) -> NDArray:
    """About halfway from cortex to fluid. A sulcus thinner than the scan's blur ends near its dip's floor."""
    shades = profiles(guide.outer, mesh.vertices, vertex_normals(mesh), np.arange(-2, 2.1, 0.5))
    inside, middles = shades[:5], between_rows(shades[:5])
    gray = smooth(plateau(inside, ramp(middles, 0.7, 0.9) * ramp(middles, 1.3, 1.1), 0.04), around, 4, 1)
    floor = smooth(shades[3:].min(axis=0), around, 1, 1)
    return gray - np.clip(_DEPTH_IN_NARROWS * (gray - floor), _LEAST_FALL, _MOST_FALL * gray)


def pial_surface(white: Mesh, around: Neighbors, guide: Guide, solid: NDArray, is_cortex: NDArray) -> Mesh:
    field = outward_field(solid, on_1_mm_grid(guide.outer, solid.shape))
    freedom = smooth(is_cortex, around, 2, 1) * is_cortex

    def carried(mesh: Mesh, levels: NDArray | float, steps: int) -> Mesh:
        for _ in range(steps):
            normals, flow = vertex_normals(mesh), vectors_at(field, mesh.vertices)
            to_level = 1.5 * (values_at(guide.outer, mesh.vertices) - levels)
            to_other_bank = 0.6 * (dots(flow, normals) - _LEAST_FLOW)
            lengths = np.minimum(to_level, to_other_bank).clip(-_LONGEST_STEP, _LONGEST_STEP)
            moved = shifted(mesh.vertices, flow, smooth(lengths, around) * freedom)
            mesh = mesh._replace(vertices=relaxed(moved, normals, around, 0.9 * freedom, 0.2))
        return mesh

    def keep_on_white(points: NDArray, moved: NDArray) -> None:
        astray = moved[is_inside(points[moved], white) | ~is_cortex[moved]]
        points[astray] = white.vertices[astray]

    pial = carried(white, _FIRST_LEVEL, 14)
    for _ in range(2):
        pial = carried(pial, _edge_levels(pial, around, guide), 3)
    keep_on_white(pial.vertices, np.arange(len(is_cortex)))
    return untangled(pial, white.vertices, around, keep_on_white)
