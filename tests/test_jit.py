from softvox.jit import kernel
from softvox.threads import thread_limit, thread_map


def test_kernel_runs_where_nothing_can_be_cached():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # with no source file, Numba finds no cache folder
    assert kernel()(namespace["double"])(21) == 42


def test_nested_maps_finish_in_order():
    with thread_limit(2):
        assert thread_map(lambda a: thread_map(lambda b: a * b, range(3)), range(4))[3] == [0, 3, 6]
