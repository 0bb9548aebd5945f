"""The scan that recon-all would read."""

import tempfile
from pathlib import Path

from softvox.errors import InputError
from softvox.io.nifti import load_image
from softvox.io.scans import ScanSource, holds_dicom


def imported_scan(folder: Path) -> Path:
    """Where recon-all looks when it is given none."""
    found = sorted(folder.glob("mri/orig/[0-9][0-9][0-9].mgz"))
    if len(found) != 1:
        raise InputError(
            f"expected a scan, or one such as 001.mgz in {folder / 'mri/orig'}, but found {len(found)}",
            "give one with -i",
            parameter="scan",
        )
    return found[0]


def _holds_many(path: Path) -> bool:
    return path.name.upper() == "DICOMDIR" or path.suffix.lower() == ".zip"


def whole_series(scan: ScanSource, series: int | str | None) -> tuple[ScanSource, int | str | None]:
    """recon-all is given one DICOM slice, and reads the rest of its series from that folder."""
    path = Path(scan).expanduser() if isinstance(scan, str | Path) else Path()
    if series is not None or not path.is_file() or _holds_many(path) or not holds_dicom(path):
        return scan, series
    from softvox.io.dicom.series import convert_series

    with tempfile.TemporaryDirectory(prefix="softvox-") as scratch:
        converted, stem = convert_series(path, Path(scratch))
        is_slice = min((*load_image(converted).shape, 1)[:3]) == 1
    return (path.parent, stem.removeprefix("series-").replace("_echo-", ".")) if is_slice else (scan, series)
