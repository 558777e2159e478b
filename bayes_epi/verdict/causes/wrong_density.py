"""The sampler works, but on another density: a Jacobian, a prior or the likelihood is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from bayes_epi.draws import Draws, split_name, variables
from bayes_epi.verdict.causes.case import Case, Explanation
from bayes_epi.verdict.causes.misreadings import misreadings
from bayes_epi.verdict.causes.moves import NEVER, repeats, walks_on
from bayes_epi.verdict.causes.tilts import Tilt, fitted, tilted
from bayes_epi.wording import listed

MOST_VARIABLES = 6  # tried one by one
COMMON, RARE = 3.0, 4.0  # the penalties of exact explanations
FITTED = 10.0  # the penalty for a number that was chosen to fit

JACOBIAN_FIX = (
    "Add the log Jacobian to the density: log x for a log scale, log x + log(1 − x) for logit."
)
OFF_BY_ONE = "the shape of a prior, or a count in a conjugate update, is off by one"
EXTRA_JACOBIAN_FIX = "Count the Jacobian once, and only if the walk is on the transformed scale."
PRIOR_FIX = (
    "Count each prior once, and check whether its function takes a rate, scale, sd or precision."
)
LIKELIHOOD_FIX = (
    "Count each observation once, and check that every parameter enters the likelihood."
)


def bounded_groups(case: Case) -> list[list[str]]:
    """The sets of bounded parameters that one slip might affect: all, one variable, or one."""
    supports = case.reference.supports()
    bounded = [name for name in case.ours.names if name in supports]
    whole = {v: [bounded[i] for i in rows] for v, rows in variables(bounded).items()}
    scalars = [names[0] for names in whole.values() if len(names) == 1]
    near = dict.fromkeys(
        [*(split_name(name)[0] for name in case.focus), *list(whole)[:MOST_VARIABLES]]
    )
    groups = [bounded, scalars, *(whole[variable] for variable in near if variable in whole)]
    groups += [[name] for name in case.differing if name in supports]
    return [list(group) for group in dict.fromkeys(map(tuple, groups)) if group]


def log_jacobian(
    supports: Mapping[str, tuple[float, float]],
    names: Sequence[str],
    logit: bool,
    power: float,
    draws: Draws,
) -> np.ndarray | None:
    if not set(names) <= set(draws.names):
        return None
    total = np.zeros(draws.size)
    for name in names:
        (low, high), x = supports[name], draws.flat(name)
        total += np.log(x - low) if np.isfinite(low) else np.log(high - x)
        if logit and np.isfinite(high - low):
            total += np.log(high - x)
    return power * total


def jacobians(case: Case) -> Iterator[Explanation]:
    supports = case.reference.supports()

    powers = {-1: "a walk on the {} scale gives without its Jacobian"}
    powers[1] = "a Jacobian for the {} scale gives if it is counted twice, or not needed"
    for names in bounded_groups(case):
        has_top = any(np.isfinite(supports[name][1] - supports[name][0]) for name in names)
        for logit in (True, False) if has_top else (False,):
            # Each of these is also a prior, unless the chain is seen to walk on that scale.
            seen = all(
                walks_on(case, name, supports[name], logit) for name in _watched(case, names)
            )
            for power, meaning in powers.items():
                yield Explanation(
                    "missing-jacobian",
                    f"The draws follow the posterior {'divided' if power < 0 else 'multiplied'} by "
                    f"{'x(1 − x)' if logit else 'x'} for x = {listed(names, 4)}, which is what "
                    f"{meaning.format('logit' if logit else 'log')}.",
                    JACOBIAN_FIX if power < 0 else EXTRA_JACOBIAN_FIX,
                    names,
                    tilted(case, partial(log_jacobian, supports, names, logit, power)),
                    penalty=0 if power < 0 else 6,
                    certain=power < 0 and case.density_confirmed,
                    rivals={} if seen else {"wrong-prior": OFF_BY_ONE},
                    rules_out=("wrong-prior",) if seen else (),
                )


def _watched(case: Case, names: Sequence[str]) -> list[str]:
    return [name for name in case.focus if name in names][:1] or list(names[:1])


def priors_and_likelihood(case: Case) -> Iterator[Explanation]:
    if (ours := case.log_terms(case.ours)) is None:
        return

    def term(keys: Sequence[str], power: float) -> Tilt:
        def tilt(draws: Draws) -> np.ndarray | None:
            found = case.log_terms(draws)
            return power * np.sum([found.priors[key] for key in keys], axis=0) if found else None

        return tilt

    priors = [key for key, values in ours.priors.items() if np.ptp(values) > 1e-9]
    blamed = {split_name(name)[0] for name in case.focus}
    priors.sort(key=lambda key: key not in blamed)
    for keys in dict.fromkeys(
        [tuple(priors), *((key,) for key in priors[:MOST_VARIABLES])] if priors else []
    ):
        whose = f"the prior on {listed(keys, 4)}"
        explain = partial(
            Explanation, "wrong-prior", fix=PRIOR_FIX, parameters=_elements(case, keys)
        )
        for power, slip in ((-1.0, "left out"), (1.0, "counted twice")):
            evidence = f"The draws match the posterior with {whose} {slip}."
            yield explain(
                evidence,
                misfit=tilted(case, term(keys, power)),
                penalty=COMMON if power < 0 else RARE,
            )
        # One misunderstanding of a library's function affects every prior that uses it.
        slips: dict[str, dict[str, Tilt]] = {}
        for key in keys[:MOST_VARIABLES]:
            for slip, tilt in misreadings(case.ours, key, ours.priors[key]):
                slips.setdefault(slip, {})[key] = tilt
        for slip, tilts in slips.items():
            if len(tilts) > 1 or len(keys) == 1:
                yield explain(
                    f"The draws match the posterior if the prior on {listed([*tilts], 4)} "
                    f"takes {slip}.",
                    parameters=_elements(case, [*tilts]),
                    misfit=tilted(case, partial(_sum, [*tilts.values()])),
                    penalty=COMMON,
                )
        if len(keys) == 1:
            misfit, (power,) = fitted(case, [term(keys, 1)])
            evidence = f"The draws match the posterior with {whose} to the power {1 + power:.2g}."
            yield explain(
                evidence, misfit=misfit if power > -1 else None, penalty=FITTED, vague=True
            )

    for power, slip in ((1, "counted twice"), (-1, "left out")):
        yield Explanation(
            "wrong-likelihood",
            f"The draws match the posterior with the log likelihood {slip}.",
            LIKELIHOOD_FIX,
            case.differing,
            tilted(case, partial(_likelihood, case, power)),
            penalty=2,
        )


def _likelihood(case: Case, power: float, draws: Draws) -> np.ndarray | None:
    terms = case.log_terms(draws)
    return power * terms.likelihood if terms else None


def tempered(case: Case) -> Iterator[Explanation]:
    """The likelihood, or the whole density on either scale, raised to a power."""
    if case.log_density(case.ours) is None:
        return
    bounded = [name for name in case.reference.free_names if name in case.reference.supports()]
    posterior = case.log_density
    subjects: list[tuple[str, Tilt]] = [
        ("likelihood", partial(_likelihood, case, 1)),
        ("posterior", posterior),
    ]
    if bounded:
        jacobian = partial(log_jacobian, case.reference.supports(), bounded, True, 1.0)
        subjects.append(("posterior on the unbounded scale", partial(_sum, [posterior, jacobian])))
    # A Metropolis chain that never repeats has a plainer mistake to answer for first.
    rejects = case.method not in (None, "metropolis") or repeats(case, case.differing[0]) > NEVER
    for subject, tilt in subjects:
        misfit, (change,) = fitted(case, [tilt])
        if change > 0:
            rivals = {
                "wrong-likelihood": "the log likelihood lacks a factor, such as a normal's ½",
                "missing-hastings": "a Langevin or independent proposal is taken as symmetric",
            }
        else:
            rivals = {"wrong-likelihood": "part of the data is left out, or averaged for summed"}
        yield Explanation(
            "tempered",
            f"The draws match the {subject} raised to the power {1 + change:.2g}.",
            "Keep only the chain at temperature 1, and finish any annealing before recording.",
            case.differing,
            misfit,
            penalty=FITTED - 4 if rejects and change < -0.1 else FITTED + 2,
            rivals=rivals,
        )


def other_priors(case: Case) -> Iterator[Explanation]:
    """A prior of the right family with other numbers multiplies by exp(λx), or by a power of x."""
    supports = case.reference.supports()
    explain = partial(
        Explanation,
        "wrong-prior",
        fix=PRIOR_FIX,
        penalty=FITTED + 2,
        vague=True,
        rivals={"wrong-likelihood": "a sum or a count in the likelihood is wrong"},
    )
    for name in case.differing[:2]:
        misfit, (slope,) = fitted(case, [partial(Draws.flat, name=name)])
        evidence = (
            f"The draws follow the posterior times exp({slope:.3g} × {name}), as under a prior "
            "with another rate or centre."
        )
        yield explain(evidence, parameters=[name], misfit=misfit)
        if name in supports and supports[name][0] == 0:
            misfit, (power,) = fitted(case, [partial(log_jacobian, supports, [name], False, 1.0)])
            evidence = (
                f"The draws follow the posterior times {name} to the power {power:.2g}, as under "
                "a prior with another shape."
            )
            yield explain(evidence, parameters=[name], misfit=misfit)


def _sum(tilts: Sequence[Tilt], draws: Draws) -> np.ndarray | None:
    parts = [part for tilt in tilts if (part := tilt(draws)) is not None]
    return np.sum(parts, axis=0) if len(parts) == len(tilts) else None


def _elements(case: Case, keys: Sequence[str]) -> list[str]:
    return [name for name in case.focus if split_name(name)[0] in keys] or case.differing
