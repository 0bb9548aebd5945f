"""Populations of equal size that evolve side by side: the steps that SGA, MPGA and DMGA share."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from softvox.optimize.bitstrings import BitStrings
from softvox.optimize.box import Box, Seed, whole_number

Breeder = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
"""(mothers, fathers, which pairs cross, which children mutate, rng) -> one child a pair."""


class Populations:
    """`points` is (populations, size, variables) and `values` (populations, size), each best first."""

    def __init__(
        self,
        box: Box,
        count: int,
        size: int,
        bits: int,
        breeder: Breeder | None,
        x0: ArrayLike | None,
        seed: Seed,
    ) -> None:
        shape = whole_number("populations", count, 1), whole_number("size", size, 2)
        self.box, self.rng = box, np.random.default_rng(seed)
        self.breeder = breeder or BitStrings(box, bits)
        self.points = box.first_points(count * size, x0, self.rng).reshape(*shape, -1)
        self.values = np.full(shape, np.inf)
        self.is_scored = False

    def offspring(self, p_c: ArrayLike, p_m: ArrayLike) -> np.ndarray:
        """As many children as there are individuals. Each rate is one number, or one a population."""
        count, size, variables = self.points.shape
        if not self.is_scored:
            return self.points.reshape(-1, variables).copy()
        # The better of two at random, which makes a parent's chance proportional to its rank.
        ranks = self.rng.integers(size, size=(2, 2, count, size)).min(axis=0)
        ranks[1] = np.where(ranks[0] == ranks[1], (ranks[1] + 1) % size, ranks[1])
        mothers, fathers = self.points[np.arange(count)[:, None], ranks].reshape(2, -1, variables)
        crossed, mutated = (self.rng.random((count, size)) < np.reshape(p, (-1, 1)) for p in (p_c, p_m))
        mutated |= ~crossed  # a plain copy of its mother would waste an evaluation
        return self.box.clip(self.breeder(mothers, fathers, crossed.ravel(), mutated.ravel(), self.rng))

    def accept(self, points: ArrayLike, values: ArrayLike) -> None:
        """Let scored offspring compete with their parents."""
        points, values = self.box.scored(points, values, self.values.size)
        points, values = points.reshape(self.points.shape), values.reshape(self.values.shape)
        if self.is_scored:
            points, values = np.hstack([points, self.points]), np.hstack([values, self.values])
        self.keep_best(points, values)
        self.is_scored = True

    def keep_best(self, points: np.ndarray, values: np.ndarray) -> None:
        rows, kept = np.arange(len(values))[:, None], distinct_first(values)[:, : self.values.shape[1]]
        self.points, self.values = points[rows, kept], values[rows, kept]

    def migrate(self) -> None:
        """Each population's best replaces the worst of the next one, in a ring."""
        self.points[:, -1] = np.roll(self.points[:, 0], 1, axis=0)
        self.values[:, -1] = np.roll(self.values[:, 0], 1)
        self.keep_best(self.points, self.values)

    def elite(self) -> tuple[np.ndarray, np.ndarray]:
        """The best point that each population has seen, and its value."""
        return self.points[:, 0].copy(), self.values[:, 0].copy()


def distinct_first(values: np.ndarray) -> np.ndarray:
    """The order of each row from best to worst, with repeats last so that clones cannot take over."""
    order = np.argsort(values, axis=1, kind="stable")
    ordered = np.take_along_axis(values, order, axis=1)
    is_repeat = np.zeros(values.shape, dtype=bool)
    is_repeat[:, 1:] = ordered[:, 1:] == ordered[:, :-1]
    return np.take_along_axis(order, np.argsort(is_repeat, axis=1, kind="stable"), axis=1)
