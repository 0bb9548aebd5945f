"""The slice viewer's data: three stacks of pictures, and outlines to draw over them."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from softvox.deflate import deflate
from softvox.report.page import data_uri
from softvox.space.morphology import MAX_RADIUS, dilate

_SLICES = 25
_LONGEST_SIDE = 256
_SURROUNDINGS_MM = 7  # enough to see cortex that the mask has missed, and too little to show a face
_PLANES = (("Axial", "L", "R"), ("Coronal", "L", "R"), ("Sagittal", "P", "A"))


@dataclass(frozen=True, eq=False)
class Outline:
    name: str
    color: str
    region: NDArray
    is_filled: bool = False


def near_mask(plane: NDArray, pixel: float) -> NDArray:
    """What may be shown of a slice, given its mask."""
    return dilate(plane, min(_SURROUNDINGS_MM / pixel, MAX_RADIUS))


def viewer_context(
    data: NDArray,
    gain: NDArray | None,
    mask: NDArray,
    spacing: NDArray,
    white: float,
    outlines: Sequence[Outline],
    focus: Sequence[int] | None = None,
    later: NDArray | None = None,
) -> dict[str, Any]:
    """What viewer.html needs, from arrays in a `Window`.

    It opens on the voxel `focus` and shows `white` as white. A `gain` can be divided out or left in.
    Or else `data` can be flipped with a `later` scan.
    """
    images = [data] if later is None else [data, later]
    steps = -(-np.array(mask.shape) // _LONGEST_SIDE)
    # Off the midline, which is mostly fluid.
    focus = (np.array(mask.shape) * [0.55, 0.5, 0.4]).astype(int).tolist() if focus is None else focus
    planes: list[dict[str, Any]] = []
    for axis, (name, left, right) in enumerate(_PLANES):
        gap = -(-mask.shape[axis] // _SLICES)
        picks = [slice(None, None, step) for step in steps]
        picks[axis] = slice(focus[axis] % gap, None, gap)

        def stack(array: NDArray, axis: int = axis, picks: tuple[slice, ...] = tuple(picks)) -> NDArray:
            return np.ascontiguousarray(np.moveaxis(array[picks], axis, 0)[:, ::-1])

        pictures, inside = list(map(stack, images)), stack(mask)
        if any(picture.any(where=~inside) for picture in pictures):
            pixel = np.delete(spacing * steps, axis).max()
            shown = np.array([near_mask(plane, pixel) for plane in inside])
            pictures = [picture * shown for picture in pictures]
        if gain is not None:
            pictures.insert(0, pictures[0] / np.maximum(stack(gain), 1e-3))
        regions = sum(stack(outline.region).view(np.uint8) << bit for bit, outline in enumerate(outlines))
        height_mm, width_mm = np.delete(spacing * mask.shape, axis)
        planes.append(
            {
                "name": name,
                "left": left,
                "right": right,
                "shape": inside.shape,
                "aspect": round(float(width_mm / height_mm), 4),
                "first": int(focus[axis] // gap),
                "pictures": [_filmstrip(picture, white) for picture in pictures],
                "regions": base64.b64encode(deflate([np.asarray(regions).tobytes()], gzip=False)).decode(),
            }
        )
    return {
        "planes": [plane for plane in planes if min(plane["shape"][1:]) > 1],
        "outlines": outlines,
        "versions": "bias" if gain is not None else "visits" if later is not None else None,
    }


def _filmstrip(slices: NDArray, white: float) -> str:
    gray = np.clip(slices * np.float32(255 / white), 0, 255).astype(np.uint8)
    return data_uri(Image.fromarray(gray.reshape(-1, gray.shape[2])), "jpeg", quality=80)
