"""FBACN: two recurrent layers that minimize the fuzzy c-means objective from its gradient's sign alone.

Each neuron steps by ±δ with the sign of its net input, and halves δ when that sign flips.
The weights are diagonal or block-diagonal, so they are never built as matrices.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.cpu.kernels import given_pass
from softvox.cluster.cpu.points import Points, check_fuzzifier
from softvox.cluster.cpu.tiles import stage
from softvox.cluster.fitting import Fit
from softvox.errors import InputError
from softvox.jit import kernel
from softvox.simd import VECTOR_BYTES, lanes, load, splat, store, total, where_less
from softvox.threads import thread_map

_FIRST_STEP = 0.2  # δ_u
_PAPER_LAST_STEP = 1e-4  # Δ
_LAST_STEP = 1e-7
_MAX_SWEEPS = 1000
_BLOCK = 4096


def fit_fbacn(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    m: float = 2.0,
    max_iter: int = 300,
    tol: float = 1e-4,
    penalty: float | None = None,
) -> Fit:
    """Run the network from starting `centers` until no membership moves by `tol` in a round.

    Parameters
    ----------
    X, centers, weights, m, max_iter : as for `fit_fcm`.
    tol, penalty : as for `FBACN`.

    Examples
    --------
    >>> fit_fbacn([[0.0], [1.0], [9.0], [10.0]], [[2.0], [7.0]]).centers.round(1).tolist()
    [[0.5], [9.5]]
    """
    points, m = Points(X, weights), check_fuzzifier(m)
    if penalty is not None and not 0 < penalty < math.inf:
        raise InputError(f"expected a penalty above 0, or None, got {penalty}", parameter="penalty")
    now = points.check_centers(centers).copy()
    u = np.full((len(now), len(points.X)), 1 / len(now))
    last_step = _LAST_STEP if penalty is None else _PAPER_LAST_STEP
    n_iter = 0
    while True:
        moved = _membership_layer(points.squared_distances(now).T, u, m, penalty)
        sums, objective = points.sums(given_pass, now, now.shape[1] + 1, u, m)
        if n_iter >= max_iter or (n_iter and moved < tol):
            return Fit(now, objective * points.weight_unit / points.scale / points.scale, n_iter)
        radius = math.sqrt(objective / max(sums[:, -1].sum(), 1e-300))  # δ_v and Δ take this as their unit
        neurons = (now - points.origin) * points.scale
        _center_layer(neurons, -2 * sums[:, -1], 2 * sums[:, :-1], 0.5 * radius, last_step * radius)
        now, n_iter = neurons / points.scale + points.origin, n_iter + 1


def network_memberships(X: np.ndarray, centers: np.ndarray, m: float) -> np.ndarray:
    """The (n, k) memberships at which layer 2 settles, with its multipliers, for fixed centers."""
    u = np.full((len(centers), len(X)), 1 / len(centers))
    _membership_layer(Points(X, around=centers).squared_distances(centers).T, u, m, None)
    return u.T.astype(X.dtype, copy=False)


@kernel()
def _center_layer(v: Any, feedback: Any, inputs: Any, first_step: float, last_step: float) -> None:
    """Layer 1, a Hopfield network: net = W·v + I, with W = diag(−2 Σ u^m) and I = 2 Σ u^m x."""
    for c in range(v.shape[0]):
        for j in range(v.shape[1]):
            step, before = first_step, 0.0
            for _ in range(_MAX_SWEEPS):
                net = feedback[c] * v[c, j] + inputs[c, j]
                sign = 1.0 if net > 0 else -1.0
                if sign * before < 0:
                    step /= 2
                if net == 0 or step <= last_step:
                    break
                v[c, j] += sign * step
                before = sign


def _membership_layer(distances: np.ndarray, u: np.ndarray, m: float, penalty: float | None) -> float:
    """Settle layer 2 in place, from the memberships it holds. Returns the largest move."""

    def settle(first: int) -> float:
        work = np.empty((4, len(u), VECTOR_BYTES // 8))
        return _settle_block(distances, u, first, min(first + _BLOCK, u.shape[1]), m, penalty or 0.0, work)

    return max(thread_map(settle, range(0, u.shape[1], _BLOCK)))


@kernel(_nrt=False)
def _settle_block(
    distances: Any, state: Any, start: int, stop: int, m: float, penalty: float, work: Any
) -> float:
    d, u, moved = work[0], work[1], 0.0
    for first in range(start, stop, lanes(d)):
        for c in range(len(d)):
            for p in range(lanes(d)):
                point = min(first + p, stop - 1)
                d[c, p], u[c, p] = distances[c, point], state[c, point]
        if penalty:
            _relax(work, m, 0.0, penalty)
        else:
            _relax_with_multiplier(work, m)
        for c in range(len(d)):
            for p in range(min(lanes(d), stop - first)):
                moved = max(moved, abs(u[c, p] - state[c, first + p]))
                state[c, first + p] = u[c, p]
    return moved


@stage
def _relax_with_multiplier(work: Any, m: float) -> None:
    """A Lagrange multiplier for each point's Σu = 1, which leaves its neurons independent of each other.

    They settle under the one that holds the nearest at 1. Any other would scale them all alike, so the
    correction that brings their sum to 1 needs no second settling.
    """
    d, u = work[0], work[1]
    nearest, held = load(d, 0, 0), splat(d, 0)
    for c in range(1, len(d)):
        nearest = min(nearest, load(d, c, 0))
    for c in range(len(d)):
        store(d, c, 0, min((load(d, c, 0) + 1e-300) / (nearest + 1e-300), 1e300))
    _relax(work, m, m, 0.0)
    for c in range(len(d)):
        held += load(u, c, 0)
    for c in range(len(d)):
        store(u, c, 0, load(u, c, 0) / held)


@stage
def _relax(work: Any, m: float, multiplier: float, penalty: float) -> None:
    """Layer 2: net = −m·d²·u^(m−1) − 2λ(Σu − 1) + multiplier, where λ is the `penalty`.

    Under a penalty all neurons step until the last has settled, as in the paper. Else each stops by itself.
    """
    last_step = _PAPER_LAST_STEP if penalty else _LAST_STEP
    d, u, steps, signs = work[0], work[1], work[2], work[3]
    excess = splat(d, -1)
    for c in range(len(d)):
        excess += load(u, c, 0)
        store(steps, c, 0, splat(d, _FIRST_STEP))
        store(signs, c, 0, splat(d, 0))
    for _ in range(_MAX_SWEEPS):
        remaining, drive = splat(d, 0), multiplier - 2 * penalty * excess
        for c in range(len(d)):
            before, step = load(u, c, 0), load(steps, c, 0)
            slope = before if m == 2 else max(before, 1e-300) ** (m - 1)
            sign = where_less(drive, m * load(d, c, 0) * slope, -1, 1)
            step = where_less(sign * load(signs, c, 0), 0, step * 0.5, step)
            unsettled = where_less(step, last_step, 0, step)
            step = step if penalty else unsettled
            after = min(max(before + sign * step, 0), 1)
            excess += after - before
            remaining += unsettled
            store(u, c, 0, after)
            store(steps, c, 0, step)
            # A neuron pressed against 0 or 1 has overshot, just as if its sign had flipped.
            store(signs, c, 0, where_less(abs(after - before), step * 0.5, 0 - sign, sign))
        if total(remaining) == 0:
            break
