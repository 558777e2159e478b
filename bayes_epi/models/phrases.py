"""An answer in words, and the values at which a user asks for predictions."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayes_epi.answers.narrative import At
from bayes_epi.errors import InputError
from bayes_epi.io.tables.values import numbers_or_years
from bayes_epi.result import Answer
from bayes_epi.wording import count, listed, number, ratio


def interval(answer: Answer, unit: str = "", beside: Sequence[Answer] = ()) -> str:
    """The median and its interval: "51.2 (95% interval 50.8 to 51.5)". A rate is per `unit`.

    Answers that stand `beside` each other in a sentence get the same number of decimals.
    """
    if answer.kind == "count":
        return f"{count(answer.q025)} to {count(answer.q975)}"
    width = _common_width([answer, *beside]) * 2.5
    factor, sign = answer.per, "%" if answer.per == 100 else ""
    figures = answer.q50, answer.q025, answer.q975
    middle, low, high = (number(factor * value, factor * width) + sign for value in figures)
    if answer.kind == "ratio" and width > 0.25:
        middle, low, high = map(ratio, figures)
    if unit:
        middle += f" per {answer.per:,} {unit}" if answer.per > 1 else f" per unit of {unit}"
    return f"{middle} (95% interval {low} to {high})"


def _common_width(answers: Sequence[Answer]) -> float:
    """The widest interval sets the decimals, unless they would round another's figures away."""
    widths = [each.q975 - each.q025 for each in answers]
    sizes = [abs(each.q50) or np.inf for each in answers]
    return min(max(widths), 10 * min(*widths, *sizes))


def numbers_at(at: At, headers: Mapping[str, str]) -> dict[str, list[float]]:
    """The values to predict at, by role. Each may be given under its role or its header."""
    roles = {name.lower(): role for role, header in headers.items() for name in (role, header)}
    found = {}
    for name, values in at.items():
        if name.lower() not in roles:
            raise InputError(f"Cannot predict at {name!r}. Use {' or '.join(headers.values())}.")
        role = roles[name.lower()]
        numbers = numbers_or_years(values)
        if not np.isfinite(numbers).all() or (role == "exposure" and (numbers <= 0).any()):
            kind = "numbers above 0" if role == "exposure" else "numbers or YYYY-MM-DD dates"
            raise InputError(
                f"To predict, give {name} as {kind}, not {listed([*map(str, values)])}."
            )
        found[role] = numbers.tolist()
    return found
