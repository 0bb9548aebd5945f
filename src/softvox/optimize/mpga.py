"""The multi-population genetic algorithm."""

import numpy as np
from numpy.typing import ArrayLike

from softvox.optimize.box import Box, Seed, chance
from softvox.optimize.populations import Breeder, Populations


class MPGA:
    """Several SGAs, whose best individuals migrate around a ring every generation.

    Parameters
    ----------
    bounds, size, bits, breeder, x0, seed : as for `SGA`.
    populations : how many, each of `size`.
    p_c, p_m : the ranges from which each population draws its own fixed rates.

    Examples
    --------
    >>> search = MPGA([(-5, 5)] * 2, seed=0)
    >>> points = search.ask()
    >>> search.tell(points, (points**2).sum(axis=1))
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
