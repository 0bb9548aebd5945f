"""A trained network, with all that it needs to give calibrated answers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import optimize, special
from torch.nn import functional

from softvox.recognize.augment import plain_view
from softvox.recognize.cnn import KMeansCNN
from softvox.recognize.familiarity import Familiarity
from softvox.recognize.prepare import Slices

_BATCH = 32


class Reading(NamedTuple):
    logits: np.ndarray
    features: np.ndarray  # of length one
    responses: np.ndarray  # the mean of every channel of every block


class Recognition(NamedTuple):
    probabilities: np.ndarray
    features: np.ndarray
    unfamiliar: np.ndarray


@torch.no_grad()
def read(network: KMeansCNN, slices: Slices, side: int, mirror: bool) -> Reading:
    """Run the network in full precision; with `mirror`, average each slice with its mirror image."""
    network.eval()
    parts = []
    for batch in torch.from_numpy(slices).split(_BATCH):
        view = plain_view(batch.to(network.output.weight.device), side)
        passes = []
        for maps in (network.maps(v, mixed=False) for v in ([view, view.flip(3)] if mirror else [view])):
            features = network.pool(maps)
            passes.append(
                (network.classify(features), features, torch.cat([m.mean((2, 3)) for m in maps], 1))
            )
        parts.append([torch.stack(values).mean(0).cpu() for values in zip(*passes, strict=True)])
    logits, features, responses = (torch.cat(values) for values in zip(*parts, strict=True))
    return Reading(logits.double().numpy(), functional.normalize(features).numpy(), responses.numpy())


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The divisor of the logits that best fits unseen slices.

    The targets are softened as Platt's are, so that a few slices with no error cannot buy certainty.
    """
    count, n_classes = logits.shape
    targets = (count * np.eye(n_classes)[labels] + 1) / (count + n_classes)

    def loss(log_temperature: float) -> float:
        return -(targets * special.log_softmax(logits / np.exp(log_temperature), axis=1)).sum()

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-3, 4), method="bounded").x))


@dataclass(frozen=True)
class Model:
    network: KMeansCNN
    classes: list[Any]
    side: int
    mirror: bool
    temperature: float
    familiarity: Familiarity

    def recognize(self, slices: Slices) -> Recognition:
        reading = read(self.network, slices, self.side, self.mirror)
        return Recognition(
            special.softmax(reading.logits / self.temperature, axis=1),
            reading.features,
            self.familiarity.distances(reading.responses) > 1,
        )

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """A description in JSON's types, and named arrays."""
        description = {
            "classes": self.classes,
            "n_blocks": len(self.network.blocks),
            "n_centers": self.network.n_centers,
            "side": self.side,
            "mirror": self.mirror,
            "temperature": self.temperature,
        }
        arrays = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        arrays["familiarity.centers"] = self.familiarity.centers
        arrays["familiarity.whitening"] = self.familiarity.whitening
        return description, arrays

    @classmethod
    def from_parts(
        cls, description: dict[str, Any], arrays: dict[str, np.ndarray], device: torch.device
    ) -> "Model":
        with torch.random.fork_rng(devices=[]):
            network = KMeansCNN(
                len(description["classes"]), description["n_blocks"], description["n_centers"]
            )
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        return cls(
            network.to(device),
            description["classes"],
            description["side"],
            description["mirror"],
            description["temperature"],
            Familiarity(arrays["familiarity.centers"], arrays["familiarity.whitening"]),
        )
