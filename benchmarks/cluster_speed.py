"""Time for one iteration in float64, beside scikit-fuzzy and scikit-learn.

Each time is the difference between a long and a short run from the same start, so setting up is left out.
The contenders take turns, and each run's best time counts.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import skfuzzy
from sklearn import cluster as sklearn_cluster
from threadpoolctl import threadpool_limits

from softvox.cluster import FuzzyCMeans, KMeans, cmeans
from softvox.threads import thread_limit

SIZES = [(2_000_000, 1, 3), (1_000_000, 16, 10), (131_072, 128, 64)]


def contenders(n, d, k):
    """For each name: threads, the iterations of the long run, and a function that runs and counts iterations."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) + rng.normal(size=(k, d))[rng.integers(k, size=n)] * 0.3
    u0 = rng.random((k, n))
    u0 /= u0.sum(axis=0)

    def function(call, iterations):
        return call(X.T, k, 2.0, error=0, maxiter=iterations, init=u0)[5]

    def estimator(kind, iterations):
        return kind(k, init=X[:k], max_iter=iterations, tol=0).fit(X).n_iter_

    many = 101 if d == 1 else 21
    return {
        "scikit-fuzzy": (1, 3, partial(function, skfuzzy.cmeans)),
        "cmeans": (1, many, partial(function, cmeans)),
        "FuzzyCMeans": (1, many, partial(estimator, FuzzyCMeans)),
        "FuzzyCMeans, 2 threads": (2, many, partial(estimator, FuzzyCMeans)),
        "scikit-learn KMeans": (1, 21, partial(estimator, sklearn_cluster.KMeans)),
        "KMeans": (1, 21, partial(estimator, KMeans)),
    }


def time_iterations(runs, repeats):
    best, counts = {}, {}
    for _ in range(repeats):
        for name, (threads, many, run) in runs.items():
            for key, iterations in ((name, "short"), 1), ((name, "long"), many):
                with thread_limit(threads), threadpool_limits(1):
                    start = time.perf_counter()
                    counts[key] = run(iterations)
                    best[key] = min(best.get(key, np.inf), time.perf_counter() - start)
    return {
        name: (best[name, "long"] - best[name, "short"]) / (counts[name, "long"] - counts[name, "short"])
        for name in runs
    }, {name: best[name, "short"] for name in runs}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    warnings.simplefilter("ignore")
    peers = {
        "cmeans": "scikit-fuzzy",
        "FuzzyCMeans": "scikit-fuzzy",
        "FuzzyCMeans, 2 threads": "FuzzyCMeans",
        "KMeans": "scikit-learn KMeans",
    }
    for size in SIZES:
        times, calls = time_iterations(contenders(*size), repeats)
        print(f"(n, d, k) = {size}: an iteration, and a whole call of one iteration")
        for name, seconds in times.items():
            ratio = f"{times[peers[name]] / seconds:7.2f}× {peers[name]}" if name in peers else ""
            print(f"  {name:24}{seconds * 1e3:8.2f} ms {calls[name] * 1e3:7.0f} ms {ratio}", flush=True)


if __name__ == "__main__":
    main()
