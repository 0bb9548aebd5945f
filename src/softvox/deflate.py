"""Quick gzip and zlib streams, with the same bytes for the same content."""

from collections.abc import Iterable, Iterator

from isal import isal_zlib

_OPENING = 8


def deflate_pieces(parts: Iterable[bytes | memoryview], *, gzip: bool = True) -> Iterator[bytes]:
    """The stream of the joined `parts`, which hold bytes, with no name or time in it."""
    stream, is_open = isal_zlib.compressobj(1, wbits=31 if gzip else 15), False
    for part in (memoryview(part) for part in parts):
        if part and not is_open:
            # If ISA-L's main loop starts a stream, it hashes its own address in place of the third position,
            # so the matches that it finds vary between runs. A few flushed bytes never enter that loop.
            yield stream.compress(part[:_OPENING]) + stream.flush(isal_zlib.Z_SYNC_FLUSH)
            part, is_open = part[_OPENING:], True
        yield stream.compress(part)
    yield stream.flush()


def deflate(parts: Iterable[bytes | memoryview], *, gzip: bool = True) -> bytes:
    return b"".join(deflate_pieces(parts, gzip=gzip))
