"""The BraTS cases, and altered copies of them, for the tumor benchmarks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from softvox.segment.brain.find import find_subject
from softvox.segment.tumor.midplane import find_midplane
from softvox.segment.tumor.shapes import box_around
from softvox.segment.tumor.survey import Survey, survey_brain
from softvox.space.resample import resample
from softvox.space.scan import Scan


class Case(NamedTuple):
    name: str
    flair: NDArray
    t2: NDArray | None
    truth: NDArray
    affine: NDArray

    def image(self, data: NDArray) -> nib.Nifti1Image:
        return nib.Nifti1Image(data, self.affine)

    def moved(self, matrix: NDArray) -> "Case":
        """The head moved by `matrix`, in millimeters, on the same grid."""
        flair, t2, truth, brain = (
            resample(Scan(data, matrix @ self.affine), data.shape, self.affine)
            for data in (self.flair, self.t2, self.truth, self.flair > 0)
        )
        return self._replace(flair=flair * (brain > 0.5), t2=t2 * (brain > 0.5), truth=truth > 0.5)

    def padded(self, voxels: int) -> "Case":
        affine = self.affine @ nib.affines.from_matvec(np.eye(3), [-voxels] * 3)
        return Case(self.name, *(np.pad(each, voxels) for each in self[1:4]), affine)

    def survey(self, with_t2: bool) -> Survey:
        """The steps that all methods share."""
        brain = find_subject(Scan(self.flair, self.affine))
        return survey_brain(brain, brain.anatomy, Scan(self.t2, self.affine) if with_t2 else None)

    def points(self, mask: NDArray) -> NDArray:
        return nib.affines.apply_affine(self.affine, np.argwhere(mask))


def read_cases(data: Path) -> Iterator[Case]:
    for folder in sorted(path for path in (data / "tumor").iterdir() if path.is_dir()):
        images = [nib.load(folder / f"{name}.nii.gz") for name in ("flair", "t2", "truth")]
        flair, t2, truth = (image.get_fdata(dtype=np.float32) for image in images)
        box = box_around(flair > 0, 15)  # room to turn the head
        affine = images[0].affine @ nib.affines.from_matvec(np.eye(3), [part.start for part in box])
        yield Case(folder.name, flair[box].copy(), t2[box].copy(), truth[box] > 0, affine)


def dice(found: NDArray, truth: NDArray) -> float:
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth))


def show(name: str, values: Iterable[float]) -> None:
    print(f"{name:24}" + "".join(f"{value:10.3f}" for value in values), flush=True)


def show_losses(table: NDArray) -> None:
    """Of a row for each case, against its first column."""
    show("mean", table.mean(axis=0))
    show("largest loss", (table[:, :1] - table).max(axis=0))


def turning(case: Case, axis: int, degrees: float) -> NDArray:
    """The matrix that turns the head about its center."""
    center = case.points(case.flair > 0).mean(axis=0)
    turn = Rotation.from_rotvec(degrees * np.eye(3)[axis], degrees=True).as_matrix()
    return nib.affines.from_matvec(turn, center - turn @ center)


def mirrored(case: Case, rng: np.random.Generator) -> Case:
    """The healthier hemisphere and its mirror image, with a smooth warp, a bias field and noise.

    The truth holds whatever part of the tumor lay in that hemisphere.
    """
    normal, offset = find_midplane(
        find_subject(Scan(case.flair, case.affine)).anatomy, case.points(case.flair > 0)
    )
    other = case.moved(nib.affines.from_matvec(np.eye(3) - 2 * np.outer(normal, normal), 2 * offset * normal))
    box = ndimage.find_objects(((case.flair > 0) | (other.flair > 0)).view(np.uint8))[0]
    affine = case.affine @ nib.affines.from_matvec(np.eye(3), [part.start for part in box])
    shape = case.flair[box].shape
    voxels = np.indices(shape, np.float32)
    side = np.tensordot(normal @ affine[:3, :3], voxels, 1) + normal @ affine[:3, 3] > offset
    kept = side != (side[case.truth[box]].mean() > 0.5)

    def smooth_field(knots: int) -> NDArray:
        field = rng.normal(size=(knots,) * 3)
        for length in shape:
            field = np.tensordot(
                field, ndimage.zoom(np.eye(knots), (1, length / knots), mode="nearest"), (0, 0)
            )
        return (field / np.abs(field).max()).astype(np.float32)

    voxels += 5 * np.array([smooth_field(5) for _ in range(3)])
    flair, t2, truth = (
        ndimage.map_coordinates(np.where(kept, own[box], mirror[box]), voxels, np.float32, order=1)
        for own, mirror in zip(case[1:4], other[1:4], strict=True)
    )
    brain = flair > 0.1 * np.median(flair[flair > 0])
    flair, t2 = (
        np.abs(data * (1 + 0.2 * smooth_field(3)) + rng.normal(0, 0.03 * np.median(data[brain]), shape))
        * brain
        for data in (flair, t2)
    )
    return Case(case.name, flair.astype(np.float32), t2.astype(np.float32), truth > 0.5, affine)


def in_head(case: Case) -> Case:
    """Inside synthetic fluid, bone, bright marrow and fat, with orbits, a neck and noisy air."""
    case = case.padded(8)
    flair, t2 = case.flair, case.t2
    brain = ndimage.binary_fill_holes(flair > 0)
    distance, points = ndimage.distance_transform_edt(~brain), case.points(brain)
    x, y, z = (case.points(np.ones_like(brain)) - points.mean(axis=0)).T.reshape(3, *brain.shape)
    orbits = (np.abs(x) - 30) ** 2 + (y - 66) ** 2 + (z + 42) ** 2 < 17**2
    layers = [distance <= 1.5, distance <= 4, distance <= 6, orbits, distance <= 8.5, distance <= 14]
    layers.append((x**2 + (y + 10) ** 2 < 55**2) & (z < -30))
    noise = np.random.default_rng(0).normal(0, 0.03, brain.shape)
    flair, t2 = (
        np.where(brain, data, np.abs(np.select(layers, levels) + noise) * np.median(data[brain])).astype("f4")
        for data, levels in (
            (flair, (0.3, 0.1, 0.8, 2, 0.1, 2, 0.6)),
            (t2, (2, 0.1, 0.9, 1.8, 0.1, 1.8, 0.5)),
        )
    )
    return case._replace(flair=flair, t2=t2)
