"""Find a table's header and records among titles, footnotes and empty rows."""

import re
import unicodedata

import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.numerals import ANY_NUMBER
from bayes_epi.io.tables.cells import Grid
from bayes_epi.io.tables.table import Role
from bayes_epi.io.tables.values import MISSING, as_text, holds
from bayes_epi.wording import listed

MARGIN_ROWS = 100  # how far titles and footnotes may reach
SENTENCE_WORDS = 5  # too many for a label
FOOTNOTE = r"(?i)(data )?(source|(foot)?note)s?\s*:"


def header_key(header: str) -> str:
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFC", header)).strip('"').casefold()


def _filled(cells: pd.DataFrame) -> pd.DataFrame:
    """Without the empty rows."""
    empty = cells
    for position in cells.columns[:2]:  # these settle nearly every row, cheaply
        empty = empty.loc[as_text(empty[position]) == ""]
    rows = [row for row, line in _lines(empty).items() if not any(line)]
    return cells.drop(rows) if rows else cells


def _lines(cells: pd.DataFrame) -> dict[int, list[str]]:
    """A few rows as text, each with as many fields as it was written with."""
    block = cells.to_numpy(object)
    text = as_text(pd.Series(block.ravel(), dtype=object)).to_numpy().reshape(block.shape).tolist()
    widths = pd.notna(block).sum(axis=1)
    return {row: line[:width] for row, line, width in zip(cells.index, text, widths, strict=True)}


def has_number(line: list[str]) -> bool:
    return any(re.fullmatch(ANY_NUMBER, cell) for cell in line)


def _is_value(cell: str) -> bool:
    """Whether a would-be header is really a datum, good or bad."""
    if re.fullmatch(rf"{MISSING}|[-+]?inf|{ANY_NUMBER}|\W*\d[\W\d]*", cell, re.I):
        return True
    return bool(re.search(r"\d", cell)) and holds(Role("", kind="time"), pd.Series([cell]))


def find_header(grid: Grid, wanted: list[list[str]]) -> tuple[int, list[str]]:
    """The first row that names the most roles, and its cells. Blank if there is no header."""
    if grid.headers is not None:
        return 0, grid.headers
    lines = _lines(_filled(grid.cells.iloc[:MARGIN_ROWS]))
    if not lines:
        raise InputError(f"{grid.place} is empty, or its first {MARGIN_ROWS} rows are.")
    keys = [set(map(header_key, names)) for names in wanted]

    def score(row: int) -> int:
        cells = set(map(header_key, lines[row]))
        named = sum(bool(names & cells) for names in keys)
        # One name beside a number is more likely a label in a row of data.
        return 0 if named == 1 and has_number(lines[row]) else named

    row = max(lines, key=score)
    if not score(row):
        row = _table_start(lines)
    cells = [cell for cell in lines[row] if cell]
    if len(cells) == 1 and not score(row) and not _indexed(lines, row) and _is_value(cells[0]):
        return row - 1, [""] * len(lines[row])
    return row, [cell.strip('"') for cell in lines[row]]


def _indexed(lines: dict[int, list[str]], row: int) -> bool:
    """Whether the rows below are wider, as under the ",0" that heads a saved Series."""
    return sum(map(bool, lines.get(row + 1, []))) > 1


def _table_start(lines: dict[int, list[str]]) -> int:
    """Where no row names a role: the first full-width row after the titles."""
    reach = {row: max(at for at, cell in enumerate(line) if cell) for row, line in lines.items()}
    usual = sorted(reach.values())[len(reach) // 2]
    full = [r for r in lines if reach[r] >= usual and not re.match("# |```|sep=", lines[r][0])]
    first_data = next((row for row in full if has_number(lines[row])), 0)
    # A title as wide as the table is told from the header by the gap below it.
    starts = [
        row
        for row in full
        if row < first_data and row - 1 not in full and not all(map(_is_value, lines[row]))
    ]
    return starts[-1] if starts else min(full or lines)


def data_rows(cells: pd.DataFrame, header: int, names: list[str], notes: list[str]) -> pd.DataFrame:
    cells = _filled(cells)
    titles = _lines(cells.loc[: header - 1 if any(names) else header])
    cells = cells.loc[header + 1 :]
    footnotes = _footnotes(_lines(cells.iloc[-MARGIN_ROWS:]))
    cells = cells.iloc[: len(cells) - len(footnotes)]
    for side, lines in (("above", titles), ("below", footnotes)):
        if lines:  # by number only: notes are saved, and the text might be someone's record
            notes.append(f"Skipped row(s) {listed(list(map(str, lines)))}, {side} the table.")
    if not any(names):
        notes.append(f"There is no header: row {header + 1} is the first value.")
    if len(names) == 1 and len(cells) and (gaps := cells.index[-1] - header - len(cells)):
        # In one column, an empty row may be a missing value.
        first = next(at for at, row in enumerate(cells.index, header + 1) if at != row)
        notes.append(f"Skipped {gaps} empty row(s) among the values, starting at row {first}.")
    return cells


def _footnotes(lines: dict[int, list[str]]) -> dict[int, list[str]]:
    """The closing lines of prose. A doubtful line stays, to be refused as data."""
    notes: dict[int, list[str]] = {}
    record = next(iter(lines.values()), [])
    for row, line in list(lines.items())[1:]:
        first, *rest = filter(None, line)
        # Below labels such as "Ohio", a lone "New York" is a record with its values missing.
        # Below a column of numbers, so is "not done".
        unlike_data = len(record) > 1 and has_number(record[:1]) and first == line[0]
        set_off = bool(notes) or row - 1 not in lines or unlike_data
        words = len(first.split()) if re.search("[a-zA-Z]{4}", first) else 0
        lone_phrase = words > 1 and set_off and not rest
        prose = lone_phrase or (words >= SENTENCE_WORDS and has_number(record[:1]))
        marked = re.match(r"[*†‡]\D|# |```", first)
        if re.match(FOOTNOTE, first) or ((prose or marked) and not has_number(line)):
            notes[row] = line
        else:
            notes = {}
    return notes
