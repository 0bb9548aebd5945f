"""The page of a failed scan of which only the brain is known."""

import numpy as np

from softvox.anatomy.labels import BRAIN_MASK
from softvox.report.page import render_page
from softvox.report.viewer import Outline, viewer_context
from softvox.segment.brain.subject import Subject
from softvox.segment.quality.verdict import Judgement
from softvox.space.foreground import spread_values


def brain_report(brain: Subject, stem: str, judgement: Judgement) -> bytes:
    scan, outline = brain.scan, Outline(BRAIN_MASK.name, BRAIN_MASK.color, brain.mask)
    white = 1.1 * float(np.quantile(spread_values(scan.data, brain.mask), 0.995))
    viewer = viewer_context(scan.data, None, brain.mask, scan.spacing, white, [outline])
    return render_page("brain.html", stem=stem, judgement=judgement, viewer=viewer)
