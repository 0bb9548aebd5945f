"""The page of a tissue segmentation."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import LESION_OUTLINE
from softvox.report.heading import Heading
from softvox.report.layers import template_layer, tissue_layers
from softvox.report.measures import main_measures, tissue_measures
from softvox.report.page import load_templates
from softvox.report.regions import region_layers, regions_context
from softvox.report.result_page import render_result
from softvox.report.viewer.excerpt import MOST_VOXELS, Excerpt, store_bias
from softvox.report.viewer.scene import Layer, Mark, Picture, Scene
from softvox.segment.quality.verdict import Judgement
from softvox.segment.stages import Segmentation
from softvox.segment.tissue.tissues import Tissues
from softvox.space.foreground import spread_values
from softvox.space.scan import Scan

if TYPE_CHECKING:
    from softvox.cortex.find import Cortex
    from softvox.norms.scores import Scores
    from softvox.segment.normalize import Normalization

_MOST_VOXELS_IN_ALL = 5_500_000  # of each scan, on a page with a FLAIR and the cortex
_METRICS = {
    "noise_percent": "Noise, of white matter's level",
    "contrast_to_noise": "Gray–white contrast over noise",
    "ripple_percent": "Ripple in white matter",
    "bias_range_percent": "Uneven brightness (bias range)",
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
    load_templates("base.html", "result.html", "tissue.html", "parts.html", "viewer.html", "regions.html")


def _pictures(tissues: Tissues, excerpt: Excerpt, layers: list[str]) -> list[Picture]:
    scan, model = tissues.subject.scan, tissues.model
    name, gray = model.contrast.upper(), excerpt.gray(scan.data, model.white_point, model.gain)
    bias = store_bias(Scan(model.gain, scan.affine))
    return [Picture(name, gray, layers), Picture(f"{name} before bias correction", gray, layers, bias)]


def _render(tissues: Tissues, heading: Heading, judgement: Judgement, scene: Scene, **sections: Any) -> bytes:
    subject, model = tissues.subject, tissues.model
    return render_result(
        "tissue.html",
        heading,
        judgement,
        scene,
        subject=subject,
        contrast=model.contrast,
        errors={} if judgement.faults or subject.is_partial else judgement.expected_errors,
        histogram=_histogram(spread_values(model.smooth, tissues.measured), model.means),
        metrics=_METRICS,
        mask_source=_MASK_SOURCES[subject.mask_source],
        **sections,
    )


def tissue_report(tissues: Tissues, heading: Heading, judgement: Judgement) -> bytes:
    """Of a subject with no known anatomy."""
    subject = tissues.subject
    excerpt = Excerpt.of(subject)
    pictures = _pictures(tissues, excerpt, ["Mask", "Tissues"])
    layers = tissue_layers(tissues, excerpt, pictures[0].name)
    scene = Scene(excerpt.picks, subject.window, pictures, layers, judgement.knows_sides)
    measures = tissue_measures(tissues.volumes, {}, subject.is_partial)
    return _render(tissues, heading, judgement, scene, measures=measures, segmentation=None, norms=None)


def _scene(
    segmentation: Segmentation,
    normalization: "Normalization | None",
    cortex: "Cortex | None",
    has_sides: bool,
) -> Scene:
    brain, flair, lesions = segmentation.brain, segmentation.flair, segmentation.lesions
    most_voxels = _MOST_VOXELS_IN_ALL if flair and cortex else MOST_VOXELS
    excerpt = Excerpt.of(brain, most_voxels)
    shown = ["Mask", "Surfaces" if cortex else "Tissues", "Lesions"]
    pictures = _pictures(segmentation.tissues, excerpt, shown)
    main = first = pictures[0].name
    if flair:
        model, first = flair.fit.model, "Second FLAIR" if main == "FLAIR" else "FLAIR"
        its = Excerpt(Scan(flair.brain.mask, flair.placed.affine), brain.anatomy.inside, most_voxels)
        gray = its.gray(flair.placed.data, model.white_point, model.gain)
        pictures.insert(1, Picture(first, gray, ["Lesions"]))
    layers = [
        *tissue_layers(segmentation.tissues, excerpt, main),
        *region_layers(segmentation, excerpt, has_sides, main),
    ]
    if cortex:
        from softvox.report.cortex import cortex_layers

        layers += cortex_layers(cortex, excerpt, main)
    layers += [template_layer(normalization)] if normalization else []
    mark = Mark("White-matter lesions", LESION_OUTLINE.color, [1])
    layers.append(Layer("Lesions", excerpt.labels(lesions.mask), [mark], picture=first))
    start = lesions.each[0].center if lesions.count else None
    return Scene(
        excerpt.picks, brain.window, pictures, layers, has_sides, start, first if lesions.count else main
    )


def segmentation_report(
    segmentation: Segmentation,
    heading: Heading,
    judgement: Judgement,
    normalization: "Normalization | None",
    cortex: "Cortex | None",
    scores: "Scores | None",
) -> bytes:
    surfaces = norms = None
    if scores:
        from softvox.report.norms import norms_context

        norms = norms_context(scores)
    if cortex:
        from softvox.report.cortex import cortex_context

        surfaces = cortex_context(cortex, segmentation)
    return _render(
        segmentation.tissues,
        heading,
        judgement,
        _scene(segmentation, normalization, cortex, judgement.knows_sides),
        segmentation=segmentation,
        measures=main_measures(segmentation, cortex),
        regions=regions_context(segmentation),
        has_template=bool(normalization),
        cortex=surfaces,
        norms=norms,
    )
