"""The directions along which the block sampler moves a mixed model.

One effect at a time would crawl wherever two parts of the model can stand in for each other. So
there are also directions in which one part gains what the other loses.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
from scipy import sparse

from bayes_epi.models.mixed_model.areas import AreaGraph
from bayes_epi.models.mixed_model.groupings import Grouping
from bayes_epi.models.mixed_model.laplace import Laplace, indicators
from bayes_epi.posterior.latent import Block, Components, Field, Lines, Sparse

WAVES_IN_THE_BLOCK, WAVES_TRADED = 3, 60  # of a spatial field, the smoothest first
SPLIT_UP_TO = 700  # areas; the work of taking a field apart grows as their square
DEPENDENT = 1e-6  # a direction that adds less than this to the others is left out of the block


@dataclass(frozen=True, eq=False)
class Component:
    grouping: Grouping
    term: int  # its place among the grouping's terms
    place: int  # that term's place among all the groupings'
    is_field: bool = False  # an area's effect is an independent component plus a spatial one


class Layout:
    """x holds the coefficients, and then each component's effects."""

    def __init__(
        self, covariates: np.ndarray, groupings: Sequence[Grouping], source: np.ndarray
    ) -> None:
        """`source` has the table's row for each row of the likelihood."""
        self.source, self.components = source, []
        terms = [(grouping, j) for grouping in groupings for j in range(len(grouping.terms))]
        for place, (grouping, term) in enumerate(terms):
            self.components.append(Component(grouping, term, place))
            if grouping.areas:
                self.components.append(Component(grouping, term, place, is_field=True))
        blocks = [indicators(each.grouping)[each.term] for each in self.components]
        self.first = np.cumsum([covariates.shape[1], *(block.shape[1] for block in blocks)])
        self.size = int(self.first[-1])
        self.to_eta = sparse.hstack([sparse.csr_array(covariates), *blocks], format="csr")[source]
        self.pairs = [
            (j, k)
            for j, one in enumerate(self.components)
            for k, other in enumerate(self.components[: j + 1])
            if j == k or (one.grouping is other.grouping and not one.grouping.areas)
        ]

    def placed(self, component: int, directions: np.ndarray | sparse.sparray) -> sparse.csr_array:
        """Rows over one component's levels, as rows over x."""
        levels = self.first[component + 1] - self.first[component]
        return sparse.csr_array(directions) @ sparse.eye_array(
            levels, self.size, k=self.first[component], format="csr"
        )

    @cached_property
    def structures(self) -> list[sparse.csr_array]:
        found = []
        for j, k in self.pairs:
            each = self.components[j]
            same = sparse.eye_array(len(each.grouping.levels))
            areas = each.grouping.areas if each.is_field else None
            half = self.placed(j, same).T @ self.placed(k, areas.precision if areas else same)
            found.append(sparse.csr_array(half if j == k else half + half.T))
        return found

    def described(self, typical_sds: np.ndarray) -> Components:
        every = self.components
        return Components(
            first=self.first.astype(np.int64),
            rank=np.array([_rank(each) for each in every], dtype=float),
            level=np.array([c.grouping.level_of_row[self.source] for c in every], dtype=np.int64),
            multiple=np.array([c.grouping.multiples[c.term, self.source] for c in every]),
            typical_sd=typical_sds[[each.place for each in every]],
            pairs=np.array(self.pairs, dtype=np.int64),
            structures=_packed(sparse.vstack(self.structures)),
            zero_sums=_packed(self._connected_parts()),
        )

    def _connected_parts(self) -> sparse.csr_array:
        for k, each in enumerate(self.components):
            if each.is_field and (areas := each.grouping.areas):
                joined = np.flatnonzero(~areas.is_island)
                parts = np.unique(areas.part_of_area[joined], return_inverse=True)[1]
                shape = parts.max() + 1, areas.count
                return self.placed(
                    k, sparse.csr_array((np.ones(joined.size), (parts, joined)), shape)
                )
        return sparse.csr_array((0, self.size))

    def start(self, laplace: Laplace) -> tuple[np.ndarray, np.ndarray]:
        """x and the factor. A spatial field begins flat."""
        parts, sds = [laplace.x[: self.first[0]]], []
        for each in self.components:
            effects = laplace.x[laplace.first[each.place] : laplace.first[each.place + 1]]
            parts.append(0 * effects if each.is_field else effects)
            sds.append(laplace.sds[each.place])
        return np.concatenate(parts), np.diag(sds)


def lines(layout: Layout, laplace: Laplace) -> Lines:
    in_x = sparse.vstack(list(_each_line(layout, laplace)), format="csr")
    pulls = [in_x @ structure for structure in layout.structures]
    return Lines(
        in_x=_packed(in_x),
        in_eta=_packed(in_x @ layout.to_eta.T),
        pulls=_packed(sparse.hstack(pulls)),
        bends=np.column_stack([(pull * in_x).sum(axis=1) for pull in pulls]),
    )


def _each_line(layout: Layout, laplace: Laplace) -> Iterator[sparse.csr_array]:
    for k, each in enumerate(layout.components):
        if (areas := each.grouping.areas) is None or not each.is_field:
            yield layout.placed(k, sparse.eye_array(len(each.grouping.levels)))
            continue
        pairs = _zero_sums(areas)
        yield layout.placed(k, pairs)
        if areas.count > SPLIT_UP_TO:
            for traded in (_smoothest(areas, WAVES_TRADED), pairs):
                yield layout.placed(k, traded) - layout.placed(k - 1, traded)

    plain = [k for k, each in enumerate(layout.components) if not each.is_field]
    columns = {k: layout.to_eta[:, layout.first[k] : layout.first[k + 1]] for k in plain}
    for outer, inner in permutations(plain, 2):
        levels = columns[outer].shape[1], columns[inner].shape[1]
        if levels[0] > levels[1] or (levels[0] == levels[1] and outer < inner):
            continue
        # A school's effect trades with its classes', and a slope with its own intercept.
        shared = sparse.csr_array(columns[inner].T @ (columns[outer] * laplace.bends[:, None]))
        if np.diff(shared.indptr).max() <= 1:
            information = columns[inner].power(2).T @ laplace.bends + 1e-300
            given_up = layout.placed(inner, (shared / information[:, None]).T)
            yield layout.placed(outer, sparse.eye_array(levels[0])) - given_up


def field(layout: Layout) -> Field:
    for k, each in enumerate(layout.components):
        if (areas := each.grouping.areas) and areas.count <= SPLIT_UP_TO:
            first, entry = int(layout.first[k]), layout.pairs.index((k, k))
            return Field(first, entry, areas.variances, areas.waves, areas.waves.T.copy())
    return Field(0, 0, np.empty(0), np.empty((0, 0)), np.empty((0, 0)))


def block(layout: Layout, laplace: Laplace) -> Block:
    """Each coefficient; its covariate's mean by level, which can stand in for it; smooth waves."""
    count = int(layout.first[0])
    found = [sparse.eye_array(count, layout.size)]
    for k, each in enumerate(layout.components):
        own = layout.to_eta[:, layout.first[k] : layout.first[k + 1]]
        information = own.power(2).T @ laplace.bends + 1e-300
        offsets = (
            layout.to_eta[:, :count].T @ (own * laplace.bends[:, None])
        ).toarray() / information
        if each.is_field and (areas := each.grouping.areas):
            free = areas.waves[:, areas.variances > 0]
            offsets = np.vstack([offsets @ free @ free.T, _smoothest(areas, WAVES_IN_THE_BLOCK)])
        lengths = np.abs(offsets).max(axis=1)
        found.append(layout.placed(k, offsets[lengths > DEPENDENT * lengths.max()]))
    in_x = sparse.vstack(found).toarray().T

    # Turn them into directions that are independent at the mode, and one sd long.
    sds = np.diag(layout.start(laplace)[1])
    precisions = np.array([(j == k) / sds[j] ** 2 for j, k in layout.pairs])
    raw = _as_block(layout, laplace, in_x)
    curvature = raw.information * laplace.bends.sum() + raw.prior_information
    curvature += np.tensordot(precisions, raw.bends, 1)
    scale = np.diag(curvature) ** -0.5
    values, vectors = np.linalg.eigh(curvature * np.outer(scale, scale))
    kept = values > DEPENDENT**2 * 100
    return _as_block(layout, laplace, (in_x * scale) @ (vectors[:, kept] / np.sqrt(values[kept])))


def _as_block(layout: Layout, laplace: Laplace, in_x: np.ndarray) -> Block:
    in_eta, coefficients = layout.to_eta @ in_x, in_x[: layout.first[0]]
    pulls = np.array([structure @ in_x for structure in layout.structures])
    parts = Block(
        in_x=in_x,
        in_eta=in_eta,
        pulls=pulls,
        bends=in_x.T @ pulls,
        information=(in_eta.T * laplace.bends) @ in_eta / laplace.bends.sum(),
        prior_information=(coefficients.T * laplace.precisions) @ coefficients,
    )
    return Block(*map(np.ascontiguousarray, parts))


def _zero_sums(areas: AreaGraph) -> sparse.csr_array:
    """Each island alone, and pairs from one part, of which one rises as the other falls."""
    rng, each = np.random.default_rng(0), sparse.eye_array(areas.count, format="csr")
    rings = [rng.permutation(part) for part in areas.parts if part.size > 1]
    pairs = [each[ring] - each[np.roll(ring, 1)] for ring in rings]
    return sparse.vstack([each[np.flatnonzero(areas.is_island)], *pairs], format="csr")


def _smoothest(areas: AreaGraph, most: int) -> np.ndarray:
    return areas.waves[:, np.argsort(-areas.variances, kind="stable")[: min(most, areas.rank)]].T


def _rank(component: Component) -> int:
    areas = component.grouping.areas
    return areas.rank if areas and component.is_field else len(component.grouping.levels)


def _packed(matrix: sparse.sparray) -> Sparse:
    rows = sparse.csr_array(matrix)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return Sparse(rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data * 1.0)
