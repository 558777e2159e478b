"""Effective draws per CPU second, ours beside the peers'. Tuning counts; compiling does not."""

import logging
import subprocess
import tempfile
import time
from importlib import import_module
from pathlib import Path
from statistics import median

import arviz as az
import emcee
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

import bayes_epi
from bayes_epi.samplers.starts import first_guess
from bayes_epi.samplers.unbounded import to_natural_scale

EXAMPLES = ("new-haven", "airline-trend", "gamma-data", "airline-fatalities")
DRAWS = 50_000
SLOW_DRAWS = 5_000  # for peers whose loop is Python; their rate does not depend on the length
REPEATS = 3


def rates(arrays, seconds):
    """The smallest bulk and tail ESS a second."""
    bulk = min(az.ess(array, method="bulk") for array in arrays)
    tail = min(az.ess(array, method="tail", prob=(0.05, 0.95)) for array in arrays)
    return float(bulk) / seconds, float(tail) / seconds


def ours(problem, seed):
    for name in ("gibbs", "independence", "metropolis"):
        sampler = import_module(f"bayes_epi.samplers.{name}")
        draws = sampler.sample(problem.target(), draws=DRAWS, seed=seed)
        yield f"ours: {name}", rates([draws[n] for n in draws.names], draws.seconds)


def generator_alone(problem):
    """The floor under a Gibbs sampler: NumPy making the same variates, and nothing else."""
    if problem.target().sweep is not None:
        rng, began = np.random.Generator(np.random.SFC64(0)), time.process_time()
        rng.standard_gamma(30, 4 * DRAWS)
        rng.standard_normal(4 * DRAWS * (len(problem.names) - 1))
        yield "ours: generator alone", (4 * DRAWS / (time.process_time() - began),) * 2


def in_r(problem):
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(__file__).with_name("peers.R"), bayes_epi.data_file("")
        command = ["Rscript", script, problem.name, data, str(DRAWS), folder]
        for line in subprocess.check_output(command, text=True).splitlines():
            peer, seconds = line.split("\t")[:2]
            values = np.fromfile(Path(folder) / peer).reshape(4, DRAWS, -1)
            yield peer, rates(np.moveaxis(values, 2, 0), float(seconds))


def with_nutpie(problem, compiled, seed):
    for adaptation in ("diag", "low_rank"):
        options = {"mass_matrix_eigval_cutoff": 2} if adaptation == "low_rank" else {}
        began = time.process_time()
        trace = nutpie.sample(
            compiled,
            draws=DRAWS,
            chains=4,
            seed=seed,
            adaptation=adaptation,
            progress_bar=False,
            **options,
        )
        seconds = time.process_time() - began
        yield (
            f"nutpie, {adaptation}",
            rates([trace.posterior[n].values for n in problem.names], seconds),
        )


def with_pymc(problem, model):
    for peer, step in (("PyMC NUTS", pm.NUTS), ("PyMC Metropolis", pm.Metropolis)):
        clock = []  # starts at the first draw, after compiling
        with model:
            trace = pm.sample(
                SLOW_DRAWS,
                step=step(),
                chains=4,
                cores=1,
                progressbar=False,
                compute_convergence_checks=False,
                callback=lambda trace, draw, clock=clock: clock.append(time.process_time()),
            )
        yield peer, rates([trace.posterior[n].values for n in problem.names], clock[-1] - clock[0])


def with_emcee(problem):
    """Vectorised over walkers, on our own compiled density and coordinates."""
    target = problem.target()
    guess, size = first_guess(target), len(target.names)
    start = guess.centre + np.random.default_rng(0).standard_normal((64, size)) @ guess.factor.T
    start = np.ascontiguousarray(start.T)
    to_natural_scale(target.lower, target.upper, start)
    sampler = emcee.EnsembleSampler(64, size, lambda x: target.log_density_at(x.T), vectorize=True)
    began = time.process_time()
    sampler.run_mcmc(start.T, SLOW_DRAWS)
    seconds = time.process_time() - began
    yield "emcee", rates(sampler.get_chain(discard=200).T, seconds)


def main():
    logging.getLogger("pymc").setLevel(logging.ERROR)
    for example in EXAMPLES:
        problem = bayes_epi.define(example)
        model = problem.summarised_pymc_model()
        compiled = nutpie.compile_pymc_model(model, freeze_model=False)
        found = {}
        for seed in range(REPEATS):
            for name, pair in (
                *ours(problem, seed),
                *generator_alone(problem),
                *in_r(problem),
                *with_nutpie(problem, compiled, seed),
            ):
                found.setdefault(name, []).append(pair)
        found |= {name: [pair] for name, pair in (*with_pymc(problem, model), *with_emcee(problem))}
        table = {
            name: [median(each) for each in zip(*pairs, strict=True)]
            for name, pairs in found.items()
        }
        frame = pd.DataFrame(table, index=["bulk ESS/s", "tail ESS/s"]).T
        best = frame[~frame.index.str.startswith("ours")].max()
        ratios = (frame / best).round(2).set_axis(["bulk ratio", "tail ratio"], axis=1)
        print(f"\n{example}\n{frame.round(-2).astype(int).join(ratios).to_string()}", flush=True)


if __name__ == "__main__":
    main()
