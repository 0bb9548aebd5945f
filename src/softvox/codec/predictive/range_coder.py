"""A range coder with 24-bit probabilities. It runs inside Numba loops, where a symbol's odds are made.

A coder is a byte buffer and an int64 state. The state's first entry is the low end of the interval when
encoding, and the distance from that end to the coded number when decoding.
"""

import numpy as np

from softvox.codec.predictive.context import inner

BITS = 24
TOTAL = 1 << BITS
REGISTER_BYTES = 6
_TOP = 1 << 8 * REGISTER_BYTES
_BOTTOM = _TOP >> 8
_LOW, _RANGE, POSITION = range(3)


def encoder_state() -> np.ndarray:
    return np.array([0, _TOP, 0], np.int64)


def finish(state: np.ndarray, stream: np.ndarray) -> bytes:
    return stream[: state[POSITION]].tobytes() + int(state[_LOW]).to_bytes(REGISTER_BYTES, "big")


def decoder_state(stream: np.ndarray) -> np.ndarray:
    return np.array(
        [int.from_bytes(stream[:REGISTER_BYTES].tobytes(), "big"), _TOP, REGISTER_BYTES], np.int64
    )


@inner
def put(state: np.ndarray, stream: np.ndarray, start: int, end: int) -> None:
    """Encode the symbol that owns [start, end) of [0, TOTAL). Writes at most three bytes."""
    unit, position = state[_RANGE] >> BITS, state[POSITION]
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
    state[_LOW], state[_RANGE], state[POSITION] = low, width, position


@inner
def peek(state: np.ndarray) -> int:
    """A number that the next symbol owns."""
    return state[_LOW] // (state[_RANGE] >> BITS)


@inner
def is_below(state: np.ndarray, bound: int) -> bool:
    """`peek(state) < bound`, with no division."""
    return state[_LOW] < (state[_RANGE] >> BITS) * bound


@inner
def take(state: np.ndarray, stream: np.ndarray, start: int, end: int) -> bool:
    """Step past the symbol that owns [start, end). False if no encoder could have written this stream."""
    unit, position = state[_RANGE] >> BITS, state[POSITION]
    code, width = state[_LOW] - unit * start, unit * (end - start)
    if not 0 <= code < width:
        return False
    while width < _BOTTOM:
        if position >= len(stream):
            return False
        code, width, position = (code << 8) | stream[position], width << 8, position + 1
    state[_LOW], state[_RANGE], state[POSITION] = code, width, position
    return True
