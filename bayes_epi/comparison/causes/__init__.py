"""Name the mistake behind a disagreement, by testing explanations against the model."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bayes_epi.comparison.causes import marks, wrong_columns, wrong_density, wrong_step
from bayes_epi.comparison.causes.case import Anatomy, Case, Explanation, Misfit
from bayes_epi.comparison.reference import Reference
from bayes_epi.result import Cause, Confidence, Fit

MARKS = (
    marks.equal_to_prior,
    marks.beyond_prior,
    marks.lost_correlation,
    marks.lost_dependence,
    marks.stored_proposals,
)
EXPLANATIONS = (
    wrong_density.jacobians,
    wrong_density.priors_and_likelihood,
    wrong_step.truncated_proposals,
    wrong_step.independent_proposals,
    wrong_step.accepted_only,
    wrong_columns.swapped,
    wrong_columns.transformed,
    wrong_columns.stretched_or_shifted,
    wrong_columns.clipped,
)
LIKELY = 0.85  # the share of the support that one kind of mistake needs
WORTH_NAMING = 0.03
MOSTLY = 0.15  # an explanation that leaves less of the misfit than this is a lead
MOST_CAUSES = 3
EXACT = 5  # explanations with a smaller penalty have no number fitted to the draws


def with_causes(fit: Fit, reference: Reference, anatomy: Anatomy) -> Fit:
    """The fit with its likeliest causes, if it disagrees and has none yet."""
    if fit.verdict != "disagree" or fit.causes or not any(g.significant for g in fit.differences):
        return fit
    case = Case(fit, reference, anatomy)
    marked = [cause for look in MARKS for cause in look(case)]
    whole, partial, exact = _ranked(case, (e for source in EXPLANATIONS for e in source(case)))

    sure = [cause for cause in marked if cause.confidence == "likely"]
    hints = [cause for cause in marked if cause.confidence != "likely"]
    # An explanation that fits with nothing tuned outranks a mark; a tuned one does not.
    ordered = [*whole, *sure] if exact else [*sure, *whole] or [*hints, *partial]
    firsts = list({cause.id: cause for cause in reversed(ordered)}.values())
    firsts.sort(key=ordered.index)
    causes = [*firsts[:1], *(replace(c, confidence="possible") for c in firsts[1:MOST_CAUSES])]
    if not causes:
        return replace(fit, reason=f"{fit.reason} No mistake that we know of explains this.")
    return replace(fit, causes=causes)


def _ranked(
    case: Case, explanations: Iterable[Explanation]
) -> tuple[list[Cause], list[Cause], bool]:
    """Those that remove all the disagreement, those that remove most, and if the best is exact."""
    before = case.unexplained
    tested = [(each, each.misfit) for each in explanations if each.misfit is not None]
    tested = [
        (each, misfit) for each, misfit in tested if _score(each, misfit) < before.chi_squared
    ]
    tested.sort(key=lambda pair: _score(*pair))

    fitting = [(each, _score(each, misfit)) for each, misfit in tested if misfit.fits]
    support: dict[str | None, tuple[Explanation, float]] = {}
    for each, score in fitting:
        support.setdefault(each.id, (each, np.exp((fitting[0][1] - score) / 2)))
    total = sum(weight for _, weight in support.values())
    whole = [
        _cause(each, likely=each.specific and weight > LIKELY * total)
        for each, weight in support.values()
        if each.id and weight > WORTH_NAMING * total
    ]
    if fitting:
        return whole, [], fitting[0][0].penalty < EXACT

    leads = [(each, m) for each, m in tested if m.excess < MOSTLY * before.excess]
    leads.sort(key=lambda pair: pair[1].excess * (1 if pair[0].specific else 2))
    if leads and leads[0][0].id is None:
        return [], [], False
    caveat = " That explains most of the difference but not all: there may be a second mistake."
    near = [each for each, m in leads if each.id and m.excess < 3 * leads[0][1].excess]
    return (
        [],
        [_cause(replace(each, evidence=each.evidence + caveat), False) for each in near],
        False,
    )


def _score(explanation: Explanation, misfit: Misfit) -> float:
    """Lower is better. Wide error bars make a fit cheap, so they count against it."""
    return misfit.chi_squared + explanation.penalty + 2 * np.log(misfit.inflation)


def _cause(each: Explanation, likely: bool) -> Cause:
    confidence: Confidence = "likely" if likely else "possible"
    return Cause(str(each.id), each.evidence, each.fix, confidence, each.parameters[:4])
