"""Launching the kernels on tensors. Blocks are never chosen by timing them, which would change the bits.

Triton launches on the current card, wherever its arguments lie; hence `device_of`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from triton import OutOfResources, cdiv, next_power_of_2

from softvox.cluster.gpu import kernels, tiles

_FEW_FEATURES = 8  # up to here, differences cost no more than a product that is padded to 16 features
_PROGRAMS = 1024  # several for each multiprocessor of a large card
_MOST_TILES = 512  # in one program's running sums, which bounds their rounding error
_PARTIAL_BYTES = 1 << 28


def _with_blocks(run: Callable[..., None], X: torch.Tensor, k: int) -> None:
    """Run with all centers and features in one block if the card can hold that, and otherwise in several."""
    centers, width = max(16, next_power_of_2(k)), max(16, next_power_of_2(X.shape[1]))
    size, common = centers * width * X.itemsize, {"D": X.shape[1], "enable_fp_fusion": True}
    with torch.cuda.device_of(X):
        if size <= 32768 and max(centers, width) <= 128:
            # A lone warp needs no barriers, and several would each repeat a small block's second product.
            warps = min(8, max(1, size // 1024))
            options = {"num_warps": warps, "num_stages": 3 if warps == 1 else 2}
            with suppress(OutOfResources):
                return run(BN=32, BK=centers, BD=width, ONE_BLOCK=True, **options, **common)
        rows = 256 // X.itemsize
        run(
            BN=rows,
            BK=min(centers, 64),
            BD=min(width, 32),
            ONE_BLOCK=False,
            num_warps=8,
            num_stages=2,
            **common,
        )


def sum_pulls(
    X: torch.Tensor,
    weights: torch.Tensor | None,
    origin: torch.Tensor,
    numbers: torch.Tensor,
    centers: torch.Tensor,
    m: float | None,
) -> torch.Tensor:
    """The (k, d + 1) sums, flat, and then the objective, in float64. An `m` of None is K-means."""
    (n, features), k = X.shape, len(centers)
    totals = X.new_empty(k * (features + 1) + 1, dtype=torch.float64)

    def run(**blocks: Any) -> None:
        count, affordable = cdiv(n, blocks["BN"]), max(1, _PARTIAL_BYTES // (len(totals) * X.itemsize))
        share = max(min(cdiv(count, _PROGRAMS), _MOST_TILES), cdiv(count, affordable))
        partials = X.new_empty((cdiv(count, share), len(totals)))
        kernels.fused_pass[(len(partials),)](
            X, n, *X.stride(), weights, origin, numbers, centers, k, share, partials,
            KIND=_kind(m), EXPAND=features > _FEW_FEATURES, **blocks,
        )  # fmt: skip
        torch.sum(partials, 0, dtype=torch.float64, out=totals)

    _with_blocks(run, X, k)
    return totals


def distances(
    X: torch.Tensor,
    origin: torch.Tensor,
    numbers: torch.Tensor,
    centers: torch.Tensor,
    labels: torch.Tensor | None = None,
) -> torch.Tensor:
    """The (n, k) squared distances or, given int32 `labels` to fill, the (n,) least."""
    (n, features), k, rows = X.shape, len(centers), 128
    out = X.new_empty((n, k) if labels is None else (n,))
    with torch.cuda.device_of(X):
        kernels.write_distances[(cdiv(n, rows),)](
            X, n, *X.stride(), origin, numbers, centers, k, out, labels,
            D=features, BN=rows, BK=16 if k <= 16 else 32, enable_fp_fusion=True,
        )  # fmt: skip
    return out


def settle(
    X: torch.Tensor,
    weights: torch.Tensor,
    numbers: torch.Tensor,
    population: torch.Tensor,
    m: float,
    steps: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The best state of each center set in `population` (p, k, d), which is overwritten, and its J."""
    count, k, features = population.shape
    bests, objectives = population.clone(), X.new_empty(count)
    scratch = torch.zeros_like(population), X.new_empty((count, k, features + 1))

    def run(**blocks: Any) -> None:
        kernels.settle[(count,)](
            X, len(X), *X.stride(), weights, X.new_zeros(features), numbers, population, k, steps,
            objectives, bests, *scratch, KIND=_kind(m), **blocks,
        )  # fmt: skip

    _with_blocks(run, X, k)
    return bests, objectives


def pack_numbers(dtype: np.dtype, scale: float, m: float | None, *more: float) -> np.ndarray:
    """The kernels' `numbers`. Without an `m`, nothing is divided by a distance, so they need no floor."""
    if m is None:
        return np.array([scale, 0, 0, 0], dtype)
    return np.array([scale, 1 / (m - 1), m, 1e-30 if dtype == np.float32 else 1e-100, *more], dtype)


def _kind(m: float | None) -> int:
    return (tiles.HARD if m is None else tiles.SQUARE if m == 2 else tiles.POWER).value
