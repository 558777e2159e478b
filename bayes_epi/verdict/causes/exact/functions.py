"""Their log density as a function, on the natural scale: any difference is a mistake."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.result import Finding
from bayes_epi.verdict.causes.exact import suspects
from bayes_epi.verdict.causes.exact.model import Model, Series, summed
from bayes_epi.verdict.causes.exact.search import NOTHING_LEFT, Difference, arithmetic_error
from bayes_epi.verdict.causes.exact.suspects import Suspect, multiple_of
from bayes_epi.wording import listed


def compare_densities(
    theirs: Series,
    model: Model,
    points: Draws,
    sides: tuple[str, str] = ("Your log density", "the model"),
    first_suspects: Sequence[Suspect] = (),
) -> Finding:
    """`sides` are what to call theirs, at the start of a sentence, and ours."""
    given, ours = theirs(points), model.total(points)
    for side, values in zip(sides, (given, ours), strict=True):
        for i in np.flatnonzero(~np.isfinite(values))[:1]:
            place = [f"{n}={v:.6g}" for n, v in zip(points.names, points.values[:, i], strict=True)]
            subject = side[0].upper() + side[1:]
            return Finding(
                "disagree", f"{subject} gives {values[i]} at {listed(place)}, inside the posterior."
            )
    noise = np.full(points.size, arithmetic_error(given, ours))
    difference = Difference(points, given - ours, noise)
    if difference.left_over(difference.values)[0] < NOTHING_LEFT:
        return Finding("agree", f"At {points.size} posterior draws the two differ by a constant.")

    reason = f"The gap between the log densities varies by {np.ptp(given - ours):.3g}."
    match = (
        difference.first_match(
            chain(
                first_suspects,
                suspects.jacobians(model),
                suspects.whole_parts(model, points),
                suspects.plain_slips(model, points),
                suspects.single_terms(model, points),
                suspects.misplaced_parameters(model, points),
                suspects.other_priors(model, points),
            )
        )
        or difference.combined_match(_with_jacobians(model, points))
        or difference.first_match(suspects.one_variable(model, points))
        or difference.first_match(suspects.missing_from_ours(model, theirs, sides[1]))
    )
    if match is None:
        return Finding("disagree", f"{reason} No mistake that we know of explains this.")
    return Finding("disagree", reason, match.causes(sides[0]))


def _with_jacobians(model: Model, points: Draws) -> Iterator[Suspect]:
    yield from suspects.single_terms(model, points)
    for variable, names in model.variables.items():
        if model.supports.keys() & names:
            term = f"the log Jacobian of {variable}"
            yield multiple_of(
                "missing-jacobian", names, term, partial(model.log_jacobian, names), 0
            )
    for variable, names in model.variables.items():
        yield multiple_of("wrong-prior", names, variable, partial(summed, np.positive, names), 0)
