"""What the block sampler is given: a latent Gaussian model, and the directions to move it along.

The latent vector x holds the coefficients, and then each *component*: one effect for each level of
a grouping. Each row's eta is linear in x. A level's effects have covariance factor @ factor.T,
where the factor is lower triangular and has a row for each component.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Sparse(NamedTuple):
    """A matrix by rows, as SciPy's CSR keeps one."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Components(NamedTuple):
    first: np.ndarray  # where each begins in x, and where the last one ends
    rank: np.ndarray  # how many of its effects are free
    level: np.ndarray  # (component, row): whose effect is in that row's eta
    multiple: np.ndarray  # (component, row): and how many times
    typical_sd: np.ndarray
    # The factor's free entries, as (row, column). Each is also a pair of components that the prior
    # ties together: its log is −½ Σ precision[pair] × x' structure[pair] x.
    pairs: np.ndarray
    structures: Sparse  # those matrices, one below another
    zero_sums: Sparse  # a row for each set of effects that must add up to 0


class Lines(NamedTuple):
    """Directions that each touch few rows. Every matrix has a row for each."""

    in_x: Sparse
    in_eta: Sparse
    pulls: Sparse  # direction' structure[pair], with the pairs side by side
    bends: np.ndarray  # (direction, pair): direction' structure[pair] direction


class Block(NamedTuple):
    """Directions that touch every row, and so move together."""

    in_x: np.ndarray  # (entry of x, direction)
    in_eta: np.ndarray  # (row, direction)
    pulls: np.ndarray  # (pair, entry of x, direction)
    bends: np.ndarray  # (pair, direction, direction)
    information: np.ndarray  # the likelihood's, for each unit of the rows' total curvature
    prior_information: np.ndarray  # that of the coefficients' priors


class Field(NamedTuple):
    """A spatial field small enough to be taken apart into waves. Empty if there is none."""

    first: int  # where the areas' independent effects begin in x; the spatial ones follow
    entry: int  # the place of their sd among the factor's entries; the spatial sd is next
    variances: np.ndarray  # of the field along each wave, for an sd of 1
    waves: np.ndarray  # (area, wave)
    waves_by_row: np.ndarray  # the same, transposed


class Priors(NamedTuple):
    on_coefficients: np.ndarray  # a row of `Prior.numbers` for each
    precisions: np.ndarray  # of the normal priors that are most like those
    on_extra: np.ndarray  # empty if the family has no extra parameter
    factor_data: np.ndarray


@dataclass(frozen=True, eq=False)
class LatentModel:
    y: np.ndarray
    size: np.ndarray
    weight: np.ndarray
    row_terms: Callable  # jitted: a row's log likelihood, its slope in eta and minus its bend
    redraw_sizes: Callable  # for Cox's model: an update of the sizes, given eta
    redraw_data: np.ndarray
    log_prior_of_factor: Callable  # jitted: of (its free entries, priors.factor_data)
    priors: Priors
    components: Components
    lines: Lines
    block: Block
    field: Field
    x: np.ndarray  # near the mode, as are the next three
    eta: np.ndarray
    factor: np.ndarray
    extra: float
    kept: np.ndarray  # the entries of x to record
    # From rows of draws of those, of the factor's free entries and of extra, to what users see.
    report: Callable[[np.ndarray], Mapping[str, np.ndarray]]
    names: tuple[str, ...]  # of what users see
    cost: float  # roughly the nanoseconds of one sweep
