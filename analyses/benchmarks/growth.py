"""Time and memory as the data, the draws and the number of parameters grow."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from analyses.benchmarks.timing import command, timed

RNG = np.random.default_rng(1)
COLUMNS = {
    "normal": ["y"],
    "gamma": ["y"],
    "poisson-rate": ["count"],
    "poisson-trend": ["count", "time"],
}
MODEL = """import pymc as pm
def build():
    with pm.Model() as model:
        pm.Normal("x", shape={})
    return model
"""
PLAIN = """import arviz as az, pandas as pd
frame = pd.read_csv("draws.csv")
tree = az.from_dict({"posterior": {"x": frame.to_numpy().reshape(4, -1, frame.shape[1])}})
az.summary(tree), az.summary(tree)
"""


def show(label, *arguments, folder):
    seconds, megabytes = timed(*arguments, folder=folder)
    report = Path(folder, "out", "report.html")
    size = f"{report.stat().st_size / 1e6:5.1f} MB report" if "out" in arguments else ""
    print(f"{label:<52}{seconds:7.1f} s{megabytes:7.0f} MB  {size}", flush=True)


def data(folder):
    for rows in (10, 1_000, 1_000_000):
        time = RNG.integers(0, 3_650, rows)
        frame = {"y": RNG.gamma(2, 3, rows), "time": time, "count": RNG.poisson(5 + time / 1e3)}
        for model, columns in COLUMNS.items():
            pd.DataFrame(frame)[columns].to_csv(f"{folder}/data.csv", index=False)
            line = f"run {model} --data data.csv --out out --no-cache"
            show(f"run {model}, {rows:,} rows", *command(line), folder=folder)


def draws(folder):
    sizes = (4_000, 1), (1_000_000, 1), (10_000_000, 1), (1_000_000, 10), (8_000, 100), (8_000, 500)
    for rows, size in sizes:
        Path(folder, "model.py").write_text(MODEL.format(size))
        frame = pd.DataFrame(
            RNG.standard_normal((rows, size)), columns=[f"x[{j}]" for j in range(size)]
        )
        frame.to_csv(f"{folder}/draws.csv", index=False, float_format="%.7g")
        label, line = (
            f"{rows:,} draws of {size}",
            "check draws.csv --model model.py:build --out out",
        )
        timed(*command(f"{line} --no-cache"), folder=folder)  # compiles this model
        show(f"check, {label}", *command(line), folder=folder)
        show("  with the reference reused", *command(line), folder=folder)
        show("  read_csv and az.summary twice", "-c", PLAIN, folder=folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ("data", "draws"):
            {"data": data, "draws": draws}[part](scratch)
