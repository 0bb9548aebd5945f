"""Between torch's weights and the 16-bit integers that `softvox.anatomy` runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file
from torch import Tensor, nn

from softvox.anatomy.engine.body import CORNERS, INPUT_UNIT, LEVELS, fold
from softvox.anatomy.engine.layer import BLOCK
from softvox.anatomy.engine.weights import PARTS, read_layout
from softvox.anatomy.layout import Layout
from training.courses import MEDIAL, OVERVIEW
from training.layout import LAYOUT
from training.networks import CALM, LOUD, Body, Finder, Labeller
from training.synthesis.scans import Frame, Synthesizer

_LARGEST_OUTPUT = 4096  # the integer for the largest value seen, which leaves room for eight times as much
_LARGEST_WEIGHT = 1023
_LARGEST_SUM = 2**26  # the engine's sums must stay below 2²⁸
# These may saturate, but need detail.
_FIXED_UNITS = {"answer": 4096.0, "regions": 128.0, "membranes": 32.0, "centers": 64.0}


@dataclass(frozen=True)
class _Step:
    """A layer of the engine, as a view of torch's weights with the outputs first and the channels last."""

    name: str
    weight: Tensor
    bias: Tensor | None
    reads: tuple[str, ...]  # the layers whose outputs it takes, side by side
    adds_to: str | None = None
    factor: float = 1.0
    output_axes: int = 1


def _body_steps(body: Body, position: nn.Linear | None) -> Iterator[_Step]:
    weights = dict(body.named_parameters())

    def convolution(name: str, reads: str, adds_to: str | None = None) -> _Step:
        return _Step(
            name, weights[f"{name}.weight"].movedim(1, -1), weights.get(f"{name}.bias"), (reads,), adds_to
        )

    def residual(name: str, stream: str) -> Iterator[_Step]:
        yield convolution(f"{name}.first", stream)
        yield convolution(f"{name}.second", f"{name}.first", stream)

    yield convolution("stem", "input")
    yield convolution("entry", "stem")
    if position:
        yield _Step("position", position.weight, None, ("input",), factor=LOUD)
    skips = ["entry"]
    for depth in range(LEVELS - 1):
        yield convolution(f"down.{depth}", skips[-1], "position" if position and depth == 0 else None)
        yield from residual(f"encode.{depth}", f"down.{depth}")
        skips.append(f"encode.{depth}.second")
    yield from residual("bottom", skips.pop())
    coarser = "bottom.second"
    for depth in reversed(range(LEVELS - 1)):
        weight = weights[f"up.{depth}.weight"].permute(2, 3, 4, 1, 0)
        yield _Step(f"up.{depth}", weight, None, (coarser,), skips.pop(), output_axes=4)
        yield from residual(f"decode.{depth}", f"up.{depth}")
        coarser = f"decode.{depth}.second"


def _steps(network: Finder | Labeller) -> Iterator[_Step]:
    deep = "decode.0.second"
    if isinstance(network, Finder):
        yield from _body_steps(network.body, None)
        yield _Step("answer", network.answer.weight, network.answer.bias, (deep,), factor=CALM)
        return
    yield from _body_steps(network.body, network.position)
    features, centers = (deep, "stem", "input"), network.last.centers
    yield _Step("spread", network.spread.weight, network.spread.bias, features)
    yield _Step("regions", network.regions.weight, network.regions.bias, features, factor=CALM)
    yield _Step("membranes", network.membranes.weight, network.membranes.bias, features, factor=CALM)
    yield _Step("embed", network.embed.weight, None, ("spread",))
    yield _Step("centers", centers, -0.5 * centers.square().sum(-1).flatten(), ("embed",), output_axes=2)


def _shortcut(step: _Step) -> NDArray | float:
    """The first block's shortcut is folded into its weights."""
    if step.name != "entry":
        return 0.0
    identity = np.zeros(step.weight.shape)
    identity[:, 1, 1, 1] = np.eye(len(identity))
    return identity.reshape(len(identity), -1)


def _run_example(network: Finder | Labeller, synthesizer: Synthesizer, random: np.random.Generator) -> None:
    like = next(network.parameters())
    if isinstance(network, Finder):
        network(torch.from_numpy(synthesizer.overview(OVERVIEW, random).image).to(like))
        return
    patch = synthesizer.patch(Frame.draw(MEDIAL, True, random), random)
    inputs = patch.image, LAYOUT.place_features(patch.frame.corner, MEDIAL)
    network(*(torch.from_numpy(fold(each)).to(like) for each in inputs), patch.turn)


@torch.no_grad()
def measure_peaks(network: Finder | Labeller, synthesizer: Synthesizer, count: int = 12) -> dict[str, float]:
    """The largest magnitude that each layer gives on some synthetic scans, its stream included."""
    peaks: dict[str, float] = {}
    outputs: dict[str, Tensor] = {}

    def keep(name: str, _layer: nn.Module, _inputs: object, output: Tensor) -> None:
        outputs[name] = output  # read after the run, when the shortcuts have been added in place

    layers = {name.removeprefix("body."): each for name, each in network.named_modules()}
    hooks = [
        each.register_forward_hook(partial(keep, name))
        for name, each in layers.items()
        if hasattr(each, "weight")
    ]
    random = np.random.default_rng(0)
    for _ in range(count):
        _run_example(network, synthesizer, random)
        for name, output in outputs.items():
            peaks[name] = max(peaks.get(name, 1e-3), output.abs().max().item())
    for hook in hooks:
        hook.remove()
    return peaks


@torch.no_grad()
def to_integers(network: Finder | Labeller, peaks: Mapping[str, float]) -> dict[str, NDArray]:
    units = (
        {name: _LARGEST_OUTPUT / peak for name, peak in peaks.items()} | _FIXED_UNITS | {"input": INPUT_UNIT}
    )
    widths = {"input": 8}
    arrays: dict[str, NDArray] = {}
    for step in _steps(network):
        matrix = step.weight.flatten(0, step.output_axes - 1).flatten(1).double().cpu().numpy()
        widths[step.name], unit = len(matrix), units[step.name]
        columns = np.repeat([units[name] for name in step.reads], [widths[name] for name in step.reads])
        columns = np.resize(columns, matrix.shape[1]) / step.factor
        matrix = (matrix + _shortcut(step)) / columns
        finest = peaks.get(step.name, 32768 / 8 / unit) / _LARGEST_SUM
        rows = np.maximum(np.abs(matrix).max(1) / _LARGEST_WEIGHT, finest)
        spare = -len(matrix) % BLOCK
        integers = np.pad(np.rint(matrix / rows[:, None]).astype(np.int16), ((0, spare), (0, 0)))
        bias = np.zeros(len(matrix)) if step.bias is None else step.bias.cpu().numpy()
        parts = {
            "weights": integers.reshape(-1, BLOCK, matrix.shape[1] // 2, 2).swapaxes(1, 2),
            "gain": np.float32(np.pad(rows * unit, (0, spare))),
            "bias": np.float32(np.pad(bias * unit, (0, spare))),
            "scale": np.array([unit / units[step.adds_to] if step.adds_to else 0, unit]),
            "columns": np.float32(columns),  # only `from_integers` needs these
        }
        arrays |= {f"{step.name}/{part}": np.ascontiguousarray(array) for part, array in parts.items()}
    return arrays


def _rows(layout: Layout) -> dict[str, list[object]]:
    """What each output stands for, in the layers whose outputs the layout decides."""
    return {
        "centers": list(product(range(layout.centers_per_kind), layout.left)),
        "regions": [*CORNERS, *layout.lobes],
    }


@torch.no_grad()
def from_integers(network: Finder | Labeller, path: Path) -> None:
    """Set a network's weights to exported ones, so that training can go on from a release.

    Outputs are matched by their labels. A new layer, kind or lobe keeps the weights that it has.
    """
    arrays, stored = load_file(path), _rows(read_layout(path))
    wanted = _rows(network.layout) if isinstance(network, Labeller) else {}
    for step in (each for each in _steps(network) if f"{each.name}/weights" in arrays):
        weights, gain, bias, (_, unit), columns = (
            arrays[f"{step.name}/{part}"] for part in (*PARTS, "columns")
        )
        matrix = weights.swapaxes(1, 2).reshape(len(gain), -1) * gain[:, None] / unit * columns
        own = step.weight.flatten(0, step.output_axes - 1).flatten(1).clone()
        rows = sources = list(range(len(own)))
        if step.name in wanted:
            rows = [row for row, label in enumerate(wanted[step.name]) if label in stored[step.name]]
            sources = [stored[step.name].index(wanted[step.name][row]) for row in rows]
        own[rows] = torch.from_numpy(matrix[sources] - _shortcut(step)).to(own)
        step.weight.copy_(own.reshape(step.weight.shape))
        if step.bias is not None:
            step.bias[rows] = torch.from_numpy(bias[sources] / unit).to(own)
