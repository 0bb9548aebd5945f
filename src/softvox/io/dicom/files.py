"""Which files of a DICOM folder or zip belong to which series."""

import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

from softvox.errors import InputError
from softvox.io.dicom.converter import Cause, run_dcm2niix

MAX_ZIP_BYTES = 20 * 2**30
MAX_ZIP_FILES = 200_000
# What dcm2niix -v 1 says of each file.
_ENTRY = re.compile(
    r"^DICOM file: (?P<path>[^\r\n]*)\r?\n(?: .*\n)*? acq .* ser (?P<series>-?\d+) "
    r"dim (?P<width>\d+)x(?P<height>\d+)x.* valid (?P<valid>\d)",
    re.MULTILINE,
)


class ImageFile(NamedTuple):
    path: Path
    size: tuple[int, int]
    is_readable: bool


class Inventory(NamedTuple):
    series: dict[int, list[ImageFile]]
    unplaced: Cause | None  # why there are files of which not even the series is known


def as_folder(path: Path, scratch: Path) -> Path:
    """The folder itself, a DICOMDIR's, or one in `scratch` that holds a zip's members or a single file."""
    if path.is_dir():
        return path.absolute()
    if path.name.upper() == "DICOMDIR":
        return path.absolute().parent
    folder = scratch / "given"
    folder.mkdir()
    if path.suffix.lower() == ".zip":
        _unzip(path, folder)
    else:
        shutil.copyfile(path, folder / "0.dcm")
    return folder


def take_inventory(folder: Path, scratch: Path) -> Inventory:
    run = run_dcm2niix(folder, scratch / "inventory", "-v", "1", "-n", "-1")
    series: dict[int, list[ImageFile]] = {}
    for entry in _ENTRY.finditer(run.out):
        size = int(entry["width"]), int(entry["height"])
        if min(size) > 1:  # reports and the scanner's notes have no pixels
            file = ImageFile(folder / entry["path"], size, entry["valid"] == "1")
            series.setdefault(max(int(entry["series"]), 0), []).append(file)
    is_unplaced = not series or "Unsupported transfer syntax" in run.out + run.errors
    return Inventory(series, run.cause if is_unplaced else None)


def set_apart(files: list[ImageFile], folder: Path) -> Path:
    """Copy the files under plain numbers, so that all that dcm2niix says is about them and names nobody."""
    folder.mkdir()
    for number, file in enumerate(files):
        shutil.copyfile(file.path, folder / f"{number}.dcm")
    return folder


def _unzip(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            if size > MAX_ZIP_BYTES or len(members) > MAX_ZIP_FILES:
                raise InputError(
                    f"expected at most {MAX_ZIP_BYTES >> 30} GiB and {MAX_ZIP_FILES:,} files, but "
                    f"the zip holds {size >> 30} GiB in {len(members):,}",
                    "give the series unzipped",
                )
            for number, member in enumerate(members):
                with archive.open(member) as source, (folder / f"{number}.dcm").open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"cannot read {path}: the zip is damaged or encrypted", "unzip it and give the folder"
        ) from error
