"""Spread independent jobs over the machine's cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def available() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_parallel[Job, Outcome](work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> list[Outcome]:
    """`work` on each job, in order. Threads suffice: NumPy and our loops release the GIL."""
    with ThreadPoolExecutor(available()) as pool:
        return list(pool.map(work, jobs))
