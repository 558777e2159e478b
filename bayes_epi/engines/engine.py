"""What samples a reference. Every safeguard speaks to an engine through this alone."""

from typing import Protocol

from bayes_epi.draws import Draws
from bayes_epi.engines.settings import Settings


class Engine(Protocol):
    name: str  # also that of its fit

    def versions(self) -> dict[str, str]:
        """Of any program that it runs."""

    def sample(self, settings: Settings, ess: float) -> Draws:
        """Draws that aim at this ESS, from starts far enough apart to show a second mode."""

    def restart(self, points: Draws, spread: dict[str, float], seed: int) -> Draws | None:
        """Short chains that begin at `points`, which may lack some parameters. `spread` has each
        one's posterior sd. None if no chain can begin there.
        """
