"""The bytes of FreeSurfer's kinds of file. Each names softvox, and no user, machine or time."""

import struct
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from nibabel import freesurfer
from nibabel.freesurfer.mghformat import DATA_OFFSET, header_dtype
from numpy.typing import NDArray

from softvox import __version__
from softvox.cortex.fsaverage import Annotation
from softvox.deflate import deflate
from softvox.io.freesurfer.conform import DIRECTIONS, SHAPE, Conformed
from softvox.space.mesh import Mesh
from softvox.space.transform import Transform

MAKER = f"softvox {__version__}"
_COMMAND_TAG, _TRANSFORM_TAG = 3, 31
# As FreeSurfer's page on its coordinate systems gives it.
_MNI305_TO_MNI152 = np.array(
    [
        [0.9975, -0.0073, 0.0176, -0.0429],
        [0.0146, 1.0009, -0.0024, 1.5496],
        [-0.0130, -0.0093, 0.9971, 1.1840],
        [0, 0, 0, 1],
    ]
)


def _counted(text: str, length_format: str) -> bytes:
    return struct.pack(length_format, len(text) + 1) + text.encode() + b"\0"


def _tag(number: int, text: str) -> bytes:
    return struct.pack(">i", number) + _counted(text, ">q")


_SIGNATURE = _tag(_COMMAND_TAG, f"{MAKER} recon-all")


def _written(write: Callable[..., None], *arguments: object) -> bytes:
    """nibabel's writers of surfaces want a real file."""
    with tempfile.TemporaryDirectory(prefix="softvox-") as scratch:
        write(Path(scratch, "file"), *arguments)
        return Path(scratch, "file").read_bytes()


def encode_volume(data: NDArray, affine: NDArray) -> bytes:
    """An `.mgz` with nibabel's header. Its own writer would spend longer in gzip than all the rest takes."""
    header = freesurfer.MGHImage(data, affine).header
    block, split = header.binaryblock, header_dtype.itemsize
    voxels = data.astype(header.get_data_dtype(), copy=False).ravel(order="F").view(np.uint8).data
    tags = _tag(_TRANSFORM_TAG, "transforms/talairach.xfm") + _SIGNATURE
    return deflate([block[:split].ljust(DATA_OFFSET, b"\0"), voxels, block[split:] + tags])


def encode_surface(mesh: Mesh, grid: Conformed) -> bytes:
    geometry = {
        "head": [2, 0, 20],  # not in the scanner's coordinates; a volume's geometry follows
        "valid": "1  # volume info valid",
        "filename": "../mri/orig.mgz",
        "volume": SHAPE,
        "voxelsize": (1, 1, 1),
        **dict(zip(("xras", "yras", "zras"), DIRECTIONS.T, strict=True)),
        "cras": grid.center,
    }
    return _written(freesurfer.write_geometry, *mesh, f"created by {MAKER}", geometry)


def encode_values(values: NDArray, mesh: Mesh) -> bytes:
    """The format of `curv` has no room for text, so a tag follows the values that it counts."""
    return _written(freesurfer.write_morph_data, values, len(mesh.triangles)) + _SIGNATURE


def encode_annotation(labels: NDArray, atlas: Annotation) -> bytes:
    """As in FreeSurfer's, the medial wall has no label."""
    colors = np.pad(atlas.colors.astype(np.int32), ((0, 0), (0, 1)))
    content = _written(freesurfer.write_annot, np.where(labels, labels.astype(int), -1), colors, atlas.names)
    return content.replace(_counted("NOFILE", ">i"), _counted(MAKER, ">i"), 1)  # the color table's origin


def encode_label(is_in: NDArray, mesh: Mesh, subject: str) -> bytes:
    vertices = np.flatnonzero(is_in)
    cells = np.column_stack([vertices, mesh.vertices[vertices]]).ravel().tolist()
    rows = "%d  %.3f  %.3f  %.3f 0.0000000000\n" * len(vertices) % tuple(cells)
    return (
        f"#!ascii label by {MAKER} , from subject {subject} vox2ras=TkReg\n{len(vertices)}\n{rows}".encode()
    )


def encode_talairach(to_mni152: Transform) -> bytes:
    """From the scan's millimeters to MNI305's, where fsaverage lies."""
    matrix = np.linalg.solve(_MNI305_TO_MNI152, to_mni152.matrix)
    rows = "\n".join(" ".join(f"{cell:.6f}" for cell in row) for row in matrix[:3])
    return (
        f"MNI Transform File\n% {MAKER}\n\nTransform_Type = Linear;\nLinear_Transform =\n{rows};\n".encode()
    )
