"""The white surface: the border of the filled white matter, moved to the scan's own edge."""

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.surfaces.deform import relaxed, shifted, untangled
from softvox.cortex.surfaces.guide import Guide
from softvox.cortex.surfaces.isosurface import isosurface
from softvox.cortex.surfaces.remesh import remeshed
from softvox.cortex.surfaces.sampling import between_rows, plateau, profiles, ramp, values_at
from softvox.cortex.surfaces.topology import ball_like
from softvox.space.blur import blur
from softvox.space.mesh import Mesh, Neighbors, neighbors, smooth, vertex_normals

_FIRST_LEVEL = 0.32  # of white matter in a voxel; a thin blade reaches no more
_SHORTEST_EDGE = 0.7  # mm
_LONGEST_STEP = 0.5  # mm
# In units of the contrast of gray and white matter:
_LEAST_SLOPE = 0.1  # a millimeter; a gentler edge draws a vertex only weakly
_BELOW_HALF = 0.02  # the cortex's plateau is read a little high, on the flank of the edge


def _whiteness(guide: Guide) -> NDArray:
    """Positive in white matter, and the further from 0 the surer."""
    white_nearby, fluid_nearby = blur(guide.white, 1), blur(1 - guide.tissue, 1)
    # What looks white but is a thread, or touches fluid, is a vessel or dura.
    is_embedded = ramp(white_nearby, 0.07, 0.17) * ramp(white_nearby - 4 * fluid_nearby, -0.125, 0)
    field = guide.white * np.maximum(guide.filled, is_embedded) - _FIRST_LEVEL
    field = np.maximum(field, white_nearby - 0.55)  # a slit of one voxel is no sulcus
    return field * np.where(field > 0, 0.5 + white_nearby, np.float32(1))


def _edge_levels(mesh: Mesh, around: Neighbors, guide: Guide) -> NDArray:
    """Halfway between each vertex's own white matter and cortex, which myelin and thin blades make vary."""
    shades = profiles(guide.inner, mesh.vertices, vertex_normals(mesh), np.arange(-2, 2.6, 0.5))
    inside, outside = shades[:4], shades[4:]
    gray = plateau(outside, ramp(between_rows(outside), -0.4, -0.1), 0.03)  # anything darker is fluid
    return (smooth(inside.max(axis=0), around, 1, 1) + smooth(gray, around, 4, 1)) / 2 - _BELOW_HALF


def _placed(first: Mesh, around: Neighbors, guide: Guide, freedom: NDArray) -> Mesh:
    mesh, spread = first, np.full(len(freedom), 0.5, np.float32)
    for _ in range(2):
        mesh = mesh._replace(vertices=relaxed(mesh.vertices, vertex_normals(mesh), around, spread, 0.5))
    for _ in range(2):
        levels = _edge_levels(mesh, around, guide)
        for _ in range(2):
            normals = vertex_normals(mesh)
            behind, here, ahead = profiles(guide.inner, mesh.vertices, normals, [-0.5, 0, 0.5])
            slopes = np.maximum(behind - ahead, 0)
            steps = (here - levels) * slopes / (slopes**2 + _LEAST_SLOPE**2)
            moved = shifted(mesh.vertices, normals, steps.clip(-_LONGEST_STEP, _LONGEST_STEP) * freedom)
            mesh = mesh._replace(vertices=relaxed(moved, normals, around, spread, 0.5, shrink=0.7))
    return untangled(mesh, first.vertices, around)


def white_surface(guide: Guide) -> tuple[Mesh, Neighbors, NDArray]:
    """The mesh, its vertices' neighbors, and the voxels from which it was made."""
    field = _whiteness(guide)
    solid = ball_like(field, np.unravel_index(blur(guide.white, 3).argmax(), field.shape))
    mesh = remeshed(isosurface(solid, field), _SHORTEST_EDGE)
    around = neighbors(mesh)
    # The scan shows no edge where voxels were filled, cut or plugged.
    is_drawn = np.maximum(guide.filled, solid != (field > 0))
    return _placed(mesh, around, guide, ramp(values_at(is_drawn, mesh.vertices), 1 / 3, 0)), around, solid
