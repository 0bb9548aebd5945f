"""A mask's connected parts. SciPy finds the same, but its import would be a tenth of a segmentation."""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel


@kernel(_nrt=False)
def _join(starts: NDArray, ends: NDArray, offsets: NDArray, slack: int, parts: NDArray) -> int:
    """Union and find, over runs in order. `parts` begins as each run's own index, and ends as its number."""
    for n in range(len(offsets)):
        first = 0
        for run in range(len(starts)):
            while ends[first] + offsets[n] + slack <= starts[run]:
                first += 1
            other = first
            while starts[other] + offsets[n] < ends[run] + slack and other < run:
                a, b = run, other
                while parts[a] != a or parts[b] != b:
                    parts[a], parts[b] = parts[parts[a]], parts[parts[b]]
                    a, b = parts[a], parts[b]
                parts[max(a, b)] = min(a, b)
                other += 1
    count = 0
    for run in range(len(parts)):
        count += parts[run] == run
        parts[run] = count if parts[run] == run else parts[parts[run]]
    return count


class Parts:
    """Numbered from 1 in the order of their first voxels. Voxels join by faces, or by `corners` too."""

    def __init__(self, mask: NDArray, *, corners: bool = False) -> None:
        self._shape = mask.shape
        self._padded = np.pad(mask.reshape(*(1,) * (3 - mask.ndim), *mask.shape), ((0, 0), (0, 1), (0, 1)))
        plane, line = self._padded[0].size, self._padded.shape[2]
        self._edges = np.flatnonzero(np.diff(self._padded.ravel(), prepend=False))
        starts, ends = self._edges.reshape(-1, 2).T.copy()
        offsets = [line, plane, plane - line, plane + line][: 4 if corners else 2]
        self._of_runs = np.arange(len(starts))
        self.count = _join(starts, ends, np.array(offsets), int(corners), self._of_runs)
        self.sizes = np.bincount(self._of_runs, ends - starts, self.count + 1)  # by number; 0 has none

    def image(self, values: NDArray) -> NDArray:
        """Each voxel's value by its part's number."""
        of_spans = np.full(len(self._edges) + 1, values[0])
        of_spans[1::2] = values[self._of_runs]
        flat = np.repeat(of_spans, np.diff(self._edges, prepend=0, append=self._padded.size))
        return np.ascontiguousarray(flat.reshape(self._padded.shape)[:, :-1, :-1]).reshape(self._shape)

    def numbers(self) -> NDArray:
        return self.image(np.arange(self.count + 1, dtype=np.int32))
