"""A NIfTI header's two ways to place a scan, its qform and its sform, and what they leave unknown."""

import logging
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from numpy.typing import NDArray

from softvox.errors import InputError

_SIZES_AGREE = 0.005
_ROUNDING = 1e-3  # by which a quaternion may be too long
_QUATERNION = ("quatern_b", "quatern_c", "quatern_d")
_log = logging.getLogger("softvox")


def places_voxels(affine: NDArray | None) -> bool:
    return affine is not None and bool(
        np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3
    )


def is_oriented(image: Any) -> bool:
    """Analyze, and NIfTI with neither form, state no orientation. nibabel then makes one up."""
    header = image.header
    if not isinstance(header, nib.AnalyzeHeader):
        return True
    if isinstance(header, nib.Nifti1Header) and (header["qform_code"] or header["sform_code"]):
        return True
    # Another affine was given in Python, or by SPM's .mat file.
    return not np.allclose(header.get_best_affine(), image.affine, atol=1e-3)


def stated_forms(header: Any) -> list[NDArray]:
    if not isinstance(header, nib.Nifti1Header):
        return []
    return [form for form, code in (header.get_qform(coded=True), header.get_sform(coded=True)) if code]


def _shorten_quaternion(header: nib.Nifti1Header) -> bool:
    """Rounding can make a half turn's longer than 1, which nibabel refuses."""
    parts = np.array([header[name] for name in _QUATERNION], float)
    if not (header["qform_code"] and 3e-7 < parts @ parts - 1 < _ROUNDING):
        return False
    for name, part in zip(_QUATERNION, parts / np.linalg.norm(parts), strict=True):
        header[name] = part
    return True


def mended(image: Any, name: object) -> Any:
    """The image without what is plainly unusable in its forms."""
    if not isinstance(image.header, nib.Nifti1Header):
        return image
    header, affine = image.header.copy(), image.affine
    if is_changed := _shorten_quaternion(header):
        _log.warning("Note: the quaternion of %s is a little too long, and is read as a half turn.", name)
    if affine is not None and not places_voxels(affine) and header["qform_code"] and header["sform_code"]:
        _log.warning("Note: the sform of %s is unusable, so its qform places it.", name)
        header.set_sform(np.eye(4), 0)
        is_changed = True
    return (
        type(image)(image.dataobj, header.get_best_affine(), header, file_map=image.file_map)
        if is_changed
        else image
    )


def load_with_long_quaternion(path: Path) -> nib.Nifti1Pair | None:
    """None if that is not why nibabel refuses the file."""
    for kind in (nib.Nifti1Image, nib.Nifti1Pair, nib.Nifti2Image, nib.Nifti2Pair):
        if kind.path_maybe_image(path)[0]:
            files = kind.filespec_to_file_map(path)
            with files.get("header", files["image"]).get_prepare_fileobj("rb") as stream:
                header = kind.header_class.from_fileobj(stream)
            voxels = ArrayProxy(files["image"].filename, header, mmap=False)
            image = mended(unplaced := kind(voxels, None, header, file_map=files), path)
            return None if image is unplaced else image
    return None


def check_forms(image: Any, name: object) -> None:
    """A tool that rescales one form and not the other leaves no way to know the true size."""
    header = image.header
    if isinstance(header, nib.Nifti1Header) and header["qform_code"] and header["sform_code"]:
        stated, placed = np.abs(header["pixdim"][1:4]), header.get_sform()[:3, :3]
        sizes = np.linalg.norm(placed, axis=0)
        # A tilted gantry shears the sform, which keeps either the voxel's edges or its volume.
        if not (
            np.allclose(sizes, stated, _SIZES_AGREE, 0)
            or np.isclose(abs(np.linalg.det(placed)), stated.prod(), _SIZES_AGREE, 0)
        ):
            qform, sform = ("×".join(f"{size:.3g}" for size in each) for each in (stated, sizes))
            raise InputError(
                f"expected one voxel size, but the qform of {name} has {qform} and its sform {sform}",
                "convert it again, or copy the right form over the other",
            )
