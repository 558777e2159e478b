"""How often is the verdict right? Run with `python -m analyses.verdict_study`."""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from analyses.verdict_study import jobs, tables
from analyses.verdict_study.posteriors import DEVELOPMENT, HELD_OUT

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=2)
parser.add_argument("--held-out", action="store_true", help="use what was kept aside")
parser.add_argument("--out", type=Path, default=Path("results/verdict-study"))
options = parser.parse_args()

work: list[Callable[[], list[dict]]] = [
    partial(jobs.posterior, make, options.rounds)
    for make in reversed(HELD_OUT if options.held_out else DEVELOPMENT)
]
work.insert(1, partial(jobs.unlisted if options.held_out else jobs.far_modes, options.rounds))
rows = []
with ProcessPoolExecutor(2, get_context("fork")) as pool:
    for number, future in enumerate([pool.submit(job) for job in work], 1):
        rows += future.result()
        print(f"{number} of {len(work)} parts done", file=sys.stderr)

frame = pd.DataFrame(rows)
options.out.mkdir(parents=True, exist_ok=True)
frame.to_csv(options.out / ("held-out.csv" if options.held_out else "development.csv"), index=False)
summaries = tables.headline(frame), tables.by_form(frame), tables.by_fault(frame)
print(*map(tables.markdown, summaries), sep="\n\n")
