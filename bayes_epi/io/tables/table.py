"""The columns that a model asks for, and the table that answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bayes_epi.errors import InputError


@dataclass(frozen=True)
class Role:
    """One column that a model needs."""

    name: str
    required: bool = True
    # A "time" is a number or a date. "any" keeps a column of words as text, and a "category"
    # also keeps codes such as 3a and 250.10.
    kind: Literal["number", "time", "any", "category"] = "number"
    aliases: tuple[str, ...] = ()
    pattern: str = ""  # for further synonyms, in lower case and without spaces
    doubtful: str = ""  # a pattern for headers that mean other things too, so the user must say
    meaning: str = ""  # given for an optional column that would change the answer
    tally: bool = False  # it says how many records a row stands for
    option: str = ""  # what --column calls it, if not its name
    may_be_missing: bool = False  # then a number that is NA or empty becomes NaN


@dataclass(frozen=True)
class Reading:
    """What the user has said about how to read their table."""

    missing: str | None = None  # "drop" leaves out incomplete rows
    na: str | Sequence[str] | None = None  # exactly the codes that mean missing
    event: str | None = None  # the outcome's value that counts as the event
    keep_totals: bool = False

    def __post_init__(self) -> None:
        if self.missing not in (None, "drop"):
            raise InputError(f"--missing takes only drop, not {self.missing!r}.")

    @property
    def missing_codes(self) -> list[str] | None:
        if self.na is None:
            return None
        codes = self.na.split(",") if isinstance(self.na, str) else np.ravel(self.na).tolist()
        return [str(code).strip().removesuffix(".0") for code in codes]


@dataclass(frozen=True)
class Table:
    """Complete columns by role, with enough of their origin to point at a cell."""

    source: str
    columns: dict[str, np.ndarray]
    headers: dict[str, str]
    rows: np.ndarray  # each record's row number, as the user's editor shows it
    notes: tuple[str, ...] = field(default=())  # how the file was read, where that was a choice
    levels: dict[str, list[str]] = field(default_factory=dict)  # of categories with a given order
    dated: set[str] = field(default_factory=set)  # the roles whose dates became years
    frequencies: np.ndarray | None = None  # how many records each row stands for, 1 or more
    incomplete: int = 0  # records left out for a missing value
    event: dict[str, str] = field(default_factory=dict)  # by role, the value that became 1

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.frequencies is None else self.frequencies

    @property
    def records(self) -> int:
        return int(self.weights.sum())

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, role: str) -> np.ndarray:
        return self.columns[role]

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def require(self, role: str, valid: np.ndarray, complaint: str) -> None:
        """Stop at the first cell that is not `valid`. `complaint` follows the cell's value."""
        if valid.all():
            return
        bad = np.flatnonzero(~valid)
        value = self[role][bad[0]]
        shown = repr(str(value)) if isinstance(value, str) else f"{value:.15g}"
        others = f" ({len(bad) - 1} more rows have the same problem.)" if len(bad) > 1 else ""
        raise InputError(
            f"{self.source}, row {self.rows[bad[0]]}, column {self.headers[role]!r}: "
            f"{shown} {complaint}{others}"
        )


def by_role(columns: Mapping[str, str], roles: Sequence[Role]) -> dict[str, str]:
    """`columns` as the user gave them, with each option under its role's name."""
    names = {role.option: role.name for role in roles if role.option}
    return {names.get(option, option): header for option, header in columns.items()}
