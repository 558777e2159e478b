"""The columns that each model asks for, and how its table is read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from bayes_epi.errors import InputError
from bayes_epi.io.tables.margins import header_key
from bayes_epi.io.tables.matching import quoted
from bayes_epi.io.tables.reader import read_headers, read_table
from bayes_epi.io.tables.table import Reading, Role, Table, by_role
from bayes_epi.models.columns.counts import (
    COUNT,
    EXPOSURE,
    FREQUENCY,
    PEOPLE,
    whole_counts,
    with_frequencies,
)
from bayes_epi.models.columns.outcomes import (
    COUNTS,
    with_counted_events,
    with_events,
    with_one_event,
)
from bayes_epi.models.formulas.formula import Formula

SAMPLE = (Role("y"),)
RATE = (COUNT, EXPOSURE)
TREND = (
    COUNT,
    Role("time", kind="time", aliases=("year", "date", "t", "month", "week", "epiweek", "day")),
    EXPOSURE,
)
STUDIES = (
    Role("events_treated", aliases=("deaths_treated", "cases_treated", "event_e", "ai")),
    Role("n_treated", aliases=("total_treated", "n_e", "n1i")),
    Role("events_control", aliases=("deaths_control", "cases_control", "event_c", "ci")),
    Role("n_control", aliases=("total_control", "n_c", "n2i")),
    Role("study", required=False, kind="any", aliases=("trial", "author", "studlab")),
)
TESTS = (
    Role("test1", kind="any"),
    Role("test2", required=False, kind="any"),
    Role(
        "count",
        required=False,
        pattern=r"freq(uency)?|counts|n|(no|num|number)of(people|persons|patients|subjects)",
        doubtful=PEOPLE,
        meaning="the number of people",
        tally=True,
    ),
)
SIZE = "person-time or trials"  # a role that no covariate's name can clash with
CELL = replace(  # beside a yes or a no, a count is likely to be the cell of a 2×2 table
    FREQUENCY,
    doubtful=PEOPLE,
    meaning=f"the trials (if so, add --column trials=HEADER), or {FREQUENCY.meaning}",
)


def read_roles(
    data: Any, roles: Sequence[Role], columns: Mapping[str, str], reading: Reading
) -> Table:
    counted = COUNT.name in [role.name for role in roles]
    if not counted:
        _refuse_event(reading)
    roles = [*roles, FREQUENCY]
    table = with_frequencies(read_table(data, roles, by_role(columns, roles), reading))
    return with_counted_events(table, COUNT.name, reading.event) if counted else table


def read_tests(data: Any, columns: Mapping[str, str], reading: Reading) -> Table:
    """Each test has priors of its own, so only a lone column is taken for one unasked."""
    spellings = {"test": "test1", "frequency": "count"}
    columns = {spellings.get(role, role): header for role, header in columns.items()}
    if "test1" not in columns:
        others = [
            header
            for header in read_headers(data)
            if header not in columns.values()
            and not re.fullmatch(f"{PEOPLE}|id", header_key(header))
        ]
        if len(others) == 1 and header_key(others[0]) != "test2":
            columns["test1"] = others[0]
        elif others and "test1" not in map(header_key, others):
            place = data if isinstance(data, str | PathLike) else "the data"
            raise InputError(
                f"{place}: cannot tell which of the columns {quoted(others)} hold test results. "
                "Add --column test1=HEADER and, for a second test, --column test2=HEADER."
            )
    table = read_table(data, TESTS, columns, reading)
    return with_events(table, [role for role in ("test1", "test2") if role in table], reading.event)


def read_regression(
    data: Any,
    formula: Formula,
    size_role: str,
    columns: Mapping[str, str],
    reading: Reading,
    also: Sequence[Role] = (),
) -> Table:
    """`size_role` is "trials" for a binomial response, "exposure" for a count, and otherwise "".

    The column that fills it comes back as `SIZE`. `also` are further columns, named by header.
    """
    columns = _with_formula_size(formula, size_role, columns)
    grouped = columns.get("trials", "none").lower() != "none"
    may_be_words = (size_role == "trials" and not grouped) or reading.event not in (None, COUNTS)
    response = Role(formula.response, kind="any" if may_be_words else "number")
    roles = _with_terms([response], formula, also)
    used = [role.name for role in roles]
    if size_role:
        size = Role("trials", required=False) if size_role == "trials" else EXPOSURE
        aliases = () if size.name in used else (size.name,)
        roles.append(replace(size, name=SIZE, aliases=aliases, option=size.name))
    roles.append(CELL if size_role == "trials" and "trials" not in columns else FREQUENCY)
    table = _read_named(data, roles, used, columns, reading)

    if size_role == "exposure":
        return with_counted_events(table, formula.response, reading.event)
    if size_role == "trials" and SIZE not in table:
        return with_events(table, [formula.response], reading.event)
    _refuse_event(reading)
    if table[formula.response].dtype != float:
        raise InputError(
            f"{table.source}, column {formula.response!r} must hold counts, beside the trials in "
            f"{table.headers[SIZE]!r}. If each row is one outcome, add --column trials=none."
        )
    return _with_trials_added_up(table, formula.response) if formula.non_events else table


def read_survival(
    data: Any,
    formula: Formula,
    columns: Mapping[str, str],
    reading: Reading,
    also: Sequence[Role] = (),
) -> Table:
    """The event comes back as 0 and 1 if the formula, --event or its own words say which it is."""
    assert formula.surv
    surv, columns = formula.surv, _with_formula_size(formula, "", columns)
    times = [Role(name) for name in (surv.start, surv.stop) if name]
    roles = _with_terms([Role(formula.response, kind="any"), *times], formula, also)
    named = [role.name for role in roles]
    table = _read_named(data, [*roles, FREQUENCY], named, columns, reading)
    if not surv.event_value:
        return with_events(table, [formula.response], reading.event)
    if reading.event is not None:
        raise InputError("The formula already says which value is the event: leave out --event.")
    return with_one_event(table, formula.response, surv.event_value)


def _with_terms(outcome: list[Role], formula: Formula, also: Sequence[Role]) -> list[Role]:
    """A column that serves twice keeps its first role."""
    covariates = [
        Role(name, kind="category" if name in formula.categorical else "any")
        for name in formula.covariates
    ]
    strata = [Role(name, kind="category") for name in formula.strata]
    roles: dict[str, Role] = {}
    for role in (*outcome, *covariates, *strata, *also):
        roles.setdefault(role.name, role)
    return list(roles.values())


def _read_named(
    data: Any, roles: list[Role], named: list[str], columns: Mapping[str, str], reading: Reading
) -> Table:
    """`named` are the roles that are their own headers."""
    given = by_role(columns, roles)
    if unknown := set(given) - {role.name for role in roles}:
        raise InputError(f"This family has no role {min(unknown)!r}.")
    table = read_table(data, roles, {name: name for name in named} | given, reading)
    return with_frequencies(table)


def _with_formula_size(
    formula: Formula, size_role: str, columns: Mapping[str, str]
) -> Mapping[str, str]:
    """`columns`, with the exposure or the trials that the formula names."""
    if formula.exposure and size_role != "exposure":
        raise InputError("offset(log()) is for the poisson and negative-binomial families.")
    if (formula.trials or formula.non_events) and size_role != "trials":
        raise InputError("cbind() is for the binomial family.")
    header = formula.exposure or formula.trials or formula.non_events
    if not header:
        return columns
    if size_role in columns and (formula.non_events or columns[size_role] != header):
        raise InputError(
            f"The formula already gives the {size_role}: leave out --column {size_role}."
        )
    return {**columns, size_role: header}


def _with_trials_added_up(table: Table, events: str) -> Table:
    trials = table[events] + whole_counts(table, SIZE)
    header = f"{table.headers[events]} + {table.headers[SIZE]}"
    return replace(
        table, columns=table.columns | {SIZE: trials}, headers=table.headers | {SIZE: header}
    )


def _refuse_event(reading: Reading) -> None:
    if reading.event is not None:
        raise InputError("--event is for an outcome with two values, and this model has none.")
