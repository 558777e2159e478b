"""The parts of a formula that name a study's design: Surv() and strata()."""

import re
from dataclasses import dataclass

from bayes_epi.errors import InputError
from bayes_epi.models.formulas.r_spellings import NAME, STRING

SURV = re.compile(
    rf"\s*Surv\(\s*(?:time\s*=\s*)?({NAME})\s*,\s*(?:(?:time2\s*=\s*)?({NAME})\s*,\s*)?"
    rf"(?:event\s*=\s*)?({NAME})\s*(?:==\s*({STRING}|-?[\d.]+|TRUE|FALSE)\s*)?\)\s*(?=~)"
)
STRATA = re.compile(
    rf"(?:\+|(?<=~))\s*strata\(\s*((?:{NAME})(?:\s*,\s*(?:{NAME}))*)\s*\)(?=\s*(?:[-+]|$))"
)


@dataclass(frozen=True)
class Surv:
    """The columns of Surv(start, stop, event). That of the event is the formula's response."""

    start: str  # empty without late entry
    stop: str
    event_value: str  # from `status == 2`, and otherwise empty


def calls(function: str, text: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){function}\s*\(", re.sub(r"`[^`]*`", "", text)))


def take_surv(text: str) -> tuple[str, Surv | None]:
    """The formula with the event alone on its left, and the rest of Surv()."""
    if not calls("Surv", text):
        return text, None
    if not (found := SURV.match(text)):
        raise InputError(
            "Cannot read Surv() in the formula. On the left, write Surv(time, event) or "
            "Surv(start, stop, event), each a column. The event may be written status == 2."
        )
    first, second, event, value = (part or "" for part in found.groups())
    start, stop = (first, second) if second else ("", first)
    surv = Surv(start.strip("`"), stop.strip("`"), value.strip("'\""))
    if surv.start == surv.stop or event.strip("`") in (surv.start, surv.stop):
        raise InputError("Surv() names one column twice. Give the time and the event separately.")
    return event + text[found.end() :], surv


def take_strata(text: str) -> tuple[str, tuple[str, ...]]:
    """The formula without its strata(), and the columns in them."""
    names = [name.strip("`") for inner in STRATA.findall(text) for name in re.findall(NAME, inner)]
    rest = STRATA.sub("", text)
    if calls("strata", rest):
        raise InputError(
            "strata() takes columns, and is a term of its own, as in 'case ~ smoker + "
            "strata(set)'. For an effect that differs between sets, add a term such as smoker:sex."
        )
    return re.sub(r"~\s*(?=[-+]|$)", "~ 1 ", rest) if names else rest, tuple(dict.fromkeys(names))
