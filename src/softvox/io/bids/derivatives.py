"""A study's output folder: its description, and a record of how each scan fared."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from softvox import __version__
from softvox.errors import InputError
from softvox.io.atomic import Content, publish, sweep
from softvox.io.bids.dataset import BidsScan

DESCRIPTION = "dataset_description.json"
RECORD = "status.json"
THUMBNAIL = "thumbnail.jpg"
_IGNORED = ("*_volumes.tsv", "*_report.html", f"*_{RECORD}", f"*_{THUMBNAIL}")
_RECORD_FORMAT = 1
_LONGEST_WRITE_SECONDS = 60


def _json_bytes(content: object) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()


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
        contents[output / DESCRIPTION] = _json_bytes(description)
    ignore = output / ".bidsignore"
    lines = ignore.read_bytes().splitlines() if ignore.is_file() else []
    if missing := [pattern.encode() for pattern in _IGNORED if pattern.encode() not in lines]:
        contents[ignore] = b"\n".join([*lines, *missing, b""])
    publish(contents)
    sweep(output, spare_seconds=_LONGEST_WRITE_SECONDS)  # a job beside this one may be writing there


def stamp(path: Path) -> list[int]:
    """Changes whenever the file's content may have, and costs no reading."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Record:
    """`status` is "done", "refused" (the same input would be again) or "failed" (worth another try)."""

    status: str
    cause: str = ""
    options: dict[str, str] = field(default_factory=dict)
    stamps: dict[str, list[int]] = field(default_factory=dict)  # of the "scan" and any "mask"
    digests: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)  # of the results, by their endings
    volumes: dict[str, float] = field(default_factory=dict)
    quality: dict[str, float] = field(default_factory=dict)
    mask_source: str = ""
    is_partial: bool = False
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ScanResults:
    """The files of one scan in the derivatives."""

    output: Path
    scan: BidsScan

    def path(self, ending: str) -> Path:
        return self.output / self.scan.result(ending)

    def read_record(self) -> Record | None:
        try:
            content = json.loads(self.path(RECORD).read_bytes())
            return Record(**content["record"]) if content["format"] == _RECORD_FORMAT else None
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def are_whole(self, record: Record) -> bool:
        try:
            return all(self.path(ending).stat().st_size == size for ending, size in record.sizes.items())
        except OSError:
            return False

    def publish(self, contents: Mapping[str, Content], inputs: Iterable[Path] = ()) -> dict[str, int]:
        """Write the files with these endings, and give their sizes.

        The drafts bear the scan's name, so that `sweep` disturbs no other scan's writer.
        """
        publish({self.path(ending): content for ending, content in contents.items()}, self.scan.stem)
        return {ending: self.path(ending).stat().st_size for ending in contents}

    def write_record(self, record: Record) -> None:
        self.publish({RECORD: _json_bytes({"format": _RECORD_FORMAT, "record": asdict(record)})})

    def sweep(self) -> None:
        sweep(self.output / self.scan.folder, self.scan.stem)
