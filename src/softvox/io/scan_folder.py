"""The scans that lie in a folder."""

import re
from pathlib import Path

from softvox.io.dicom import is_dicom

_SCAN = re.compile(r"(?!\.).*\.(nii|nii\.gz|hdr|mgh|mgz|mnc|svx)", re.IGNORECASE)
_DERIVED = re.compile(r"_(dseg|probseg|mask|xfm|volume|desc-preproc_[^_.]+|desc-aligned_FLAIR)\.nii\.gz$")


def scans_in(folder: Path) -> list[Path]:
    """Its own files, less results such as softvox's. Empty if it is no folder, or holds any DICOM."""
    if not folder.is_dir():
        return []
    found = sorted(
        path for path in folder.iterdir() if _SCAN.fullmatch(path.name) and not _DERIVED.search(path.name)
    )
    others = (path for path in folder.rglob("[!.]*") if path.is_file() and not _SCAN.fullmatch(path.name))
    return [] if not found or any(path.suffix != ".img" and is_dicom(path) for path in others) else found
