"""The predictive method's payload: a model, and then each chunk, coded by the model or else deflated."""

from collections.abc import Callable

import numpy as np
from isal import isal_zlib

from softvox.codec import chunks
from softvox.codec.chunks import Box
from softvox.codec.container import Reader, blob, damaged, numbers, planes, unpack_planes
from softvox.codec.context import canvas_cells, ranks_of
from softvox.codec.model import Model, fit_model, read_model, write_model
from softvox.codec.rank_coder import decode_ranks, encode_ranks
from softvox.threads import thread_map

_FEWEST_MODELLED_WORDS = 1024
_LEAST_CHUNK_BYTES = 16


def _deflated(words: np.ndarray) -> bytes:
    return blob(b"") + planes(words)


def _encode_chunk(words: np.ndarray, box: Box, model: Model) -> tuple[bytes, int]:
    """The chunk's bytes, and about how many it would take without the model."""
    words, levels = np.ascontiguousarray(words[box]), model.levels
    ranks = encode_ranks(model.chunk(box, levels.ranks(words)), model.context, model.layers)
    coded = blob(ranks) + (planes(levels.lows(words)) if levels.low_bits else blob(b""))
    # zlib is slow on what it cannot shrink, so a quick compressor says first whether it stands a chance.
    estimate = len(isal_zlib.compress(words.data, 1))
    if estimate > len(coded) * (8 if estimate < words.nbytes / 30 else 1.2):
        return coded, estimate
    deflated = _deflated(words)
    return min(coded, deflated, key=len), len(deflated)


def encode(words: np.ndarray, kind: str) -> bytes:
    """`words` is a (t, z, y, x) grid of the bits of values whose NumPy kind is `kind`."""
    chunk_shape = chunks.choose_chunk_shape(words.shape)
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


def parse(reader: Reader, grid: tuple[int, ...], itemsize: int) -> Callable[[np.ndarray], None]:
    """Check the payload's structure, and return the function that decodes it into a grid of words."""
    chunk_shape = tuple(reader.number("chunk size", 1, max(length, 1)) for length in grid)
    if canvas_cells(chunk_shape) > chunks.MAX_CANVAS_CELLS:
        raise damaged("its chunks are too large")
    if chunks.count_boxes(grid, chunk_shape) > min(len(reader.rest) // _LEAST_CHUNK_BYTES, chunks.MAX_CHUNKS):
        raise damaged("it claims more data than it holds")
    model = read_model(reader, grid, itemsize) if reader.number("model flag", 0, min(*grid, 1)) else None
    pieces = [(box, reader.blob(), reader.blob()) for box in chunks.boxes(grid, chunk_shape)]

    def decode_chunk(box: Box, coded: memoryview, deflated: memoryview) -> np.ndarray:
        if not coded:
            return unpack_planes(deflated, chunks.shape_of(box), itemsize)
        if model is None or bool(deflated) != bool(model.levels.low_bits):
            raise damaged("a chunk does not match the model")
        chunk = model.chunk(box, model.context.background)
        decode_ranks(coded, chunk, model.context, model.layers)
        words = model.levels.words(ranks_of(chunk))
        return words | unpack_planes(deflated, words.shape, itemsize) if deflated else words

    def decode(words: np.ndarray) -> None:
        thread_map(lambda piece: np.copyto(words[piece[0]], decode_chunk(*piece)), pieces)

    return decode
