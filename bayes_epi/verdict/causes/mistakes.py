"""The mistakes that can be named: what each is, where it lives, and which samplers can make it."""

from dataclasses import dataclass
from typing import Literal

from bayes_epi.catalogue import METHODS

type Part = Literal["density", "step", "output"]

CHAINS = ("metropolis", "gibbs", "hmc", "slice", "ensemble")
PROPOSING = ("metropolis", "hmc", "ensemble")
# A Gibbs sampler draws from conditionals, so it has no other scale to walk on.
TRANSFORMING = (*PROPOSING, "slice", "approximation")


@dataclass(frozen=True)
class Mistake:
    as_if: str  # completes "It behaves as if ..."
    part: Part
    methods: tuple[str, ...] = METHODS


MISTAKES = {
    "missing-jacobian": Mistake("a Jacobian is miscounted", "step", TRANSFORMING),
    "missing-hastings": Mistake("a proposal's density is left out of the ratio", "step", PROPOSING),
    "stored-proposals": Mistake("proposals are recorded", "step", ("metropolis", "ensemble")),
    "accepted-only": Mistake("rejections are not recorded", "step", PROPOSING),
    "unadjusted-gradient": Mistake("gradient steps are never rejected", "step", ("hmc",)),
    "reversed-test": Mistake("the acceptance test is reversed", "step", (*PROPOSING, "slice")),
    "stale-conditionals": Mistake(
        "an update uses an old value", "step", ("metropolis", "gibbs", "slice")
    ),
    "stuck": Mistake("the chain accepts nothing, or everything", "step", CHAINS),
    "wrong-prior": Mistake("a prior is wrong", "density"),
    "wrong-likelihood": Mistake("the likelihood is wrong", "density"),
    "miscounted-row": Mistake("a row of the data is miscounted", "density"),
    "tempered": Mistake("the density is tempered", "density"),
    "scale-mixup": Mistake("an sd, variance, precision or rate is taken for another", "density"),
    "clipped-support": Mistake("a bound is too narrow", "output"),
    "clamped": Mistake("values are forced onto a bound", "step"),
    "swapped-columns": Mistake("columns are swapped", "output"),
    "wrong-weights": Mistake("the weights are wrong", "output"),
    "burn-in-kept": Mistake("warm-up is kept", "output", CHAINS),
    "duplicate-chains": Mistake("chains share a seed", "output"),
}


def can_make(method: str | None, mistake: str) -> bool:
    return method is None or method in MISTAKES[mistake].methods
