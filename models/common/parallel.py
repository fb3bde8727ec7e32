"""Spreading work over processes."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import TypeVar

from threadpoolctl import threadpool_limits

from models.common.progress import progress

Job = TypeVar("Job")
Done = TypeVar("Done")


def in_parallel(
    work: Callable[[Job], Done], jobs: Sequence[Job], processes: int | None
) -> Iterator[Done]:
    """The results in order. By default it uses the cores, up to 4."""
    processes = min(processes or min(os.cpu_count() or 1, 4), len(jobs))
    if processes == 1:
        yield from progress(map(work, jobs), "Simulating", len(jobs))
        return
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        yield from progress(pool.map(partial(_on_one_core, work), jobs), "Simulating", len(jobs))


def _on_one_core(work: Callable[[Job], Done], job: Job) -> Done:
    with threadpool_limits(1):
        return work(job)
