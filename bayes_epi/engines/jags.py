"""JAGS as the reference.

Left alone, JAGS starts every chain at one point, and R-hat then says nothing of other modes. So
short runs set out from draws of the prior, and the chains start where those end furthest apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_epi.draws import Draws, split_name
from bayes_epi.engines import run_length
from bayes_epi.engines.settings import EXPENSIVE, Settings
from bayes_epi.errors import InputError
from bayes_epi.io.bugs.data import read_inits
from bayes_epi.posterior import bugs
from bayes_epi.samplers import jags
from bayes_epi.samplers.jags_process import Job, State, running, version

SCOUTS, SCOUTS_IF_EXPENSIVE = 12, 6
WARM_UP, DRAWS = 600, 100  # of a scout
# A vague prior's draw can be too wild for JAGS, so a scout that fails starts again, nearer home.
REACHES = (0.95, 0.1, 0.01)
WILDEST = 100  # times a node's own size
LOST = 20  # a scout whose deviance stays this far above the first run's never found the data

type Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Scout:
    draws: Draws
    end: Arrays


class JagsEngine:
    name = "jags"

    def __init__(self, program: bugs.Program, quantities: int) -> None:
        self.program, self.quantities = program, quantities
        self.observed = [
            n for n, drawn in bugs.defined(program.text).items() if drawn and n in program.data
        ]

    def versions(self) -> dict[str, str]:
        return {"JAGS": version()}

    def sample(self, settings: Settings, ess: float) -> Draws:
        starts = self._dispersed_starts(settings.chains, settings.seed) if self.observed else []
        return run_length.sample(
            "jags", self.program, self.quantities, 0, settings, ess, starts=starts
        )

    def restart(self, points: Draws, spread: dict[str, float], seed: int) -> Draws | None:
        home = self._home(seed).end
        starts = []
        for point in points.values.T:
            start = {node: value.copy() for node, value in home.items()}
            for (node, index), value in zip(map(split_name, points.names), point, strict=True):
                if node in start and np.isfinite(start[node][index]).all():
                    start[node][index] = value
            if any(not np.array_equal(start[node], home[node], equal_nan=True) for node in home):
                starts.append(start)
        chains = [scout.draws for scout in self._scouts(starts, seed) if scout]
        return Draws.joined(chains) if chains else None

    def _home(self, seed: int) -> Scout:
        """A run from the user's starts, or from JAGS's own. Its errors are the model's."""
        (home,) = self._scouts([self.program.starts], seed, must_succeed=True)
        assert home
        return home

    def _dispersed_starts(self, chains: int, seed: int) -> list[State]:
        home = self._home(seed)
        count = SCOUTS_IF_EXPENSIVE if self.program.cost > EXPENSIVE else SCOUTS
        goals, found = self._prior_draws(home.end, count, seed), [home]
        usual = home.draws.flat("deviance").max()
        for reach in REACHES:
            scouts = self._scouts([_towards(home.end, goal, reach) for goal in goals], seed)
            back = [
                s if s and s.draws.flat("deviance").min() < usual + LOST else None for s in scouts
            ]
            found += filter(None, back)
            goals = [goal for goal, scout in zip(goals, back, strict=True) if not scout]
        return [scout.end for scout in _furthest_apart(found, chains)]

    def _scouts(
        self, starts: Sequence[State], seed: int, must_succeed: bool = False
    ) -> list[Scout | None]:
        monitor = (*self.program.monitor, "deviance") if self.observed else self.program.monitor
        program = replace(self.program, monitor=tuple(dict.fromkeys(monitor)))
        jobs = [
            Job(start, job_seed, [*jags.commands(program, n, WARM_UP, DRAWS), _save_state(n)])
            for n, (start, job_seed) in enumerate(
                zip(starts, jags.seeds("scouts", seed, len(starts)), strict=True)
            )
        ]
        scouts: list[Scout | None] = []
        with running(program, jobs) as (folder, outcomes):
            for n, outcome in enumerate(outcomes):
                if outcome.error and must_succeed:
                    raise outcome.error
                if outcome.error:
                    scouts.append(None)
                else:
                    end = read_inits(folder / f"state{n}.R", program.text)
                    scouts.append(Scout(jags.recorded(program, folder, [n]), end))
        return scouts

    def _prior_draws(self, home: Arrays, count: int, seed: int) -> list[Arrays]:
        """Without its observations, a model draws from its prior."""
        constants = {n: v for n, v in self.program.data.items() if n not in self.observed}
        # A vague precision can be drawn as 0, which stops JAGS. Such nodes are then held still.
        positive = {n: v for n, v in home.items() if v.size == 1 and v.item() > 0}
        scales = {n: v for n, v in positive.items() if bugs.is_gamma(self.program.text, n)}
        for held in ({}, scales):
            free = tuple(node for node in home if node not in held)
            program = replace(self.program, data=constants | held, monitor=free)
            commands = [f"monitor {node}" for node in free]
            for n in range(count):
                commands += ["update 1", _save_state(n)]
            job = Job({}, jags.seeds("prior", seed, 1)[0], commands)
            with running(program, [job]) as (folder, (outcome,)):
                if outcome.error:
                    continue
                try:
                    return [read_inits(folder / f"state{n}.R", program.text) for n in range(count)]
                except InputError:  # a draw was infinite
                    continue
        # Failing that, mirror images find the commonest kind of second mode.
        signs = np.random.default_rng(seed).choice([-1, 1], (count, len(home)))
        return [
            {
                n: v if n in scales else sign * v
                for (n, v), sign in zip(home.items(), row, strict=True)
            }
            for row in signs
        ]


def _save_state(number: int) -> str:
    return f'parameters to "state{number}.R"'


def _towards(home: Arrays, goal: Mapping[str, np.ndarray], reach: float) -> Arrays:
    """Part of the way, which keeps to any bounds that both ends keep to."""
    start = {}
    for node, here in home.items():
        there = goal.get(node, here).reshape(here.shape)
        widest = WILDEST * np.maximum(np.abs(here), 1)
        start[node] = here + reach * np.clip(np.nan_to_num(there - here), -widest, widest)
        if not np.nan_to_num(here % 1).any():  # a discrete node
            start[node] = start[node].round()
    return start


def _furthest_apart(scouts: list[Scout], count: int) -> list[Scout]:
    """The first, and then each time the one that is furthest from those chosen."""
    means = np.array([scout.draws.values.mean(axis=1) for scout in scouts])
    spread = np.median([scout.draws.values.std(axis=1) for scout in scouts], axis=0)
    places = means / (spread + 1e-9 * np.abs(means).max(axis=0) + 1e-300)
    chosen = [0]
    while len(chosen) < min(count, len(scouts)):
        distances = np.abs(places[:, None] - places[chosen]).max(axis=2).min(axis=1)
        chosen.append(int(distances.argmax()))
    return [scouts[i] for i in chosen]
