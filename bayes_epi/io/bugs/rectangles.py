"""WinBUGS's rectangular format: a header such as `x[] M[,1] M[,2]`, rows of numbers, and END."""

import math
import re

import numpy as np

from bayes_epi.errors import InputError

COLUMN = re.compile(r"([A-Za-z][\w.]*)\[ *((?:, *[1-9][0-9]{0,5} *)*)\]")
HEADER = re.compile(rf"(?:{COLUMN.pattern}\s*)+")


def take_rectangles(text: str, place: str) -> tuple[dict[str, np.ndarray], str]:
    """The arrays in every such block, and the text with those lines left empty."""
    data: dict[str, np.ndarray] = {}
    header: list[tuple[str, tuple[int, ...]]] = []
    rows: list[list[float]] = []
    rest = []
    for number, whole in enumerate(text.split("\n"), 1):
        line, where = whole.partition("#")[0].strip(), f"{place}, line {number}"
        outside = not header and not HEADER.fullmatch(line)
        rest.append(whole if outside else "")
        if outside or not line:
            continue
        if not rows and HEADER.fullmatch(line):  # a long header may take several lines
            for name, index in COLUMN.findall(line):
                header.append((name, tuple(map(int, re.findall("[0-9]+", index)))))
        elif line.upper() == "END":
            arrays = _arrays(header, rows, where)
            if twice := data.keys() & arrays.keys():
                raise InputError(f"{where}: {min(twice)} is given twice. Remove one.")
            data, header, rows = data | arrays, [], []
        else:
            rows.append(_row(line.split(), header, where))
    if header:
        raise InputError(f"{place}: the table has no END. If it is whole, add that line below it.")
    return data, "\n".join(rest)


def _row(cells: list[str], header: list[tuple[str, tuple[int, ...]]], where: str) -> list[float]:
    if len(cells) != len(header):
        raise InputError(
            f"{where}: {len(cells)} values where {len(header)} are expected. Write one row a "
            "line, with NA for a missing value."
        )
    values = []
    for cell, (name, _) in zip(cells, header, strict=True):
        try:
            values.append(np.nan if cell == "NA" else float(cell))
        except ValueError:
            raise InputError(
                f"{where}, column {name!r}: {cell[:40]!r} is not a number. Correct it, or write NA."
            ) from None
    return values


def _arrays(
    header: list[tuple[str, tuple[int, ...]]], rows: list[list[float]], where: str
) -> dict[str, np.ndarray]:
    if not rows:
        raise InputError(f"{where}: the table has no rows. Put them between the header and END.")
    table, arrays = np.array(rows), {}
    for name in dict(header):
        own = sorted((index, at) for at, (other, index) in enumerate(header) if other == name)
        indices, shape = [index for index, _ in own], own[-1][0]
        expected = (tuple(i + 1 for i in index) for index in np.ndindex(shape))
        if math.prod(shape) != len(own) or indices != list(expected):
            raise InputError(
                f"{where}: the columns of {name} have a gap or a repeat. Give each one once."
            )
        arrays[name] = table[:, [at for _, at in own]].reshape(len(rows), *shape)
    return arrays
