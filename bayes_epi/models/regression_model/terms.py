"""A regression's terms: how each is centred and scaled, and the priors that are weak for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayes_epi.models.formulas.formula import Design
from bayes_epi.priors import LogF, Normal, Prior

WIDE = 10.0  # prior sds on the link scale, for one sd of a covariate or from 0 to 1
CENTRE = "centre"  # the intercept at average covariates, which is what has a prior


@dataclass(frozen=True)
class Term:
    """A column of the design. The samplers see it less `centre`, and divided by `scale`."""

    name: str
    centre: float = 0.0
    scale: float = 1.0

    @property
    def prior_name(self) -> str:
        return self.name

    def wide_prior(self, unit: float, level: float) -> Prior:
        """`unit` is a typical difference in eta, and `level` the whole sample's eta."""
        return Normal(0, WIDE * unit / self.scale)

    def sparse_data_prior(self) -> Prior | None:
        """For counts, where a wide prior puts most of a zero cell's posterior at absurd ratios."""
        return LogF(1, 1 / self.scale)


class Intercept(Term):
    @property
    def prior_name(self) -> str:
        return CENTRE

    def wide_prior(self, unit: float, level: float) -> Prior:
        return Normal(level, WIDE * unit)

    def sparse_data_prior(self) -> None:
        return None


def terms_of(design: Design, weights: np.ndarray, absorbed: bool = False) -> list[Term]:
    """Centring needs an intercept, or else one that is `absorbed` and cancels."""
    has_intercept = design.names[0] == "Intercept"
    centred = has_intercept or absorbed
    terms: list[Term] = []
    for name, column in zip(design.names, design.matrix.T, strict=True):
        if has_intercept and not terms:
            terms.append(Intercept(name))
            continue
        centre = float(np.average(column, weights=weights)) if centred else 0.0
        spread = float(np.sqrt(np.average((column - centre) ** 2, weights=weights)))
        is_indicator = np.isin(column, (0, 1)).all()
        is_constant = spread == 0 or (centred and np.ptp(column) == 0)
        terms.append(Term(name, centre, scale=1.0 if is_indicator or is_constant else spread))
    return terms


def standardised(matrix: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
    centres, scales = [term.centre for term in terms], [term.scale for term in terms]
    return (matrix - centres) / scales


def to_users_units(terms: Sequence[Term]) -> np.ndarray:
    """The matrix that takes coefficients of the standardised terms to those of the user's."""
    matrix = np.diag([1 / term.scale for term in terms])
    if isinstance(terms[0], Intercept):
        matrix[0] -= [term.centre / term.scale for term in terms]
    return matrix
