"""The Triton kernels. Each program writes only to its own memory, so no result depends on their order.

Real numbers come in the tensor `numbers`, because Triton would round arguments to float32.
It starts with the scale, 1 / (m − 1), m, and the floor under d².
"""

# mypy: allow-untyped-defs

import triton
import triton.language as tl

from softvox.cluster.gpu.tiles import (
    HARD,
    distances_by_differences,
    load_centers,
    merge_surveys,
    span,
    sum_rows,
    survey,
)


@triton.jit(do_not_specialize=["n", "k", "share"])
def fused_pass(
    X, n, row_stride, feature_stride, weights, origin, numbers, centers, k, share, partials,
    D: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, BD: tl.constexpr,
    ONE_BLOCK: tl.constexpr, KIND: tl.constexpr, EXPAND: tl.constexpr,
):  # fmt: skip
    """One iteration. A program takes `share` tiles, and fills its row of `partials`: sums, then objective."""
    data = (X, row_stride, feature_stride, weights, origin, tl.load(numbers))
    model = (centers, k, tl.load(numbers + 1), tl.load(numbers + 2), tl.load(numbers + 3))
    program, size = tl.program_id(0).to(tl.int64), k.to(tl.int64) * (D + 1)
    first, last = program * share * BN, tl.minimum((program + 1) * share * BN, n)
    sums = partials + program * (size + 1)
    objective, in_doubt = sum_rows(data, model, first, last, sums, D, BN, BK, BD, ONE_BLOCK, KIND, EXPAND)
    if EXPAND:  # noqa: SIM102 (settled while compiling, unlike the next)
        if in_doubt:
            tl.debug_barrier()
            objective, in_doubt = sum_rows(
                data, model, first, last, sums, D, BN, BK, BD, ONE_BLOCK, KIND, False
            )
    tl.store(sums + size, objective)


@triton.jit(do_not_specialize=["n", "k"])
def write_distances(
    X, n, row_stride, feature_stride, origin, numbers, centers, k, out, labels,
    D: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    """All (n, k) squared distances or, given `labels` to fill, only each point's least."""
    data = (X, row_stride, feature_stride, None, origin, tl.load(numbers))
    model = (centers, k, tl.load(numbers + 1), tl.load(numbers + 2), tl.load(numbers + 3))
    rows = span(tl.program_id(0).to(tl.int64) * BN, BN)
    is_row = rows < n
    if labels is None:
        for c in range(0, k, BK):
            ids = span(c, BK)
            distances = distances_by_differences(data, model, rows, is_row, ids, D)
            tl.store(out + rows[:, None] * k + ids[None, :], distances, is_row[:, None] & (ids < k)[None, :])
    else:
        distances = distances_by_differences(data, model, rows, is_row, span(0, BK), D)
        nearest, label = survey(distances, model, 0, HARD)
        for c in range(BK, k, BK):
            distances = distances_by_differences(data, model, rows, is_row, span(c, BK), D)
            nearest, label = merge_surveys(nearest, label, distances, model, c, HARD)
        tl.store(out + rows, nearest, is_row)
        tl.store(labels + rows, label, is_row)


@triton.jit(do_not_specialize=["n", "k", "steps"])
def settle(
    X, n, row_stride, feature_stride, weights, origin, numbers, population, k, steps,
    objectives, bests, velocities, partials,
    D: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, BD: tl.constexpr,
    ONE_BLOCK: tl.constexpr, KIND: tl.constexpr,
):  # fmt: skip
    """A program takes one center set through all its FCM steps, by the rules of `population._settle`.

    `numbers` goes on with that function's tol, bar, hope and momentum.
    """
    program = tl.program_id(0).to(tl.int64)
    own, sums = program * k * D, partials + program * k * (D + 1)
    data = (X, row_stride, feature_stride, weights, origin, tl.load(numbers))
    model = (population + own, k, tl.load(numbers + 1), tl.load(numbers + 2), tl.load(numbers + 3))
    tol, bar, hope = tl.load(numbers + 4), tl.load(numbers + 5), tl.load(numbers + 6)
    lowest, step, slow_steps = tl.full((), float("inf"), tol.dtype), 0, 0
    while (step <= steps) & (slow_steps < 2):
        objective = sum_rows(data, model, 0, n, sums, D, BN, BK, BD, ONE_BLOCK, KIND, False)[0]
        gain = lowest - objective
        lowest = tl.minimum(lowest, objective)
        is_slow = gain < tl.maximum(tol * objective, (lowest - bar) / hope)
        slow_steps = tl.where(is_slow, slow_steps + 1, 0)
        tl.debug_barrier()
        for c in range(0, k, BK):
            _move(
                model, sums, bests + own, velocities + own, span(c, BK), gain > 0, tl.load(numbers + 7), D, BD
            )
        tl.debug_barrier()
        step += 1
    tl.store(objectives + program, lowest)


@triton.jit
def _move(model, sums, best, velocity, ids, is_better, momentum, D: tl.constexpr, BD: tl.constexpr):
    """Keep a block of centers if it is the best so far, and move it. The last feature stays at zero."""
    mass = tl.load(sums + ids * (D + 1) + D, ids < model[1], 0.0)
    heading = tl.zeros_like(mass)
    for j in range(0, D, BD):
        _, shift, last_shift = _shifts(model, sums, velocity, mass, ids, span(j, BD), D)
        heading += tl.sum(shift * last_shift, 1)
    carried = tl.where(heading > 0, tl.where(is_better, momentum, 0.0), 0.0)
    for j in range(0, D, BD):
        features = span(j, BD)
        v, shift, last_shift = _shifts(model, sums, velocity, mass, ids, features, D)
        shift += carried[:, None] * last_shift
        at, inside = ids[:, None] * D + features[None, :], (ids < model[1])[:, None] & (features < D)[None, :]
        tl.debug_barrier()  # several threads may read what one is about to overwrite
        tl.store(best + at, v, tl.where(is_better, inside, False))
        tl.store(velocity + at, shift, inside & (mass > 0)[:, None])
        tl.store(model[0] + at, v + shift, inside)


@triton.jit
def _shifts(model, sums, velocity, mass, ids, features, D: tl.constexpr):
    """A block of centers, FCM's move for it, and the move that it made last."""
    moves = (mass > 0)[:, None] & (features < D - 1)[None, :]
    v = load_centers(model, ids, features, D)
    means = tl.load(sums + ids[:, None] * (D + 1) + features[None, :], moves, 0.0) / mass[:, None]
    last_shift = tl.load(velocity + ids[:, None] * D + features[None, :], moves, 0.0)
    return v, tl.where(moves, means - v, 0.0), last_shift
