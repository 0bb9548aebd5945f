import numpy as np
import pytest
from codec_phantoms import blob
from scipy.ndimage import gaussian_filter
from scipy.optimize import approx_fprime

from softvox.codec import compress, decompress
from softvox.codec.blocks import autoencoder
from softvox.codec.blocks import payload as blocks

PICTURE = (128 + 300 * gaussian_filter(np.random.default_rng(0).normal(size=(128, 128)), 2)).clip(0, 255)
PICTURE = PICTURE.astype(np.uint8)
BLOCKS = blocks.training_blocks(PICTURE[None, None])


def squared_error(picture, data):
    return np.square((decompress(data).astype(float) - picture) / 255).mean()


def test_backpropagation_gives_the_gradient():
    network, sample = np.random.default_rng(0).normal(0, 0.3, 8 * 65 + 64), BLOCKS[:20].astype(float)
    expected = approx_fprime(network, autoencoder.mean_squared_errors, 1e-7, sample)
    np.testing.assert_allclose(autoencoder.gradient(network, sample), expected, atol=1e-6)


def test_a_population_is_scored_by_the_tied_sigmoid_network():
    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    population, sample = np.random.default_rng(0).normal(0, 0.3, (3, 8 * 65 + 64)), BLOCKS.astype(float)
    for network, score in zip(population, autoencoder.mean_squared_errors(population, sample), strict=True):
        W, b, c = network[:512].reshape(8, 64), network[512:520], network[520:]
        hidden = 16 * (sigmoid((sample @ W.T + b) / 4) - 0.5)
        assert score == pytest.approx(np.square(4 * (sigmoid(hidden @ W + c) - 0.5) - sample).mean())


def test_the_default_trainer_is_within_a_decibel_of_pca_and_the_file_is_as_small_as_promised():
    data = compress(PICTURE, block_ratio=8)
    pca_error = np.linalg.eigvalsh(np.cov(BLOCKS.T))[:-8].sum() / 64
    assert squared_error(PICTURE, data) < pca_error * 10**0.1
    assert len(data) < PICTURE.size / 8 + 1500  # the weights and the header


@pytest.mark.parametrize("trainer", ["gsa", "pso"])
def test_the_swarms_learn(trainer):
    data = compress(PICTURE, block_ratio=4, trainer=trainer)
    assert squared_error(PICTURE, data) < 0.6 * np.var(PICTURE / 255)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1, 1), "u1"), ((3, 70), ">i2"), ((45, 33, 3), "f4"), ((17, 9, 2, 3), "u8"), ((50,), "f2")],
)
def test_any_size_and_type_works(shape, dtype, monkeypatch):
    monkeypatch.setattr(autoencoder, "ITERATIONS", 500)
    ramp = sum(np.meshgrid(*(np.linspace(5, 50, length) for length in shape), indexing="ij")).astype(dtype)
    restored = decompress(compress(ramp, block_ratio=4))
    assert (restored.shape, restored.dtype) == (ramp.shape, ramp.dtype)
    assert np.abs(restored.astype(float) - ramp).max() <= 4


def test_decoding_in_bands_gives_the_same_image(monkeypatch):
    monkeypatch.setattr(autoencoder, "ITERATIONS", 50)
    data = compress(blob((30, 43, 5)), block_ratio=8)
    whole = decompress(data)
    for at_once in (9, 50):
        monkeypatch.setattr(blocks, "_BLOCKS_AT_ONCE", at_once)
        np.testing.assert_array_equal(decompress(data), whole)
