"""The one way in for scans and masks, whatever their format."""

import logging
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from nibabel.spatialimages import SpatialImage

from softvox.errors import InputError, Option
from softvox.io.dicom import is_dicom
from softvox.io.names import file_stem
from softvox.io.nifti import Grid, load_image, to_scan
from softvox.space.scan import LabelImage, Scan

ScanSource: TypeAlias = str | os.PathLike[str] | SpatialImage
_Image = TypeVar("_Image", bound=Scan, covariant=True)


@dataclass(frozen=True, eq=False)
class ScanFile(Generic[_Image]):
    scan: _Image
    grid: Grid
    stem: str
    paths: tuple[Path, ...]  # the files that it came from, which no output may replace


def _from_image(image: SpatialImage, path: Path | None) -> ScanFile[Scan]:
    paths = [Path(holder.filename) for holder in image.file_map.values() if holder.filename]
    paths = [path, *paths] if path else paths
    scan = to_scan(image, paths[0] if paths else "the image")
    return ScanFile(scan, Grid.of(image), file_stem(paths[0]) if paths else "scan", tuple(paths))


def _holds_dicom(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() in (".zip", ".dcm", ".ima"):
        return True
    # The voxels of an .img start at its first byte, and can look like anything.
    return path.suffix.lower() != ".img" and os.access(path, os.R_OK) and is_dicom(path)


def _from_dicom(path: Path, series: int | str | None, contrast: str | None) -> ScanFile[Scan]:
    from softvox.io.dicom.series import convert_series

    with tempfile.TemporaryDirectory(prefix="softvox-") as scratch:
        converted, stem = convert_series(path, Path(scratch), series, contrast)
        image = load_image(converted)
        scan = to_scan(image, stem.replace("-", " ").replace("_", ", "))
    if path.is_file() and min(scan.data.shape) == 1 and is_dicom(path):
        logging.getLogger("softvox").warning("This DICOM file is one slice; give its folder for the series.")
    return ScanFile(scan, Grid.of(image), stem, (path,))


def read_scan(
    source: ScanSource, series: int | str | None = None, contrast: str | None = None
) -> ScanFile[Scan]:
    """Read a nibabel image, a file that nibabel opens, a `.svx`, or one DICOM series.

    `series` is a number, or such as "5.2" for an echo. Else the expected `contrast` chooses among echoes.
    """
    if isinstance(source, SpatialImage):
        return _from_image(source, None)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected a path or a nibabel image, got {type(source).__name__}")
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"expected a scan at {path}, but there is no such file or folder")
    if _holds_dicom(path):
        return _from_dicom(path, series, contrast)
    if series is not None:
        raise InputError(
            (Option("series"), f" chooses within a DICOM folder or zip, but {path} is one scan"),
            "leave it out",
            parameter="series",
        )
    if path.suffix.lower() == ".svx":
        from softvox.io.svx import load_svx_image

        return _from_image(load_svx_image(path), path)
    return _from_image(load_image(path), path)


def read_mask(source: ScanSource) -> ScanFile[LabelImage]:
    """A mask of booleans: every label of a label map, or the upper half of a probability map."""
    file = read_scan(source)
    data = file.scan.data
    mask = data > min(0.5, float(np.max(data, initial=0, where=np.isfinite(data))) / 2)
    return ScanFile(LabelImage(mask, file.scan.affine), file.grid, file.stem, file.paths)
