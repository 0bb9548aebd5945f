"""Whether the surfaces can be trusted. docs/cortex.md defines each metric."""

from collections.abc import Sequence

import numpy as np

from softvox.anatomy.labels import CORTEX, REGIONS
from softvox.cortex.fsaverage import average
from softvox.cortex.hemisphere import Hemisphere
from softvox.segment.stages import Segmentation
from softvox.space.mesh import vertex_areas

_PLAUSIBLE_MM = 1.0, 4.5
LIMITS = ()


def _misplaced_share(hemisphere: Hemisphere) -> float:
    """Of the area: what the parcels would have to trade, to be in fsaverage's proportions."""
    usual = average(hemisphere.side)
    own, expected = (
        np.bincount(labels, areas, len(usual.desikan_killiany.names))[1:]
        for labels, areas in (
            (hemisphere.parcels, hemisphere.surfaces.areas * ~hemisphere.is_cut),
            (usual.desikan_killiany.labels, vertex_areas(usual.white) * hemisphere.in_view),
        )
    )
    return float(np.abs(own / max(own.sum(), 1) - expected / max(expected.sum(), 1)).sum() / 2)


def surface_metrics(sides: Sequence[Hemisphere], segmentation: Segmentation) -> dict[str, float]:
    """Each is that of the worse side."""
    labelled = [segmentation.regions.volumes[region.name] for region in REGIONS if region.number in CORTEX]
    enclosed = [float(side.surfaces.volumes.sum(dtype=float)) / 1000 for side in sides]
    metrics = {
        "ribbon_percent": 100 * min(ours / max(ml, 1) for ours, ml in zip(enclosed, labelled, strict=True)),
        "parcel_misfit_percent": 100 * max(map(_misplaced_share, sides)),
    }
    if taken := [side.thickness[side.is_measured] for side in sides if side.is_measured.any()]:
        metrics["thin_cortex_percent"] = 100 * max(float(np.mean(mm < _PLAUSIBLE_MM[0])) for mm in taken)
        metrics["thick_cortex_percent"] = 100 * max(float(np.mean(mm > _PLAUSIBLE_MM[1])) for mm in taken)
    return metrics
