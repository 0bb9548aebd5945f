"""The card's counterpart of `Points`."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.typing import ArrayLike

from softvox.cluster.cpu.points import Points, Step, as_weights, finite, reseat_empty
from softvox.cluster.gpu import launch
from softvox.cluster.gpu.rows import CardRows


class CardPoints:
    """Weighted points for the Triton kernels, in the frame that `Points` would choose. Gives arrays."""

    def __init__(
        self, X: CardRows, weights: ArrayLike | None = None, around: ArrayLike | None = None
    ) -> None:
        self.X, self._frame = X, Points(X[:: max(1, len(X) // 64)], around=around)
        self.check_centers = self._frame.check_centers
        self.weights = None if weights is None else as_weights(weights, len(X))
        self._origin, self._weight_unit, self._relative = self._send(self._frame.origin), 1.0, None
        if self.weights is not None:
            self._weight_unit = float(self.weights.max())
            self._relative = CardRows((self.weights / self._weight_unit).astype(X.dtype)[:, None], X.card)

    def fuzzy_step(self, centers: np.ndarray, m: float) -> Step:
        return self._step(centers, m)

    def hard_step(self, centers: np.ndarray) -> Step:
        return reseat_empty(self._step(centers, None), self, centers)

    def nearest(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels, distances = np.empty(len(self.X), np.int32), np.empty(len(self.X))
        model = self._model(centers, None)
        for rows in self.X.slices():
            chunk = self.X.on_card(rows)
            found = chunk.new_empty(len(chunk), dtype=torch.int32)
            distances[rows] = launch.distances(chunk, *model, found).numpy(force=True)
            labels[rows] = found.numpy(force=True)
        return labels, finite(distances) / self._frame.scale / self._frame.scale

    def squared_distances(self, centers: np.ndarray) -> np.ndarray:
        out = self._gather(self._distances(centers, None), len(centers), np.dtype(np.float64))
        out *= 1 / self._frame.scale / self._frame.scale
        return out

    def memberships(self, centers: np.ndarray, m: float) -> np.ndarray:
        def normalize(distances: torch.Tensor) -> torch.Tensor:
            affinity = (distances.amin(1, keepdim=True) / distances) ** (1 / (m - 1))
            return affinity / affinity.sum(1, keepdim=True)

        return self._gather(map(normalize, self._distances(centers, m)), len(centers), self.X.dtype)

    def _step(self, centers: np.ndarray, m: float | None) -> Step:
        model, totals = self._model(centers, m), None
        is_streamed = any(part is not None and part.resident is None for part in (self.X, self._relative))
        for rows in self.X.slices() if is_streamed else [slice(None)]:
            weights = None if self._relative is None else self._relative.on_card(rows)
            more = launch.sum_pulls(self.X.on_card(rows), weights, *model, m)
            totals = more if totals is None else totals + more
        assert totals is not None
        flat = finite(totals.numpy(force=True))
        sums = flat[:-1].reshape(len(centers), -1)
        return self._frame.step_from_sums(centers, sums, float(flat[-1]), self._weight_unit)

    def _distances(self, centers: np.ndarray, m: float | None) -> Iterator[torch.Tensor]:
        model = self._model(centers, m)
        return (launch.distances(self.X.on_card(rows), *model) for rows in self.X.slices(len(centers)))

    def _gather(self, chunks: Iterable[torch.Tensor], k: int, dtype: np.dtype) -> np.ndarray:
        out = np.empty((len(self.X), k), dtype)
        for rows, chunk in zip(self.X.slices(k), chunks, strict=True):
            out[rows] = chunk.numpy(force=True)
        return finite(out)

    def _model(self, centers: np.ndarray, m: float | None) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The origin, numbers and centers that the kernels take."""
        origin, scale = self._frame.origin, self._frame.scale
        numbers = launch.pack_numbers(self.X.dtype, scale, m)
        return self._origin, self._send(numbers), self._send((centers - origin) * scale)

    def _send(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values.astype(self.X.dtype, order="C")).to(self.X.card)
