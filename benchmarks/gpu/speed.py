"""One iteration of fuzzy c-means on a CUDA card, beside eager torch, torch.compile and a read of the data.

    python benchmarks/gpu/speed.py [--rows N]

It needs 24 GB on the card; --rows caps n for a smaller one. It also checks softvox against its CPU kernel.
"""

import argparse
import statistics
import sys
import time

import numpy as np
import torch

from softvox.cluster.cpu.points import Points
from softvox.cluster.device import check_device, make_points, place
from softvox.errors import InputError

SHAPES = (50_000_000, 16, 10), (5_000_000, 128, 64)


def torch_step(X, lengths, centers):
    """The usual formulation at m = 2, in full float32, with |x|² found beforehand."""
    distances = torch.addmm(lengths + centers.square().sum(1), X, centers.T, alpha=-2).clamp_min(1e-12)
    inverse = distances.reciprocal()
    closeness = inverse.sum(1, keepdim=True)
    pulls = (inverse / closeness).square()
    return pulls.T @ X / pulls.sum(0)[:, None], closeness.reciprocal().sum()


def milliseconds(step):
    """The median wall time. Every step ends by bringing a result to the host, as a stopping rule needs."""
    times = []
    for _ in range(23):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[3:])


def measure(n, features, k, card):
    torch.manual_seed(0)
    means = 3 * torch.randn(k, features, device=card)
    X = torch.randn(n, features, device=card).add_(means[torch.randint(k, (n,), device=card)])
    start = means + 0.5 * torch.randn_like(means)
    centers, lengths = start.double().cpu().numpy(), X.square().sum(1, keepdim=True)
    points, compiled = make_points(place(X, card)), torch.compile(torch_step, dynamic=False)

    ours = milliseconds(lambda: points.fuzzy_step(centers, 2.0))
    eager = milliseconds(lambda: torch_step(X, lengths, start)[0].cpu())
    fused = milliseconds(lambda: compiled(X, lengths, start)[0].cpu())
    read = milliseconds(lambda: X.sum().item())
    first, second = (points.fuzzy_step(centers, 2.0).centers for _ in range(2))
    expected = Points(X.cpu().numpy()).fuzzy_step(centers, 2.0).centers
    error = np.linalg.norm(first - expected) / np.linalg.norm(expected)
    print(
        f"| {n, features, k} | {ours:.2f} ms | {eager:.2f} ms ({eager / ours:.1f}×) "
        f"| {fused:.2f} ms ({fused / ours:.1f}×) | {read:.2f} ms ({ours / read:.1f} reads) "
        f"| {error:.1e} | {np.array_equal(first, second)} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=sys.maxsize)
    given = parser.parse_args()
    try:
        card = check_device("cuda")
    except InputError as error:
        sys.exit(str(error).partition(";")[0])
    print(f"{torch.cuda.get_device_name(card)}, torch {torch.__version__}, float32, m = 2\n")
    print(
        "| (n, d, k) | softvox | eager | compiled | one read | centers' error against the CPU | same bits |"
    )
    print("|---|---|---|---|---|---|---|")
    for n, features, k in SHAPES:
        measure(min(n, given.rows), features, k, card)


if __name__ == "__main__":
    main()
