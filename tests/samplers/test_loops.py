"""The compiled loops, and the steps that they share."""

import subprocess
import sys

import numpy as np

from bayes_epi.samplers import exact, gibbs, grid, independence, metropolis
from bayes_epi.samplers.moves import scale_and_shift

NAME_THE_LOOPS_THAT_COMPILED = """
import sys
from numba.extending import is_jitted
from importlib import import_module

for module in sys.argv[1:]:
    loops = {name: f for name, f in vars(import_module(module)).items() if is_jitted(f)}
    assert loops, module
    print(*(name for name, loop in loops.items() if not loop.stats.cache_hits))
"""


def test_a_new_process_loads_the_loops_from_the_disk_cache():
    modules = [sampler.__name__ for sampler in (exact, gibbs, grid, independence, metropolis)]
    command = [sys.executable, "-c", NAME_THE_LOOPS_THAT_COMPILED, *modules]
    assert subprocess.check_output(command, text=True).split() == []


def test_scale_and_shift_in_place_is_the_matrix_product():
    rng = np.random.default_rng(0)
    z, factor, centre = rng.normal(size=4), np.tril(rng.normal(size=(4, 4))), rng.normal(size=4)
    expected = centre + factor @ z
    scale_and_shift(z, factor, centre)
    np.testing.assert_allclose(z, expected)
