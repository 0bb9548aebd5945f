"""Time for one iteration in float64, beside scikit-fuzzy and scikit-learn, and the gain from a second thread.

On one thread it is the difference in CPU time between a long and a short run from the same start, so that
setting up is left out. The contenders take turns, and each run's best time counts.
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
from softvox.cluster.cpu.points import Points
from softvox.threads import thread_limit

SIZES = [(2_000_000, 1, 3), (1_000_000, 16, 10), (131_072, 128, 64)]


PEERS = {"cmeans": "scikit-fuzzy", "FuzzyCMeans": "scikit-fuzzy", "KMeans": "scikit-learn KMeans"}


def contenders(X, k):
    """For each name, the iterations of the long run, and a function that runs and counts iterations."""
    u0 = np.random.default_rng(0).random((k, len(X)))
    u0 /= u0.sum(axis=0)

    def function(call, iterations):
        return call(X.T, k, 2.0, error=0, maxiter=iterations, init=u0)[5]

    def estimator(kind, iterations):
        return kind(k, init=X[:k], max_iter=iterations, tol=0).fit(X).n_iter_

    many = {1: 301, 16: 61}.get(X.shape[1], 21)
    return {
        "scikit-fuzzy": (16, partial(function, skfuzzy.cmeans)),
        "cmeans": (many, partial(function, cmeans)),
        "FuzzyCMeans": (many, partial(estimator, FuzzyCMeans)),
        "scikit-learn KMeans": (41, partial(estimator, sklearn_cluster.KMeans)),
        "KMeans": (41, partial(estimator, KMeans)),
    }


def one_thread(runs, repeats):
    """For each name, the seconds that an iteration takes, and those of a whole call with one iteration."""
    results = {name: ([], []) for name in runs}
    for _ in range(repeats):
        for name, (many, run) in runs.items():
            for timings, iterations in zip(results[name], (1, many), strict=True):
                with thread_limit(1), threadpool_limits(1):
                    start = time.process_time()
                    count = run(iterations)
                    timings.append((time.process_time() - start, count))
    best = {name: (min(short), min(long)) for name, (short, long) in results.items()}
    return {name: ((b[0] - a[0]) / (b[1] - a[1]), a[0]) for name, (a, b) in best.items()}


def by_threads(X, k, seconds=4):
    """The best wall-clock time of an iteration on one thread and on two."""
    points, best, end = Points(X), {1: np.inf, 2: np.inf}, time.perf_counter() + seconds
    while time.perf_counter() < end:
        for threads in (1, 1, 2, 2):
            with thread_limit(threads):
                start = time.perf_counter()
                points.fuzzy_step(X[:k], 2.0)
                best[threads] = min(best[threads], time.perf_counter() - start)
    return best[1], best[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="0 measures the threads alone")
    repeats = parser.parse_args().repeats
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    for n, d, k in SIZES:
        X = rng.normal(size=(n, d)) + 0.3 * rng.normal(size=(k, d))[rng.integers(k, size=n)]
        times = one_thread(contenders(X, k), repeats) if repeats else {}
        print(f"(n, d, k) = {n, d, k}: an iteration, and a whole call of one iteration")
        for name, (iteration, call) in times.items():
            ratio = f"{times[PEERS[name]][0] / iteration:7.2f}× {PEERS[name]}" if name in PEERS else ""
            print(f"  {name:20}{iteration * 1e3:8.2f} ms {call * 1e3:7.0f} ms {ratio}")
        one, two = by_threads(X, k)
        print(f"  1 thread {one * 1e3:.2f} ms, 2 threads {two * 1e3:.2f} ms: {one / two:.2f}×", flush=True)


if __name__ == "__main__":
    main()
