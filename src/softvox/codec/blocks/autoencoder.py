"""The paper's 64-n-64 sigmoid network with tied weights, and its three trainers.

With pixels centered on zero, a block x is coded as a = 16 (σ((Wx + b) / 4) - ½), and comes back as
4 (σ(Wᵀa + c) - ½). The gains keep the sigmoids near their straight part, so black and white are in reach.
A network is one vector: W row by row, then b, then c.
"""

import numpy as np

from softvox.errors import InputError
from softvox.optimize import minimize

SIDE = 8
PIXELS = SIDE * SIDE
RATIOS = (4, 8)
TRAINERS = ("backprop", "gsa", "pso")  # the best first
HIDDEN_GAIN = 16
OUTPUT_GAIN = 4
ITERATIONS = 3000
_AGENTS = 15
_SWARM_OPTIONS: dict[str, dict] = {
    "gsa": {"gravity": (1, 3), "decay": 20},
    "pso": {"c1": 1, "c2": 1, "inertia": (0.9, 0.2)},
}
_REACH = 1 / SIDE  # the swarms' box: a row of W this large in every pixel has length 1
_BATCH = 256
_RATE = 0.01


def split(networks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of W, b and c, for one network or for one a row."""
    hidden = (networks.shape[-1] - PIXELS) // (PIXELS + 1)
    weights = networks[..., : hidden * PIXELS].reshape(*networks.shape[:-1], hidden, PIXELS)
    return weights, networks[..., None, hidden * PIXELS : -PIXELS], networks[..., None, -PIXELS:]


def _sigmoid(x: np.ndarray, gain: int) -> np.ndarray:
    """gain (σ(4x / gain) - ½), whose slope at zero is 1."""
    return gain / 2 * np.tanh(x * (2 / gain))


def hidden_values(networks: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    weights, hidden_biases, _ = split(networks)
    return _sigmoid(blocks @ weights.mT + hidden_biases, HIDDEN_GAIN)


def _outputs(networks: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    weights, _, output_biases = split(networks)
    return _sigmoid(hidden @ weights + output_biases, OUTPUT_GAIN)


def mean_squared_errors(networks: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Scores a whole population in one call."""
    networks = networks.astype(blocks.dtype)
    return np.square(_outputs(networks, hidden_values(networks, blocks)) - blocks).mean(axis=(-2, -1))


def gradient(network: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Of the mean squared error, by backpropagation. W gets a part from each of its two uses."""
    hidden = hidden_values(network, blocks)
    outputs = _outputs(network, hidden)
    at_output = 2 / blocks.size * (outputs - blocks) * (1 - np.square(outputs * (2 / OUTPUT_GAIN)))
    at_hidden = at_output @ split(network)[0].T * (1 - np.square(hidden * (2 / HIDDEN_GAIN)))
    by_weights = hidden.T @ at_output + at_hidden.T @ blocks
    return np.concatenate([by_weights.ravel(), at_hidden.sum(axis=0), at_output.sum(axis=0)])


def _backpropagate(size: int, blocks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Adam's steps. Plain descent would crawl, since a block's mean varies far more than its detail."""
    network = random.uniform(-_REACH, _REACH, size).astype(np.float32)
    velocity, power = np.zeros_like(network), np.zeros_like(network)
    for step in range(1, ITERATIONS + 1):
        slope = gradient(network, blocks[random.integers(len(blocks), size=_BATCH)])
        velocity += 0.1 * (slope - velocity)
        power += 0.01 * (slope**2 - power)
        network -= _RATE * (1 - step / ITERATIONS) * velocity / (np.sqrt(power / (1 - 0.99**step)) + 1e-10)
    return network


def train(blocks: np.ndarray, ratio: int, trainer: str = TRAINERS[0], seed: int = 0) -> np.ndarray:
    """A network for float32 `blocks` of shape (n, 64), with pixels from -½ to ½."""
    if ratio not in RATIOS:
        raise InputError(f"expected a block ratio of 4 or 8, got {ratio!r}", parameter="block_ratio")
    if trainer not in TRAINERS:
        raise InputError(
            f"expected the trainer to be one of {', '.join(TRAINERS)}, got {trainer!r}", parameter="trainer"
        )
    size, random = PIXELS // int(ratio) * (PIXELS + 1) + PIXELS, np.random.default_rng(seed)
    if trainer == "backprop":
        return _backpropagate(size, blocks, random)
    sample = blocks[random.permutation(len(blocks))[:_BATCH]]
    result = minimize(
        lambda networks: mean_squared_errors(networks, sample),
        [(-_REACH, _REACH)] * size,
        trainer,
        seed=seed,
        vectorized=True,
        generations=ITERATIONS,
        size=_AGENTS,
        **_SWARM_OPTIONS[trainer],
    )
    return result.x.astype(np.float32)
