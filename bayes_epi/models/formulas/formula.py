"""A formula and a table, as a design matrix.

formulaic evaluates any Python that a formula holds, so each term is vetted first.
"""

import ast
import re
import warnings
from dataclasses import dataclass, field
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser.types import Term

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.io.tables.values import numbers_or_years
from bayes_epi.models.formulas.designs import Surv, take_strata, take_surv
from bayes_epi.models.formulas.r_spellings import (
    instead_of,
    take_cbind,
    take_offset,
    take_references,
    translated,
)
from bayes_epi.models.formulas.size import Width, count_columns, expands_too_far
from bayes_epi.wording import listed

FUNCTIONS = {"C", "I", "log", "log2", "log10", "exp", "center", "scale", "poly", "bs"}
FUNCTIONS |= {"np.log", "np.exp", "np.sqrt", "Treatment", "contr.treatment"}
ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.USub)
COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
LONGEST, MOST_COLUMNS, HIGHEST_DEGREE = 2_000, 200, 20


@dataclass(frozen=True)
class Formula:
    text: str
    response: str
    covariates: tuple[str, ...]
    terms: Any
    categorical: frozenset[str] = frozenset()  # the covariates that stand alone in a C()
    references: dict[str, str] = field(default_factory=dict)  # from relevel()
    exposure: str = ""  # from offset(log(exposure))
    non_events: str = ""  # from cbind(events, non_events)
    trials: str = ""  # from cbind(events, trials - events)
    surv: Surv | None = None
    strata: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Formula":
        if len(text) > LONGEST:
            raise InputError(f"The formula is too long: the limit is {LONGEST:,} characters.")
        plain, exposure = take_offset(translated(text))
        plain, non_events, trials = take_cbind(plain)
        plain, surv = take_surv(plain)
        plain, strata = take_strata(plain)
        plain, references = take_references(plain)
        try:
            if expands_too_far(plain):
                raise InputError("The formula has too many interactions. Keep those that you need.")
            parsed: Any = formulaic.Formula(plain)
            (response,), terms = [f for term in parsed.lhs for f in term.factors], parsed.rhs
            factors = [factor for term in terms for factor in term.factors]
        except InputError:
            raise
        except (FormulaicError, SyntaxError, AttributeError, ValueError, TypeError, RecursionError):
            raise InputError(
                f"Cannot read the formula {text!r}. Write one column, ~, and the terms, as in "
                "'cases ~ smoker + C(age)'. Put a header with spaces in backticks."
            ) from None
        if response.eval_method.value != "lookup":
            raise InputError(
                f"The left of the formula must be one column, not {response.expr}. "
                "For counts out of a total, add --column trials=HEADER."
            )
        covariates = dict.fromkeys(name for factor in factors for name in _columns_in(factor))
        if "Intercept" in covariates:
            raise InputError(
                "The model uses the name Intercept for its constant term: rename that column."
            )
        alone = (re.match(r"C\(`?([^`,()]+)`?[,)]", factor.expr) for factor in factors)
        return cls(
            text=text,
            response=response.expr,
            covariates=tuple(covariates),
            terms=terms,
            categorical=frozenset(found[1] for found in alone if found),
            references=references,
            exposure=exposure,
            non_events=non_events,
            trials=trials,
            surv=surv,
            strata=strata,
        )


class Design:
    """The model matrix, which remembers how to code new covariate values."""

    def __init__(self, formula: Formula, table: Table, absorbed: bool = False) -> None:
        """If the intercept is `absorbed`, as by matched sets, its column is left out."""
        self._first = int(absorbed)
        self.frame = pd.DataFrame(
            {name: table[name] for name in formula.covariates}, index=range(len(table))
        )
        for name, column in self.frame.items():
            as_levels = column.dtype != float or name in formula.categorical
            if as_levels and (levels := column.nunique()) > MOST_COLUMNS:
                raise InputError(
                    f"{table.source}, column {name!r} has {levels:,} categories; the limit is "
                    f"{MOST_COLUMNS}. Group them, or leave the column out. For matched sets write "
                    f"strata({name}), and for clusters (1 | {name})."
                )
            if as_levels and column.dtype == float and (column % 1 == 0).all():
                self.frame[name] = column.astype(np.int64)  # so that a level is 2, not 2.0
            elif column.dtype != float:
                _refuse_spellings(table, str(name), column)
                if order := table.levels.get(str(name)):
                    self.frame[name] = pd.Categorical(column, order).remove_unused_categories()
        for name, level in formula.references.items():
            self.frame[name] = _with_first(self.frame[name], level)
        self.formula, self.dated = formula, table.dated
        columns = count_columns(formula.terms, self._widths(), MOST_COLUMNS)
        if not 0 < columns <= MOST_COLUMNS:
            amount = f"at least {columns:,}" if columns else "no"
            raise InputError(f"The formula gives {amount} terms; use 1 to {MOST_COLUMNS}.")
        built = self._build(formula.terms, self.frame)
        self.spec, self.names = built.model_spec, tuple(built.columns[self._first :])
        self.matrix = built.to_numpy(float)[:, self._first :]
        if (bad := np.argwhere(~np.isfinite(self.matrix))).size:
            raise InputError(
                f"{table.source}, row {table.rows[bad[0, 0]]}: the term {self.names[bad[0, 1]]} "
                "has no finite value there. Correct the row, or change the term."
            )

    def _widths(self) -> dict[str, Width]:
        """Each factor is built alone, sparsely, and on its distinct values only."""
        widths = {}
        for factor in {factor for term in self.formula.terms for factor in term.factors}:
            if used := list(dict.fromkeys(_columns_in(factor))):
                alone = formulaic.SimpleFormula([Term([factor])])
                built = self._build(alone, self.frame[used].drop_duplicates(), output="sparse")
                widths[factor.expr] = Width(built.shape[1], bool(built.model_spec.factor_contrasts))
        return widths

    def factors(self) -> list[dict[str, set[str]]]:
        """For each column, the factors that it multiplies, with the covariates in each."""
        found = []
        for term, columns in self.spec.term_indices.items():
            factors = {str(f): set(used) for f in term.factors if (used := _columns_in(f))}
            found += [factors] * len(columns)
        return found[self._first :]

    def reference_levels(self) -> dict[str, str]:
        """For each categorical factor, the level that the others are compared with."""
        found = {}
        for factor, state in self.spec.factor_contrasts.items():
            left = [
                level
                for level in state.levels
                if not any(f"{factor}[T.{level}]" in n for n in self.names)
            ]
            if len(left) == 1:
                found[str(factor)] = str(left[0])
        return found

    def usual(self, name: str) -> Any:
        """What a covariate is held at in a prediction: its mean, or its commonest level."""
        column = self.frame[name]
        return column.mean() if column.dtype == float else column.mode().iloc[0]

    def rows_for(self, points: pd.DataFrame) -> np.ndarray:
        for name, column in points.items():
            known = self.frame[name]
            if known.dtype == float:
                points[name] = numbers_or_years(column.tolist())
                if points[name].isna().any():
                    raise InputError(
                        f"To predict, {name} must be a number, not {column.iloc[0]!r}."
                    )
                continue
            levels = {str(level): level for level in known.unique()}
            if unknown := [value for value in map(str, column) if value not in levels]:
                raise InputError(
                    f"{name} has no level {unknown[0]!r}. It has {listed(list(levels))}."
                )
            points[name] = [levels[str(value)] for value in column]
        matrix = self._build(self.spec, points).to_numpy(float)[:, self._first :]
        if not np.isfinite(matrix).all():
            raise InputError("A term has no finite value at the covariates given for prediction.")
        return matrix

    def _build(self, terms: Any, frame: pd.DataFrame, **options: str) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return terms.get_model_matrix(frame, context={}, na_action="ignore", **options)
        except (FormulaicError, ValueError, TypeError) as error:
            raise InputError(f"Cannot use the formula {self.formula.text!r}: {error}") from None


def _with_first(column: pd.Series, reference: str) -> pd.Categorical:
    levels = pd.Categorical(column).categories
    if reference not in map(str, levels):
        known = listed(list(map(str, levels)))
        raise InputError(f"{column.name} has no level {reference!r}. It has {known}.")
    return pd.Categorical(column, sorted(levels, key=lambda level: str(level) != reference))


def _refuse_spellings(table: Table, name: str, column: pd.Series) -> None:
    """ "Yes" beside "yes" would silently become two groups."""
    usual = column.value_counts().index.to_series()
    odd = usual[usual.str.lower().duplicated()]
    complaint = "differs from another category only in letter case. Spell them alike."
    table.require(name, ~column.isin(odd).to_numpy(), complaint)


def _columns_in(factor: Any) -> list[str]:
    if factor.eval_method.value != "python":
        return [factor.expr] if factor.eval_method.value == "lookup" else []
    quoted = re.findall(r"`([^`]*)`", factor.expr)
    stand_ins = {f"_quoted_{i}": name for i, name in enumerate(quoted)}
    plain = factor.expr
    for stand_in, name in stand_ins.items():
        plain = plain.replace(f"`{name}`", stand_in)
    try:
        # A backtick inside a string could make formulaic and us read different code.
        if "`" in plain or any(set(name) & set("'\"\\") for name in quoted):
            raise ValueError
        return [stand_ins.get(name, name) for name in _vetted(ast.parse(plain, mode="eval").body)]
    except (SyntaxError, ValueError):
        if remedy := instead_of(factor.expr):
            raise InputError(f"The formula cannot use {factor.expr}. {remedy}") from None
        raise InputError(
            f"The formula cannot use {factor.expr}. A term may hold columns, numbers, + - * / **, "
            f"comparisons and {', '.join(sorted(FUNCTIONS))}. "
            "For an offset, add offset(log(HEADER)) once, or use --column exposure=HEADER."
        ) from None


def _vetted(node: ast.expr) -> list[str]:
    """The names in an expression. Raises ValueError at anything but plain arithmetic."""
    match node:
        case ast.Name(id=name) if not name.startswith("__"):
            return [name]
        case ast.Constant(value=int() | float()):
            return []
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return _vetted(operand)
        case ast.BinOp(left=left, op=op, right=right) if isinstance(op, ARITHMETIC):
            names = _vetted(left) + _vetted(right)
            if names or not isinstance(op, ast.Pow):  # 9**9**9 would never finish
                return names
        case ast.Compare(left=left, ops=[op], comparators=[right]) if isinstance(op, COMPARISONS):
            return _vetted(left) + _argument(right)
        case ast.Call(func=function, args=arguments, keywords=named) if (
            ast.unparse(function) in FUNCTIONS
        ):
            settings = [*arguments[1:], *(keyword.value for keyword in named)]
            if ast.unparse(function) in ("poly", "bs") and not all(map(_is_small, settings)):
                raise ValueError
            if all(keyword.arg for keyword in named):
                return [name for each in (*arguments[:1], *settings) for name in _argument(each)]
    raise ValueError


def _argument(node: ast.expr) -> list[str]:
    return [] if isinstance(node, ast.Constant) and isinstance(node.value, str) else _vetted(node)


def _is_small(node: ast.expr) -> bool:
    return (
        isinstance(node, ast.Constant)
        and isinstance(node.value, int)
        and node.value <= HIGHEST_DEGREE
    )
