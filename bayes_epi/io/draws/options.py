"""Options for an error to suggest, written so that they can be pasted into a shell."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence

MOST_MAPS = 12


def option(flag: str, value: str) -> str:
    joint = "=" if value.startswith("-") else " "  # or the value would pass for another option
    return f"{flag}{joint}{shlex.quote(value)}"


def in_expression(column: str) -> str:
    plain = re.fullmatch(r"[A-Za-z][\w.]*(\[[\w, ]+\])?", column)
    return column if plain else f"`{column}`"


def map_options(mapping: Mapping[str, str]) -> str:
    written = (option("--map", f"{target}={text}") for target, text in mapping.items())
    # Quoted even where the shell would not mind, since the reader is likely to edit them.
    return " ".join(re.sub(r"^--map ([^']+)$", r"--map '\1'", each) for each in written)


def items(given: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """The names in --names or --only. The comma of a name such as bs(x, 3) divides nothing."""
    if isinstance(given, str):
        given = re.split(r",(?![^\[]*\])", given)
    parts = [part.strip() for part in given or ()]
    whole = {re.sub(r"\s*,\s*", ",", name): name for name in known if "," in name}
    most = max((name.count(",") + 1 for name in whole), default=1)
    names = []
    while parts:
        joined = (re.sub(r"\s*,\s*", ",", ",".join(parts[:n])) for n in range(2, most + 1))
        found = next(((n, whole[j]) for n, j in enumerate(joined, 2) if j in whole), None)
        count, name = found or (1, parts[0])
        names.append(name)
        del parts[:count]
    return names


def assignments(given: Mapping[str, str] | None, known: Collection[str]) -> dict[str, str]:
    """The pairs in --map. The = of a name such as I(age>=65) divides nothing."""
    pairs = {}
    for target, text in (given or {}).items():
        whole = f"{target}={text}"
        cuts = (found.start() for found in re.finditer("=", whole))
        cut = next((cut for cut in cuts if whole[:cut] in known), len(target))
        pairs[whole[:cut]] = whole[cut + 1 :]
    return pairs
