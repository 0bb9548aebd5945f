"""What the Lp and ε-insensitive variants share: a loss summed over features, with no closed form."""

import math

import numpy as np

from softvox.cluster.cpu.kernels import coordinate_pass
from softvox.cluster.cpu.points import Points, Step
from softvox.cluster.fitting import Fit, iterate, memberships_from_losses
from softvox.cluster.robust.trimmed_start import RobustMethod, residuals

_BLOCK_NUMBERS = 1 << 15
_KNEE = 1e-3  # of the spread. A sharper tip would hold a center on any point that it happens to touch.


class CoordinateLossMethod(RobustMethod):
    """The loss is Σ max(|x − v| − margin, 0)^power. Centers move by reweighted least squares."""

    def _choose_loss(self, spread: float) -> tuple[float, float]:
        """The power and the margin, given a point's typical offset from its center in one feature."""
        raise NotImplementedError

    def _refine(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> Fit:
        radius = residuals(X, centers, weights).typical
        self._spread = radius / math.sqrt(X.shape[1])
        self._power, self._margin = self._choose_loss(self._spread)
        points = Points(X, weights)
        return iterate(lambda now: self._step(points, now), centers, self.max_iter, self.tol, radius)

    def _step(self, points: Points, centers: np.ndarray) -> Step:
        scale = points.scale
        loss = self._power, self._margin * scale, _KNEE * self._spread * scale
        sums, objective = points.sums(coordinate_pass, centers, 2 * centers.shape[1], float(self.m), *loss)
        gradient, curvature = np.hsplit(sums, 2)
        move = np.divide(gradient, curvature * scale, out=np.zeros_like(gradient), where=curvature > 0)
        return Step(
            centers + move, curvature.mean(axis=1), objective * points.weight_unit / scale**self._power
        )

    def _objective(self, X: np.ndarray, centers: np.ndarray, weights: np.ndarray | None) -> float:
        return self._step(Points(X, weights), centers).objective

    def _losses(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        losses, rows = np.empty((len(centers), len(X))), max(1, _BLOCK_NUMBERS // X.shape[1])
        for first in range(0, len(X), rows):
            block = np.ascontiguousarray(X[first : first + rows].T)  # so that sums run along whole rows
            for loss, center in zip(losses[:, first : first + rows], centers, strict=True):
                excess = np.abs(block - center[:, None])
                excess = np.maximum(excess - self._margin, 0) if self._margin else excess
                np.sum(excess if self._power == 1 else excess**self._power, axis=0, out=loss)
        return losses.T

    def _memberships(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return memberships_from_losses(self._losses(X, centers), self.m).astype(X.dtype, copy=False)

    def _labels(self, X: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return self._losses(X, centers).argmin(axis=1).astype(np.int32)
