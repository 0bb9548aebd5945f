"""The optimization: one epoch at a time, from a state that can be stored."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from softvox.cluster import KMeans
from softvox.recognize.augment import plain_view, random_view
from softvox.recognize.cnn import KMeansCNN
from softvox.recognize.device import fast_dtype
from softvox.recognize.muon import Muon

SIDES = (64, 96)  # small views first, where an epoch costs half as much
BATCH = 64
_CENTERS_FROM = 0.7  # of the epochs
_KERNEL_RATE, _OTHER_RATE = 0.03, 3e-3
_SMOOTHING = 0.1


class Score(NamedTuple):
    loss: float
    accuracy: float


class Trainer:
    """K-means needs features worth clustering, so a linear head teaches the blocks first.

    Then K-means places the centers, and gradients refine them with all the rest. The head is not kept.
    """

    def __init__(self, network: KMeansCNN, slices: Tensor, labels: Tensor, epochs: int, mirror: bool) -> None:
        self.network, self.slices, self.labels, self.epochs, self.mirror = (
            network,
            slices,
            labels,
            epochs,
            mirror,
        )
        self.done = 0
        self.centers_epoch = int(_CENTERS_FROM * epochs)
        head = (
            nn.Linear(network.norm.num_features, network.output.out_features)
            if network.kmeans
            else network.output
        )
        self.modules = nn.ModuleDict({"network": network, "head": head}).to(slices.device)
        kernels: list[Tensor] = []
        others: list[Tensor] = []
        for parameter in self.modules.parameters():
            (kernels if parameter.ndim == 4 and parameter.shape[1] > 1 else others).append(parameter)
        self.optimizers = (
            Muon(kernels, _KERNEL_RATE, weight_decay=0.02),
            torch.optim.AdamW(others, _OTHER_RATE, weight_decay=0.05),
        )
        self.scaler = torch.amp.GradScaler(
            slices.device.type, enabled=fast_dtype(slices.device) == torch.float16
        )

    def run_epoch(self, seed: int) -> Score:
        """All that is random in an epoch follows from torch's generators and `seed`."""
        if self.done == self.centers_epoch:
            self._place_centers(seed)
        self.modules.train()
        batches = torch.randperm(len(self.slices)).tensor_split(math.ceil(len(self.slices) / BATCH))
        totals = torch.zeros(2, device=self.slices.device)
        for number, batch in enumerate(batches):
            progress = (self.done + (number + 0.5) / len(batches)) / self.epochs
            labels = self.labels[batch]
            views = random_view(self.slices[batch], self._side(self.done), mirror=self.mirror)
            loss, logits = self._loss(self.network.features(views), labels)
            self._step(loss, min(progress / 0.05, 1, (1 - progress) / 0.7))
            totals += _totals(logits.detach(), labels)
        self.done += 1
        return Score(*(totals / len(self.slices)).tolist())

    @torch.no_grad()
    def score(self, slices: Tensor, labels: Tensor) -> Score:
        """How the network does after the last epoch, by whichever head that epoch ended on."""
        features = self._features(slices)
        logits = (
            self.network.classify(features)
            if self.done > self.centers_epoch
            else self.modules["head"](features)
        )
        return Score(*(_totals(logits, labels) / len(labels)).tolist())

    def state(self) -> dict[str, np.ndarray]:
        tensors = {f"modules/{name}": value for name, value in self.modules.state_dict().items()}
        for number, optimizer in enumerate(self.optimizers):
            for index, values in optimizer.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{name}": value for name, value in values.items()}
        return {name: value.cpu().numpy().copy() for name, value in tensors.items()}

    def restore(self, state: dict[str, np.ndarray], done: int) -> None:
        self.done = done
        self.modules.load_state_dict(
            {name: torch.tensor(state[f"modules/{name}"]) for name in self.modules.state_dict()}
        )
        for number, optimizer in enumerate(self.optimizers):
            stored = optimizer.state_dict()
            parameters = optimizer.param_groups[0]["params"]
            for key in (key for key in state if key.startswith(f"{number}/")):
                _, index, name = key.split("/")
                value = torch.tensor(state[key])
                if value.ndim:  # in the parameter's memory layout, which decides the order of sums
                    value = torch.empty_like(parameters[int(index)]).copy_(value)
                stored["state"].setdefault(int(index), {})[name] = value
            optimizer.load_state_dict(stored)

    def _side(self, epoch: int) -> int:
        return SIDES[epoch >= self.epochs // 2]

    def _loss(self, features: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.modules["head"](functional.dropout(features, 0.2))
        loss = functional.cross_entropy(logits, labels, label_smoothing=_SMOOTHING)
        if self.network.kmeans and self.done >= self.centers_epoch:
            logits = self.network.classify(features)
            # K-means' own objective, which moves only the centers and keeps them among their members.
            inertia = self.network.kmeans.squared_distances(features.detach()).amin(1).mean()
            loss = (loss + functional.cross_entropy(logits, labels, label_smoothing=_SMOOTHING)) / 2 + inertia
        return loss, logits

    def _step(self, loss: Tensor, pace: float) -> None:
        self.modules.zero_grad()
        self.scaler.scale(loss).backward()
        for optimizer, rate in zip(self.optimizers, (_KERNEL_RATE, _OTHER_RATE), strict=True):
            optimizer.param_groups[0]["lr"] = rate * pace
            self.scaler.step(optimizer)
        self.scaler.update()

    def _features(self, slices: Tensor) -> Tensor:
        self.modules.eval()
        side = self._side(max(self.done - 1, 0))
        return torch.cat([self.network.features(plain_view(batch, side)) for batch in slices.split(BATCH)])

    @torch.no_grad()
    def _place_centers(self, seed: int) -> None:
        """Run K-means on the features, and start each center's vote at the classes of its members."""
        layer, output = self.network.kmeans, self.network.output
        if layer is None:
            return
        features = self._features(self.slices)
        # Weighted, so that a rare class gets centers too.
        weights = (1 / self.labels.bincount()[self.labels]).cpu().numpy()
        kmeans = KMeans(len(layer.centers), n_init=3, random_state=seed)
        kmeans.fit(functional.normalize(features).cpu().numpy(), sample_weight=weights)
        layer.centers.copy_(torch.tensor(kmeans.cluster_centers_))
        assignments = torch.cat([layer(batch) for batch in features.split(BATCH)])
        counts = functional.one_hot(self.labels).float().T @ assignments
        shares = counts / counts.sum(0).clamp_min(1e-6)
        output.weight.copy_((shares * (1 - _SMOOTHING) + _SMOOTHING / len(shares)).log())
        output.weight -= output.weight.mean(0)
        output.bias.zero_()


def _totals(logits: Tensor, labels: Tensor) -> Tensor:
    return torch.stack(
        [functional.cross_entropy(logits, labels, reduction="sum"), (logits.argmax(1) == labels).sum()]
    )
