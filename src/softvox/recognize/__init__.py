"""The K-means CNN: recognizing and grouping slices. Needs the `recognize` extra."""

from softvox.errors import require_extra

require_extra("recognize", "torch", "pydicom")

from softvox.recognize.classifier import KMeansCNNClassifier  # noqa: E402

__all__ = ["KMeansCNNClassifier"]
