"""Tumor outlining, from a FLAIR to a result that can save itself."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from softvox.api.judged import QUALITY, REPORT, Judged, label_of
from softvox.api.result import ScanResult, check_scan_outputs, input_paths, scan_fingerprint
from softvox.io.atomic import Content
from softvox.io.delimited import volumes_table
from softvox.io.scans import ScanSource, check_second_series, read_mask, read_scan, read_second_scan
from softvox.report.tumor import tumor_report
from softvox.segment.brain.find import find_subject
from softvox.segment.brain.subject import Brain, taken_as_stated
from softvox.segment.quality.verdict import judge_flair, judge_unguided_flair
from softvox.segment.tumor.extent import check_method
from softvox.segment.tumor.outline import Tumor, find_tumor, find_tumor_unguided
from softvox.threads import thread_limit

_MARK = "label-tumor"
# A blurred FLAIR with a tumor can look like a DWI, so short of this the user's word stands, with a check.
_SURELY_DIFFUSION = 0.9


@dataclass(frozen=True, eq=False)
class TumorResult(ScanResult, Judged):
    """Its arrays lie on the FLAIR's grid, which `affine` places."""

    tumor: Tumor = field(repr=False)

    @cached_property
    def mask(self) -> NDArray:
        """The whole tumor, with its edema and core."""
        return self.on_grid(self.tumor.mask)

    @cached_property
    def membership(self) -> NDArray:
        """The soft map, from 0 to 1. The mask is where it exceeds a half."""
        return self.on_grid(self.tumor.soft)

    @property
    def volumes(self) -> dict[str, float]:
        """Milliliters of the tumor, and of the brain mask."""
        return self.tumor.volumes

    @property
    def found(self) -> bool:
        return bool(self.tumor.mask.any())

    @property
    def lesion_ml(self) -> float:
        """Of white-matter lesions, measured only where no tumor was found."""
        return self.tumor.lesion_ml

    def report(self) -> bytes:
        return tumor_report(self.tumor, self.heading, self.judgement)

    def path(self, output: Path, ending: str) -> Path:
        return super().path(output, f"{_MARK}_{ending}")

    def contents(self, output: Path) -> dict[str, Content]:
        return {ending: partial(maker, self) for ending, maker in _FILES.items()}


_FILES: dict[str, Callable[[TumorResult], bytes]] = {
    REPORT: TumorResult.report,
    QUALITY: TumorResult.quality_file,
    "probseg.nii.gz": lambda result: result.grid.encode(result.on_grid(result.tumor.soft)),
    "mask.nii.gz": lambda result: result.grid.encode(result.on_grid(result.tumor.mask.view(np.uint8))),
    "volumes.tsv": lambda result: volumes_table(result.volumes, result.tumor.brain.is_partial),
}


def segment_tumor(
    flair: ScanSource,
    t2: ScanSource | None = None,
    *,
    mask: ScanSource | None = None,
    series: int | str | None = None,
    t2_series: int | str | None = None,
    method: str = "dmga",
    label: str | None = None,
    keep_failed: bool = False,
    threads: int | None = None,
    check_output: str | os.PathLike[str] | None = None,
) -> TumorResult:
    """Outline the whole tumor on a FLAIR, with or without its skull. Research use only, not for diagnosis.

    Parameters
    ----------
    flair : a path or a nibabel image; the path may be a DICOM folder or zip. With no tumor, the mask is
        empty.
    t2 : a T2 of the same head, on any grid.
    mask : a brain mask for the FLAIR.
    series, t2_series : the DICOM series, if there are several: a number, or such text as "5.2" for an echo.
    method : "dmga", "fcm", "mpga" or "pso".
    label : what the report calls the scan; by default, its folder and file.
    keep_failed : return the result of a scan whose verdict is "fail", instead of raising `InputError`.
    threads : how many to use; by default, every core that the job may use.
    check_output : a folder. If `save` would refuse to write there, that is raised before the work.

    Examples
    --------
    >>> segment_tumor("flair.nii.gz", t2="t2.nii.gz").found
    True
    """
    check_method(method)
    check_second_series(t2, t2_series, "t2")
    with thread_limit(threads):
        file = read_scan(flair, series, "flair")
        given = None if mask is None else read_mask(mask, file)
        second = None if t2 is None else read_second_scan(t2, t2_series, "t2")
        if check_output is not None:
            check_scan_outputs(check_output, f"{file.stem}_{_MARK}", _FILES, file, second, given)
        brain = find_subject(file.scan, given.scan if given else None, any_subject=True)
        if given or (
            isinstance(brain, Brain) and brain.anatomy.appearance.not_structural < _SURELY_DIFFUSION
        ):
            brain = taken_as_stated(brain, "flair")
        t2_scan = second.scan if second else None
        if isinstance(brain, Brain):
            tumor, fit = find_tumor(brain, t2_scan, method)
            judgement = judge_flair(brain, fit, file.lossy_error)
        else:
            tumor = find_tumor_unguided(brain, t2_scan, method)
            judgement = judge_unguided_flair(brain, file.lossy_error)
    inputs, source = input_paths(file, second, given), scan_fingerprint(file.scan)
    result = TumorResult(
        file.stem,
        file.grid,
        brain.window,
        tumor,
        inputs=inputs,
        source=source,
        judgement=judgement,
        label=label or label_of(file),
    )
    result.raise_if_failed(keep_failed)
    return result
