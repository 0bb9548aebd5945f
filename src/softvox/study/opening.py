"""What both levels of a study begin with: its folders, its scans, and the checks on them."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from softvox.errors import InputError, Option
from softvox.io.atomic import check_outputs
from softvox.io.bids.dataset import DESCRIPTION, BidsScan, Listing, choose_scans, find_scans
from softvox.io.bids.derivatives import ScanResults, dataset_identity
from softvox.io.bids.record import Record
from softvox.segment.tissue.contrast import check_contrast
from softvox.study.task import failure
from softvox.threads import thread_map

Folder = str | os.PathLike[str]
_ABSOLUTE_FOLDER = re.compile(
    r"""(?<![^\s'"(])(?:(?:[A-Za-z]:)?/(?:[^/\s'"]+/)+"""
    r"""|(?:[A-Za-z]:|\\)\\+(?:[^\\/:;"]+\\+)*)"""  # on Windows, whose folders often hold spaces
)


@dataclass(frozen=True)
class Study:
    dataset: Path
    output: Path
    identity: str  # of the dataset

    def results(self, scan: BidsScan) -> ScanResults:
        return ScanResults(self.output, scan)

    def is_foreign(self, record: Record) -> bool:
        """Whether it was made for a dataset with another place or name, which may be this one, moved."""
        return record.provenance.dataset not in ("", self.identity)

    def check_is_own(self, scans: Sequence[BidsScan]) -> None:
        """Refuse an output in which another dataset's results bear the names of these scans."""

        def is_taken(scan: BidsScan) -> bool:
            record = self.results(scan).read_record()
            return (
                record is not None
                and self.is_foreign(record)
                and os.path.lexists(self.results(scan).path("dseg.nii.gz"))
                and not record.provenance.is_unchanged("scan", self.dataset / scan.name)
            )

        for scan, taken in zip(scans, thread_map(is_taken, scans), strict=True):
            if taken:
                raise InputError(
                    f"{self.results(scan).path('dseg.nii.gz')} is the result of another dataset's scan",
                    ("give each dataset its own output, or replace the results with ", Option("force", True)),
                    parameter="force",
                )

    def without_places(self, cause: str, masks: Path | None = None) -> str:
        """Causes travel with the results, so their paths start within the dataset or at a folder."""
        short = {folder: folder.name + os.sep for folder in (self.output, masks) if folder} | {
            self.dataset: ""
        }
        for folder in sorted(short, key=lambda folder: -len(folder.parts)):
            cause = cause.replace(f"{folder}{os.sep}", short[folder])
        return _ABSOLUTE_FOLDER.sub("", cause)


def open_study(
    bids_dir: Folder,
    out_dir: Folder,
    participants: Sequence[str],
    contrast: str | None,
    *,
    list_all: bool = False,
) -> tuple[Study, Listing, list[BidsScan]]:
    """With the images of those participants, or of all, and the scans among them that were asked for."""
    check_contrast(contrast)
    dataset, output = (Path(folder).expanduser().resolve() for folder in (bids_dir, out_dir))
    labels = [participants] if isinstance(participants, str) else participants
    listing = find_scans(dataset, () if list_all else labels)
    chosen = choose_scans(dataset, listing, labels, contrast)
    if output == dataset or (
        output.is_relative_to(dataset) and output.relative_to(dataset).parts[0].startswith("sub-")
    ):
        raise InputError(
            f"the output {output} is part of the input",
            f"choose another, such as {dataset / 'derivatives/softvox'}",
            parameter="out_dir",
        )
    check_outputs([output / DESCRIPTION])
    return Study(dataset, output, dataset_identity(dataset)), listing, chosen


def name_clashes(scans: Sequence[BidsScan]) -> dict[BidsScan, Record]:
    """The failures of scans whose results would overwrite each other's."""
    by_result = defaultdict(list)
    for scan in scans:
        by_result[scan.result("")].append(scan)
    return {
        scan: failure(
            f"expected one scan for the results named {scan.stem}, but there are "
            f"{' and '.join(Path(rival.name).name for rival in rivals)}; remove or rename one"
        )
        for rivals in by_result.values()
        for scan in rivals
        if len(rivals) > 1
    }
