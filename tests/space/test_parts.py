import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from softvox.space.parts import Parts


@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=3), st.floats(0, 1), st.booleans(), st.integers(0, 99)
)
def test_parts_are_scipys(shape, density, corners, seed):
    mask = density > np.random.default_rng(seed).random(shape).T
    expected, count = ndimage.label(mask, np.ones((3,) * mask.ndim) if corners else None)
    parts = Parts(mask, corners=corners)
    assert parts.count == count and np.array_equal(parts.numbers(), expected)
    assert np.array_equal(parts.sizes[1:], np.bincount(expected.ravel())[1:])
