"""Pass, check or fail, with the reasons."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf

from softvox.anatomy.labels import LOBES, OUTER_FLUID, REGIONS
from softvox.segment.brain.coverage import WHOLE_REGION, Coverage
from softvox.segment.brain.find import Brain
from softvox.segment.quality.error import expected_errors
from softvox.segment.quality.figures import brain_figures, darkest_lobe, fit_figures, model_figures
from softvox.segment.quality.limits import LIMITS, OUTLINE, STRUCTURAL, Limit
from softvox.segment.quality.slices import BAD_JUMP, find_bad_slices
from softvox.segment.tissue.classify import Tissues
from softvox.segment.tissue.guided import Fit
from softvox.segment.tissue.intensity_model import IntensityModel

_MOST_NAMED = 6
_PARTIAL = "The field of view cuts off the brain, so these volumes are partial."
_NO_ANATOMY = "No human anatomy was found, so there are no regions, and tissues go by intensity alone."


@dataclass(frozen=True)
class Judgement:
    faults: list[str]  # the reasons to fail
    doubts: list[str]  # and those to check
    figures: dict[str, float]
    flagged: frozenset[str] = frozenset()  # the figures that are past a limit
    expected_errors: dict[str, float] = field(default_factory=dict)  # in percent of each volume

    @property
    def verdict(self) -> str:
        return "fail" if self.faults else "check" if self.doubts else "pass"

    @property
    def reasons(self) -> list[str]:
        return [*self.faults, *self.doubts]


def _cut_off(coverage: Coverage) -> str:
    names = [label.name for label in (*LOBES, *REGIONS) if label != OUTER_FLUID and coverage.regions]
    ranked = sorted(names, key=coverage.regions.__getitem__)
    cut = [name for name in ranked if coverage.regions[name] < WHOLE_REGION] or ranked[:1]
    named = [f"{name} ({coverage.regions[name]:.0%} in view)" for name in cut[:_MOST_NAMED]]
    named += [f"{len(cut) - _MOST_NAMED} more"] if len(cut) > _MOST_NAMED else []
    return _PARTIAL + (f" Cut: {', '.join(named)}." if cut else "")


def weigh(
    figures: Mapping[str, float],
    limits: Iterable[Limit],
    contrast: str | None = None,
    places: Mapping[str, str] | None = None,
) -> Judgement:
    """`places` says where some of the figures were found."""
    found = [
        (verdict, limit)
        for limit in limits
        if limit.figure in figures and (verdict := limit.passed_by(figures[limit.figure], contrast))
    ]
    faults, doubts = (
        [
            limit.reason.format(figures[limit.figure], (places or {}).get(limit.figure))
            for verdict, limit in found
            if verdict == wanted
        ]
        for wanted in ("fail", "check")
    )
    return Judgement(
        faults,
        doubts,
        {name: float(figure) for name, figure in figures.items()},
        frozenset(limit.figure for _, limit in found),
    )


def judge(
    brain: Brain,
    fit: Fit | IntensityModel | None,
    lossy_error: float = 0.0,
    *,
    for_tissues: bool = True,
    known: Mapping[str, float] | None = None,
) -> Judgement:
    """Judge by as much as was fitted, and any figures that are `known` besides.

    `lossy_error` bounds what compression did to the scan's values.
    """
    figures, model = {**brain_figures(brain), **(known or {})}, fit.model if isinstance(fit, Fit) else fit
    if model:
        figures = (fit_figures(brain, fit) if isinstance(fit, Fit) else model_figures(model)) | figures
    places = {}
    if brain.anatomy:
        figures["slice_jump"], places["slice_jump"] = find_bad_slices(brain, brain.anatomy)
    if isinstance(fit, Fit):
        darkness, places["dropout_percent"] = darkest_lobe(brain, fit)
        figures["dropout_percent"] = 100 * darkness
    if lossy_error:
        figures["compression_error"] = lossy_error
    if lossy_error and model:  # rounding adds an even spread to the scan's own noise
        own_noise = max(model.noise**2 - lossy_error**2 / 3, (lossy_error / 10) ** 2) ** 0.5
        figures["compression_to_noise"] = lossy_error / own_noise
    contrast = model.contrast if model else None
    limits = [limit for limit in LIMITS if for_tissues or not limit.is_about_tissues]
    if figures.get("slice_jump", 0) > BAD_JUMP:  # that is what is blank
        limits = [limit for limit in limits if not limit.figure.startswith("blank")]
    if lossy_error:  # its rounding makes plateaus too, and has a limit of its own
        limits = [limit for limit in limits if limit.figure != "plateau_percent"]
    if brain.not_structural:  # the user has overruled that
        limits = [limit._replace(fail=inf) if limit is STRUCTURAL else limit for limit in limits]
    judgement = weigh(figures, limits, contrast if for_tissues else OUTLINE, places)
    if for_tissues and "ripple_percent" in figures:
        judgement.expected_errors.update(expected_errors(figures, contrast, brain.has_skull))
    if brain.is_partial:
        judgement.doubts.insert(0, _cut_off(brain.coverage))
    return judgement


def judge_flair(brain: Brain, fit: Fit | None, lossy_error: float) -> Judgement:
    """For finding what is bright in it, which needs no contrast between gray and white matter."""
    judgement = judge(brain, fit, lossy_error, for_tissues=False)
    if not fit:
        judgement.doubts.append("No human anatomy was found, so only brightness and symmetry were used.")
    return judgement


def judge_tissues(tissues: Tissues, lossy_error: float = 0.0, flair_error: float = 0.0) -> Judgement:
    flair, known = tissues.flair, {"mass_ml": tissues.volumes.get("mass", 0)} if tissues.has_left_out else {}
    known |= {"flair_mismatch_percent": 100 * flair.mismatch} if flair else {}
    judgement = judge(tissues.brain, tissues.fit, lossy_error, known=known)
    if not tissues.regions:
        judgement.doubts.append(_NO_ANATOMY)
    if flair:
        its = judge_flair(flair.brain, flair.fit, flair_error)
        judgement.faults.extend(f"FLAIR: {reason}" for reason in its.faults)
        judgement.doubts.extend(f"FLAIR: {reason}" for reason in its.doubts)
        judgement.figures.update({f"flair_{name}": figure for name, figure in its.figures.items()})
    return judgement
