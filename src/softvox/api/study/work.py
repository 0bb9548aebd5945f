"""What a job computes: a scan's segmentation, or its change since the visit before."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from softvox.api.judged import Judged
from softvox.api.study.job import Job
from softvox.api.tissue import segment_tissue
from softvox.api.tissue_result import TissueResult
from softvox.errors import InputError, as_flag
from softvox.io.atomic import Content
from softvox.io.bids.derivatives import THUMBNAIL
from softvox.io.names import CHANGE_FILES, segment_endings
from softvox.report.study.thumbnail import thumbnail
from softvox.segment.brain.subject import Brain


class Work(NamedTuple):
    result: Judged
    contents: dict[str, Content]
    figures: dict[str, Any]  # fields of its record


def endings(job: Job) -> list[str]:
    if "earlier" in job.inputs:
        return list(CHANGE_FILES)
    return [*segment_endings(job.results.scan.contrast, template=job.template), THUMBNAIL]


def _segmented(job: Job, flair: Path | None = None) -> TissueResult:
    try:
        return segment_tissue(
            job.inputs["scan"],
            flair=flair,
            mask=job.inputs.get("mask"),
            contrast=job.results.scan.contrast,
            method=job.options["method"],
            template=job.template,
            keep_failed=True,
        )
    except InputError as error:
        if error.parameter == "contrast":  # here the file's name states the contrast
            raise error.advising("correct the suffix of its name") from error
        raise error.renamed(mask="masks") from error


def _with_any_flair(job: Job) -> tuple[TissueResult, str]:
    """With the first FLAIR that serves, and its role. A bad FLAIR must not cost its T1."""
    causes = []
    for role, flair in ((role, path) for role, path in job.inputs.items() if role.startswith("flair")):
        try:
            if (result := _segmented(job, flair)).verdict != "fail":
                return result, role
            causes.append(" ".join(result.judgement.faults).replace("FLAIR: ", ""))
        except InputError as error:
            problem = error.problem.replace(str(flair), flair.name)
            causes.append(problem.removeprefix("flair=: ").replace(" for flair=", "") + ".")
    result = _segmented(job)
    if result.verdict != "fail":
        result.judgement.cautions.extend(f"Its FLAIR was not used: {cause}" for cause in causes)
    return result, ""


def _segment(job: Job) -> Work:
    result, flair_role = _with_any_flair(job)
    result = replace(result, stem=job.results.scan.stem)
    brain = result.tissues.subject
    figures = {
        "volumes": {name: float(volume) for name, volume in result.volumes.items()},
        "regions": {
            name: round(volume, 4) for name, volume in result.region_volumes.items() if not math.isnan(volume)
        },
        "coverage": {name: round(share, 2) for name, share in result.coverage.items() if share < 0.995},
        "lesions": {} if result.lesion_count is None else {"count": result.lesion_count},
        "flair_role": flair_role,
        "error": result.expected_errors.get("GM", 0.0),
        "voxel": [round(side, 3) for side in sorted(brain.scan.spacing.tolist())],
        "has_skull": isinstance(brain, Brain) and brain.has_skull,
        "mask_source": brain.mask_source,
        "is_partial": bool(result.is_partial),
    }
    return Work(
        result, {**result.contents(job.results.output), THUMBNAIL: lambda: thumbnail(result.tissues)}, figures
    )


def _compare(job: Job) -> Work:
    from softvox.api.change import measure_change

    flairs = (job.inputs["earlier_flair"], job.inputs["flair"]) if "flair" in job.inputs else None
    masks = (job.inputs["earlier_mask"], job.inputs["mask"]) if "mask" in job.inputs else None
    try:
        result = measure_change(
            job.inputs["earlier"], job.inputs["scan"], flair=flairs, mask=masks, keep_failed=True
        )
    except InputError as error:
        raise error.renamed(mask="masks") from error
    if "doubt" in job.options:
        result.judgement.cautions.insert(0, job.options["doubt"])
    lesions = result.comparison.lesions
    figures = {
        "changes": {
            name: [*pair, result.percent[name], result.uncertainty[name]]
            for name, pair in result.volumes.items()
        },
        "lesions": lesions.counts if lesions else {},
    }
    return Work(result, result.contents(job.results.output), figures)


def work(job: Job) -> Work:
    return _compare(job) if "earlier" in job.inputs else _segment(job)


def cause_of(job: Job, error: InputError) -> str:
    return error.worded(as_flag).replace(str(job.inputs["scan"]), job.inputs["scan"].name)
