"""Data made ready for the kernels: the one object that a fit asks about its points."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.cpu import kernels
from softvox.errors import InputError
from softvox.simd import GROUP, VECTOR_BYTES
from softvox.threads import share_out

_CACHE_LINE = 64
_MAX_CHUNKS = 128
_CHUNK_COST = 1 << 21  # rows × centers × (features + 8): less than this is not worth waking a thread for


class Step(NamedTuple):
    """One iteration: the next centers, the total pull on each, and the objective at the centers given."""

    centers: np.ndarray
    mass: np.ndarray
    objective: float


def unmasked(values: ArrayLike) -> ArrayLike:
    """Refuse masked entries, since converting the array would bring back the numbers below them."""
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InputError(
            f"expected no masked entries, got a masked array with {np.ma.count_masked(values)}",
            "drop those rows with np.ma.compress_rows, or fill them",
        )
    return values


def as_matrix(values: ArrayLike, name: str) -> np.ndarray:
    """A 2-D float array, copied only if it is neither float32 nor float64."""
    matrix = np.asarray(unmasked(values))
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind == "c":
        raise InputError(
            f"expected {name} as real numbers of shape (rows, features), got shape {matrix.shape}"
        )
    return matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(np.float64)


def as_weights(weights: ArrayLike, rows: int) -> np.ndarray:
    checked = np.asarray(unmasked(weights), np.float64)
    if checked.shape != (rows,):
        raise InputError(f"expected one weight for each of {rows} rows, got shape {checked.shape}")
    if not (checked.min() >= 0 and 0 < checked.max() < math.inf):
        raise InputError("expected finite weights that are not negative and not all zero")
    return checked


def check_fuzzifier(m: float) -> float:
    if not 1 < m < math.inf:
        raise InputError(
            f"expected the fuzzifier m to be above 1, got {m}", "2 is the usual choice", parameter="m"
        )
    return float(m)


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An empty array that starts on a cache line."""
    raw = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _CACHE_LINE)


def _scratch(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    return aligned_empty((rows, columns + _CACHE_LINE // dtype.itemsize), dtype)


class Points:
    """Weighted points, read in place in any memory layout.

    The kernels see them moved to an origin among them and scaled by a power of two, so that neither their
    offset nor their unit costs precision. Both come from a few rows of `around`, by default of X itself.
    """

    def __init__(
        self, X: ArrayLike, weights: ArrayLike | None = None, around: ArrayLike | None = None
    ) -> None:
        self.X = as_matrix(X, "the data").view()
        self.X.flags.writeable = False  # or Numba would compile once for each of the two kinds
        self.weights = None if weights is None else as_weights(weights, len(self.X))
        self.weight_unit = 1.0 if self.weights is None else float(self.weights.max())
        marks = self.X if around is None else self.check_centers(around)
        marks = marks[:: max(1, len(marks) // 64)]
        self.origin = np.sort(marks, axis=0)[len(marks) // 2].astype(self.X.dtype)
        if not np.isfinite(marks).all():
            raise _not_finite()
        reach = np.abs(marks - self.origin).max(axis=1)
        reach = np.sort(reach[reach > 0])
        self.scale = 2.0 ** -math.frexp(reach[len(reach) // 2])[1] if len(reach) else 1.0
        relative = np.empty(0) if self.weights is None else self.weights / self.weight_unit
        self._data = (self.X, relative.astype(self.X.dtype, copy=False), self.origin, self.scale)

    def check_centers(self, centers: ArrayLike) -> np.ndarray:
        checked = as_matrix(centers, "the centers").astype(np.float64, copy=False)
        if checked.shape[1] != self.X.shape[1]:
            raise InputError(
                f"the data has {self.X.shape[1]} features, but the centers have {checked.shape[1]}"
            )
        if not np.isfinite(checked).all():
            raise InputError("expected finite centers, got NaN or infinity")
        return checked

    def fuzzy_step(self, centers: np.ndarray, m: float, noise: float = math.inf) -> Step:
        """One iteration of fuzzy c-means. `noise` is every point's squared distance to a noise cluster."""
        if self.X.shape[1] == 1 and len(centers) <= 4 and m == 2 and noise == math.inf:
            return self.step(kernels.line_pass, centers)
        return self.step(kernels.fuzzy_pass, centers, m, noise * self.scale * self.scale)

    def hard_step(self, centers: np.ndarray) -> Step:
        """One iteration of K-means. Centers without points move to the points that are served worst."""
        return reseat_empty(self.step(kernels.hard_pass, centers), self, centers)

    def nearest(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest center, and its squared distance to it."""
        labels, distances = np.empty(len(self.X), np.int32), np.empty(len(self.X))
        self.write(kernels.write_nearest, centers, labels, distances)
        return labels, finite(distances)

    def squared_distances(self, centers: np.ndarray) -> np.ndarray:
        out = np.empty((len(centers), len(self.X)))
        self.write(kernels.write_distances, centers, out)
        finite(out[0])
        return out.T

    def memberships(self, centers: np.ndarray, m: float, noise: float = math.inf) -> np.ndarray:
        out = np.empty((len(centers), len(self.X)), self.X.dtype)
        self.write(kernels.write_memberships, centers, out, m, noise * self.scale * self.scale)
        finite(out[0])
        return out.T

    def step(self, kernel: Any, centers: np.ndarray, *parameters: Any) -> Step:
        """Run a kernel that sums pulls, and move each center to the mean of what pulls on it."""
        sums, objective = self.sums(kernel, centers, centers.shape[1] + 1, *parameters)
        return self.step_from_sums(centers, sums, objective, self.weight_unit)

    def step_from_sums(self, centers: np.ndarray, sums: np.ndarray, objective: float, unit: float) -> Step:
        """From the kernels' frame, and weights in multiples of `unit`, back to the data's own."""
        mass = sums[:, -1:]
        moved = np.divide(sums[:, :-1], mass * self.scale, out=centers - self.origin, where=mass > 0)
        return Step(moved + self.origin, mass[:, 0] * unit, objective * unit / self.scale / self.scale)

    def sums(
        self, kernel: Any, centers: np.ndarray, columns: int, *parameters: Any
    ) -> tuple[np.ndarray, float]:
        """A kernel's sums and objective, in its own units. Chunks are added in order, whoever ran them."""
        rows, bounds = self._plan(len(centers))
        sums, objectives = np.zeros((len(bounds) - 1, len(centers), columns)), np.zeros(len(bounds) - 1)
        self._run(
            lambda work, own: kernel(self._data, work, sums[own], objectives[own], *parameters),
            centers,
            rows,
            bounds,
        )
        objective = float(objectives.sum())
        if not math.isfinite(objective):
            raise _not_finite()
        return sums.sum(axis=0), objective

    def write(self, kernel: Any, centers: np.ndarray, *arguments: Any, table_rows: int = 0) -> None:
        """Run a kernel that writes something for each point. By default its table has a row a center."""
        plan = self._plan(len(centers))
        self._run(lambda work, _: kernel(self._data, work, *arguments), centers, *plan, table_rows)

    def _plan(self, k: int) -> tuple[int, np.ndarray]:
        """The rows in a tile, and where chunks begin and end. Only the shapes decide, never the threads."""
        n, features = self.X.shape
        vectors = min(16, max(16 // GROUP, 32768 // VECTOR_BYTES // (features + k)))
        rows = vectors * VECTOR_BYTES // self.X.itemsize
        tiles = -(-n // rows)
        worthwhile = min(n * k * (features + 8) // _CHUNK_COST, n // (32 * k), tiles, _MAX_CHUNKS)
        chunks = 1 << max(worthwhile.bit_length() - 1, 0)
        return rows, np.minimum(np.arange(chunks + 1) * tiles // chunks * rows, n)

    def _run(
        self,
        call: Callable[[Any, slice], None],
        centers: np.ndarray,
        rows: int,
        bounds: np.ndarray,
        table_rows: int = 0,
    ) -> None:
        dtype, chunks = self.X.dtype, len(bounds) - 1
        moved = ((centers - self.origin) * self.scale).astype(dtype, order="C")
        floor = 1e-30 if dtype == np.float32 else 1e-100  # keeps 1/d² finite for a point on a center

        def run(shares: Iterator[slice]) -> None:
            tile = _scratch(self.X.shape[1] + 1, rows, dtype)
            table = _scratch(table_rows or len(centers), rows, dtype)
            for own in shares:
                call((bounds[own.start : own.stop + 1], rows, moved, floor, tile, table), own)

        share_out(run, chunks)


def reseat_empty(step: Step, points: Any, centers: np.ndarray) -> Step:
    if not step.mass.all():
        cost = points.nearest(centers)[1] * (1 if points.weights is None else points.weights > 0)
        for empty, row in zip(np.flatnonzero(step.mass == 0), np.argsort(-cost), strict=False):
            if cost[row] > 0:
                step.centers[empty] = points.X[row]
    return step


def _not_finite() -> InputError:
    return InputError(
        "expected finite data, got NaN, infinity or a value too large to square", "drop those rows"
    )


def finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values.max()):
        raise _not_finite()
    return values
