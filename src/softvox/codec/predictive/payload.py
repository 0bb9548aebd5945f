"""The predictive method's payload: a model, and then each chunk, coded by the model or else deflated."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np
from isal import isal_zlib

from softvox.codec.container import Reader, blob, damaged, numbers, planes, unpack_planes
from softvox.codec.levels import Levels
from softvox.codec.predictive import chunks
from softvox.codec.predictive.chunks import Box
from softvox.codec.predictive.context import canvas_cells
from softvox.codec.predictive.rank_coder import decode_ranks, encode_ranks
from softvox.codec.predictive.ring import MAX_RING_CELLS, ring_cells
from softvox.codec.predictive.scan_model import Model, fit_model, read_model, write_model
from softvox.threads import thread_map

_FEWEST_MODELLED_WORDS = 1024
_LEAST_CHUNK_BYTES = 16


class Coding(IntEnum):
    WORDS = 0  # deflated as they are, which finds repeated values
    PLANES = 1  # deflated by byte planes, which finds bytes that vary little
    RANKS = 2  # by the model


def _deflated(words: np.ndarray) -> bytes:
    as_bytes = np.ascontiguousarray(words, f"<u{words.itemsize}").view(np.uint8)
    return min(numbers(Coding.WORDS) + planes(as_bytes), numbers(Coding.PLANES) + planes(words), key=len)


def _low_planes(words: np.ndarray, is_background: np.ndarray, levels: Levels) -> bytes:
    """The background's low bits come last, or deflate would pay for its outline in every plane."""
    foreground = words[~is_background]
    lows = levels.lows(np.concatenate([foreground, words[is_background]]))
    quick = planes(lows, is_noise=True)
    return quick if 8 * len(quick) > 0.9 * levels.low_bits * len(foreground) > 0 else planes(lows)


def _encode_chunk(words: np.ndarray, box: Box, model: Model) -> tuple[bytes, int]:
    """The chunk's bytes, and about how many it would take without the model."""
    words, levels = np.ascontiguousarray(words[box]), model.levels
    ranks = levels.ranks(words)
    coded = numbers(Coding.RANKS) + blob(
        encode_ranks(ranks, model.choices[box[:2]], model.context, model.layers)
    )
    if levels.low_bits:
        coded += _low_planes(words, ranks == model.context.background, levels)
    # zlib is slow on what it cannot shrink, so a quick compressor says first whether it stands a chance.
    estimate = len(isal_zlib.compress(words.data, 1))
    if estimate > len(coded) * (8 if estimate < words.nbytes / 30 else 1.2):
        return coded, estimate
    deflated = _deflated(words)
    return min(coded, deflated, key=len), len(deflated)


def encode(words: np.ndarray, kind: str) -> bytes:
    """`words` is a (t, z, y, x) grid of the bits of values whose NumPy kind is `kind`."""
    chunk_shape = chunks.choose_chunk_shape(words)
    boxes = chunks.boxes(words.shape, chunk_shape)
    model = fit_model(words, kind, boxes) if words.size >= _FEWEST_MODELLED_WORDS else None
    if model:
        coded, sizes_without = zip(
            *thread_map(lambda box: _encode_chunk(words, box, model), boxes), strict=True
        )
        payload = b"".join([numbers(*chunk_shape, True), write_model(model), *coded])
        if len(payload) < sum(sizes_without):
            return payload
    plain = b"".join([numbers(*chunk_shape, False), *thread_map(lambda box: _deflated(words[box]), boxes)])
    return min(plain, payload, key=len) if model else plain


def _read_chunk(reader: Reader, model: Model | None) -> tuple[int, list[memoryview]]:
    coding = reader.number("chunk coding", 0, Coding.RANKS if model else Coding.PLANES)
    has_lows = coding == Coding.RANKS and model and model.levels.low_bits
    return coding, [reader.blob() for _ in range(2 if has_lows else 1)]


def _decode_modelled(box: Box, blobs: list[memoryview], model: Model, version: int) -> np.ndarray:
    decode = decode_ranks
    if version == 1:
        from softvox.codec.predictive.version1.decode import decode_ranks as decode
    ranks = decode(blobs[0], chunks.shape_of(box), model.choices[box[:2]], model.context, model.layers)
    words = model.levels.words(ranks)
    if model.levels.low_bits:
        lows = unpack_planes(blobs[1], (words.size,), words.itemsize)
        is_background = ranks == model.context.background
        foreground = words.size - np.count_nonzero(is_background)
        words[~is_background] |= lows[:foreground]
        if lows[foreground:].any():
            words[is_background] |= lows[foreground:]
    return words


def parse(reader: Reader, grid: tuple[int, ...], itemsize: int, version: int) -> Callable[[np.ndarray], None]:
    """Check the payload's structure, and return the function that decodes it into a grid of words."""
    chunk_shape = tuple(reader.number("chunk size", 1, max(length, 1)) for length in grid)
    if canvas_cells(chunk_shape) > chunks.MAX_CANVAS_CELLS:
        raise damaged("its chunks are too large")
    if chunks.count_boxes(grid, chunk_shape) > min(len(reader.rest) // _LEAST_CHUNK_BYTES, chunks.MAX_CHUNKS):
        raise damaged("it claims more data than it holds")
    model = (
        read_model(reader, grid, itemsize, version) if reader.number("model flag", 0, min(*grid, 1)) else None
    )
    if model and version > 1 and ring_cells(chunk_shape, model.context.taps) > MAX_RING_CELLS:
        raise damaged("its chunks are too large")
    pieces = [(box, *_read_chunk(reader, model)) for box in chunks.boxes(grid, chunk_shape)]

    def decode_chunk(box: Box, coding: int, blobs: list[memoryview]) -> np.ndarray:
        shape = chunks.shape_of(box)
        if coding == Coding.WORDS:
            return unpack_planes(blobs[0], (*shape[:3], shape[3] * itemsize), 1).view(f"<u{itemsize}")
        if coding == Coding.PLANES:
            return unpack_planes(blobs[0], shape, itemsize)
        assert model is not None
        return _decode_modelled(box, blobs, model, version)

    def decode(words: np.ndarray) -> None:
        thread_map(lambda piece: np.copyto(words[piece[0]], decode_chunk(*piece)), pieces)

    return decode
