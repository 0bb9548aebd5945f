"""The page on which two visits are flipped between."""

import numpy as np

from softvox.anatomy.labels import VENTRICLES, numbers_of
from softvox.change.compare import Comparison
from softvox.change.lesions import KINDS
from softvox.report.heading import Heading
from softvox.report.regions import region_layers
from softvox.report.result_page import render_result
from softvox.report.viewer.excerpt import Excerpt
from softvox.report.viewer.scene import Layer, Mark, Picture, Scene
from softvox.report.viewer.stored import Stored
from softvox.segment.quality.verdict import Judgement
from softvox.space.scan import Scan

_SHADES = (  # millimeters outwards, and the color of what has moved that far
    ("Loss", -0.15, "#6db6ff"),
    ("Loss", -0.4, "#0a4dff"),
    ("Gain", 0.15, "#ffc36d"),
    ("Gain", 0.4, "#ff5a0a"),
)
_STRUCTURES = {  # each one's title, and the layer and values that show it
    "brain": ("Brain", "Change", ()),
    "ventricles": ("Ventricles", "Regions", VENTRICLES),
    "hippocampus": ("Hippocampi", "Regions", numbers_of("Hippocampus")),
    "WMH": ("White-matter lesions", "New lesions", [kind.number for kind in KINDS]),
}
_FIGURES = {
    "likeness": "Likeness of the folds, of 1",
    "shared_percent": "Brain in both scans",
    "voxel_difference_percent": "Difference in voxel size",
    "contrast_difference_percent": "Difference in contrast",
    "unexplained_percent": "Unexplained difference",
    "scale_difference_percent": "Scale, taken out by the skull",
    "brain_if_grown_percent": "The brain's change, if that scale was growth",
    "distortion_mm": "Distortion, taken out, in mm",
    "suspected_distortion_percent": "What distortion may account for",
    "flair_noise_percent": "Noise of the FLAIRs' difference",
    "flair_unexplained_percent": "Unexplained difference of the FLAIRs",
    "flair_slice_difference_percent": "Difference in the FLAIRs' slices",
    "flair_shared_percent": "White matter in both FLAIRs",
}
_FLAIR_WHITE = 1.9


def _visits(contrast: str, earlier: Stored, later: Stored, layer: str) -> list[Picture]:
    names = f"Earlier {contrast}", f"Later {contrast}"
    return [
        Picture(names[0], earlier, [layer], other_visit=names[1]),
        Picture(names[1], later, [layer], other_visit=names[0]),
    ]


def _change_layer(comparison: Comparison, excerpt: Excerpt, picture: str) -> Layer:
    outwards = comparison.shift.outwards()
    shades, marks = np.zeros(outwards.shape, np.uint8), []
    for number, (name, mm, color) in enumerate(_SHADES, 1):
        shades[outwards / mm > 1] = number
        marks.append(Mark(f"{name} over {abs(mm)} mm", color, [number]))
    return Layer("Change", excerpt.labels(shades), marks, "solid", picture=picture)


def _scene(comparison: Comparison, has_sides: bool) -> Scene:
    """On the halfway grid, in the later scan's millimeters."""
    overlay, lesions = comparison.overlay, comparison.lesions
    later, model = overlay.visits[1], overlay.visits[1].tissues.model
    excerpt = Excerpt(Scan(overlay.inside, overlay.halfway.later_affine), later.anatomy.inside)
    white = 1.15 if later.is_drawn else model.white_point / model.means[2]
    before, after = (excerpt.gray(image, white) for image in comparison.pictures())
    is_repeated = lesions and model.contrast == "flair"  # the lesions' pictures are of the same two scans
    contrast = "tissues" if later.is_drawn else "scan" if is_repeated else model.contrast.upper()
    pictures = _visits(contrast, before, after, "Change")
    start, first = None, pictures[1].name
    regions, _ = region_layers(later.segmentation, Excerpt.of(later.brain), has_sides, first)
    layers = [regions, _change_layer(comparison, excerpt, first)]
    if lesions:
        before, after = (excerpt.gray(image, _FLAIR_WHITE) for image in lesions.flairs)
        pictures += _visits("FLAIR", before, after, "New lesions")
        marks = [Mark(f"{kind.name.capitalize()} lesion", kind.color, [kind.number]) for kind in KINDS]
        layers.append(Layer("New lesions", excerpt.labels(lesions.kinds), marks, picture=pictures[-1].name))
        if lesions.found:
            start, first = _own_places(comparison)[0], pictures[-1].name
    return Scene(excerpt.picks, None, pictures, layers, has_sides, start, first)


def _own_places(comparison: Comparison) -> list[np.ndarray]:
    """Of one voxel of each lesion, since a curved one's center may lie outside it."""
    affine, lesions = comparison.overlay.halfway.later_affine, comparison.lesions
    return [affine[:3] @ [*lesion.voxel, 1] for lesion in (lesions.found if lesions else ())]


def change_report(
    comparison: Comparison,
    heading: Heading,
    judgement: Judgement,
    lesion_judgement: Judgement | None,
    has_sides: bool,
) -> bytes:
    return render_result(
        "change.html",
        heading,
        judgement,
        _scene(comparison, has_sides),
        changes=comparison.changes,
        lesions=comparison.lesions,
        lesion_judgement=lesion_judgement,
        places=_own_places(comparison),
        structures=_STRUCTURES,
        figures=_FIGURES,
    )
