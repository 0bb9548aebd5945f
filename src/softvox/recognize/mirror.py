"""Whether a slice's mirror image belongs to the same class."""

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict

from softvox.recognize.prepare import Slices, thumbnails


def mirror_keeps_class(slices: Slices, labels: np.ndarray, groups: np.ndarray) -> bool:
    """False for classes such as left and right, which mirrored training would make one.

    The sign is a class that a linear model recalls much less often once the slices are made symmetric.
    """
    folds = min(4, len(np.unique(groups)))
    if folds < 2:
        return False
    small = thumbnails(slices, 16)

    def recalls(images: np.ndarray) -> np.ndarray:
        pixels = images.reshape(len(images), -1)
        guesses = cross_val_predict(RidgeClassifier(), pixels, labels, groups=groups, cv=GroupKFold(folds))
        return np.bincount(labels, guesses == labels) / np.bincount(labels)

    losses = np.sort(recalls(small) - recalls((small + small[:, :, ::-1]) / 2))
    return bool(losses[-2:].mean() < 0.12)  # mirroring confuses classes in pairs
