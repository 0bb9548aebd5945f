"""The scan in the template's space, under the template's outlines."""

from typing import Any

import numpy as np

from softvox.anatomy.labels import GM, WM
from softvox.report.sections import WHOLE, edges, figure, grid_of
from softvox.segment.normalize import Normalization
from softvox.space.resample import resample
from softvox.space.scan import Scan

_PIXEL = 0.5


def normalized_figures(normalization: Normalization) -> list[dict[str, Any]]:
    """Items for figures.html."""
    tissues = normalization.tissues
    scan, figures = Scan(tissues.corrected, tissues.subject.scan.affine), []
    for cut in WHOLE:
        shape, grid = grid_of(cut, _PIXEL)
        gray = normalization.to_scan.pull(scan, shape, grid)[:, 0] * (255 / tissues.model.white_point)
        cortex, white = (resample(each, shape, grid)[:, 0] for each in normalization.template)
        is_tissue, is_white = cortex + white > 0.5, white > 0.5
        marks = np.where(edges(is_white) & is_white, WM.number, (edges(is_tissue) & is_tissue) * GM.number)
        figures.append(figure(cut, np.clip(gray, 0, 255).astype(np.uint8), marks, (GM, WM)))
    return figures
