"""The bias field: the exponential of a polynomial, fitted where tissue should be uniform."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.polynomial.polynomial import polyvander
from numpy.typing import NDArray

from softvox.segment.intensity.denoise import MAD_TO_SIGMA
from softvox.threads import by_slabs

_DEGREE = 4
_POWERS = np.array([powers for powers in product(range(_DEGREE + 1), repeat=3) if 0 < sum(powers) <= _DEGREE])
# Coils vary slowly, so each higher order is expected to be weaker than the one before.
_PRIOR_SIGMA = 0.1 * 0.7 ** (_POWERS.sum(axis=1) - 1)
_SLACK_GAIN = 2
_CELLS_A_SIDE = 10
# Anatomy that is brighter or darker than the rest of its tissue spans about this many cells.
_CELLS_PER_STRUCTURE = 4


def _terms(positions: NDArray) -> NDArray:
    x, y, z = (polyvander(line, _DEGREE).T.copy() for line in positions)
    return x[_POWERS[:, 0]] * y[_POWERS[:, 1]] * z[_POWERS[:, 2]]


class BiasField:
    """A smooth gain over an array, refined step by step on sampled voxels."""

    def __init__(self, positions: NDArray) -> None:
        self._positions = positions
        self._terms = _terms(positions.astype(np.float32))
        cells = np.minimum((positions + 1) * (_CELLS_A_SIDE / 2), _CELLS_A_SIDE - 1).astype(int)
        self._cells = np.ravel_multi_index(tuple(cells), (_CELLS_A_SIDE,) * 3)
        self._set(np.zeros(len(_POWERS)))

    def _set(self, coefficients: NDArray) -> None:
        self._coefficients = coefficients
        self._log_gain = np.einsum("t,tv->v", coefficients.astype(np.float32), self._terms)
        self._log_mean = self._log_gain.mean()
        self.at_sample = np.exp(self._log_gain - self._log_mean)

    def fit_slope(self, values: NDArray) -> None:
        """Start from the linear trend of the intensities, which needs no tissue labels."""
        centered = self._positions - self._positions.mean(axis=1, keepdims=True)
        logs = np.log(np.clip(values, *np.quantile(values[values > 0], [0.2, 0.9])))
        covariance = np.einsum("av,bv->ab", centered, centered) + 1e-3 * len(values) * np.eye(3)
        slope = np.linalg.solve(covariance, np.einsum("av,v->a", centered, logs))
        self._set((_POWERS @ slope) * (_POWERS.sum(axis=1) == 1))

    def refine(self, values: NDArray, tissues: Sequence[NDArray], stride: float = 1.0) -> None:
        """Fit the gain that makes the uncorrected `values` uniform within each tissue's sample indices.

        A tissue that stays uneven from cell to cell owes that to anatomy, and counts for less.
        A `stride` above 1 overshoots, which hastens a slow alternation with the labels.
        """
        rows, targets, precisions = [], [], []
        for number, members in enumerate(tissues):
            members = members[values[members] > 0]
            if len(members) < 10:
                continue
            centers, residuals, variances = self._cell_residuals(values, members)
            terms = _terms(centers).T
            rows.append(np.column_stack([terms, np.tile(np.eye(len(tissues))[number], (len(terms), 1))]))
            targets.append(residuals + terms @ self._coefficients)
            precisions.append(1 / (variances * _CELLS_PER_STRUCTURE))
        if not rows:
            return
        design, target, precision = map(np.concatenate, (rows, targets, precisions))
        # A field that has proved strong, as at 7 T, is allowed its finer bends too.
        slack = max(1.0, float(np.mean((self._coefficients / _PRIOR_SIGMA) ** 2)) * _SLACK_GAIN)
        prior = np.diag([*_PRIOR_SIGMA**-2 / slack, *np.full(len(tissues), 1e-6)])
        normal = np.einsum("ca,cb->ab", design * precision[:, None], design) + prior
        solution = np.linalg.solve(normal, np.einsum("ca,c->a", design, precision * target))
        self._set(self._coefficients + stride * (solution[: len(_POWERS)] - self._coefficients))

    def _cell_residuals(self, values: NDArray, members: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """For each cell with members: their center, their robust mean log residual, and its variance."""
        residuals = np.log(values[members]) - self._log_gain[members]
        residuals -= np.median(residuals)
        spread = max(MAD_TO_SIGMA * float(np.median(np.abs(residuals))), 1e-4)
        weights = 1 / (1 + (residuals / (2 * spread)) ** 2)
        cells = self._cells[members]
        counts = np.bincount(cells, weights)
        filled = counts > 0
        *center, means = (
            np.bincount(cells, weights * column)[filled] / counts[filled]
            for column in (*self._positions[:, members], residuals)
        )
        unevenness = np.average(means**2, weights=counts[filled])
        return np.array(center), means, unevenness + spread**2 / counts[filled]

    def on_grid(self, shape: tuple[int, ...]) -> NDArray:
        """The gain at every voxel, as float32. Its geometric mean over the sample is 1."""
        cube = np.zeros((_DEGREE + 1,) * 3)
        cube[tuple(_POWERS.T)] = self._coefficients
        cube[0, 0, 0] = -self._log_mean
        x, y, z = (polyvander(np.linspace(-1, 1, length), _DEGREE) for length in shape)
        planes = np.einsum("abc,jb,kc->ajk", cube, y, z, optimize=True).astype(np.float32)
        gain = np.empty(shape, np.float32)
        by_slabs(
            lambda rows, out: np.exp(np.einsum("ia,ajk->ijk", rows, planes), out=out),
            x.astype(np.float32),
            gain,
        )
        return gain
