"""How often is the verdict right? Run with `python -m analyses.verdict_study`."""

import argparse
import sys
from pathlib import Path

import pandas as pd

from analyses.verdict_study import tables
from analyses.verdict_study.posteriors import DEVELOPMENT, HELD_OUT
from analyses.verdict_study.samplers import Bench
from analyses.verdict_study.trials import one_round

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=8)
parser.add_argument("--held-out", action="store_true", help="use the two posteriors kept aside")
parser.add_argument("--out", type=Path, default=Path("results/verdict-study"))
options = parser.parse_args()

rows = []
for make in HELD_OUT if options.held_out else DEVELOPMENT:
    bench = Bench(make())
    for number in range(options.rounds):
        print(f"{bench.posterior.name}, round {number + 1}", file=sys.stderr)
        rows += one_round(bench, number, with_faults=number % 2 == 0, longest=number % 4 == 0)

frame = pd.DataFrame(rows)
options.out.mkdir(parents=True, exist_ok=True)
frame.to_csv(options.out / ("held-out.csv" if options.held_out else "development.csv"), index=False)
print(tables.markdown(tables.headline(frame)), tables.markdown(tables.by_fault(frame)), sep="\n\n")
