"""A stand-in for FreeSurfer's recon-all: `segment_tissue` with the cortex, saved as a subject's folder."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from softvox.api.brain_result import BrainResult
from softvox.api.judged import QUALITY, REPORT, Judged
from softvox.api.result import input_paths, scan_fingerprint
from softvox.api.tissue import segment_tissue
from softvox.cortex.find import Cortex
from softvox.errors import InputError
from softvox.io.atomic import Content
from softvox.io.freesurfer.folder import SubjectOutputs, subject_folder
from softvox.io.freesurfer.formats import MAKER
from softvox.io.freesurfer.given import imported_scan, whole_series
from softvox.io.freesurfer.subject import subject_files
from softvox.io.json_files import json_bytes
from softvox.io.outputs import Outputs
from softvox.io.scans import ScanFile, ScanSource, check_second_series, read_scan, read_second_scan
from softvox.space.scan import Scan
from softvox.threads import thread_limit


@dataclass(frozen=True, eq=False)
class SubjectResult(Judged):
    """It is saved into a subject's folder, whose name is the subject's."""

    folder: Path  # where `recon_all` wrote it
    segmented: BrainResult = field(repr=False)
    cortex: Cortex = field(repr=False)
    scan: Scan = field(repr=False)

    def report(self) -> bytes:
        return self.segmented.report()

    def quality_file(self) -> bytes:
        return json_bytes(json.loads(super().quality_file()) | {"made_by": MAKER})

    def contents(self, output: Path) -> dict[str, Content]:
        files = subject_files(self.scan, self.segmented.segmentation, self.cortex, output.absolute().name)
        return self.verdict_files | files

    def path(self, output: Path, ending: str) -> Path:
        return output / ending

    def _outputs(self, paths: Sequence[Path], force: bool) -> Outputs:
        return SubjectOutputs(paths, self.source, self.inputs, force)


def _segmented(file: ScanFile, flair: ScanFile | None) -> BrainResult:
    try:
        found = segment_tissue(file, flair=flair, cortex=True, keep_failed=True)
    except InputError as error:
        if error.parameter not in ("cortex", "mask"):  # which this command does not have
            raise
        problem = error.advising("").worded(lambda _: "recon-all")
        raise InputError(problem, "give a human T1 as DICOM or NIfTI", parameter="scan") from error
    return cast(BrainResult, found)


def recon_all(
    scan: ScanSource | None,
    subject: str,
    subjects_dir: str | os.PathLike[str] | None = None,
    *,
    flair: ScanSource | None = None,
    series: int | str | None = None,
    flair_series: int | str | None = None,
    keep_failed: bool = False,
    force: bool = False,
    threads: int | None = None,
) -> SubjectResult:
    """Write a FreeSurfer subject's folder. The result's `segmented` is that of `segment_tissue`.

    Parameters
    ----------
    scan : a T1, as for `segment_tissue`; or None for the subject's `mri/orig/001.mgz`.
    subject : the name of the folder.
    subjects_dir : where that goes; by default, `SUBJECTS_DIR`.
    flair : a FLAIR of the same head, which draws the white-matter lesions.
    series, flair_series : the DICOM series, if there are several.
    keep_failed : write a scan whose verdict is "fail", instead of only its report before an `InputError`.
    force : write over another scan's or FreeSurfer's own subject, whose files are moved to `replaced/`.
    threads : how many to use; by default, every core that the job may use.

    Examples
    --------
    >>> result = recon_all("T1w.nii.gz", "bert", "subjects")
    >>> sorted(path.name for path in (result.folder / "stats").iterdir())
    ['aseg.stats', 'lh.aparc.stats', 'rh.aparc.stats']
    """
    check_second_series(flair, flair_series, "flair")
    folder = subject_folder(subject, subjects_dir)
    with thread_limit(threads):
        file = read_scan(*whole_series(imported_scan(folder) if scan is None else scan, series))
        second = None if flair is None else read_second_scan(*whole_series(flair, flair_series), "flair")
        source = scan_fingerprint(file.scan) if folder.exists() else ""
        SubjectOutputs([folder / REPORT, folder / QUALITY], source, input_paths(file, second), force).check()
        found = _segmented(file, second)
        result = SubjectResult(
            folder,
            replace(found, stem=folder.name, label=folder.name),
            cast(Cortex, found.cortex),
            file.scan,
            inputs=found.inputs,
            source=found.source,
            judgement=found.judgement,
        )
        result.save_unless_failed(folder, keep_failed=keep_failed, force=force)
    return result
