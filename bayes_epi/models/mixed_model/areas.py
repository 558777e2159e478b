"""Which areas are neighbours, and the spatial field that BYM2 puts on them (Riebler et al. 2016).

The field is an intrinsic CAR. In each connected part it adds up to 0, and is scaled so that its
typical variance is 1. An island's is a standard normal (Freni-Sterrantino et al. 2018).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

MOST_AREAS = 5_000


@dataclass(frozen=True, eq=False)
class AreaGraph:
    count: int
    edges: np.ndarray  # (edge, 2)

    @cached_property
    def _laplacian(self) -> sparse.csr_array:
        adjacency = sparse.coo_array((np.ones(len(self.edges)), self.edges.T), (self.count,) * 2)
        return sparse.csr_array(csgraph.laplacian(adjacency + adjacency.T))

    @cached_property
    def part_of_area(self) -> np.ndarray:
        return csgraph.connected_components(self._laplacian, directed=False)[1]

    @cached_property
    def parts(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.part_of_area == p) for p in range(self.part_of_area.max() + 1)]

    @cached_property
    def is_island(self) -> np.ndarray:
        return np.bincount(self.part_of_area)[self.part_of_area] == 1

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        variances, waves = np.zeros(self.count), np.zeros((self.count, self.count))
        scaling = np.ones(self.count)
        for part in self.parts:
            if part.size == 1:
                variances[part], waves[part, part] = 1.0, 1.0
                continue
            values, vectors = linalg.eigh(self._laplacian[part][:, part].toarray(), driver="evd")
            unscaled = np.r_[0, 1 / values[1:]]  # the first wave is the constant
            scaling[part] = np.exp(np.mean(np.log(np.square(vectors) @ unscaled)))
            variances[part], waves[np.ix_(part, part)] = unscaled / scaling[part], vectors
        return variances, waves, scaling

    @property
    def variances(self) -> np.ndarray:
        """The field's, along each of `waves`."""
        return self._spectrum[0]

    @property
    def waves(self) -> np.ndarray:
        """Orthonormal columns, along which the field is independent."""
        return self._spectrum[1]

    @property
    def scaling(self) -> np.ndarray:
        """For each area, the geometric mean of the unscaled variances in its part."""
        return self._spectrum[2]

    @property
    def precision(self) -> sparse.csr_array:
        islands = sparse.diags_array(self.is_island.astype(float))
        return sparse.csr_array(sparse.diags_array(self.scaling) @ self._laplacian + islands)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.variances))
