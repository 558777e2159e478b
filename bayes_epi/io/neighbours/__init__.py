"""Which areas border on which, from an edge list, a GAL file or boundaries."""

from bayes_epi.io.neighbours.graph import Neighbours
from bayes_epi.io.neighbours.reader import read_neighbours

__all__ = ["Neighbours", "read_neighbours"]
