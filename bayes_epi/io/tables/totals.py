"""Ask about a row that sums up the others, which would otherwise count as one more record."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.tables.cells import Grid
from bayes_epi.io.tables.values import as_text

TOTAL = r"(?:grand |sub[- ]?)?(?:totals?|totaal|totale|sum|summe|gesamt|insgesamt)"
SUMMARY = rf"{TOTAL}\b.*|(?:all|all ages|all years|overall|mean|average):?"
REMEDY = "If it is a real record, add --keep-totals. If it is a total, take it out of the table."


def refuse_labelled_totals(grid: Grid) -> None:
    for _, cells in grid.cells.items():
        if cells.dtype.kind != "O" or (text := as_text(cells)).max() < "A":
            continue  # no cell begins with a letter
        total = text.str.fullmatch(f"{TOTAL}:?", case=False)
        # "Total hip replacement" or "All" marks a total only as the odd one out at the end.
        if re.fullmatch(SUMMARY, text.iloc[-1], re.I):
            summary = text.str.fullmatch(SUMMARY, case=False)
            total = total | (summary & (summary.sum() == 1))
        if total.all():  # "Total" throughout is a stratum, such as both sexes
            continue
        for label in text[total].unique():
            marked = text == label
            if marked.sum() == 1 or _closes_each_group(text) or _adds_up(grid, marked, ~total):
                raise InputError(
                    f"{grid.place}, row {marked.idxmax()}: {label!r} may mark a summary of other "
                    f"rows. {REMEDY}"
                )


def _closes_each_group(labels: pd.Series) -> bool:
    """Men, Women, Total, over and over. A category such as a total resection is not so regular."""
    times = labels.value_counts()
    return len(times) > 2 and times.nunique() == 1


def _adds_up(grid: Grid, totals: pd.Series, parts: pd.Series) -> bool:
    for _, cells in grid.cells.items():
        values = pd.to_numeric(
            as_text(cells).str.replace(r"[,\s]", "", regex=True), errors="coerce"
        )
        whole = values[totals].sum()
        if whole > 0 and np.isclose(whole, values[parts].sum(), rtol=0.005):  # parts get rounded
            return True
    return False


def refuse_sums(grid: Grid, columns: Mapping[str, pd.Series]) -> None:
    """A first or last row that is the sum of the rest, too exactly to be chance."""
    numbers = {h: c for h, c in columns.items() if c.dtype == float and c.min() >= 0}
    for row in grid.cells.index[[-1, 0]]:
        parts = {
            header: np.count_nonzero(column) - 1
            for header, column in numbers.items()
            if column.get(row, 0) >= 20 and np.isclose(2 * column[row], column.sum(), rtol=1e-9)
        }
        # A few small counts can add up by chance, but hardly in two columns at once.
        if parts and min(parts.values()) >= (2 if len(parts) > 1 else 4):
            raise InputError(
                f"{grid.place}, row {row}, column {next(iter(parts))!r}: this is the sum of all "
                f"the other rows. {REMEDY}"
            )
