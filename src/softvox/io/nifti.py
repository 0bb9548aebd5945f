"""Reading scans with nibabel, and writing NIfTI on their grids."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.arrayproxy import ArrayProxy
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError, SpatialImage
from numpy.typing import DTypeLike, NDArray

from softvox.deflate import deflate
from softvox.errors import InputError
from softvox.io.forms import is_oriented, load_with_long_quaternion, places_voxels, stated_forms
from softvox.space.scan import Scan

MAX_VOXELS = 500_000_000
_MILLIMETERS_PER_UNIT = {1: 1000.0, 3: 0.001}  # by NIfTI's codes for meters and microns
_LARGEST_GZIP_RATIO = 1032
_SAME_PLACE_MM = 0.05
_DAMAGE: tuple[Any, ...] = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    TypeError,
    OverflowError,
    HeaderDataError,
    zlib.error,
    isal_zlib.error,
)


@dataclass(frozen=True, eq=False)
class Grid:
    """An input's geometry, and nothing else of its header, which may name the patient."""

    header: nib.Nifti1Header
    shape: tuple[int, ...]

    @classmethod
    def of(cls, image: Any) -> "Grid":
        source, shape = image.header, tuple(image.shape[:3])
        header = nib.Nifti2Header() if isinstance(source, nib.Nifti2Header) else nib.Nifti1Header()
        header.set_data_shape(shape)
        if isinstance(source, nib.Nifti1Header) and np.allclose(source.get_best_affine(), image.affine):
            for field in header:
                if field.startswith(("qform", "sform", "quatern", "qoffset", "srow")):
                    header[field] = source[field]
            header["pixdim"][:4] = source["pixdim"][:4]
        else:
            code = "scanner" if is_oriented(image) else "unknown"
            header.set_qform(image.affine, code)
            header.set_sform(image.affine, code)
        header["xyzt_units"] = _unit_code(image)
        return cls(header, shape)

    @classmethod
    def placed(cls, shape: tuple[int, ...], affine: NDArray, code: str) -> "Grid":
        """One that no input has. The `code` names its space, as "scanner" or "mni" does."""
        header = nib.Nifti1Header()
        header.set_data_shape(shape)
        header.set_qform(affine, code)
        header.set_sform(affine, code)
        header.set_xyzt_units("mm")
        return cls(header, shape)

    @property
    def affine(self) -> NDArray:
        return self.header.get_best_affine()

    @property
    def forms_apart_mm(self) -> float:
        """The farthest that the qform puts a voxel from where the sform does."""
        forms = stated_forms(self.header)
        return self._apart(*forms) if len(forms) == 2 else 0.0

    def _apart(self, first: NDArray, second: NDArray) -> float:
        corners = np.array(list(product(*((0, side - 1) for side in (*self.shape, 1)[:3]), [1])))
        unit = _MILLIMETERS_PER_UNIT.get(int(self.header["xyzt_units"]), 1.0)
        return unit * float(np.linalg.norm(corners @ (first - second).T, axis=1).max())

    def holds(self, other: "Grid") -> bool:
        """Whether the other's voxels are these: ITK goes by the qform and nibabel by the sform."""
        ours, theirs = (stated_forms(each.header) for each in (self, other))
        if self.shape != other.shape:
            return False
        if not (ours and theirs):  # one says only how large its voxels are
            return np.allclose(self.header.get_zooms(), other.header.get_zooms(), 1e-3)
        return any(self._apart(*pair) < _SAME_PLACE_MM for pair in product(ours, theirs))

    def encode(self, array: NDArray, compress: bool = True) -> bytes:
        """The bytes of a `.nii.gz`, or of a `.nii`, that holds `array` unscaled on this grid."""
        return self.encode_slabs(array.dtype, [array], compress)

    def encode_steps(self, array: NDArray, step: float, dtype: type = np.int16) -> bytes:
        """The same for one that is stored as whole numbers of `step`."""
        return self.encode_slabs(dtype, [in_steps(array, step, dtype)], step=step)

    def encode_slabs(
        self, dtype: DTypeLike, slabs: Iterable[NDArray], compress: bool = True, step: float = 1
    ) -> bytes:
        """The same for an array that comes in pieces along its last axis, and counts in `step`."""
        header = self.header.copy()
        header.set_data_dtype(dtype)
        header.set_slope_inter(step, 0)
        header.set_data_offset(header.single_vox_offset)
        start = header.binaryblock.ljust(header.single_vox_offset, b"\0")
        parts: Iterable[Any] = chain([start], (slab.ravel(order="F").data.cast("B") for slab in slabs))
        return deflate(parts) if compress else b"".join(map(bytes, parts))


def in_steps(values: NDArray, step: float, dtype: type = np.int16) -> NDArray:
    limits: np.iinfo = np.iinfo(dtype)
    return np.rint(values / np.float32(step)).clip(limits.min, limits.max).astype(dtype)


def encode_field(moves: NDArray, affine: NDArray, code: str) -> bytes:
    """Displacements in millimeters, as ANTs stores them: vectors to the left, posterior and superior."""
    grid = Grid.placed((*moves.shape[:3], 1, 3), affine, code)
    grid.header.set_intent("vector")
    return grid.encode_slabs(
        np.float32, (moves[..., axis] * np.float32(sign) for axis, sign in enumerate((-1, -1, 1)))
    )


def _unit_code(image: Any) -> int:
    code = int(image.header["xyzt_units"]) & 7 if isinstance(image.header, nib.Nifti1Header) else 2
    return code if code <= 3 else 0


def _unreadable(name: object, cause: object) -> InputError:
    return InputError(f"cannot read {name}: it is cut off or damaged ({cause})", "copy or convert it again")


def _load(path: Path) -> Any:
    try:
        return nib.load(path, mmap=False)
    except ValueError:
        if image := load_with_long_quaternion(path):
            return image
        raise


def load_image(path: Path) -> SpatialImage:
    """The image in a file, with only its header read so far."""
    try:
        image = _load(path)
    except PermissionError as error:
        raise InputError(f"cannot read {path}: permission denied") from error
    except ModuleNotFoundError as error:
        raise InputError(f"reading {path} needs {error.name}: run pip install {error.name}") from error
    except ImageFileError as error:
        raise InputError(
            f"expected a NIfTI, MGZ, MINC or .svx scan, or a DICOM folder or zip, but {path} is "
            "damaged or none of these"
        ) from error
    except _DAMAGE as error:
        raise _unreadable(path, error) from error
    if not isinstance(image, SpatialImage) or image.affine is None:
        raise InputError(f"expected a volume, but {path} holds a {type(image).__name__}")
    return image


def _check_header(image: Any, name: object) -> None:
    shape = tuple(int(length) for length in image.shape)
    described = "×".join(map(str, shape))
    if len(shape) < 2 or min(shape) < 1 or math.prod(shape[3:]) != 1:
        raise InputError(
            f"expected one 3-D volume, but {name} has the shape {described} {shape}", "pick one volume"
        )
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(
            f"expected at most {MAX_VOXELS:,} voxels, but {name} claims {described}", "crop or resample it"
        )
    if image.get_data_dtype().kind not in "biuf":
        raise InputError(
            f"expected real intensities, but {name} holds {image.get_data_dtype()}", "give a magnitude image"
        )
    if not places_voxels(image.affine):
        raise InputError(
            f"expected a voxel size and orientation, but those of {name} are invalid", "convert it again"
        )


def _stored_voxels(proxy: Any) -> NDArray:
    """A file's voxels, read with a quick gzip that reaches the checksum, which nibabel stops short of."""
    path = Path(proxy.file_like)
    is_gzip = path.suffix.lower() in (".gz", ".mgz")
    size = math.prod(map(int, proxy.shape)) * proxy.dtype.itemsize
    if proxy.offset + size > path.stat().st_size * (_LARGEST_GZIP_RATIO if is_gzip else 1):
        raise EOFError(f"its header claims {size:,} bytes of voxels")
    with igzip.open(path) if is_gzip else path.open("rb") as stream:
        stream.read(proxy.offset)
        content = stream.read(size)
        stream.read(1 << 20)
    if len(content) < size:
        raise EOFError(f"{len(content):,} of {size:,} bytes of voxels are there")
    stored = np.frombuffer(content, proxy.dtype).reshape(proxy.shape, order=proxy.order)
    return (
        stored
        if (proxy.slope, proxy.inter) == (1, 0)
        else stored * np.float32(proxy.slope) + np.float32(proxy.inter)
    )


def to_scan(image: Any, name: object) -> Scan:
    """The image's voxels in three dimensions, placed in millimeters."""
    _check_header(image, name)
    # Other formats' proxies, such as AFNI's, scale or order their voxels in their own ways.
    source = image.dataobj.file_like if type(image.dataobj) is ArrayProxy else None
    is_plain = isinstance(source, str) and not source.lower().endswith((".bz2", ".zst"))
    try:
        data = _stored_voxels(image.dataobj) if is_plain else np.asarray(image.dataobj)
    except _DAMAGE as error:
        raise _unreadable(name, error) from error
    data = data.astype(data.dtype.newbyteorder("="), copy=False).reshape((*image.shape, 1)[:3], order="F")
    unit = _MILLIMETERS_PER_UNIT.get(_unit_code(image), 1.0)
    return Scan(data, np.diag([unit, unit, unit, 1]) @ image.affine, is_oriented(image))
