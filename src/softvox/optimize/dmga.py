"""The derivative multi-population genetic algorithm, from Feng et al.'s DMGA-FCM."""

import numpy as np
from numpy.typing import ArrayLike

from softvox.optimize.box import Box, Seed, whole_number
from softvox.optimize.controller import Rates, fuzzy_rates
from softvox.optimize.populations import Breeder, Populations, distinct_first

FIXED_RATES = (0.8, 0.6, 0.3)
UNIFORM_DEVIATION = 12**-0.5


class DMGA:
    """MPGA in which each of `populations` has a derived twin, and fuzzy rules set the rates.

    Parameters
    ----------
    bounds, populations, size, bits, breeder, x0, seed : as for `MPGA`.
    epoch : the generations after which the best individuals are regrouped and new twins derived from them.
    derivative : False leaves the twins as ordinary populations.
    fuzzy : False fixes the rates.

    Examples
    --------
    >>> search = DMGA([(-5, 5)] * 2, seed=0)
    >>> points = search.ask()
    >>> search.tell(points, (points**2).sum(axis=1))
    """

    def __init__(
        self,
        bounds: ArrayLike,
        *,
        populations: int = 4,
        size: int = 10,
        epoch: int = 25,
        derivative: bool = True,
        fuzzy: bool = True,
        bits: int = 32,
        breeder: Breeder | None = None,
        x0: ArrayLike | None = None,
        seed: Seed = None,
    ) -> None:
        count = 2 * whole_number("populations", populations, 1)
        self.populations = Populations(Box(bounds), count, size, bits, breeder, x0, seed)
        self.epoch, self.derivative, self.fuzzy = whole_number("epoch", epoch, 2), derivative, fuzzy
        self.generation = 0
        self.progress = np.ones(count)
        self._unscored_twins = np.zeros((count, size), dtype=bool)

    def ask(self) -> np.ndarray:
        if self._unscored_twins.any():
            return self.populations.points[self._unscored_twins]
        rates = self.rates()
        return self.populations.offspring(rates.p_c, rates.p_m)

    def tell(self, points: ArrayLike, values: ArrayLike) -> None:
        populations, twins = self.populations, self._unscored_twins
        if twins.any():
            scored = populations.box.scored(points, values, int(twins.sum()))
            populations.points[twins], populations.values[twins] = scored
            populations.keep_best(populations.points, populations.values)
            twins[:] = False
        else:
            before = populations.values[:, 0].copy()
            populations.accept(points, values)
            self.progress += 0.3 * ((populations.values[:, 0] < before) - self.progress)
            populations.migrate()
            if self.derivative and self.generation % self.epoch == 0:
                self._regroup()
                self._derive()
        self.generation += 1

    def rates(self) -> Rates:
        """Each population's p_c, p_m and p_d for the coming generation."""
        populations, count = self.populations, len(self.progress)
        if not self.fuzzy:
            return Rates(*(np.full(count, rate) for rate in FIXED_RATES))
        deviation = populations.box.to_unit(populations.points).std(axis=1).mean(axis=1)
        # Fitness is a rank, so that the objective's scale and offset do not matter.
        typical = populations.values[:, populations.values.shape[1] // 2]
        fitness = 1 - (typical[:, None] > typical).sum(axis=1) / max(count - 2, 1)
        return fuzzy_rates(np.sqrt(deviation / UNIFORM_DEVIATION), self.progress, fitness)

    def _regroup(self) -> None:
        """Merge the populations, and split the better half by fitness into pairs of equal twins."""
        populations = self.populations
        count, size, variables = populations.points.shape
        ranked = distinct_first(populations.values.reshape(1, -1))[0, : count * size // 2]
        groups = np.tile(ranked.reshape(-1, size), (2, 1))
        populations.points = populations.points.reshape(-1, variables)[groups]
        populations.values = populations.values.ravel()[groups]

    def _derive(self) -> None:
        """In each twin, move the individuals that are worse than their population's mean."""
        populations, box = self.populations, self.populations.box
        values, is_finite = populations.values, np.isfinite(populations.values)
        mean = (np.where(is_finite, values, 0) / np.maximum(is_finite.sum(axis=1), 1)[:, None]).sum(axis=1)
        chosen = values > mean[:, None]  # equation 5
        chosen[: len(chosen) // 2] = False
        genes = populations.points[chosen]
        p_d = self.rates().p_d[np.nonzero(chosen)[0], None]
        # The paper's a_max is always the upper bound, which would only ever move genes upward.
        a_max = np.where(populations.rng.random(genes.shape) < 0.5, box.low, box.high)
        populations.points[chosen] = box.clip(genes + (a_max - genes) * p_d)  # equation 6
        self._unscored_twins = chosen
