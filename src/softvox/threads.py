"""Running GIL-free work on threads."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import count as numbers
from typing import Any, TypeVar

from softvox.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_SLAB = 8  # planes
_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_lane: ContextVar[int] = ContextVar("lane", default=0)


def available_cores() -> int:
    """The cores that this process may use, which on a cluster is fewer than the node has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    return _limit.get() or available_cores()


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    """Use `threads` threads inside the block; None leaves the count as it is.

    Parameters
    ----------
    threads : 1 or more, or None.

    Examples
    --------
    >>> import softvox
    >>> with thread_limit(1):
    ...     result = softvox.segment_tissue("T1w.nii.gz")
    """
    if threads is not None and threads < 1:
        raise InputError(f"expected 1 or more threads, got {threads}", parameter="threads")
    token = _limit.set(threads or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


@cache
def _pool(threads: int, process: int, lane: int) -> ThreadPoolExecutor:
    # Keyed by process because a forked child inherits the pool without its threads.
    # Its workers have a limit of one, so that nested maps run inline and cannot deadlock.
    return ThreadPoolExecutor(threads, "softvox", initializer=_limit.set, initargs=(1,))


def _on_threads(work: Callable[[], None], count: int, threads: int) -> None:
    """Waking a thread is much of a short pass, so the caller starts at once, and waits only for the busy."""
    others = [_pool(threads, os.getpid(), _lane.get()).submit(work) for _ in range(count - 1)]
    try:
        work()
    finally:
        for other in others:
            if not other.cancel():
                other.result()


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map` on the thread pool, with the results in order."""
    items, threads = list(items), thread_count()
    if threads == 1 or len(items) < 2:
        return [function(item) for item in items]
    waiting, results, errors = iter(enumerate(items)), dict[int, Result](), dict[int, BaseException]()

    def work() -> None:
        for index, item in waiting:
            try:
                results[index] = function(item)
            except BaseException as error:  # also Ctrl-C, which must stop the other threads
                errors[index] = error
            if errors:
                return

    with thread_limit(1):
        _on_threads(work, min(threads, len(items)), threads)
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


def share_out(work: Callable[[Iterator[slice]], None], count: int) -> None:
    """Call `work` on each thread with one common iterator over slices, which together cover range(count).

    The slices shrink, so a late or slow thread just takes fewer.
    """
    threads = min(thread_count(), count)
    if threads == 1:
        return work(iter([slice(0, count)]))
    slices, start = [], 0
    while start < count:
        slices.append(slice(start, start + max(1, (count - start) // (threads + 1))))
        start = slices[-1].stop
    _on_threads(partial(work, iter(slices)), threads, thread_count())


def by_slabs(function: Callable[..., object], *arrays: Any) -> None:
    """Call `function` on matching pieces of the arrays' first axis, which it changes in place."""
    pieces = [slice(start, start + _SLAB) for start in range(0, len(arrays[0]), _SLAB)]
    thread_map(lambda piece: function(*(array[piece] for array in arrays)), pieces)


def map_in_lanes(function: Callable[[Item], Result], items: Sequence[Item], most: int) -> Iterator[Result]:
    """`map` for long tasks, of which at `most` so many run at once, each on its share of the threads."""
    threads, names = thread_count(), numbers(1)
    lanes = max(min(threads, most, len(items)), 1)

    def enter() -> None:
        _limit.set(threads // lanes)
        _lane.set(next(names))

    def results() -> Iterator[Result]:
        with ThreadPoolExecutor(lanes, initializer=enter) as pool:
            yield from pool.map(function, items)

    return results()


def side_by_side(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    """Run two steps at once, each still free to use the pool."""
    if thread_count() == 1:
        return first(), second()
    with ThreadPoolExecutor(1) as beside:
        pending = beside.submit(copy_context().run, second)
        return first(), pending.result()
