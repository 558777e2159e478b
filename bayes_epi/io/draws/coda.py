"""CODA output of JAGS, OpenBUGS and WinBUGS: an index of variables, and one file a chain."""

import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.delimited import SPACES, open_text
from bayes_epi.io.draws.chains import combine
from bayes_epi.io.draws.supplied import Supplied, check_distinct, check_size
from bayes_epi.io.draws.text import Layout, read_body

ENTRY = re.compile(r"\s*([^\W\d]\S*)\s+([0-9]{1,15})\s+([0-9]{1,15})\s*")
LONGEST_ENTRY = 1000  # characters
INDEX_NAMES = {  # by the name of a chain file
    r"(.*)chain\d+(\.\w+)": r"\1index\2",
    r"(.*?)\d*\.out": r"\1.ind",
    r"(.*?)\d+\.txt": r"\1Index.txt",  # WinBUGS
}


def is_index(path: Path) -> bool:
    try:
        with open_text(path) as file:
            entry = ENTRY.fullmatch(file.readline(LONGEST_ENTRY))
    except (InputError, EOFError, zlib.error):  # not text, or damaged: its own reader will say
        return False
    return bool(entry and entry[2] == "1")


def _index_name(path: Path) -> str:
    """The name of the index that would go with a chain file."""
    for pattern, index in INDEX_NAMES.items():
        if found := re.fullmatch(pattern, path.name, re.I):
            return found.expand(index)
    return ""


def _named(name: str, files: Mapping[Path, str]) -> list[Path]:
    """Letter case counts only if it must: CODAindex.txt and codaIndex.txt may be two runs'."""
    exact = [path for path, own in files.items() if own == name]
    return exact or [path for path, own in files.items() if own.lower() == name.lower()]


def index_of(chain: Path, given: Path | None) -> Path | None:
    """The index beside a file, since another run's may list other variables; else `given`."""
    if name := _index_name(chain):
        beside = _named(name, {path: path.name for path in chain.parent.iterdir()})
        given = next(filter(is_index, beside), given)
    if given is None and name.lower().startswith(("codaindex.", "coda.")):
        raise InputError(f"{chain} has no index beside it. Give {name} as well.")
    return given


def chains_of(index: Path) -> list[Path]:
    chains = _named(index.name, {path: _index_name(path) for path in index.parent.iterdir()})
    if not chains:
        raise InputError(f"{index} is a CODA index with no chain files beside it. Give them too.")
    return sorted(chains, key=lambda path: (len(path.name), path.name))


def read_coda(index: Path, chains: Sequence[Path] = ()) -> Supplied:
    """Without `chains`, reads the chain files that lie beside the index."""
    names, ends = _read_index(index)
    chains = chains or chains_of(index)
    check_size(ends[-1] * len(chains), str(index))
    return combine([_read_chain(path, index, names, ends) for path in chains], str(index))


def _read_index(index: Path) -> tuple[list[str], list[int]]:
    """The variables, and the last row of each."""
    names, ends = [], [0]
    with open_text(index) as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            entry = ENTRY.fullmatch(line)
            if not entry or not ends[-1] + 1 == int(entry[2]) <= int(entry[3]):
                raise InputError(
                    f"{index}, line {number}: expected a name, the first row ({ends[-1] + 1}) "
                    "and the last row. Write the CODA files again."
                )
            names.append(entry[1])
            ends.append(int(entry[3]))
            if ends[-1] - ends[-2] != ends[1]:
                raise InputError(
                    f"{index}, line {number}: {names[-1]} has {ends[-1] - ends[-2]:,} draws, but "
                    f"{names[0]} has {ends[1]:,}. Monitor all nodes over the same iterations."
                )
    if not names:
        raise InputError(f"{index} lists no variables. Set a monitor before sampling.")
    check_distinct(names, str(index))
    return names, ends[1:]


def _read_chain(path: Path, index: Path, names: list[str], ends: list[int]) -> Supplied:
    body = read_body(path, Layout(("iteration", "value"), SPACES))
    if body.unreadable:
        raise InputError(next(iter(body.unreadable.values())))
    if (rows := body.values.shape[1]) != ends[-1]:
        within = f", short of the end of {names[rows // ends[0]]}" if rows < ends[-1] else ""
        raise InputError(
            f"{path} ends at line {rows}{within}, but {index} lists {ends[-1]} lines. "
            "Give complete files from one run."
        )
    iterations, values = body.values.reshape(2, len(names), -1)
    wrong = (iterations != iterations[0]) | (np.diff(iterations, prepend=-1) <= 0)
    if wrong.any():
        raise InputError(
            f"{path}, line {wrong.argmax() + 1}: the iteration number does not fit {index}. "
            "Give files from one run, with all nodes monitored over the same iterations."
        )
    return Supplied(Draws(tuple(names), values.copy(), (ends[0],)), str(path), base=1)
