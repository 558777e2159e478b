"""The random and spatial terms of a formula, as lme4 and this package write them."""

import re
from dataclasses import dataclass

from bayes_epi.errors import InputError
from bayes_epi.models.formulas.r_spellings import NAME, STRING

HOW = "Write (1 | clinic), (1 + time | patient), (1 | school/class) or spatial(area), after a +."
GROUP = rf"\s*(?:C\(|factor\(|as\.factor\()?\s*({NAME})\s*\)?"


@dataclass(frozen=True)
class RandomTerm:
    columns: tuple[str, ...]  # whose levels, taken together, are the groups
    effects: str = "1"  # as the right of a formula
    correlated: bool = True
    spatial: bool = False

    @property
    def name(self) -> str:
        return ":".join(self.columns)


def has_random_terms(text: str) -> bool:
    return bool(re.search(r"\||\bspatial\s*\(", _without_quotes(text)))


def take_random_terms(text: str) -> tuple[str, list[RandomTerm]]:
    """The formula's fixed part, and its other terms."""
    left, tilde, right = text.partition("~")
    fixed, found = [], []
    for sign, term in _summands(right):
        if not has_random_terms(term):
            fixed.append(f"{sign} {term}")
        elif sign == "-":
            raise InputError(f"Cannot take away {term}. {HOW}")
        else:
            found += _parsed(term)
    if not (tilde and found):
        raise InputError(f"Cannot read the formula {text!r}. {HOW}")
    if sum(term.spatial for term in found) > 1:
        raise InputError("A formula may have only one spatial() term.")
    rest = " ".join(fixed).removeprefix("+").strip()
    return f"{left.strip()} ~ {rest if rest and not rest.startswith('-') else f'1 {rest}'}", found


def _parsed(term: str) -> list[RandomTerm]:
    if spatial := re.fullmatch(rf"spatial\s*\(\s*({NAME})\s*\)", term):
        return [RandomTerm((spatial[1].strip("`"),), spatial=True)]
    parts = re.fullmatch(r"\(([^|]+)(\|\|?)([^|]+)\)", term)
    if not (parts and re.fullmatch(rf"\s*{GROUP}(\s*[:/]\s*{GROUP})*\s*", parts[3])):
        raise InputError(f"Cannot read the term {term}. {HOW}")
    terms, columns = [], ()
    for nested in re.findall(r"(?:`[^`]*`|[^/])+", parts[3]):  # a/b is a, and b within a
        columns += tuple(name.strip("`") for name in re.findall(GROUP, nested))
        terms.append(RandomTerm(columns, parts[1].strip(), correlated=parts[2] == "|"))
    return terms


def _summands(text: str) -> list[tuple[str, str]]:
    """Each with its sign. A + inside brackets or quotes divides nothing."""
    found, sign, first, depth = [], "+", 0, 0
    for place, character in enumerate(_without_quotes(text)):
        depth += (character == "(") - (character == ")")
        if character in "+-" and not depth:
            found.append((sign, text[first:place].strip()))
            sign, first = character, place + 1
    return [(sign, term) for sign, term in (*found, (sign, text[first:].strip())) if term]


def _without_quotes(text: str) -> str:
    return re.sub(rf"`[^`]*`|{STRING}", lambda found: "_" * len(found[0]), text)
