"""The regions and lobes: their layers, and their tables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import (
    CORTEX,
    LEFT_REGIONS,
    LOBE_COUNT,
    LOBES,
    MASS_OR_CAVITY,
    MIDLINE_REGIONS,
    OUTER_FLUID,
    REGIONS,
    RIGHT_REGIONS,
    WHITE_MATTER,
    Label,
    structure_of,
)
from softvox.report.names import plain_name
from softvox.report.viewer.excerpt import Excerpt
from softvox.report.viewer.scene import Layer, Mark
from softvox.segment.stages import Segmentation
from softvox.threads import by_slabs

_UNTINTED = (OUTER_FLUID.number, *WHITE_MATTER)
_BEFORE_LOBES = 100  # one image holds both, with each lobe's number added to this in place of the cortex's
_SPECK_ML = 0.1  # of tissue that no region claims, which nearly every scan has


def values_of(label: Label) -> list[int]:
    """In the layers' image."""
    if label in LOBES:
        return [_BEFORE_LOBES + label.number]
    if label.number in CORTEX:
        first = _BEFORE_LOBES + 1 + LOBE_COUNT * CORTEX.index(label.number)
        return [label.number, *range(first, first + LOBE_COUNT)]
    return [label.number]


def _name(label: Label, segmentation: Segmentation, with_side: bool) -> str:
    if label == MASS_OR_CAVITY and "mass" not in segmentation.volumes:
        return "Tissue of no region"
    return plain_name(label.name, with_side)


def _join(joined: NDArray, regions: NDArray, lobes: NDArray) -> None:
    np.maximum(regions, lobes + (lobes > 0).view(np.uint8) * np.uint8(_BEFORE_LOBES), out=joined)


def region_layers(segmentation: Segmentation, excerpt: Excerpt, has_sides: bool, picture: str) -> list[Layer]:
    regions, joined = segmentation.regions, np.empty_like(segmentation.regions.labels)
    by_slabs(_join, joined, regions.labels, regions.lobes)
    image = excerpt.labels(joined)

    def mark(label: Label) -> Mark:
        values = values_of(label)
        return Mark(
            _name(label, segmentation, has_sides), None if values[0] in _UNTINTED else label.color, values
        )

    return [
        Layer(name, image, list(map(mark, labels)), "tint", picture=picture)
        for name, labels in (("Regions", REGIONS), ("Lobes", LOBES))
    ]


def region_rows(labels: tuple[Label, ...], segmentation: Segmentation) -> list[dict[str, Any]]:
    """A row for each structure, with a cell for each side that it has."""
    volumes, coverage = segmentation.region_volumes, segmentation.region_coverage
    rows: dict[str, dict[str, Any]] = {}
    for label in labels:
        name = structure_of(label)
        row = rows.setdefault(
            name, {"title": _name(label, segmentation, False), "color": label.color, "cells": {}}
        )
        key = name if name in volumes else label.name  # both sides as one, where they cannot be told apart
        cell = row["cells"].setdefault(
            key, {"name": key, "ml": volumes[key], "coverage": coverage[key], "codes": []}
        )
        cell["codes"] += values_of(label)
    return [row | {"cells": list(row["cells"].values())} for row in rows.values()]


def regions_context(segmentation: Segmentation) -> dict[str, Any]:
    """What regions.html needs."""
    mass_ml = segmentation.regions.volumes[MASS_OR_CAVITY.name]
    single = (label for label in sorted(MIDLINE_REGIONS) if label != MASS_OR_CAVITY or mass_ml >= _SPECK_ML)
    return {
        "paired": region_rows(LEFT_REGIONS + RIGHT_REGIONS, segmentation),
        "single": region_rows(tuple(single), segmentation),
        "lobes": region_rows(LOBES, segmentation),
        "has_unnamed": mass_ml >= _SPECK_ML and "mass" not in segmentation.volumes,
    }
