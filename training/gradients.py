"""Drawing each step's scans and summing their gradients, on the CPU's cores or on a CUDA card."""

import gc
import multiprocessing
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice, product
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from softvox.threads import available_cores
from training.losses import sent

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
            gradients, tallies = zip(*(lesson.result() for lesson in lessons), strict=True)
            yield [sum(parts[1:], parts[0]) for parts in zip(*gradients, strict=True)], list(tallies)


def on_card(draw: Draw, learn: Learn, steps: range, batch: int) -> Steps:
    """The cores only draw, and the card learns from one scan after another."""
    replay = _Replay(learn)
    with _torch_threads(1), closing(drawn_ahead(draw, steps, batch)) as scans:
        for _ in steps:
            tallies = [replay.add(scan) for scan in islice(scans, batch)]
            yield replay.sums, tallies
            for each in replay.sums:
                each.zero_()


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


class _Replay:
    """Runs `learn` as a CUDA graph for each form of scan. Its kernels are quicker to run than to launch."""

    def __init__(self, learn: Learn) -> None:
        self.learn, self.memory, self.stream = learn, torch.cuda.graph_pool_handle(), torch.cuda.Stream()
        self.sums: list[Tensor] = []
        self.graphs: dict[tuple, tuple[torch.cuda.CUDAGraph, tuple, Tensor]] = {}

    def add(self, scan: tuple) -> Tensor:
        """Add the scan's gradients to `sums`, and give its tally."""
        form = tuple((each.shape, each.dtype) if isinstance(each, np.ndarray) else each for each in scan)
        if form not in self.graphs:
            self.graphs[form] = self._record(sent(scan, self.stream.device))
        graph, inputs, tally = self.graphs[form]
        for tensor, array in zip(inputs, scan, strict=True):
            if isinstance(array, np.ndarray):
                tensor.copy_(torch.from_numpy(array).pin_memory(), non_blocking=True)
        graph.replay()
        return tally.clone()

    def _record(self, inputs: tuple) -> tuple[torch.cuda.CUDAGraph, tuple, Tensor]:
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):  # the libraries must set themselves up before a recording
            gradients, _ = self.learn(inputs)
        torch.cuda.synchronize()
        self.sums = self.sums or [torch.zeros_like(each) for each in gradients]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self.memory, self.stream):
            gradients, tally = self.learn(inputs)
            for total, gradient in zip(self.sums, gradients, strict=True):
                total.add_(gradient)
        return graph, inputs, tally
