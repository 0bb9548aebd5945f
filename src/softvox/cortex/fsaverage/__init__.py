"""FreeSurfer's average cortex, at fsaverage5's 10,242 vertices a side. NOTICE has its terms."""

from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.space.mesh import Mesh, neighbors
from softvox.space.sphere import RADIUS
from softvox.space.sphere.locate import Globe

BUNDLE = Path(__file__).with_name("fsaverage5.npz")
VERTEX_COUNTS = {"fsaverage5": 10_242, "fsaverage6": 40_962, "fsaverage": 163_842}

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")


class Annotation(NamedTuple):
    """Parcels on one side of fsaverage, fsaverage6 or fsaverage5."""

    labels: NDArray  # each vertex's index into the next two; 0 for none
    names: tuple[str, ...]
    colors: NDArray  # rows of red, green and blue, up to 255


class Average(NamedTuple):
    white: Mesh  # in MNI305's millimeters, which lie within a few of MNI152's
    sulcal_depth: NDArray
    curvature: NDArray
    desikan_killiany: Annotation


@cache
def average(side: Side) -> Average:
    with np.load(BUNDLE) as arrays:
        white, depth, curvature = (
            arrays[f"{side}_{name}"].astype(np.float32, order="C") for name in ("white", "sulc", "curv")
        )
        parcels = Annotation(arrays[f"{side}_parcels"], tuple(arrays["names"].tolist()), arrays["colors"])
    return Average(Mesh(white, sphere().triangles), depth, curvature, parcels)


def _subdivided(mesh: Mesh) -> Mesh:
    """Each triangle as four, with the new vertices and triangles in FreeSurfer's order."""
    count, (a, b, c) = len(mesh.vertices), mesh.triangles.T
    ends = np.stack([c, a, b, c, a, b], axis=1).reshape(-1, 2).astype(np.int64)
    _, first, edge = np.unique(ends.min(axis=1) * count + ends.max(axis=1), True, True)
    ca, bc, ab = (count + first.argsort().argsort())[edge].reshape(-1, 3).T
    middles = mesh.vertices[ends[np.sort(first)]].sum(axis=1)
    middles *= RADIUS / np.linalg.norm(middles, axis=1, keepdims=True)
    added = np.stack([ca, bc, c, ab, bc, ca, ab, b, bc], axis=1).reshape(-1, 3)
    triangles = np.concatenate([np.stack([a, ab, ca], axis=1), added], dtype=np.int32)
    return Mesh(np.concatenate([mesh.vertices, middles]), triangles)


@cache
def sphere(count: int = VERTEX_COUNTS["fsaverage5"]) -> Mesh:
    """The same for both sides, with any of the `VERTEX_COUNTS`."""
    if count > VERTEX_COUNTS["fsaverage5"]:
        return _subdivided(sphere((count + 6) // 4))
    with np.load(BUNDLE) as arrays:
        return Mesh(np.ascontiguousarray(arrays["sphere"]), arrays["triangles"].astype(np.int32, order="C"))


@cache
def globe(count: int = VERTEX_COUNTS["fsaverage5"]) -> Globe:
    return Globe(sphere(count).vertices, neighbors(sphere(count)))
