"""A regression's coefficients, as the comparisons that they stand for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.models.formulas.formula import Design
from bayes_epi.wording import listed

WIDE = 100  # a covariate with a larger sd moves the outcome too little in one unit to read
MOST_STRATA = 12
# Levels that mean "not exposed". Sorted order would often put the exposed first.
UNEXPOSED = re.compile(
    r"0|no|n|none|never.*|not\b.*|no[n _-].*|un(exposed|treated|vaccinated|infected|affected)|"
    r"controls?|placebo|sham|absent|neg(ative)?|false|normal|usual.*|standard.*|baseline|"
    r"ref(erence)?|pre|before",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Effect:
    words: str  # "smoker yes against no"
    multiples: np.ndarray  # of the coefficients, which add up to it
    subject: set[str]  # the covariates that change
    held: set[str]  # those that `words` fixes
    compares: bool = True  # False for a group's own level, in a model with no intercept
    is_curved: bool = False


def effects(design: Design, weights: np.ndarray) -> list[Effect]:
    """In the order of the formula's covariates. `weights` are the rows' frequencies."""
    reader = _Reader(design, weights)
    found: list[Effect] = []
    for name in design.formula.covariates:
        found += reader.simple(name) if reader.is_simple(name) else reader.contrasts(name)
    found += reader.interactions()
    return list({effect.words: effect for effect in found if effect.multiples.any()}.values())


def is_categorical(design: Design, name: str) -> bool:
    """Whether it has levels, which 0 and 1 count as."""
    column = design.frame[name]
    return column.dtype != float or bool(np.isin(column, (0, 1)).all())


class _Reader:
    def __init__(self, design: Design, weights: np.ndarray) -> None:
        self.design, self.weights = design, weights
        self.factors = design.factors()  # for each column, its factors with their covariates
        self.references = design.reference_levels()
        self.unit = np.eye(len(design.names))

    def columns_of(self, name: str) -> list[int]:
        return [j for j, fs in enumerate(self.factors) if any(name in used for used in fs.values())]

    def factors_of(self, name: str) -> list[str]:
        found = (f for fs in self.factors for f, used in fs.items() if name in used)
        return list(dict.fromkeys(found))

    def is_simple(self, name: str) -> bool:
        """In one term, alone, and not as a curve: its coefficients then speak for themselves."""
        alone = all(len(self.factors[j]) == 1 for j in self.columns_of(name))
        factors = self.factors_of(name)
        return alone and len(factors) == 1 and not re.search(r"\b(bs|poly)\(", factors[0])

    def is_straight(self, name: str) -> bool:
        return self.factors_of(name) in ([name], [f"`{name}`"])

    def simple(self, name: str) -> Iterator[Effect]:
        columns, (factor,) = self.columns_of(name), self.factors_of(name)
        subject, terms = self.factors[columns[0]][factor], self.design.names
        if factor in self.references:
            rows = {self.references[factor]: np.zeros(len(terms))}
            rows |= {terms[j][len(f"{factor}[T.") : -1]: self.unit[j] for j in columns}
            baseline = self.baseline(name, list(rows))
            for level in (level for level in rows if level != baseline):
                words = f"{_bare(factor)} {level} against {baseline}"
                yield Effect(words, rows[level] - rows[baseline], subject, set())
            return
        for j in columns:
            term, column = terms[j], self.design.matrix[:, j]
            if term.startswith(f"{factor}["):
                words = f"{_bare(factor)} {term[len(factor) + 1 : -1]}"
                yield Effect(words, self.unit[j], subject, set(), compares=False)
            elif np.isin(column, (0, 1)).all():
                yield Effect(f"{term} 1 against 0", self.unit[j], subject, set())
            else:
                step = _step(column)
                yield Effect(self.rise(term, step), step * self.unit[j], subject, set())

    def contrasts(self, name: str) -> Iterator[Effect]:
        """As differences of two predictions, in each stratum of what it interacts with."""
        together = {
            n for j in self.columns_of(name) for used in self.factors[j].values() for n in used
        }
        partners = [n for n in self.design.formula.covariates if n in together - {name}]
        strata = [self.strata(partner) for partner in partners]
        if prod(map(len, strata)) > MOST_STRATA:
            strata = [values[:1] for values in strata]
        curved = not is_categorical(self.design, name) and not self.is_straight(name)
        usual = {n: self.design.usual(n) for n in self.design.formula.covariates}
        for (words, low, high), values in product(self.changes(name), product(*strata)):
            fixed = dict(zip(partners, values, strict=True))
            points = pd.DataFrame([usual | fixed | {name: value} for value in (low, high)])
            before, after = self.design.rows_for(points)
            where = listed([f"{n} is {_shown(value)}" for n, value in fixed.items()])
            label = f"{words} where {where}" if where else words
            yield Effect(label, after - before, {name}, set(partners), is_curved=curved)

    def changes(self, name: str) -> list[tuple[str, Any, Any]]:
        if is_categorical(self.design, name):
            first, *others = self.strata(name)
            return [(f"{name} {_shown(v)} against {_shown(first)}", first, v) for v in others]
        column = self.design.frame[name].to_numpy()
        if self.is_straight(name):
            step, start = _step(column), column.min()
            return [(self.rise(name, step), start, start + step)]
        low, high = np.quantile(column, [0.25, 0.75], method="inverted_cdf", weights=self.weights)
        if low == high:
            low, high = column.min(), column.max()
        low, high = (_round_inside(value, column) for value in (low, high))
        return [(f"{name} {_shown(high)} against {_shown(low)}", low, high)]

    def strata(self, name: str) -> list[Any]:
        """Its levels with the baseline first, or else its mean: never a 0 outside the data."""
        column = self.design.frame[name]
        if not is_categorical(self.design, name):
            return [_round_inside(np.average(column, weights=self.weights), column.to_numpy())]
        levels = {_shown(level): level for level in column.drop_duplicates().sort_values()}
        given = [self.references[f] for f in self.factors_of(name) if f in self.references]
        names = list(dict.fromkeys([*(level for level in given if level in levels), *levels]))
        return [levels[n] for n in dict.fromkeys([self.baseline(name, names), *names])]

    def baseline(self, name: str, levels: list[str]) -> str:
        """The first of `levels`, unless the user has not chosen it and another is the unexposed."""
        chosen = any(re.search(r"(?i)treatment\(", factor) for factor in self.factors_of(name))
        if chosen or isinstance(self.design.frame[name].dtype, pd.CategoricalDtype):
            return levels[0]
        return next((level for level in levels if UNEXPOSED.fullmatch(level)), levels[0])

    def interactions(self) -> Iterator[Effect]:
        """Only a product whose factors also stand alone measures how one changes the other."""
        alone = {factor for factors in self.factors if len(factors) == 1 for factor in factors}
        for j, (term, factors) in enumerate(zip(self.design.names, self.factors, strict=True)):
            if (
                len(factors) > 1
                and factors.keys() <= alone
                and not re.search(r"\b(bs|poly)\(", term)
            ):
                yield Effect(f"the interaction {term}", self.unit[j], set(), set())

    def rise(self, term: str, step: float) -> str:
        unit = ""
        if term in self.design.dated:
            unit = " year" if step == 1 else " years"
        return f"a rise of {step:g}{unit} in {term}"


def _step(column: np.ndarray) -> float:
    """One unit, unless that lies beyond the data or is tiny beside them. Then a power of ten."""
    span, sd = np.ptp(column), column.std()
    return float(10 ** np.floor(np.log10(span if 0 < span < 1 else sd if sd > WIDE else 1)))


def _round_inside(value: float, column: np.ndarray) -> float:
    """To two digits of the column's sd, where that stays within its range."""
    rounded = round(float(value), 1 - int(np.floor(np.log10(column.std() or 1))))
    return rounded if column.min() <= rounded <= column.max() else float(value)


def _shown(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _bare(factor: str) -> str:
    """ "C(age, Treatment(40))" gives "age"."""
    inside = re.fullmatch(r"C\(\s*(?:`([^`]+)`|([^,()]+))\s*(?:,.*)?\)", factor)
    return (inside[1] or inside[2]) if inside else factor
