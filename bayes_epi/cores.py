"""Spread independent jobs over the machine's cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


def available() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_parallel[Job, Outcome](work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> list[Outcome]:
    """`work` on each job, in order. Threads suffice: NumPy and our loops release the GIL."""
    return list(_pool(available(), os.getpid()).map(work, jobs))


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept, because starting threads takes as long as a short chain. A fork needs its own."""
    return ThreadPoolExecutor(threads)
