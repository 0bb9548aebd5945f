"""Crossover and mutation of chromosomes that are bit strings."""

import numpy as np

from softvox.errors import InputError
from softvox.optimize.box import Box, whole_number


class BitStrings:
    """A point as `bits` bits a coordinate, in Gray code, so that a neighboring value is one flip away."""

    def __init__(self, box: Box, bits: int) -> None:
        if whole_number("bits", bits, 2) > 52:
            raise InputError(
                f"expected at most 52 bits, which is all that a float holds, got {bits}", parameter="bits"
            )
        self.box, self.bits, self.top = box, int(bits), 2 ** int(bits) - 1

    def encode(self, points: np.ndarray) -> np.ndarray:
        levels = np.rint(self.box.to_unit(points) * self.top).astype(np.int64)
        return levels ^ (levels >> 1)

    def decode(self, genes: np.ndarray) -> np.ndarray:
        for shift in (1, 2, 4, 8, 16, 32):
            genes = genes ^ (genes >> shift)
        return self.box.from_unit(genes / self.top)

    def __call__(
        self,
        mothers: np.ndarray,
        fathers: np.ndarray,
        crossed: np.ndarray,
        mutated: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        genes = self.encode(mothers)
        count, variables = genes.shape

        # Two-point crossover: the bits between two cuts of the whole string come from the father.
        cuts = rng.integers(variables * self.bits + 1, size=(2, count, 1))
        tails = self.top >> np.clip(cuts - self.bits * np.arange(variables), 0, self.bits)
        genes ^= (genes ^ self.encode(fathers)) & (tails[0] ^ tails[1]) * crossed[:, None]

        # Most mutations flip one or two bits; the longer ones leave optima that no single flip does.
        children = np.repeat(np.arange(count), rng.geometric(0.4, count) * mutated)
        variable, bit = np.divmod(rng.integers(variables * self.bits, size=len(children)), self.bits)
        np.bitwise_xor.at(genes, (children, variable), 1 << bit)
        return self.decode(genes)
