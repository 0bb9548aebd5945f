"""A range coder with 24-bit probabilities. It runs inside Numba loops, where a symbol's odds are made.

A coder is a byte buffer and an int64 state. The state's first entry is the low end of the interval when
encoding, and the distance from that end to the coded number when decoding. Coders can share one buffer.
"""

import numpy as np

from softvox.codec.predictive.context import inner
from softvox.codec.predictive.lanes import leading_zeros

BITS = 24
TOTAL = 1 << BITS
REGISTER_BYTES = 6
_TOP = 1 << 8 * REGISTER_BYTES
_BOTTOM = _TOP >> 8
_LOW, _RANGE, _POSITION, _END = range(4)
SPARE_BYTES = 4  # that a decoder may look at, past its end
BROKEN = -1
_SLOWEST_RATE = 4096


def encoder_state(start: int) -> list[int]:
    return [0, _TOP, start, 0]


def finish(state: np.ndarray, stream: np.ndarray, start: int) -> bytes:
    return stream[start : state[_POSITION]].tobytes() + int(state[_LOW]).to_bytes(REGISTER_BYTES, "big")


def decoder_state(stream: np.ndarray, start: int, end: int) -> list[int]:
    code = int.from_bytes(stream[start : start + REGISTER_BYTES].tobytes(), "big")
    return [code, _TOP, min(start + REGISTER_BYTES, end + 1), end]


def are_used_up(states: np.ndarray) -> bool:
    return bool(np.all(states[..., _POSITION] == states[..., _END]))


@inner
def put(state: np.ndarray, stream: np.ndarray, start: int, end: int) -> None:
    """Encode the symbol that owns [start, end) of [0, TOTAL). Writes at most three bytes."""
    unit, position = state[_RANGE] >> BITS, state[_POSITION]
    low, width = state[_LOW] + unit * start, unit * (end - start)
    if low >= _TOP:
        low -= _TOP
        carry = position - 1
        while stream[carry] == 255:
            stream[carry] = 0
            carry -= 1
        stream[carry] += 1
    while width < _BOTTOM:
        stream[position] = low // _BOTTOM
        low, width, position = (low % _BOTTOM) << 8, width << 8, position + 1
    state[_LOW], state[_RANGE], state[_POSITION] = low, width, position


@inner
def peek(state: np.ndarray) -> np.int64:
    """A number that the next symbol owns."""
    return np.int64(np.uint64(state[_LOW]) // np.uint64(state[_RANGE] >> BITS))


@inner
def is_below(state: np.ndarray, bound: int) -> bool:
    """`peek(state) < bound`, with no division."""
    return state[_LOW] < (state[_RANGE] >> BITS) * bound


@inner
def take(state: np.ndarray, stream: np.ndarray, start: int, end: int) -> bool:
    """Step past the symbol that owns [start, end). False if no encoder could have written this stream."""
    unit, position = state[_RANGE] >> BITS, state[_POSITION]
    code, width = state[_LOW] - unit * start, unit * (end - start)
    if not 0 <= code < width:
        return False
    # How many bytes come in is a coin toss, so a branch on it would be slow.
    bits, at = max(leading_zeros(width) - (64 - 8 * REGISTER_BYTES), 0) & 24, np.uint64(position)
    ahead = (
        np.int64(stream[at]) << 16
        | np.int64(stream[at + np.uint64(1)]) << 8
        | np.int64(stream[at + np.uint64(2)])
    )
    state[_LOW], state[_RANGE], state[_POSITION] = (
        code << bits | ahead >> (24 - bits),
        width << bits,
        position + bits // 8,
    )
    return state[_POSITION] <= state[_END]


@inner
def code_flag(coder: tuple, flags: np.ndarray, which: int, value: bool) -> int:
    """Encode `value`, or decode one, and return it. `flags[which]` holds the counts of 0 and of 1."""
    decoding, state, stream = coder
    zeros, ones = flags[which, 0], flags[which, 1]
    split = TOTAL // 256 * (2 * zeros + 1) // (2 * (zeros + ones) + 2) * 256 + 128
    if decoding:
        value = not is_below(state, split)
    start, end = (split, TOTAL) if value else (0, split)
    if not decoding:
        put(state, stream, start, end)
    elif not take(state, stream, start, end):
        return BROKEN
    zeros, ones = zeros + (not value), ones + value
    halve = zeros + ones >= _SLOWEST_RATE
    flags[which, 0], flags[which, 1] = zeros >> halve, ones >> halve
    return int(value)
