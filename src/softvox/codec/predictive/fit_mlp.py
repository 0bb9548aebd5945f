"""Training the predictive MLP on a sample of the scan.

Training is in floating point. Its result is rounded and stored, so no decoder depends on its last bits.
"""

from itertools import pairwise
from math import log

import numpy as np

from softvox.codec.container import signed_planes
from softvox.codec.predictive.context import INPUTS, ONE, Context
from softvox.codec.predictive.network import OUTPUTS, Layer
from softvox.codec.predictive.odds import SHARPNESS_REACH, UNIT
from softvox.codec.predictive.samples import Samples

_BATCH = 1024
_MOST_STEPS = 450
_FEWEST_STEPS = 60
WANTED_SAMPLES = 400_000
_RATE = 0.035
_MOMENTUM = 0.85
_WHITENING = 0.4  # 0.5 would be full whitening, which trains worse
_CHECK_SAMPLES = 8192
_VOXELS_PER_UNIT = 8000  # a unit's weights must pay for their own bytes
_UNITS = 48, 16  # in each layer, at most; more would cost more time than they save bytes
_UNIT = UNIT * log(2)  # an output of 1.0, in the exponent
_SHIFTS = range(11, 2, -1)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


class _Targets:
    """What the outputs are scored against: the floating-point twin of `odds`."""

    def __init__(self, facts: np.ndarray, context: Context) -> None:
        rank, prediction, scale = facts.T.astype(np.float32, order="C")
        self.bin_width = 16 / scale
        self.offset = (rank - prediction / 16) * self.bin_width
        self.has_lower, self.has_upper = rank > 0, rank < context.levels - 1
        self.is_background = rank == context.background

    def _edges(self, outputs: np.ndarray) -> tuple[np.ndarray, ...]:
        sharpness = _UNIT * np.exp(_UNIT * outputs[2].clip(-SHARPNESS_REACH, SHARPNESS_REACH))
        middle, half = (self.offset - outputs[1]) * sharpness, self.bin_width * sharpness / 2
        lower, upper = middle - half, middle + half
        below, above = _sigmoid(lower) * self.has_lower, _sigmoid(-upper) * self.has_upper
        return sharpness, lower, upper, below, above, _sigmoid(_UNIT * outputs[0])

    def bits(self, outputs: np.ndarray) -> float:
        """The mean cost of a voxel."""
        *_, below, above, spike = self._edges(outputs.astype(np.float64))
        return -np.log2((1 - spike) * (1 - below - above) + spike * self.is_background + 2.0**-24).mean()

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        """Of the cost in nats. Taken in logarithms, it does not vanish for a rank far out in a tail."""
        sharpness, lower, upper, below, above, spike = self._edges(outputs)
        smooth = (1 - spike) * np.maximum(1 - below - above, 1e-7)
        blame = np.where(self.is_background, smooth / (smooth + spike), 1)
        width = (self.bin_width * sharpness).clip(max=30)
        widening = (self.has_lower & self.has_upper) * width / np.expm1(width)
        by_center = (blame * (above - below) * sharpness).clip(-4, 4)
        by_sharpness = (blame * (below * lower - above * upper - widening)).clip(-8, 8)
        return np.stack([spike - 1 + blame, by_center, by_sharpness])


def _activations(layers: list[np.ndarray], inputs: np.ndarray) -> list[np.ndarray]:
    """The inputs, hidden layers and outputs. Samples are columns, and a layer's last row is its biases."""
    values = [inputs]
    for layer in layers:
        sums = layer[:-1].T @ values[-1]
        sums += layer[-1, :, None]
        values.append(sums if layer is layers[-1] else sums.clip(0, np.inf, out=sums))
    return values


def _orthogonalized(matrix: np.ndarray) -> np.ndarray:
    """Muon's step: Newton-Schulz rounds bring every singular value near 1. It needs fewer steps than Adam."""
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(4):
        gram = matrix.T @ matrix
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return matrix


def _whitening(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A center and a matrix that undo most of the correlation between neighbors, which speeds training."""
    sample = inputs / ONE
    center = sample.mean(axis=0)
    variances, axes = np.linalg.eigh((sample - center).T @ (sample - center) / len(sample))
    gains = (variances + 0.01) ** -_WHITENING
    gains /= np.sqrt(np.mean((variances + 0.01) * gains**2))
    return center.astype(np.float32), ((axes * gains) @ axes.T).astype(np.float32)


def _train(samples: Samples, context: Context, widths: tuple[int, ...], steps: int) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    layers = [random.standard_normal((a + 1, b), np.float32) * a**-0.5 for a, b in pairwise(widths)]
    layers[-1] *= 0.1
    layers[-1][-1] = -2, 0, 0.5
    center, whitening = _whitening(samples.inputs[samples.rows[:_CHECK_SAMPLES]])
    velocities = [np.zeros_like(layer) for layer in layers]
    last_power = np.zeros_like(layers[-1])
    batch = min(_BATCH, len(samples.rows))
    ones = np.ones(batch, np.float32)

    def on_raw_inputs() -> list[np.ndarray]:
        weights = whitening @ layers[0][:-1]
        return [np.vstack([weights / ONE, layers[0][-1] - center @ weights]), *layers[1:]]

    for step in range(steps):
        start = step * batch % (len(samples.rows) - batch + 1)
        rows = samples.rows[start : start + batch]
        values = _activations(on_raw_inputs(), samples.inputs.take(rows, 0).astype(np.float32).T)
        back = _Targets(samples.facts.take(rows, 0), context).gradient(values[-1]) / batch
        rate = _RATE * min((step + 1) / 20, 1 - step / steps)
        for depth in reversed(range(len(layers))):
            gradient = np.concatenate([values[depth] @ back.T, [back @ ones]])
            if depth:
                back = layers[depth][:-1] @ back
                back *= values[depth] > 0
            else:
                gradient[:-1] = whitening @ (gradient[:-1] / ONE - np.outer(center, gradient[-1]))
            velocities[depth] += (1 - _MOMENTUM) * (gradient - velocities[depth])
            if depth < len(layers) - 1:
                ahead = _MOMENTUM * velocities[depth] + (1 - _MOMENTUM) * gradient
                layers[depth] -= 2 * rate * _orthogonalized(ahead)
            else:  # Adam, since the three outputs have gradients of unlike sizes
                last_power += 0.01 * (gradient**2 - last_power)
                layers[depth] -= (
                    rate * velocities[depth] / (np.sqrt(last_power / (1 - 0.99 ** (step + 1))) + 1e-8)
                )
    trained = on_raw_inputs()
    trained[0][:-1] *= ONE
    return trained


def _rounded(layer: np.ndarray, shift: int, means: np.ndarray) -> np.ndarray:
    """The biases take up what rounding does to the units' mean sums."""
    weights = np.rint(layer[:-1] * (1 << shift))
    biases = np.rint((layer[-1] + means @ layer[:-1]) * (1 << shift) - means @ weights)
    return np.vstack([weights, biases]).clip(-32767, 32767).astype(np.int16)


def fit_network(samples: Samples, context: Context, voxels: float, effort: float) -> list[Layer]:
    """Train for a scan in which the network will code `voxels` voxels, for a share `effort` of the steps."""
    units = int(np.clip(voxels / _VOXELS_PER_UNIT, 4, _UNITS[0]))
    widths = (INPUTS, units, min(max(units // 2, 4), _UNITS[1]), OUTPUTS)
    layers = _train(
        samples, context, widths, int(np.clip(voxels / _BATCH, _FEWEST_STEPS, effort * _MOST_STEPS))
    )

    # Each layer gets the precision at which its own bytes and the voxels' are fewest together.
    rows = samples.rows[:_CHECK_SAMPLES]
    targets = _Targets(samples.facts[rows], context)
    values, stored = samples.inputs[rows].T.astype(np.float32) / ONE, []
    for depth, layer in enumerate(layers):
        means, best = values.mean(axis=1), None
        for shift in _SHIFTS:
            weights = _rounded(layer, shift, means)
            trial = _activations([weights.astype(np.float32) / (1 << shift), *layers[depth + 1 :]], values)
            size = targets.bits(trial[-1]) * voxels / 8 + len(signed_planes(weights))
            if best is None or size < best[0]:
                best = size, weights, shift, trial[1]
        assert best is not None
        _, weights, shift, values = best
        stored.append(Layer(weights, shift))
    return stored
