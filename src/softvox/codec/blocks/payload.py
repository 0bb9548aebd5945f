"""The block method's payload: the decoding network in fixed point, and a byte for each hidden value."""

from collections.abc import Callable
from itertools import product

import numpy as np

from softvox.codec.blocks.autoencoder import OUTPUT_GAIN, PIXELS, RATIOS, SIDE, hidden_values, split
from softvox.codec.container import Reader, damaged, numbers, planes, signed_planes
from softvox.codec.levels import read_table, write_table
from softvox.codec.predictive.logistic import STEP, logistic
from softvox.codec.predictive.range_coder import BITS, TOTAL
from softvox.errors import InputError
from softvox.jit import kernel

MAX_LEVELS = 4096
_BLOCKS_AT_ONCE = 1 << 16
_WEIGHT_BITS = 10
_SUM_BITS = 16
_POSITIONS = 256 / STEP  # the positions of `logistic` in an argument of 1.0


def value_range(values: np.ndarray) -> tuple[float, float]:
    """The values that stand for black and white."""
    if values.dtype == np.uint8:
        return 0.0, 255.0
    if values.dtype.kind not in "iuf":
        raise InputError(
            f"expected real numbers for the block mode, got {values.dtype}",
            "compress losslessly",
            parameter="block_ratio",
        )
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        raise InputError(
            "expected finite values for the block mode, got NaN or infinity",
            "compress losslessly",
            parameter="block_ratio",
        )
    return low, high


def _block_counts(grid: tuple[int, ...]) -> tuple[int, int, int]:
    return grid[0] * grid[1], -(-grid[2] // SIDE), -(-grid[3] // SIDE)


def _cut(values: np.ndarray, which: np.ndarray, low: float, high: float) -> np.ndarray:
    """The blocks numbered `which`, from -½ to ½. Past a slice's edge, its last pixel repeats."""
    slices = values.reshape(-1, *values.shape[2:])
    index, down, across = (
        part[:, None, None] for part in np.unravel_index(which, _block_counts(values.shape))
    )
    y = np.minimum(down * SIDE + np.arange(SIDE)[:, None], slices.shape[1] - 1)
    x = np.minimum(across * SIDE + np.arange(SIDE), slices.shape[2] - 1)
    scaled = (slices[index, y, x].astype(np.float64) - low) / (high - low or 1)
    return (scaled - 0.5).astype(np.float32).reshape(-1, PIXELS)


def training_blocks(values: np.ndarray) -> np.ndarray:
    """A bounded sample of the blocks of a (t, z, y, x) grid."""
    count = int(np.prod(_block_counts(values.shape)))
    which = np.random.default_rng(0).choice(count, min(count, _BLOCKS_AT_ONCE), replace=False)
    return _cut(values, which, *value_range(values))


def _gray_levels(dtype: np.dtype, low: float, high: float) -> np.ndarray:
    """The words of evenly spaced values from `low` to `high`."""
    native = dtype.newbyteorder("=")
    if dtype.kind == "f":
        if dtype.itemsize > 8:
            raise InputError(
                f"expected at most 64 bits for the block mode, got {dtype}",
                "compress losslessly",
                parameter="block_ratio",
            )
        grays = np.linspace(low, high, MAX_LEVELS).astype(native)
    else:  # in Python's integers, since a float's rounding can pass the end of a 64-bit type
        first, last = (min(int(end), np.iinfo(native).max) for end in (low, high))
        steps = max(min(last - first, MAX_LEVELS - 1), 1)
        grays = np.array(
            [first + ((last - first) * i + steps // 2) // steps for i in range(steps + 1)], native
        )
    return grays.view(f"u{dtype.itemsize}")


def _fixed(values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(-32767, 32767).astype(np.int16)


def encode(values: np.ndarray, network: np.ndarray) -> bytes:
    """`values` is a (t, z, y, x) grid, and `network` comes from `block_network.train`."""
    low, high = value_range(values)
    count = int(np.prod(_block_counts(values.shape)))
    batches = np.array_split(np.arange(count), -(-count // _BLOCKS_AT_ONCE))
    hidden = np.concatenate([hidden_values(network, _cut(values, which, low, high)) for which in batches])
    hidden *= _POSITIONS * (1 << (_SUM_BITS - _WEIGHT_BITS))

    # Each unit's 256 codes span the values that it takes.
    offsets = _fixed(np.floor(hidden.min(axis=0) / 256))
    hidden -= 256.0 * offsets
    gains = _fixed(np.ceil(hidden.max(axis=0) / 255).clip(min=1))
    codes = np.rint(hidden / gains).clip(0, 255).astype(np.uint8)

    weights, _, output_biases = split(network)
    grays = _gray_levels(values.dtype, low, high)
    fixed = offsets, gains, _fixed(weights * (1 << _WEIGHT_BITS)), _fixed(output_biases * _POSITIONS)
    fields = (
        numbers(len(grays), len(weights)),
        write_table(grays),
        *map(signed_planes, fixed),
        planes(codes.T),
    )
    return b"".join(fields)


@kernel()
def _levels(hidden: np.ndarray, weights: np.ndarray, biases: np.ndarray, top: int) -> np.ndarray:
    """The gray level, 0 to `top`, of each pixel of each block."""
    levels = np.empty((len(hidden), PIXELS), np.int16)
    for block in range(len(hidden)):
        for pixel in range(PIXELS):
            total = 0
            for unit in range(len(weights)):
                total += hidden[block, unit] * weights[unit, pixel]
            gray = OUTPUT_GAIN * (logistic((total >> _SUM_BITS) + biases[pixel]) - TOTAL // 2) + TOTAL // 2
            levels[block, pixel] = min(max((gray * top + TOTAL // 2) >> BITS, 0), top)
    return levels


def parse(reader: Reader, grid: tuple[int, ...], itemsize: int) -> Callable[[np.ndarray], None]:
    """Check the payload's structure, and return the function that decodes it into a grid of words."""
    level_count = reader.number("number of levels", 1, MAX_LEVELS)
    units = reader.number("number of hidden units", 1, PIXELS)
    if units not in [PIXELS // ratio for ratio in RATIOS] or 0 in grid:
        raise damaged("its blocks make no sense")
    grays = read_table(reader, level_count, itemsize)
    offsets, gains = (reader.signed_planes((units,)).astype(np.int64) for _ in range(2))
    weights, biases = reader.signed_planes((units, PIXELS)), reader.signed_planes((PIXELS,))
    slices, down, across = _block_counts(grid)
    codes = reader.planes((units, slices, down, across), 1)

    def decode(words: np.ndarray) -> None:
        target = words.reshape(slices, *grid[2:])
        # Whole slices at a time where they are small, and bands of one where they are large.
        band, stack = max(_BLOCKS_AT_ONCE // across, 1), max(_BLOCKS_AT_ONCE // (down * across), 1)
        for first, top in product(range(0, slices, stack), range(0, down, band)):
            part = codes[:, first : first + stack, top : top + band]
            hidden = 256 * offsets + gains * np.ascontiguousarray(part.reshape(units, -1).T)
            levels = _levels(hidden, weights, biases, level_count - 1).reshape(*part.shape[1:], SIDE, SIDE)
            pixels = levels.swapaxes(2, 3).reshape(len(levels), -1, across * SIDE)
            into = target[first : first + stack, top * SIDE : (top + band) * SIDE]
            into[...] = grays[pixels[:, : into.shape[1], : into.shape[2]]]

    return decode
