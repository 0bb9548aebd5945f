"""The standard genetic algorithm."""

import numpy as np
from numpy.typing import ArrayLike

from softvox.optimize.box import Box, Seed, chance
from softvox.optimize.populations import Breeder, Populations


class SGA:
    """One population, with selection that keeps the best, crossover and mutation.

    Parameters
    ----------
    bounds, seed : as for `minimize`.
    size : the number of individuals.
    p_c, p_m : the probabilities of crossover and of mutation.
    bits : of a chromosome, for each variable.
    breeder : crosses and mutates points its own way, instead of as bit strings.
    x0 : some or all of the first points; the rest are uniform.

    Examples
    --------
    >>> search = SGA([(-5, 5)] * 2, seed=0)
    >>> points = search.ask()
    >>> search.tell(points, (points**2).sum(axis=1))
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
