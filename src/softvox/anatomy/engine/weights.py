"""The networks' weights, which ship in the wheel."""

import hashlib
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from numpy.typing import NDArray
from safetensors.numpy import load_file

from softvox.anatomy.engine.layer import Layer

SHIPPED = Path(__file__).parents[1] / "weights"
PARTS = ("weights", "gain", "bias", "scale")


def as_layers(arrays: Mapping[str, NDArray]) -> dict[str, Layer]:
    layers = {}
    for name in {key.split("/")[0] for key in arrays}:
        weights, gain, bias, (carry, unit) = (arrays[f"{name}/{part}"] for part in PARTS)
        layers[name] = Layer(weights, gain, bias, carry, unit)
    return layers


def _read(folder: Path) -> list[dict[str, Layer]]:
    return [as_layers(load_file(folder / f"{name}.safetensors")) for name in ("finder", "labeller")]


_read_once = cache(_read)


@cache
def weights_stamp() -> str:
    """Names the shipped weights by their content."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(SHIPPED.glob("*.safetensors"))))).hexdigest()[
        :12
    ]


def read_networks(folder: str | os.PathLike[str] | None = None) -> list[dict[str, Layer]]:
    """The finder's and the labeller's layers; the shipped ones, unless a folder is given."""
    return _read_once(SHIPPED) if folder is None else _read(Path(folder))
