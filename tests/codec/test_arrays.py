import zlib

import numpy as np
import pytest
from codec_phantoms import blob
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from softvox.codec import compress, content, decompress
from softvox.codec.predictive import chunks, scan_model
from softvox.codec.predictive import payload as predictive
from softvox.errors import InputError
from softvox.threads import thread_limit

REAL = [order + name for name in "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split() for order in "<>"]  # noqa: SIM905
EVERY = [*REAL, "?", "<c8", ">c16", np.longdouble, np.clongdouble]
SHAPES = arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=5)


def round_trip(array):
    data = compress(array)
    restored = decompress(data)
    assert (restored.dtype, restored.shape) == (array.dtype, array.shape)
    if array.dtype.char in "gG":  # their padding bytes do not survive NumPy's own copies
        np.testing.assert_array_equal(restored, array)
    else:
        assert restored.tobytes() == array.tobytes()
    return data


def extremes(dtype):
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)
    if dtype.kind == "b":
        return np.array([True, False])
    info = np.finfo(dtype)
    return np.array([info.min, info.max, info.smallest_subnormal, -0.0, np.nan, np.inf, -np.inf], dtype)


def scan_with_extremes(dtype):
    dtype = np.dtype(dtype)
    array = (blob((28, 26, 12)) / 9).astype(dtype)
    array[12 : 12 + len(extremes(dtype)), 13, 6] = extremes(dtype)
    return array


@given(st.sampled_from(EVERY).flatmap(lambda dtype: arrays.arrays(dtype, SHAPES)))
def test_any_small_array_comes_back(array):
    round_trip(array)


@pytest.mark.parametrize("dtype", EVERY)
def test_every_dtype_comes_back_with_its_extremes(dtype):
    round_trip(scan_with_extremes(dtype))
    round_trip(np.zeros((3, 0, 2), dtype))


@given(st.sampled_from(["<u2", ">f4", "<i8"]), st.integers(0, 2**32), st.floats(0, 1))
def test_the_model_codes_any_bits_among_a_scan(dtype, seed, share):
    array, random = blob((20, 18, 8)).astype(dtype), np.random.default_rng(seed)
    noise = np.frombuffer(random.bytes(array.nbytes), dtype).reshape(array.shape)
    np.copyto(array, noise, where=random.random(array.shape) < share**3)
    round_trip(array)


@pytest.mark.parametrize(
    "shape",
    [(5000,), (1, 1, 5000), (90, 1, 80), (1, 70, 80, 1), (2, 2, 900), (2, 3, 2, 400), (12, 12, 6, 3, 4)],
)
def test_thin_and_many_axis_shapes_come_back(shape):
    round_trip(blob(shape).astype(np.int16) + np.arange(shape[-1], dtype=np.int16))


def test_memory_order_and_strides_make_no_difference():
    array = blob((30, 28, 20)).astype(np.int16)[::-1, ::2]
    assert round_trip(array) == compress(np.ascontiguousarray(array)) == compress(np.asfortranarray(array))


def test_a_scan_costs_little_more_than_its_noise():
    array = np.rint(blob((64, 64, 48), noise=4)).astype(np.int16)
    noise_bytes = np.count_nonzero(array) * np.log2(4 * np.sqrt(2 * np.pi * np.e)) / 8
    assert len(round_trip(array)) < 1.2 * noise_bytes


def test_a_series_uses_its_earlier_volumes():
    random = np.random.default_rng(0)
    series = (random.integers(100, 1100, (24, 24, 8, 1)) + random.integers(0, 4, (24, 24, 8, 16))).astype(
        np.int16
    )
    assert 8 * len(round_trip(series)) / series.size < 4  # one volume alone has 10 bits a voxel


def test_whole_floats_and_sparse_values_cost_what_dense_integers_do():
    array = blob((48, 48, 24)).astype(np.int16)
    size = len(compress(array))
    for other in (array.astype(np.float32), array.astype(">f8"), array * np.int32(1000) - 300_000):
        assert len(round_trip(other)) < 1.03 * size


@pytest.mark.parametrize("make", ["floats", "noise", "repeats", "constant"])
def test_what_the_model_cannot_help_is_no_larger_than_deflated(make):
    noise = np.random.default_rng(0).integers(0, 2**16, (40, 40, 40), np.uint16)
    array = {
        "floats": blob(noise.shape).astype(np.float32),
        "noise": noise,
        "repeats": np.tile(noise[:, :7, :1], (1, 6, 40)),
        "constant": np.full_like(noise, 7),
    }[make]
    assert len(round_trip(array)) < len(zlib.compress(array.tobytes("F"))) + 400


def test_many_chunks_give_the_same_file_on_any_threads(monkeypatch):
    monkeypatch.setattr(chunks, "_WANTED_CANVAS_CELLS", 30_000)
    array = blob((41, 37, 23, 5)).astype(np.int16)
    grid = array.shape[::-1]
    assert chunks.count_boxes(grid, chunks.choose_chunk_shape(array.T)) > scan_model._MOST_TRAINING_CHUNKS
    files = []
    for threads in (1, 3):
        with thread_limit(threads):
            files.append(round_trip(array))
    assert files[0] == files[1]


@given(st.lists(st.integers(1, 400), min_size=4, max_size=4).map(tuple))
def test_chunks_are_within_the_limits_of_the_format(grid):
    shape = chunks.choose_chunk_shape(np.broadcast_to(np.uint8(0), grid))
    assert chunks.canvas_cells(shape) <= chunks.MAX_CANVAS_CELLS
    assert chunks.count_boxes(grid, shape) <= chunks.MAX_CHUNKS


def test_two_chunks_share_the_work_of_a_brain_that_lies_high():
    words = np.zeros((1, 100, 80, 80), np.uint8)
    words[:, 60:] = np.random.default_rng(0).integers(256, size=(40, 80, 80))
    assert 70 <= chunks.choose_chunk_shape(words)[1] <= 80


def assert_within(restored, array, bound):
    assert restored.dtype == array.dtype
    for new, old in zip(restored.ravel().tolist(), array.ravel().tolist(), strict=True):
        assert new == old or abs(new - old) <= bound or (np.isnan(new) and np.isnan(old))


@given(
    st.sampled_from(REAL).flatmap(lambda dtype: arrays.arrays(dtype, SHAPES)),
    st.sampled_from([1e-300, 0.3, 1, 2, 2.5, 1000, 1e19, 1e308]),
)
def test_the_bound_holds_for_any_array(array, bound):
    assert_within(decompress(compress(array, max_error=bound)), array, bound)


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2", "<u8", "<i8", "<f2", ">f4", "<f8"])
def test_the_bound_holds_at_the_ends_of_a_type(dtype):
    array = scan_with_extremes(dtype)
    assert_within(decompress(compress(array, max_error=3)), array, 3)


def test_a_wider_bound_gives_a_smaller_file_and_keeps_zeros_and_whole_numbers():
    array = np.rint(blob((40, 40, 24))).astype(np.float32)
    files = [compress(array, max_error=bound) for bound in (0, 1, 2, 4)]
    assert len(files[0]) > len(files[1]) > len(files[2]) > len(files[3])
    restored = decompress(files[3])
    assert np.abs(restored - array).max() == 4
    assert np.array_equal(restored == 0, array == 0) and np.array_equal(restored, np.rint(restored))


def test_rounding_keeps_any_background_and_does_not_speckle_noise():
    brain = (blob((20, 20, 12)) - 601.3).astype(np.float32)
    assert np.array_equal(
        decompress(compress(brain, max_error=0.5)) == brain[0, 0, 0], brain == brain[0, 0, 0]
    )
    noise = np.random.default_rng(0).integers(5, size=(40, 40), dtype=np.int16)
    assert np.all(decompress(compress(noise, max_error=2)) == 2)


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (["text"], {}, "array of numbers"),
        (np.broadcast_to(np.uint8(0), (2**18, 2**18)), {}, "32 GiB"),
        ([1], {"max_error": -1}, "0 or more"),
        ([1], {"max_error": np.nan}, "0 or more"),
        ([1j], {"max_error": 1}, "real numbers"),
        ([1], {"block_ratio": 5}, "4 or 8"),
        ([1], {"block_ratio": 4, "max_error": 1}, "not both"),
        ([1], {"block_ratio": 4, "trainer": "sgd"}, "backprop, gsa, pso"),
        ([1], {"trainer": "gsa"}, "block ratio"),
        ([np.nan], {"block_ratio": 4}, "finite"),
        ([], {"block_ratio": 4}, "empty"),
    ],
)
def test_bad_requests_are_refused(array, options, message):
    with pytest.raises(InputError, match=message):
        compress(array, **options)


def test_a_faulty_encoder_is_caught_by_the_check(monkeypatch):
    array, encode = blob((20, 20, 8)).astype(np.int16), predictive.encode
    monkeypatch.setattr(content, "round_within", lambda values, bound: values + np.int16(3))
    with pytest.raises(OSError, match="out of bounds"):
        compress(array, max_error=2)
    monkeypatch.setattr(predictive, "encode", lambda words, kind: encode(words ^ 1, kind))
    with pytest.raises(OSError, match="does not decode to its input"):
        compress(array)
