"""Choosing a scan's taps, and fitting the linear predictors that the network corrects."""

from itertools import product

import numpy as np

from softvox.codec.predictive.chunks import DEPTH, HISTORY
from softvox.codec.predictive.context import (
    MARGIN,
    NEAR,
    OUTSIDE,
    TAPS,
    WEIGHT_BITS,
    Chunk,
    Context,
    ranks_of,
)
from softvox.codec.predictive.samples import differences_at
from softvox.threads import thread_map

_SELECTION_SAMPLES = 20_000
_SAMPLES_PER_PREDICTOR = 30_000
_MOST_SAMPLES = 150_000
_VOXELS_PER_PREDICTOR = 20_000  # fewer would not pay for its weights
_MOST_VOLUMES_APART = 64
_REWEIGHINGS = 2
_SUMMED_ROWS = 1024  # in single precision; so few stay in cache, too
_OUTLIER = 4  # times the median error
_CLIFF = 2.7  # times the step from a voxel to its other neighbors


def assign_predictors(
    grid: tuple[int, ...], chunk_shape: tuple[int, ...], foreground: float, all_sampled: bool
) -> np.ndarray:
    """The predictor of each (t, z) slice.

    Slices at the start of a chunk lack some taps, and so need other weights. In a short series, such as a
    diffusion scan, each volume resembles different earlier ones, and gets a predictor too.
    """
    t, z = np.ogrid[: grid[0], : grid[1]]
    t_in_chunk, z_in_chunk = t % chunk_shape[0], z % chunk_shape[1]
    if grid[0] == 1:
        return np.minimum(z_in_chunk, 2).astype(np.uint8)
    if foreground / grid[0] < _VOXELS_PER_PREDICTOR:
        volume = np.minimum(t_in_chunk, 2)
    else:
        volume = t if all_sampled and grid[0] <= _MOST_VOLUMES_APART else np.minimum(t_in_chunk, HISTORY)
    return np.where(z_in_chunk == 0, np.minimum(t_in_chunk, 2), 3 + volume).astype(np.uint8)


def _candidate_taps(shape: tuple[int, ...]) -> np.ndarray:
    """Neighbors that are coded before a voxel, nearest first."""

    def distance(tap: tuple[int, ...]) -> float:
        """Squared, with a voxel's own history and the steps along one axis brought nearer."""
        t, z, y, x = tap
        in_space = 1.1 * z * z + y * y + x * x
        beyond_chunk = any(abs(step) >= length for step, length in zip(tap, shape, strict=True))
        if t:
            return 1e3 * beyond_chunk + (2.5 * in_space - 0.9) * -t * (in_space > 0) - 0.85 * t
        return 1e3 * beyond_chunk + in_space * (0.5 if np.count_nonzero(tap) == 1 and in_space < 5 else 1)

    plane = range(-MARGIN, MARGIN + 1)
    taps = [
        (0, *tap) for tap in product(range(-DEPTH, 1), plane, plane) if (tap[0], 2 * tap[1] + tap[2]) < (0, 0)
    ]
    taps += product((-2, -1), (-1, 0, 1), range(-2, 3), range(-2, 3))
    taps += [(t, 0, 0, 0) for t in range(-HISTORY, -2)]
    return np.array(sorted(taps, key=distance)[: 2 * TAPS], np.int64)


def _draw(chunk: Chunk, background: int, per_slice: np.ndarray) -> np.ndarray:
    """About `per_slice[t, z]` random places in each slice, less those in the background."""
    random = np.random.default_rng(0)
    _, slices, rows, columns = chunk.shape
    counts = np.minimum(per_slice + random.random(per_slice.shape), rows * columns).astype(np.int64)
    t, z = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), slices)
    y, x = np.divmod(random.integers(rows * columns, size=len(t)), columns)
    return np.stack([t, z, y, x], axis=1)[ranks_of(chunk)[t, z, y, x] != background]


def _weighed_moments(table: np.ndarray, spread: np.ndarray) -> np.ndarray:
    moments = np.zeros((table.shape[1],) * 2)
    for start in range(0, len(table), _SUMMED_ROWS):
        weighed = table[start : start + _SUMMED_ROWS] * (1 / spread[start : start + _SUMMED_ROWS, None])
        moments += weighed.T @ weighed
    return moments + np.diag(1e-6 * moments.diagonal() + 1e-6 * moments[-1, -1] + 0.1)  # never singular


def _solve(moments: np.ndarray) -> np.ndarray:
    return np.linalg.solve(moments[:-1, :-1], moments[:-1, -1])


def _errors(table: np.ndarray, moments: np.ndarray) -> np.ndarray:
    return np.abs(table[:, -1] - table[:, :-1] @ _solve(moments).astype(np.float32))


def _moments(table: np.ndarray) -> np.ndarray:
    """Second moments for a robust fit.

    A voxel costs the logarithm of its error, so rough places count for less, and then those that the fit
    misses by far, as it does at a mask's edge.
    """
    roughness = (np.abs(table[:, :NEAR]) @ np.ones(NEAR, np.float32) + np.abs(table[:, -1])) / NEAR + 1
    moments = _weighed_moments(table, roughness)
    for _ in range(_REWEIGHINGS if len(table) else 0):
        errors = _errors(table, moments)
        usual = _OUTLIER * np.median(errors / roughness) + 1e-3
        moments = _weighed_moments(table, np.hypot(roughness, errors / usual))
    return moments


def _select(moments: np.ndarray) -> list[int]:
    """The near taps, and then one by one the tap that removes most of the remaining error."""
    chosen: list[int] = []
    while len(chosen) < TAPS:
        gains = moments[-1, :-1] ** 2 / np.maximum(moments.diagonal()[:-1], 1e-9)
        gains[chosen] = -1
        tap = len(chosen) if len(chosen) < NEAR else int(gains.argmax())
        moments = moments - np.outer(moments[tap], moments[tap]) / moments[tap, tap]
        chosen.append(tap)
    return chosen


def _is_mask(chunks: list[Chunk], places: list[np.ndarray], context: Context) -> bool:
    """Whether the scan drops to the background as off a cliff, rather than fading into it."""
    without = context._replace(taps=context.taps[:NEAR], hole=context.background)
    steepness = 0.0
    for chunk, at in zip(chunks, places, strict=True):
        ranks = ranks_of(chunk)
        t, z, y, x = at.T
        edge = at[ranks[t, z, y, np.maximum(x - 1, 0)] == context.background]
        drop = np.abs(ranks[tuple(edge.T)] - context.background) + 1.0
        step = np.abs(differences_at(chunk, without, edge)[:, -1]) + 1.0
        steepness += np.log(drop / (_CLIFF * step)).sum()
    return steepness > 0


def _choose_taps(chunks: list[Chunk], context: Context, foreground_share: float) -> Context:
    per_slice = _SELECTION_SAMPLES / foreground_share / sum(chunk.choices.size for chunk in chunks)
    places = [_draw(chunk, context.background, np.full(chunk.choices.shape, per_slice)) for chunk in chunks]
    context = context._replace(hole=context.background if _is_mask(chunks, places, context) else OUTSIDE)
    table = np.concatenate([differences_at(c, context, at) for c, at in zip(chunks, places, strict=True)])
    moments = _moments(table)
    errors = _errors(table, moments)
    usual_error = int(16 * np.median(errors)) if len(errors) else 0
    return context._replace(
        taps=context.taps[_select(moments)], usual_error=min(usual_error, 16 * context.levels)
    )


def fit_context(chunks: list[Chunk], counts: np.ndarray, predictors: int) -> Context:
    """Fit to `chunks`, in which rank r occurs `counts[r]` times."""
    background = int(counts.argmax())
    foreground = np.cumsum(np.where(np.arange(len(counts)) == background, 0, counts))
    foreground_share = max(foreground[-1] / counts.sum(), 0.05)
    usual_rank = int(np.searchsorted(foreground, foreground[-1] / 2))
    weights = np.zeros((predictors, TAPS), np.int16)
    context = Context(
        _candidate_taps(chunks[0].shape), weights, len(counts), background, OUTSIDE, usual_rank, 0
    )
    context = _choose_taps(chunks, context, foreground_share)

    slices = sum(np.bincount(chunk.choices.ravel(), minlength=predictors) for chunk in chunks)
    wanted = min(_SAMPLES_PER_PREDICTOR, _MOST_SAMPLES / predictors) / foreground_share
    per_slice = wanted / np.maximum(slices, 1)

    def moments_of(chunk: Chunk) -> np.ndarray:
        places = _draw(chunk, background, per_slice[chunk.choices])
        table, choice = differences_at(chunk, context, places), chunk.choices[places[:, 0], places[:, 1]]
        return np.array([_moments(table[choice == predictor]) for predictor in range(predictors)])

    for predictor, moments in enumerate(np.sum(thread_map(moments_of, chunks), axis=0)):
        weights[predictor] = np.clip(np.rint(_solve(moments) * (1 << WEIGHT_BITS)), -32767, 32767)
    return context
