"""The density is right, but the Metropolis step around it is not."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.special import ndtr

from bayes_epi.draws import Draws
from bayes_epi.verdict.causes.case import Case, Explanation
from bayes_epi.verdict.causes.moves import OFTEN, jump_correlation, never_repeats, repeats
from bayes_epi.verdict.causes.tilts import Tilt, fitted, tilted
from bayes_epi.verdict.causes.wrong_density import bounded_groups
from bayes_epi.wording import listed

STEP_SIZES = (0.3, 0.5, 0.8, 1.2, 1.7, 2.4, 3.5, 5.5)  # in posterior sds
NARROWER, SLIGHTLY_WIDER = 0.97, 1.3  # ratios of sds
WIDER, NOT_NARROWER = 1.03, 0.9  # ratios of variances
REMEMBERS, FORGETS = 0.1, 0.3  # correlations between successive moves
AIMED = 0.6  # the furthest, in sds, that a proposal aimed at the posterior moves the draws
AS_FORESEEN = 0.35  # a log ratio


def truncated_proposals(case: Case) -> Iterator[Explanation]:
    """Uncorrected, the chain's density is multiplied by the proposal's mass inside the bounds."""
    supports = case.reference.supports()

    def log_mass(names: Sequence[str], size: float, draws: Draws) -> np.ndarray | None:
        if not set(names) <= set(draws.names):
            return None
        mass = np.ones(draws.size)
        for name in names:
            (low, high), x = supports[name], draws.flat(name)
            step = size * case.reference.summary[name]["sd"]
            mass *= (ndtr((high - x) / step) if np.isfinite(high) else 1) - ndtr((low - x) / step)
        return np.log(mass)

    rejects = max(repeats(case, name) for name in case.differing) > OFTEN
    for names in bounded_groups(case)[:5]:
        for size in STEP_SIZES:
            yield Explanation(
                "missing-hastings",
                f"The draws have too little mass near the bound of {listed(names, 4)}, by just "
                f"what a truncated or redrawn proposal about {size:g} posterior sd wide gives "
                "when it is treated as symmetric.",
                "Multiply the acceptance ratio by q(old | new) / q(new | old), or reject a "
                "proposal that is out of bounds instead of redrawing it.",
                names,
                tilted(case, partial(log_mass, names, size)),
                penalty=5 if rejects else 11,
            )


def independent_proposals(case: Case) -> Iterator[Explanation]:
    """Uncorrected, the chain's density is multiplied by the proposal's."""
    lead = case.differing[0]
    if not repeats(case, lead) > OFTEN or jump_correlation(case, lead) > FORGETS:
        return
    # Such a proposal is aimed at the posterior, so it narrows the draws without moving them far.
    if _sd_ratio(case, lead) > NARROWER or abs(_scores(case, lead, 1, case.theirs).mean()) > AIMED:
        return
    tilts: list[Tilt] = [
        partial(_scores, case, name, power) for name in case.focus for power in (1, 2, 3, 4)
    ]
    tilts += [partial(_product, case, i, j) for i, j in case.pairs]
    misfit, _ = fitted(case, tilts)
    yield Explanation(
        "missing-hastings",
        f"Each accepted move of {lead} forgets the last, as an independence sampler's does, "
        f"and its sd is {_sd_ratio(case, lead):.2f} times the posterior's, as when the "
        "proposal's density is left out of the ratio.",
        "Multiply the acceptance ratio by q(old) / q(new), where q is the proposal's density.",
        [lead],
        misfit,
        penalty=10 + 2 * len(tilts),
    )


def accepted_only(case: Case) -> Iterator[Explanation]:
    """Each point then counts by its chance of being left, which is lowest at the peak."""
    lead = case.differing[0]
    walks = never_repeats(case, [lead]) and jump_correlation(case, lead) > REMEMBERS
    if not walks or not 1 < _sd_ratio(case, lead) < SLIGHTLY_WIDER:
        return
    precision = np.linalg.pinv(case.yardstick.correlation, hermitian=True)

    def at_peak(width: float, draws: Draws) -> np.ndarray:
        scores = case.yardstick.scores(draws.select(case.focus))
        return np.exp(-np.sum(scores * (precision @ scores), axis=0) / width)

    tilts = [partial(at_peak, width * len(case.focus)) for width in (1, 3)]
    misfit, _ = fitted(case, [*tilts, *(partial(_scores, case, name, 1) for name in case.focus)])
    yield Explanation(
        "accepted-only",
        f"{lead} moves like a random walk but never repeats, and the peak is under-visited, "
        f"so its sd is {_sd_ratio(case, lead):.2f} times the posterior's.",
        "When a proposal is rejected, record the current state again.",
        [lead],
        misfit,
        penalty=5 + len(case.focus),
        rivals={"unadjusted-gradient": "gradient steps are never rejected"},
    )


def unadjusted_gradient(case: Case) -> Iterator[Explanation]:
    """A Langevin step that keeps a share r of a normal's offset widens its variance by 2 / (1 + r).

    Uncorrected leapfrog steps widen it too, by more along the stiffer directions.
    """
    lead = case.differing[0]
    if not (case.axes.count and never_repeats(case, case.focus)):
        return
    sides = [case.axes.scores(draws).clip(-5, 5) for draws in (case.ours, case.chains)]
    widening = sides[1].var(axis=1) / sides[0].var(axis=1)
    if widening.max() < WIDER or widening.min() < NOT_NARROWER or _sd_ratio(case, lead) < 1:
        return
    widest = sides[1][widening.argmax()]
    memory = np.corrcoef(widest[:-1], widest[1:])[0, 1]
    foreseen = 2 / (1 + max(memory, -0.99)) - 1
    langevin = abs(np.log(foreseen / (widening.max() - 1))) < AS_FORESEEN
    tilts: list[Tilt] = [
        partial(_scores, case, name, power) for name in case.focus for power in (1, 2, 3, 4)
    ]
    tilts += [partial(_product, case, i, j) for i, j in case.pairs]
    evidence = f"The chain never repeats, and is up to {widening.max() ** 0.5:.2f} times too wide"
    if langevin:
        evidence += ", which is just what its step size gives without a correction"
    yield Explanation(
        "unadjusted-gradient",
        f"{evidence}.",
        "End each gradient step or trajectory with a Metropolis accept-or-reject test.",
        [lead],
        fitted(case, tilts)[0],
        penalty=(5 if langevin or case.method == "hmc" else 14)
        + len(tilts) * (0.5 if langevin else 1),
        rivals={"accepted-only": "rejections are not recorded"},
    )


def _sd_ratio(case: Case, name: str) -> float:
    """On normal scores, so that a long tail does not decide it."""
    return float(_scores(case, name, 1, case.theirs).std())


def _scores(case: Case, name: str, power: int, draws: Draws) -> np.ndarray:
    return np.interp(draws.flat(name), *case.yardstick.knots[case.focus.index(name)]) ** power


def _product(case: Case, i: int, j: int, draws: Draws) -> np.ndarray:
    scores = case.yardstick.scores(draws.select(case.focus))
    return scores[i] * scores[j]
