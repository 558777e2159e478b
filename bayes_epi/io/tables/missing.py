"""Which cells are missing, and the question to ask when some are or may be."""

import re
import shlex
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.tables.values import MISSING, Column, as_text

DASHES = ("-", "--", "–", "—", "−")
NINES = (99, 999, 9999, 99999, 999999, 99.9, 999.9)
SENTINELS = (-9, *NINES, *(-code for code in NINES))


def missing_cells(cells: pd.Series, codes: Sequence[str] | None) -> pd.Series:
    """`codes` are the user's, if they gave any. An empty cell is missing in any case."""
    numbers = [float(code) for code in codes or () if re.fullmatch(r"-?\d+\.?\d*", code)]
    if cells.dtype.kind in "iuf":
        return cells.isna() | cells.isin(numbers)
    text = as_text(cells)
    if codes is None:
        return text.str.fullmatch(MISSING, case=False)
    missing = text.isin(["", *codes])
    if numbers:  # -999 may have been saved as -999.0 or -999,00
        missing |= text.str.replace(r"[.,]0+$", "", regex=True).isin(codes)
    return missing


def refuse_missing(place: str, gaps: Mapping[str, pd.Series]) -> None:
    """`gaps` holds the missing cells under each header."""
    parts = []
    for header, cells in gaps.items():
        if len(cells):
            first = as_text(cells.iloc[:1]).iloc[0]
            shown = repr(first) if first else "empty"
            parts.append(f"{len(cells):,} in column {header!r} (row {cells.index[0]} is {shown})")
    if parts:
        raise InputError(
            f"{place} has missing values: {'; '.join(parts)}. Fill them in, or add --missing drop "
            "to analyse the complete rows. If a code is a real value, list exactly the codes that "
            "mean missing with --na (--na '' for none)."
        )


def ask_about_codes(columns: Sequence[tuple[Column, np.ndarray]], usual: set[str]) -> None:
    """Stop at a dash or a -999. `usual` are the other missing codes that the table holds."""
    places, found = [], set()
    for column, read in columns:
        suspect = _sentinels(read) if read.dtype == float else _dashes(read)
        if suspect.any():
            text = as_text(column.cells[suspect])
            places.append(f"row {text.index[0]}, column {column.header!r}: {text.iloc[0]!r}")
            found |= set(text.str.replace(r"[.,]0+$", "", regex=True))
    if places:
        raise InputError(
            f"{column.grid.place}, {'; '.join(places)} may be a code for a missing value. "
            f"If so, add {_option(found | usual)} --missing drop. If it is a real value, add "
            f"{_option(usual)}."
        )


def _option(codes: set[str]) -> str:
    return f"--na={shlex.quote(','.join(sorted(codes - {''})))}"


def _dashes(words: np.ndarray) -> np.ndarray:
    text = pd.Series(words)
    if text.eq("+").any():  # then a dash is a negative result
        return np.zeros(len(words), bool)
    return text.isin(DASHES).to_numpy()


def _sentinels(values: np.ndarray) -> np.ndarray:
    """Runs of nines that stand far outside the other values."""
    nines = np.isin(values, SENTINELS)
    rest = values[~nines]
    if not len(rest):
        return nines & (values < 0)
    far = np.abs(values) / 2 > np.abs(rest).max()
    only_negatives = (values < 0) & (rest.min() >= 0)
    return nines & (far | only_negatives)
