"""The main measures of a segmentation, which its page shows first."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from softvox.anatomy.labels import EXCLUDED, LEFT_REGIONS, RIGHT_REGIONS, TISSUES, structure_of
from softvox.report.names import plain_name
from softvox.report.regions import region_rows
from softvox.segment.stages import Segmentation

if TYPE_CHECKING:
    from softvox.cortex.find import Cortex

_GM, _WM, _CSF = (label.number for label in TISSUES.values())
_VOLUMES: dict[str, tuple[str, str, list[int]]] = {  # each one's title, and the layer and values that show it
    "brain": ("Brain (gray and white)", "Tissues", [_GM, _WM]),
    "GM": ("Gray matter", "Tissues", [_GM]),
    "WM": ("White matter", "Tissues", [_WM]),
    "CSF": ("Fluid (CSF)", "Tissues", [_CSF]),
    "mask": ("Within the mask", "Mask", []),
    "ICV": ("Intracranial (ICV)", "Mask", []),
    "WMH": ("White-matter lesions", "Lesions", [1]),
    "mass": ("Mass or cavity, left out", "Tissues", [EXCLUDED.number]),
}
_REGIONS = ("Hippocampus", "Lateral-Ventricle")


class Measure(NamedTuple):
    name: str  # as the expected errors and the centiles have it
    title: str
    value: float
    unit: str
    layer: str
    codes: Sequence[int]
    note: str = ""
    coverage: float = 1.0


def tissue_measures(
    volumes: Mapping[str, float], notes: Mapping[str, str], is_partial: bool
) -> list[Measure]:
    def note(name: str) -> str:
        return ", ".join(filter(None, ["partial" if is_partial and name != "ICV" else "", notes.get(name)]))

    return [
        Measure(name, title, volumes[name], "mL", layer, codes, note(name))
        for name, (title, layer, codes) in _VOLUMES.items()
        if name in volumes and not (name == "mask" and math.isclose(volumes[name], volumes.get("ICV", 0)))
    ]


def main_measures(segmentation: Segmentation, cortex: "Cortex | None") -> list[Measure]:
    labels = (
        label for name in _REGIONS for label in LEFT_REGIONS + RIGHT_REGIONS if structure_of(label) == name
    )
    return [
        *tissue_measures(segmentation.volumes, segmentation.notes, segmentation.brain.is_partial),
        *(
            Measure(
                cell["name"],
                plain_name(cell["name"]),
                cell["ml"],
                "mL",
                "Regions",
                cell["codes"],
                "",
                cell["coverage"],
            )
            for row in region_rows(tuple(labels), segmentation)
            for cell in row["cells"]
        ),
        *(
            Measure(
                name, f"{plain_name(name)}, thickness", mm, "mm", "Surfaces", [], "", cortex.coverage[name]
            )
            for name in ("ctx-lh", "ctx-rh")
            if cortex and math.isfinite(mm := cortex.thickness[name])
        ),
    ]
