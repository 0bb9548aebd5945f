"""How a result saves itself: it says what its files hold and where they go, and `save` does the rest."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from numpy.typing import NDArray

from softvox.io.atomic import Content, publish
from softvox.io.nifti import Grid
from softvox.space.scan import Window


@dataclass(frozen=True, eq=False)
class Result(ABC):
    inputs: tuple[Path, ...] = field(repr=False, kw_only=True)  # the files that no output may replace

    @abstractmethod
    def contents(self, output: Path) -> Mapping[str, Content]:
        """What each file of `save(output)` holds, by a short name such as its ending."""

    @abstractmethod
    def path(self, output: Path, ending: str) -> Path:
        """Where `save(output)` puts the file with that ending."""

    def save(self, output: str | os.PathLike[str]) -> dict[str, Path]:
        """Write every file, or none. Returns the paths by their endings, such as "report.html"."""
        output = Path(output).expanduser()
        contents = self.contents(output)
        paths = {ending: self.path(output, ending) for ending in contents}
        publish({paths[ending]: content for ending, content in contents.items()}, self.inputs)
        return paths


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

    def _on_grid(self, array: NDArray) -> NDArray:
        return self.window.put(array).reshape(self.grid.shape, order="F")
