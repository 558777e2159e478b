"""A column of cells as numbers, times or words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from numbers import Number
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_epi.errors import InputError
from bayes_epi.io.numerals import ANY_NUMBER, NUMBER, to_floats
from bayes_epi.io.tables.cells import Grid
from bayes_epi.io.tables.periods import period_of, period_starts
from bayes_epi.io.tables.table import Role

SAMPLE_ROWS = 1000  # enough to tell what a column holds
LEFT_OUT = r"|\.|n/?a|nan|<na>"  # on purpose, unlike a spreadsheet's #DIV/0!
MISSING = r"|\.|\?+|#?n/?a|nan|nat|null|<na>|#[a-z/0]+[!?]"
DATE_FORMATS = [
    *(f"{order} {year}" for order in ("%d %m", "%m %d") for year in ("%Y", "%y")),
    *(f"{order} %Y" for order in ("%d %b", "%b %d", "%b", "%d %B", "%B %d", "%B", "%m")),
    "%d %b %y",
    "%Y %b",
]
SERIAL_DATES = (20_000, 60_000)  # 1954 to 2064, as a spreadsheet counts days
YEAR_FIRST = r"[0-9]{4}[-/.][0-9]"
WHOLE_DATE = r"[0-9]{1,4}([-/. ])\w+\1[0-9]{1,4}(?:[ T].*)?"  # not 2010-14, which is a period
LEAP_MONTH_STARTS = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])


def as_text(cells: pd.Series) -> pd.Series:
    """Cells as the user sees them, without padding."""
    if cells.dtype == object:  # a workbook holds 2019 as 2019.0
        cells = cells.map(lambda c: str(c).removesuffix(".0") if type(c) is float else c)
    return cells.astype("str").fillna("").str.strip()


def holds(role: Role, cells: pd.Series) -> bool:
    """Whether a column is mostly numbers or, if the role is a time, dates."""
    text = as_text(cells.iloc[:SAMPLE_ROWS])
    text = text[~text.str.fullmatch(MISSING, case=False)]
    if _mostly(text.str.fullmatch(ANY_NUMBER)):
        return True
    return role.kind == "time" and _mostly(_date_readings(text)[0].notna())


def _mostly(flags: pd.Series) -> bool:
    return 2 * int(flags.sum()) > len(flags)


@dataclass(frozen=True)
class Column:
    """The cells that one role needs. What was assumed about them is added to `notes`."""

    grid: Grid
    position: int
    header: str
    notes: list[str]

    @property
    def cells(self) -> pd.Series:
        return self.grid.cells[self.position]

    def levels(self, values: np.ndarray) -> list[str]:
        """The order of a column of words, where the file or its value labels give one."""
        if values.dtype == float:
            return []
        categories = getattr(self.cells.dtype, "categories", [])
        return list(dict.fromkeys(map(_tidied, as_text(pd.Series(categories, dtype=object)))))

    def _sample(self) -> pd.Series:
        return as_text(self.cells.iloc[:: len(self.cells) // SAMPLE_ROWS + 1])

    def _period(self, role: Role) -> str:
        return (
            period_of(self._sample(), self.header, role.kind == "time")
            if role.kind != "category"
            else ""
        )

    def kind(self, role: Role) -> Literal["numbers", "dates", "words"]:
        if role.kind == "number":
            return "numbers"
        if self._period(role):
            return "dates"
        if self.cells.dtype.kind in "iuf":
            return "numbers"
        sample = self._sample()
        numbers = sample.str.fullmatch(ANY_NUMBER)
        if role.kind == "category":
            return "numbers" if self._plain_codes() else "words"
        if role.kind == "any" and self.cells.dtype == "category" and numbers.all():
            return "words"  # a factor, whatever its levels look like
        if _mostly(numbers):
            return "numbers"
        dated = _mostly(sample.str.fullmatch(WHOLE_DATE)) and holds(Role("", kind="time"), sample)
        return "dates" if role.kind == "time" or dated else "words"

    def _plain_codes(self) -> bool:
        """Whether numbers would keep every category apart, unlike 3a, or 250.1 and 250.10."""
        distinct = pd.Series(as_text(self.cells).unique())
        numbers = pd.to_numeric(distinct.str.replace(",", "."), errors="coerce")
        return self.cells.dtype != "category" and numbers.notna().all() and numbers.is_unique

    def read(self, role: Role) -> np.ndarray:
        values = self._values(role)
        if role.kind == "time" and SERIAL_DATES[0] < values.min() <= values.max() < SERIAL_DATES[1]:
            self.notes.append(
                f"Column {self.header!r} looks like spreadsheet day numbers and was used as it "
                "is, so time is in days. Format it as dates to get years."
            )
        return values

    def _values(self, role: Role) -> np.ndarray:
        kind = self.kind(role)
        if kind == "dates":
            return self._years(as_text(self.cells), self._period(role))
        if kind == "words":
            codes, distinct = as_text(self.cells).factorize()
            return np.array([_tidied(word) for word in distinct], object)[codes]
        if self.cells.dtype.kind in "iuf":
            return self._finite(self.cells.to_numpy(float, na_value=np.nan, copy=True), role)
        values = self._numbers(as_text(self.cells))
        if np.isnan(values).all() and self.header in self.grid.codes:
            # Labels on 0 and 1 leave no doubt about the numbers. Other codes are arbitrary.
            codes = self.grid.codes[self.header].iloc[self.cells.index - 1]
            if codes.isin([0, 1]).all():
                return codes.to_numpy(float)
        return self._finite(values, role)

    def _refuse(self, bad: pd.Series | np.ndarray, complaint: str) -> None:
        """Stop at the first bad cell, if there is one. `complaint` follows its value."""
        if not bad.any():
            return
        text = as_text(self.cells[bad].iloc[:1])
        problem = f"{text.iloc[0][:60]!r} {complaint}"
        others = f" ({bad.sum()} rows are affected.)" if bad.sum() > 1 else ""
        raise InputError(
            f"{self.grid.place}, row {text.index[0]}, column {self.header!r}: {problem}{others}"
        )

    def _finite(self, values: np.ndarray, role: Role) -> np.ndarray:
        bad = ~np.isfinite(values)
        if role.may_be_missing and bad.any():
            bad &= ~as_text(self.cells).str.fullmatch(LEFT_OUT, case=False).to_numpy(bool)
        if bad.any():
            self._refuse(bad, f"is not a finite number. {self._remedy(role)}")
        return values

    def _remedy(self, role: Role) -> str:
        if self.header in self.grid.codes:
            return f"It is a value label. To use the codes, name the column {self.header}.codes."
        if role.may_be_missing:
            return "Correct it, or write NA."
        remedy = "Correct it or, if it means missing, list it in --na and add --missing drop."
        if not role.required:
            return f"{remedy} To ignore the column, add --column {role.option or role.name}=none."
        if role.kind == "any":
            return f"{remedy} For categories in a formula, write C({self.header})."
        return remedy

    def _numbers(self, text: pd.Series) -> np.ndarray:
        """NaN where a cell is not a number."""
        stored = _stored_numbers(self.cells)
        mark = self._decimal_mark(text.mask(stored, "") if stored.any() else text)
        if mark == ",":
            self.notes.append(f"Column {self.header!r} was read with a decimal comma.")
        values = to_floats(pa.array(text), mark, thousands=True)
        if stored.any():
            values[stored] = to_floats(pa.array(text[stored]), ".", thousands=False)
        return values

    def _decimal_mark(self, text: pd.Series) -> str:
        """The column decides, or else the separator, or else the other columns."""
        if marks := _evident_marks(text.iloc[:SAMPLE_ROWS]):
            return marks[0]
        commas = text.str.contains(",", regex=False).any()
        if not commas and (
            self.grid.decimal_point or not text.str.contains(".", regex=False).any()
        ):
            return "."
        if marks := _evident_marks(text):
            return marks[0]
        if not commas and self.grid.cells.shape[1] == 1 and text.str.contains(r"\.").all():
            # This is how any program writes one column to three decimals.
            self.notes.append(f"In column {self.header!r} the point was read as a decimal point.")
            return "."
        doubtful = text.str.fullmatch(ANY_NUMBER) & text.str.contains("[.,]")
        others = pd.Series(self.grid.cells.iloc[:SAMPLE_ROWS].to_numpy(object).ravel())
        if len(marks := _evident_marks(as_text(others[~_stored_numbers(others)]))) == 1:
            return marks[0]
        self._refuse(
            doubtful,
            "is ambiguous: the mark may be a decimal or a thousands separator. Remove thousands "
            "separators or, if it is a decimal, add a 0 to the end of this number.",
        )
        return "."

    def _years(self, text: pd.Series, period: str) -> np.ndarray:
        codes, distinct = text.factorize()  # a line list repeats its dates
        if period == "week or month":
            remedy = "Head the column 'week' or 'month', or write 2024-W01 or 2024-01."
            self._refuse(codes == 0, f"may be a year and a week, or a month. {remedy}")
        if period:
            dates = period_starts(pd.Series(distinct), period)
            self._refuse(
                dates.isna().to_numpy()[codes], f"is no {period} of the calendar. Correct it."
            )
        else:
            dates = self._dates(codes, distinct)
        held = f"{period}s" if period in ("week", "month") else "dates"
        self.notes.append(f"Column {self.header!r} holds {held}, so time is in years.")
        return _decimal_years(dates)[codes]

    def _dates(self, codes: np.ndarray, distinct: pd.Index) -> pd.Series:
        best, *others = _date_readings(pd.Series(distinct))
        remedy = "Write dates as YYYY-MM-DD, and weeks as 2024-W01."
        self._refuse(best.isna().to_numpy()[codes], f"is not a number or a date. {remedy}")
        for other in others:
            if other.notna().all():
                differs = (other != best).to_numpy()[codes]
                self._refuse(differs, f"is ambiguous: day first or month first? {remedy}")
        seasons = pd.Series(distinct).str.fullmatch(r"[0-9]{4}[-/][0-9]{2}")
        if len(best) > 1 and (seasons & (best.dt.month == (best.dt.year + 1) % 100)).all():
            self._refuse(codes == 0, "looks like a season, not a month. Give its first year.")
        return best


def _tidied(word: str) -> str:
    """One spelling for words that look the same."""
    visible = re.sub("[\u00ad\u200b\u2060\ufeff]", "", word)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def numbers_or_years(values: Sequence[Any]) -> pd.Series:
    """Values to predict at. An ISO date becomes a decimal year, and anything else NaN."""
    text = as_text(pd.Series(list(values), dtype=object))
    iso = text.str.match(r"[0-9]{4}-[0-9]{2}-").all()
    if iso and (dates := _date_readings(text)[0]).notna().all():
        return pd.Series(_decimal_years(dates))
    return pd.to_numeric(text, errors="coerce").astype(float)


def _stored_numbers(cells: pd.Series) -> np.ndarray:
    """Which cells are numbers already. They say nothing of how the text ones are written."""
    if cells.dtype != object:
        return np.full(len(cells), cells.dtype.kind in "iuf")
    return np.array(
        [isinstance(c, Number) and not isinstance(c, bool | complex) for c in cells], bool
    )


def _evident_marks(text: pd.Series) -> list[str]:
    """The decimal marks that some cell proves, the commoner first."""
    point, comma = (text.str.fullmatch(pattern) for pattern in NUMBER.values())
    votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return sorted((mark for mark in votes if votes[mark]), key=lambda mark: -votes[mark])


def _date_readings(text: pd.Series) -> list[pd.Series]:
    """The column in each format, the most complete first. One format must fit every cell."""
    # pandas takes "today" and a bare "2020" for dates.
    iso = text.where(text.str.match(YEAR_FIRST))
    iso = iso.str.replace(r"(:[0-9.]+)[-+][0-9:]+$", r"\1", regex=True)  # keep the local day
    readings = [pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True)]
    if readings[0].notna().all():
        return readings
    fields = text.where(text.str.contains("[0-9]")).str.replace(r"[-/., ]+", " ", regex=True)
    colons = text.iloc[0].count(":")
    clock = {0: "", 1: " %H:%M"}.get(colons, " %H:%M:%S")
    for form in DATE_FORMATS:
        dates = pd.to_datetime(fields, format=form + clock, errors="coerce", utc=True)
        # Two-digit years would put 1965 in 2065.
        readings.append(dates.where(dates.dt.year <= date.today().year) if "%y" in form else dates)
    return sorted(readings, key=lambda dates: dates.isna().sum())


def _decimal_years(dates: pd.Series) -> np.ndarray:
    """28 and 29 February share one day, so that every year is the same 365 days long."""
    clock = (dates - dates.dt.normalize()) / pd.Timedelta(days=1)
    day = LEAP_MONTH_STARTS[dates.dt.month - 1] + dates.dt.day - 1 + clock
    return dates.dt.year.to_numpy() + np.interp(day, [0, 58, 60, 366], [0, 58, 59, 365]) / 365
