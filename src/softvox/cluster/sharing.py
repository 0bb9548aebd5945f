"""Sharing a pass of a millisecond or two among threads, where waking a thread is much of the cost."""

import os
from collections.abc import Callable, Iterator

from softvox.threads import _pool, thread_count


def share_out(work: Callable[[Iterator[slice]], None], count: int) -> None:
    """Call `work` on each thread with one common iterator over slices, which together cover range(count).

    The calling thread starts at once, and the slices shrink, so a late or slow thread just takes fewer.
    """
    threads = min(thread_count(), count)
    if threads == 1:
        return work(iter([slice(0, count)]))
    slices, start = [], 0
    while start < count:
        slices.append(slice(start, start + max(1, (count - start) // (threads + 1))))
        start = slices[-1].stop
    remaining, pool = iter(slices), _pool(thread_count(), os.getpid())
    others = [pool.submit(work, remaining) for _ in range(threads - 1)]
    try:
        work(remaining)
    finally:
        for other in others:
            if not other.cancel():
                other.result()
