"""How often each method reaches the best J: python benchmarks/dmga/reliability.py DATA

The best J is the lowest from any run here, or from FCM started at the true class means. "FCM, restarted"
keeps the best of as many k-means++ starts as it can begin in the mean CPU time of one DMGA-FCM fit.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from bkmeans import BKMeans
from sets import SHAPES, UCI, Labelled, generate, read

from softvox.cluster import DMGAFuzzyCMeans, FuzzyCMeans, fit_fcm
from softvox.threads import thread_limit

METHODS = {
    "FCM, k-means++": lambda X, k, seed: FuzzyCMeans(k, random_state=seed).fit(X).objective_,
    "bkmeans + FCM": lambda X, k, seed: (
        fit_fcm(X, BKMeans(n_clusters=k, random_state=seed).fit(X).cluster_centers_).objective
    ),
    "DMGA-FCM": lambda X, k, seed: DMGAFuzzyCMeans(k, random_state=seed).fit(X).objective_,
}


def restart(data: Labelled, seed: int, seconds: float) -> list[float]:
    """The J of each plain fit that begins within `seconds` of CPU time."""
    rng, end, found = np.random.default_rng(seed), time.process_time() + seconds, []
    while not found or time.process_time() < end:
        found.append(FuzzyCMeans(data.k, random_state=rng).fit(data.X).objective_)
    return found


def compare(name: str, data: Labelled, seeds: int) -> None:
    found, seconds = [], []
    for method in METHODS.values():
        start = time.process_time()
        found.append([method(data.X, data.k, seed) for seed in range(seeds)])
        seconds.append((time.process_time() - start) / seeds)
    restarts = [restart(data, seed, seconds[-1]) for seed in range(seeds)]
    found.append([min(objectives) for objectives in restarts])
    best = min(np.min(found), fit_fcm(data.X, data.class_means()).objective)
    hits = (np.array(found) <= best * (1 + 1e-4)).sum(axis=1)
    print(
        f"| {name} | {best:.7g} |",
        *(f"{hit} |" for hit in hits),
        f"{seconds[-1]:.2f} | {np.mean([*map(len, restarts)]):.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    parser.add_argument("--seeds", type=int, default=30)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    sets = {name: read(arguments.data, name) for name in UCI + SHAPES} | {
        "100 clusters, 2 features": generate([60] * 100, 2, 0.012),
        "100 clusters, 8 features": generate([60] * 100, 8, 0.04),
        "12 clusters of 2,000 or 40 rows, 2 features": generate([2000, 40, 40] * 4, 2, 0.02),
        "20 clusters of 30 to 1,500 rows, 5 features": generate(
            np.geomspace(30, 1500, 20, dtype=int), 5, 0.04
        ),
    }
    DMGAFuzzyCMeans().fit(sets["s1"].X)  # compiles the kernels
    print("| set | best J |", " | ".join(METHODS), "| FCM, restarted | CPU s | starts |\n" + "|---" * 8 + "|")
    with thread_limit(1):
        for name, data in sets.items():
            compare(name, data, arguments.seeds)


if __name__ == "__main__":
    main()
