"""The log density that a sampler saved beside its draws.

Its scale is unknown, and it may be some other quantity altogether. So it convicts only if it is
exactly the model's with a known mistake, and the draws do not show that it was merely missaved.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np
from scipy.special import softmax

from bayes_epi.diagnostics import FEWEST_PER_CHAIN, mean_error
from bayes_epi.draws import Draws
from bayes_epi.result import Cause
from bayes_epi.verdict.causes.exact import suspects
from bayes_epi.verdict.causes.exact.model import Model, Series, or_nan, summed
from bayes_epi.verdict.causes.exact.search import NOTHING_LEFT, Difference, Match, arithmetic_error
from bayes_epi.verdict.causes.exact.suspects import Suspect
from bayes_epi.verdict.digits import rounding_steps

SUBJECT = "The saved log density"
POINTS, FEWEST_POINTS = 200, 20
JITTERS = 4
SINGLE_PRECISION_SLACK = 8  # a long sum loses more than its last digit
COARSEST = 0.02  # an error in the log density that rounding may hide, and so in sds in any mean
TESTED_DRAWS = 4_000  # on each side
CLEAR = 3.0  # Monte Carlo errors


@dataclass(frozen=True)
class Evidence:
    note: str
    is_the_models: bool = False  # up to a constant, and to the Jacobian of a usual scale
    causes: list[Cause] = field(default_factory=list)
    convicts: bool = False  # even if the draws show no difference
    size: float = np.nan  # the sd of the mistake's term: to first order, no mean moves more sds


@np.errstate(all="ignore")
def weigh(draws: Draws, model: Model, reference: Draws) -> Evidence:
    """`draws` has log densities."""
    if not set(model.free_names) <= set(draws.names):
        return Evidence(f"{SUBJECT} was not used, as the draws lack a parameter.")
    draws = draws.select(model.free_names).equally_weighted()
    points = _distinct(draws, model)
    if points.size < FEWEST_POINTS or (saved := points.log_densities) is None:
        return Evidence(f"{SUBJECT} was not used: it needs {FEWEST_POINTS} different draws.")

    ours = model.total(points)
    # An energy is minus the log density, and a deviance minus twice the log likelihood.
    falls = np.cov(saved, ours)[0, 1] < 0
    noise, terms = _rounding_error(points, saved, model), _other_scales(model, points)
    unbounded = model.log_jacobian(list(model.free_names), points)
    jacobians = [term.free[0](points) for term in terms]
    readings = [
        Difference(points, saved / factor - ours, noise, [unbounded], jacobians)
        for factor in ((1, -1, -2) if falls else (1,))
    ]
    if NOTHING_LEFT * np.median(noise) > COARSEST:
        return Evidence(f"{SUBJECT} was not used: it or the draws need more digits.")
    if any(_is_on_a_usual_scale(reading, model) for reading in readings):
        note = (
            f"{SUBJECT} is the model's at each of {points.size} draws, apart from a constant and "
            "any Jacobian."
        )
        return Evidence(note, is_the_models=True)

    if (match := _explained(readings, model, terms)) is None:
        return Evidence(
            f"{SUBJECT} is not the model's in any form that we know. Either it is some other "
            "quantity, or the sampler has another model; it counted for nothing."
        )
    causes = match.causes(SUBJECT)
    said = " ".join(cause.message for cause in causes)
    size, refuted, confirmed = _held_against_the_draws(match, draws, reference)
    if refuted:
        return Evidence(f"{said} But the draws do not follow it, so it counted for nothing.")
    if not _may_be_innocent(match, model, points):
        return Evidence(said, causes=causes, convicts=True, size=size)
    note = f"{said} A right sampler may save that too, so by itself it proves nothing."
    return Evidence(note, causes=causes if confirmed else [], size=size)


def _distinct(draws: Draws, model: Model) -> Draws:
    """From the later part, since warm-up may be anywhere, and only where both sides are finite."""
    some = draws.sliced(min(draws.lengths) // 2) if draws.size > 20 * POINTS else draws
    some = some.thinned(20 * POINTS)
    firsts = np.sort(np.unique(some.values, axis=1, return_index=True)[1])
    some = some.taken(firsts[np.isfinite(some.values[:, firsts]).all(axis=0)]).thinned(POINTS)
    if not some.size:
        return some
    inside = model.log_jacobian(list(model.free_names), some)  # rounding can land on a bound
    finite = np.isfinite(or_nan(some.log_densities, some) + model.total(some) + inside)
    return some if finite.all() else some.taken(np.flatnonzero(finite))


def _rounding_error(points: Draws, saved: np.ndarray, model: Model) -> np.ndarray:
    """Of the saved value, and of the model's from shaking each draw within its last digit."""
    own_steps = rounding_steps(saved)
    if (saved.astype(np.float32) == saved).all():
        own_steps = own_steps * SINGLE_PRECISION_SLACK
    # A column worked out by --map hides its rounding, but the file's digits show in the saved one.
    least_share = np.median(own_steps / np.maximum(np.abs(saved), 1.0))
    steps = np.zeros_like(points.values)
    for j, row in enumerate(points.values):
        if np.any(row % 1):
            steps[j] = rounding_steps(row)
            if np.median(steps[j] / np.abs(row).max()) < 1e-14:
                steps[j] = least_share * np.abs(row)
    rng, ours = np.random.default_rng(0), model.total(points)
    shaken = np.tile(points.values, JITTERS) + np.tile(steps, JITTERS) * rng.uniform(
        -0.5, 0.5, (len(steps), JITTERS * points.size)
    )
    moved = model.total(Draws(points.names, shaken, (shaken.shape[1],))).reshape(JITTERS, -1) - ours
    variance = np.mean(np.square(np.nan_to_num(moved, posinf=0, neginf=0)), axis=0)
    floor = np.median(variance) + arithmetic_error(saved, ours) ** 2
    return np.sqrt(variance + own_steps**2 / 12 + floor)


def _other_scales(model: Model, points: Draws) -> list[Suspect]:
    terms = [each for each in _jacobian_terms(model, points) if np.ptp(each.free[0](points)) > 0]
    return terms[: points.size // 4]


def _jacobian_terms(model: Model, points: Draws) -> Iterator[Suspect]:
    """Any power of a variable, a logit, an ordering or non-centring adds multiples of these."""

    def term(names: list[str], label: str, series: Series) -> Suspect:
        return suspects.multiple_of("wrong-prior", names, label, series, usual=0)

    def log_steps(x: np.ndarray) -> np.ndarray:
        return np.log(np.diff(x, axis=0))

    for variable, names in model.variables.items():
        x = points.select(names).values
        if model.supports.keys() & names:
            yield term(names, f"log {variable}", partial(model.log_above, names))
            yield term(names, f"log(bound − {variable})", partial(model.log_below, names))
        elif (x > 0).all():
            yield term(names, f"log {variable}", partial(summed, np.log, names))
        if len(names) > 1 and (np.diff(x, axis=0) > 0).all():
            yield term(names, f"the log steps of {variable}", partial(summed, log_steps, names))
            yield term(names, f"log {names[0]}", partial(model.log_above, names[:1]))
    for variable, names in model.variables.items():  # their sampler may undo a log or a logit
        if not model.supports.keys() & names:
            softplus = partial(np.logaddexp, 0)
            yield term(names, variable, partial(summed, np.positive, names))
            yield term(names, f"log(1 + exp({variable}))", partial(summed, softplus, names))


def _is_on_a_usual_scale(difference: Difference, model: Model) -> bool:
    def nothing_left(offset: np.ndarray) -> bool:
        return difference.left_over(difference.values - offset)[0] < NOTHING_LEFT

    if any(map(nothing_left, difference.offsets)):
        return True
    own = model.own_jacobian(difference.points)
    if own is None or not np.isfinite(own).all():
        return False
    difference.offsets.append(own)
    return nothing_left(own)


def _explained(readings: list[Difference], model: Model, terms: list[Suspect]) -> Match | None:
    """The innocent explanations go first, so that no mistake can stand in for one."""
    points = readings[0].points
    for difference in readings:
        if match := _on_another_scale(difference, terms):
            return match
    for difference in readings:
        if match := difference.first_match(suspects.whole_parts(model, points)):
            return match
    for difference in readings[:2]:
        mistakes = chain(
            suspects.plain_slips(model, points),
            suspects.single_terms(model, points),
            suspects.misplaced_parameters(model, points),
            suspects.other_priors(model, points),
        )
        match = (
            difference.first_match(mistakes)
            or difference.combined_match(suspects.single_terms(model, points))
            or difference.first_match(suspects.one_variable(model, points))
        )
        if match:
            return match
    return None


def _on_another_scale(difference: Difference, terms: list[Suspect]) -> Match | None:
    if not terms:
        return None
    columns = difference.jacobians
    # Rounding can hide which of several like terms it is, so each is also tried alone.
    guesses = [difference.rescaling(difference.values)]
    for j, column in enumerate(columns):
        for offset in difference.offsets[:2]:
            multiple = difference.left_over(difference.values - offset, [column])[1][0]
            alone = np.round(2 * multiple) / 2 * np.eye(len(columns))[j]
            guesses.append(alone + difference.rescaling(offset))
    for multiples in guesses:
        if difference.left_over(difference.values - multiples @ columns)[0] < NOTHING_LEFT:
            used = np.flatnonzero(multiples)
            chosen = [replace(terms[j], innocent=True) for j in used]
            return Match(chosen, list(multiples[used, None]))
    return None


def _may_be_innocent(match: Match, model: Model, points: Draws) -> bool:
    if any(suspect.innocent for suspect in match.suspects):
        return True
    if any(suspect.id != "wrong-prior" for suspect in match.suspects):
        return False
    # Where the model does not show its priors, any such term may be all that parts the column
    # from the likelihood. Elsewhere, a likelihood with its random effects lacks several priors.
    lacks_several = len(match.suspects) > 1 and np.allclose(np.hstack(match.multiples), -1, 1e-2)
    return model.terms(points) is None or bool(lacks_several)


def _held_against_the_draws(
    match: Match, draws: Draws, reference: Draws
) -> tuple[float, bool, bool]:
    """The sd of the mistake's term; whether the draws are clearly not those that the mistake would
    give; and whether they are clearly nearer to those than to the reference.
    """
    theirs, ours = (each.thinned(TESTED_DRAWS) for each in (draws, reference.select(draws.names)))
    their_term, our_term = match.at(theirs), match.at(ours)
    if not (finite := np.isfinite(their_term)).any() or not np.isfinite(our_term).all():
        return np.nan, False, False
    their_term = np.where(finite, their_term, np.median(their_term[finite]))
    size = float(our_term.std())
    if min(*theirs.lengths, *ours.lengths) < FEWEST_PER_CHAIN:
        return size, False, False
    if_right, if_wrong = our_term.mean(), softmax(our_term) @ our_term
    error = np.hypot(mean_error(theirs, their_term)[0], mean_error(ours, our_term)[0])
    seen = their_term.mean()
    nearer_wrong = seen > (if_right + if_wrong) / 2
    refuted = not nearer_wrong and if_wrong - seen > CLEAR * error
    return size, bool(refuted), bool(nearer_wrong and seen - if_right > CLEAR * error)
