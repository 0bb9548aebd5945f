"""Carrying fsaverage's parcels to a registered mesh."""

import math

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.fsaverage import VERTEX_COUNTS, Annotation, Side, average, globe
from softvox.cortex.sphere.folds import curvature, z_scores
from softvox.cortex.surfaces.reconstruct import Surfaces
from softvox.errors import InputError
from softvox.jit import kernel
from softvox.space.mesh import Mesh, Neighbors, neighbors, smooth
from softvox.space.sphere import RADIUS
from softvox.space.sphere.locate import Located, locate, values_at
from softvox.space.vectors import plus, row, set_row, times, unit


@kernel(fastmath=True, _nrt=False)
def _vote(
    located: Located, around: Neighbors, labels: NDArray, blur: float, votes: NDArray, found: NDArray
) -> None:
    """A triangle's corners vote by their weights, and give the share `blur` of that to their neighbors."""
    for point in range(len(found)):
        for corner in range(3):
            vertex, weight = located.corners[point, corner], located.weights[point, corner]
            first, end = around.starts[vertex], around.starts[vertex + 1]
            votes[labels[vertex]] += weight * (1 - blur)
            for at in range(first, end):
                votes[labels[around.indices[at]]] += weight * blur / (end - first)
        most = -1.0
        for corner in range(3):
            vertex = located.corners[point, corner]
            for at in range(
                around.starts[vertex], around.starts[vertex + 1]
            ):  # the corners neighbor each other
                label = labels[around.indices[at]]
                if votes[label] > most:
                    most, found[point] = votes[label], label
                votes[label] = 0


def _labels_at(places: NDArray, annotation: Annotation, blur: float) -> NDArray:
    onto, labels = globe(len(annotation.labels)), annotation.labels.astype(np.uint32)
    votes, found = np.zeros(len(annotation.names)), np.zeros(len(places), np.int32)
    _vote(locate(onto, places), onto.around, labels, blur, votes, found)
    return found


@kernel(fastmath=True, _nrt=False)
def _climb(places: NDArray, around: Neighbors, bends: NDArray, strengths: NDArray, result: NDArray) -> None:
    """Each vertex takes the mean of its neighbors' places, and most from those nearer a gyrus's crown."""
    for vertex in range(len(places)):
        total = times(row(places, vertex), 0)
        for at in range(around.starts[vertex], around.starts[vertex + 1]):
            neighbor = around.indices[at]
            weight = math.exp(strengths[vertex] * (bends[vertex] - bends[neighbor]))
            total = plus(total, times(row(places, neighbor), weight))
        set_row(result, vertex, times(unit(total), RADIUS))


def _settled(white: Mesh, sphere: Mesh, side: Side) -> NDArray:
    """Where to look each vertex up, so that a border near the floor of a sulcus comes to lie in it.

    Each bank looks a little further up its own gyrus. That is done only where fsaverage has a sulcus too,
    since some borders belong on a crown.
    """
    fsaverage, around = average(side), neighbors(white)
    is_sulcal = smooth(z_scores(fsaverage.sulcal_depth) + z_scores(fsaverage.curvature), globe().around) / 2
    strengths = 0.5 * values_at(is_sulcal, locate(globe(), sphere.vertices)).clip(0, 1)
    bends = z_scores(curvature(white, around)).clip(-2.5, 2.5)
    places, spare = sphere.vertices.copy(), np.empty_like(sphere.vertices)
    for _ in range(8):
        _climb(places, around, bends, strengths, spare)
        places, spare = spare, places
    return places


def desikan_killiany(surfaces: Surfaces, sphere: Mesh, side: Side) -> NDArray:
    """Each vertex's number in `average(side).desikan_killiany`: 1 to 35 but 4, and 0 off the cortex."""
    places = _settled(surfaces.white, sphere, side)
    return _labels_at(places, average(side).desikan_killiany, blur=0.7) * surfaces.is_cortex


def check_annotation(annotation: Annotation) -> None:
    """Refuse one that is not fsaverage's. It can be called before any work is done."""
    labels, last = annotation.labels, len(annotation.names) - 1
    if labels.ndim != 1 or len(labels) not in VERTEX_COUNTS.values():
        counts = ", ".join(f"{count:,} ({name})" for name, count in VERTEX_COUNTS.items())
        problem = (
            f"expected an annotation with one of these numbers of vertices: {counts}; got {labels.size:,}"
        )
        raise InputError(problem, "use the atlas's fsaverage version", parameter="atlas")
    if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() > last:
        problem = f"expected whole labels from 0 to {last}, got {labels.min()} to {labels.max()}"
        raise InputError(problem, "check that its table names every label", parameter="atlas")


def annotate(annotation: Annotation, surfaces: Surfaces, sphere: Mesh) -> NDArray:
    """Each vertex's label in any annotation; 0 off the cortex. Its borders need not follow folds, so stay."""
    check_annotation(annotation)
    return _labels_at(sphere.vertices, annotation, blur=0.0) * surfaces.is_cortex
