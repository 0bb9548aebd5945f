from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softvox.anatomy.engine.body import Level
from softvox.anatomy.engine.layer import Layer, apply, blank, on_rows
from softvox.anatomy.engine.weights import SHIPPED
from softvox.anatomy.engine.winograd import suits


def random_layer(random, inputs, outputs, gain=1e-3):
    matrix = random.integers(-1023, 1024, (outputs, inputs)).astype(np.int16)
    weights = np.ascontiguousarray(matrix.reshape(-1, 16, inputs // 2, 2).swapaxes(1, 2))
    gains, biases = np.float32(random.uniform(0, gain, outputs)), np.float32(random.normal(0, 500, outputs))
    return matrix, Layer(weights, gains, biases, 0.75, 1.0)


@given(
    st.integers(0, 99),
    st.integers(1, 600),
    st.sampled_from([2, 8, 48]),
    st.sampled_from([16, 32, 48]),
    st.sampled_from([1e-3, 1]),
)
def test_a_layer_equals_plain_numpy_bit_for_bit(seed, count, width, outputs, gain):
    random, reach = np.random.default_rng(seed), np.array([-3, 0, 1])
    matrix, layer = random_layer(random, len(reach) * width, outputs, gain)
    source = random.integers(-4096, 4096, (700, width)).astype(np.int16)
    rows, targets = random.integers(3, 699, count), random.permutation(650)[:count]
    stream, rectified = (blank(650, outputs) for _ in range(2))
    stream[:] = rectified[:] = before = random.integers(-4096, 4096, stream.shape).astype(np.int16)
    apply(layer, source, rows, stream, targets, reach)
    apply(replace(layer, carry=0), source, rows, rectified, targets, reach, rectify=True)

    sums = source[rows[:, None] + reach].reshape(count, -1).astype(np.int64) @ matrix.T
    output = np.float32(sums) * layer.gain + layer.bias
    expected = np.rint(output + before[targets] * np.float32(0.75)).clip(-32767, 32767)
    assert np.array_equal(stream[targets], expected)
    assert np.array_equal(rectified[targets], np.rint(output).clip(0, 32767))
    untouched = np.setdiff1d(np.arange(650), targets)
    assert np.array_equal(stream[untouched], before[untouched])


@given(
    st.integers(0, 99),
    st.tuples(*[st.integers(1, 6)] * 3),
    st.sampled_from([32, 64]),
    st.booleans(),
    st.sampled_from([0, 4096, 32767]),
)
def test_winograds_convolution_equals_plain_numpy_bit_for_bit(seed, shape, width, is_folded, outlier):
    random, shape = np.random.default_rng(seed), (2 * shape[0] if is_folded else shape[0], *shape[1:])
    matrix, layer = random_layer(random, 27 * width, width, 1e-4)
    level = Level(active := random.random(shape) < 0.7, is_folded)
    image = random.integers(-2000, 4096, (*shape, width)) * active[..., None]
    image[0, 0, 0] = outlier * active[0, 0, 0]  # if too large, it is left to the plain way
    source, stream = blank(level.size, width), blank(level.size, width)
    source[level.rows] = level.in_halves(image)[level.active]
    level.convolve(layer, source, stream)

    halves = np.pad(image.clip(0), [(1, 1)] * 3 + [(0, 0)])
    halves = np.stack([halves, halves[::-1]])[: 1 + is_folded]
    windows = np.moveaxis(np.lib.stride_tricks.sliding_window_view(halves, (3, 3, 3), (1, 2, 3)), 4, -1)
    sums = windows[:, : level.active.shape[1]][level.active].reshape(-1, 27 * width) @ matrix.T
    expected = np.zeros_like(stream)
    expected[level.rows] = np.rint(np.float32(sums) * layer.gain + layer.bias).clip(-32767, 32767)
    assert suits(layer) and np.array_equal(stream[:-1], expected[:-1])


def test_weights_of_the_wrong_shape_are_refused_before_any_unchecked_read():
    _, layer = random_layer(np.random.default_rng(0), 8, 16)
    with pytest.raises(ValueError, match="does not fit"):
        on_rows(layer, np.zeros((10, 16), np.int16))


def test_the_weights_are_small_enough_for_the_wheel():
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED.iterdir()) <= 15e6
