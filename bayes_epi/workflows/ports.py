"""Check a port: a BUGS or Stan program makes the draws, and the model is its rewriting."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayes_epi.catalogue import MODELS
from bayes_epi.draws import Draws, split_name
from bayes_epi.engines.settings import Settings
from bayes_epi.models.problem import Problem
from bayes_epi.models.user.bugs_model import BugsModel
from bayes_epi.models.user.code import is_ready_model, load_model, names_a_function
from bayes_epi.models.user.stan_model import StanModel, is_stan_file
from bayes_epi.result import Cause, Finding, Result
from bayes_epi.verdict.causes.exact.functions import compare_densities
from bayes_epi.verdict.causes.exact.model import Model, altered, or_nan
from bayes_epi.verdict.causes.exact.suspects import Suspect
from bayes_epi.wording import engine_name, listed

POINTS = 200
STEP = 1e-5  # for slopes by differences, in posterior sds
MOST_CHANGED = 100  # parameters that the port writes in another way
HINTS = {"jags": " Remember that dnorm takes a precision, where pm.Normal takes an sd."}


def takes_data(port: Any) -> bool:
    """A port may read the original's data, or hold its own."""
    if isinstance(port, str | Path):
        if not names_a_function(str(port)):
            return is_stan_file(port) or str(port) in MODELS
        port = load_model(str(port))
    if is_ready_model(port) or not callable(port):
        return False
    return bool(inspect.signature(port).parameters)


def original_draws(original: BugsModel | StanModel, settings: Settings) -> Draws:
    ample = settings.ess_range()[1]
    if isinstance(original, StanModel):
        return original.engine.sample_with_log_density(settings, ample)
    return original.engine.sample(settings, ample)


def as_a_port(
    result: Result, original: BugsModel | StanModel, port: Problem, same_names: bool
) -> Result:
    """The result of checking the original's draws, with the two densities compared if possible.

    That needs `same_names`: one name means one thing on both sides.
    """
    fit, file = result.fits["draws"], original.path.name
    verdict, reason = result.verdict, result.reason
    ours = result.fits[result.reference].draws
    finding = _compared(original, port, fit.draws, ours) if same_names else None
    if finding is not None and finding.verdict == "agree":
        reason += f" The two log densities were compared exactly too. {finding.reason}"
    elif finding is not None and (finding.verdict == "disagree" or verdict == "disagree"):
        seen = reason if verdict == "disagree" else "The draws alone do not show it."
        verdict, reason = "disagree", f"{finding.reason} {seen}"
        causes = finding.causes or fit.causes
        fit = replace(fit, verdict=verdict, reason=reason, causes=causes, ruled_out=np.nan)
    source = f"{file}, from which {engine_name(original.engine.name)} made the draws"
    if verdict == "agree":
        reason = f"The port is faithful to {source}. {reason}"
    elif verdict == "disagree":
        hint = HINTS.get(original.engine.name, "")
        reason = f"The port has another posterior than {source}. {reason}{hint}"
    return replace(
        result,
        verdict=verdict,
        reason=reason,
        fits=result.fits | {"draws": fit},
        versions=result.versions | original.engine.versions(),
    )


def _compared(
    original: BugsModel | StanModel, port: Problem, theirs: Draws, ours: Draws
) -> Finding | None:
    """None if the densities cannot be brought to the same parameters. An `inconclusive` finding
    is one that only explains a disagreement.
    """
    if (density := original.density) is None or port.density is None:
        return None
    only_theirs = [name for name in original.free_names if name not in port.free_names]
    only_ours = [name for name in port.free_names if name not in original.free_names]
    # The original's draws are in the posterior even if the port's is improper.
    points = (theirs if set(port.free_names) <= set(theirs.names) else ours).thinned(POINTS)
    points = points.select(port.free_names)
    model, sides = (
        Model(port.density, port.free_names, port.supports()),
        (original.path.name, "the port"),
    )

    def original_at(at: Draws, others: np.ndarray) -> np.ndarray:
        both = Draws((*at.names, *only_theirs), np.vstack([at.values, others]), (at.size,))
        return or_nan(density.log_density(both), at)

    def at_zero(at: Draws) -> np.ndarray:
        return original_at(at, np.zeros((len(only_theirs), at.size)))

    if not only_ours and not only_theirs:
        return compare_densities(at_zero, model, points, sides)
    if not only_ours and not set(only_theirs) & set(port.names):
        return _lacking(compare_densities(at_zero, model, points, sides), only_theirs, sides[0])
    if len(only_ours) != len(only_theirs) or not set(only_theirs) <= set(port.names):
        return None
    if len(only_ours) > MOST_CHANGED:
        return None

    def changed(at: Draws) -> np.ndarray:
        worked_out = port.deterministics(at)
        return np.array([worked_out[name] for name in only_theirs])

    steps = {name: STEP * points.flat(name).std() for name in only_ours}
    log_jacobian = _log_jacobian(changed, steps)
    if not np.isfinite(log_jacobian(points)).all():
        return None
    old, new = _variables(only_theirs), _variables(only_ours)
    unadjusted = Suspect(
        "missing-jacobian",
        only_theirs[:4],
        f"has its prior on {old}. The port puts that prior on {new}, and lacks the log Jacobian "
        "of the change",
        fixed=log_jacobian,
    )
    finding = compare_densities(
        lambda at: original_at(at, changed(at)) + log_jacobian(at),
        model,
        points,
        sides,
        [unadjusted],
    )
    # Slopes by differences are a little off, and so is a change that is not one to one.
    return finding if finding.causes or finding.verdict == "agree" else None


def _log_jacobian(
    changed: Callable[[Draws], np.ndarray], steps: dict[str, float]
) -> Callable[[Draws], np.ndarray]:
    def at(points: Draws) -> np.ndarray:
        slopes = []
        for name, step in steps.items():
            up, down = (altered(points, [name], lambda x, h=h: x + h) for h in (step, -step))
            slopes.append((changed(up) - changed(down)) / (2 * step))
        with np.errstate(all="ignore"):
            return np.linalg.slogdet(np.transpose(slopes, (2, 0, 1)))[1]

    return at


def _lacking(at_zero: Finding, absent: list[str], file: str) -> Finding:
    """The port may rightly have integrated them out, so this convicts nobody."""
    names = _variables(absent)
    message, exact = f"The port lacks {names}, which {file} has.", at_zero.verdict == "agree"
    if exact:
        message += f" Its density is exactly that of {file} with {names} at 0."
    fix = "Add the missing terms to the port."
    cause = Cause("wrong-likelihood", message, fix, "likely" if exact else "possible", [])
    return Finding("inconclusive", "The two have different parameters.", [cause])


def _variables(names: list[str]) -> str:
    return listed(list(dict.fromkeys(split_name(name)[0] for name in names)), 4)
