"""Name the mistake behind a disagreement, by testing explanations against the model."""

from dataclasses import replace

import numpy as np

from bayes_epi.posterior.parts import Density
from bayes_epi.result import Cause, Fit
from bayes_epi.verdict.causes import (
    drift,
    marks,
    wrong_columns,
    wrong_data,
    wrong_density,
    wrong_step,
)
from bayes_epi.verdict.causes.case import Case, Explanation, Lead
from bayes_epi.verdict.causes.direct_check import Author, direct_check
from bayes_epi.verdict.causes.mistakes import MISTAKES, can_make
from bayes_epi.verdict.causes.ranking import ranked
from bayes_epi.verdict.reference import Reference

MARKS = (
    marks.piled_up,
    marks.equal_to_prior,
    marks.beyond_prior,
    marks.lost_correlation,
    marks.lost_dependence,
    marks.stored_proposals,
)
EXPLANATIONS = (
    wrong_density.jacobians,
    wrong_density.priors_and_likelihood,
    wrong_density.tempered,
    wrong_density.other_priors,
    wrong_data.miscounted_rows,
    wrong_step.truncated_proposals,
    wrong_step.independent_proposals,
    wrong_step.accepted_only,
    wrong_step.unadjusted_gradient,
    wrong_columns.swapped,
    wrong_columns.transformed,
    wrong_columns.stretched_or_shifted,
    wrong_columns.clipped,
    wrong_columns.weights,
)
MOST_CAUSES = 3
UNLIKELY = 15  # a penalty, in chi-squared units


def with_causes(fit: Fit, reference: Reference, density: Density | None, author: Author) -> Fit:
    """A fit that disagrees, with its likeliest causes."""
    leads = drift.leads(fit, reference, author.method)
    if fit.causes:  # seen in the chains themselves
        leads += [Lead(cause) for cause in fit.causes]
    elif not leads:
        if not np.isfinite(fit.draws.values).all() or not fit.differences:
            return fit
        leads = _explained(Case(fit, reference, density, author))
    # What the chains plainly show stands, whatever their author takes them to be.
    leads = [x for x in leads if x.cause in fit.causes or can_make(author.method, x.cause.id)]
    firsts: dict[str, Lead] = {}
    for lead in leads:
        firsts.setdefault(lead.cause.id, lead)
    if not firsts:
        return replace(fit, reason=f"{fit.reason} No mistake that we know of explains this.")
    first, *others = list(firsts.values())[:MOST_CAUSES]
    rest = [replace(lead.cause, confidence="possible") for lead in others]
    if first.cause.confidence == "likely":
        return replace(fit, causes=[first.cause, *rest])
    return replace(fit, causes=[_unsettled(first, rest, reference, author), *rest])


def _explained(case: Case) -> list[Lead]:
    marked = [lead for look in MARKS for lead in look(case)]
    explanations = [
        each
        for source in EXPLANATIONS
        for each in source(case)
        if each.id is None or can_make(case.method, each.id)
    ]
    if case.density_confirmed:
        explanations = list(map(_given_a_right_density, explanations))
    whole, partial, exact = ranked(case, explanations)
    strong = [lead for lead in marked if lead.strong]
    hints = [lead for lead in marked if not lead.strong]
    # An explanation that fits with nothing tuned outranks a mark; a tuned one does not.
    if exact and not any(lead.cause.id == "clamped" for lead in strong):
        return [*whole, *strong]
    return [*strong, *whole] or [*hints, *partial]


def _given_a_right_density(explanation: Explanation) -> Explanation:
    """A mistake in the density can then only be in the updates' own copy of it."""
    rivals = {id: as_if for id, as_if in explanation.rivals.items() if not _in_the_density(id)}
    if explanation.id is None or not _in_the_density(explanation.id):
        return replace(explanation, rivals=rivals)
    evidence = f"{explanation.evidence} The saved density is right, so look in the updates."
    return replace(explanation, evidence=evidence, penalty=explanation.penalty + UNLIKELY)


def _in_the_density(mistake: str) -> bool:
    return mistake in MISTAKES and MISTAKES[mistake].part == "density"


def _unsettled(lead: Lead, others: list[Cause], reference: Reference, author: Author) -> Cause:
    """Say what else would leave these draws, and how to find out."""
    cause = lead.cause
    rivals = {id: words for id, words in lead.rivals.items() if can_make(author.method, id)}
    rivals = {other.id: MISTAKES[other.id].as_if for other in others} | rivals
    message = f"{cause.message} The sampler behaves as if {MISTAKES[cause.id].as_if}"
    if rivals:
        message += f", but the draws could look the same if {'; or if '.join(rivals.values())}."
    else:
        message += ", but a mistake that we do not know could leave the same draws."
    meaning, code = direct_check(author, [cause.id, *rivals], reference.free_names)
    return replace(cause, message=message, fix=f"{cause.fix} {meaning}".strip(), check=code)
