"""Drawing each step's scans and summing their gradients, on the CPU's cores or on a CUDA card."""

import gc
import multiprocessing
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice, product
from typing import Any

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from softvox.threads import available_cores

Draw = Callable[[int, int], Any]  # from the numbers of a step and of a member of its batch, to a scan
Learn = Callable[[Any], tuple[tuple[Tensor, ...], Tensor]]  # from a scan, to its gradients and its tally
Steps = Generator[tuple[list[Tensor], list[Tensor]], None, None]  # each one's summed gradients and tallies

_SCANS_AHEAD = 6  # for each process; some scans take ten times as long as others
_draw: Draw  # in a drawing process


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    with threadpool_limits(1, "blas"):
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def _summed(lessons: Iterable[tuple[tuple[Tensor, ...], Tensor]]) -> tuple[list[Tensor], list[Tensor]]:
    gradients, tallies = zip(*lessons, strict=True)
    return [sum(parts[1:], parts[0]) for parts in zip(*gradients, strict=True)], list(tallies)


def on_cores(draw: Draw, learn: Learn, steps: range, batch: int) -> Steps:
    """A thread to a scan keeps the cores busier than all of them on each small layer in turn."""
    threads = min(available_cores(), batch)
    inner = max(available_cores() // threads, 1)
    with _torch_threads(inner), ThreadPoolExecutor(threads, "learn", torch.set_num_threads, (inner,)) as pool:

        def start(step: int) -> list[Future]:
            return [pool.submit(draw, step, member) for member in range(batch) if step in steps]

        scans = start(steps.start)
        for step in steps:
            lessons = [pool.submit(lambda scan: learn(scan.result()), scan) for scan in scans]
            scans = start(step + 1)
            yield _summed(lesson.result() for lesson in lessons)


def on_card(draw: Draw, learn: Learn, steps: range, batch: int) -> Steps:
    """The cores only draw, and the card learns from one scan after another."""
    with _torch_threads(1), closing(drawn_ahead(draw, steps, batch)) as scans:
        for _ in steps:
            yield _summed(map(learn, islice(scans, batch)))


def drawn_ahead(draw: Draw, steps: range, batch: int) -> Generator[Any, None, None]:
    """The scans in order. Threads would queue for the GIL; forked processes also share the heads."""
    count, waiting = max(available_cores() - 1, 1), deque[Future]()
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _begin_drawing, (draw,)) as pool:
        for step, member in product(steps, range(batch)):
            waiting.append(pool.submit(_draw_here, step, member))
            if len(waiting) > _SCANS_AHEAD * count:
                yield waiting.popleft().result()
        yield from (scan.result() for scan in waiting)


def _begin_drawing(draw: Draw) -> None:
    global _draw
    _draw = draw
    torch.set_num_threads(1)  # a fork has none of its parent's threads
    gc.freeze()  # and must not free what that holds on the card


def _draw_here(step: int, member: int) -> Any:
    return _draw(step, member)
