"""The code that settles what the draws cannot, ready to paste."""

from collections.abc import Sequence
from dataclasses import dataclass
from keyword import iskeyword

from bayes_epi.draws import variables
from bayes_epi.verdict.causes.mistakes import MISTAKES

IN_THE_LOOP = ("stored-proposals", "accepted-only", "unadjusted-gradient", "stale-conditionals")


@dataclass(frozen=True)
class Author:
    """What the sampler's author has told us."""

    method: str | None = None
    model_code: str = ""  # the arguments that name their model, in Python. Empty if they are ours
    density_known: bool = True
    density_confirmed: bool = False  # the one that they saved is the model's


def direct_check(
    author: Author, suspects: Sequence[str], free_names: Sequence[str]
) -> tuple[str, str]:
    """What its outcome would mean, and the code. Both are empty if no check would help."""
    parts = {MISTAKES[suspect].part for suspect in suspects}
    if not author.model_code or parts == {"output"}:
        return "", ""
    names = list(variables(free_names))
    plain = all(name.isidentifier() and not iskeyword(name) for name in names) and len(names) <= 8
    arguments = ", ".join(names) if plain else "point"
    gibbs = author.method == "gibbs"
    density_is_right = author.density_confirmed and not gibbs
    if not author.density_known or density_is_right or suspects[0] in IN_THE_LOOP:
        meaning = "`check_step` tests the update alone: if it agrees, look at what is recorded."
        body = "...  # make one update, and return the new values in a dict"
        function, call = f"step({arguments}, rng)", "check_step(step"
    elif gibbs:
        meaning = "`check_conditionals` tests each conditional exactly: repeat it for every one."
        body = f"...  # return your conditional of {names[0]!r}, as a SciPy distribution"
        function = f"conditional({arguments})"
        call = f"check_conditionals({{{names[0]!r}: conditional}}"
    else:
        meaning = "`check_density` tests your density exactly: if it agrees, look at the steps."
        body = "...  # return your own log posterior, on the natural scale and without Jacobians"
        function, call = f"log_density({arguments})", "check_density(log_density"
    lines = ["import bayes_epi", "", f"def {function}:", f"    {body}", ""]
    return meaning, "\n".join([*lines, f"print(bayes_epi.{call}, {author.model_code}))"])
