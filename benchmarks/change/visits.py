"""Synthetic visits of a real scan: a known loss of brain, seen by a scanner that differs each time.

Of softvox this takes only the source's outlines and the interpolation, and nothing that `change` fits.
"""

from functools import partial
from typing import NamedTuple

import nibabel as nib
import numpy as np
from scipy import fft, ndimage, signal, special
from scipy.spatial.transform import Rotation

import softvox
from softvox.change.shift import REGIONS
from softvox.io.scans import read_scan
from softvox.space.resample import resample, resample_points
from softvox.space.scan import Scan, bounding_box
from softvox.space.warp import Warp, displace, regrid

STEP = 4  # voxels between the points at which smooth fields are drawn
MARGIN_MM = 28
MOST_DISTORTION_MM = 0.6  # the root mean square, 80 mm from the brain's middle
VOXELS = np.eye(4)


def _into(fluid, tissue, spacing):
    """All tissue shrinks alike, and `fluid` takes its place: the gradient of a Poisson solution."""
    source = (tissue - fluid * (tissue.sum() / fluid.sum())).astype(np.float32)
    frequencies = [*map(fft.fftfreq, source.shape[:2]), fft.rfftfreq(source.shape[2])]
    waves = np.meshgrid(*frequencies, indexing="ij", sparse=True)
    laplacian = sum(
        (2 * np.cos(2 * np.pi * wave) - 2) / step**2 for wave, step in zip(waves, spacing, strict=True)
    )
    laplacian[0, 0, 0] = np.inf
    potential = fft.irfftn(fft.rfftn(source) / laplacian.astype(np.float32), source.shape)
    return np.array([np.gradient(potential, axis=axis) / spacing[axis] ** 2 for axis in range(3)], np.float32)


def thinning(person, rng):
    """Sulci and ventricles widen alike."""
    return _into(person.inside & ~person.tissue, person.tissue, person.spacing)


def hollowing(person, rng):
    """The ventricles take a quarter of what is lost, as in dementia."""
    fluid, ventricles = person.inside & ~person.tissue, person.structures[1]
    return _into(3 * fluid / fluid.sum() + ventricles / ventricles.sum(), person.tissue, person.spacing)


def shrinking(person, rng):
    """The brain draws towards its middle, unevenly."""
    shape = person.tissue.shape
    uneven = Scan(rng.uniform(0.5, 1.5, (4, 4, 4)), np.diag([*np.array(shape) / 3, 1]))
    offsets = np.indices(shape, np.float32) - np.float32(person.middle)[:, None, None, None]
    return offsets * resample(uneven, shape, VOXELS)


LOSSES = {kind.__name__: kind for kind in (thinning, hollowing, shrinking)}


def _coils(places, rng):
    """Gradient coils: the third and fifth solid harmonics about a magnet's center."""
    x, y, z = places - rng.uniform(-0.2, 0.2, (3, 1))
    radius, across = np.sqrt(x**2 + y**2 + z**2), np.hypot(x, y)
    moves = np.zeros_like(places)
    for degree, size in ((3, 1.0), (5, 0.25)):
        zonal, tesseral = (radius**degree * special.lpmv(order, degree, z / radius) for order in (0, 1))
        tesseral *= rng.normal(0, size / degree) / across
        moves += [x * tesseral, y * tesseral, rng.normal(0, size) * zonal]
    return moves


def _barrel(places, rng):
    """A stretch that grows with the distance from a center, by a power that is no whole number."""
    offsets = places - rng.uniform(-0.2, 0.2, (3, 1))
    return rng.choice([-1, 1]) * offsets * np.linalg.norm(offsets, axis=0) ** rng.uniform(1.5, 3)


def _waves(places, rng):
    """Plane waves, 20 to 60 cm long."""
    directions = Rotation.random(8, rng).apply([1, 0, 0]) * 2 * np.pi / rng.uniform(2, 6, (8, 1))
    return rng.normal(size=(3, 8)) @ np.sin(directions @ places + rng.uniform(0, 2 * np.pi, (8, 1)))


def _random_unevenness(places, rng):
    """Smooth, with a standard deviation of about 1."""
    return sum(
        rng.normal(0, 0.5) * np.cos(rng.normal(0, 2, 3) @ places + rng.uniform(0, 7)) for _ in range(8)
    )


class Scanner(NamedTuple):
    noise: float  # in percent of white matter's level
    blur_mm: float
    swelling: float  # the percent by which that and a wrong scale make the brain look larger


class Person:
    def __init__(self, path, rng):
        scan = read_scan(path).scan
        whole = softvox.segment_tissue(nib.Nifti1Image(scan.data.astype(np.float32), scan.affine))
        self.spacing, self.has_skull = scan.spacing, whole.tissues.subject.has_skull
        margins = np.ceil(MARGIN_MM / scan.spacing).astype(int)
        box = tuple(
            slice(max(part.start - margin, 0), part.stop + margin)
            for part, margin in zip(bounding_box(whole.mask), margins, strict=True)
        )
        data, mask = scan.data[box].astype(np.float32), whole.mask[box]
        self.affine = scan.affine @ nib.affines.from_matvec(np.eye(3), [part.start for part in box])
        self.tissue = np.isin(whole.labels[box], (1, 2))
        self.structures = [self.tissue, *(np.isin(whole.regions[box], each) for each in REGIONS.values())]
        self.middle = np.array(ndimage.center_of_mass(self.tissue))
        self.inside = mask if self.has_skull else ndimage.binary_dilation(mask, iterations=4)
        self._white, self._has_data = np.median(data[whole.labels[box] == 2]), data > 0
        for axis, side in enumerate(data.shape):  # so that moving it blurs little
            data = signal.resample(data, 2 * side, axis=axis)
        self._fine = Scan(np.ascontiguousarray(data), np.diag([0.5, 0.5, 0.5, 1]))
        self._grid = tuple(side // STEP + 2 for side in mask.shape)
        voxels = STEP * np.indices(self._grid).reshape(3, -1)
        self._places = self.affine[:3, :3] @ (voxels - self.middle[:, None]) / 100  # in decimeters
        coarse = partial(resample, shape=self._grid, affine=np.diag([STEP, STEP, STEP, 1]))
        self._in_brain = coarse(Scan(self.tissue, VOXELS)) > 0.5
        outside = coarse(Scan(mask, VOXELS)) < 0.5
        self._depth = ndimage.distance_transform_edt(outside, STEP * self.spacing).ravel()
        self._losses = {name: self._loss(kind, rng) for name, kind in LOSSES.items()}

    def _loss(self, kind, rng):
        """The moves, in voxels, that take away about 1% of the tissue."""
        soft = ndimage.gaussian_filter(self.inside.astype(np.float32), 1.5 / self.spacing)
        moves = kind(self, rng) * np.clip(2 * soft - 0.4, 0, 1)
        divergence = sum(np.gradient(moves[axis], axis=axis)[self.tissue].mean() for axis in range(3))
        return moves / np.float32(100 * divergence)

    def truth(self, kind, percent):
        """Each structure's change, in percent of its mean volume."""
        if not percent:
            return np.zeros(len(self.structures))
        changes = []
        for structure in self.structures:
            near = np.argwhere(ndimage.maximum_filter(structure, 5)).T
            # Off the grid's points, where a trilinear image has no kink.
            places = (near + np.random.default_rng(0).uniform(-0.5, 0.5, near.shape)).astype(np.float32)
            moves = np.array(
                [resample_points(Scan(each, VOXELS), places, VOXELS) for each in self._losses[kind]]
            )
            image = Scan(np.ascontiguousarray(structure, np.float32), VOXELS)
            earlier, later = (
                resample_points(image, at, VOXELS).sum(dtype=float)
                for at in (places, places + np.float32(percent) * moves)
            )
            changes.append(200 * (later - earlier) / (later + earlier))
        return np.array(changes)

    def _posture(self, rng):
        """In millimeters: the head moves, the neck and jaw bend, and the scalp is pressed or swells."""
        places = self._places
        turn, nod = (
            Rotation.from_rotvec(rng.uniform(-most, most, 3), degrees=True).as_matrix() - np.eye(3)
            for most in (4, 2)
        )
        soft = np.clip((self._depth - 8) / 6, 0, 1) * self.has_skull
        neck = 100 * nod @ (places + np.array([[0], [0], [0.7]])) * np.clip(-(places[2] + 0.3) / 0.3, 0, 1)
        scalp = 0.15 * _random_unevenness(3 * places, rng) * places / np.linalg.norm(places, axis=0)
        return 100 * turn @ places + rng.uniform(-2, 2, (3, 1)) + soft * (neck + scalp)

    def _on_voxels(self, millimeters):
        moves = np.zeros((*self._grid, 4), np.float32)
        moves[..., :3] = np.linalg.solve(self.affine[:3, :3], millimeters).T.reshape(*self._grid, 3)
        return moves

    def visit(self, rng, kind=None, percent=0.0):
        """An image, and how its scanner differed."""
        places, bend = self._places, rng.choice([_coils, _barrel, _waves])
        distortion, size = bend(places, rng), MOST_DISTORTION_MM * rng.uniform() ** 2
        at_skull = np.abs(np.linalg.norm(places, axis=0) - 0.8) < 0.05
        distortion *= size / np.sqrt(np.mean(np.sum(distortion[:, at_skull] ** 2, axis=0)))
        distortion += 100 * places * rng.normal(0, 0.003 if self.has_skull else 0.0004, (3, 1))
        slopes = (np.gradient(self._on_voxels(distortion)[..., axis], STEP, axis=axis) for axis in range(3))
        swelling = -100 * float(sum(slopes)[self._in_brain].mean())
        shape, to_grid = self.tissue.shape, np.diag([1 / STEP] * 3 + [1])
        moves = regrid(self._on_voxels(self._posture(rng) + distortion), shape, to_grid)
        if percent:
            loss = np.zeros_like(moves)
            loss[..., :3] = np.moveaxis(self._losses[kind], 0, -1) * np.float32(percent)
            moves = displace(loss, moves, np.empty_like(moves), adds=True)
        pull = partial(Warp(moves, VOXELS, "visit", "source").pull, shape=shape, affine=VOXELS)

        noise, blur_mm = rng.uniform(0.01, 0.06), rng.uniform(0, 0.6)
        sigma = blur_mm * rng.uniform(0.7, 1.3, 3) / self.spacing
        data = pull(self._fine)
        # Another contrast: gray matter's level moves against white's, and fluid's with it.
        data += np.float32(rng.normal(0, 0.01)) * np.clip(
            self._white - data, 0, data.clip(0) * 2, dtype=np.float32
        )
        for axis, each in enumerate(sigma):  # a Gaussian that keeps its variance when narrower than a voxel
            data = ndimage.convolve1d(data, special.ive(np.arange(-3, 4), each**2), axis)
        bias = np.exp(0.1 * _random_unevenness(places, rng)).reshape(self._grid)
        data *= resample(Scan(bias, VOXELS), shape, to_grid)
        # Coil arrays leave more noise in the head's middle, and zero filling ties it to its neighbors'.
        middle = np.exp(-2 * np.sum(places**2, axis=0)).reshape(self._grid)
        spread = resample(Scan(1 + rng.uniform(0, 0.6) * (middle - 0.6), VOXELS), shape, to_grid)
        parts, tie = rng.standard_normal((2, *shape), np.float32), rng.choice([0, 0.15])
        for axis in (1, 2, 3) if tie else ():
            parts = ndimage.convolve1d(parts, np.array([tie, 1, tie]) / np.sqrt(1 + 2 * tie**2), axis)
        parts *= spread * np.float32(noise * self._white)
        data = np.hypot(data + parts[0], parts[1])
        if not self.has_skull:
            data *= pull(Scan(self._has_data, VOXELS)) > 0.5
        return nib.Nifti1Image(data, self.affine), Scanner(100 * noise, blur_mm, swelling)
