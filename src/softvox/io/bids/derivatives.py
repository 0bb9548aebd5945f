"""A study's output folder: its description, and the files of each scan and change."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from softvox import __version__
from softvox.errors import InputError
from softvox.io.atomic import publish, sweep
from softvox.io.bids.dataset import DESCRIPTION, BidsScan
from softvox.io.bids.record import Record, read_record
from softvox.io.bids.stamps import is_dropped
from softvox.io.json_files import json_bytes, read_json
from softvox.io.names import change_ending
from softvox.io.outputs import Outputs, file_fingerprint, fingerprint

RECORD = "status.json"
KEPT = "sourcedata/replaced"
THUMBNAIL = "thumbnail.jpg"
_IGNORED = (
    "*_volumes.tsv",
    "*_regions.tsv",
    "*_cortex.tsv",
    "*.surf.gii",
    "*.shape.gii",
    "*_labels.tsv",
    "*_freeview.txt",
    "*_itksnap.txt",
    "*_desc-modulated_volume.nii.gz",
    "*_lesions.tsv",
    "*_report.html",
    "*_quality.json",
    "*_change.tsv",
    "*_xfm.nii.gz",
    "*_xfm.txt",
    "*_space-FLAIR_*",
    "group_*",
    f"*_{RECORD}",
    f"*_{THUMBNAIL}",
)
_LEAD = "report.html"  # the first file of every run, by which its hidden record is found
_LONGEST_WRITE_SECONDS = 60


def read_description(output: Path) -> dict[str, Any] | None:
    """The description of softvox's derivatives, if begun. Any other dataset is refused."""
    if not (output / DESCRIPTION).is_file():
        return None
    with suppress(ValueError, LookupError, TypeError):
        description = json.loads((output / DESCRIPTION).read_bytes())
        if description["GeneratedBy"][0]["Name"] == "softvox":
            return description
    raise InputError(
        f"expected a new folder or one of softvox's, but {output / DESCRIPTION} describes another dataset",
        "choose another output, such as derivatives/softvox",
    )


def begin_derivatives(output: Path) -> None:
    """Make the folder a BIDS derivative dataset, keeping what its owner has added to the two files."""
    # Looked for first: a job beside this one writes the description before any image.
    image = next(output.glob("sub-*/**/*.nii*"), None)
    description = read_description(output)
    if image and description is None:
        raise InputError(
            f"expected a new folder or one of softvox's, but {output} holds {image.name} and no "
            f"{DESCRIPTION}",
            "choose another output, such as derivatives/softvox",
        )
    description = description or {
        "Name": "softvox tissue segmentation",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "softvox"}],
    }
    contents = {}
    if description["GeneratedBy"][0].get("Version") != __version__:
        description["GeneratedBy"][0]["Version"] = __version__
        contents[output / DESCRIPTION] = json_bytes(description)
    ignore = output / ".bidsignore"
    lines = ignore.read_bytes().splitlines() if ignore.is_file() else []
    if missing := [pattern.encode() for pattern in _IGNORED if pattern.encode() not in lines]:
        contents[ignore] = b"\n".join([*lines, *missing, b""])
    publish(contents)
    sweep(output, spare_seconds=_LONGEST_WRITE_SECONDS)  # a job beside this one may be writing there


def keep_copy(output: Path, path: Path) -> None:
    """Of a file that is about to be replaced, and may hold its user's edits."""
    copy = output / KEPT / f"{file_fingerprint(path)[:8]}_{path.name}"
    Outputs([copy], "", [path], force=True).write({copy: path.read_bytes()}, recorded=False)


def dataset_identity(dataset: Path) -> str:
    """A hash of its place and its name, since containers mount every dataset at one place."""
    name = read_json(dataset / DESCRIPTION).get("Name", "")
    return fingerprint(str(dataset), ascii(name))


def other_results(output: Path, scans: Iterable[BidsScan]) -> dict[str, Record]:
    """The finished results that belong to none of `scans`, by the start of their names."""
    known = {output / scan.result(RECORD) for scan in scans}
    paths = sorted(set(output.glob(f"sub-*/**/*_{RECORD}")) - known)
    records = {path: read_record(path) for path in paths if not path.name.endswith(change_ending(RECORD))}
    return {
        path.name.removesuffix(f"_{RECORD}"): record
        for path, record in records.items()
        if record and record.status == "done"
    }


@dataclass(frozen=True)
class ScanResults:
    """The files of one scan in the derivatives."""

    output: Path
    scan: BidsScan

    def path(self, ending: str) -> Path:
        return self.output / self.scan.result(ending)

    def read_record(self) -> Record | None:
        return read_record(self.path(RECORD))

    def write_record(self, record: Record) -> None:
        publish({self.path(RECORD): record.to_bytes()}, self.scan.stem)

    def outputs(self, endings: Iterable[str], inputs: Sequence[Path] = (), force: bool = False) -> Outputs:
        """Their source is the study, so a changed scan replaces its own results.

        The drafts bear the scan's name, so that `sweep` disturbs no other scan's writer.
        """
        return Outputs(
            [self.path(ending) for ending in endings], "bids", inputs, force, writer=self.scan.stem
        )

    def are_there(self, record: Record) -> bool:
        return all(os.path.lexists(self.path(ending)) for ending in record.sizes)

    def touched(self, record: Record) -> list[str]:
        """The endings of the results that may have changed since the record was written. Reads none."""
        recorded = self.path(RECORD).stat().st_mtime_ns
        found = {ending: self.path(ending).stat() for ending in record.sizes if self.path(ending).exists()}
        return [
            ending
            for ending, status in found.items()
            if max(status.st_mtime_ns, status.st_ctime_ns) > recorded
            or (status.st_size != record.sizes[ending] and ending not in record.edited)
        ]

    def edited(self, record: Record) -> list[str]:
        """The endings of the results that are not as they were written."""
        outputs, touched = self.outputs(record.sizes), self.touched(record)

        def is_edited(ending: str) -> bool:
            path, size = self.path(ending), record.sizes[ending]
            if ending not in touched or is_dropped(path, size):
                return ending in record.edited
            return path.stat().st_size != size or (outputs.has_record and bool(outputs.objection(path)))

        return list(filter(is_edited, record.sizes))

    def adopt(self, outputs: Outputs) -> None:
        """Where the hidden record is lacking, as in 0.1.0's results, take the sizes in the status for it."""
        if outputs.has_record or not (record := self.read_record()):
            return
        found = {path: path.stat() for path in map(self.path, record.sizes) if path.is_file()}
        own = [
            path
            for ending, size in record.sizes.items()
            if (path := self.path(ending)) in found
            and found[path].st_size == size
            and ending not in record.edited
        ]
        for path in own:
            if found[path].st_mtime_ns > self.path(RECORD).stat().st_mtime_ns:  # copied, or perhaps edited
                keep_copy(self.output, path)
        if own:
            outputs.adopt(own)

    def _recorded(self) -> Outputs:
        return self.outputs([_LEAD])

    def stale(self, record: Record) -> list[Path]:
        """An earlier run's files that lie beside this record's, since they were edited."""
        return self._recorded().stale(list(map(self.path, record.sizes)))

    def set_aside(self) -> None:
        """Move the earlier results out of the way, where the run that should replace them makes none."""
        for path in self._recorded().stale(()):
            if not self._recorded().objection(path):
                keep_copy(self.output, path)
        self._recorded().withdraw()

    def withdraw(self) -> list[Path]:
        """Remove the results and their status. Returns the files that stay, since they were edited."""
        self.adopt(self._recorded())
        kept = self._recorded().withdraw()
        self.path(RECORD).unlink(missing_ok=True)
        return kept

    def sweep(self) -> None:
        sweep(self.output / self.scan.folder, self.scan.stem)


class ChangeResults(ScanResults):
    """The files of a scan's change since the visit before."""

    def path(self, ending: str) -> Path:
        return super().path(change_ending(ending))
