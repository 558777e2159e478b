"""A regression's coefficients, as the comparisons that they stand for."""

import re
from dataclasses import dataclass

import numpy as np

from bayes_epi.models.formula import Design
from bayes_epi.wording import listed

WIDE = 100  # a covariate with a larger sd moves the outcome too little in one unit to read


@dataclass(frozen=True)
class Effect:
    term: str
    words: str  # "smoker yes against no"
    covariates: set[str]  # those that `words` mentions
    step: float = 1.0  # the change in the term that `words` describes
    compares: bool = True  # False for a group's own level, in a model with no intercept


def effects(design: Design) -> list[Effect]:
    """Not the intercept, nor the pieces of a curve, which mean nothing alone."""
    references, found = design.reference_levels(), []
    products = design.factors()
    alone = {
        name: used for factors in products if len(factors) == 1 for name, used in factors.items()
    }
    for term, column, factors in zip(design.names, design.matrix.T, products, strict=True):
        curved = len(factors) == 1 and [*alone.values()].count(*factors.values()) > 1
        if not factors or curved or re.search(r"\b(bs|poly)\(", term):
            continue
        # A term that is also part of an interaction holds only at its partners' baselines.
        partners = {
            name: used
            for others in products
            if factors.keys() < others.keys()
            for name, used in others.items()
            if name not in factors
        }
        where = listed([f"{_bare(name)} is {references.get(name, 0)}" for name in partners])
        level = re.fullmatch(r"(.+?)\[(T\.)?(.*)\]", term) if len(factors) == 1 else None
        step, compares = 1.0, True
        if level and level[1] in references:
            words = f"{_bare(level[1])} {level[3]} against {references[level[1]]}"
        elif level and level[1] in factors:
            words, compares = f"{_bare(level[1])} {level[3]}", False
        elif len(factors) > 1:
            words = f"the interaction {term}"
        elif np.isin(column, (0, 1)).all():
            words = f"{term} 1 against 0"
        else:
            step = _step(column)
            unit = f" year{'s' * (step != 1)}" * (term in design.dated)
            words = f"a rise of {step:g}{unit} in {term}"
        covariates = set().union(*factors.values(), *partners.values())
        found.append(
            Effect(term, f"{words} where {where}" if where else words, covariates, step, compares)
        )
    return found


def _step(column: np.ndarray) -> float:
    """One unit, unless that lies beyond the data or is tiny beside them. Then a power of ten."""
    span, sd = np.ptp(column), column.std()
    return float(10 ** np.floor(np.log10(span if 0 < span < 1 else sd if sd > WIDE else 1)))


def _bare(factor: str) -> str:
    """ "C(age, Treatment(40))" gives "age"."""
    inside = re.fullmatch(r"C\(\s*(?:`([^`]+)`|([^,()]+))\s*(?:,.*)?\)", factor)
    return (inside[1] or inside[2]) if inside else factor
