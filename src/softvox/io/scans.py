"""The one way in for scans and masks, whatever their format."""

import logging
import math
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from nibabel.spatialimages import SpatialImage

from softvox.errors import InputError, Option
from softvox.io.dicom import is_dicom
from softvox.io.forms import check_forms, mended
from softvox.io.names import file_stem
from softvox.io.nifti import Grid, load_image, to_scan
from softvox.io.wrapped import unwrapped
from softvox.space.scan import LabelImage, Scan

ScanSource: TypeAlias = str | os.PathLike[str] | SpatialImage
_Image = TypeVar("_Image", bound=Scan, covariant=True)
_log = logging.getLogger("softvox")


@dataclass(frozen=True, eq=False)
class ScanFile(Generic[_Image]):
    scan: _Image
    grid: Grid
    stem: str
    paths: tuple[Path, ...]  # the files that it came from, which no output may replace
    lossy_error: float = 0.0  # the most by which compression has moved a value
    is_dicom: bool = False


class ScanFiles(NamedTuple):
    scan: ScanFile
    mask: ScanFile | None = None
    exclude: ScanFile | None = None
    flair: ScanFile | None = None


def _from_image(image: SpatialImage, path: Path | None, is_mask: bool) -> ScanFile[Scan]:
    paths = [Path(holder.filename) for holder in image.file_map.values() if holder.filename]
    paths = [path, *paths] if path else paths
    name = paths[0] if paths else "the image"
    image = mended(image, name)
    scan = to_scan(image, name)
    if not is_mask:  # a mask's size measures nothing, and its values are only labels
        check_forms(image, name)
        if (data := unwrapped(scan.data)) is not scan.data:
            _log.warning(
                "Note: the brightest values of %s had wrapped below zero; it is read as unsigned.", name
            )
            scan = replace(scan, data=data)
    return ScanFile(scan, Grid.of(image), file_stem(paths[0]) if paths else "scan", tuple(paths))


def holds_dicom(path: Path) -> bool:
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
        _log.warning("This DICOM file is one slice; give its folder for the series.")
    return ScanFile(scan, Grid.of(image), stem, (path,), is_dicom=True)


def _from_svx(path: Path, is_mask: bool) -> ScanFile[Scan]:
    from softvox.io.svx.read import load_svx_scan

    image, error = load_svx_scan(path)
    if math.isinf(error):
        raise InputError(
            f"expected a scan with a bounded error, but {path} was compressed in the block mode",
            "give the original scan",
        )
    if error:
        _log.warning("Note: %s is lossy; its values are within %g of the original's.", path, error)
    return replace(_from_image(image, path, is_mask), lossy_error=error)


def read_scan(
    source: ScanSource | ScanFile[Scan],
    series: int | str | None = None,
    contrast: str | None = None,
    *,
    is_mask: bool = False,
) -> ScanFile[Scan]:
    """Read a nibabel image, a file that nibabel opens, a `.svx`, or one DICOM series.

    `series` is a number, or such as "5.2" for an echo. Else the expected `contrast` chooses among echoes.
    """
    if isinstance(source, ScanFile):
        return source
    if isinstance(source, SpatialImage):
        return _from_image(source, None, is_mask)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected a path or a nibabel image, got {type(source).__name__}")
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"expected a scan at {path}, but there is no such file or folder")
    if holds_dicom(path):
        return _from_dicom(path, series, contrast)
    if series is not None:
        raise InputError(
            (Option("series"), f" chooses within a DICOM folder or zip, but {path} is one scan"),
            "leave it out",
            parameter="series",
        )
    if path.suffix.lower() == ".svx":
        return _from_svx(path, is_mask)
    return _from_image(load_image(path), path, is_mask)


def read_second_scan(
    source: ScanSource | ScanFile, series: int | str | None, contrast: str
) -> ScanFile[Scan]:
    """One that has options of its own, such as `t2` and `t2_series`."""
    try:
        return read_scan(source, series, contrast)
    except InputError as error:
        raise error.renamed(series=f"{contrast}_series") from error


def check_second_series(
    source: ScanSource | ScanFile | None, series: int | str | None, contrast: str
) -> None:
    if source is None and series is not None:
        raise InputError(
            (Option(f"{contrast}_series"), " chooses within the DICOM folder or zip of ", Option(contrast)),
            "give that too",
            parameter=contrast,
        )


def read_mask(source: ScanSource, of: ScanFile[Scan] | None = None) -> ScanFile[LabelImage]:
    """A mask of booleans: every label of a label map, or the upper half of a probability map.

    On the grid `of` a scan, by either of its forms, it is taken voxel for voxel.
    """
    file = read_scan(source, is_mask=True)
    data = file.scan.data
    mask = data > min(0.5, float(np.max(data, initial=0, where=np.isfinite(data))) / 2)
    affine = (of if of and of.grid.holds(file.grid) else file).scan.affine
    return ScanFile(LabelImage(mask, affine), file.grid, file.stem, file.paths)
