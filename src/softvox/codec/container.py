"""The .svx container: a checksummed header, and the fields of payloads. See docs/svx-format.md."""

import re
import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum
from math import prod

import numpy as np
from isal import isal_zlib

from softvox.deflate import deflate
from softvox.errors import InputError

MAGIC = b"\x89SVX\r\n\x1a\n"
VERSION = 2
MAX_CONTENT_BYTES = 1 << 35
MAX_EXTRA_BYTES = 1 << 28  # before the voxels, and again after them
MAX_AXES = 32
_MAX_INFLATION = 1032  # deflate cannot do better
_HEADER = struct.Struct("<8sHBBdQ32sI")
_CRC = struct.Struct("<I")
_DTYPE = re.compile(rb"\|[biu]1|[<>]([iuf][248]|f16|c8|c16|c32)")


class Method(IntEnum):
    PREDICTIVE = 0
    BLOCKS = 1


class Kind(IntEnum):
    ARRAY = 0
    NIFTI = 1
    PICTURE = 2


@dataclass(frozen=True)
class Header:
    method: Method
    kind: Kind
    max_error: float  # 0 if lossless, infinite if there is no bound
    digest: bytes  # SHA-256 of the decoded content
    version: int = VERSION


def damaged(reason: str) -> InputError:
    return InputError(f"expected an intact .svx file, but {reason}", "restore it from a backup")


def seal(header: Header, payload: bytes) -> bytes:
    fields = header.method, header.kind, header.max_error, len(payload), header.digest, zlib.crc32(payload)
    head = _HEADER.pack(MAGIC, header.version, *fields)
    return head + _CRC.pack(zlib.crc32(head)) + payload


def unseal(data: bytes) -> tuple[Header, "Reader"]:
    """Check everything that can be checked without decoding."""
    if data[: len(MAGIC)] != MAGIC:
        raise InputError(
            "expected a .svx file, but it does not start like one", "make one with softvox compress"
        )
    reader = Reader(data)
    head = reader.take(_HEADER.size)
    _, version, method, kind, max_error, size, digest, payload_crc = _HEADER.unpack(head)
    if reader.take(_CRC.size) != _CRC.pack(zlib.crc32(head)):
        raise damaged("its header fails its checksum")
    if not 1 <= version <= VERSION:
        raise InputError(f"expected .svx format version 1 to {VERSION}, got {version}", "upgrade softvox")
    if method > max(Method) or kind > max(Kind) or not max_error >= 0:
        raise damaged("its header makes no sense")
    if size != len(reader.rest):
        raise damaged(f"it has {len(reader.rest)} bytes after its header, which promises {size}")
    if zlib.crc32(reader.rest) != payload_crc:
        raise damaged("its data fails its checksum")
    return Header(Method(method), Kind(kind), max_error, digest, version), reader


def is_storable(dtype: np.dtype) -> bool:
    return _DTYPE.fullmatch(dtype.str.encode()) is not None


def numbers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def blob(data: bytes) -> bytes:
    return numbers(len(data)) + data


def planes(array: np.ndarray, *, is_noise: bool = False) -> bytes:
    """Whole numbers, deflated with the lowest byte of each first, then the next byte of each, and so on.

    In noise there is nothing for zlib's search to find, and ISA-L is fifteen times as fast.
    """
    flat = array.reshape(-1)
    parts = [(flat >> 8 * place).astype(np.uint8).data for place in range(array.itemsize)]
    return blob(deflate(parts, gzip=False) if is_noise else zlib.compress(b"".join(parts)))


def signed_planes(array: np.ndarray) -> bytes:
    """int16 as 0, -1, 1, -2 ... -> 0, 1, 2, 3 ..., which leaves the high bytes of small numbers at zero."""
    return planes(((array << 1) ^ (array >> 15)).view(np.uint16))


class Reader:
    """Reads fields in order. Each size is checked before anything of that size is allocated."""

    def __init__(self, data: bytes) -> None:
        self.rest = memoryview(data)

    def take(self, size: int) -> memoryview:
        if size > len(self.rest):
            raise damaged("it is cut short")
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def number(self, name: str, least: int, most: int) -> int:
        value = int.from_bytes(self.take(8), "little")
        if not least <= value <= most:
            raise damaged(f"its {name} is {value}, outside {least} to {most}")
        return value

    def blob(self) -> memoryview:
        return self.take(int.from_bytes(self.take(8), "little"))

    def planes(self, shape: tuple[int, ...], itemsize: int) -> np.ndarray:
        return unpack_planes(self.blob(), shape, itemsize)

    def signed_planes(self, shape: tuple[int, ...]) -> np.ndarray:
        folded = self.planes(shape, 2)
        return (folded >> 1).astype(np.int16) ^ -(folded & 1).astype(np.int16)

    def dtype(self) -> np.dtype:
        name = bytes(self.blob())
        if not _DTYPE.fullmatch(name):
            raise damaged("its data type is unknown")
        try:
            return np.dtype(name.decode())
        except TypeError:
            raise InputError(
                f"this machine has no data type {name.decode()}", "open the file on another"
            ) from None

    def finish(self) -> None:
        if self.rest:
            raise damaged("it has data left over")


def unpack_planes(deflated: memoryview, shape: tuple[int, ...], itemsize: int) -> np.ndarray:
    """The unsigned numbers that `planes` stored."""
    size, inflater = prod(shape) * itemsize, isal_zlib.decompressobj()
    if size > _MAX_INFLATION * len(deflated):
        raise damaged("it claims more data than it holds")
    try:
        data = inflater.decompress(deflated, size + 1)
    except isal_zlib.error:  # type: ignore[misc]
        raise damaged("a field does not inflate") from None
    if len(data) != size or not inflater.eof or inflater.unused_data:
        raise damaged("a field has the wrong size")
    *lower, highest = np.frombuffer(data, np.uint8).reshape(itemsize, -1)
    words = highest.astype(f"u{itemsize}")
    for plane in reversed(lower):
        words <<= 8
        words |= plane
    return words.reshape(shape)
