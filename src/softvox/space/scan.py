"""A voxel array with its place in space."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from softvox.threads import by_slabs


@dataclass(frozen=True, eq=False)
class Scan:
    data: NDArray
    affine: NDArray  # from voxel indices to right, anterior and superior millimeters
    is_oriented: bool = True  # false where a file states no orientation, so that the affine's is a guess

    @property
    def spacing(self) -> NDArray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    def to_world(self, voxels: NDArray) -> NDArray:
        """Rows of voxel indices as millimeters."""
        return voxels @ self.affine[:3, :3].T + self.affine[:3, 3]

    def world_points(self, mask: NDArray) -> NDArray:
        return self.to_world(np.argwhere(mask))


@dataclass(frozen=True, eq=False)
class LabelImage(Scan):
    """A mask or a map of labels, with 0 for none. Its values are names, so resampling never blends them."""

    def __post_init__(self) -> None:
        if self.data.dtype.kind not in "biu":
            raise TypeError(f"expected labels as booleans or integers, got {self.data.dtype}")


def bounding_box(mask: NDArray) -> tuple[slice, ...]:
    """The smallest box around the true voxels of a 3-D mask that has some."""
    footprint = np.asarray(mask.any(axis=0))
    filled = [np.flatnonzero(line) for line in (mask.any(axis=(1, 2)), footprint.any(1), footprint.any(0))]
    return tuple(slice(int(line[0]), int(line[-1]) + 1) for line in filled)


@dataclass(frozen=True, eq=False)
class Window:
    """A box of a scan's grid, with its axes turned to run superior, anterior and right.

    Working in it makes a result independent of the file's axis order and padding.
    """

    grid_shape: tuple[int, ...]
    box: tuple[slice, ...]
    axes: tuple[int, ...]
    flipped: tuple[int, ...]
    affine: NDArray
    is_oriented: bool  # as the scan is

    @classmethod
    def around(cls, mask: NDArray, affine: NDArray, is_oriented: bool = True) -> "Window":
        box = bounding_box(mask)
        directions = affine[2::-1, :3] / np.linalg.norm(affine[:3, :3], axis=0)
        axes = max(permutations(range(3)), key=lambda order: np.abs(directions[range(3), order]).sum())
        flipped = tuple(axis for axis in range(3) if directions[axis, axes[axis]] < 0)
        to_grid = np.diag([0.0, 0.0, 0.0, 1.0])
        for axis, source in enumerate(axes):
            to_grid[source, axis] = -1 if axis in flipped else 1
            to_grid[source, 3] = box[source].stop - 1 if axis in flipped else box[source].start
        return cls(mask.shape, box, axes, flipped, affine @ to_grid, is_oriented)

    def narrowed(self, inner: tuple[slice, ...]) -> "Window":
        """The window on a box of this one's arrays."""
        box, shift = list(self.box), np.eye(4)
        for axis, (source, part) in enumerate(zip(self.axes, inner, strict=True)):
            whole, shift[axis, 3] = self.box[source], part.start
            start = whole.stop - part.stop if axis in self.flipped else whole.start + part.start
            box[source] = slice(start, start + part.stop - part.start)
        return replace(self, box=tuple(box), affine=self.affine @ shift)

    def grid_index(self, axis: int, index: int) -> int:
        """Of one of its planes, along the grid's axis `axes[axis]`."""
        part = self.box[self.axes[axis]]
        return part.stop - 1 - index if axis in self.flipped else part.start + index

    def _view(self, array: NDArray) -> NDArray:
        return np.flip(array[self.box].transpose(self.axes), self.flipped)

    def take(self, array: NDArray, dtype: type | None = None) -> NDArray:
        """The window's part of an array on the scan's grid, as a contiguous copy."""
        view = self._view(array)
        copy = np.empty(view.shape, dtype or view.dtype)
        by_slabs(partial(np.copyto, casting="unsafe"), copy, view)
        return copy

    def put(self, array: NDArray) -> NDArray:
        """An array of the window on the scan's grid, with zeros around it."""
        whole = np.zeros(self.grid_shape, array.dtype, order="F")
        self._view(whole)[...] = array
        return whole

    def put_slabs(self, dtype: type, function: Callable[..., NDArray], *arrays: NDArray) -> Iterator[NDArray]:
        """`put(function(*arrays))` a few slices at a time, in one buffer: fresh memory is slow to touch."""
        turned = [np.flip(array, self.flipped).transpose(np.argsort(self.axes)) for array in arrays]
        buffer: NDArray = np.zeros((*self.grid_shape[:2], 8), dtype, order="F")
        first, end = self.box[2].start, self.box[2].stop
        for start in range(0, self.grid_shape[2], buffer.shape[2]):
            slab = buffer[..., : self.grid_shape[2] - start]
            low, high = max(start, first), min(start + slab.shape[2], end)
            if high - low < slab.shape[2]:
                slab[self.box[:2]] = 0
            if low < high:
                part = function(*(array[..., low - first : high - first] for array in turned))
                slab[self.box[0], self.box[1], low - start : high - start] = part
            yield slab
