"""The DMGA-FCM paper's experiments, and ablations: python benchmarks/dmga/paper.py DATA -o PLOT.png"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import differential_evolution, linear_sum_assignment
from sets import UCI, Labelled, generate, read
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from softvox.cluster import DMGAFuzzyCMeans, FuzzyCMeans
from softvox.cluster.seeding.search import OUR_ADDITIONS, PAPERS_ADDITIONS
from softvox.optimize import minimize
from softvox.threads import thread_limit

BUDGET, FUNCTION_RUNS, UCI_RUNS, ABLATION_RUNS, PLAIN_GENERATIONS = 16_000, 30, 50, 10, 100
SHIFT = 1.234  # a minimum in the middle of the box would lie on the edge between two halves of the code


def sphere(points):
    return ((points - SHIFT) ** 2).sum(axis=1)


def rastrigin(points):
    return sphere(points) + (10 - 10 * np.cos(2 * np.pi * (points - SHIFT))).sum(axis=1)


def cliff(points):
    x, y = points.T
    return y * (1 + x) + abs(x + 50 * y * (1 - 2 * x)) + abs(y + 50 * (1 - 2 * y))


FUNCTIONS = {  # function, variables, minimum
    "f1: sphere, 10 variables": (sphere, 10, 0.0),
    "f2: Rastrigin, 5 variables": (rastrigin, 5, 0.0),
    "f3: cliff, 2 variables": (cliff, 2, cliff(np.array([[2500 / 4901, 50 / 99]]))[0]),
}
OPTIMIZERS = {
    "SGA": {"method": "sga"},
    "MPGA": {"method": "mpga"},
    "DMGA": {},
    "DMGA, no derivative": {"derivative": False},
    "DMGA, no fuzzy control": {"fuzzy": False},
    "DMGA, 16 bits": {"bits": 16},
    "differential evolution": None,
}
PLOTTED = ["SGA", "MPGA", "DMGA", "differential evolution"]


def best_so_far(function, variables, options, seed):
    """The least value after each evaluation of the budget."""
    seen, bounds = [], [(-10, 10)] * variables

    def recorded(points):
        seen.append(function(points))
        return seen[-1]

    if options is None:  # 80 individuals, as the others have
        settings = {"maxiter": BUDGET // 80, "tol": 0, "polish": False, "updating": "deferred", "seed": seed}
        differential_evolution(
            lambda columns: recorded(columns.T), bounds, popsize=80 // variables, vectorized=True, **settings
        )
    else:
        minimize(recorded, bounds, seed=seed, vectorized=True, budget=BUDGET, patience=np.inf, **options)
    curve = np.minimum.accumulate(np.concatenate(seen)[:BUDGET])
    return np.pad(curve, (0, BUDGET - len(curve)), "edge")


def print_header(title, columns):
    print(f"\n{title}\n\n| |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")


def print_row(name, cells):
    print(f"| {name} |", " | ".join(cells), "|", flush=True)


def compare_on_functions(plot: Path) -> None:
    print_header(f"Median error after {BUDGET} evaluations (runs of {FUNCTION_RUNS} within 0.01)", FUNCTIONS)
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    axes = figure.subplots(1, len(FUNCTIONS))
    for name, options in OPTIMIZERS.items():
        cells = []
        for axis, (title, (function, variables, least)) in zip(axes, FUNCTIONS.items(), strict=True):
            errors = (
                np.array([best_so_far(function, variables, options, s) for s in range(FUNCTION_RUNS)]) - least
            )
            median = np.maximum(np.median(errors, axis=0), 0)
            cells.append(f"{median[-1]:.2g} ({(errors[:, -1] <= 0.01).sum()})")
            if name in PLOTTED:
                axis.semilogy(np.arange(80, BUDGET), np.maximum(median[80:], 1e-10), label=name)
                axis.set(title=title, xlabel="evaluations", xticks=np.linspace(0, BUDGET, 5))
        print_row(name, cells)
    axes[0].set_ylabel("median error, cut off at 1e-10")
    axes[0].legend()
    figure.savefig(plot, dpi=100)


def agreement(truth, labels):
    counts = contingency_matrix(truth, labels)
    accuracy = counts[linear_sum_assignment(counts, maximize=True)].sum() / len(truth)
    return accuracy, normalized_mutual_info_score(truth, labels), adjusted_rand_score(truth, labels)


def compare_on_uci(data: Path) -> None:
    def plain(search):
        return DMGAFuzzyCMeans(search=search, plain=True, max_generations=PLAIN_GENERATIONS)

    models = {
        "FCM": FuzzyCMeans(init="random"),
        "MPGA-FCM": plain("mpga"),
        "PSO-FCM": plain("pso"),
        "DMGA-FCM": plain("dmga"),
        "DMGA-FCM, default": DMGAFuzzyCMeans(),
    }
    print_header(f"Mean ACC / NMI / ARI of {UCI_RUNS} runs", models)
    for name in UCI:
        table, cells = read(data, name), []
        for model in models.values():
            runs = (
                model.set_params(n_clusters=table.k, random_state=s).fit(table.X) for s in range(UCI_RUNS)
            )
            means = np.mean([agreement(table.labels, run.labels_) for run in runs], axis=0)
            cells.append(" / ".join(f"{mean:.3f}" for mean in means))
        print_row(name, cells)


def ablate(sets: dict[str, Labelled]) -> None:
    capped = {"max_generations": PLAIN_GENERATIONS}
    variants = {
        "default": {},
        **{f"without {part}": {"without": [part], **capped} for part in PAPERS_ADDITIONS + OUR_ADDITIONS},
        'search="mpga"': {"search": "mpga"},
        'search="pso"': {"search": "pso"},
        "plain": {"plain": True, **capped},
    }
    found = np.zeros((len(variants), len(sets), ABLATION_RUNS))
    for variant, column, seed in np.ndindex(found.shape):
        options, table = list(variants.values())[variant], list(sets.values())[column]
        found[variant, column, seed] = (
            DMGAFuzzyCMeans(table.k, random_state=seed, **options).fit(table.X).objective_
        )
    print_header(f"Runs of {ABLATION_RUNS} that reach the lowest J of any run (mean excess)", sets)
    for name, excess in zip(variants, found / found.min(axis=(0, 2))[:, None] - 1, strict=True):
        print_row(name, [f"{(runs <= 1e-4).sum()} ({runs.mean():.1%})" for runs in excess])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    parser.add_argument("-o", "--plot", type=Path, default=Path("dmga_convergence.png"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with thread_limit(1):
        compare_on_functions(arguments.plot)
        compare_on_uci(arguments.data)
        unequal = generate(np.geomspace(30, 1500, 20, dtype=int), 5, 0.04)
        ablate(
            {name: read(arguments.data, name) for name in ("unbalance", "d31", "a3")} | {"unequal": unequal}
        )


if __name__ == "__main__":
    main()
