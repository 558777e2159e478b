"""Recognise a table of cell counts, whose rows would otherwise be taken for single records."""

import math

import numpy as np
import pandas as pd

from bayes_epi.io.numerals import GROUPING
from bayes_epi.io.tables.values import as_text

MOST_CELLS = 500


def count_columns(cells: pd.DataFrame, used: list[int], spare: list[int]) -> list[int]:
    """The spare columns that may say how many records each row stands for."""
    if not 2 <= len(cells) <= MOST_CELLS:
        return []
    text = cells[used + spare].apply(as_text)
    if not all(_classifies(text[at]) for at in used):
        return []
    # The table may also be split by columns that this model leaves out. Row numbers are not among
    # them, as they would make any rows look distinct.
    splitting = [at for at in spare if _classifies(text[at]) and not text[at].is_unique]
    found = []
    for candidate in spare:
        strata = [at for at in splitting if at != candidate]
        crossed = _each_pattern_once(text[used]) or _each_pattern_once(text[used + strata])
        if crossed and _may_be_counts(text[candidate]):
            found.append(candidate)
    return found


def _classifies(text: pd.Series) -> bool:
    """Whether a column sorts rows into classes, unlike a measurement or an identifier."""
    if text.nunique() <= 2 * len(text) / 3:
        return True
    if not text.str.fullmatch("[0-9]{1,9}").all():
        return len(text) == 2 and not text.str.contains("[0-9]").any()
    values = text.astype(int)  # 0, 1, 2, ... events, each beside how often it was seen
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return in_order and values.min() <= 1 and values.max() < 2 * len(text)


def _each_pattern_once(text: pd.DataFrame) -> bool:
    patterns = math.prod(text.nunique().tolist())
    return patterns <= 4 * len(text) and not text.duplicated().any()


def _may_be_counts(text: pd.Series) -> bool:
    # A cell may be empty or suppressed, and a count may be written 43.0 or 1,234.
    plain = text.str.replace(r"^<|\.0$", "", regex=True)
    plain = plain.str.replace(rf"[,.{GROUPING}]([0-9]{{3}})\b", r"\1", regex=True)
    whole = plain.str.fullmatch("[0-9]+")
    if whole.mean() <= 0.5 or plain[~whole].str.contains("[0-9]").any():
        return False
    values = plain[whole].astype(float).to_numpy()
    numbers_the_rows = len(values) > 2 and (np.diff(values) == 1).all()
    return values.max() > 1 and not numbers_the_rows
