import gzip
import zlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from study_datasets import small_phantom

from softvox.deflate import deflate
from softvox.io.nifti import Grid


@given(st.lists(st.binary(max_size=40), max_size=4))
def test_both_wrappers_hold_the_joined_parts(parts):
    assert gzip.decompress(deflate(parts)) == zlib.decompress(deflate(parts, gzip=False)) == b"".join(parts)


def test_the_bytes_do_not_depend_on_where_the_compressor_lies_in_memory():
    phantom, spacers, streams = small_phantom(), [], set()
    grid, slabs = Grid.of(phantom.image()), np.array_split(phantom.labels.astype(np.uint8), 10, axis=2)
    for _ in range(5000):
        spacers.append(np.empty(70_000, np.uint8))  # never touched, so it costs only addresses
        streams.add(grid.encode_slabs(np.uint8, slabs))
    assert len(streams) == 1
