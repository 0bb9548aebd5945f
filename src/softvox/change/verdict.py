"""Whether two scans can be compared. docs/change.md defines each metric."""

from collections.abc import Sequence
from math import inf

import numpy as np

from softvox.change.compare import Comparison
from softvox.change.halfway import HALFWAY, Halfway
from softvox.change.shift import Change
from softvox.change.visit import Visit
from softvox.segment.quality.limits import Limit
from softvox.segment.quality.verdict import Judgement, weigh
from softvox.space.blur import blur

_THICK = 1.5  # times the narrowest side, at which a voxel's direction matters
_UNEXPLAINED = 0.1  # of white matter's level
_PROTOCOL = "Compare scans of one protocol."
LIMITS = (
    Limit("voxel_difference_percent", 12, 150, "The voxels differ by {:.0f}% along one side. " + _PROTOCOL),
    Limit("slice_turn_degrees", 35, inf, "The thick slices lie {:.0f}° apart. " + _PROTOCOL),
    Limit(
        "contrast_difference_percent",
        2.5,
        10,
        "Gray matter differs by {:.0f}% of white matter's level, as with another sequence or gadolinium. "
        + _PROTOCOL,
    ),
    Limit(
        "unexplained_percent",
        1.5,
        15,
        "{:.0f}% of the brain differs beyond any movement. Look for motion, gadolinium or disease.",
    ),
    Limit(
        "scale_difference_percent",
        1.2,
        inf,
        "The skull's length differs by {:.1f}%, and a scanner's scale cannot be told from a growing head. {}",
    ),
    Limit(
        "distortion_mm",
        0.4,
        inf,
        "The scanners' distortion differs by {:.1f} mm within the brain, and not all of it can be taken out. "
        + "Use scans with the scanner's 3D distortion correction.",
    ),
    Limit(
        "suspected_distortion_percent",
        1,
        inf,
        "Distortion may account for {:.1f}% of the brain's volume: with no skull, it cannot be told from "
        "widening ventricles. Give both scans with their skulls.",
    ),
    Limit(
        "shared_percent",
        90,
        20,
        "The scans share only {:.0f}% of the brain, and the metrics are of that part.",
    ),
)


def _slice_turn(visits: Sequence[Visit], halfway: Halfway) -> float:
    normals = [
        to_scan.affine_in(HALFWAY, visit.scan.affine)[:3, visit.scan.spacing.argmax()]
        for visit, to_scan in zip(visits, halfway.to_scans, strict=True)
        if visit.scan.spacing.max() > _THICK * visit.scan.spacing.min()
    ]
    if len(normals) < 2:
        return 0.0
    return float(
        np.degrees(np.arccos(min(abs(np.dot(*normals)) / np.linalg.norm(normals, axis=1).prod(), 1)))
    )


def _geometry(halfway: Halfway, brain: Change) -> dict[str, float]:
    if not (ratio := halfway.skull_ratio):
        return {"suspected_distortion_percent": 100 * abs(halfway.distortion.swelling)}
    return {
        "scale_difference_percent": 100 * abs(float(np.log(ratio))) / 3,
        "distortion_mm": halfway.distortion.bend_mm,
        "brain_if_grown_percent": brain._replace(later_ml=brain.later_ml * ratio).percent,
    }


def _both_readings(metrics: dict[str, float], brain: Change) -> str:
    grown = metrics.get("brain_if_grown_percent", 0)
    return (
        f"If it is the scanner, as the figures assume, the brain changed by {brain.percent:+z.1f}%; "
        f"if the head's size changed, as a child's does, by {grown:+z.1f}%."
    )


def _metrics(comparison: Comparison) -> dict[str, float]:
    overlay, brain = comparison.overlay, comparison.changes["brain"]
    visits = overlay.visits
    sides = np.sort([visit.scan.spacing for visit in visits])
    left = blur(overlay.difference.left * overlay.seen, 1)[overlay.seen & (overlay.brain > 0.5)]
    whole = np.mean([visit.segmentation.whole_brain_ml for visit in visits])
    return {
        "likeness": comparison.likeness,
        "voxel_difference_percent": 100 * float((sides.max(axis=0) / sides.min(axis=0)).max() - 1),
        "slice_turn_degrees": _slice_turn(visits, overlay.halfway),
        "contrast_difference_percent": 100 * abs(visits[1].gray - visits[0].gray),
        "unexplained_percent": 100 * float(np.mean(np.abs(left) > _UNEXPLAINED)),
        "shared_percent": min(50 * (brain.earlier_ml + brain.later_ml) / float(whole), 100),
        **_geometry(overlay.halfway, brain),
    }


def judge_change(comparison: Comparison, own: Sequence[Judgement]) -> Judgement:
    """With the two scans' `own` verdicts."""
    metrics = _metrics(comparison)
    readings = _both_readings(metrics, comparison.changes["brain"])
    judgement = weigh(metrics, LIMITS, places={"scale_difference_percent": readings})
    earlier, later = (visit.segmentation for visit in comparison.overlay.visits)
    if (contrasts := (earlier.fit.model.contrast.upper(), later.fit.model.contrast.upper()))[0] != contrasts[
        1
    ]:
        judgement.faults.insert(0, "The scans are a {} and a {}. ".format(*contrasts) + _PROTOCOL)
    elif earlier.brain.has_skull != later.brain.has_skull:
        judgement.cautions.append(
            "Only one scan has its skull. Give both with it, so that it sets the scale."
        )
    if judgement.flagged >= {"contrast_difference_percent", "unexplained_percent"} and not judgement.faults:
        judgement.faults.append("The contrast differs, and unevenly, so the edges cannot be compared.")
    for name, its in zip(("Earlier", "Later"), own, strict=True):
        judgement.faults.extend(f"{name} scan: {reason}" for reason in its.faults)
        judgement.cautions.extend(f"{name} scan: {reason}" for reason in its.cautions)
    return judgement
