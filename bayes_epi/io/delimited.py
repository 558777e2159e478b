"""Delimited text, for tables and draws alike: its encoding, its separator and its cells."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from bayes_epi.errors import InputError

# In order of preference. Latin-1 takes any byte, so a comment in another script does no harm.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
SEPARATORS = ";\t|,"  # the comma comes last, as it may be a decimal mark
SPACES = " "  # as a separator, it stands for any run of spaces and tabs
SAMPLE_LINES = 200
SAMPLE_SIZE = 20_000  # bytes or characters
ENCLOSED = r'"[^"]*"|\[[^\[\]]*\]'  # a separator in quotes, or in M[1,2], separates nothing
SINGLE_VALUE = re.compile(r"[^,;\t| ]*|[-+−]?\d+,\d+(?:[eE][-+]?\d+)?")


def _encoding(data: bytes, source: str | Path) -> str:
    from charset_normalizer import from_bytes

    # Its ranking is made for prose and garbles short tables, so take the first that decodes.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{source} is not text that can be read. Save it as UTF-8 text or CSV.")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def decode(data: bytes, source: str | Path) -> str:
    """A whole file, with every line ending as a line feed."""
    return io.TextIOWrapper(io.BytesIO(data), _encoding(data, source)).read()


def open_text(path: Path) -> TextIO:
    """A file that may be gzipped, or too large to hold. Its start decides the encoding."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        start = file.read(SAMPLE_SIZE)
    if len(start) == SAMPLE_SIZE:
        while not start[-1:].isascii():  # end on a whole character, in UTF-8 and in UTF-16
            start = start[:-2]
    return opener(path, "rt", encoding=_encoding(start, path), errors="replace")


def find_separator(lines: Sequence[str], *, allow_spaces: bool) -> str:
    """The separator of a file that starts with these lines, none of them blank."""
    bare = [re.sub(ENCLOSED, "x", line).strip(" ") for line in lines]
    if _is_one_column_with_commas(bare):
        return "\t"  # any that is absent will do
    for separator in SEPARATORS + SPACES if allow_spaces else SEPARATORS:
        if _leaves_single_values(bare, separator):
            return separator
    present = [mark for mark in SEPARATORS if any(mark in line for line in bare)]
    if len(present) > 1:
        from clevercsv import Detector  # slow to load, so only when there is a choice to make

        dialect = Detector().detect("\n".join(lines)[:SAMPLE_SIZE], delimiters=present)
        return (dialect and dialect.delimiter) or ","
    if present:
        return present[0]
    return SPACES if allow_spaces and any(" " in line for line in bare[1:]) else ","


def _is_one_column_with_commas(lines: list[str]) -> bool:
    """Under a lone header, 4,23 is one number."""
    words = [line for line in lines if not re.fullmatch(r"[-+−]?\d[\d.,]*([eE][-+]?\d+)?", line)]
    if lines[0] not in words or set("".join(words)) & set(SEPARATORS):
        return False
    return any("," in line for line in lines)


def _leaves_single_values(lines: list[str], separator: str) -> bool:
    """Whether it cuts most rows into numbers and lone words. This tells 1,5;2,5 from 1,5,2,5."""
    if sum(separator in line for line in lines) < sum("," in line for line in lines):
        return False
    rows = lines[len(lines) // 2 :]  # clear of the titles and the header
    cut = 0
    for row in rows:
        cells = row.split() if separator == SPACES else row.split(separator)
        if len(cells) > 1 and all(SINGLE_VALUE.fullmatch(cell.strip(" ")) for cell in cells):
            cut += 1
    return cut > len(rows) / 2


def single_spaced(text: str) -> str:
    """Columns that are lined up with spaces and tabs, with one space between them."""
    return re.sub(r"(?m)^ +| +$| (?= )", "", text.replace("\t", " "))


def split_line(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = single_spaced(line)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def split_rows(
    text: str,
    separator: str,
    width: int,
    cell_type: pa.DataType,
    on_other_width: Callable[[arrow_csv.InvalidRow], str] | None = None,
) -> pa.Table:
    """Many rows, at speed. Raises `pa.ArrowInvalid` if one does not fit the width or the type."""
    names = [str(position) for position in range(width)]
    return arrow_csv.read_csv(
        pa.BufferReader(text.encode()),
        arrow_csv.ReadOptions(column_names=names, use_threads=False),  # threads lose row numbers
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values='"' in text,
            ignore_empty_lines=False,
            invalid_row_handler=on_other_width,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, cell_type), null_values=[]),
    )
