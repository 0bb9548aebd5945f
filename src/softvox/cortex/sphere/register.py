"""Each vertex's place on fsaverage's sphere."""

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.fsaverage import Side, average, globe
from softvox.cortex.sphere.folds import sulcal_depth, z_scores
from softvox.cortex.surfaces.reconstruct import Surfaces
from softvox.space.mesh import Mesh, smooth, transformed, vertex_normals
from softvox.space.sphere.embed import embedded, turned_to_match
from softvox.space.sphere.hierarchy import hierarchy, nearest_level, pooled, slackened
from softvox.space.sphere.match import match
from softvox.space.transform import Transform

# The mesh's vertices, the rounds that blur fsaverage to about their spacing, and the steps taken.
_STAGES = ((180, 50, 50), (440, 24, 60), (1100, 8, 50), (2800, 2, 40), (7000, 0, 25), (17_000, 0, 10))
# Against distortion: a standard deviation of sulcal depth, a millimeter, and a unit of the normal.
_DEPTH, _PLACE, _NORMAL = 1.55, 0.039, 1.24


def _features(white: Mesh, depth: NDArray, normals: NDArray) -> NDArray:
    """Depth finds the sulci, the normal tells their two banks apart, and the place says which is which."""
    return np.column_stack([_DEPTH * z_scores(depth), _PLACE * white.vertices, _NORMAL * normals])


def _blurred(features: NDArray, rounds: int) -> NDArray:
    parts = features[:, 0], features[:, 1:4], features[:, 4:]
    return np.column_stack([smooth(part, globe().around, rounds, 0.7) for part in parts])


def _lost_share(points: NDArray, usual: Mesh) -> float:
    """Of the usual cortex, the share that lies far from all of these points, as a cut-off lobe does."""
    some = usual.vertices[:642]  # fsaverage3's, which are evenly spread
    gaps = np.sqrt(np.sum([(some[:, axis, None] - points[:, axis]) ** 2 for axis in range(3)], 0).min(1))
    return min(float(np.interp(gaps, (9, 15), (0, 1)).mean()), 0.9)


def _slack(areas: NDArray, is_cortex: NDArray, lost: float) -> NDArray:
    """What is no cortex spans the lost part. Otherwise the rest would spread over it, and take its names."""
    spanning = max(areas[~is_cortex].sum() / areas.sum(), 0.02)
    return 1 + ~is_cortex * (lost / (1 - lost) / spanning)


def register(surfaces: Surfaces, to_template: Transform, side: Side) -> Mesh:
    """The mesh on a sphere of radius 100, as FreeSurfer's `sphere.reg`, with no triangle flipped.

    `to_template` is the scan's affine pose in MNI space.
    """
    white, fsaverage = transformed(surfaces.white, to_template.matrix), average(side)
    levels = hierarchy(white)
    lost = _lost_share(levels[nearest_level(levels, 1100)].points, fsaverage.white)
    levels = slackened(levels, _slack(levels[0].areas, surfaces.is_cortex, lost))
    indices = [nearest_level(levels, count) for count, _, _ in _STAGES]
    finest, last = indices[-1], indices[0]
    mesh = levels[finest].mesh
    normals = vertex_normals(mesh._replace(vertices=smooth(mesh.vertices, levels[finest].around)))
    moving = _features(mesh, sulcal_depth(levels[finest:]), normals)
    fixed = _features(fsaverage.white, fsaverage.sulcal_depth, vertex_normals(fsaverage.white))
    places = embedded(levels[last:])
    places = turned_to_match(places, levels[last].points, globe().vertices, fsaverage.white.vertices)
    for index, (_, blur, steps) in zip(indices, _STAGES, strict=True):
        places, last = embedded(levels[index : last + 1], places, work=0), index
        values = pooled(moving, levels[finest : index + 1])
        more = round(10 * lost * steps) if blur else 0  # a part of a brain has further to go
        match(places, levels[index], values, globe(), _blurred(fixed, blur), steps + more)
    return Mesh(embedded(levels[: finest + 1], places), white.triangles)
