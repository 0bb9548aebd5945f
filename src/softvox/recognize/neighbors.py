"""Nearest neighbors by cosine."""

import numpy as np

_ROWS_AT_ONCE = 512


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Each item flattened and scaled to length one; zeros stay zeros."""
    rows = values.reshape(len(values), -1)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def nearest(queries: np.ndarray, candidates: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each unit row of `queries`, the indices and cosines of the nearest `candidates`, nearest first."""
    count = min(count, len(candidates))
    indices, cosines = [], []
    for start in range(0, len(queries), _ROWS_AT_ONCE):
        block = queries[start : start + _ROWS_AT_ONCE] @ candidates.T
        best = np.argpartition(block, -count, axis=1)[:, -count:]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(block, best, 1), axis=1), 1)
        indices.append(best)
        cosines.append(np.take_along_axis(block, best, 1))
    return np.concatenate(indices), np.concatenate(cosines)
