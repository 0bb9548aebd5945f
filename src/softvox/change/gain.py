"""A gain that may bend every few centimeters, as the ratio of two scans' bias fields does."""

import numpy as np
from numpy.typing import NDArray

_KNOT_MM = 26.0
_RIDGE = 1e-6  # of the best-known coefficient's weight


def _bells(side: int, voxel: float) -> NDArray:
    """Overlapping Gaussians along one axis, as (voxels, knots)."""
    knots = np.linspace(-_KNOT_MM / 2, side * voxel + _KNOT_MM / 2, round(side * voxel / _KNOT_MM) + 2)
    return np.exp(-0.5 * ((np.arange(side)[:, None] * voxel - knots) / (knots[1] - knots[0])) ** 2)


def _contract(array: NDArray, matrices: list[NDArray]) -> NDArray:
    for matrix in matrices:
        array = np.tensordot(array, matrix.astype(array.dtype), (0, 0))
    return array


class Gain:
    """Least squares over the `chosen` of a grid's `picks`. The bells are separable, which makes it quick."""

    def __init__(self, shape: tuple[int, ...], voxel: float, picks: slice, chosen: NDArray) -> None:
        self._fine = [_bells(side, voxel) for side in shape]
        self._coarse, self._chosen = [bells[picks] for bells in self._fine], chosen

    def _sums(self, values: NDArray, matrices: list[NDArray]) -> NDArray:
        image = np.zeros(self._chosen.shape)
        image[self._chosen] = values
        return _contract(image, matrices)

    def fit(self, rows: NDArray, values: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
        """The gains that, times `values`, best explain each row; and the products of what they leave."""
        counts = [bells.shape[1] for bells in self._coarse]
        pairs = [(bells[:, :, None] * bells[:, None]).reshape(len(bells), -1) for bells in self._coarse]
        sums = self._sums(weights * values**2, pairs).reshape(np.repeat(counts, 2))
        normal = sums.transpose(0, 2, 4, 1, 3, 5).reshape(np.prod(counts), -1)
        normal += _RIDGE * normal.max() * np.eye(len(normal))
        shared = np.array([self._sums(row, self._coarse).ravel() for row in rows * (weights * values)])
        gains = np.linalg.solve(normal, shared.T).T
        return gains.reshape(-1, *counts), (rows * weights.astype(float)) @ rows.T - gains @ shared.T

    def at_chosen(self, gain: NDArray) -> NDArray:
        return _contract(gain, [bells.T for bells in self._coarse])[self._chosen]

    def on_grid(self, gain: NDArray) -> NDArray:
        return _contract(gain.astype(np.float32), [bells.T for bells in self._fine])
