"""Keep Python's garbage collector from searching the libraries' objects again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Loading and compiling make a million long-lived objects. At the usual threshold of 700, searching
# those took a quarter of a run.
PATIENT = 1_000_000


@contextmanager
def collected_seldom() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(PATIENT if usual[0] else 0)  # 0 means that the user has turned it off
    try:
        yield
    finally:
        gc.set_threshold(*usual)
