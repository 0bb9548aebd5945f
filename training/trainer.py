"""Training one network, with checkpoints to resume from."""

import copy
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from softvox.recognize.muon import Muon
from softvox.threads import thread_limit
from training.gradients import on_card, on_cores

_Network = TypeVar("_Network", bound=nn.Module)
_WARMUP = 100
_AVERAGING = 0.005  # the share of the newest weights in the running average, which is what gets shipped
_CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class Course:
    """What a network is shown, and how it is judged."""

    draw: Callable[[int, Generator], Any]  # a scan for this step
    # Of the network, its running average and a scan. It also gives two rows, whose ratio is worth printing.
    loss: Callable[[Any, Any, Any], tuple[Tensor, Tensor]]
    steps: int
    rate: float
    batch: int = 2
    seed: int = 0

    def rate_at(self, step: int) -> float:
        return self.rate * min((step + 1) / _WARMUP, 1, 1.25 * (1 - step / self.steps))


class Trainer(Generic[_Network]):
    def __init__(self, network: _Network, checkpoint: Path, device: torch.device) -> None:
        self.network = network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.average, self.checkpoint, self.step = copy.deepcopy(self.network), checkpoint, 0
        self.weights = list(self.network.parameters())
        self.muon = Muon([each for each in self.weights if each.ndim == 5], lr=0, weight_decay=0.02)
        self.adam = torch.optim.Adam([each for each in self.weights if each.ndim < 5], betas=(0.9, 0.99))
        if checkpoint.exists():
            saved = torch.load(checkpoint, map_location=device)
            self.step = saved["step"]
            for name, part in self._parts().items():
                part.load_state_dict(saved[name])

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "average": self.average, "muon": self.muon, "adam": self.adam}

    def save(self) -> None:
        partial = self.checkpoint.with_suffix(".partial")
        torch.save(
            {name: part.state_dict() for name, part in self._parts().items()} | {"step": self.step}, partial
        )
        partial.replace(self.checkpoint)

    @torch.no_grad()
    def _update(self, gradients: list[Tensor], scans: int, rate: float) -> None:
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.grad = gradient
        nn.utils.clip_grad_norm_(self.weights, scans, error_if_nonfinite=True)
        for optimizer, share in ((self.muon, 1), (self.adam, 0.2)):
            optimizer.param_groups[0]["lr"] = share * rate
            optimizer.step()
        self.step += 1
        for mean, weight in zip(self.average.parameters(), self.weights, strict=True):
            mean.lerp_(weight, max(_AVERAGING, 10 / (self.step + 9)))

    def train(self, course: Course, until: int | None = None) -> _Network:
        """Go on to that step, or the last. A step's scans depend on its number, so a pause is harmless."""
        until = course.steps if until is None else until

        def draw(step: int, member: int) -> Any:
            with thread_limit(1):
                return course.draw(step, np.random.default_rng([course.seed, step, member]))

        def learn(scan: Any) -> tuple[tuple[Tensor, ...], Tensor]:
            loss, tally = course.loss(self.network, self.average, scan)
            return torch.autograd.grad(loss, self.weights), tally

        work = on_card if self.weights[0].is_cuda else on_cores
        tallies: list[Tensor] = []
        saved = time.monotonic()
        with closing(work(draw, learn, range(self.step, until), course.batch)) as steps:
            for gradients, counts in steps:
                self._update(gradients, course.batch, course.rate_at(self.step))
                tallies += counts
                if time.monotonic() - saved > _CHECKPOINT_SECONDS or self.step == until:
                    self.save()
                    above, below = torch.stack(tallies).sum(0)
                    figures = " ".join(f"{ratio:.2f}" for ratio in (above / below).tolist())
                    print(
                        f"{self.checkpoint.stem}, step {self.step} of {course.steps}: {figures}", flush=True
                    )
                    tallies, saved = [], time.monotonic()
        return self.average
