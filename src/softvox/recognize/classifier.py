"""The K-means CNN as a scikit-learn classifier."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from softvox.recognize.calibrated_model import Model, Recognition
from softvox.recognize.prepare import prepare_all
from softvox.recognize.training import train


class KMeansCNNClassifier(ClassifierMixin, BaseEstimator):
    """The K-means CNN. X is an (n, height, width) array, or a list of images of any sizes.

    Fitting sets `classes_`, `model_`, `history_` and `validation_`, whose `accuracy`, `interval` and
    `confusion` come from the groups that were held out. Without `groups`, its `is_inflated` is True.

    Parameters
    ----------
    n_blocks : convolution blocks, from 2 to 5.
    n_centers : centers of the K-means layer; 0 leaves it out.
    epochs, mirror : the passes over the data, and whether to train on mirror images. Like `n_centers`, they
        are derived from the data when None.
    validation_fraction : the share of the images to hold out, by whole groups.
    device : "auto", "cpu" or "cuda".
    random_state : a seed.

    Examples
    --------
    >>> import numpy as np
    >>> images = np.random.default_rng(0).random((20, 32, 32))
    >>> classifier = KMeansCNNClassifier(epochs=2).fit(images, [0, 1] * 10, groups=range(20))
    >>> classifier.predict_proba(images).shape
    (20, 2)
    """

    def __init__(
        self,
        n_blocks: int = 5,
        *,
        n_centers: int | None = None,
        epochs: int | None = None,
        mirror: bool | None = None,
        validation_fraction: float = 0.15,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_blocks = n_blocks
        self.n_centers = n_centers
        self.epochs = epochs
        self.mirror = mirror
        self.validation_fraction = validation_fraction
        self.device = device
        self.random_state = random_state

    def fit(
        self, X: Iterable[ArrayLike], y: ArrayLike, groups: ArrayLike | None = None
    ) -> "KMeansCNNClassifier":
        """`groups` names each image's patient. Without it, near-duplicates are kept together instead."""
        slices, labels = prepare_all(X), column_or_1d(y, warn=True)
        check_classification_targets(labels)
        check_consistent_length(slices, labels, groups)
        settings = self.get_params()
        seed = settings.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = (
                np.random.default_rng().integers(2**31)
                if seed is None
                else check_random_state(seed).randint(2**31)
            )
        training = train(
            slices, labels, None if groups is None else column_or_1d(groups), seed=int(seed), **settings
        )
        self.model_: Model = training.model
        self.history_, self.validation_ = training.history, training.validation
        return self

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.model_.classes)

    def predict(self, X: Iterable[ArrayLike]) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Iterable[ArrayLike]) -> np.ndarray:
        return self._recognize(X).probabilities

    def unfamiliar(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """True for each image that lies far from every center."""
        return self._recognize(X).unfamiliar

    def embed(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """The features that the K-means layer clusters."""
        return self._recognize(X).features

    def _recognize(self, X: Iterable[ArrayLike]) -> Recognition:
        check_is_fitted(self)
        return self.model_.recognize(prepare_all(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags
