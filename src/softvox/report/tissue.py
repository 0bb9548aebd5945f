"""The page on which a tissue segmentation is passed or failed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import BRAIN_MASK, EXCLUDED, GM, LESION_OUTLINE, WM
from softvox.report.lesions import lesions_context
from softvox.report.page import load_templates, render_page
from softvox.report.regions import regions_context
from softvox.report.viewer import Outline, viewer_context
from softvox.segment.quality.verdict import Judgement
from softvox.segment.stages import Segmentation
from softvox.segment.tissue.tissues import Tissues
from softvox.space.foreground import spread_values

if TYPE_CHECKING:
    from softvox.cortex.find import Cortex
    from softvox.norms.scores import Scores
    from softvox.segment.normalize import Normalization

_NAMES = {
    "brain": "Brain (GM + WM)",
    "mask": "Mask",
    "ICV": "Intracranial",
    "WMH": "Lesions in WM",
    "mass": "Mass or cavity, left out",
}
_METRICS = {
    "noise_percent": "Noise, of the WM level",
    "contrast_to_noise": "GM–WM contrast-to-noise",
    "ripple_percent": "Ripple in WM",
    "bias_range_percent": "Bias range",
    "confidence_percent": "The networks' confidence",
    "compression_error": "Lossy compression, at most",
}
_MASK_SOURCES = {"stripped": "input was stripped", "given": "given", "extracted": "extracted"}


def _histogram(values: NDArray, means: NDArray) -> dict[str, Any]:
    margin = 0.3 * np.ptp(means)
    low, high = means.min() - margin, means.max() + margin
    counts, _ = np.histogram(values, 70, (low, high))
    corners = zip(
        np.repeat(np.linspace(0, 420, 71), 2),
        [170, *np.repeat(170 - 150 * counts / counts.max(), 2), 170],
        strict=True,
    )
    return {
        "points": " ".join(f"{x:.0f},{y:.1f}" for x, y in corners),
        "centers": [
            {
                "name": name,
                "x": round(420 * (level - low) / (high - low), 1),
                "value": f"{level:.5g}" if level > 1e3 else f"{level:.3g}",
            }
            for name, level in zip(("CSF", "GM", "WM"), means.tolist(), strict=True)
        ],
    }


def prepare_report() -> None:
    load_templates("base.html", "tissue.html", "verdict.html", "viewer.html", "regions.html", "figures.html")


def tissue_report(
    tissues: Tissues, stem: str, judgement: Judgement, extra: Sequence[Outline] = (), **sections: Any
) -> bytes:
    """`extra` outlines and `sections` of the page are those that need the anatomy."""
    brain, model, labels = tissues.subject, tissues.model, tissues.labels
    is_wm, is_excluded = labels == WM.number, labels == EXCLUDED.number
    outlines = [
        Outline(GM.name.capitalize(), GM.color, is_wm | (labels == GM.number)),
        Outline(WM.name.capitalize(), WM.color, is_wm),
        Outline(BRAIN_MASK.name, BRAIN_MASK.color, brain.mask),
        *extra,
    ]
    if is_excluded.any():
        outlines.append(Outline("Left out", EXCLUDED.color, is_excluded))
    white = model.white_point
    return render_page(
        "tissue.html",
        stem=stem,
        judgement=judgement,
        viewer=viewer_context(brain.scan.data, model.gain, brain.mask, brain.scan.spacing, white, outlines),
        names=_NAMES,
        histogram=_histogram(spread_values(model.smooth, brain.mask & ~is_excluded), model.means),
        metrics=_METRICS,
        errors={} if judgement.faults or brain.is_partial else judgement.expected_errors,
        contrast=model.contrast,
        voxel=" × ".join(f"{step:.3g}" for step in brain.scan.spacing[::-1]),
        mask_source=_MASK_SOURCES[brain.mask_source],
        **{
            "volumes": tissues.volumes,
            "notes": {},
            "lesions": None,
            "regions": None,
            "normalized": None,
            "cortex": None,
            "norms": None,
        }
        | sections,
    )


def segmentation_report(
    segmentation: Segmentation,
    stem: str,
    judgement: Judgement,
    normalization: "Normalization | None",
    cortex: "Cortex | None",
    scores: "Scores | None" = None,
) -> bytes:
    normalized = surfaces = norms = None
    if scores:
        from softvox.report.norms import norms_context

        norms = norms_context(scores)
    if cortex:
        from softvox.report.cortex import cortex_context

        surfaces = cortex_context(cortex, segmentation)
    if normalization:
        from softvox.report.normalized import normalized_figures

        normalized = normalized_figures(normalization)
    return tissue_report(
        segmentation.tissues,
        stem,
        judgement,
        [Outline(LESION_OUTLINE.name, LESION_OUTLINE.color, segmentation.lesions.mask)],
        volumes=segmentation.volumes,
        notes=segmentation.notes,
        lesions=lesions_context(segmentation),
        regions=regions_context(segmentation),
        normalized=normalized,
        cortex=surfaces,
        norms=norms,
    )
