"""The box that a search stays in, and the checks on what a caller gives a search."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softvox.errors import InputError

Seed = int | np.random.Generator | None


class Box:
    """Finite bounds: (low, high) pairs, one a variable, or a `scipy.optimize.Bounds`."""

    def __init__(self, bounds: Any) -> None:
        if hasattr(bounds, "lb"):
            bounds = np.column_stack([bounds.lb, bounds.ub])
        try:
            pairs = np.array(bounds, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"expected bounds as (low, high) pairs of numbers: {error}", parameter="bounds"
            ) from error
        if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
            raise InputError(
                f"expected bounds as one (low, high) pair a variable, got shape {pairs.shape}",
                parameter="bounds",
            )
        self.low, self.high = pairs.T.copy()
        with np.errstate(invalid="ignore", over="ignore"):
            self.width = self.high - self.low
        for variable in np.flatnonzero(~np.isfinite(self.width) | (self.width < 0)):
            raise InputError(
                f"expected finite bounds with low <= high, got {pairs[variable].tolist()} "
                f"for variable {variable}",
                parameter="bounds",
            )

    def clip(self, points: np.ndarray) -> np.ndarray:
        return np.clip(points, self.low, self.high)

    def to_unit(self, points: np.ndarray) -> np.ndarray:
        return (points - self.low) / np.where(self.width > 0, self.width, 1.0)

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        return self.clip(self.low + unit * self.width)

    def first_points(self, count: int, x0: ArrayLike | None, rng: np.random.Generator) -> np.ndarray:
        """`count` points: those of `x0`, moved into the box, and uniform ones for the rest."""
        points = self.from_unit(rng.random((count, len(self.low))))
        if x0 is not None:
            given = np.atleast_2d(np.asarray(x0, dtype=float))
            if given.shape[1:] != self.low.shape or len(given) > count or not np.isfinite(given).all():
                raise InputError(
                    f"expected x0 as up to {count} finite points of {len(self.low)} variables, "
                    f"got shape {given.shape}",
                    parameter="x0",
                )
            points[: len(given)] = self.clip(given)
        return points

    def scored(self, points: ArrayLike, values: ArrayLike, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Copies of the arguments of a `tell`, with the points in the box and NaN as the worst value."""
        points, values = np.asarray(points, dtype=float), np.asarray(values, dtype=float)
        if points.shape != (count, len(self.low)) or values.shape != (count,):
            raise InputError(
                f"expected the {count} points of the last ask() and a value for each, "
                f"got shapes {points.shape} and {values.shape}"
            )
        return self.clip(points), nan_as_worst(values)


def nan_as_worst(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.inf, values)


def whole_number(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(
            f"expected {name} to be a whole number of {least} or more, got {value!r}", parameter=name
        )
    return int(value)


def chance(name: str, value: ArrayLike) -> np.ndarray:
    value = np.asarray(value, dtype=float)
    if not ((value >= 0) & (value <= 1)).all():
        raise InputError(f"expected {name} to be between 0 and 1, got {value.tolist()}", parameter=name)
    return value
