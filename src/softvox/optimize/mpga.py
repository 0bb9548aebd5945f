"""The multi-population genetic algorithm."""

import numpy as np
from numpy.typing import ArrayLike

from softvox.optimize.box import Box, Seed, chance
from softvox.optimize.populations import Breeder, Populations


class MPGA:
    """`populations` SGAs of `size` each, whose best individuals migrate around a ring every generation.

    Each population draws its own fixed rates from the ranges `p_c` and `p_m`. The rest is as for `SGA`.
    """

    def __init__(
        self,
        bounds: ArrayLike,
        *,
        populations: int = 8,
        size: int = 10,
        p_c: tuple[float, float] = (0.7, 0.9),
        p_m: tuple[float, float] = (0.3, 0.9),
        bits: int = 32,
        breeder: Breeder | None = None,
        x0: ArrayLike | None = None,
        seed: Seed = None,
    ) -> None:
        self.populations = Populations(Box(bounds), populations, size, bits, breeder, x0, seed)
        self.p_c, self.p_m = (
            self.populations.rng.uniform(rates.min(), rates.max(), populations)
            for rates in (chance("p_c", p_c), chance("p_m", p_m))
        )

    def ask(self) -> np.ndarray:
        return self.populations.offspring(self.p_c, self.p_m)

    def tell(self, points: ArrayLike, values: ArrayLike) -> None:
        self.populations.accept(points, values)
        self.populations.migrate()
