"""Whether two FLAIRs can show new lesions, whatever the other scans show. docs/change.md has the metrics."""

from collections.abc import Sequence
from math import inf

from softvox.change.lesions import LesionChange
from softvox.segment.quality.limits import FLAIR_MISMATCH, Limit
from softvox.segment.quality.verdict import Judgement, weigh

LIMITS = (
    Limit(
        "flair_noise_percent",
        5,
        15,
        "The FLAIRs differ everywhere by {:.0f}% of white matter's level, which hides faint new lesions. "
        "Look for noise or motion.",
    ),
    Limit(
        "flair_unexplained_percent",
        5,
        25,
        "{:.0f}% of the white matter differs between the FLAIRs. See if they line up, or show motion.",
    ),
    Limit(
        "flair_slice_difference_percent",
        50,
        inf,
        "One FLAIR's slices are {:.0f}% thicker, so a small old lesion can seem new. Check each one.",
    ),
    Limit("flair_shared_percent", 90, 20, "The FLAIRs share only {:.0f}% of the white matter."),
    FLAIR_MISMATCH,
)


def judge_lesions(lesions: LesionChange, own: Sequence[Judgement]) -> Judgement:
    """The two scans' `own` faults count only where they are the FLAIRs themselves."""
    name = FLAIR_MISMATCH.metric
    if name in own[0].metrics:
        return weigh(lesions.metrics | {name: max(each.metrics[name] for each in own)}, LIMITS)
    judgement = weigh(lesions.metrics, LIMITS)
    for visit, its in zip(("Earlier", "Later"), own, strict=True):
        judgement.faults.extend(f"{visit} scan: {reason}" for reason in its.faults)
    return judgement
