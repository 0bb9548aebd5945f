"""How often `choose_k` finds clusters, in data that have none and in data whose clusters overlap."""

import warnings

import numpy as np
from sklearn.preprocessing import minmax_scale

from softvox.cluster import choose_k

ROWS, SEEDS = 150, 20
KINDS = {
    "flat": lambda random: random.random((ROWS, 2)),
    "normal": lambda random: random.normal(size=(ROWS, 4)),
    "lognormal": lambda random: random.lognormal(0, 0.7, (ROWS, 2)),
    "2 clusters, 4 SD apart": lambda random: random.normal(random.integers(0, 2, (ROWS, 1)) * [4, 0]),
    "3 clusters, 5 SD apart": lambda random: random.normal(random.integers(0, 3, (ROWS, 1)) * [3, 4]),
}


def main():
    warnings.simplefilter("ignore")
    for kind, draw in KINDS.items():
        found = sum(choose_k(minmax_scale(draw(np.random.default_rng(seed)))).k > 1 for seed in range(SEEDS))
        print(kind, f"{found} of {SEEDS}", sep="\t", flush=True)


if __name__ == "__main__":
    main()
