"""The clustering layer beside a linear one: each is trained on from the shipped labeller, on the same scans.

    PYTHONPATH=. python benchmarks/anatomy/last_layer.py DATA RUN [--steps N]

DATA and RUN are those of `python -m training`. It scores both on new synthetic scans.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch

from softvox.anatomy.engine.weights import SHIPPED
from softvox.recognize.device import choose_device
from training.courses import draw_frame, labeller_course
from training.export import from_integers
from training.layout import KINDS
from training.losses import answer, as_exercise, labeller_loss
from training.networks import EMBEDDED, Labeller
from training.synthesis.heads import prepare_heads, read_plaques
from training.synthesis.scans import Synthesizer
from training.trainer import Trainer


class LinearLayer(torch.nn.Linear):
    def forward(self, points):
        return torch.addmm(self.bias[:, None], self.weight, points)


def fitted_linear_layer(network, patches):
    """Logistic regression on the labeller's features, so that the linear layer starts at its best."""
    with torch.no_grad():
        points = torch.cat([answer(network, each).points[:, ::16] for each in patches], 1)
    kinds = torch.cat([torch.from_numpy(each.kinds[::16]).long() for each in patches])
    layer = LinearLayer(EMBEDDED, len(KINDS))
    optimizer = torch.optim.LBFGS(layer.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        value = torch.nn.functional.cross_entropy(layer(points).T, kinds)
        value.backward()
        return value

    optimizer.step(loss)
    return layer


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--steps", type=int, default=150)
    arguments = parser.parse_args()
    synthesizer = Synthesizer(
        prepare_heads(arguments.data, arguments.run / "heads"), read_plaques(arguments.data)
    )
    patches = [
        as_exercise(synthesizer.patch(draw_frame(random), random))
        for random in map(np.random.default_rng, range(90))
    ]
    course = labeller_course(synthesizer, [], arguments.steps, 0.001, 2, 1)
    for name in ("clustering", "linear"):
        network = Labeller()
        from_integers(network, SHIPPED / "labeller.safetensors")
        if name == "linear":
            network.last = fitted_linear_layer(network, patches[:30])
        with tempfile.TemporaryDirectory() as scratch:
            trained = Trainer(network, Path(scratch) / f"{name}.pt", choose_device("auto")).train(course)
        with torch.no_grad():
            overlap, size = sum(labeller_loss(trained, trained, each)[1] for each in patches[30:])
        print(f"{name}: mean soft Dice over the kinds {(overlap / size)[: len(KINDS)].mean():.4f}")


if __name__ == "__main__":
    main()
