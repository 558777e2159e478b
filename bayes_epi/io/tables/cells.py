"""A file, or data in memory, as grids of cells. Nothing here knows which row is the header."""

import csv
import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import mode
from typing import Any

import pandas as pd
import pyarrow as pa

from bayes_epi.errors import InputError
from bayes_epi.io import delimited
from bayes_epi.io.tables import datasets

MAX_ROWS = 5_000_000
MAX_BYTES = 500_000_000
SPACED_SUFFIXES = (".txt", ".dat")  # elsewhere a space is part of a cell
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls


@dataclass(frozen=True)
class Grid:
    """Cells indexed by the row number that the user sees. Short rows end in nulls."""

    source: str
    cells: pd.DataFrame
    headers: list[str] | None = None  # unknown for text and workbooks
    sheet: str = ""  # named only where the workbook has several
    decimal_point: bool = False  # whether 1.234 can be taken at face value
    codes: Mapping[str, pd.Series] = field(default_factory=dict)  # behind labelled columns

    @property
    def place(self) -> str:
        return f"{self.source}, sheet {self.sheet!r}" if self.sheet else self.source


def read_grids(source: Any, lone_name: str) -> list[Grid]:
    """One grid for each sheet. `lone_name` heads a bare sequence of values."""
    if not isinstance(source, str | os.PathLike):
        return [_from_memory(source, lone_name)]
    name = os.fspath(source)
    try:
        if os.path.getsize(name) > MAX_BYTES:
            raise InputError(f"{name} is over {MAX_BYTES / 1e6:g} MB. Keep only what you need.")
        if name.lower().endswith(datasets.SUFFIXES):
            frame, codes = datasets.read_dataset(name, MAX_ROWS + 1)
            _check_length(name, len(frame))
            return [replace(_from_memory(frame, lone_name), source=name, codes=codes)]
        with open(name, "rb") as file:
            data = file.read()
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    if data.startswith(WORKBOOK_SIGNATURES):
        return _from_workbook(name, data)
    return [_from_text(name, delimited.decode(data, name))]


def _check_length(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has more than {MAX_ROWS:,} rows. Aggregate or sample them.")


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(range(1, len(frame) + 1)).set_axis(range(frame.shape[1]), axis=1)


def _from_memory(data: Any, lone_name: str) -> Grid:
    try:
        if isinstance(data, Mapping):
            # By position: pandas would align Series on their labels and pad the gaps.
            data = pd.DataFrame({key: pd.Index(cells).array for key, cells in data.items()})
        elif not isinstance(data, pd.DataFrame):
            data = pd.DataFrame({lone_name: pd.Series(data)})
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(
            f"the data is not a table ({error}). Give a path, a DataFrame, one sequence of "
            "values, or a mapping of names to sequences of equal length."
        ) from error
    _check_length("the data", len(data))
    cells, headers = _numbered(data), [str(header).strip() for header in data.columns]
    # After a groupby or a crosstab, the years or the word "Total" are in the index.
    for level, name in enumerate(data.index.names):
        labels = data.index.get_level_values(level)
        if name not in headers and (name or labels.dtype.kind == "O"):
            cells[len(headers)] = labels
            headers.append(str(name or ""))
    return Grid("the data", cells, headers, decimal_point=True)


def _from_workbook(name: str, data: bytes) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        grids = []
        for title in titles:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            _check_length(name, sheet.height - 1)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            # An error such as #DIV/0! is kept as its text, or its row might pass for empty.
            cells = pd.DataFrame([[getattr(c, "value", c) for c in r] for r in rows], dtype=object)
            grids.append(Grid(name, _numbered(cells), sheet=title if len(titles) > 1 else ""))
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be opened as a workbook ({error}). Save it again as xlsx or CSV."
        ) from error
    return grids or [Grid(name, pd.DataFrame())]


def _from_text(name: str, text: str) -> Grid:
    text = text if text.endswith("\n") else text + "\n"
    length = text.count("\n")
    _check_length(name, length - 1)
    start = text[: delimited.SAMPLE_SIZE].split("\n")[: delimited.SAMPLE_LINES]
    lines = [line for line in start if line.strip()]
    if not lines:
        return Grid(name, pd.DataFrame())
    separator = delimited.find_separator(lines, allow_spaces=name.lower().endswith(SPACED_SUFFIXES))
    if separator == delimited.SPACES:
        text = delimited.single_spaced(text)
        lines = [delimited.single_spaced(line) for line in lines]
    try:
        widths = [len(row) for row in csv.reader(lines, delimiter=separator)]
        if _has_row_names(lines, widths, separator):
            text = f'""{separator}{text}'
            widths[0] += 1
        cells = _split(text, separator, mode(widths), max(widths))
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f"{name} cannot be split into rows and columns. Look for an unclosed quotation mark."
        ) from error
    if '"' in text and len(cells) < length:
        _check_quotes(name, cells, separator)
    return Grid(name, cells, decimal_point=separator == "," and mode(widths) > 1)


def _has_row_names(lines: list[str], widths: list[int], separator: str) -> bool:
    """R's write.table starts each row with its name, and gives that column no header."""
    rows = lines[1:-1] or lines[1:]  # the sample may end in the middle of a line
    if set(widths[1 : len(rows) + 1]) != {widths[0] + 1} or rows[0].endswith(separator):
        return False
    names = [row.split(separator)[0] for row in rows]
    if all(line.startswith('"') for line in [lines[0], *rows]):
        return len(set(names)) == len(names)
    # Between commas, the extra field may be the half of a decimal.
    return separator != "," and names == [str(row + 1) for row in range(len(rows))]


def _split(text: str, separator: str, width: int, widest: int) -> pd.DataFrame:
    """Arrow splits the rows of the usual width, at speed, and hands over the others."""
    odd: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        odd[row.number] = row.text
        return "skip"

    table = delimited.split_rows(text, separator, width, pa.large_string(), set_aside)
    cells = _numbered(table.to_pandas())
    if not odd:
        return cells
    cells.index = pd.RangeIndex(1, len(cells) + len(odd) + 1).difference(list(odd))
    rows = [delimited.split_line(line, separator) for line in odd.values()]
    # One runaway row must not widen a million others.
    rows = [[*row[:widest], "".join(row[widest:])] if row[widest:] else row for row in rows]
    ragged = pd.DataFrame([dict(enumerate(row)) for row in rows], index=list(odd), dtype="str")
    return pd.concat([cells, ragged]).sort_index()


def _check_quotes(name: str, cells: pd.DataFrame, separator: str) -> None:
    """A stray quotation mark turns the rows after it into one cell, even in an unused column."""
    mark = re.escape(separator)
    record = rf"\n(?:.*{mark})? *-?[\d.,]+ *{mark}|\n.*{mark} *-?[\d.,]+ *(?:\n|$)"
    swallowed = cells.apply(lambda column: column.str.contains(record)).any(axis=1)
    if swallowed.any():
        raise InputError(
            f"{name}, row {swallowed.idxmax()}: a quotation mark opens a cell that runs on over "
            "the next rows. Close or remove it."
        )
