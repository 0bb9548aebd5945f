"""Pictures of the regions, and their table."""

from collections.abc import Mapping
from typing import Any

from softvox.anatomy.labels import (
    LEFT_REGIONS,
    LOBES,
    MIDLINE_REGIONS,
    OUTER_FLUID,
    REGIONS,
    RIGHT_REGIONS,
    Label,
    numbers_of,
    structure_of,
)
from softvox.report.sections import WHOLE, Backdrop, Cut, edges, figure, section
from softvox.segment.brain.coverage import WHOLE_REGION
from softvox.segment.brain.subject import Brain
from softvox.segment.stages import Segmentation
from softvox.segment.tissue.regions import Regions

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


_LOBED = Cut("Lobes", 1, 2, (-39, -17, 6), (190, 166))
_CLOSE = tuple(
    Cut(title, 0, 2, (0, y, z), (104, 46))
    for title, y, z in (("Head", -13, -21), ("Body", -24, -14), ("Tail", -34, -5))
)


def _figures(brain: Brain, regions: Regions, backdrop: Backdrop) -> dict[str, list]:
    """The "whole" brain with its regions and lobes tinted, and the hippocampus "close", in outline."""
    tinted = tuple(region for region in REGIONS if region.number not in _UNTINTED)
    traced, close = [region for region in REGIONS if region.number in _TRACED], []
    whole = [
        figure(cut, *section(cut, _WHOLE_PIXEL, brain, backdrop, labels), palette, _TINT)
        for cut, labels, palette in (
            *((cut, regions.labels, tinted) for cut in WHOLE),
            (_LOBED, regions.lobes, LOBES),
        )
    ]
    for cut in _CLOSE:
        gray, found = section(cut, _CLOSE_PIXEL, brain, backdrop, regions.labels)
        close.append(figure(cut, gray, found * edges(found), traced))
    return {"whole": whole, "close": close}


def _rows(
    labels: tuple[Label, ...], volumes: Mapping[str, float], coverage: Mapping[str, float]
) -> list[dict[str, Any]]:
    """A row for each structure, with a cell for each side that it has."""
    rows: dict[str, dict[str, Any]] = {}
    for label in labels:
        name = structure_of(label)
        title = _TITLES.get(name, name.replace("-", " ").capitalize())
        row = rows.setdefault(name, {"title": title, "color": label.color, "cells": {}})
        key = name if name in volumes else label.name  # both sides as one, where they cannot be told apart
        row["cells"][key] = {"ml": volumes[key], "coverage": coverage[key]}
    return [row | {"cells": list(row["cells"].values())} for row in rows.values()]


def regions_context(segmentation: Segmentation) -> dict[str, Any]:
    """What regions.html needs."""
    brain, model = segmentation.brain, segmentation.fit.model
    volumes, coverage = segmentation.region_volumes, segmentation.region_coverage
    return {
        "figures": _figures(brain, segmentation.regions, Backdrop(brain.scan, model.gain, model.white_point)),
        "paired": _rows(LEFT_REGIONS + RIGHT_REGIONS, volumes, coverage),
        "single": _rows(tuple(sorted(MIDLINE_REGIONS)), volumes, coverage),
        "lobes": _rows(LOBES, volumes, coverage),
        "whole_share": WHOLE_REGION,
    }
