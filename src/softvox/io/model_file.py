"""Models and checkpoints: one safetensors file, with a version, a description and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from softvox.errors import InputError

FORMAT = 1


def model_bytes(kind: str, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {
        "kind": kind,
        "format": FORMAT,
        "description": description,
        "sha256": _digest(description, arrays),
    }
    # One key, because safetensors writes several in a random order, and equal models should be equal files.
    return safetensors.numpy.save(arrays, {"softvox": json.dumps(header, sort_keys=True)})


def read_model(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The description and arrays that `model_bytes` was given."""
    expected = f"expected a softvox {kind} at {path}"
    if not path.is_file():
        raise InputError(f"{expected}, but there is no such file", "softvox recognize train makes one")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["softvox"])
            if header["format"] > FORMAT:
                raise InputError(
                    f"{expected} in format {FORMAT}, got format {header['format']}", "upgrade softvox"
                )
            if header["kind"] != kind:
                raise InputError(f"{expected}, got a {header['kind']}", "let the training finish")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        intact = header["sha256"] == _digest(header["description"], arrays)
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError):
        intact = False
    if not intact:
        raise InputError(
            f"{expected}, but it is cut off, damaged or another kind of file", "copy or train it again"
        )
    return header["description"], arrays


def _digest(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
