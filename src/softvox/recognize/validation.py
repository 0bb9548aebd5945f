"""How a model did on slices that it was not trained on."""

from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Validation:
    held_out: np.ndarray  # a mask over all the slices; the other fields cover only those that it marks
    labels: np.ndarray
    groups: np.ndarray
    probabilities: np.ndarray
    is_inflated: bool = False  # no patients were given, so one's slices may lie on both sides

    @property
    def correct(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1) == self.labels

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def n_groups(self) -> int:
        return len(np.unique(self.groups))

    @property
    def confusion(self) -> np.ndarray:
        """Counts, with a row for each true class and a column for each predicted one."""
        counts = np.zeros((self.probabilities.shape[1],) * 2, int)
        np.add.at(counts, (self.labels, self.probabilities.argmax(axis=1)), 1)
        return counts

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% Wilson interval for the accuracy, widened because a patient's slices fail together."""
        accuracy, count = self.accuracy, len(self.labels)
        variance = np.square(np.bincount(self.groups, self.correct - accuracy)).sum() / count**2
        worth = min(count, accuracy * (1 - accuracy) / variance) if variance > 1e-12 else self.n_groups
        z = stats.t.ppf(0.975, max(self.n_groups - 1, 1))
        middle = accuracy + z**2 / (2 * worth)
        reach = z * np.sqrt(accuracy * (1 - accuracy) / worth + z**2 / (4 * worth**2))
        return float((middle - reach) / (1 + z**2 / worth)), float((middle + reach) / (1 + z**2 / worth))
