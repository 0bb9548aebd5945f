"""The networks' weights, which ship in the wheel, and the layout that is stored with them."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from softvox.anatomy.engine.layer import Layer
from softvox.anatomy.layout import Layout

SHIPPED = Path(__file__).parents[1] / "weights"
PARTS = ("weights", "gain", "bias", "scale")
# Weights that were trained with release 0.2.0 store no layout. All of them have this one.
_FIRST_LAYOUT = Layout(
    left=(0, 24, 14, 15, 16, 77, 99, 2, 3, 4, 5, 7, 8, 10, 11, 12, 13, 17, 18, 26, 28),
    right=(0, 24, 14, 15, 16, 77, 99, 41, 42, 43, 44, 46, 47, 49, 50, 51, 52, 53, 54, 58, 60),
    centers_per_kind=2,
    lobes=(1, 2, 3, 4, 5, 6),
    contrasts=(),
    is_folded=False,
    grid_shape=(160, 192, 160),
    grid_voxel=1.1,
    grid_center=(0.0, -17.0, 7.0),
    finder_voxel=3.0,
    place_unit=80.0,
    typical_level=0.6,
    brightest=2.5,
)


@dataclass(frozen=True, eq=False)
class Network:
    layers: Mapping[str, Layer]
    layout: Layout


class Networks(NamedTuple):
    finder: Network
    labeller: Network
    namer: Mapping[str, NDArray]


def as_layers(arrays: Mapping[str, NDArray]) -> dict[str, Layer]:
    layers = {}
    for name in {key.split("/")[0] for key in arrays}:
        weights, gain, bias, (carry, unit) = (arrays[f"{name}/{part}"] for part in PARTS)
        layers[name] = Layer(weights, gain, bias, carry, unit)
    return layers


def write_weights(path: Path, arrays: dict[str, NDArray], layout: Layout) -> None:
    save_file(arrays, path, {"layout": json.dumps(asdict(layout))})


def read_layout(path: Path) -> Layout:
    with safe_open(path, "numpy") as file:
        if not (metadata := file.metadata()):
            return _FIRST_LAYOUT
    fields = json.loads(metadata["layout"])
    fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    return Layout(**fields)


def _read(folder: Path) -> Networks:
    *paths, namer = (folder / f"{name}.safetensors" for name in Networks._fields)
    finder, labeller = (Network(as_layers(load_file(path)), read_layout(path)) for path in paths)
    return Networks(finder, labeller, load_file(namer) if labeller.layout.contrasts else {})


_read_once = cache(_read)


@cache
def weights_stamp() -> str:
    """Names the shipped weights by their content."""
    content = b"".join(map(Path.read_bytes, sorted(SHIPPED.glob("*.safetensors"))))
    return hashlib.sha256(content).hexdigest()[:12]


def read_networks(folder: str | os.PathLike[str] | None = None) -> Networks:
    """The shipped ones, unless a folder is given."""
    return _read_once(SHIPPED) if folder is None else _read(Path(folder))
