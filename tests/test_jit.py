import numba
import numpy as np
import pytest

from softvox.jit import kernel
from softvox.jit.compiler import argument_types
from softvox.jit.signature import in_words, kind_of
from softvox.space.mesh import Neighbors
from softvox.threads import thread_limit, thread_map


def test_kernel_runs_where_nothing_can_be_cached():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # with no source file, Numba finds no cache folder
    assert kernel()(namespace["double"])(21) == 42


def test_arguments_get_the_types_that_numba_gives_them():
    cube = np.zeros((3, 3, 3), np.float32)
    arrays = cube, cube.T, cube[:, ::2], cube[0, 0], np.broadcast_to(np.int16(1), 3), cube > 0, np.zeros(())
    scalars = 1, 1.0, True, np.float32(1), np.uint8(1), np.True_, None
    values = (*arrays, *scalars, (1, 2), (1, 2.0), (), Neighbors(*[cube] * len(Neighbors._fields)))
    found = argument_types(", ".join(in_words(kind_of(value)) for value in values))
    assert found == tuple(map(numba.typeof, values))
    for value in (cube.astype(">f4"), np.ma.masked_array(cube), [1], "text"):
        with pytest.raises(ValueError, match="cannot take"):
            in_words(kind_of(value))


@kernel()
def _ramp(count):
    if count < 0:
        raise ValueError("a negative count")
    return np.arange(count) ** 0.5


def test_a_loaded_kernel_can_allocate_and_raise():
    np.testing.assert_allclose(_ramp(3), np.sqrt([0, 1, 2]))
    with pytest.raises(ValueError, match="a negative count"):
        _ramp(-1)


def test_nested_maps_finish_in_order():
    with thread_limit(2):
        assert thread_map(lambda a: thread_map(lambda b: a * b, range(3)), range(4))[3] == [0, 3, 6]
