"""What samples a reference. Every safeguard speaks to an engine through `Engine` alone."""

from typing import Protocol
from weakref import WeakKeyDictionary

from bayes_epi.catalogue import REFERENCE
from bayes_epi.draws import Draws
from bayes_epi.engines.jags import JagsEngine
from bayes_epi.engines.nuts import NutsEngine
from bayes_epi.engines.settings import Settings
from bayes_epi.models.problem import Problem


class Engine(Protocol):
    def sample(self, settings: Settings, ess: float) -> Draws:
        """Draws that aim at this ESS, from starts far enough apart to show a second mode."""

    def restart(self, points: Draws, spread: dict[str, float], seed: int) -> Draws | None:
        """Short chains that begin at `points`, which may lack some parameters. `spread` has each
        one's posterior sd. None if no chain can begin there.
        """


_engines: WeakKeyDictionary[Problem, Engine] = WeakKeyDictionary()


def engine_for(problem: Problem) -> Engine:
    if problem not in _engines:
        if problem.engine == REFERENCE:
            _engines[problem] = NutsEngine(problem.compiled, problem.gradient_cost)
        else:
            _engines[problem] = JagsEngine(problem.bugs(), len(problem.names))
    return _engines[problem]
