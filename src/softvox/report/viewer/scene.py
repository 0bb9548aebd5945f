"""The scans that a viewer can show, and the layers to draw over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import Label
from softvox.report.viewer.excerpt import PERCENT, Picks
from softvox.report.viewer.stored import Stored
from softvox.space.scan import Window

_START = 0.4, 0.5, 0.55  # of the grid; off the midline, which is mostly fluid


class Mark(NamedTuple):
    name: str
    color: str | None  # none for what is only named
    values: Sequence[int]

    @classmethod
    def of(cls, label: Label) -> "Mark":
        return cls(label.name.capitalize(), label.color, [label.number])


class Layer(NamedTuple):
    """Where two marks meet, the later one's outline is drawn. A "contour" rounds a smooth field to values."""

    name: str
    source: Stored
    marks: Sequence[Mark]
    style: Literal["outline", "contour", "tint", "solid", "meshes"] = "outline"
    is_named: bool = True  # under the pointer
    picture: str = ""  # the one to turn to when a table's row leads here


class Picture(NamedTuple):
    name: str
    source: Stored
    layers: Sequence[str]  # those that it shows until the user chooses
    bias: Stored | None = None  # to multiply back in; such a picture is not printed
    other_visit: str = ""  # the picture to flip to


@dataclass(frozen=True, eq=False)
class Scene:
    """Its planes are the `picks` of a `window`, or else of a grid that runs right, front and up."""

    picks: Picks
    window: Window | None
    pictures: Sequence[Picture]
    layers: Sequence[Layer]
    has_sides: bool
    start: Sequence[float] | NDArray | None = None  # the crosshair's millimeters
    first: str = ""  # the picture that it opens on, if not the first

    @cached_property
    def stored(self) -> list[Stored]:
        sources = [each.source for each in self.pictures] + [each.source for each in self.layers]
        return list(dict.fromkeys(sources + [each.bias for each in self.pictures if each.bias]))

    def _plain(self, item: Picture | Layer) -> dict[str, Any]:
        fields = item._asdict().items()
        return {
            name: self.stored.index(value) if isinstance(value, Stored) else value for name, value in fields
        }

    def description(self) -> dict[str, Any]:
        """For JSON. The viewer works in voxels of its own grid, which every matrix starts or ends in."""
        picks, window = self.picks, self.window
        axes = [2, 1, 0] if window else [0, 1, 2]
        affine = picks.affine[:, [*axes, 3]]
        shape, from_world = np.take(picks.shape, axes), np.linalg.inv(affine)
        start = shape * _START if self.start is None else (from_world @ [*self.start, 1])[:3]
        return {
            "shape": shape.tolist(),
            "spacing": np.linalg.norm(affine[:3, :3], axis=0).tolist(),
            "toWorld": affine[:3].tolist(),
            "fromWorld": from_world[:3].tolist(),
            "sliceNumbers": window
            and [[window.grid_index(axis, at) for at in picks.indices[axis].tolist()] for axis in axes],
            "start": start.tolist(),
            "hasSides": self.has_sides,
            "unit": PERCENT,
            "stored": [
                {
                    "kind": each.kind,
                    "shape": each.shape,
                    "toView": (from_world @ each.affine)[:3].tolist(),
                    "fromView": np.linalg.solve(each.affine, affine)[:3].tolist(),
                }
                for each in self.stored
            ],
            "pictures": list(map(self._plain, self.pictures)),
            "layers": list(map(self._plain, self.layers)),
        }
