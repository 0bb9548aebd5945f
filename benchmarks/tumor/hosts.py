"""BraTS tumors set into the real, tumor-free whole heads of the evaluation data."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np
from cases import Case
from numpy.typing import NDArray
from scipy import ndimage

from softvox.anatomy import find_anatomy
from softvox.anatomy.labels import TISSUE_REGIONS
from softvox.anatomy.result import Anatomy
from softvox.space.blur import blur, blur_within
from softvox.space.morphology import dilate, erode, fill_holes
from softvox.space.resample import coarsen, resample
from softvox.space.scan import Scan

# Those with slices of 4 mm or less, so that cutting them again blurs them little.
HOSTS = (
    "clinical/p01-visit2/flair.nii.gz",
    "scans/head-flair-elderly.nii.gz",
    "elderly/03/flair.nii.gz",
    "clinical/p01-visit1/flair.nii.gz",
    "clinical/p03-visit2/flair.nii.gz",
)


class Host(NamedTuple):
    head: Scan
    anatomy: Anatomy

    @property
    def brain(self) -> Scan:
        """With its sulci and ventricles, as BraTS strips a brain."""
        cells = self.anatomy.cells
        return Scan(fill_holes(erode(dilate(np.isin(cells.data, TISSUE_REGIONS), 5), 4.5)), cells.affine)


def read_hosts(data: Path) -> Iterator[Host]:
    for name in HOSTS:
        image = nib.load(data / name)
        head = Scan(np.ascontiguousarray(image.get_fdata(dtype=np.float32)), image.affine)
        yield Host(head, find_anatomy(head))


def _matching_gain(head: NDArray, flair: NDArray, around: NDArray) -> float:
    """Gives `flair` the head's level there. A higher quantile than the median is swayed less by fluid."""
    return np.quantile(head[around], 0.6) / np.quantile(flair[around], 0.6)


def _depth(mask: NDArray) -> NDArray:
    return ndimage.distance_transform_edt(mask) - ndimage.distance_transform_edt(~mask)


def _fitted_around(host: Host, case: Case) -> tuple[NDArray, NDArray]:
    """The host's head and brain on the case's grid: placed by their poses, and warped to its surface."""
    pose = find_anatomy(Scan(case.flair, case.affine)).pose
    to_host = (host.anatomy.pose.to_template.inverse() @ pose.to_template).matrix
    rough, brain = coarsen(Scan(case.flair > 0, case.affine), 3), host.brain
    wanted = _depth(fill_holes(rough.data > 0.5))
    actual = _depth(resample(brain, wanted.shape, to_host @ rough.affine) > 0.5)
    shift, inwards = np.zeros((3, *wanted.shape)), np.gradient(blur(wanted, 1))
    for _ in range(4):
        gap = wanted - ndimage.map_coordinates(actual, np.indices(wanted.shape) + shift, order=1)
        shift += [blur_within(gap * part, np.abs(wanted) < 3, 4) for part in inwards]
    voxels = np.indices(case.flair.shape, np.float32)
    voxels += [3 * resample(Scan(part, rough.affine), case.flair.shape, case.affine) for part in shift]
    head, inside = (
        ndimage.map_coordinates(resample(each, case.flair.shape, to_host @ case.affine), voxels, order=1)
        for each in (host.head, brain)
    )
    return head, inside > 0.5


def set_into(host: Host, case: Case) -> tuple[Case, Case]:
    """The case's brain within the host's skull and scalp; and its tumor alone within the host's brain."""
    case = case.padded(12)
    head, host_brain = _fitted_around(host, case)
    brain, near = case.flair > 0, dilate(case.truth, 4)
    healthy = brain & host_brain & ~near
    skull = np.where(host_brain, np.quantile(head[healthy], 0.03), head)  # fluid fills any gap
    scale = np.median(head[healthy]) / np.median(case.flair[healthy])
    share = blur(brain, 0.6) * brain
    whole = skull + share * (scale * case.flair - skull)
    scale = _matching_gain(head, case.flair, healthy & dilate(near, 10))
    alone = head + share * blur(near, 1.5) * (scale * case.flair - head)
    return case._replace(flair=whole), case._replace(flair=alone)


def shrunk_into(host: Host, case: Case, volume_ml: float, center: tuple[int, int, int]) -> Case:
    """The case's tumor at that volume, around a point in the template's millimeters, on a 1 mm grid."""
    to_host = host.anatomy.pose.to_template.inverse()
    shape = (200, 240, 200)
    affine = nib.affines.from_matvec(np.eye(3), to_host.apply(np.array([0, -18, 10])) - np.divide(shape, 2))
    zoom = (1000 * volume_ml / np.count_nonzero(case.truth)) ** (1 / 3)
    start = to_host.apply(np.array(center)) - zoom * case.points(case.truth).mean(axis=0)
    placed = nib.affines.from_matvec(zoom * np.eye(3), start) @ case.affine
    flair, truth, brain = (
        resample(Scan(blur(data, 0.4 / zoom), placed), shape, affine)
        for data in (case.flair, case.truth, case.flair > 0)
    )
    head, inside = (resample(each, shape, affine) for each in (host.head, host.brain))
    brain, truth = (brain > 0.9) & (inside > 0.5), (truth > 0.5) & (inside > 0.5)
    near = dilate(truth, 2)
    scale = _matching_gain(head, flair, brain & dilate(near, 10) & ~near)
    return Case(case.name, head + brain * blur(near, 1) * (scale * flair - head), None, truth, affine)


def sliced(case: Case, millimeters: int = 6) -> Case:
    """Each axial slice is the mean of that many 1 mm ones. Its voxel is tumor if over half of it is."""
    flair, truth = (
        coarsen(Scan(data, case.affine), np.array([1, 1, millimeters])) for data in (case.flair, case.truth)
    )
    return Case(case.name, flair.data, None, truth.data > 0.5, flair.affine)
