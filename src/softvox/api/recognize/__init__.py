"""Recognizing and grouping slices, from paths to files. Needs the `recognize` extra."""

from softvox.api.recognize.commands import group, load_classifier, predict, save_classifier, train

__all__ = ["group", "load_classifier", "predict", "save_classifier", "train"]
