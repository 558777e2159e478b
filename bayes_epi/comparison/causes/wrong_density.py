"""The sampler works, but on another density: a Jacobian, a prior or the likelihood is wrong."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from bayes_epi.comparison.causes.case import Case, Explanation
from bayes_epi.comparison.causes.tilts import Tilt, fitted, tilted
from bayes_epi.draws import Draws, split_name, variables
from bayes_epi.wording import listed

LIKELIHOOD = ""  # the key of the likelihood among the log terms; each prior's is its variable
FITTED = 10.0  # the penalty for a number that was chosen to fit

JACOBIAN_FIX = (
    "Add the log Jacobian to the density: log x for a log scale, log x + log(1 − x) for logit."
)
EXTRA_JACOBIAN_FIX = "Count the Jacobian once, and only if the walk is on the transformed scale."
PRIOR_FIX = (
    "Count each prior once, and check whether its function takes a rate, scale, sd or precision."
)
LIKELIHOOD_FIX = (
    "Count each observation once, and check that every parameter enters the likelihood."
)


def bounded_groups(case: Case) -> list[list[str]]:
    """The sets of bounded parameters that one slip might affect: all, one variable, or one."""
    supports = case.anatomy.supports()
    bounded = [name for name in case.ours.names if name in supports]
    whole = {v: [bounded[i] for i in rows] for v, rows in variables(bounded).items()}
    scalars = [names[0] for names in whole.values() if len(names) == 1]
    near = dict.fromkeys([*(split_name(name)[0] for name in case.focus), *list(whole)[:6]])
    groups = [bounded, scalars, *(whole[variable] for variable in near if variable in whole)]
    groups += [[name] for name in case.differing if name in supports]
    return [list(group) for group in dict.fromkeys(map(tuple, groups)) if group]


def jacobians(case: Case) -> Iterator[Explanation]:
    supports = case.anatomy.supports()

    def log_jacobian(
        names: Sequence[str], logit: bool, power: float, draws: Draws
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

    powers = {-1: "a walk on the {} scale gives without its Jacobian"}
    powers[1] = "a Jacobian for the {} scale gives if it is counted twice, or not needed"
    for names in bounded_groups(case):
        has_top = any(np.isfinite(supports[name][1] - supports[name][0]) for name in names)
        for logit in (True, False) if has_top else (False,):
            for power, meaning in powers.items():
                yield Explanation(
                    "missing-jacobian",
                    f"The draws follow the posterior {'divided' if power < 0 else 'multiplied'} by "
                    f"{'x(1 − x)' if logit else 'x'} for x = {listed(names, 4)}, which is what "
                    f"{meaning.format('logit' if logit else 'log')}.",
                    JACOBIAN_FIX if power < 0 else EXTRA_JACOBIAN_FIX,
                    names,
                    tilted(case, partial(log_jacobian, names, logit, power)),
                    penalty=0 if power < 0 else 6,
                )


def priors_and_likelihood(case: Case) -> Iterator[Explanation]:
    terms = cache(case.anatomy.log_terms)

    def term(keys: Sequence[str], power: float) -> Tilt:
        def tilt(draws: Draws) -> np.ndarray | None:
            found = terms(draws)
            return power * np.sum([found[key] for key in keys], axis=0) if found else None

        return tilt

    priors = [key for key, values in terms(case.ours).items() if key and np.ptp(values) > 1e-9]
    blamed = {split_name(name)[0] for name in case.focus}
    priors.sort(key=lambda key: key not in blamed)
    for keys in dict.fromkeys([tuple(priors), *((key,) for key in priors[:6])] if priors else []):
        whose = f"the prior on {listed(keys, 4)}"
        explain = partial(
            Explanation, "wrong-prior", fix=PRIOR_FIX, parameters=_elements(case, keys)
        )
        for power, slip in ((-1.0, "left out"), (1.0, "counted twice")):
            evidence = f"The draws match the posterior with {whose} {slip}."
            yield explain(evidence, misfit=tilted(case, term(keys, power)), penalty=3 + (power > 0))
        # One misunderstanding of a library's function affects every prior that uses it.
        slips: dict[str, dict[str, Tilt]] = {}
        for key in keys[:6]:
            for slip, tilt in _misreadings(case, key, terms(case.ours)[key]):
                slips.setdefault(slip, {})[key] = tilt
        for slip, tilts in slips.items():
            if len(tilts) > 1 or len(keys) == 1:
                yield explain(
                    f"The draws match the posterior if the prior on {listed([*tilts], 4)} "
                    f"takes {slip}.",
                    parameters=_elements(case, [*tilts]),
                    misfit=tilted(case, partial(_sum, [*tilts.values()])),
                    penalty=3,
                )
        if len(keys) == 1:
            misfit, (power,) = fitted(case, [term(keys, 1)])
            evidence = f"The draws match the posterior with {whose} to the power {1 + power:.2g}."
            yield explain(
                evidence, misfit=misfit if power > -1 else None, penalty=FITTED, specific=False
            )

    if LIKELIHOOD in terms(case.ours):
        explain = partial(
            Explanation, "wrong-likelihood", fix=LIKELIHOOD_FIX, parameters=case.differing
        )
        for power, slip in ((1, "counted twice"), (-0.5, "halved"), (-1, "left out")):
            evidence = f"The draws match the posterior with the log likelihood {slip}."
            yield explain(evidence, misfit=tilted(case, term([LIKELIHOOD], power)), penalty=2)
        misfit, (power,) = fitted(case, [term([LIKELIHOOD], 1)])
        evidence = f"The draws match the posterior with the log likelihood times {1 + power:.2g}."
        yield explain(evidence, misfit=misfit, penalty=FITTED, specific=False)

    for name in case.differing[:2]:
        misfit, (slope,) = fitted(case, [partial(Draws.flat, name=name)])
        yield Explanation(
            "wrong-prior",
            f"The draws follow the posterior times exp({slope:.3g} × {name}), as under a prior "
            "with another rate or centre.",
            *(PRIOR_FIX, [name], misfit, FITTED + 2, False),
        )


def _misreadings(case: Case, variable: str, term: np.ndarray) -> Iterator[tuple[str, Tilt]]:
    """Recognise a gamma, inverse gamma or normal prior by its shape, and misread its numbers."""
    names = [name for name in case.ours.names if split_name(name)[0] == variable]

    def total(power: int, draws: Draws, multiple: float = 1.0) -> np.ndarray | None:
        if not set(names) <= set(draws.names):
            return None
        x = draws.select(names).values
        return multiple * (x**power if power else np.log(x)).sum(axis=0)

    def coefficients(*powers: int) -> np.ndarray | None:
        with np.errstate(all="ignore"):
            columns = np.array([total(power, case.ours) for power in powers], dtype=float)[:, :500]
            columns = (columns.T - columns.mean(axis=1)) / (scale := columns.std(axis=1))
        if not np.isfinite(columns).all():
            return None
        values = term[:500] - term[:500].mean()
        slopes = np.linalg.lstsq(columns, values)[0]
        return (
            slopes / scale
            if np.abs(columns @ slopes - values).max() < 1e-7 * np.ptp(values)
            else None
        )

    for power in (1, -1):
        rate = 0.0 if (found := coefficients(0, power)) is None else -found[1]
        if rate > 1e-12 and not np.isclose(rate, 1):  # 1 is the same read either way
            slip = "a rate for a scale, or the reverse"
            yield slip, partial(total, power, multiple=rate - 1 / rate)
    found = coefficients(1, 2)
    if found is not None and (precision := -2 * found[1]) > 1e-18 and not np.isclose(precision, 1):
        linear, square = found

        def rescaled(factor: float, draws: Draws) -> np.ndarray | None:
            first, second = total(1, draws, linear), total(2, draws, square)
            return None if first is None or second is None else (factor - 1) * (first + second)

        misread = {
            "its precision for an sd": precision**-2,
            "its sd for a precision": precision**-0.5,
            "its variance for an sd": precision**2,
            "its sd for a variance": precision**0.5,
            "its variance for a precision, or the reverse": 1 / precision,
        }
        for slip, wrong in misread.items():
            yield slip, partial(rescaled, wrong / precision)


def _sum(tilts: Sequence[Tilt], draws: Draws) -> np.ndarray | None:
    parts = [part for tilt in tilts if (part := tilt(draws)) is not None]
    return np.sum(parts, axis=0) if len(parts) == len(tilts) else None


def _elements(case: Case, keys: Sequence[str]) -> list[str]:
    return [name for name in case.focus if split_name(name)[0] in keys] or case.differing
