"""Stored models must keep their answers. If this fails, the change needs a new model format."""

import zlib

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from softvox.recognize.calibrated_model import Model  # noqa: E402
from softvox.recognize.cnn import KMeansCNN  # noqa: E402
from softvox.recognize.prepare import prepare_all  # noqa: E402


def made_up(name, shape):
    """Weights that follow from a tensor's name and shape alone."""
    wave = np.sin(np.arange(np.prod(shape)) ** 1.5 + zlib.crc32(name.encode()) % 100).reshape(shape)
    if len(shape) > 1:
        return wave / np.sqrt(np.prod(shape[1:]))
    return wave / 4 + name.endswith(("weight", "running_var"))


def test_format_1_gives_the_answers_that_it_always_gave():
    arrays = {name: made_up(name, value.shape) for name, value in KMeansCNN(3, 5, 6).state_dict().items()}
    arrays |= {"familiarity.centers": np.zeros((1, 336)), "familiarity.whitening": np.eye(336)}
    description = {"classes": [0, 1, 2], "n_blocks": 5, "n_centers": 6, "side": 96, "mirror": True}
    model = Model.from_parts(description | {"temperature": 0.5}, arrays, torch.device("cpu"))
    y, x = np.mgrid[-50:50, -40:70]
    result = model.recognize(prepare_all([(np.hypot(x, y / 1.2) < 30) * (200 + 2 * x + 60 * np.sin(y / 3))]))
    assert result.probabilities[0] == pytest.approx([0.423278, 0.353382, 0.22334], abs=1e-4)
    assert result.features[0, :3] == pytest.approx([0.11871, 0.123211, 0.066425], abs=1e-4)
