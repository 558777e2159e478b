"""A regression's coefficients, as the comparisons that they stand for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.models.formulas.formula import Design
from bayes_epi.wording import listed

WIDE = 100  # a covariate with a larger sd moves the outcome too little in one unit to read
MOST_STRATA = 12
LARGEST_LOG_RATIO = 300  # its square is still a float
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
    between_strata: bool = False  # it compares the effect in one stratum with that in another


@dataclass(frozen=True)
class Level:
    name: str  # of the covariate, or of the term that splits it in two
    words: str
    value: Any  # of the covariate

    def against(self, other: "Level") -> str:
        return f"{self.name} {self.words} against {other.words}"


def effects(design: Design, weights: np.ndarray) -> list[Effect]:
    """In the order of the formula's covariates. `weights` are the rows' frequencies."""
    reader = _Reader(design, weights)
    found: list[Effect] = []
    for name in design.formula.covariates:
        found += reader.simple(name) if reader.is_simple(name) else reader.contrasts(name)
    found += reader.interactions()
    return list({effect.words: effect for effect in found if effect.multiples.any()}.values())


def by_stratum(design: Design, weights: np.ndarray, by: str) -> list[Effect]:
    """The exposure's effects at each level of `by`, and then against those at its first level."""
    within = list(_Reader(design, weights).contrasts(design.formula.covariates[0], by))
    if not interacts(design, by):
        return within
    first, *others = levels_of(design, by)
    found = []
    for start in range(0, len(within), 1 + len(others)):
        base, *rest = within[start : start + 1 + len(others)]
        # `by` is named last, after any other covariate that is held.
        change = re.sub(rf"(,| and| where) {re.escape(f'{by} is {first.words}')}$", "", base.words)
        for effect, level in zip(rest, others, strict=True):
            words, multiples = (
                f"{change}, {level.against(first)}",
                effect.multiples - base.multiples,
            )
            found.append(replace(effect, words=words, multiples=multiples, between_strata=True))
    return within + found


def between(effect: str) -> str:
    """ "risk ratio" gives "ratio of risk ratios"."""
    return f"{effect.split()[-1]} of {effect}s"


def as_ratio(logarithm: np.ndarray) -> np.ndarray:
    return np.exp(logarithm.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))


def levels_of(design: Design, name: str) -> list[Level]:
    """Of a categorical covariate, with the baseline first."""
    values = _Reader(design, np.ones(len(design.frame))).strata(name)
    return [Level(name, shown(value), value) for value in values]


def exposure_levels(design: Design, weights: np.ndarray) -> list[Level]:
    """What the first covariate is set to, for everyone: its levels, or else its quartiles."""
    reader, name = _Reader(design, weights), design.formula.covariates[0]
    if is_categorical(design, name):
        return levels_of(design, name)
    if sides := reader.sides(name):
        return sides
    return [Level(name, shown(value), value) for value in reader.quartiles(name)]


def require_a_change(design: Design, weights: np.ndarray) -> None:
    """Steps in a number can all lie outside its quartiles, and would then pass for no effect."""
    levels, name = exposure_levels(design, weights), design.formula.covariates[0]
    others = design.frame.drop(columns=name)
    low, high = (
        design.rows_for(pd.DataFrame({**others, name: [each.value] * len(others)}))
        for each in levels[:2]
    )
    if not is_categorical(design, name) and np.array_equal(low, high):
        raise InputError(
            f"The formula's terms are the same at both quartiles of {name}, so there is nothing "
            "to compare. Add a column of its categories, and put that first in the formula."
        )


def interacts(design: Design, name: str) -> bool:
    """Whether the formula lets the first covariate's effect change with this one."""
    pair = {design.formula.covariates[0], name}
    return any(pair <= set().union(*factors.values()) for factors in design.factors())


def interaction_term(design: Design, name: str) -> str:
    """As the formula would spell the product of the first covariate and this one."""
    reader = _Reader(design, np.ones(len(design.frame)))
    factors = (reader.factors_of(each)[0] for each in (design.formula.covariates[0], name))
    return ":".join(f if "(" in f or f.isidentifier() else f"`{f.strip('`')}`" for f in factors)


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

    def contrasts(self, name: str, by: str = "") -> Iterator[Effect]:
        """As differences of two predictions, in each stratum of what it interacts with.

        The levels of `by` are all taken, and change fastest.
        """
        together = {
            n for j in self.columns_of(name) for used in self.factors[j].values() for n in used
        }
        partners = [n for n in self.design.formula.covariates if n in together - {name, by}]
        strata = [self.strata(partner) for partner in partners]
        if prod(map(len, strata)) > MOST_STRATA:
            strata = [values[:1] for values in strata]
        if by:
            partners, strata = [*partners, by], [*strata, self.strata(by)]
        is_number = not is_categorical(self.design, name) and not self.sides(name)
        curved = is_number and not self.is_straight(name)
        usual = {n: self.design.usual(n) for n in self.design.formula.covariates}
        for (words, low, high), values in product(self.changes(name), product(*strata)):
            fixed = dict(zip(partners, values, strict=True))
            points = pd.DataFrame([usual | fixed | {name: value} for value in (low, high)])
            before, after = self.design.rows_for(points)
            where = listed([f"{n} is {shown(value)}" for n, value in fixed.items()])
            label = f"{words} where {where}" if where else words
            yield Effect(label, after - before, {name}, set(partners), is_curved=curved)

    def changes(self, name: str) -> list[tuple[str, Any, Any]]:
        if is_categorical(self.design, name):
            first, *others = self.strata(name)
            return [(f"{name} {shown(v)} against {shown(first)}", first, v) for v in others]
        if sides := self.sides(name):
            return [(sides[1].against(sides[0]), sides[0].value, sides[1].value)]
        if self.is_straight(name):
            column = self.design.frame[name].to_numpy()
            step, start = _step(column), column.min()
            return [(self.rise(name, step), start, start + step)]
        low, high = self.quartiles(name)
        return [(f"{name} {shown(high)} against {shown(low)}", low, high)]

    def sides(self, name: str) -> list[Level]:
        """For a number that enters only as yes or no, such as I(age > 50): a value on each side."""
        factor, *others = self.factors_of(name)
        alone = [j for j in self.columns_of(name) if self.factors[j] == {factor: {name}}]
        if others or len(alone) != 1:
            return []
        sides, rows = np.unique(self.design.matrix[:, alone[0]], return_index=True)
        if sides.tolist() != [0, 1]:
            return []
        values = self.design.frame[name].iloc[rows]
        return [Level(factor, str(side), value) for side, value in enumerate(values)]

    def quartiles(self, name: str) -> tuple[float, float]:
        column = self.design.frame[name].to_numpy()
        low, high = np.quantile(column, [0.25, 0.75], method="inverted_cdf", weights=self.weights)
        if low == high:
            low, high = column.min(), column.max()
        return _round_inside(low, column), _round_inside(high, column)

    def strata(self, name: str) -> list[Any]:
        """Its levels with the baseline first, or else its mean: never a 0 outside the data."""
        column = self.design.frame[name]
        if not is_categorical(self.design, name):
            return [_round_inside(np.average(column, weights=self.weights), column.to_numpy())]
        levels = {shown(level): level for level in column.drop_duplicates().sort_values()}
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


def shown(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _bare(factor: str) -> str:
    """ "C(age, Treatment(40))" gives "age"."""
    inside = re.fullmatch(r"C\(\s*(?:`([^`]+)`|([^,()]+))\s*(?:,.*)?\)", factor)
    return (inside[1] or inside[2]) if inside else factor
