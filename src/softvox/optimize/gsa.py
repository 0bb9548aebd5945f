"""The gravitational search algorithm of Rashedi, Nezamabadi-pour and Saryazdi."""

import numpy as np
from numpy.typing import ArrayLike

from softvox.optimize.box import Box, Seed, whole_number


class GSA:
    """Agents that fall toward the heaviest, which are the best, under a fading gravity G.

    They move in the box made into a cube, so a variable's unit does not matter.

    Parameters
    ----------
    bounds, size, x0, seed : as for `SGA`.
    generations, decay : G = b·exp(−decay·t/generations), a length in the unit of the widest variable.
    gravity : b's first and last value; by default, half the cube's diagonal.

    Examples
    --------
    >>> search = GSA([(-5, 5)] * 2, seed=0)
    >>> points = search.ask()
    >>> search.tell(points, (points**2).sum(axis=1))
    """

    def __init__(
        self,
        bounds: ArrayLike,
        *,
        size: int = 40,
        generations: int = 1000,
        gravity: tuple[float, float] | None = None,
        decay: float = 20.0,
        x0: ArrayLike | None = None,
        seed: Seed = None,
    ) -> None:
        self.box, self.rng = Box(bounds), np.random.default_rng(seed)
        self.generation, self.generations = 0, whole_number("generations", generations, 1)
        width = self.box.width
        self.stretch = np.divide(width.max(), width, out=np.ones_like(width), where=width > 0)
        self.gravity = (float(np.linalg.norm(width * self.stretch)) / 2,) * 2 if gravity is None else gravity
        self.decay = decay
        self.points = self.box.first_points(whole_number("size", size, 2), x0, self.rng)
        self.velocities = np.zeros_like(self.points)

    def ask(self) -> np.ndarray:
        return self.points.copy()

    def tell(self, points: ArrayLike, values: ArrayLike) -> None:
        x, values = self.box.scored(points, values, len(self.points))
        elapsed = min(self.generation / self.generations, 1.0)
        G = np.interp(elapsed, (0, 1), self.gravity) * np.exp(-self.decay * elapsed)
        k_best = np.argsort(values, kind="stable")[: round(len(x) - (len(x) - 1) * elapsed)]

        # aᵢ = Σⱼ rand·G·Mⱼ·(xⱼ − xᵢ)/(Rᵢⱼ + ε), by matrix products on centered points.
        centered = (x - x[k_best[0]]) * self.stretch
        norms = np.einsum("iv,iv->i", centered, centered)
        both = norms[:, None] + norms[k_best]
        R = np.sqrt(np.maximum(both - 2 * centered @ centered[k_best].T, 0))
        epsilon = 1e-7 * np.sqrt(both) + 1e-150  # above the rounding error of R
        pull = self.rng.random(R.shape) * G * masses(values)[k_best] / (R + epsilon)
        a = pull @ centered[k_best] - pull.sum(axis=1, keepdims=True) * centered

        self.points = self.box.clip(x + self.rng.random(x.shape) * self.velocities + a / self.stretch)
        self.velocities = self.points - x
        self.generation += 1


def masses(values: np.ndarray) -> np.ndarray:
    """Mᵢ ∝ (fitᵢ − worst)/(best − worst), summing to one. An agent without a value weighs nothing."""
    is_finite = np.isfinite(values)
    mass = np.where(
        is_finite, values.max(where=is_finite, initial=-np.inf) - np.where(is_finite, values, 0), 0
    )
    if not mass.any():
        mass = (values == values.min()).astype(float)
    return mass / mass.sum()
