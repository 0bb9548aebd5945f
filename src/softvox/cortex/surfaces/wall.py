"""Telling the cortex from the medial wall, where the white surface only closes the hemisphere."""

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.surfaces.guide import Guide
from softvox.cortex.surfaces.sampling import profiles
from softvox.jit import kernel
from softvox.space.mesh import Mesh, Neighbors, smooth, vertex_normals

_LEAST_PATCH = 100  # vertices, or about 1.2 cm²


@kernel(_nrt=False)
def _measure_patches(
    kinds: NDArray, starts: NDArray, indices: NDArray, found: NDArray, sizes: NDArray
) -> None:
    for first in range(len(kinds)):
        if sizes[first]:
            continue
        found[0], sizes[first], count, done = first, 1, 1, 0
        while done < count:
            for at in range(starts[found[done]], starts[found[done] + 1]):
                other = indices[at]
                if kinds[other] == kinds[first] and not sizes[other]:
                    found[count], sizes[other] = other, 1
                    count += 1
            done += 1
        for n in range(count):
            sizes[found[n]] = count


def _patch_sizes(kinds: NDArray, around: Neighbors) -> NDArray:
    """How many vertices of its own kind each is connected to."""
    found, sizes = np.zeros((2, len(kinds)), np.int32)
    _measure_patches(kinds, around.starts, around.indices, found, sizes)
    return sizes


def cortical_vertices(white: Mesh, around: Neighbors, guide: Guide) -> NDArray:
    """Those with cortex outside them, and neither hippocampus nor amygdala inside."""
    normals = vertex_normals(white)
    outside = profiles(guide.cortex, white.vertices, normals, [0.5, 1.5]).max(axis=0)
    inside = profiles(guide.limbic, white.vertices, normals, [-0.7])[0]
    is_cortex = smooth(outside * (1 - inside), around, 10, 1) > 0.4
    is_cortex &= _patch_sizes(is_cortex, around) >= _LEAST_PATCH
    return is_cortex | (_patch_sizes(is_cortex, around) < _LEAST_PATCH)
