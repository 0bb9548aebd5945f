"""From a subject that has been found to its result."""

from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from softvox.api.brain_result import BrainResult
from softvox.api.result import input_paths, scan_fingerprint
from softvox.api.tissue_result import TissueResult
from softvox.errors import InputError, Option
from softvox.io.names import contrast_stem
from softvox.io.scans import ScanFile, ScanFiles
from softvox.segment.brain.subject import Brain, Subject
from softvox.segment.lesions.flair import join_flair, with_anatomy
from softvox.segment.quality.verdict import judge_segmentation, judge_unguided, weigh
from softvox.segment.stages import segment_brain, segment_by_intensity
from softvox.segment.tissue.tissues import Tissues
from softvox.threads import side_by_side

if TYPE_CHECKING:
    from softvox.io.atlas import Atlas
    from softvox.segment.normalize import Template


_FORMS_APART_MM = 0.5
_TWO_PLACES = (
    "The qform and the sform place the scan up to {:.0f} mm apart. The fields go by the sform and ANTs may "
    "go by the qform. Before applying them, copy the sform over the qform: fslorient -copysform2qform."
)


def load_template() -> "Template":
    from softvox.io.template import read_template  # which a plain run need not import

    return read_template()


def human(result: TissueResult, option: str) -> BrainResult:
    if not isinstance(result, BrainResult):
        raise InputError(
            ("expected a human brain for ", Option(option), ", but found too little of one"),
            "leave that option out",
            parameter=option,
        )
    return result


def with_cortex(result: BrainResult, atlas: "Atlas | None") -> BrainResult:
    from softvox.cortex.find import find_cortex
    from softvox.cortex.quality import LIMITS

    cortex = find_cortex(result.segmentation, atlas.annotations if atlas else None)
    return replace(
        result,
        cortex=cortex,
        judgement=result.judgement.joined(weigh(cortex.metrics, LIMITS)),
        inputs=result.inputs + (atlas.paths if atlas else ()),
        options=result.options | {"cortex": True, "atlas": bool(atlas)},
    )


def with_template(result: BrainResult, file: ScanFile) -> BrainResult:
    from softvox.segment.normalize import normalize

    if (apart := file.grid.forms_apart_mm) > _FORMS_APART_MM:
        result.judgement.cautions.append(_TWO_PLACES.format(apart))
    normalization = normalize(result.segmentation, load_template(), file.scan.data.shape, file.scan.affine)
    return replace(result, normalization=normalization, options=result.options | {"template": True})


def segment_subject(
    files: ScanFiles,
    subject: Subject,
    excluded: NDArray | None,
    contrast: str | None,
    *,
    correct_bias: bool = True,
    keep_mass: bool = False,
) -> TissueResult:
    """Segment and judge what was found in `files.scan`."""
    file, given = files.scan, {name: bool(getattr(files, name)) for name in ("mask", "exclude", "flair")}
    options = {"contrast": contrast, **given, "template": False, "cortex": False, "atlas": False}
    flair = join_flair(files.flair.scan, with_anatomy(subject)) if files.flair else None

    def shared(tissues: Tissues) -> tuple:
        return contrast_stem(file.stem, tissues.model.contrast), file.grid, subject.window, tissues, options

    inputs = input_paths(*files)
    if not isinstance(subject, Brain):
        tissues = segment_by_intensity(subject, excluded, contrast, correct_bias)
        judgement = judge_unguided(tissues, file.lossy_error)
        return TissueResult(
            *shared(tissues), inputs=inputs, source=scan_fingerprint(file.scan), judgement=judgement
        )
    segmentation, source = side_by_side(
        lambda: segment_brain(subject, excluded, contrast, correct_bias, flair=flair, keep_mass=keep_mass),
        lambda: scan_fingerprint(file.scan),
    )
    judgement = judge_segmentation(
        segmentation, file.lossy_error, files.flair.lossy_error if files.flair else 0
    )
    return BrainResult(
        *shared(segmentation.tissues),
        segmentation=segmentation,
        flair_grid=files.flair.grid if files.flair else None,
        inputs=inputs,
        source=source,
        judgement=judgement,
    )
