"""CPU time to summarise a reference and judge one set of draws, beside ArviZ's two summaries."""

from time import process_time

import arviz as az
import numpy as np
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from bayes_epi.diagnostics import summarise
from bayes_epi.draws import Draws
from bayes_epi.verdict.judge import judge
from bayes_epi.verdict.reference import Reference

RNG = np.random.default_rng(1)
SIZES = (17, 15_000), (17, 60_000), (64, 15_000), (64, 60_000)  # parameters, and draws a side


def chains(parameters, size):
    values = lfilter([1], [1, -0.3], RNG.standard_normal((4, size // 4, parameters)), axis=1)
    values[..., 1:] += values[..., :1] / 2
    return Draws.from_arrays({"x": values})


def seconds(parameters, size):
    ours, theirs = chains(parameters, size), chains(parameters, size)
    clock = [process_time()]
    reference = Reference("nuts", ours, summarise(ours))
    clock.append(process_time())
    judge("draws", theirs, reference, tolerance=0.05)
    clock.append(process_time())
    for draws in (ours, theirs):
        az.summary(draws.to_datatree())
    return np.diff([*clock, process_time()])


if __name__ == "__main__":
    with threadpool_limits(1):
        seconds(2, 4_000)  # loads the compiled loops
        for parameters, size in SIZES:
            summary, verdict, plain = seconds(parameters, size)
            print(
                f"{size:,} draws of {parameters}: summarise {summary:.2f} s, "
                f"judge {verdict:.2f} s, az.summary twice {plain:.2f} s, "
                f"ratio {(summary + verdict) / plain:.2f}"
            )
