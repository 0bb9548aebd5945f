"""Writing GIFTI. nibabel's writer spends longer in zlib than finding the cortex takes."""

import base64
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import NDArray

from softvox import __version__
from softvox.cortex.fsaverage import Annotation, Side
from softvox.deflate import deflate
from softvox.space.mesh import Mesh

_SURFACES = {
    "white": {"AnatomicalStructureSecondary": "GrayWhite", "GeometricType": "Anatomical"},
    "pial": {"AnatomicalStructureSecondary": "Pial", "GeometricType": "Anatomical"},
    "sphere": {"GeometricType": "Spherical"},
}


def _add_metadata(parent: Element, entries: Mapping[str, str]) -> None:
    metadata = SubElement(parent, "MetaData")
    for entry in entries.items():
        item = SubElement(metadata, "MD")
        SubElement(item, "Name").text, SubElement(item, "Value").text = entry


def _structure(side: Side) -> dict[str, str]:
    return {"AnatomicalStructurePrimary": f"Cortex{side.capitalize()}"}


def _begin(side: Side, arrays: int) -> tuple[Element, Element]:
    """The file, and its table of labels."""
    root = Element("GIFTI", Version="1.0", NumberOfDataArrays=str(arrays))
    _add_metadata(root, {**_structure(side), "Provenance": f"softvox {__version__}"})
    return root, SubElement(root, "LabelTable")


def _add_array(root: Element, values: NDArray, intent: str, metadata: Mapping[str, str]) -> None:
    is_real = values.dtype.kind == "f"
    attributes = {
        "Intent": f"NIFTI_INTENT_{intent}",
        "DataType": "NIFTI_TYPE_FLOAT32" if is_real else "NIFTI_TYPE_INT32",
        "ArrayIndexingOrder": "RowMajorOrder",
        "Dimensionality": str(values.ndim),
        **{f"Dim{axis}": str(length) for axis, length in enumerate(values.shape)},
        "Encoding": "GZipBase64Binary",
        "Endian": "LittleEndian",
        "ExternalFileName": "",
        "ExternalFileOffset": "",
    }
    array = SubElement(root, "DataArray", attributes)
    _add_metadata(array, metadata)
    if intent == "POINTSET":
        frame = SubElement(array, "CoordinateSystemTransformMatrix")
        space = "UNKNOWN" if metadata["GeometricType"] == "Spherical" else "SCANNER_ANAT"
        SubElement(frame, "DataSpace").text = SubElement(frame, "TransformedSpace").text = (
            f"NIFTI_XFORM_{space}"
        )
        SubElement(frame, "MatrixData").text = "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1"
    packed = deflate([values.astype("<f4" if is_real else "<i4").tobytes()], gzip=False)
    SubElement(array, "Data").text = base64.b64encode(packed).decode()


def _bytes(root: Element) -> bytes:
    return tostring(root, "UTF-8", xml_declaration=True)


def encode_surface(mesh: Mesh, side: Side, kind: str) -> bytes:
    root, _ = _begin(side, 2)
    _add_array(root, mesh.vertices, "POINTSET", _structure(side) | _SURFACES[kind])
    _add_array(root, mesh.triangles, "TRIANGLE", {"TopologicalType": "Closed"})
    return _bytes(root)


def encode_shape(values: NDArray, side: Side, name: str) -> bytes:
    root, _ = _begin(side, 1)
    _add_array(root, values, "SHAPE", {"Name": name})
    return _bytes(root)


def encode_labels(labels: NDArray, annotation: Annotation, side: Side, name: str) -> bytes:
    root, table = _begin(side, 1)
    for key in sorted({0, *np.unique(annotation.labels).tolist()}):
        color = zip(("Red", "Green", "Blue", "Alpha"), (*annotation.colors[key] / 255, key > 0), strict=True)
        attributes = {"Key": str(key), **{channel: f"{share:.4g}" for channel, share in color}}
        SubElement(table, "Label", attributes).text = annotation.names[key]
    _add_array(root, labels, "LABEL", {"Name": name})
    return _bytes(root)
