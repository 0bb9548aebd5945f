"""The networks' weights, which ship in the wheel."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from numpy.typing import NDArray
from safetensors.numpy import load_file

from softvox.anatomy.engine.layer import Layer

SHIPPED = Path(__file__).parents[1] / "weights"


def as_layers(arrays: Mapping[str, NDArray]) -> dict[str, Layer]:
    names = [key.removesuffix("/weights") for key in arrays if key.endswith("/weights")]
    return {
        name: Layer(
            *(arrays[f"{name}/{part}"] for part in ("weights", "gain", "bias")), *arrays[f"{name}/scale"]
        )
        for name in names
    }


@cache
def read_layers(network: str, folder: Path = SHIPPED) -> dict[str, Layer]:
    return as_layers(load_file(folder / f"{network}.safetensors"))
