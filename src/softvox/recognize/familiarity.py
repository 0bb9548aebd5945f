"""How far an image lies from every center."""

from dataclasses import dataclass

import numpy as np
from sklearn.covariance import ledoit_wolf

_SPREADS = 2.5  # robust standard deviations of the log distance, above its median


@dataclass(frozen=True)
class Familiarity:
    """The centers, described by the mean response of every block.

    The last block alone will not do: it has learned to ignore all that does not tell the classes apart,
    and puts a photograph as near a center as a scan.
    """

    centers: np.ndarray
    whitening: np.ndarray  # scaled so that a distance of one is the limit of the familiar

    @classmethod
    def fit(cls, responses: np.ndarray, members: np.ndarray, unseen: np.ndarray) -> "Familiarity":
        """`members` numbers each training slice's center. The `unseen` responses set the limit."""
        members = np.unique(members, return_inverse=True)[1]
        centers = np.stack([responses[members == c].mean(axis=0) for c in range(members.max() + 1)])
        scale = responses.std(axis=0) + 0.05 * responses.std(axis=0).mean() + 1e-6
        covariance = ledoit_wolf(
            ((responses - centers[members]) / scale).astype(float), assume_centered=True
        )[0]
        variances, axes = np.linalg.eigh(covariance)
        whitening = axes / np.sqrt(variances.clip(0) + 1e-2) / scale[:, None]

        logs = np.log(cls(centers, whitening).distances(unseen) + 1e-6)
        spread = 1.4826 * np.median(np.abs(logs - np.median(logs)))
        # The floor is for a validation set of one or two patients, who vary less than patients do.
        limit = np.exp(np.median(logs) + _SPREADS * max(spread, 0.15))
        return cls(centers, (whitening / limit).astype(np.float32))

    def distances(self, responses: np.ndarray) -> np.ndarray:
        """Mahalanobis distance to the nearest center; above one is unfamiliar."""
        points = responses @ self.whitening
        return np.min(
            [np.linalg.norm(points - center, axis=1) for center in self.centers @ self.whitening], axis=0
        )
