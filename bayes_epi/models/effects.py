"""A regression's coefficients, as the comparisons that they stand for."""

import re
from dataclasses import dataclass

import numpy as np

from bayes_epi.models.formula import Design

WIDE = 100  # a covariate with a larger sd moves the outcome too little in one unit to read


@dataclass(frozen=True)
class Effect:
    term: str
    words: str  # "smoker yes against no"
    step: float = 1.0  # the change in the term that `words` describes
    compares: bool = True  # False for a group's own level, in a model with no intercept


def effects(design: Design) -> list[Effect]:
    """Not the intercept, nor the pieces of a spline or polynomial, which mean nothing alone."""
    references, found = design.reference_levels(), []
    for term, column in zip(design.names, design.matrix.T, strict=True):
        if term == "Intercept" or re.search(r"\b(bs|poly)\(", term):
            continue
        level = re.fullmatch(r"([^:]+)\[(T\.)?(.*)\]", term) if "]:" not in term else None
        if level and level[1] in references:
            words = f"{_bare(level[1])} {level[3]} against {references[level[1]]}"
            found.append(Effect(term, words))
        elif level:
            found.append(Effect(term, f"{_bare(level[1])} {level[3]}", compares=False))
        elif ":" in term:
            found.append(Effect(term, f"the interaction {term}"))
        elif np.isin(column, (0, 1)).all():
            found.append(Effect(term, f"{term} 1 against 0"))
        else:
            step = _step(column)
            found.append(Effect(term, f"a rise of {step:g} in {term}", step))
    return found


def _step(column: np.ndarray) -> float:
    """One unit, unless that lies beyond the data or is tiny beside them. Then a power of ten."""
    span, sd = np.ptp(column), column.std()
    return float(10 ** np.floor(np.log10(span if 0 < span < 1 else sd if sd > WIDE else 1)))


def _bare(factor: str) -> str:
    """ "C(age, Treatment(40))" gives "age"."""
    inside = re.fullmatch(r"C\(\s*(?:`([^`]+)`|([^,()]+))\s*(?:,.*)?\)", factor)
    return (inside[1] or inside[2]) if inside else factor
