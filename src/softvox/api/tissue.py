"""Tissue segmentation, from a file to a result that can save itself."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from softvox.anatomy.engine.weights import read_networks
from softvox.api.result import check_scan_outputs
from softvox.errors import InputError, Option
from softvox.io.names import NORMS_ENDING, contrast_stem, named_contrast, segment_endings
from softvox.io.scans import (
    ScanFile,
    ScanFiles,
    ScanSource,
    check_second_series,
    read_mask,
    read_scan,
    read_second_scan,
)
from softvox.segment.brain.find import find_subject
from softvox.segment.brain.subject import Subject, taken_as_stated
from softvox.segment.tissue.contrast import check_contrast
from softvox.space.resample import resample
from softvox.threads import side_by_side, thread_count, thread_limit

if TYPE_CHECKING:
    from softvox.api.tissue_result import TissueResult
    from softvox.io.atlas import Atlas


def _read_atlas(pair: Sequence[str | os.PathLike[str]]) -> "Atlas":
    from softvox.io.atlas import read_atlas

    return read_atlas(pair)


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
) -> "TissueResult":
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
        """While the scan is read and the brain is sought, a core is idle."""
        read_networks()
        from softvox.api import tissue_steps as steps

        if template:
            steps.load_template()
        if cortex:
            import_module("softvox.cortex.find")
        if thread_count() > 1:  # a report is usually wanted
            from softvox.report.tissue import prepare_report

            prepare_report()

    with thread_limit(threads):
        found, _ = side_by_side(read, prepare)
        from softvox.api import tissue_steps as steps
        from softvox.api.judged import label_of

        files, excluded, subject = found
        excluded = None if excluded is None else subject.window.take(excluded)
        if files.exclude and excluded is not None and files.exclude.scan.data.any() and not excluded.any():
            raise InputError(
                ("expected ", Option("exclude"), " to lie in the brain, but it is outside"),
                "give a mask in this scan's space",
                parameter="exclude",
            )
        result = steps.segment_subject(files, subject, excluded, contrast)
        result = replace(result, label=label or label_of(files.scan))
        if template:
            result = steps.with_template(steps.human(result, "template"), files.scan)
        if cortex or parcels:
            result = steps.with_cortex(steps.human(result, "cortex"), parcels)
        if request:
            result = with_norms(steps.human(result, "age"), request, files.scan.paths)
    result.raise_if_failed(keep_failed)
    return result
