"""Each parcel's row: its measures, how much of it they cover, and why any thickness is missing."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.fsaverage import Annotation, average
from softvox.cortex.hemisphere import Hemisphere
from softvox.cortex.measures import measure
from softvox.segment.brain.coverage import WHOLE_REGION
from softvox.space.mesh import vertex_areas


class Row(NamedTuple):
    thickness_mm: float  # NaN where `note` says why
    area_mm2: float  # of the white surface
    volume_ml: float  # between the surfaces
    coverage: float  # the share that is in view, and clear of any mass
    note: str


def rows_of(hemisphere: Hemisphere, atlas: Annotation, labels: NDArray, no_thickness: str) -> dict[str, Row]:
    """For the atlas's parcels, which `labels` places on the mesh, and last for the whole side."""
    whole, count = f"ctx-{hemisphere.side[0]}h", len(atlas.names)
    names = {
        number: f"{whole}-{atlas.names[number]}" for number in np.unique(atlas.labels).tolist() if number
    }
    found = measure(hemisphere.surfaces, labels, names, whole, hemisphere.is_measured)

    def shares(of: NDArray, weights: NDArray, chosen: NDArray) -> list[float]:
        part, total = (np.bincount(of, each, count) for each in (weights * chosen, weights))
        sums = [*((part[number], total[number]) for number in names), (part[1:].sum(), total[1:].sum())]
        return [float(part / total) if total else 1.0 for part, total in sums]

    # A parcel that is cut off has no vertices to tell of that, so it is judged on fsaverage.
    usual, own = vertex_areas(average(hemisphere.side).white), hemisphere.surfaces.areas
    seen = np.minimum(
        shares(atlas.labels[: len(usual)], usual, hemisphere.in_view), shares(labels, own, ~hemisphere.is_cut)
    )
    clear, rows = shares(labels, own, ~hemisphere.is_near_mass), {}
    for (name, its), in_view, apart in zip(found.items(), seen.tolist(), clear, strict=True):
        coverage, note = min(in_view, apart), no_thickness
        if coverage < WHOLE_REGION:
            note = note or ("cut off" if in_view <= apart else "beside a mass or an excluded lesion")
        elif math.isnan(its.thickness_mm):
            note = note or "not found on the mesh"
        rows[name] = Row(math.nan if note else its.thickness_mm, its.area_mm2, its.volume_ml, coverage, note)
    return rows
