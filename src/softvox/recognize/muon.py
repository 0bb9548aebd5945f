"""Muon (Jordan et al., 2024) for convolutions: momentum, with each layer's step made orthogonal."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from softvox.recognize.device import fast_dtype

_MOMENTUM = 0.9


class Muon(torch.optim.Optimizer):
    """torch's own takes only matrices, and only since 2.9."""

    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.lerp_(kernel.grad, 1 - _MOMENTUM)
                ahead = kernel.grad.lerp(velocity, _MOMENTUM).movedim(1, -1)
                step = orthogonalize(ahead.flatten(1)).view(ahead.shape).movedim(-1, 1)
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).add_(step, alpha=-group["lr"])


def orthogonalize(wide: Tensor) -> Tensor:
    """Bring a matrix's singular values near one, by four steps of a quintic Newton-Schulz iteration."""
    matrix = (wide / (wide.norm() + 1e-7)).to(fast_dtype(wide.device))
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
