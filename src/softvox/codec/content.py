"""Whole .svx files: an array, with the bytes that stood before and after it, in and out of a container."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf, prod

import numpy as np
from threadpoolctl import threadpool_limits

from softvox.codec import container
from softvox.codec.blocks import autoencoder
from softvox.codec.blocks import payload as blocks
from softvox.codec.container import Header, Kind, Method, Reader, blob, damaged, numbers, planes
from softvox.codec.loss import Loss, measure_loss, round_within
from softvox.codec.predictive import payload as predictive
from softvox.errors import InputError


@dataclass(frozen=True)
class Content:
    """The bytes `before`, then those of `array` with its first axis fastest, then the bytes `after`."""

    array: np.ndarray
    kind: Kind = Kind.ARRAY
    before: bytes = b""
    after: bytes = b""
    max_error: float = 0.0  # how far its values may already be from those first compressed

    def parts(self) -> tuple[bytes | memoryview, ...]:
        return self.before, self.array.ravel(order="F").view(np.uint8).data, self.after

    @property
    def size(self) -> int:
        return len(self.before) + self.array.nbytes + len(self.after)

    @cached_property
    def digest(self) -> bytes:
        found = hashlib.sha256()
        for part in self.parts():
            found.update(part)
        return found.digest()


@dataclass(frozen=True)
class Compressed:
    data: bytes
    max_error: float
    loss: Loss | None  # None if nothing was changed


def _word_type(dtype: np.dtype) -> np.dtype:
    """The unsigned type in which values are coded. A complex or very wide value is several words."""
    return np.dtype(f"{dtype.str[0]}u{min(dtype.itemsize // (2 if dtype.kind == 'c' else 1), 8)}")


def as_grid(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`array` viewed as `dtype`, on (t, z, y, x). Axes of length 1 go; those past the fourth join t."""
    x, y, z, *rest = [length for length in array.shape if length != 1] + [1] * 3
    x *= array.itemsize // dtype.itemsize
    return array.ravel(order="F").view(dtype).reshape((prod(rest), z, y, x) if array.size else (0, 0, 0, 0))


def _layout(content: Content, grid: tuple[int, ...]) -> bytes:
    array = content.array
    extras = (
        numbers(len(extra)) + planes(np.frombuffer(extra, np.uint8))
        for extra in (content.before, content.after)
    )
    return b"".join([blob(array.dtype.str.encode()), numbers(array.ndim, *array.shape, *grid), *extras])


def _read_shape(reader: Reader, axes: int, itemsize: int) -> tuple[int, ...]:
    shape = tuple(reader.number("size", 0, container.MAX_CONTENT_BYTES) for _ in range(axes))
    if not _fits(shape, itemsize):
        raise damaged(f"it claims more than {container.MAX_CONTENT_BYTES >> 30} GiB")
    return shape


def _fits(shape: tuple[int, ...], itemsize: int) -> bool:
    return prod(max(length, 1) for length in shape) * itemsize <= container.MAX_CONTENT_BYTES


def _decode(method: Method, kind: Kind, reader: Reader, version: int = container.VERSION) -> Content:
    dtype = reader.dtype()
    word = _word_type(dtype)
    shape = _read_shape(reader, reader.number("number of axes", 0, container.MAX_AXES), dtype.itemsize)
    grid = _read_shape(reader, 4, word.itemsize)
    if prod(grid) * word.itemsize != prod(shape) * dtype.itemsize:
        raise damaged("its sizes disagree")
    before, after = (
        reader.planes((reader.number("header size", 0, container.MAX_EXTRA_BYTES),), 1).tobytes()
        for _ in range(2)
    )
    parse = blocks.parse if method == Method.BLOCKS else partial(predictive.parse, version=version)
    decode_into = parse(reader, grid, word.itemsize)
    reader.finish()
    try:
        words = np.empty(grid, word)
    except MemoryError:
        raise InputError(
            f"expected a file that fits in memory, but it claims {prod(shape) * dtype.itemsize:,} bytes",
            "open it on a larger machine",
        ) from None
    decode_into(words)
    return Content(words.reshape(-1).view(dtype).reshape(shape, order="F"), kind, before, after)


def decode_content(data: bytes) -> Content:
    header, reader = container.unseal(data)
    content = _decode(header.method, header.kind, reader, header.version)
    if content.digest != header.digest:
        raise damaged("what it decodes to fails its checksum")
    return replace(content, max_error=header.max_error)


def _check(content: Content) -> None:
    array = content.array
    if not container.is_storable(array.dtype):
        raise InputError(f"expected an array of numbers or booleans, got {array.dtype}")
    if array.ndim > container.MAX_AXES or not _fits(array.shape, array.itemsize):
        raise InputError(
            f"expected at most {container.MAX_AXES} axes and {container.MAX_CONTENT_BYTES >> 30} GiB, "
            f"got {array.dtype} of shape {array.shape}",
            "split it",
        )
    if max(len(content.before), len(content.after)) > container.MAX_EXTRA_BYTES:
        raise InputError(
            f"expected at most {container.MAX_EXTRA_BYTES >> 20} MiB before and after the voxels"
        )


def check_options(max_error: float = 0, block_ratio: int | None = None, trainer: str | None = None) -> None:
    if not 0 <= max_error < inf:
        raise InputError(f"expected a maximum error of 0 or more, got {max_error}", parameter="max_error")
    if block_ratio is None and trainer is not None:
        raise InputError(
            "a trainer is for the block mode", "give a block ratio of 4 or 8 as well", parameter="trainer"
        )
    if block_ratio is not None and max_error:
        raise InputError(
            "the block mode cannot bound the error",
            "give a maximum error or a block ratio, not both",
            parameter="max_error",
        )


def _failed_check(what: str) -> OSError:
    return OSError(f"the check after compressing failed: {what}. Keep the original, and report this")


def encode_predictive(content: Content, max_error: float) -> Compressed:
    stored = replace(content, array=round_within(content.array, max_error)) if max_error else content
    words = as_grid(stored.array, _word_type(stored.array.dtype))
    payload = _layout(stored, words.shape) + predictive.encode(words, stored.array.dtype.kind)
    loss = measure_loss(content.array, stored.array) if max_error else None
    if loss and not loss.largest_error <= max_error:
        raise _failed_check("a value is out of bounds")
    loss = loss if loss and loss.largest_error else None
    bound = content.max_error + (max_error if loss else 0)
    data = container.seal(Header(Method.PREDICTIVE, content.kind, bound, stored.digest), payload)
    try:
        decode_content(data)  # which compares with the digest of the input
    except InputError as error:
        raise _failed_check("the result does not decode to its input") from error
    return Compressed(data, bound, loss)


def encode_blocks(content: Content, network: np.ndarray) -> Compressed:
    values = as_grid(content.array, content.array.dtype)
    payload = _layout(content, values.shape) + blocks.encode(values, network)
    decoded = _decode(Method.BLOCKS, content.kind, Reader(payload))
    data = container.seal(Header(Method.BLOCKS, content.kind, inf, decoded.digest), payload)
    return Compressed(data, inf, measure_loss(content.array, decoded.array))


def encode_content(
    content: Content, max_error: float = 0, block_ratio: int | None = None, trainer: str | None = None
) -> Compressed:
    """Compress, and check the result by decoding it."""
    _check(content)
    check_options(max_error, block_ratio, trainer)
    if block_ratio is not None and not content.array.size:
        raise InputError(
            "expected at least one pixel for the block mode, got an empty array", parameter="block_ratio"
        )
    if not content.array.flags.f_contiguous:
        content = replace(content, array=np.asfortranarray(content.array))
    # The products are too small for BLAS's threads, whose number could also change their last bits.
    with threadpool_limits(1, "blas"):
        if block_ratio is None:
            return encode_predictive(content, float(max_error))
        sample = blocks.training_blocks(as_grid(content.array, content.array.dtype))
        return encode_blocks(
            content, autoencoder.train(sample, block_ratio, trainer or autoencoder.TRAINERS[0])
        )
