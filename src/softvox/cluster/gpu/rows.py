"""Getting data to the card: in place if it is there, whole if it fits, and otherwise in chunks."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from softvox.errors import InputError

_CHUNK_BYTES = 1 << 28


def find_card() -> torch.device:
    if not torch.cuda.is_available():
        cause = "finds none" if torch.version.cuda else f"{torch.__version__} is a build without CUDA"
        raise InputError(f"expected a CUDA card, but torch {cause}", "use the device cpu", parameter="device")
    if torch.cuda.get_device_capability() < (8, 0):
        name = torch.cuda.get_device_name()
        raise InputError(
            f"expected a card of compute capability 8.0 or more, got {name}",
            "use the device cpu",
            parameter="device",
        )
    return torch.device("cuda", torch.cuda.current_device())


def room_on(card: torch.device) -> int:
    """The most bytes to keep on a card. Not from what is free, or the bits would depend on that."""
    return torch.cuda.get_device_properties(card).total_memory // 2


class CardRows:
    """An (n, d) matrix for the kernels to read. Indexing its rows gives NumPy arrays, as the starts need."""

    def __init__(self, X: np.ndarray | torch.Tensor, card: torch.device) -> None:
        if isinstance(X, torch.Tensor):
            X = _checked(X.detach())
            card, X = (X.device, X) if X.device.type == card.type else (card, X.numpy(force=True))
        self.source, self.card, self.shape = X, card, tuple(X.shape)
        self.dtype = np.dtype(f"f{X.itemsize}")
        self.resident = X if isinstance(X, torch.Tensor) else None
        if isinstance(X, np.ndarray) and X.nbytes <= room_on(card):
            with suppress(torch.OutOfMemoryError):  # others hold the memory, so stream after all
                whole = torch.empty(self.shape, dtype=getattr(torch, self.dtype.name), device=card)
                for rows in self.slices():
                    whole[rows] = self.on_card(rows)
                self.resident = whole

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> np.ndarray:
        taken = self.source[rows]
        return taken.numpy(force=True) if isinstance(taken, torch.Tensor) else taken

    def __matmul__(self, matrix: np.ndarray) -> "CardRows":
        if isinstance(self.source, np.ndarray):
            return CardRows(self.source @ matrix, self.card)
        return CardRows(self.source.double() @ torch.tensor(matrix, device=self.card), self.card)

    def slices(self, outputs: int = 0) -> Iterator[slice]:
        """Chunks small enough to send, and to hold `outputs` numbers for each row."""
        count = max(1, _CHUNK_BYTES // (max(self.shape[1], outputs) * self.dtype.itemsize))
        return (slice(start, start + count) for start in range(0, len(self), count))

    def on_card(self, rows: slice) -> torch.Tensor:
        if self.resident is not None:
            return self.resident[rows]
        chunk = self.source[rows]
        # Sent from pinned memory, a chunk travels while the next is being gathered. torch reuses the
        # buffers, each only after its transfer has ended.
        dtype = getattr(torch, self.dtype.name)
        staged = torch.empty(chunk.shape, dtype=dtype, pin_memory=self.card.type == "cuda")
        staged.numpy()[:] = chunk
        return staged.to(self.card, non_blocking=True)


def _checked(X: torch.Tensor) -> torch.Tensor:
    """What scikit-learn checks of an array, without a copy unless the type needs one."""
    if X.ndim != 2 or 0 in X.shape or X.is_complex() or X.layout != torch.strided:
        raise InputError(
            f"expected the data as dense real numbers of shape (rows, features), got shape {tuple(X.shape)}"
        )
    if X.dtype not in (torch.float32, torch.float64):
        X = X.float() if X.is_floating_point() else X.double()
    if not (X.amin().isfinite() and X.amax().isfinite()):
        raise InputError("expected finite data, got NaN or infinity", "drop those rows")
    return X
