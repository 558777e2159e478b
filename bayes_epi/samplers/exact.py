"""Independent draws, for a posterior that can be sampled directly."""

from collections.abc import Callable

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.posterior.target import OUTPUT, RNG, UPDATE, VECTOR, Target, kernel, loop_for
from bayes_epi.samplers.chains import run_chains
from bayes_epi.samplers.moves import record


@kernel(UPDATE, VECTOR, VECTOR, RNG, OUTPUT, lean=True)
def repeat(
    draw_once: Callable,
    data: np.ndarray,
    theta: np.ndarray,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    for draw in range(out.shape[1]):
        draw_once(theta, data, rng)
        record(theta, out, draw)


def sample(target: Target, *, draws: int = 10_000, chains: int = 4, seed: int = 0) -> Draws:
    function = target.draw_function

    def chain(rng: np.random.Generator, out: np.ndarray) -> dict[str, float]:
        loop_for(repeat, function)(function, target.data, target.point, rng, out)
        return {}

    return run_chains("exact", target, lambda: chain, draws, chains, seed)
