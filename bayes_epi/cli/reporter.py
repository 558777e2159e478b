"""Draw reports in a second process, which loads matplotlib while this one loads and samples."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from bayes_epi import cores

if TYPE_CHECKING:
    from bayes_epi.result import Result

MOST_VALUES_SENT = 8_000_000  # a larger result is not worth a second copy in memory

# Starts a report, and returns the function that waits for its files.
type Reporter = Callable[["Result"], Callable[[], dict[str, str]]]


@contextmanager
def reporter(wanted: bool, alongside: bool) -> Iterator[Reporter]:
    if not wanted:
        yield lambda result: dict
    elif not alongside or cores.available() < 2:
        yield lambda result: partial(_documents, result)
    else:
        pool = ProcessPoolExecutor(1)
        pool.submit(_get_ready)

        def start(result: "Result") -> Callable[[], dict[str, str]]:
            if sum(fit.draws.values.size for fit in result.fits.values()) > MOST_VALUES_SENT:
                return partial(_documents, result)
            return pool.submit(_documents, result).result

        workers = multiprocessing.active_children()
        try:
            yield start
        finally:
            for worker in workers:
                worker.kill()  # it writes nothing, and may still be loading
            pool.shutdown()


def _get_ready() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    import_module("bayes_epi.report.page")
    import_module("bayes_epi.report.figures").warm_up()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _documents(result: "Result") -> dict[str, str]:
    from bayes_epi.report.page import documents

    return documents(result)
