"""One linear layer in 16-bit integers. Convolutions of every kind differ only in which rows they read."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.jit import deferred, kernel
from softvox.simd import REGISTER_BYTES
from softvox.threads import thread_map

BLOCK = 16  # output channels that lie together in the weights
TILE_CELLS = 8 if REGISTER_BYTES == 64 else 4
WIDEST = 2 if REGISTER_BYTES == 64 else 1  # blocks at a time; more would spill out of the registers
_CHUNK = 256  # cells whose inputs stay in cache while the blocks of weights pass by
_TASK_PRODUCTS = 1 << 28  # about a millisecond of work
run_tile = deferred("softvox.anatomy.engine.tile:run_tile")


@dataclass(frozen=True, eq=False)
class Layer:
    weights: NDArray  # int16: (blocks, pairs of inputs, BLOCK outputs, 2)
    gain: NDArray  # from each output's sum to its integer
    bias: NDArray
    carry: float  # from the stream's earlier integers to this layer's
    unit: float  # the output's integer for 1.0

    @property
    def width(self) -> int:
        return len(self.gain)

    def terms(self, rectify: bool) -> tuple[np.float32, np.float32]:
        """How much of what an output held is kept, and the least result."""
        return np.float32(self.carry), np.float32(0 if rectify else -32767)

    def part(self, index: int, count: int) -> "Layer":
        """The layer that gives only one of `count` equal groups of the outputs."""
        gain, bias = (each.reshape(count, -1)[index] for each in (self.gain, self.bias))
        weights = self.weights.reshape(count, -1, *self.weights.shape[1:])[index]
        return Layer(weights, gain, bias, self.carry, self.unit)


def blank(rows: int, width: int) -> NDArray:
    """Zeroed rows that start on a cache line, and a spare last one for a tile's unused cells to write to."""
    memory = np.zeros((rows + 1) * width + 32, np.int16)
    start = -memory.ctypes.data % 64 // 2
    return memory[start : start + (rows + 1) * width].reshape(-1, width)


@kernel(_nrt=False)
def _run(arrays: tuple, terms: tuple, start: int, stop: int) -> None:
    blocks = len(arrays[3])
    for chunk in range(start, stop, _CHUNK):
        cells = range(chunk, min(chunk + _CHUNK, stop), TILE_CELLS)
        for block in range(0, blocks - WIDEST + 1, WIDEST):
            for cell in cells:
                run_tile(arrays, terms, cell, block, WIDEST)
        if blocks % WIDEST:
            for cell in cells:
                run_tile(arrays, terms, cell, blocks - 1, 1)


def apply(
    layer: Layer,
    source: NDArray,
    rows: NDArray,
    output: NDArray,
    targets: NDArray,
    reach: NDArray | tuple[int, ...] = (0,),
    *,
    rectify: bool = False,
) -> None:
    """Row `targets[i]` of `output`, which comes from `blank`, is made from the source's `rows[i] + reach`.

    A layer with a `carry` adds to what is there.
    """
    width = source.shape[1]
    taps = (np.array(reach, np.int64)[:, None] * width + np.arange(0, width, 2)).ravel()
    if len(taps) != layer.weights.shape[1] or output.shape[1] != layer.width:
        raise ValueError("the layer does not fit these arrays")
    if spare := -len(rows) % TILE_CELLS:
        rows = np.concatenate([rows, np.full(spare, rows[0])])
        targets = np.concatenate([targets, np.full(spare, len(output) - 1)])
    arrays = source, rows, taps, layer.weights, layer.gain, layer.bias, targets, output
    step, terms = _CHUNK * max(_TASK_PRODUCTS // (_CHUNK * layer.weights.size), 1), layer.terms(rectify)
    thread_map(
        lambda start: _run(arrays, terms, start, min(start + step, len(rows))), range(0, len(rows), step)
    )


def on_rows(layer: Layer, source: NDArray, *, rectify: bool = False) -> NDArray:
    """The layer applied to each row by itself."""
    rows, output = np.arange(len(source)), blank(len(source), layer.width)
    apply(layer, source, rows, output, rows, rectify=rectify)
    return output[:-1]
