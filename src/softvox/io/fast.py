"""FSL's conventions for naming and storing images."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
from numpy.typing import NDArray

from softvox.deflate import deflate
from softvox.errors import InputError
from softvox.io.nifti import Grid

_EXTENSION = re.compile(r"\.((nii|hdr|img)(\.gz)?|mgz|mgh|mnc|svx)$", re.IGNORECASE)
_OUTPUT_TYPE = re.compile(r"NIFTI(2)?(_PAIR)?(_GZ)?")

_OUTPUT_ENDING = r"_(pveseg|mixeltype|seg|(seg|pve|prob)_\d|(bias|restore)(_[1-9]\d?)?)\.(nii|hdr|img)(\.gz)?"


def basename(path: Path) -> Path:
    return path.parent / _EXTENSION.sub("", path.name)


def earlier_files(base: Path) -> list[Path]:
    """The files that a run with this base name could have written, with any options."""
    name = re.compile(re.escape(base.name) + rf"({_OUTPUT_ENDING}|_report\.html)")
    return sorted(path for path in base.parent.iterdir() if name.fullmatch(path.name) and path.is_file())


def find_image(name: Path) -> Path:
    """FSL's programs take an image's name with or without its extension."""
    name = name.expanduser()
    if name.is_file():
        return name
    candidates = [Path(f"{basename(name)}{ending}") for ending in (".nii.gz", ".nii", ".hdr", ".hdr.gz")]
    found = [path for path in candidates if path.is_file()]
    if len(found) > 1:
        raise InputError(
            f"expected one image named {name}, but found {found[0]} and {found[1]}", "give its extension"
        )
    return found[0] if found else name


@dataclass(frozen=True)
class OutputType:
    is_nifti2: bool
    is_pair: bool
    is_compressed: bool

    @classmethod
    def from_environment(cls) -> "OutputType":
        name = os.environ.get("FSLOUTPUTTYPE") or "NIFTI_GZ"
        if not (match := _OUTPUT_TYPE.fullmatch(name)):
            raise InputError(
                "expected FSLOUTPUTTYPE to be NIFTI_GZ, NIFTI, NIFTI_PAIR, NIFTI_PAIR_GZ or the NIFTI2 form "
                f"of one, got {name!r}"
            )
        return cls(*map(bool, match.groups()))

    @property
    def extensions(self) -> list[str]:
        """Those of the one or two files that hold an image."""
        return [
            name + ".gz" * self.is_compressed for name in ((".hdr", ".img") if self.is_pair else (".nii",))
        ]

    def encode(self, grid: Grid, array: NDArray, extension: str) -> bytes:
        kind = nib.Nifti2Header if self.is_nifti2 else nib.Nifti1Header
        header = kind.from_header(grid.header, check=False)
        header["sizeof_hdr"], header["magic"] = kind.sizeof_hdr, kind.single_magic
        if not self.is_pair:
            return Grid(header, grid.shape).encode(array, self.is_compressed)
        header["magic"] = kind.pair_magic
        header.set_data_dtype(array.dtype)
        header.set_slope_inter(1, 0)
        header.set_data_offset(0)
        content = header.binaryblock if extension.startswith(".hdr") else array.tobytes(order="F")
        return deflate([content]) if self.is_compressed else content
