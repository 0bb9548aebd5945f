"""Pictures of the regions, cut straight through the brain however it lay, and their table."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from softvox.anatomy.labels import LOBES, OUTER_FLUID, REGIONS, Label, numbers_of, structure_of
from softvox.report.page import data_uri
from softvox.report.viewer import near_mask
from softvox.segment.brain.coverage import WHOLE_REGION
from softvox.segment.tissue.classify import Tissues
from softvox.segment.tissue.regions import Regions
from softvox.space.resample import resample
from softvox.space.scan import Scan
from softvox.space.transform import SCAN, Transform

_TINT = 0.55
_UNTINTED = (OUTER_FLUID.number, *numbers_of("Cerebral-White-Matter"))
_TRACED = numbers_of("Hippocampus", "Amygdala", "Inf-Lat-Vent")
_WHOLE_PIXEL, _CLOSE_PIXEL = 0.85, 0.35
_TITLES = {
    "Inf-Lat-Vent": "Temporal horn",
    "VentralDC": "Ventral diencephalon",
    "Accumbens-area": "Accumbens",
    "CSF": "Fluid around the brain",
    "WM-hypointensities": "White-matter lesions",
}


class _Cut(NamedTuple):
    """In the template's millimeters."""

    title: str
    across: int  # the axes that run right and up in the picture
    up: int
    center: tuple[float, float, float]
    size: tuple[float, float]


_WHOLE = (
    _Cut("Axial", 0, 1, (0, -17, 4), (156, 190)),
    _Cut("Coronal", 0, 2, (0, -14, 6), (156, 166)),
    _Cut("Left side", 1, 2, (-27, -17, 6), (190, 166)),
)
_LOBED = _Cut("Lobes", 1, 2, (-39, -17, 6), (190, 166))
_CLOSE = tuple(
    _Cut(title, 0, 2, (0, y, z), (104, 46))
    for title, y, z in (("Head", -13, -21), ("Body", -24, -14), ("Tail", -34, -5))
)


def _palette(labels: tuple[Label, ...]) -> NDArray:
    palette = np.zeros((256, 3), np.float32)
    palette[[label.number for label in labels]] = [ImageColor.getrgb(label.color) for label in labels]
    return palette


def _section(
    cut: _Cut, pixel: float, tissues: Tissues, pose: Transform, labels: NDArray, white: float
) -> tuple[NDArray, NDArray]:
    """The corrected scan as RGB, and the labels."""
    columns, rows = (round(side / pixel) for side in cut.size)
    grid = np.zeros((4, 4))
    grid[3 - cut.across - cut.up, 0], grid[cut.up, 1], grid[cut.across, 2] = 1, -pixel, pixel
    grid[:, 3] = np.append(cut.center, 1) - grid @ [0, rows / 2, columns / 2, 0]
    grid, scan = pose.affine_in(SCAN, grid), tissues.brain.scan
    to_voxels = np.linalg.solve(scan.affine, grid)
    j, k = np.ogrid[:rows, :columns]
    voxels = [np.rint(b * j + c * k + offset).astype(int) for _, b, c, offset in to_voxels[:3]]
    nearest = np.ravel_multi_index(voxels, labels.shape, mode="clip")
    in_view = np.all(
        [(each >= 0) & (each < side) for each, side in zip(voxels, labels.shape, strict=True)], 0
    )
    shown = near_mask(tissues.brain.mask.take(nearest) & in_view, pixel)
    gray = resample(Scan(scan.data, scan.affine), (1, rows, columns), grid)[0] / tissues.model.gain.take(
        nearest
    )
    return np.repeat(np.clip(gray * shown * (255 / white), 0, 255)[..., None], 3, 2), labels.take(
        nearest
    ) * in_view


def _figure(cut: _Cut, picture: NDArray) -> dict[str, Any]:
    image = Image.fromarray(picture.astype(np.uint8))
    sides = ("L", "R") if cut.across == 0 else ("P", "A")
    source = data_uri(image, "jpeg", quality=88, subsampling=0)
    return {"title": cut.title, "sides": sides, "aspect": cut.size[0] / cut.size[1], "source": source}


def _figures(tissues: Tissues, regions: Regions, pose: Transform, white: float) -> dict[str, list]:
    """The "whole" brain with its regions and lobes tinted, and the hippocampus "close", in outline."""
    colors, figures = _palette(REGIONS), dict[str, list](whole=[], close=[])
    tints = colors * ~np.isin(np.arange(256), _UNTINTED)[:, None]
    for cut, labels, palette in (
        *((cut, regions.labels, tints) for cut in _WHOLE),
        (_LOBED, regions.lobes, _palette(LOBES)),
    ):
        picture, found = _section(cut, _WHOLE_PIXEL, tissues, pose, labels, white)
        picture += _TINT * palette[found].any(axis=2, keepdims=True) * (palette[found] - picture)
        figures["whole"].append(_figure(cut, picture))
    for cut in _CLOSE:
        picture, found = _section(cut, _CLOSE_PIXEL, tissues, pose, regions.labels, white)
        is_edge = np.any([found != np.roll(found, step, axis) for step in (1, -1) for axis in (0, 1)], 0)
        is_edge &= np.isin(found, _TRACED)
        picture[is_edge] = colors[found[is_edge]]
        figures["close"].append(_figure(cut, picture))
    return figures


def _rows(
    labels: tuple[Label, ...], volumes: Mapping[str, float], coverage: Mapping[str, float]
) -> list[dict[str, Any]]:
    """A row for each structure, with a cell for each side that it has."""
    rows: dict[str, dict[str, Any]] = {}
    for label in labels:
        name = structure_of(label)
        title = _TITLES.get(name, name.replace("-", " ").capitalize())
        row = rows.setdefault(name, {"title": title, "color": label.color, "cells": []})
        row["cells"].append({"ml": volumes[label.name], "coverage": coverage[label.name]})
    return list(rows.values())


def regions_context(tissues: Tissues, white: float) -> dict[str, Any] | None:
    """What regions.html needs."""
    regions, anatomy, coverage = tissues.regions, tissues.brain.anatomy, tissues.brain.coverage.regions
    if not (regions and anatomy):
        return None
    rows = _rows(REGIONS, regions.volumes, coverage)
    return {
        "figures": _figures(tissues, regions, anatomy.pose.to_template, white),
        "paired": [row for row in rows if len(row["cells"]) == 2],
        "single": [row for row in rows if len(row["cells"]) == 1],
        "lobes": _rows(LOBES, regions.volumes, coverage),
        "whole_share": WHOLE_REGION,
    }
