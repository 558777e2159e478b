"""The columns that each model asks for, and how its table is read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bayes_epi.errors import InputError
from bayes_epi.io.margins import header_key
from bayes_epi.io.tables import read_headers, read_table
from bayes_epi.models.counts import COUNT, EXPOSURE, FREQUENCY, PEOPLE, with_frequencies
from bayes_epi.models.formula import Formula
from bayes_epi.table import Reading, Role, Table, by_role

SAMPLE = (Role("y"),)
RATE = (COUNT, EXPOSURE)
TREND = (COUNT, Role("time", kind="time", aliases=("year", "date", "t", "week")), EXPOSURE)
STUDIES = (
    Role("events_treated", aliases=("deaths_treated", "cases_treated", "event_e", "ai")),
    Role("n_treated", aliases=("total_treated", "n_e", "n1i")),
    Role("events_control", aliases=("deaths_control", "cases_control", "event_c", "ci")),
    Role("n_control", aliases=("total_control", "n_c", "n2i")),
    Role("study", required=False, kind="any", aliases=("trial", "author", "studlab")),
)
TESTS = (
    Role("test1", kind="any", aliases=("test", "result")),
    Role("test2", required=False, kind="any"),
    Role("count", required=False, pattern=PEOPLE, meaning="the number of people"),
)
SIZE = "person-time or trials"  # a role that no covariate's name can clash with
CELL = replace(  # beside a yes or a no, a count is likely to be the cell of a 2×2 table
    FREQUENCY,
    pattern=PEOPLE,
    meaning=f"the trials (if so, add --column trials=HEADER), or {FREQUENCY.meaning}",
)


def read_roles(
    data: Any, roles: Sequence[Role], columns: Mapping[str, str], reading: Reading
) -> Table:
    roles = *roles, FREQUENCY
    return with_frequencies(read_table(data, roles, by_role(columns, roles)))


def read_tests(data: Any, columns: Mapping[str, str], reading: Reading) -> Table:
    """If just one or two columns are not the count or an identifier, they are the tests."""
    columns = {"test1" if role == "test" else role: header for role, header in columns.items()}
    tests = [
        header
        for header in read_headers(data)
        if header not in columns.values() and not re.fullmatch(f"{PEOPLE}|id", header_key(header))
    ]
    if not {"test1", "test2"} & set(columns) and len(tests) <= 2:
        columns |= dict(zip(("test1", "test2"), tests, strict=False))
    return read_table(data, TESTS, columns)


def read_regression(
    data: Any, formula: Formula, size_role: str, columns: Mapping[str, str], reading: Reading
) -> Table:
    """`size_role` is "trials" for a binomial response, "exposure" for a count, and otherwise "".

    The column that fills it comes back as `SIZE`.
    """
    used = (formula.response, *formula.covariates)
    kinds: dict[str, Any] = {formula.response: "any" if size_role == "trials" else "number"}
    roles = [Role(name, kind=kinds.get(name, "any")) for name in dict.fromkeys(used)]
    if size_role:
        size = Role("trials", required=False) if size_role == "trials" else EXPOSURE
        aliases = () if size.name in used else (size.name,)
        roles.append(replace(size, name=SIZE, aliases=aliases, option=size.name))
    roles.append(CELL if size_role == "trials" and "trials" not in columns else FREQUENCY)
    given = by_role(columns, roles)
    if unknown := set(given) - {role.name for role in roles}:
        raise InputError(f"This family has no role {min(unknown)!r}.")
    return with_frequencies(read_table(data, roles, {name: name for name in used} | given))
