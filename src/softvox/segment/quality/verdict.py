"""Pass, check or fail, with the reasons."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf

from softvox.anatomy.labels import LOBES, REGIONS, structure_of
from softvox.segment.brain.coverage import WHOLE_REGION, Coverage
from softvox.segment.brain.subject import Brain, Subject
from softvox.segment.quality.error import expected_errors
from softvox.segment.quality.limits import LIMITS, OUTLINE, STRUCTURAL, Limit
from softvox.segment.quality.metrics import (
    anatomy_metrics,
    darkest_lobe,
    fit_metrics,
    model_metrics,
    subject_metrics,
)
from softvox.segment.quality.slices import find_bad_slices
from softvox.segment.stages import Segmentation
from softvox.segment.tissue.guided import GuidedFit
from softvox.segment.tissue.tissues import Tissues

_PARTIAL = "The field of view cuts off the brain, so its totals are partial."
_PARTS = {  # what a reason calls each structure; the cerebrum's cortex and white matter go by their lobes
    **{structure_of(lobe): f"{structure_of(lobe).lower()} lobe" for lobe in LOBES},
    "Cingulate": "cingulate",
    "Insula": "insula",
    **dict.fromkeys(("Cerebellum-Cortex", "Cerebellum-White-Matter"), "cerebellum"),
    **dict.fromkeys(("Brain-Stem", "VentralDC"), "brain stem"),
    **dict.fromkeys(("Thalamus", "Caudate", "Putamen", "Pallidum", "Accumbens-area"), "deep gray matter"),
    **dict.fromkeys(("Lateral-Ventricle", "Inf-Lat-Vent", "3rd-Ventricle", "4th-Ventricle"), "ventricles"),
    "Hippocampus": "hippocampus",
    "Amygdala": "amygdala",
}


@dataclass(frozen=True)
class Judgement:
    faults: list[str]  # the reasons to fail
    cautions: list[str]  # and those to check
    metrics: dict[str, float]
    flagged: frozenset[str] = frozenset()  # the metrics that are past a limit
    expected_errors: dict[str, float] = field(default_factory=dict)  # in percent of each volume

    @property
    def verdict(self) -> str:
        return "fail" if self.faults else "check" if self.cautions else "pass"

    @property
    def reasons(self) -> list[str]:
        return [*self.faults, *self.cautions]

    @property
    def knows_sides(self) -> bool:
        return not self.flagged & {"no_orientation", "turn_degrees"}

    def joined(self, other: "Judgement") -> "Judgement":
        return Judgement(
            self.faults + other.faults,
            self.cautions + other.cautions,
            self.metrics | other.metrics,
            self.flagged | other.flagged,
            self.expected_errors,
        )


def _cut_off(coverage: Coverage) -> str:
    shares = [(coverage.regions[label.name], _PARTS.get(structure_of(label))) for label in (*LOBES, *REGIONS)]
    ranked = sorted((share, part) for share, part in shares if part)
    *others, last = dict.fromkeys([part for share, part in ranked if share < WHOLE_REGION] or [ranked[0][1]])
    named = f"{', '.join(others)} and {last}" if others else last
    return _PARTIAL + f" It cuts the {named}, which will read too small."


def weigh(
    metrics: Mapping[str, float],
    limits: Iterable[Limit],
    contrast: str | None = None,
    places: Mapping[str, str] | None = None,
) -> Judgement:
    """`places` says where some of the metrics were found."""
    found = [
        (verdict, limit)
        for limit in limits
        if limit.metric in metrics and (verdict := limit.passed_by(metrics[limit.metric], contrast))
    ]
    past = {limit.metric for _, limit in found}
    found = [(verdict, limit) for verdict, limit in found if limit.explained_by not in past]
    faults, cautions = (
        [
            limit.reason.format(metrics[limit.metric], (places or {}).get(limit.metric))
            for verdict, limit in found
            if verdict == wanted
        ]
        for wanted in ("fail", "check")
    )
    return Judgement(
        faults,
        cautions,
        {name: float(metric) for name, metric in metrics.items()},
        frozenset(limit.metric for _, limit in found),
    )


def _compression_metrics(lossy_error: float, noise: float) -> dict[str, float]:
    """Rounding adds an even spread to the scan's own noise."""
    own_noise = max(noise**2 - lossy_error**2 / 3, (lossy_error / 10) ** 2) ** 0.5
    return {"compression_to_noise": lossy_error / own_noise} if lossy_error else {}


def judge(
    subject: Subject,
    lossy_error: float,
    contrast: str | None = None,
    fitted: Mapping[str, float] | None = None,
    places: Mapping[str, str] | None = None,
) -> Judgement:
    """Judge by what was found of the subject, and by the metrics of anything that was `fitted` to it.

    `lossy_error` bounds what compression did to the scan's values.
    """
    metrics, places = subject_metrics(subject), dict(places or {})
    limits = [limit for limit in LIMITS if contrast != OUTLINE or not limit.is_about_tissues]
    cut_off = _PARTIAL
    if isinstance(subject, Brain):
        metrics |= anatomy_metrics(subject)
        metrics["slice_jump"], places["slice_jump"] = find_bad_slices(subject)
        cut_off = _cut_off(subject.coverage)
    if lossy_error:  # its rounding makes plateaus too, and has a limit of its own
        metrics["compression_error"] = lossy_error
        limits = [limit for limit in limits if limit.metric != "plateau_percent"]
    if subject.not_structural:  # the user has overruled that
        limits = [limit._replace(fail=inf) if limit is STRUCTURAL else limit for limit in limits]
    judgement = weigh({**metrics, **(fitted or {})}, limits, contrast, places)
    if subject.is_partial:
        judgement.cautions.insert(0, cut_off)
    return judgement


def _judge_fit(
    brain: Brain, fit: GuidedFit, lossy_error: float, contrast: str, known: Mapping[str, float]
) -> Judgement:
    darkness, lobe = darkest_lobe(brain, fit)
    metrics = fit_metrics(brain, fit) | _compression_metrics(lossy_error, fit.model.noise)
    metrics |= {"dropout_percent": 100 * darkness, **known}
    return judge(brain, lossy_error, contrast, metrics, {"dropout_percent": lobe})


def judge_flair(brain: Brain, fit: GuidedFit, lossy_error: float) -> Judgement:
    """For finding what is bright in it, which needs no contrast between gray and white matter."""
    return _judge_fit(brain, fit, lossy_error, OUTLINE, {})


def judge_unguided_flair(subject: Subject, lossy_error: float) -> Judgement:
    judgement = judge(subject, lossy_error, OUTLINE)
    judgement.cautions.append("No human anatomy was found, so only brightness and symmetry were used.")
    return judgement


def judge_unguided(tissues: Tissues, lossy_error: float) -> Judgement:
    model = tissues.model
    metrics = model_metrics(model) | _compression_metrics(lossy_error, model.noise)
    judgement = judge(tissues.subject, lossy_error, model.contrast, metrics)
    judgement.cautions.append(
        "No human anatomy was found, so there are no regions, and tissues go by intensity alone."
    )
    return judgement


def judge_segmentation(segmentation: Segmentation, lossy_error: float, flair_error: float = 0.0) -> Judgement:
    brain, fit, flair = segmentation.brain, segmentation.fit, segmentation.flair
    known = {"mass_ml": segmentation.volumes.get("mass", 0)} if segmentation.tissues.has_left_out else {}
    known |= {"flair_mismatch_percent": 100 * flair.mismatch} if flair else {}
    judgement = _judge_fit(brain, fit, lossy_error, fit.model.contrast, known)
    judgement.expected_errors.update(expected_errors(judgement.metrics, fit.model.contrast, brain.has_skull))
    if flair:
        its = judge_flair(flair.brain, flair.fit, flair_error)
        judgement.faults.extend(f"FLAIR: {reason}" for reason in its.faults)
        judgement.cautions.extend(f"FLAIR: {reason}" for reason in its.cautions)
        judgement.metrics.update({f"flair_{name}": metric for name, metric in its.metrics.items()})
    return judgement
