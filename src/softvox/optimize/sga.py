"""The standard genetic algorithm."""

import numpy as np
from numpy.typing import ArrayLike

from softvox.optimize.box import Box, Seed, chance
from softvox.optimize.populations import Breeder, Populations


class SGA:
    """One population of `size`, with selection that keeps the best, crossover (`p_c`) and mutation (`p_m`).

    Chromosomes have `bits` bits a variable, unless a `breeder` crosses and mutates points its own way.
    `x0` gives some or all of the first points.
    """

    def __init__(
        self,
        bounds: ArrayLike,
        *,
        size: int = 80,
        p_c: float = 0.8,
        p_m: float = 0.6,
        bits: int = 32,
        breeder: Breeder | None = None,
        x0: ArrayLike | None = None,
        seed: Seed = None,
    ) -> None:
        self.populations = Populations(Box(bounds), 1, size, bits, breeder, x0, seed)
        self.p_c, self.p_m = chance("p_c", p_c), chance("p_m", p_m)

    def ask(self) -> np.ndarray:
        return self.populations.offspring(self.p_c, self.p_m)

    def tell(self, points: ArrayLike, values: ArrayLike) -> None:
        self.populations.accept(points, values)
