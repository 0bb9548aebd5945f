"""The cortex on a scan's page: its layers, its thickness and parcels from four sides, and its table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from softvox.anatomy.labels import GM, WM
from softvox.cortex.find import Cortex
from softvox.cortex.hemisphere import Hemisphere
from softvox.cortex.parcels.image import parcels_of
from softvox.report.names import plain_name
from softvox.report.page import data_uri
from softvox.report.surfaces import seen_from_front
from softvox.report.viewer.excerpt import Excerpt
from softvox.report.viewer.scene import Layer, Mark
from softvox.report.viewer.stored import store_meshes
from softvox.segment.stages import Segmentation
from softvox.space.mesh import Mesh, transformed, vertex_normals
from softvox.threads import thread_map

_VIEW_PIXEL, _VIEW_SHAPE, _VIEW_CENTER = 0.5, (280, 380), (0, -17, 16)  # in the template's millimeters
_CODES = {parcel: byte for byte, parcel in enumerate(parcels_of("left") + parcels_of("right"), 1)}
_SCALE_MM = 1.0, 4.0
_SCALE = (68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)  # viridis
_UNKNOWN = 150  # the gray of the medial wall, and of what was not measured


def _thickness_colors(millimeters: NDArray) -> NDArray:
    stops = np.linspace(*_SCALE_MM, len(_SCALE))
    colors = np.stack([np.interp(millimeters, stops, channel) for channel in np.transpose(_SCALE)], axis=-1)
    return np.where((millimeters > 0)[..., None], colors, _UNKNOWN)


def cortex_layers(cortex: Cortex, excerpt: Excerpt, picture: str) -> list[Layer]:
    codes = np.zeros(max(_CODES).number + 1, np.uint8)
    codes[[parcel.number for parcel in _CODES]] = list(_CODES.values())
    image = excerpt.labels(codes[cortex.image])
    meshes = store_meshes([(side.white, side.pial) for side in (cortex.left, cortex.right)])
    surfaces = [Mark("Pial surface", GM.color, []), Mark("White surface", WM.color, [])]
    return [
        Layer(
            "Parcels",
            image,
            [Mark(plain_name(each.name), each.color, [code]) for each, code in _CODES.items()],
            "tint",
            picture=picture,
        ),
        Layer("Surfaces", meshes, surfaces, "meshes", is_named=False, picture=picture),
    ]


def _views(hemisphere: Hemisphere, mesh: Mesh, colors: NDArray) -> list[list[dict[str, Any]]]:
    """Its thickness and its parcels, as seen from the left and from the right."""
    views, facing = [], vertex_normals(mesh)[:, 0]
    for sign, ends in ((-1, "AP"), (1, "PA")):
        turn = np.array([[0, 0, -1], [sign, 0, 0], [0, sign, 0]]) / _VIEW_PIXEL  # to rows, depths and columns
        to_pixels = np.eye(4)
        to_pixels[:3] = np.c_[turn, np.insert(_VIEW_SHAPE, 1, 0) / 2 - turn @ _VIEW_CENTER]
        light = 0.35 + 0.65 * np.maximum(sign * facing, 0)
        vertices, shade = seen_from_front(
            transformed(mesh, to_pixels).vertices, mesh.triangles, light, _VIEW_SHAPE
        )
        view = "lateral" if (sign < 0) == (hemisphere.side == "left") else "medial"
        item = {"title": f"{hemisphere.side.capitalize()}, {view}", "sides": ends}
        paints = _thickness_colors(hemisphere.thickness[vertices]), colors[hemisphere.parcels[vertices]]
        pictures = (Image.fromarray((paint * shade[..., None]).astype(np.uint8)) for paint in paints)
        views.append(
            [item | {"source": data_uri(each, "jpeg", quality=88, subsampling=0)} for each in pictures]
        )
    return views


def cortex_context(cortex: Cortex, segmentation: Segmentation) -> dict[str, Any]:
    """What cortex.html needs."""
    pose, sides = segmentation.brain.anatomy.pose.to_template.matrix, (cortex.left, cortex.right)
    pials = [transformed(side.pial, pose) for side in sides]
    colors = cortex.desikan_killiany.annotations[0].colors.copy()
    colors[0] = _UNKNOWN
    left, right = thread_map(lambda n: _views(sides[n], pials[n], colors), range(2))
    thickness, parcels = zip(*left, *right, strict=True)
    rows, ramp = cortex.desikan_killiany.rows, _thickness_colors(np.linspace(*_SCALE_MM, 64)[None])
    return {
        "thickness": None if cortex.no_thickness else thickness,
        "no_thickness": cortex.no_thickness,
        "scale": {"source": data_uri(Image.fromarray(ramp.astype(np.uint8))), "ends": _SCALE_MM},
        "parcels": parcels,
        "whole": [rows["ctx-lh"], rows["ctx-rh"]],
        "rows": [
            {
                "title": plain_name(pair[0].name, with_side=False),
                "color": pair[0].color,
                "sides": [rows[parcel.name] for parcel in pair],
                "codes": [_CODES[parcel] for parcel in pair],
            }
            for pair in zip(parcels_of("left"), parcels_of("right"), strict=True)
        ],
    }
