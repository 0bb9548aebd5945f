"""Each kernel and fast path beside a plain reference."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from softvox.segment.intensity.denoise import bilateral, neighbor_weights

shapes = st.tuples(*[st.integers(1, 19)] * 3)
seeds = st.integers(0, 1000)


def plain_bilateral(data, guide, mask, weights, reach):
    total, mass = np.zeros(data.shape), np.full(data.shape, 1e-30)
    for offset in product(range(3), repeat=3):
        near = tuple(slice(start, start + length) for start, length in zip(offset, data.shape, strict=True))
        likeness = np.maximum(1 - ((np.pad(guide, 1)[near] - guide) / reach) ** 2, 0) ** 2
        weight = weights[offset] * np.pad(mask, 1)[near] * likeness
        total, mass = total + weight * np.pad(data, 1)[near], mass + weight
    return total / mass * mask


@given(shapes, seeds)
def test_bilateral(shape, seed):
    rng = np.random.default_rng(seed)
    data, mask = rng.random(shape, np.float32), rng.random(shape) > 0.2
    weights = neighbor_weights(rng.uniform(0.5, 3, 3))
    guide = plain_bilateral(data, data, mask, weights, 0.7)
    expected = plain_bilateral(data, guide, mask, weights, 0.3)
    assert np.allclose(bilateral(data, mask, weights, (0.7, 0.3)), expected, atol=1e-5)


def test_thick_slices_do_not_mix():
    weights = neighbor_weights(np.array([5.0, 1, 1]))
    assert weights[0, 1, 1] < 1e-5 < 0.4 < weights[1, 0, 1]
