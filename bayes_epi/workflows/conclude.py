"""Gather the fits and the model's own answers into a Result."""

import platform

import numpy as np

from bayes_epi.comparison.diagnostics import mean_error
from bayes_epi.comparison.reference import Reference
from bayes_epi.draws import Draws
from bayes_epi.io.cache import versions
from bayes_epi.problem import Problem, Quantity
from bayes_epi.result import Answer, Fit, Result, worst_verdict
from bayes_epi.samplers.chains import random_streams
from bayes_epi.wording import listed
from bayes_epi.workflows.settings import Settings


def conclude(
    problem: Problem,
    settings: Settings,
    reference: Reference,
    cached: bool,
    fits: list[Fit],
    left_out: dict[str, str] | None = None,
) -> Result:
    draws, rng = reference.draws, random_streams("answers", settings.seed, 1)[0]
    answers = [answer(quantity, draws) for quantity in problem.quantities(draws, rng)]
    caveats = problem.caveats(draws)
    if reference.flaw and answers:
        caveats.insert(0, "These figures come from an unhealthy run. Do not rely on them.")
    return Result(
        name=problem.name,
        verdict=worst_verdict(fit.verdict for fit in fits),
        reason=_reason(fits, reference),
        reference=reference.name,
        fits={fit.name: fit for fit in (reference.as_fit(), *fits)},
        description=problem.describe(),
        settings=settings.recorded(),
        versions=versions() | {"python": platform.python_version()},
        reference_cached=cached,
        left_out=left_out or {},
        headline=problem.headline({answer.label: answer for answer in answers}),
        answers=answers,
        caveats=caveats,
        predictive=problem.predictive(draws, rng),
    )


def answer(quantity: Quantity, draws: Draws) -> Answer:
    values = quantity.values.astype(float)
    method = "linear" if quantity.kind == "estimate" else "inverted_cdf"
    quantiles = np.quantile(values, [0.025, 0.5, 0.975], method=method)  # type: ignore[call-overload]
    error = mean_error(draws, values)[0] if min(draws.lengths) >= 8 else np.nan
    figures = map(float, (values.mean(), values.std(), *quantiles, error))
    return Answer(quantity.label, quantity.kind, *figures)


def _reason(fits: list[Fit], reference: Reference) -> str:
    verdict, engine = worst_verdict(fit.verdict for fit in fits), reference.name.upper()
    if not fits:
        return f"Only {engine} ran, so there is nothing to compare it with."
    deciding = [fit for fit in fits if fit.verdict == verdict]
    names = listed([fit.name for fit in deciding])
    plural = len(deciding) > 1 or names == "draws"
    subject = "The draws" if names == "draws" else f"The {names} sampler{'s' * plural}"
    if verdict == "agree":
        resolution = max(fit.resolution for fit in fits)
        return (
            f"{subject} agree{'s' * (not plural)} with {engine}. An error of more than "
            f"{resolution:.2g} posterior sd in any mean is ruled out."
        )
    if verdict == "inconclusive" and reference.flaw:
        return deciding[0].reason
    detail = (
        deciding[0].reason if len(deciding) == 1 else f"{deciding[0].name}: {deciding[0].reason}"
    )
    if verdict == "disagree":
        return f"{subject} disagree{'s' * (not plural)} with {engine}. {detail}"
    return f"{subject} could be neither confirmed nor faulted. {detail}"
