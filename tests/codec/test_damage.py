"""Damaged files, also with their checksums made good. To check every index too, set NUMBA_BOUNDSCHECK=1."""

import struct
import tracemalloc
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import svx_reference
from codec_phantoms import blob as ball
from hypothesis import given
from hypothesis import strategies as st

from softvox.codec import compress, decompress
from softvox.codec.blocks import payload as blocks
from softvox.codec.container import Header, Kind, Method, blob, numbers, planes, seal, unseal
from softvox.codec.predictive.context import OUTSIDE
from softvox.codec.predictive.network import Layer
from softvox.codec.predictive.rank_coder import decode_ranks, encode_ranks
from softvox.codec.predictive.scan_model import fit_model, write_model
from softvox.errors import InputError

FILES = {path.stem: path.read_bytes() for path in sorted((Path(__file__).parent / "kept").glob("*.svx"))}
HEADER_BYTES = 68
BOX = (slice(0, 2), slice(0, 5), slice(0, 12), slice(0, 14))
WORDS = np.ascontiguousarray(ball((14, 12, 5, 2)).T, np.uint16)


@pytest.fixture(scope="module")
def model():
    return fit_model(WORDS, "u", [BOX])


def resealed(data, payload):
    return seal(unseal(data)[0], bytes(payload))


def forged(grid, fields, method=Method.PREDICTIVE):
    nothing = numbers(0) + planes(np.empty(0, np.uint8))
    layout = blob(b"<u2") + numbers(4, *grid[::-1], *grid) + 2 * nothing
    return seal(Header(method, Kind.ARRAY, 0, bytes(32)), layout + fields)


def test_every_flipped_bit_is_caught():
    data = FILES["v1-nifti-int16"]
    for bit in range(8 * len(data)):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        with pytest.raises(InputError):
            decompress(flipped)


@pytest.mark.parametrize("name", ["v1-nifti-int16", "v1-blocks8-nifti"])
def test_every_cut_and_any_excess_is_caught(name):
    data = FILES[name]
    payload = data[HEADER_BYTES:]
    cuts = [data[:length] for length in range(len(data))]
    cuts += [resealed(data, payload[:length]) for length in range(0, len(payload), 7)]
    for damaged in [*cuts, data + b"\0", resealed(data, payload + b"\0")]:
        with pytest.raises(InputError):
            decompress(damaged)


@pytest.mark.parametrize("name", FILES)
def test_damage_under_good_checksums_never_gives_another_image(name):
    data, random = FILES[name], np.random.default_rng(0)
    original, refused = decompress(data).tobytes(), 0
    for trial in range(150):
        payload = bytearray(data[HEADER_BYTES:])
        at = random.integers(len(payload) if trial % 3 == 0 else min(len(payload), 450))
        if trial % 2:
            payload[at] ^= 1 << int(random.integers(8))
        else:
            payload[at : at + 8] = numbers([0, 1, 2**15, 2**31, 2**35, 2**64 - 1][random.integers(6)])
        try:
            assert decompress(resealed(data, payload)).tobytes() == original
        except InputError:
            refused += 1
    assert refused > 120


@pytest.mark.parametrize(
    "data",
    [
        forged((2**20, 2**20, 2**20, 2**20), b""),
        forged((0, 2**35, 2**35, 2**35), b""),
        forged((1, 2**11, 2**11, 2**11), numbers(1, 2**11, 2**11, 2**11, 0, 1) + blob(b"")),
        forged((1, 2**11, 2**11, 2**11), numbers(1, 1, 1, 1, 0, 1) + blob(b"")),
        forged((1, 100, 300, 300), numbers(1, 100, 300, 300, 0, 1, 2**60)),
        forged((1, 1, 1, 4), numbers(1, 1, 1, 4, 0, 1) + blob(zlib.compress(bytes(2**23)))),
        forged((1, 2**11, 2**11, 2**11), blocks.encode(WORDS, np.zeros(8 * 65 + 64)), Method.BLOCKS),
    ],
    ids=["grid", "empty grid", "one chunk", "many chunks", "blob", "bomb", "blocks"],
)
def test_a_huge_claim_is_refused_without_allocating(data):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="intact"):
            decompress(data)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_later_version_asks_for_an_upgrade():
    data = bytearray(compress([1]))
    struct.pack_into("<H", data, 8, 3)
    struct.pack_into("<I", data, 64, zlib.crc32(data[:64]))
    with pytest.raises(InputError, match="version 1 to 2, got 3; upgrade"):
        decompress(data)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("taps", [0, 0, 0, 0], "tap"),
        ("taps", [0, 1, -1, -1], "tap"),
        ("taps", [0, 0, -1, 2], "tap"),
        ("taps", [-1, 0, 7, 0], "tap"),
        ("taps", [0, -1, 0, -32768], "tap"),
        ("background", 30_000, "background"),
        ("usual_error", 2**40, "usual error"),
        ("predictors", np.zeros((1, 64), np.int16), "no predictor"),
    ],
)
def test_a_model_that_would_index_out_of_bounds_is_refused(model, field, value, message):
    value = np.tile(value, (64, 1)) if field == "taps" else value
    bad = replace(model, context=model.context._replace(**{field: value}))
    with pytest.raises(InputError, match=message):
        decompress(forged(WORDS.shape, numbers(*WORDS.shape, 1) + write_model(bad)))


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 300, 32767]), st.sampled_from([3, 200, 32767]))
def test_any_weights_decode_as_the_specification_says(model, seed, levels, largest):
    """Sums that wrap, outputs that saturate and taps far outside the chunk, none of which training gives."""
    random = np.random.default_rng(seed)

    def weights(shape):
        return random.integers(-largest - 1, largest, shape, np.int16, endpoint=True)

    taps = np.column_stack([weights((64, 2)) // 2, random.integers(-6, 7, (64, 2))])
    taps[:, 0], taps[::2, :2], taps[::2, 2] = -1 - abs(taps[:, 0]), 0, random.integers(-2, 0, 32)
    taps[::2, 3] = np.minimum(taps[::2, 3], 1)
    background, usual_rank = random.integers(levels, size=2).tolist()
    context = model.context._replace(
        taps=taps,
        predictors=weights(model.context.predictors.shape),
        levels=levels,
        background=background,
        hole=background if seed % 2 else OUTSIDE,
        usual_rank=usual_rank,
        usual_error=[0, 16 * levels][seed // 2 % 2],
    )
    layers = [Layer(weights(layer.weights.shape), int(random.integers(16))) for layer in model.layers]
    table = np.arange(levels, dtype=np.uint16)
    wild = replace(
        model, context=context, layers=layers, levels=replace(model.levels, table=table, low_bits=0)
    )
    shape = [(2, 2, 5, 7), (1, 1, 19, 40), (2, 1, 3, 1)][seed % 3]
    ranks = random.choice([0, levels - 1, levels // 2, *[background] * (1 + seed % 40)], shape).astype(
        np.int16
    )
    given = wild.choices[: shape[0], : shape[1]], context, layers
    coded = encode_ranks(ranks, *given)

    reference = svx_reference.read_model(svx_reference.Fields(write_model(wild)), WORDS.shape, 2, 2)
    assert svx_reference.read_ranks(coded, reference, (0, 0, 0, 0), shape) == ranks.ravel().tolist()
    np.testing.assert_array_equal(decode_ranks(coded, shape, *given), ranks)
    sizes = coded[: 4 + 4 * min(shape[2], 16)]
    for garbage in (sizes + b"\xff" * (len(coded) - len(sizes)), random.bytes(3000), b"\0"):
        with pytest.raises(InputError, match="does not decode"):
            decode_ranks(garbage, shape, *given)
