"""What a task computes: a scan's segmentation, or its change since the visit before."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from softvox.api.judged import Judged
from softvox.api.tissue_result import TissueResult
from softvox.errors import InputError, Option, as_flag
from softvox.io.atomic import Content
from softvox.io.bids.derivatives import THUMBNAIL
from softvox.io.bids.record import WITHOUT_IMAGES, Measurements, Parcels
from softvox.io.names import CHANGE_FILES, is_of_image, segment_endings
from softvox.report.study.thumbnail import thumbnail
from softvox.segment.brain.subject import Brain
from softvox.study.parcels import parcels_from
from softvox.study.plan import Plan
from softvox.study.segmenter import Inputs, Segmenter
from softvox.study.task import Task

_Result = TypeVar("_Result", bound=Judged)


class Computed(NamedTuple):
    result: Judged
    contents: dict[str, Content]
    measurements: Measurements


def endings(task: Task) -> list[str]:
    if task.is_change:
        return list(CHANGE_FILES)
    flags = {name: name in task.provenance.extras for name in ("template", "cortex")}
    return [
        *segment_endings(
            task.results.scan.contrast,
            **flags,
            atlas=bool(task.provenance.atlas),
            flair="flair" in task.inputs,
        ),
        THUMBNAIL,
    ]


def _with_cautions(result: _Result, cautions: Sequence[str]) -> _Result:
    return replace(result, judgement=replace(result.judgement, cautions=list(cautions)))


def _quality(result: Judged) -> dict[str, float]:
    return {name: float(metric) for name, metric in result.quality.items()}


def _naming(flair: Path, option: Option) -> str:
    """A study has no option for the FLAIR, so its file stands in."""
    return flair.name if option.name == "flair" else as_flag(option)


def _with_any_cortex(task: Task, segmenter: Segmenter, flair: Path | None) -> tuple[TissueResult, str]:
    """And why it has none, if one was asked for. A refused cortex must not cost a scan its volumes."""
    inputs, extras = Inputs(task.inputs["scan"], flair, task.inputs.get("mask")), task.provenance.extras
    segment = partial(segmenter.segment, inputs, task.results.scan.contrast)
    if "cortex" not in extras:
        return segment(extras), ""
    try:
        return segment(extras, [task.results.output / name for name in task.provenance.atlas]), ""
    except InputError as error:
        cause = error.advising("").worded(as_flag)
    # Any refusal but the cortex's comes again.
    return segment(set(extras) - {"cortex"}), f"It has no cortex: {cause}."


def _with_any_flair(task: Task, segmenter: Segmenter, plan: Plan) -> tuple[TissueResult, str, str]:
    """The same with the first FLAIR that serves, and its role. A bad FLAIR must not cost its T1."""
    unused = []
    for role, flair in ((role, path) for role, path in task.inputs.items() if role.startswith("flair")):
        try:
            result, no_cortex = _with_any_cortex(task, segmenter, flair)
            if result.verdict != "fail":
                return result, no_cortex, role
            unused.append(f"Its FLAIR was not used, as the two fail. {' '.join(result.judgement.faults)}")
        except InputError as error:
            cause = plan.study.without_places(error.worded(partial(_naming, flair)), plan.masks)
            unused.append(f"Its FLAIR was not used: {cause}.")
    result, no_cortex = _with_any_cortex(task, segmenter, None)
    if result.verdict != "fail":
        result = _with_cautions(result, [*result.judgement.cautions, *unused])
    return result, no_cortex, ""


def _segment(task: Task, segmenter: Segmenter, plan: Plan) -> Computed:
    result, no_cortex, flair_role = _with_any_flair(task, segmenter, plan)
    result = replace(result, stem=task.results.scan.stem)
    brain, cortex = result.tissues.subject, result.cortex
    measurements = Measurements(
        volumes={name: float(volume) for name, volume in result.volumes.items()},
        regions={name: round(ml, 4) for name, ml in result.region_volumes.items() if not math.isnan(ml)},
        coverage={name: round(share, 2) for name, share in result.coverage.items() if share < 0.995},
        lesions={} if result.lesion_count is None else {"count": result.lesion_count, **result.lesion_counts},
        flair_role=flair_role,
        quality=_quality(result),
        error=result.expected_errors.get("GM", 0.0),
        voxel=[round(side, 3) for side in sorted(brain.scan.spacing.tolist())],
        has_skull=isinstance(brain, Brain) and brain.has_skull,
        mask_source=brain.mask_source,
        is_partial=bool(result.is_partial),
        cortex=parcels_from(cortex.desikan_killiany.rows, cortex.no_thickness)
        if cortex
        else Parcels(notes=no_cortex),
        atlas=parcels_from(cortex.atlas.rows, cortex.no_thickness) if cortex and cortex.atlas else Parcels(),
    )
    contents = {**result.contents(task.results.output), THUMBNAIL: lambda: thumbnail(result.tissues)}
    if WITHOUT_IMAGES in task.provenance.options:
        contents = {ending: content for ending, content in contents.items() if not is_of_image(ending)}
    return Computed(result, contents, measurements)


def _compare(task: Task, segmenter: Segmenter) -> Computed:
    from softvox.api.change import change_between  # with kernels that a study of single visits never needs

    visits = [
        Inputs(task.inputs[scan], task.inputs.get(flair), task.inputs.get(mask))
        for scan, flair, mask in (("earlier", "earlier_flair", "earlier_mask"), ("scan", "flair", "mask"))
    ]
    result = change_between(
        [segmenter.segment(inputs, task.results.scan.contrast) for inputs in visits],
        [segmenter.read(inputs.scan).scan for inputs in visits],
    )
    if doubt := task.provenance.options.get("doubt"):
        result = _with_cautions(result, [doubt, *result.judgement.cautions])
    result = replace(result, keep_failed=task.keep_failed)
    changes = {
        name: [*pair, result.percent[name], result.uncertainty[name]]
        for name, pair in result.volumes.items()
        if not math.isnan(pair[0])
    }
    measurements = Measurements(
        changes=changes,
        is_part_withheld=len(changes) < len(result.volumes),
        lesions=result.lesions.counts if result.lesions else {},
        lesion_verdict=result.lesion_verdict or "",
        lesion_reasons=result.lesion_reasons,
        quality=_quality(result),
    )
    return Computed(result, result.contents(task.results.output), measurements)


def compute(task: Task, segmenter: Segmenter, plan: Plan) -> Computed:
    return _compare(task, segmenter) if task.is_change else _segment(task, segmenter, plan)
