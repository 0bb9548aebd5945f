"""Images, labels and meshes, packed small for a page. templates/viewer/unpack.js reads them."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from softvox.deflate import deflate
from softvox.space.mesh import Mesh
from softvox.threads import thread_map

_STRIP_ROWS = 8192  # every browser's canvas holds that many
_QUALITIES = (88, 78, 65, 45, 20)
_USUAL_BYTES = 0.26  # of a voxel, at the best quality
_MESH_STEP_MM = 1 / 8


@dataclass(frozen=True, eq=False)
class Stored:
    kind: Literal["jpeg", "bytes", "meshes"]
    shape: tuple[int, ...]
    affine: NDArray  # to the page's millimeters
    parts: Sequence[bytes]
    is_thinned: bool = False

    @property
    def spacing(self) -> NDArray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def text(self) -> str:
        return b" ".join(map(base64.b64encode, self.parts)).decode()


def _deflated(array: NDArray) -> bytes:
    return deflate([np.ravel(array).view(np.uint8).data], gzip=False)


def store_bytes(voxels: NDArray, affine: NDArray) -> Stored:
    """Without loss."""
    return Stored("bytes", voxels.shape, affine, [_deflated(voxels)])


def store_gray(voxels: NDArray, affine: NDArray, most_bytes: float) -> Stored:
    """Bytes, as strips of slices at the best quality that fits."""
    rows = voxels.reshape(-1, voxels.shape[2])
    for quality in _QUALITIES[_USUAL_BYTES * voxels.size > most_bytes :]:

        def strip(first: int, quality: int = quality) -> bytes:
            encoded = io.BytesIO()
            Image.fromarray(rows[first : first + _STRIP_ROWS]).save(encoded, "jpeg", quality=quality)
            return encoded.getvalue()

        strips = thread_map(strip, range(0, len(rows), _STRIP_ROWS))
        if sum(map(len, strips)) <= most_bytes:
            break
    return Stored("jpeg", voxels.shape, affine, strips)


def _steps(rows: NDArray) -> bytes:
    """Each row less the one before, with its sign in the lowest bit, by columns and then by bytes."""
    steps = np.diff(rows, axis=0, prepend=0).T.astype("<i4", order="C")
    return _deflated(((steps << 1) ^ (steps >> 31)).view(np.uint8).reshape(-1, 4).T)


def store_meshes(pairs: Sequence[tuple[Mesh, Mesh]]) -> Stored:
    """Each pair is an inner and an outer mesh, with the same triangles."""
    inner, outer = (
        np.rint(np.concatenate([mesh.vertices for mesh in meshes]) / _MESH_STEP_MM).astype(np.int32)
        for meshes in zip(*pairs, strict=True)
    )
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh, _ in pairs[:-1])])
    triangles = np.concatenate(
        [mesh.triangles + first for (mesh, _), first in zip(pairs, firsts, strict=True)]
    )
    # An outline needs no winding, and sorted corners leave small steps.
    triangles.sort(axis=1)
    triangles = triangles[np.argsort(triangles[:, 0] * len(inner) + triangles[:, 1])]
    parts = thread_map(_steps, (inner, outer - inner, triangles))
    return Stored("meshes", (len(inner), len(triangles)), np.diag([_MESH_STEP_MM] * 3 + [1]), parts)
