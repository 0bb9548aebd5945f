"""Thickness, area and volume by parcel."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.surfaces.reconstruct import Surfaces


class Measures(NamedTuple):
    thickness_mm: float  # the mean by area; NaN if none of it could be measured
    thickness_sd_mm: float
    area_mm2: float  # of the white surface
    volume_ml: float  # between the surfaces
    vertex_count: int


def measure(
    surfaces: Surfaces,
    labels: NDArray,
    names: Mapping[int, str],
    whole: str,
    is_measurable: NDArray | None = None,
) -> dict[str, Measures]:
    """Of each label in `names`, and last, as `whole`, of all that are not 0.

    Thickness is taken only at the vertices that are `is_measurable`; area and volume at all.
    """
    areas, thickness = surfaces.areas.astype(float), surfaces.thickness.astype(float)
    is_taken = np.isfinite(thickness) & (True if is_measurable is None else is_measurable)
    taken, thickness = areas * is_taken, np.where(is_taken, thickness, 0)
    amounts = taken, taken * thickness, taken * thickness**2, areas, surfaces.volumes, None
    sums = np.column_stack([np.bincount(labels, each, max(names, default=0) + 1) for each in amounts])
    rows = {name: sums[label] for label, name in names.items()} | {whole: sums[1:].sum(axis=0)}
    return {name: _from_sums(*row.tolist()) for name, row in rows.items()}


def _from_sums(
    taken: float, first: float, second: float, area: float, volume: float, count: float
) -> Measures:
    if taken == 0:
        return Measures(np.nan, np.nan, area, volume / 1000, int(count))
    mean = first / taken
    return Measures(mean, max(second / taken - mean**2, 0) ** 0.5, area, volume / 1000, int(count))
