"""Scoring a whole population of center sets in one launch."""

import numpy as np
import torch

from softvox.cluster.gpu import launch
from softvox.cluster.seeding.population import HOPE, MOMENTUM, with_zero_spread


def send_tiles(tiles: np.ndarray, card: torch.device) -> torch.Tensor:
    """The cells of `population.lay_out` on the card: a row for each feature, the spread and the weight."""
    return torch.from_numpy(np.hstack(list(tiles))).to(card)


def score_population(
    cells: torch.Tensor,
    population: np.ndarray,
    m: float,
    steps: int = 0,
    tol: float = 0.0,
    bar: float = np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """As `population.score_population`, on the result of `send_tiles`."""
    dtype = np.dtype(f"f{cells.itemsize}")
    numbers = launch.pack_numbers(dtype, 1.0, m, tol, bar, HOPE, MOMENTUM)
    sent = [
        torch.from_numpy(a).to(cells.device).contiguous()
        for a in (numbers, with_zero_spread(population, dtype))
    ]
    bests, objectives = launch.settle(cells[:-1].T, cells[-1], sent[0], sent[1], m, steps)
    return bests[..., :-1].double().numpy(force=True), objectives.double().numpy(force=True)
