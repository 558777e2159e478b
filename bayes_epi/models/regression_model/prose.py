"""A regression in the words of a methods paragraph."""

import re
from collections.abc import Callable, Mapping, Sequence

from bayes_epi.io.tables.table import Table
from bayes_epi.models.columns.roles import SIZE
from bayes_epi.models.formulas.formula import Formula
from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.regression_model.terms import CENTRE, WIDE, Intercept, Term
from bayes_epi.priors import Gamma, Prior
from bayes_epi.wording import count, listed

PER = "per standard deviation of a continuous covariate, or from 0 to 1 of an indicator"


def method(family: Family, formula: Formula, outcome: str, whole_formula: str = "") -> str:
    text = (whole_formula or formula.text).strip()
    first, *others = formula.covariates or [""]
    words = f"a Bayesian {family.method} of {outcome}"
    if first:
        words += f" on {first}"
    if others:
        words += f", adjusted for {listed(others, len(others))},"
    if re.search(r"[:*(]", text):
        words = f"{words.rstrip(',')} (model formula: {text})"
    return words


def sample(
    family: Family, table: Table, rows: Rows, counted: Callable[[str], str], row_noun: str
) -> str:
    """`counted` puts the number of records before a noun. `row_noun` is for yes-or-no rows."""
    if not family.size_role:
        return counted("observations")
    events, size = count(rows.weight @ rows.y), count(rows.weight @ rows.size)
    if family.size_role == "exposure":
        time = f" in {size} {table.headers[SIZE]}" if SIZE in table else ""
        return f"{counted('counts')} ({events} events{time})"
    if SIZE not in table:
        return f"{counted(row_noun)} ({events} events)"
    groups = f" in {counted('groups')}" if len(table) + table.incomplete > 1 else ""
    return f"{size} individuals{groups} ({events} events)"


def priors(
    family: Family,
    terms: Sequence[Term],
    chosen: Mapping[str, Prior],
    wide: Mapping[str, Prior],
    absorbed: bool = False,
) -> str:
    slopes = [term for term in terms if not isinstance(term, Intercept)]
    as_wide = [term.name for term in slopes if chosen[term.name] == wide[term.name]]
    as_log_f = [term.name for term in slopes if chosen[term.name] == term.sparse_data_prior()]
    unit = "on the link scale" if family.size_role else "standard deviations of the outcome"
    if len(slopes) == len(terms) and not absorbed:
        unit += ", widened for the overall level"

    sentences = []
    for names, words in (
        (as_log_f, "weakly informative log-F(1, 1) priors"),
        (as_wide, f"normal priors with mean 0 and standard deviation {WIDE:g} {unit}"),
    ):
        if names and len(names) == len(slopes):
            sentences.append(f"Coefficients had {words}, {PER}.")
        elif names:
            sentences.append(f"The coefficients of {listed(names, 20)} had {words}, {PER}.")
    for name, prior in chosen.items():
        if name == CENTRE and prior == wide[CENTRE]:
            sentences.append(
                "The intercept, at average covariates, had a normal prior centred on the "
                f"sample's overall level, with standard deviation {WIDE:g} {unit}."
            )
        elif prior == Gamma(0, 0):
            sentences.append(f"The prior on {name} was flat in its logarithm.")
        elif name not in as_wide + as_log_f:
            subject = "the intercept at average covariates" if name == CENTRE else name
            sentences.append(f"The prior on {subject} was {prior}.")
    return " ".join(sentences)
