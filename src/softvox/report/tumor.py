"""The page of a tumor's outline."""

import numpy as np

from softvox.anatomy.labels import BRAIN_AROUND_TUMOR, TUMOR
from softvox.anatomy.usual import usual_anatomy
from softvox.report.heading import Heading
from softvox.report.layers import mask_layer
from softvox.report.result_page import render_result
from softvox.report.viewer.excerpt import Excerpt
from softvox.report.viewer.scene import Layer, Mark, Picture, Scene
from softvox.segment.brain.subject import Brain
from softvox.segment.quality.verdict import Judgement
from softvox.segment.tumor.outline import Tumor
from softvox.space.foreground import spread_values
from softvox.space.morphology import dilate, erode
from softvox.space.resample import resample_points
from softvox.space.scan import Scan

# A stripped brain's own surface lies less deep in the template's skull, apart from specks in a fissure.
_DEEP_CELLS, _SPECKS = 4, 0.005  # cells of 2 mm, and a share of the tumor


def _is_cut(tumor: Tumor) -> bool:
    """Whether it meets the end of a scan that cuts off the brain, at a place where the brain would go on."""
    brain = tumor.brain
    if not brain.is_partial:
        return False
    unseen = np.pad(~brain.mask & (brain.scan.data == 0), 1, constant_values=True)
    ends = np.array(np.nonzero(dilate(unseen, 2)[1:-1, 1:-1, 1:-1] & tumor.mask))
    if not (ends.size and isinstance(brain, Brain)):
        return bool(ends.size)
    deep = Scan(erode(usual_anatomy()[0] > 0, _DEEP_CELLS).astype(np.float32), brain.anatomy.inside.affine)
    return bool(resample_points(deep, ends, brain.scan.affine).sum() > _SPECKS * tumor.mask.sum())


def tumor_report(tumor: Tumor, heading: Heading, judgement: Judgement) -> bytes:
    brain, scan, found = tumor.brain, tumor.brain.scan, bool(tumor.mask.any())
    excerpt = Excerpt.of(brain)
    layers = [
        mask_layer(excerpt.labels(brain.mask), BRAIN_AROUND_TUMOR),
        Layer("Tumor", excerpt.labels(tumor.mask), [Mark.of(TUMOR)]),
    ]
    middle, high = np.quantile(spread_values(scan.data, brain.mask), [0.5, 0.995]).tolist()
    gray = excerpt.gray(scan.data, min(max(high, 1.7 * middle), 3 * middle))
    widest = [np.count_nonzero(tumor.mask, axis=others).argmax() for others in ((1, 2), (0, 2), (0, 1))]
    pictures, start = (
        [Picture("FLAIR", gray, ["Mask", "Tumor"])],
        scan.to_world(np.array(widest)) if found else None,
    )
    scene = Scene(excerpt.picks, brain.window, pictures, layers, judgement.knows_sides, start)
    return render_result(
        "tumor.html", heading, judgement, scene, tumor=tumor, found=found, is_cut=_is_cut(tumor)
    )
