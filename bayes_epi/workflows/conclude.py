"""Gather the fits and the model's own answers into a Result."""

import platform
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_epi.answers import criticism
from bayes_epi.answers.questions import Questions, answer
from bayes_epi.diagnostics import MOST_COMBINED, in_separate_modes
from bayes_epi.draws import Draws
from bayes_epi.engines.cache import versions
from bayes_epi.engines.settings import BUDGET, Settings
from bayes_epi.models.problem import Problem
from bayes_epi.result import Fit, Result, Verdict, worst_verdict
from bayes_epi.samplers import jags_process
from bayes_epi.samplers.chains import random_streams
from bayes_epi.verdict.reasons import SEPARATE_MODES
from bayes_epi.verdict.reference import Reference
from bayes_epi.wording import engine_name, listed

DRAWS_CRITICISED = (500, 4_000)  # at least and at most; between these, the budget decides


def conclude(
    problem: Problem,
    settings: Settings,
    questions: Questions,
    reference: Reference,
    cached: bool,
    fits: list[Fit],
    left_out: dict[str, str] | None,
    include_data: bool,
) -> Result:
    draws, rng = reference.draws, random_streams("answers", settings.seed, 1)[0]
    own = {each.label: answer(each, draws) for each in problem.quantities(draws, rng)}
    asked = [answer(each, draws) for each in questions.quantities(problem, draws, rng)]
    answers = [
        *(each for each in own.values() if each.label not in {a.label for a in asked}),
        *asked,
    ]
    caveats = problem.caveats(draws)
    if reference.flaw and answers:
        caveats.insert(0, "These figures come from an unhealthy run. Do not rely on them.")
    if undefined := [each.label for each in asked if np.isnan(each.mean)]:
        caveats.append(f"There is no figure for {listed(undefined)}: some draws give no number.")

    headline = problem.headline({each.label: each for each in asked} | own)
    if headline and (completeness := problem.completeness()):
        headline += f" {completeness}"

    first = reference.as_fit()
    verdict, reason = worst_verdict(fit.verdict for fit in fits), _reason(fits, reference)
    if not fits and problem.sampleable is None:
        verdict, reason = _convergence(reference)
        first = replace(first, verdict=verdict, reason=reason)
    return Result(
        name=problem.name,
        verdict=verdict,
        reason=reason,
        reference=reference.name,
        fits={fit.name: fit for fit in (first, *fits)},
        description=problem.describe(include_data),
        settings=settings.recorded(),
        versions=_versions(problem, fits),
        reference_cached=cached,
        left_out=left_out or {},
        headline=headline,
        answers=answers,
        caveats=caveats,
        effects=problem.group_effects(draws),
        forest=[answer(each, draws) for each in problem.forest(draws)],
        **_model_checks(problem, reference, rng, include_data),
    )


def with_fit(result: Result, reference: Reference, fit: Fit) -> Result:
    """`result` for one set of draws. Its answers and checks of the model rest on the reference."""
    fits = {reference.name: reference.as_fit(), fit.name: fit}
    return replace(result, verdict=fit.verdict, reason=_reason([fit], reference), fits=fits)


def _model_checks(
    problem: Problem, reference: Reference, rng: np.random.Generator, include_data: bool
) -> dict[str, Any]:
    """The fields of a Result that say whether the model fits, and whether its prior matters."""
    checks, density, draws = problem.checks, problem.density, reference.draws
    if checks is None or density is None or not reference.is_usable:
        return {}
    leading, others = checks.key_names()
    found: dict[str, Any] = {"leading": leading}
    private = problem.own_data and not include_data
    found["predictive"] = checks.predictive(draws, rng, private)
    found["curves"] = problem.survival_curves(draws, rng, private)
    if reference.flaw:
        return found
    found["fit_standing"], found["fit_check"] = criticism.fit_check(checks.fit_evidence(draws, rng))
    some = draws.thinned(int(np.clip(BUDGET / 10 / density.cost, *DRAWS_CRITICISED)))
    log_priors, terms = checks.log_priors(some), density.log_terms(some)
    if log_priors is not None and terms and leading:
        series = _headline_series(problem, some, rng) if len(leading) > 1 else {}
        leading = [*series, *leading]
        series |= {name: some.flat(name) for name in (*leading, *others) if name not in series}
        checked = Draws(tuple(series), np.array([*series.values()]), some.lengths)
        found["prior_standing"], found["prior_check"], found["sensitivity"] = criticism.prior_check(
            checked, leading, log_priors, terms.likelihood
        )
    return found


def _headline_series(
    problem: Problem, draws: Draws, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The first answer, which a prior can move without moving any one parameter as much."""
    for first in problem.quantities(draws, rng)[:1]:
        values = np.log(first.values) if first.kind == "ratio" else first.values
        if not any(np.allclose(values, row) for row in draws.values):
            return {first.label: values}
    return {}


def _versions(problem: Problem, fits: list[Fit]) -> dict[str, str]:
    found = versions() | {"python": platform.python_version()} | problem.engine.versions()
    if any(fit.name == "jags" for fit in fits):
        found["JAGS"] = jags_process.version()
    return found


def _convergence(reference: Reference) -> tuple[Verdict, str]:
    engine = engine_name(reference.name)
    alone = f"Only {engine} ran, so this says nothing of whether another engine would agree."
    if reference.flaw:
        advice = SEPARATE_MODES if in_separate_modes(reference.draws) else "Ask for more draws."
        return "unconverged", f"{engine} gave no usable result: {reference.flaw}. {advice}"
    return (
        "converged",
        f"The chains agree with each other, and have enough effective draws. {alone}",
    )


def _reason(fits: list[Fit], reference: Reference) -> str:
    verdict, engine = worst_verdict(fit.verdict for fit in fits), engine_name(reference.name)
    if not fits:
        return f"Only {engine} ran, so there is nothing to compare it with."
    deciding = [fit for fit in fits if fit.verdict == verdict]
    names = listed([fit.name for fit in deciding])
    if names == "draws":
        subject, agree = "The draws", "agree"
    elif len(deciding) > 1:
        subject, agree = f"The {names} samplers", "agree"
    else:
        subject, agree = f"The {names} sampler", "agrees"
    missing = listed(fits[0].missing)
    if verdict == "agree":
        resolution = max(fit.resolution for fit in fits)
        scope = f" on what was compared, but {missing} went unchecked" if missing else ""
        return (
            f"{subject} {agree} with {engine}{scope}. An error of more than "
            f"{resolution:.2g} posterior sd in any mean is ruled out.{_combinations(fits)}"
        )
    if verdict == "inconclusive" and deciding[0].reason.startswith("The reference cannot"):
        return deciding[0].reason
    detail = (
        deciding[0].reason if len(deciding) == 1 else f"{deciding[0].name}: {deciding[0].reason}"
    )
    lacking = f" Not compared: {missing}." if missing else ""
    if verdict == "disagree":
        return f"{subject} dis{agree} with {engine}. {detail}{lacking}"
    if names == "draws" and np.isfinite(deciding[0].ruled_out):
        return f"{detail}{lacking}"
    return f"{subject} could be neither confirmed nor faulted. {detail}{lacking}"


def _combinations(fits: list[Fit]) -> str:
    bounds = [gap.bound for fit in fits for gap in fit.differences if gap.kind == "combination"]
    if not bounds:
        return ""
    scope = ""
    if (count := sum(gap.kind == "mean" for gap in fits[0].differences)) > MOST_COMBINED:
        scope = f" of the {MOST_COMBINED} most correlated of the {count:,} parameters"
    return f" So is one of {max(bounds):.2g} in any linear combination{scope}."
