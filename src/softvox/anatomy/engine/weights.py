"""The networks' weights, which ship in the wheel."""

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


@cache
def read_layers(network: str, folder: Path = SHIPPED) -> dict[str, Layer]:
    return as_layers(load_file(folder / f"{network}.safetensors"))
