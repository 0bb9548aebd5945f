"""Numbering the values that occur, in order, so that every data type becomes small whole numbers.

Where there are too many values, as in most float data, only a word's high bits are numbered.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softvox.codec.container import Reader, planes

MAX_LEVELS = 32767
_MOST_SPLIT_LEVELS = 8192  # finer ranks than these would only spell out noise
_MOST_LOOKED_UP_BITS = 24
_PIECE = 1 << 20


@dataclass(frozen=True)
class Levels:
    table: np.ndarray  # the high bits of each rank's word
    low_bits: int

    @cached_property
    def _by_word(self) -> np.ndarray:
        return np.argsort(self.table).astype(np.int16)

    def ranks(self, words: np.ndarray) -> np.ndarray:
        high = words >> self.low_bits
        if (bits := 8 * words.itemsize - self.low_bits) > _MOST_LOOKED_UP_BITS:
            return self._by_word[np.searchsorted(self.table[self._by_word], high)]
        lookup = np.zeros(1 << bits, np.int16)
        lookup[self.table] = np.arange(len(self.table))
        return lookup[high]

    def lows(self, words: np.ndarray) -> np.ndarray:
        return words & ((1 << self.low_bits) - 1)

    def words(self, ranks: np.ndarray) -> np.ndarray:
        return (self.table << self.low_bits)[ranks]


def write_table(table: np.ndarray) -> bytes:
    return planes(np.diff(table, prepend=table.dtype.type(0)))


def read_table(reader: Reader, length: int, itemsize: int) -> np.ndarray:
    steps = reader.planes((length,), itemsize)
    return np.cumsum(steps, dtype=steps.dtype)


def _distinct(words: np.ndarray) -> np.ndarray:
    if words.itemsize <= 2:
        return np.flatnonzero(np.bincount(words)).astype(words.dtype.newbyteorder("="))
    return _without_repeats(np.sort(words))


def _without_repeats(ordered: np.ndarray) -> np.ndarray:
    return ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]


def find_levels(words: np.ndarray, kind: str) -> Levels:
    """`words` are the bits, as unsigned numbers, of values whose NumPy kind is `kind`."""
    flat = words.reshape(-1)
    most = min(MAX_LEVELS, 256 + flat.size // 8)  # a table as long as the data would save nothing
    table, low_bits = np.empty(0, words.dtype.newbyteorder("=")), 0
    for start in range(0, flat.size, _PIECE):
        found = _distinct(flat[start : start + _PIECE] >> low_bits)
        table = _without_repeats(np.sort(np.concatenate([table, found])))
        while len(table) > most:
            table, low_bits, most = _without_repeats(table >> 1), low_bits + 1, min(most, _MOST_SPLIT_LEVELS)
    if kind in "ifc":
        negative = table >> (8 * words.itemsize - 1 - low_bits) == 1
        # Two's complement rises with its bits; a negative float falls.
        table = np.concatenate([table[negative][:: 1 if kind == "i" else -1], table[~negative]])
    return Levels(table, low_bits)
