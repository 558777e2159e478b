"""Guess the --map that a user needs. A guess is only ever shown, never applied."""

import re
from collections.abc import Sequence

from bayes_epi.io.draws_in.indices import loosely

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


def transform(wanted: Sequence[str], given: Sequence[str]) -> str | None:
    """An option such as --map 'sigma2=1/tau', if two names look like one thing on two scales."""
    for target in wanted[:50]:
        for name in given[:50]:
            if form := _form(loosely(target), loosely(name)):
                return f"--map '{target}={form.format(name)}'"
    return None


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
