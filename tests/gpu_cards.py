"""Where the GPU tests run: on a card if there is one, and otherwise under Triton's interpreter.

Triton chooses for the whole process when it is first imported. To interpret on a machine that has a card,
set TRITON_INTERPRET=1.
"""

import os

import numpy as np
import pytest

torch = pytest.importorskip("torch")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
triton = pytest.importorskip("triton")

IS_INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
needs_card = pytest.mark.skipif(IS_INTERPRETED, reason="needs a CUDA card")


def _multiply_as_tensor_cores_do(monkeypatch):
    """The interpreter keeps all 24 bits of a TF32 product's operands. A card reads only the first 11."""
    from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

    dot = InterpreterBuilder.create_dot

    def cut(operand):
        if operand.data.dtype != np.float32:
            return operand
        return TensorHandle((operand.data.view(np.int32) & -0x2000).view(np.float32), operand.dtype)

    monkeypatch.setattr(
        InterpreterBuilder, "create_dot", lambda self, a, b, *rest: dot(self, cut(a), cut(b), *rest)
    )


@pytest.fixture(autouse=True)
def card(monkeypatch):
    """The device that "cuda" leads to."""
    from softvox.cluster.gpu import rows

    if IS_INTERPRETED:
        _multiply_as_tensor_cores_do(monkeypatch)
        monkeypatch.setattr(rows, "find_card", lambda: torch.device("cpu"))
        monkeypatch.setattr(rows, "room_on", lambda card: 1 << 30)
    return rows.find_card()
