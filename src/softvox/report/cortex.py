"""The cortex on a scan's page: surfaces on slices, thickness and parcels from four sides, and a table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from softvox.anatomy.labels import GM, WM
from softvox.cortex.find import Cortex
from softvox.cortex.hemisphere import Hemisphere
from softvox.cortex.parcels.image import parcels_of
from softvox.report.page import data_uri
from softvox.report.sections import Backdrop, Cut, figure, grid_of, section
from softvox.report.surfaces import seen_from_front, trace
from softvox.segment.brain.coverage import WHOLE_REGION
from softvox.segment.stages import Segmentation
from softvox.space.mesh import Mesh, transformed, vertex_normals
from softvox.threads import thread_map

_CUTS = (
    [Cut(f"z = {z} mm", 0, 1, (0, -17, z), (156, 190)) for z in (-12, 16, 48)],
    [Cut(f"y = {y} mm", 0, 2, (0, y, 14), (156, 144)) for y in (-62, -10, 32)],
)
_SLICE_PIXEL, _VIEW_PIXEL = 0.38, 0.5
_SCALE_MM = 1.0, 4.0
_SCALE = (68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)  # viridis
_UNKNOWN = 150  # the gray of the medial wall, and of what was not measured


def _thickness_colors(millimeters: NDArray) -> NDArray:
    stops = np.linspace(*_SCALE_MM, len(_SCALE))
    colors = np.stack([np.interp(millimeters, stops, channel) for channel in np.transpose(_SCALE)], axis=-1)
    return np.where((millimeters > 0)[..., None], colors, _UNKNOWN)


def _on_slice(cut: Cut, segmentation: Segmentation, meshes: list[tuple[int, Mesh]]) -> dict[str, Any]:
    brain, model = segmentation.brain, segmentation.fit.model
    gray, _ = section(
        cut, _SLICE_PIXEL, brain, Backdrop(brain.scan, model.gain, model.white_point), brain.mask
    )
    lines, to_pixels = np.zeros_like(gray), np.linalg.inv(grid_of(cut, _SLICE_PIXEL)[1])
    for number, mesh in meshes:
        trace(transformed(mesh, to_pixels).vertices, mesh.triangles, number, lines)
    return figure(cut, gray, lines, (GM, WM))


def _views(hemisphere: Hemisphere, mesh: Mesh, colors: NDArray) -> list[list[dict[str, Any]]]:
    """Its thickness and its parcels, as seen from the left and from the right."""
    views, facing = [], vertex_normals(mesh)[:, 0]
    for sign, ends in ((-1, "AP"), (1, "PA")):
        (rows, _, columns), grid = grid_of(Cut("", 1, 2, (0, -17, 16), (190, 140)), _VIEW_PIXEL)
        to_pixels = np.diag([1, sign, sign, 1.0]) @ np.linalg.inv(grid)
        to_pixels[2, 3] += columns * (sign < 0)
        light = 0.35 + 0.65 * np.maximum(sign * facing, 0)
        vertices, shade = seen_from_front(
            transformed(mesh, to_pixels).vertices, mesh.triangles, light, (rows, columns)
        )
        view = "lateral" if (sign < 0) == (hemisphere.side == "left") else "medial"
        item = {"title": f"{hemisphere.side.capitalize()}, {view}", "sides": ends, "aspect": columns / rows}
        paints = _thickness_colors(hemisphere.thickness[vertices]), colors[hemisphere.parcels[vertices]]
        pictures = (Image.fromarray((paint * shade[..., None]).astype(np.uint8)) for paint in paints)
        views.append(
            [item | {"source": data_uri(each, "jpeg", quality=88, subsampling=0)} for each in pictures]
        )
    return views


def cortex_context(cortex: Cortex, segmentation: Segmentation) -> dict[str, Any]:
    """What cortex.html needs."""
    pose, sides = segmentation.brain.anatomy.pose.to_template.matrix, (cortex.left, cortex.right)
    pials, whites = ([transformed(getattr(side, kind), pose) for side in sides] for kind in ("pial", "white"))
    meshes = [*((GM.number, mesh) for mesh in pials), *((WM.number, mesh) for mesh in whites)]
    colors = cortex.desikan_killiany.annotations[0].colors.copy()
    colors[0] = _UNKNOWN
    left, right = thread_map(lambda n: _views(sides[n], pials[n], colors), range(2))
    thickness, parcels = zip(*left, *right, strict=True)
    rows, ramp = cortex.desikan_killiany.rows, _thickness_colors(np.linspace(*_SCALE_MM, 64)[None])
    names = [(label.name.removeprefix("ctx-lh"), label.color) for label in parcels_of("left")]
    return {
        "slices": [thread_map(lambda cut: _on_slice(cut, segmentation, meshes), cuts) for cuts in _CUTS],
        "thickness": None if cortex.no_thickness else thickness,
        "no_thickness": cortex.no_thickness,
        "scale": {"source": data_uri(Image.fromarray(ramp.astype(np.uint8))), "ends": _SCALE_MM},
        "parcels": parcels,
        "rows": [
            {
                "title": name[1:] or "All cortex",
                "color": color,
                "sides": [rows[f"ctx-{side}h{name}"] for side in "lr"],
            }
            for name, color in (("", ""), *names)
        ],
        "whole_share": WHOLE_REGION,
    }
