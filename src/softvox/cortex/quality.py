"""Whether the surfaces can be trusted. docs/cortex.md defines each metric."""

from collections.abc import Sequence
from math import inf

import numpy as np

from softvox.anatomy.labels import CORTEX, REGIONS
from softvox.anatomy.posteriors import LIKELY
from softvox.cortex.fsaverage import average
from softvox.cortex.hemisphere import Hemisphere
from softvox.segment.quality.limits import Limit
from softvox.segment.stages import Segmentation
from softvox.space.mesh import vertex_areas

_THICKEST_SLICE_MM = 2.05
_FINE_MM = 1.3  # a finer scan should be as sharp along one axis as along another
_LEAST_EVENNESS = 0.35  # sound scans have over 0.55, and interpolated slices of 3 mm under 0.25
_PLAUSIBLE_MM = 1.0, 4.5
_LOOK = " Look at the surfaces."
LIMITS = (
    Limit("ribbon_percent", 70, -inf, "The surfaces hold only {:.0f}% of one side's cortex." + _LOOK),
    Limit(
        "parcel_misfit_percent",
        14,
        inf,
        "One side's parcels are {:.0f}% out of their usual proportions: some may have slipped.",
    ),
    Limit("thin_cortex_percent", 12, inf, "{:.0f}% of one side's cortex is under 1 mm thick." + _LOOK),
    Limit(
        "thick_cortex_percent",
        10,
        inf,
        "{:.0f}% of one side's cortex is over 4.5 mm thick, as when dura or blur is taken for it." + _LOOK,
    ),
    Limit(
        "voxel_mm",
        _FINE_MM,
        inf,
        "Voxels of {:.1f} mm make the cortex read 0.1 to 0.3 mm too thick. Compare only with scans like it.",
    ),
)


def _evenness(segmentation: Segmentation) -> float:
    """The cortex's typical second difference along the axis where it is least, over where it is greatest."""
    fit, scan, bends = segmentation.fit, segmentation.brain.scan, []
    voxels = fit.sample.voxels[:, fit.posteriors.of(CORTEX) > LIKELY].T
    for step in np.diag(np.rint(1 / scan.spacing).astype(int)):
        behind, here, ahead = (
            scan.data.take(np.ravel_multi_index(tuple((voxels + each).T), scan.data.shape, "clip"))
            for each in (-step, 0, step)
        )
        bends.append(np.median(np.abs(behind + ahead - 2 * here)) / (step @ scan.spacing))
    return min(bends) / max(bends) if max(bends) else 1.0


def why_no_thickness(segmentation: Segmentation) -> str:
    """Empty if the scan can show it."""
    brain, contrast = segmentation.brain, segmentation.fit.model.contrast
    if contrast != "t1":
        return f"thickness needs a T1, and this is a {contrast.upper()}"
    if brain.anatomy.appearance.is_infant:
        return "thickness needs myelinated white matter, and this looks like an infant's"
    if (longest := brain.scan.spacing.max()) > _THICKEST_SLICE_MM:
        return f"thickness needs slices of {_THICKEST_SLICE_MM:.0f} mm or less, not {longest:.3g}"
    if longest < _FINE_MM and _evenness(segmentation) < _LEAST_EVENNESS:
        return "thickness needs thin slices, but this scan is blurred along one axis, as if by thick ones"
    return ""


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
        metrics["voxel_mm"] = float(np.cbrt(1000 * segmentation.brain.scan.voxel_ml))
        metrics["thin_cortex_percent"] = 100 * max(float(np.mean(mm < _PLAUSIBLE_MM[0])) for mm in taken)
        metrics["thick_cortex_percent"] = 100 * max(float(np.mean(mm > _PLAUSIBLE_MM[1])) for mm in taken)
    return metrics
