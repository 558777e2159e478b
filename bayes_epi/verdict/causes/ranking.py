"""Which explanations fit, and whether the evidence singles one out."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bayes_epi.result import Cause
from bayes_epi.verdict.causes.case import Case, Explanation, Lead, Misfit

# All of these are in chi-squared units.
EXACT = 5  # an explanation with a smaller penalty has no number fitted to the draws
AS_GOOD = 15  # a rival that fits no more than this much worse has not been ruled out
# A small difference has few features, and many a mistake that we do not know would match them.
SEVERE = 400
WORTH_NAMING = 0.03  # a share of the support
MOSTLY = 0.15  # an explanation that leaves less of the misfit than this is a lead
INCOMPLETE = " That explains most of the difference but not all: there may be a second mistake."

type Tested = tuple[Explanation, Misfit]


def ranked(case: Case, explanations: Iterable[Explanation]) -> tuple[list[Lead], list[Lead], bool]:
    """Those that remove all the disagreement, those that remove most, and if the best is exact."""
    before = case.unexplained
    tested = [(each, each.misfit) for each in explanations if each.misfit is not None]
    tested = sorted((pair for pair in tested if _score(pair) < before.chi_squared), key=_score)
    if fitting := [pair for pair in tested if pair[1].fits]:
        best: dict[str | None, Tested] = {}
        for pair in fitting:
            best.setdefault(pair[0].id, pair)
        support = {id: np.exp((_score(fitting[0]) - _score(p)) / 2) for id, p in best.items()}
        likely = _singled_out(fitting[0], fitting[1:], before)
        whole = [
            _lead(pair[0], likely and pair is fitting[0])
            for id, pair in best.items()
            if id and (support[id] > WORTH_NAMING or (not likely and _rivals(pair, fitting[0])))
        ]
        return whole, [], fitting[0][0].penalty < EXACT

    leads = [(each, m) for each, m in tested if m.excess < MOSTLY * before.excess]
    leads.sort(key=lambda pair: pair[1].excess * (2 if pair[0].vague else 1))
    if leads and leads[0][0].id is None:
        return [], [], False
    near = [each for each, m in leads if each.id and m.excess < 3 * leads[0][1].excess]
    return [], [_lead(replace(e, evidence=e.evidence + INCOMPLETE), False) for e in near], False


def _singled_out(best: Tested, others: list[Tested], before: Misfit) -> bool:
    explanation, misfit = best
    if explanation.certain:
        return True
    if explanation.penalty >= EXACT or explanation.rivals or not misfit.fits_closely:
        return False
    if before.chi_squared / misfit.inflation < SEVERE:
        return False
    return not any(
        _rivals(other, best) and other[0].id not in explanation.rules_out for other in others
    )


def _rivals(other: Tested, best: Tested) -> bool:
    return other[0].id != best[0].id and other[1].chi_squared < best[1].chi_squared + AS_GOOD


def _score(pair: Tested) -> float:
    """Lower is better. Wide error bars make a fit cheap, so they count against it."""
    explanation, misfit = pair
    return misfit.chi_squared + explanation.penalty + 2 * np.log(misfit.inflation)


def _lead(each: Explanation, likely: bool) -> Lead:
    cause = Cause(str(each.id), each.evidence, each.fix, "possible", each.parameters[:4])
    return Lead(replace(cause, confidence="likely") if likely else cause, each.rivals)
