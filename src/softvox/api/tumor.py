"""Tumor outlining, from a FLAIR to a result that can save itself."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from softvox.api.result import ScanResult
from softvox.errors import InputError, Option
from softvox.io.atomic import Content
from softvox.io.delimited import volumes_table
from softvox.io.scans import ScanFile, ScanSource, read_mask, read_scan
from softvox.io.template import load_template
from softvox.report.tumor import tumor_report
from softvox.segment.brain.find import find_brain
from softvox.segment.tumor.extent import check_method
from softvox.segment.tumor.outline import Tumor, outline_tumor
from softvox.segment.tumor.survey import survey_brain
from softvox.threads import thread_limit


@dataclass(frozen=True, eq=False)
class TumorResult(ScanResult):
    """Its arrays lie on the FLAIR's grid, which `affine` places."""

    tumor: Tumor = field(repr=False)

    @cached_property
    def mask(self) -> NDArray:
        """The whole tumor, with its edema and core."""
        return self._on_grid(self.tumor.mask)

    @cached_property
    def membership(self) -> NDArray:
        """The soft map, from 0 to 1. The mask is where it exceeds a half."""
        return self._on_grid(self.tumor.soft)

    @property
    def volumes(self) -> dict[str, float]:
        """Milliliters of the tumor, and of the brain mask."""
        return self.tumor.volumes

    @property
    def found(self) -> bool:
        return bool(self.tumor.mask.any())

    @property
    def warnings(self) -> list[str]:
        if self.tumor.brain.is_partial:
            return ["The field of view cuts off the brain, so a tumor may be missed or its volume partial."]
        return []

    def path(self, output: Path, ending: str) -> Path:
        return super().path(output, f"label-tumor_{ending}")

    def contents(self, output: Path) -> dict[str, Content]:
        return {
            "report.html": lambda: tumor_report(self.tumor, self.stem, self.warnings),
            "probseg.nii.gz": lambda: self.grid.encode(self._on_grid(self.tumor.soft)),
            "mask.nii.gz": lambda: self.grid.encode(self._on_grid(self.tumor.mask.view(np.uint8))),
            "volumes.tsv": lambda: volumes_table(self.volumes, self.tumor.brain.is_partial),
        }


def _read_t2(source: ScanSource, series: int | None) -> ScanFile:
    try:
        return read_scan(source, series)
    except InputError as error:
        raise error.renamed(series="t2_series") from error


def segment_tumor(
    flair: ScanSource,
    t2: ScanSource | None = None,
    *,
    mask: ScanSource | None = None,
    series: int | None = None,
    t2_series: int | None = None,
    method: str = "dmga",
    threads: int | None = None,
) -> TumorResult:
    """Outline the whole tumor on a FLAIR, with or without its skull. Research use only, not for diagnosis.

    Parameters
    ----------
    flair : a path or a nibabel image; the path may be a DICOM folder or zip. With no tumor, the mask is
        empty.
    t2 : a T2 of the same head, on any grid.
    mask : a brain mask for the FLAIR.
    series, t2_series : the DICOM series numbers, if there are several.
    method : "dmga", "fcm", "mpga" or "pso".
    threads : how many to use; by default, every core that the job may use.

    Examples
    --------
    >>> segment_tumor("flair.nii.gz", t2="t2.nii.gz").found
    True
    """
    check_method(method)
    if t2 is None and t2_series is not None:
        raise InputError(
            (Option("t2_series"), " chooses within the DICOM folder or zip of ", Option("t2")),
            "give that too",
            parameter="t2",
        )
    with thread_limit(threads):
        file, given = read_scan(flair, series), None if mask is None else read_mask(mask)
        second = None if t2 is None else _read_t2(t2, t2_series)
        brain = find_brain(file.scan, load_template, given.scan if given else None, "flair")
        tumor = outline_tumor(survey_brain(brain, second.scan if second else None), method)
    inputs = tuple(path for source in (file, second, given) if source for path in source.paths)
    return TumorResult(file.stem, file.grid, brain.window, tumor, inputs=inputs)
