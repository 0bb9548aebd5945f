"""Tissue segmentation, from a file to a result that can save itself."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import NDArray

from softvox.anatomy.engine.weights import read_networks
from softvox.api.brain_result import BrainResult
from softvox.api.judged import label_of
from softvox.api.result import check_scan_outputs, input_paths, scan_fingerprint
from softvox.api.tissue_result import TissueResult
from softvox.errors import InputError, Option
from softvox.io.names import NORMS_ENDING, contrast_stem, named_contrast, segment_endings
from softvox.io.scans import ScanFile, ScanSource, check_second_series, read_mask, read_scan, read_second_scan
from softvox.segment.brain.find import find_subject
from softvox.segment.brain.subject import Brain, Subject, taken_as_stated
from softvox.segment.lesions.flair import join_flair, with_anatomy
from softvox.segment.quality.verdict import judge_segmentation, judge_unguided, weigh
from softvox.segment.stages import segment_brain, segment_by_intensity
from softvox.segment.tissue.contrast import check_contrast
from softvox.segment.tissue.tissues import Tissues
from softvox.space.resample import resample
from softvox.threads import side_by_side, thread_count, thread_limit

if TYPE_CHECKING:
    from softvox.io.atlas import Atlas
    from softvox.segment.normalize import Template


_FORMS_APART_MM = 0.5
_TWO_PLACES = (
    "The qform and the sform place the scan up to {:.0f} mm apart. The fields go by the sform and ANTs may "
    "go by the qform. Before applying them, copy the sform over the qform: fslorient -copysform2qform."
)


class ScanFiles(NamedTuple):
    scan: ScanFile
    mask: ScanFile | None = None
    exclude: ScanFile | None = None
    flair: ScanFile | None = None


def _read_template() -> "Template":
    from softvox.io.template import read_template  # with kernels that a plain run need not set up

    return read_template()


def _human(result: TissueResult, option: str) -> BrainResult:
    if not isinstance(result, BrainResult):
        raise InputError(
            ("expected a human brain for ", Option(option), ", but found too little of one"),
            "leave that option out",
            parameter=option,
        )
    return result


def _read_atlas(pair: Sequence[str | os.PathLike[str]]) -> "Atlas":
    from softvox.io.atlas import read_atlas

    return read_atlas(pair)


def _with_cortex(result: BrainResult, atlas: "Atlas | None") -> BrainResult:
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


def _with_template(result: BrainResult, file: ScanFile) -> BrainResult:
    from softvox.segment.normalize import normalize

    if (apart := file.grid.forms_apart_mm) > _FORMS_APART_MM:
        result.judgement.cautions.append(_TWO_PLACES.format(apart))
    normalization = normalize(result.segmentation, _read_template(), file.scan.data.shape, file.scan.affine)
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


def segment_tissue(
    scan: ScanSource | ScanFile,
    *,
    flair: ScanSource | ScanFile | None = None,
    mask: ScanSource | None = None,
    exclude: ScanSource | None = None,
    contrast: str | None = None,
    series: int | str | None = None,
    flair_series: int | str | None = None,
    template: bool = False,
    cortex: bool = False,
    atlas: Sequence[str | os.PathLike[str]] | None = None,
    age: float | str | None = None,
    sex: str | None = None,
    reference: str | os.PathLike[str] | None = None,
    label: str | None = None,
    keep_failed: bool = False,
    threads: int | None = None,
    check_output: str | os.PathLike[str] | None = None,
) -> TissueResult:
    """Segment a T1, T2, PD or FLAIR scan, with or without its skull, into tissues and regions.

    Parameters
    ----------
    scan : a path or a nibabel image; the path may be a DICOM folder or zip.
    flair : a FLAIR of the same head, on any grid, which draws the white-matter lesions.
    mask : a brain mask, used instead of finding the brain. An animal or a phantom needs one.
    exclude : a lesion mask, left out of every fit and volume.
    contrast : "t1", "t2", "pd" or "flair"; recognized unless given.
    series, flair_series : the DICOM series, if there are several: a number, or "5.2" for an echo.
    template : also fit the MNI152 template, for the scan and its modulated tissues in that space.
    cortex : also find the white and pial surfaces, and measure each parcel's thickness, area and volume.
    atlas : the left and the right file of another fsaverage atlas to measure. It implies `cortex`.
    age : in years. With it, each region gets a centile for that age and its head size.
    sex : "f" or "m", for the centiles. Without it, they are for midway between the sexes.
    reference : a study's group_reference.json, whose norms replace the bundled ones.
    label : what the report calls the scan; by default, its folder and file.
    keep_failed : return the result of a scan whose verdict is "fail", instead of raising `InputError`.
    threads : how many to use; by default, every core that the job may use.
    check_output : a folder. If `save` would refuse to write there, that is raised before the work.

    Examples
    --------
    >>> result = segment_tissue("T1w.nii.gz")
    >>> result.contrast, list(result.fractions)
    ('t1', ['GM', 'WM', 'CSF'])
    >>> result.save("out")["report.html"].name
    'T1w_report.html'
    """
    check_contrast(contrast)
    check_second_series(flair, flair_series, "flair")
    parcels = None if atlas is None else _read_atlas(atlas)
    request = None
    if (age, sex, reference) != (None, None, None):
        from softvox.api.norms import read_request, with_norms

        request = read_request(age, sex, reference)

    def read() -> tuple[ScanFiles, NDArray | None, Subject]:
        file = read_scan(scan, series, contrast)
        given, lesion = (None if source is None else read_mask(source, file) for source in (mask, exclude))
        second = None if flair is None else read_second_scan(flair, flair_series, "flair")
        files = ScanFiles(file, given, lesion, second)
        # The files' names depend on the contrast, so where nothing states it the check is left to `save`.
        if check_output is not None and (stated := contrast or named_contrast(file.paths)):
            endings = segment_endings(
                stated, template=template, cortex=cortex, atlas=bool(parcels), flair=bool(second)
            )
            endings += [NORMS_ENDING] if request else []
            check_scan_outputs(check_output, contrast_stem(file.stem, stated), endings, *files)
        excluded = (
            resample(files.exclude.scan, file.scan.data.shape, file.scan.affine) if files.exclude else None
        )
        subject = find_subject(file.scan, files.mask.scan if files.mask else None, excluded)
        return files, excluded, taken_as_stated(subject, contrast) if files.mask else subject

    def prepare() -> None:
        read_networks()
        if template:
            _read_template()
        if cortex:
            import_module("softvox.cortex.find")
        if thread_count() > 1:  # a report is usually wanted, and a core is idle
            from softvox.report.tissue import prepare_report

            prepare_report()

    with thread_limit(threads):
        found, _ = side_by_side(read, prepare)
        files, excluded, subject = found
        excluded = None if excluded is None else subject.window.take(excluded)
        if files.exclude and excluded is not None and files.exclude.scan.data.any() and not excluded.any():
            raise InputError(
                ("expected ", Option("exclude"), " to lie in the brain, but it is outside"),
                "give a mask in this scan's space",
                parameter="exclude",
            )
        result = replace(
            segment_subject(files, subject, excluded, contrast), label=label or label_of(files.scan)
        )
        if template:
            result = _with_template(_human(result, "template"), files.scan)
        if cortex or parcels:
            result = _with_cortex(_human(result, "cortex"), parcels)
        if request:
            result = with_norms(_human(result, "age"), request, files.scan.paths)
    result.raise_if_failed(keep_failed)
    return result
