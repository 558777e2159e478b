"""Anybody's draws: read them as their source names them, then match the names to a model's."""

from bayes_epi.io.draws.coda import read_coda
from bayes_epi.io.draws.matching import match
from bayes_epi.io.draws.sources import read_draws
from bayes_epi.io.draws.supplied import Supplied

__all__ = ["Supplied", "match", "read_coda", "read_draws"]
