import pickle

import numpy as np
import pytest

from softvox.errors import InputError

model = pytest.importorskip("softvox.io.model_file")

ARRAYS = {"turned": np.arange(600, dtype=np.float32).reshape(20, 30).T, "step": np.array(3)}
CONTENT = model.model_bytes("model", {"classes": ["é", 2]}, ARRAYS)


def test_round_trip(tmp_path):
    (tmp_path / "m").write_bytes(CONTENT)
    description, arrays = model.read_model(tmp_path / "m", "model")
    assert description == {"classes": ["é", 2]}
    assert all(np.array_equal(arrays[name], array) for name, array in ARRAYS.items())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cut off"),
        (CONTENT[:40], "cut off"),
        (CONTENT[:-1], "cut off"),
        (CONTENT[:-9] + b"\xff" + CONTENT[-8:], "damaged"),
        (pickle.dumps(ARRAYS), "another kind"),
        (CONTENT.replace(b'format\\": 1', b'format\\": 2'), "upgrade softvox"),
        (model.model_bytes("checkpoint", {}, ARRAYS), "got a checkpoint"),
    ],
    ids=["empty", "header", "end", "byte", "pickle", "newer", "checkpoint"],
)
def test_refusals(tmp_path, content, message):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(InputError, match=message):
        model.read_model(tmp_path / "m", "model")
