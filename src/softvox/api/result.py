"""How a result saves itself: it says what its files hold and where they go, and `save` does the rest."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from nibabel import Nifti1Image, Nifti2Header, Nifti2Image
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.io.atomic import Content, check_outputs
from softvox.io.nifti import Grid
from softvox.io.outputs import Outputs, fingerprint
from softvox.io.scans import ScanFile
from softvox.space.scan import Scan, Window

_log = logging.getLogger("softvox")


def scan_fingerprint(scan: Scan) -> str:
    """The same for one scan, whether it comes as a NIfTI file, a .svx file or an image in memory."""
    return fingerprint(scan.data, scan.affine.astype("f4"))


def input_paths(*files: ScanFile | None) -> tuple[Path, ...]:
    return tuple(path for file in files if file for path in file.paths)


def check_scan_outputs(
    folder: str | os.PathLike[str],
    stem: str,
    endings: Iterable[str],
    file: ScanFile,
    *others: ScanFile | None,
) -> None:
    """Refuse now what the `save` of this scan's result would refuse after the work."""
    paths = [Path(folder).expanduser() / f"{stem}_{ending}" for ending in endings]
    if any(map(os.path.lexists, paths)):
        Outputs(paths, scan_fingerprint(file.scan), input_paths(file, *others)).check()
    check_outputs(paths)


@dataclass(frozen=True, eq=False)
class Result(ABC):
    inputs: tuple[Path, ...] = field(repr=False, kw_only=True)  # the files that no output may replace
    source: str = field(repr=False, kw_only=True)  # the fingerprint of what it was made from

    @abstractmethod
    def contents(self, output: Path) -> Mapping[str, Content]:
        """What each file of `save(output)` holds, by a short name such as its ending; the main file first."""

    @abstractmethod
    def path(self, output: Path, ending: str) -> Path:
        """Where `save(output)` puts the file with that ending."""

    def save(self, output: str | os.PathLike[str], *, force: bool = False) -> dict[str, Path]:
        """Write every file, or none. Returns the paths by their endings, such as "report.html".

        Unless `force` is set, it replaces only unedited results of the same input. Those that the earlier
        run wrote and this one does not are removed, unless they were edited.
        """
        return self._write(self.contents(Path(output).expanduser()), output, force)

    def _outputs(self, paths: Sequence[Path], force: bool) -> Outputs:
        return Outputs(paths, self.source, self.inputs, force)

    def _write(
        self, contents: Mapping[str, Content], output: str | os.PathLike[str], force: bool
    ) -> dict[str, Path]:
        paths = {ending: self.path(Path(output).expanduser(), ending) for ending in contents}
        outputs = self._outputs(list(paths.values()), force)
        outputs.write({paths[ending]: content for ending, content in contents.items()}, is_whole=True)
        for path in self._leftovers(outputs, Path(output).expanduser()):
            _log.warning("Note: %s is not from this run. It was edited or is not ours, so it stays.", path)
        return paths

    def possible_endings(self) -> Iterable[str]:
        """Those that a run with other options may have written."""
        return ()

    def _leftovers(self, outputs: Outputs, output: Path) -> list[Path]:
        """Files that could be taken for this run's, whether or not the record knows them."""
        named = {self.path(output, ending) for ending in self.possible_endings()} - set(outputs.paths)
        return sorted({*outputs.stale(outputs.paths), *filter(os.path.lexists, named)})


@dataclass(frozen=True, eq=False)
class ScanResult(Result):
    """A result whose arrays lie on a scan's grid, and which is saved into a folder."""

    stem: str
    grid: Grid = field(repr=False)
    window: Window = field(repr=False)  # the part of the grid that was worked on

    @property
    def affine(self) -> NDArray:
        return self.grid.affine

    def path(self, output: Path, ending: str) -> Path:
        return output / f"{self.stem}_{ending}"

    def on_grid(self, array: NDArray) -> NDArray:
        return self.window.put(array).reshape(self.grid.shape, order="F")

    def _grid_of(self, array: NDArray) -> Grid:
        return self.grid

    def image(self, array: NDArray) -> Nifti1Image:
        """One of its arrays, or one made from them, as a nibabel image: `result.image(result.mask)`."""
        grid = self._grid_of(array)
        if np.shape(array) != grid.shape:
            raise InputError(f"expected an array of the shape {grid.shape}, got {np.shape(array)}")
        data = array.astype(np.uint8) if array.dtype == bool else array
        kind = Nifti2Image if isinstance(grid.header, Nifti2Header) else Nifti1Image
        return kind(data, grid.affine, grid.header, dtype=data.dtype)
