"""One series of a DICOM folder, zip or multi-frame file, converted by dcm2niix."""

import json
import re
import shutil
import subprocess
import zipfile
import zlib
from pathlib import Path
from typing import Any

import dcm2niix

from softvox.errors import InputError, Option

MAX_ZIP_BYTES = 20 * 2**30
MAX_ZIP_FILES = 200_000
# dcm2niix writes an image after each of these, so only its words tell.
_INCOMPLETE = re.compile(
    r"Missing images|Interslice distance varies|Slice positions repeated|File not large enough", re.IGNORECASE
)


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


def _dcm2niix(source: Path, folder: Path, *options: str) -> subprocess.CompletedProcess[str]:
    """Its output stays here: it names files and folders, which often name the patient."""
    folder.mkdir(exist_ok=True)
    command = [
        dcm2niix.bin,
        "-g",
        "i",
        "-d",
        "9",
        "-z",
        "n",
        "-f",
        "%s",
        "-o",
        str(folder),
        *options,
        str(source),
    ]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )


def _sidecars(folder: Path) -> dict[Path, dict[str, Any]]:
    return {
        path: json.loads(path.read_text(errors="replace"), strict=False)
        for path in sorted(folder.glob("*.json"))
    }


def _choose(source: Path, scratch: Path, series: int | None) -> tuple[int, list[str]]:
    """The number of the series to convert, and the checksums by which dcm2niix selects it."""
    listing = _dcm2niix(source, scratch / "list", "-n", "-1").stdout
    found: dict[int, list[str]] = {}
    for checksum, number in re.findall(r"^\s*(\d+)\t.*[/\\](\d+)[^/\\\n]*$", listing, re.MULTILINE):
        found.setdefault(int(number), []).append(checksum)
    if not found and _INCOMPLETE.search(listing):
        raise InputError(
            "expected whole DICOM files, but one is cut off or damaged", "export the series again"
        )
    if not found:
        raise InputError(
            "expected DICOM images in the folder or zip, but found none", "give a series or a NIfTI file"
        )
    if series is None and len(found) == 1:
        (series,) = found
    if series is None or series not in found:
        _dcm2niix(source, scratch / "list", "-b", "o")
        names = {
            sidecar.get("SeriesNumber"): sidecar.get("SeriesDescription")
            for sidecar in _sidecars(scratch / "list").values()
        }
        choices = ", ".join(f"{number} {names.get(number) or ''!r}" for number in sorted(found))
        wanted = "one series" if series is None else f"series {series}"
        raise InputError(
            f"expected {wanted}, but found {choices}",
            ("choose one with ", Option("series")),
            parameter="series",
        )
    return series, sorted(set(found[series]))


def convert_series(path: Path, scratch: Path, series: int | None) -> tuple[Path, int]:
    """A NIfTI file in the empty folder `scratch`, and its series number."""
    source = path.absolute()
    if not path.is_dir():
        source = scratch / "dicom"
        source.mkdir()
        if path.suffix.lower() == ".zip":
            _unzip(path, source)
        else:
            shutil.copyfile(path, source / "0.dcm")
    series, checksums = _choose(source, scratch, series)
    if len(checksums) > 1:
        raise InputError(
            f"expected one series {series}, but {len(checksums)} share that number",
            "give the folder of one",
            parameter="series",
        )
    run = _dcm2niix(source, scratch / "nifti", "-n", checksums[0])
    sidecars = _sidecars(scratch / "nifti")
    if run.returncode or not sidecars or _INCOMPLETE.search(run.stdout):
        raise InputError(
            f"expected a whole volume, but series {series} has missing or damaged slices", "export it again"
        )
    magnitudes = [path for path in sidecars if not re.search("_(ph|real|imaginary)", path.stem)] or list(
        sidecars
    )
    if len(magnitudes) > 1:
        raise InputError(
            f"expected one volume, but series {series} holds {len(magnitudes)}", "give one as a NIfTI file"
        )
    modality = sidecars[magnitudes[0]].get("Modality", "MR")
    if modality != "MR":
        raise InputError(
            f"expected an MR image, but series {series} is a {modality!r}",
            "choose another",
            parameter="series",
        )
    return magnitudes[0].with_suffix(".nii"), series
