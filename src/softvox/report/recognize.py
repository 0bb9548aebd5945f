"""The reports of a training and of its predictions."""

from typing import Any

import numpy as np
from PIL import Image

from softvox.recognize.calibrated_model import Recognition
from softvox.recognize.neighbors import nearest
from softvox.recognize.training import Training
from softvox.recognize.validation import Validation
from softvox.report.page import data_uri, render_page

_MOST_SHOWN, _NEIGHBORS = 200, 5


def split_statement(validation: Validation, patient_source: str | None) -> str:
    """What the validation figures do and do not mean."""
    count = len(validation.labels)
    if patient_source:
        patients = f"{validation.n_groups} patient{'s' * (validation.n_groups > 1)}"
        return f"Measured on {count} slices of {patients} kept out of training, going by {patient_source}."
    return (
        f"Measured on {count} slices kept out of training with their near-duplicates. "
        "With no patient IDs, other slices of the same patients may have been trained on, "
        "so these figures are inflated. A table with a patient column gives those for new patients."
    )


def training_report(
    name: str, training: Training, labels: np.ndarray, statement: str, left_out: list[str]
) -> bytes:
    validation, history = training.validation, training.history
    trained_on = labels[~validation.held_out]
    return render_page(
        "recognize_training.html",
        name=name,
        model=training.model,
        validation=validation,
        statement=statement,
        confidence=validation.probabilities.max(axis=1).mean(),
        rows=[
            {"name": label, "counts": counts.tolist(), "trained": (trained_on == label).sum()}
            for label, counts in zip(training.model.classes, validation.confusion, strict=True)
        ],
        epochs=len(history),
        charts=[
            {"title": "Accuracy", "top": 1.0, "curves": history[:, [1, 3]].T},
            {"title": "Loss", "top": np.ceil(2.5 * history[:, 0].max()) / 2, "curves": history[:, [0, 2]].T},
        ],
        left_out=left_out,
    )


def prediction_report(
    classes: list[Any],
    result: Recognition,
    images: list[tuple[str, np.ndarray]],
    examples: list[tuple[str, str, np.ndarray]],
    example_features: np.ndarray,
    left_out: list[str],
) -> bytes:
    """`images` are names and slices; `examples`, the training set's names, labels and slices."""
    confidence = result.probabilities.max(axis=1)
    shown = np.lexsort((confidence, ~result.unfamiliar))[:_MOST_SHOWN]
    neighbors, _ = nearest(result.features[shown], example_features, _NEIGHBORS)
    rows = [
        {
            "name": images[index][0],
            "picture": _thumbnail(images[index][1]),
            "prediction": classes[result.probabilities[index].argmax()],
            "confidence": confidence[index],
            "unfamiliar": result.unfamiliar[index],
            "nearest": [(*examples[other][:2], _thumbnail(examples[other][2])) for other in others],
        }
        for index, others in zip(shown, neighbors, strict=True)
    ]
    return render_page(
        "recognize_predictions.html",
        rows=rows,
        count=len(images),
        unfamiliar=result.unfamiliar.sum(),
        left_out=left_out,
    )


def _thumbnail(pixels: np.ndarray) -> str:
    return data_uri(Image.fromarray(pixels), "jpeg", quality=85)
