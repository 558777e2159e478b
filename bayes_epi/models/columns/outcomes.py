"""Which value of a yes-or-no column is the event."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Table
from bayes_epi.io.tables.values import as_text
from bayes_epi.wording import listed

YES = ("1", "yes", "y", "true", "t", "positive", "pos", "+", "detected", "reactive", "case")
NO = (
    "0",
    "no",
    "n",
    "false",
    "f",
    "negative",
    "neg",
    "-",
    "−",
    "not detected",
    "non-reactive",
    "control",
)
COUNTS = "counts"  # as --event, it says that 1 and 2 are not status codes


def words_of(column: np.ndarray) -> pd.Series:
    codes, distinct = pd.factorize(column)
    return as_text(pd.Series(distinct, dtype=object)).iloc[codes]


def event_options(words: Sequence[str]) -> str:
    return " or ".join(f"--event {shlex.quote(word)}" for word in words)


def with_events(table: Table, roles: Sequence[str], event: object) -> Table:
    """With each of `roles` as 0 and 1. One in unknown words stays, for `yes_or_no` to refuse."""
    columns, events = dict(table.columns), dict(table.event)
    written = {role: words_of(table[role]) for role in roles}
    for role, words in written.items():
        lower = words.str.lower()
        if event is None:
            if not lower.isin(YES + NO).all():
                continue
            yes = lower.isin(YES)
        else:
            wanted = as_text(pd.Series([event], dtype=object)).iloc[0].lower()
            yes = lower == wanted
            # One of two tests may have no positive result.
            seen = any(each.str.lower().eq(wanted).any() for each in written.values())
            if not seen or lower[~yes].nunique() > 1:
                raise InputError(
                    f"{table.source}, column {table.headers[role]!r} holds "
                    f"{listed(sorted(map(repr, words.unique())))}. --event {event} needs that "
                    "value and one other. Correct the option, or recode the column."
                )
        columns[role] = yes.to_numpy(float)
        events[role] = words[yes].mode().iloc[0] if yes.any() else str(event or 1)
    levels = {role: order for role, order in table.levels.items() if role not in events}
    return replace(table, columns=columns, event=events, levels=levels)


def with_one_event(table: Table, role: str, event: str) -> Table:
    """For `status == 2`, where every other value, of however many, is no event."""
    words = words_of(table[role])
    yes = words.str.lower() == event.lower().removesuffix(".0")
    if not yes.any():
        raise InputError(
            f"{table.source}, column {table.headers[role]!r} holds "
            f"{listed(sorted(map(repr, words.unique())))}, and never {event}. Correct the formula."
        )
    return replace(
        table,
        columns=table.columns | {role: yes.to_numpy(float)},
        event=table.event | {role: words[yes].iloc[0]},
        levels={name: order for name, order in table.levels.items() if name != role},
    )


def with_counted_events(table: Table, role: str, event: object) -> Table:
    """Survival data code their status as 1 and 2, which would pass for counts."""
    if event is not None:
        return table if event == COUNTS else with_events(table, [role], event)
    if table.records > 2 and set(np.unique(table[role])) == {1, 2}:
        raise InputError(
            f"{table.source}, column {table.headers[role]!r} holds only 1 and 2, like status "
            f"codes. Say which is the event with --event 2 or --event 1, or add --event {COUNTS} "
            "if they are numbers of events."
        )
    return table
