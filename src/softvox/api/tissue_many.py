"""Segmenting many scans in one process, a few side by side."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from softvox.api.tissue import segment_tissue
from softvox.errors import InputError, as_flag
from softvox.io.atomic import check_outputs
from softvox.io.names import file_stem, named_contrast
from softvox.io.scan_folder import scans_in
from softvox.io.scans import holds_dicom
from softvox.segment.tissue.contrast import check_contrast
from softvox.threads import map_in_lanes

_MOST_AT_ONCE = 4  # each needs its memory, and more would only wait for the interpreter


class Segmented(NamedTuple):
    scan: Path
    report: Path | None = None
    verdict: str = ""
    reasons: Sequence[str] = ()
    cause: str = ""  # if it has no results


def list_scans(sources: Sequence[Path]) -> list[Path]:
    """A folder of scans stands for those, and one of DICOM files for itself."""
    paths = (source.expanduser() for source in sources)
    return list(dict.fromkeys(scan for path in paths for scan in scans_in(path) or [path]))


def _folders(scans: Sequence[Path], output: Path) -> list[Path]:
    """Files with one name keep their folders apart. A DICOM folder's name is often its patient's."""
    files = [scan for scan in scans if not holds_dicom(scan)]
    parents = {scan: Path(os.path.abspath(scan.parent)) for scan in files}  # noqa: PTH100
    is_flat = len({(file_stem(scan), named_contrast([scan])) for scan in files}) == len(files)
    common = "" if is_flat else os.path.commonpath(list(parents.values()))
    return [
        output / f"dicom-{number}"
        if scan not in parents
        else output / ("" if is_flat else parents[scan].relative_to(common))
        for number, scan in enumerate(scans, 1)
    ]


def segment_many(
    scans: Sequence[Path], output: Path, *, keep_failed: bool = False, force: bool = False, **options: Any
) -> Iterator[Segmented]:
    """Save each scan's results, and tell how it fared, in order. One that fails stops no other."""
    check_contrast(options.get("contrast"))
    check_outputs([output / "any"])
    claimed: dict[Path, Path] = {}

    def run(task: tuple[Path, Path]) -> Segmented:
        scan, folder = task
        try:
            result = segment_tissue(scan, keep_failed=True, check_output=None if force else folder, **options)
            if (rival := claimed.setdefault(folder / result.stem, scan)) != scan:
                raise InputError(f"its results would have the names of those of {rival}", "rename one")
            paths = result.save_unless_failed(folder, keep_failed=keep_failed, force=force)
        except InputError as error:
            return Segmented(scan, cause=error.worded(as_flag))
        except (OSError, MemoryError) as error:
            return Segmented(scan, cause=str(error) or "out of memory; give --threads 1")
        return Segmented(scan, paths["report.html"], result.verdict, result.reasons)

    return map_in_lanes(run, list(zip(scans, _folders(scans, output), strict=True)), _MOST_AT_ONCE)
