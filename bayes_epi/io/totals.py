"""Refuse a row that sums up the others, which would otherwise count as one more record."""

import re

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.cells import Grid
from bayes_epi.io.values import as_text
from bayes_epi.table import Table

TOTAL = r"(?:grand |sub[- ]?)?(?:totals?|totaal|totale|sum|summe|gesamt|insgesamt)"
SUMMARY = rf"{TOTAL}\b.*|(?:all|all ages|all years|overall|mean|average):?"


def refuse_labelled_totals(grid: Grid, width: int) -> None:
    for at in range(width):
        cells = grid.cells[at]
        if cells.dtype.kind != "O" or (text := as_text(cells)).max() < "A":
            continue  # no cell begins with a letter
        total = text.str.fullmatch(f"{TOTAL}:?", case=False)
        # "Total hip replacement" or "All" marks a total only as the odd one out at the end.
        if re.fullmatch(SUMMARY, text.iloc[-1], re.I):
            summary = text.str.fullmatch(SUMMARY, case=False)
            total = total | (summary & (summary.sum() == 1))
        if total.any() and not total.all():  # "Total" throughout is a stratum, such as both sexes
            row, label = total.idxmax(), text[total].iloc[0]
            raise InputError(
                f"{grid.place}, row {row}: {label!r} marks a summary of other "
                "rows, not an observation. Delete the row."
            )


def refuse_sums(table: Table) -> None:
    """A first or last row that is the sum of the rest, too exactly to be chance."""
    columns = {r: c for r, c in table.columns.items() if c.dtype == float and c.min() >= 0}
    for end in (-1, 0):
        parts = {
            table.headers[role]: np.count_nonzero(column) - 1
            for role, column in columns.items()
            if column[end] >= 20 and np.isclose(2 * column[end], column.sum(), rtol=1e-9)
        }
        # A few small counts can add up by chance, but hardly in two columns at once.
        if parts and min(parts.values()) >= (2 if len(parts) > 1 else 4):
            raise InputError(
                f"{table.source}, row {table.rows[end]}, column {next(iter(parts))!r}: this is "
                "the sum of all the other rows. Delete the row if it is a total, or move it "
                "among the others if it is an observation."
            )
