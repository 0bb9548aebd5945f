"""The change between two visits, from their files to a result that can save itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from softvox.api.brain_result import BrainResult
from softvox.api.judged import QUALITY, REPORT, Judged, failure_of, verdict_fields
from softvox.api.tissue import segment_tissue
from softvox.api.tissue_result import TissueResult
from softvox.change.compare import Comparison, compare
from softvox.change.lesion_verdict import judge_lesions
from softvox.change.lesions import KINDS, Lesion, LesionChange
from softvox.change.shift import Change
from softvox.change.verdict import judge_change
from softvox.errors import InputError, Option
from softvox.io.atomic import Content
from softvox.io.delimited import change_table, colors_table, new_lesions_table
from softvox.io.json_files import json_bytes
from softvox.io.names import CHANGE_FILES, change_ending
from softvox.io.outputs import fingerprint
from softvox.io.scans import ScanSource, read_scan
from softvox.segment.quality.verdict import Judgement
from softvox.space.resample import resample
from softvox.space.scan import LabelImage, Scan
from softvox.threads import side_by_side, thread_limit

_, TABLE, _, _NEW_IMAGE, _NEW_NAMES, _NEW_LESIONS = CHANGE_FILES
_WITHHELD = Change(np.nan, np.nan, np.nan)
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class ChangeResult(Judged):
    """Its dictionaries have "brain", "ventricles" and "hippocampus", and with FLAIRs "WMH".

    `verdict` is of the first three, and `lesion_verdict` of the lesions. What fails is NaN or None.
    """

    earlier: BrainResult = field(repr=False)
    later: BrainResult = field(repr=False)
    comparison: Comparison = field(repr=False)
    lesion_judgement: Judgement | None = field(repr=False)
    keep_failed: bool = True
    subject = "the comparison"

    @property
    def lesion_verdict(self) -> str | None:
        """None without FLAIRs."""
        return self.lesion_judgement.verdict if self.lesion_judgement else None

    @property
    def lesion_reasons(self) -> list[str]:
        return self.lesion_judgement.reasons if self.lesion_judgement else []

    @property
    def is_void(self) -> bool:
        return self.verdict == "fail" and self.lesion_verdict in ("fail", None)

    @property
    def _changes(self) -> dict[str, Change]:
        return {
            name: change
            if self._stands(self.lesion_verdict if name == "WMH" else self.verdict)
            else _WITHHELD
            for name, change in self.comparison.changes.items()
        }

    def _stands(self, verdict: str | None) -> bool:
        return self.keep_failed or verdict != "fail"

    @property
    def lesions(self) -> LesionChange | None:
        return self.comparison.lesions if self._stands(self.lesion_verdict) else None

    @property
    def percent(self) -> dict[str, float]:
        """Of the mean of the two volumes. A loss is negative."""
        return {name: change.percent for name, change in self._changes.items()}

    @property
    def uncertainty(self) -> dict[str, float]:
        """In points of `percent`: nine errors of ten are smaller."""
        return {name: change.uncertainty for name, change in self._changes.items()}

    @property
    def volumes(self) -> dict[str, tuple[float, float]]:
        """The earlier and the later milliliters, within what both scans show."""
        return {name: change[:2] for name, change in self._changes.items()}

    @property
    def new_lesions(self) -> list[Lesion] | None:
        """Each with its `kind` ("new" or "enlarged"), `volume_ml` and `place`. None without FLAIRs."""
        return self.lesions.found if self.lesions else None

    @cached_property
    def new_lesion_labels(self) -> NDArray | None:
        """On the later scan's grid: 1 for a new lesion, and 2 for what an old one has gained."""
        if not self.lesions:
            return None
        halfway, scan = self.comparison.overlay.halfway, self.later.tissues.subject.scan
        kinds = LabelImage(self.lesions.kinds, halfway.later_affine)
        return self.later.on_grid(resample(kinds, scan.data.shape, scan.affine))

    def failure(self, report: Path | None = None) -> InputError:
        if self.is_void or not self.lesion_judgement:
            return super().failure(report)
        if self.verdict == "fail":
            return failure_of("the atrophy, but not the lesions,", self.judgement, report)
        return failure_of("the search for new lesions", self.lesion_judgement, report)

    def report(self) -> bytes:
        from softvox.report.change import change_report

        has_sides = self.later.judgement.knows_sides
        return change_report(self.comparison, self.heading, self.judgement, self.lesion_judgement, has_sides)

    def quality_file(self) -> bytes:
        lesions = {"lesions": verdict_fields(self.lesion_judgement)} if self.lesion_judgement else {}
        return json_bytes({**verdict_fields(self.judgement), **lesions})

    def contents(self, output: Path) -> dict[str, Content]:
        files: dict[str, Content] = {REPORT: self.report, QUALITY: self.quality_file}
        files[TABLE] = change_table(self.volumes, self.percent, self.uncertainty)
        if self.new_lesions is not None:
            files[_NEW_IMAGE] = lambda: self.later.grid.encode(np.asarray(self.new_lesion_labels))
            files[_NEW_NAMES] = colors_table(KINDS)
            files[_NEW_LESIONS] = new_lesions_table(self.new_lesions)
        return files

    def possible_endings(self) -> Sequence[str]:
        return CHANGE_FILES

    def path(self, output: Path, ending: str) -> Path:
        return output / f"{self.later.stem}_{change_ending(ending)}"


def change_between(
    results: Sequence[TissueResult], scans: Sequence[Scan], label: str | None = None
) -> ChangeResult:
    """From the earlier and the later segmentation, and the whole scans that they are of."""
    earlier, later = results
    if not (isinstance(earlier, BrainResult) and isinstance(later, BrainResult)):
        raise InputError(
            "expected a human brain in both scans, but one shows too little of it",
            "give two whole scans of one head",
        )
    comparison = compare([earlier.segmentation, later.segmentation], scans)
    own = earlier.judgement, later.judgement
    return ChangeResult(
        earlier,
        later,
        comparison,
        judge_lesions(comparison.lesions, own) if comparison.lesions else None,
        inputs=earlier.inputs + later.inputs,
        source=fingerprint(earlier.source, later.source),
        judgement=judge_change(comparison, own),
        label=label or f"{earlier.label} → {later.label}",
    )


def _two(given: Sequence[Item] | None, parameter: str) -> Sequence[Item | None]:
    if given is not None and not (isinstance(given, tuple | list) and len(given) == 2 and None not in given):
        raise InputError(
            ("expected ", Option(parameter), " to be a pair: the earlier visit's, and the later one's"),
            parameter=parameter,
        )
    return given or (None, None)


def measure_change(
    earlier: ScanSource,
    later: ScanSource,
    *,
    flair: Sequence[ScanSource] | None = None,
    mask: Sequence[ScanSource] | None = None,
    series: Sequence[int | str] | None = None,
    flair_series: Sequence[int | str] | None = None,
    label: str | None = None,
    keep_failed: bool = False,
    threads: int | None = None,
) -> ChangeResult:
    """Measure how one person's brain, ventricles and hippocampus changed between two scans.

    Parameters
    ----------
    earlier, later : paths or nibabel images, of one protocol, and best with their skulls.
    flair : the two visits' FLAIRs, for new and enlarged lesions.
    mask : the two visits' brain masks, used instead of finding the brain.
    series, flair_series : the two visits' DICOM series, if their folders hold several.
    label : what the report calls the pair; by default, their folders and files.
    keep_failed : return figures whose verdict is "fail". Otherwise they are withheld, and if none is left
        it raises `InputError`.
    threads : how many to use; by default, every core that the job may use.

    Examples
    --------
    >>> result = measure_change("ses-1_T1w.nii.gz", "ses-2_T1w.nii.gz")
    >>> abs(result.percent["brain"]) < result.uncertainty["brain"]
    True
    >>> result.save("out")["change.tsv"].name
    'ses-2_T1w_change.tsv'
    """
    flairs, numbers = _two(flair, "flair"), _two(series, "series")
    flair_numbers, masks = _two(flair_series, "flair_series"), _two(mask, "mask")

    def segment(visit: int) -> tuple[TissueResult, Scan]:
        try:
            file = read_scan((earlier, later)[visit], numbers[visit])
            result = segment_tissue(
                file,
                flair=flairs[visit],
                mask=masks[visit],
                flair_series=flair_numbers[visit],
                keep_failed=True,
            )
        except InputError as error:
            cause = error.advising("check the file") if error.parameter == "mask" and not mask else error
            raise cause.about(("the earlier scan", "the later scan")[visit]) from error
        return result, file.scan

    with thread_limit(threads):
        visits = side_by_side(lambda: segment(0), lambda: segment(1))
        result = change_between([result for result, _ in visits], [scan for _, scan in visits], label)
    result.raise_if_failed(keep_failed)
    return replace(result, keep_failed=keep_failed)
