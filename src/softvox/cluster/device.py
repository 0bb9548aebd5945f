"""Choosing between the CPU and a card. torch and Triton are imported only once a card is asked for."""

import sys
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from softvox.cluster.cpu.points import Points, unmasked
from softvox.errors import InputError, require_extra

if TYPE_CHECKING:
    from softvox.cluster.gpu.points import CardPoints


def check_device(device: str) -> Any:
    """None for "cpu", and the card for "cuda"."""
    if device == "cpu":
        return None
    if device != "cuda":
        raise InputError(f"expected the device cpu or cuda, got {device!r}", parameter="device")
    require_extra("gpu", "torch", "triton")
    from softvox.cluster.gpu.rows import find_card

    return find_card()


def place(X: Any, card: Any) -> Any:
    """X as `CardRows`, which the array functions take in place of an array."""
    from softvox.cluster.gpu.rows import CardRows

    return CardRows(X, card)


def card_of(X: object) -> Any:
    """The card that X was placed for, or None."""
    rows = sys.modules.get("softvox.cluster.gpu.rows")
    return X.card if isinstance(X, getattr(rows, "CardRows", ())) else None  # type: ignore[attr-defined]


def is_tensor(X: object) -> bool:
    return isinstance(X, getattr(sys.modules.get("torch"), "Tensor", ()))


def on_host(values: Any) -> Any:
    return values.numpy(force=True) if is_tensor(values) else unmasked(values)


def make_points(
    X: Any, weights: ArrayLike | None = None, around: ArrayLike | None = None
) -> "Points | CardPoints":
    if card_of(X) is None:
        return Points(X, weights, around)
    from softvox.cluster.gpu.points import CardPoints

    return CardPoints(X, weights, around)
