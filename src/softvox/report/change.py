"""The page on which two visits are flipped between."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from softvox.change.compare import Comparison
from softvox.change.lesions import KINDS
from softvox.report.page import render_page
from softvox.report.viewer import Outline, viewer_context
from softvox.segment.quality.verdict import Judgement

_SHADES = (  # millimeters outwards, and the color of what has moved that far
    ("Loss", -0.15, "#6db6ff"),
    ("Loss", -0.4, "#0a4dff"),
    ("Gain", 0.15, "#ffc36d"),
    ("Gain", 0.4, "#ff5a0a"),
)
_NAMES = {"WMH": "Lesions in WM"}
_FIGURES = {
    "likeness": "Likeness of the folds, of 1",
    "shared_percent": "Brain in both scans",
    "voxel_difference_percent": "Difference in voxel size",
    "contrast_difference_percent": "Difference in contrast",
    "unexplained_percent": "Unexplained difference",
    "scale_difference_percent": "Scale, taken out by the skull",
}
_MOST_LISTED = 20


def _upright(array: NDArray) -> NDArray:
    """With the viewer's axes: superior, anterior and right."""
    return array.T


def change_report(comparison: Comparison, stems: Sequence[str], judgement: Judgement) -> bytes:
    overlay, lesions, outwards = comparison.overlay, comparison.lesions, comparison.shift.outwards()
    mask, spacing = _upright(overlay.inside), np.full(3, overlay.halfway.voxel)
    shades = [
        Outline(f"{name} over {abs(mm)} mm", color, _upright(outwards / mm > 1), is_filled=True)
        for name, mm, color in _SHADES
    ]
    model = overlay.visits[1].tissues.model
    earlier, later = map(_upright, comparison.pictures())
    white = 1.15 if overlay.visits[1].is_drawn else model.white_point / model.means[2]
    viewers = [viewer_context(earlier, None, mask, spacing, white, shades, later=later)]
    if lesions:
        marks = [
            Outline(kind.name.capitalize(), kind.color, _upright(lesions.kinds == kind.number))
            for kind in KINDS
        ]
        focus = lesions.found[0].voxel[::-1] if lesions.found else None
        earlier, later = map(_upright, lesions.flairs)
        viewers.append(viewer_context(earlier, None, mask, spacing, 1.9, marks, focus, later))
    return render_page(
        "change.html",
        stems=stems,
        judgement=judgement,
        viewers=viewers,
        changes=comparison.changes,
        lesions=lesions and lesions.found,
        most_listed=_MOST_LISTED,
        names=_NAMES,
        figures=_FIGURES,
    )
