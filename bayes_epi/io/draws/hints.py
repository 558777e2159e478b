"""Guess the --map that a user needs. A guess is only ever shown, never applied."""

import re
from collections.abc import Callable, Mapping, Sequence

from bayes_epi.io.draws.indices import loosely
from bayes_epi.io.draws.options import MOST_MAPS, in_expression

SCALES = {
    "variance": r"(sigma|sig|s|tau)(2|sq)|var(iance)?",
    "sd": r"sigma|sig|sd|std|s",
    "precision": r"tau|prec(ision)?",
    "rate": r"rate|lam(bda)?",
    "scale": r"scale|mean",
}
CONVERSIONS = {  # (wanted, given)
    ("variance", "precision"): "1/{}",
    ("variance", "sd"): "{}^2",
    ("sd", "precision"): "1/sqrt({})",
    ("sd", "variance"): "sqrt({})",
    ("precision", "variance"): "1/{}",
    ("precision", "sd"): "1/{}^2",
    ("rate", "scale"): "1/{}",
    ("scale", "rate"): "1/{}",
}


def transform(wanted: Sequence[str], given: Sequence[str]) -> tuple[str, str, str] | None:
    """Two names that look like one thing on two scales, and the expression that links them."""
    for target in wanted[:50]:
        for name in given[:50]:
            if form := _form(loosely(target), loosely(name)):
                return target, name, form.format(in_expression(name))
    return None


def maps(
    absent: Mapping[str, Sequence[str]],
    spare: Mapping[str, Sequence[str]],
    works: Callable[[dict[str, str]], bool],
) -> dict[str, str]:
    """Pair off the absent variables and the spare vectors or columns, each with its elements."""
    absent, spare, found = dict(absent), dict(spare), dict[str, str]()

    def accept(target: str, name: str, text: str) -> bool:
        if len(absent[target]) != len(spare[name]) or not works(found | {target: text}):
            return False
        found[target] = text
        del absent[target], spare[name]
        return True

    for target in list(absent)[:MOST_MAPS]:
        if (guess := transform([target], list(spare))) and accept(*guess):
            continue
        alike = [name for name in spare if len(spare[name]) == len(absent[target]) > 1]
        if alike:
            accept(target, alike[0], in_expression(alike[0]))
    # The rest go in order, keeping a column for each variable that is still to come.
    columns = [column for group in spare.values() for column in group]
    for done, elements in enumerate(list(absent.values())[:MOST_MAPS], 1):
        room = min(len(columns), MOST_MAPS - len(found)) - (len(absent) - done)
        for element in elements[: max(room, 1)]:
            if columns:
                found[element] = in_expression(columns.pop(0))
    return found


def _form(target: str, name: str) -> str | None:
    for link, inverse in (("log", "exp"), ("logit", "expit")):
        if name in (link + target, target + link):
            return inverse + "({})"
        if target in (link + name, name + link):
            return link + "({})"
    for (to, of), form in CONVERSIONS.items():
        if re.fullmatch(SCALES[to], target) and re.fullmatch(SCALES[of], name):
            return form
    return None
