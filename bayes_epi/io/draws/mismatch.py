"""Say what the draws lack, with options that would settle it."""

import re
from collections.abc import Callable, Mapping, Sequence

from bayes_epi.draws import variables
from bayes_epi.errors import InputError
from bayes_epi.io.draws import hints
from bayes_epi.io.draws.indices import readings
from bayes_epi.io.draws.options import map_options, option
from bayes_epi.io.draws.supplied import Supplied
from bayes_epi.wording import listed

PLACEHOLDER = re.compile(r"(v|x|var|col|column|\.\.\.)[._ ]?\d+", re.I)


def by_stem(columns: Sequence[str]) -> dict[str, list[str]]:
    """The columns, with each vector under its one name."""
    groups: dict[str, list[str]] = {}
    for column in columns:
        stem = readings(column)[-1][0] if re.search(r"\]$|[._]\d+\.?$", column) else column
        groups.setdefault(stem, []).append(column)
    return {stem if len(group) > 1 else group[0]: group for stem, group in groups.items()}


def mismatch(
    supplied: Supplied,
    absent: Mapping[str, Sequence[str]],
    extra: Sequence[str],
    matched: Sequence[str],
    naming: str,
    works: Callable[[dict[str, str]], bool],
) -> InputError:
    """`naming` is an example of --names, and `works` tries an addition to --map."""
    source = supplied.source
    if not extra:
        return InputError(
            f"{source} has no draws of {listed(list(absent))}. Save them, or change --only."
        )
    if all(map(PLACEHOLDER.fullmatch, extra)) and not matched:
        return InputError(
            f"{source}: the names {listed(extra)} do not say which parameter is which. Name the "
            f"columns in their order with {naming}."
        )
    numeric = [column for column in extra if column not in supplied.unreadable]
    remedies = []
    if maps := hints.maps(absent, by_stem(numeric), works):
        remedies.append(f"say how they are related, as in {map_options(maps)}")
    if matched:
        only = option("--only", ",".join(variables(matched)))
        remedies.append(f"compare only the rest with {only}")
    elif numeric == extra:
        remedies.append(f"name the columns in their order with {naming}")
    if not remedies:
        return InputError(next(supplied.unreadable[c] for c in extra if c not in numeric))
    remedy = ", or ".join(remedies)
    subset = "" if matched else " To compare just some parameters, add --only."
    return InputError(
        f"{source} has {listed(list(by_stem(extra)), 20)}, which the model lacks, and lacks the "
        f"model's {listed(list(absent), 20)}. {remedy[0].upper()}{remedy[1:]}.{subset}"
    )
