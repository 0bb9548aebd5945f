"""Particle swarm optimization."""

import numpy as np
from numpy.typing import ArrayLike

from softvox.optimize.box import Box, Seed, whole_number


class PSO:
    """Particles that are drawn to their own best points and to the swarm's.

    Parameters
    ----------
    bounds, size, x0, seed : as for `SGA`.
    generations, inertia : the inertia moves from its first value to its second over `generations`.
    c1, c2 : the pull of a particle's own best point, and of the swarm's.
    max_speed : the longest step, as a share of the box's width.

    Examples
    --------
    >>> search = PSO([(-5, 5)] * 2, seed=0)
    >>> points = search.ask()
    >>> search.tell(points, (points**2).sum(axis=1))
    """

    def __init__(
        self,
        bounds: ArrayLike,
        *,
        size: int = 40,
        generations: int = 1000,
        c1: float = 1.5,
        c2: float = 1.5,
        inertia: tuple[float, float] = (0.9, 0.4),
        max_speed: float = 0.2,
        x0: ArrayLike | None = None,
        seed: Seed = None,
    ) -> None:
        self.box, self.rng = Box(bounds), np.random.default_rng(seed)
        self.generation, self.generations = 0, whole_number("generations", generations, 1)
        self.c1, self.c2, self.inertia, self.max_step = c1, c2, inertia, max_speed * self.box.width
        self.points = self.box.first_points(whole_number("size", size, 2), x0, self.rng)
        self.velocities = np.zeros_like(self.points)
        self.best_points, self.best_values = self.points.copy(), np.full(size, np.inf)

    def ask(self) -> np.ndarray:
        return self.points.copy()

    def tell(self, points: ArrayLike, values: ArrayLike) -> None:
        x, values = self.box.scored(points, values, len(self.points))
        improved = values <= self.best_values
        self.best_points[improved], self.best_values[improved] = x[improved], values[improved]

        w = np.interp(self.generation / self.generations, (0, 1), self.inertia)
        r1, r2 = self.rng.random((2, *x.shape))
        leader = self.best_points[self.best_values.argmin()]
        v = w * self.velocities + self.c1 * r1 * (self.best_points - x) + self.c2 * r2 * (leader - x)
        v = np.clip(v, -self.max_step, self.max_step)
        self.points = self.box.clip(x + v)
        self.velocities = np.where(self.points == x + v, v, -0.5 * v)  # a bounce, or walls would hold them
        self.generation += 1
