"""Mistakes that leave a mark: in how the chain moves, or in where it lies beside its prior.

These marks survive other mistakes made alongside, when no reweighting would fit.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayes_epi.draws import without_repeats
from bayes_epi.result import Cause, Confidence
from bayes_epi.verdict.causes.case import Case, Lead
from bayes_epi.verdict.causes.moves import LONGEST, correlation, never_repeats, own_scores
from bayes_epi.verdict.causes.wrong_density import LIKELIHOOD_FIX, PRIOR_FIX

WIDER, PLAINLY_WIDER = 1.1, 1.3  # ratios of variances
SAME_VARIANCE = 0.25  # a log ratio
PLAINLY_FORGETFUL = 0.8  # the share of variance that outlasts one draw
NO_CORRELATION, CLEAR_CORRELATION = 0.05, 0.3
CLOSE_MATCH = 0.05  # between two distribution functions; slow chains match anything loosely
FEWEST_VALUES = 50  # distinct ones, for a parameter to look continuous
PILE = 20  # times as many visits as the values next to it have
APART = {"swapped-columns": "the columns were sampled, sorted or shuffled apart"}
STALE_FIX = "Make each update use the newest values of the others, not the previous sweep's."


def piled_up(case: Case) -> Iterator[Lead]:
    """A continuous parameter that comes back, again and again, to its very lowest or highest."""
    for name in case.names:
        values, visits = np.unique(without_repeats(case.chains.flat(name)), return_counts=True)
        ours = case.ours.flat(name)
        for end, neighbours in ((0, visits[1:6]), (-1, visits[-6:-1])):
            if values.size < FEWEST_VALUES or visits[end] < PILE * neighbours.max():
                continue
            share = np.mean(case.chains.flat(name) == values[end])
            # A chain that runs off towards a bound also ends on it, by underflow.
            at_home = np.mean((ours.min() < values) & (values < ours.max())) > 0.9
            if at_home and np.mean(np.isclose(ours, values[end], atol=0)) < share / 10:
                cause = Cause(
                    "clamped",
                    f"{name} is exactly {values[end]:.6g}, its {'highest' if end else 'lowest'} "
                    f"value, in {share:.1%} of the draws.",
                    "Reject a proposal that is out of bounds, or draw from the truncated "
                    "distribution, instead of moving the value onto the bound.",
                    "likely",
                    [name],
                )
                yield Lead(cause, strong=True)
                return


def stored_proposals(case: Case) -> Iterator[Lead]:
    """A proposal is the state plus fresh noise, so its extra variance is forgotten at once."""
    names = [name for name in case.differing if not _has_atoms(case, name)]
    # Beside a parameter that does repeat, one that never does is just a Gibbs draw.
    if not names or not never_repeats(case, names):
        return
    found = {name: _fresh_noise(case, name) for name in names}
    noisy = {name: figures for name, figures in found.items() if figures}
    if not noisy:
        return
    name, (widening, remembered) = next(iter(noisy.items()))
    plain = widening > PLAINLY_WIDER and remembered < PLAINLY_FORGETFUL
    # A Gibbs sweep can forget part of its variance at once too, but not by just the surplus.
    exactly = all(abs(np.log(w * r)) < SAME_VARIANCE for w, r in noisy.values()) and len(
        noisy
    ) == len(names)
    cause = Cause(
        "stored-proposals",
        f"{name} never repeats, its sd is {widening**0.5:.2g} times the posterior's, "
        f"and {1 - remembered:.0%} of its variance is gone by the next draw.",
        "Record the chain's state after the accept-or-reject step, not the proposal.",
        "likely" if plain and (exactly or case.method == "metropolis") else "possible",
        [name],
    )
    rivals = {"scale-mixup": "a Gibbs conditional is too wide"} if case.method is None else {}
    yield Lead(cause, rivals, strong=plain)


def _fresh_noise(case: Case, name: str) -> tuple[float, float] | None:
    """The ratio of variances, and the share that outlasts one draw, if they suit that mistake."""
    ours, theirs = case.ours.flat(name), case.chains.flat(name)[:LONGEST]
    scales = [(ours, theirs)]
    if min(ours.min(), theirs.min()) > 0:  # the walk may be on the log scale
        scales.insert(0, (np.log(ours), np.log(theirs)))
    for both in scales:
        x, y = (np.clip(v, *np.quantile(v, [0.001, 0.999])) for v in both)
        lags = np.array([correlation(y[:-lag], y[lag:]) for lag in range(1, 7)])
        widening = y.var() / x.var()
        if widening < WIDER or lags[0] < 5 / np.sqrt(y.size) or lags[1:].sum() <= 0:
            continue
        remembered = lags[0] * lags[:-1].sum() / lags[1:].sum()  # carried back to lag 0
        if remembered > 0 and 1 - remembered > 0.5 * (1 - 1 / widening):
            return widening, remembered
    return None


def lost_correlation(case: Case) -> Iterator[Lead]:
    """Two parameters that should move together do not."""
    if not case.chains.is_plain:
        return
    found = []
    for i, j in case.pairs:
        names = [case.focus[i], case.focus[j]]
        true = float(case.yardstick.correlation[i, j])
        x, y = (own_scores(case, name) for name in names)
        now, lagged = correlation(x, y), (correlation(x[:-1], y[1:]), correlation(x[1:], y[:-1]))
        noise = 4 / np.sqrt(min(case.fit.parameters[name]["ess_bulk"] for name in names))
        sign = np.sign(true)
        if min(abs(true), sign * (true - now)) > noise:
            found.append((sign * (true - now), names, true, now, sign * np.array(lagged), noise))
    if not found:
        return
    _, names, true, now, follows, noise = max(found, key=lambda pair: pair[0])
    evidence = f"{names[0]} and {names[1]} have correlation {now:.2f}, not {true:.2f}"
    if follows.min() > max(noise, np.sign(true) * now + 0.3 * abs(true - now)):
        message = f"{evidence}, yet each follows the other's previous value."
        # A stale update spares the marginals. Other faults in a step can leave this lag too.
        spared = all(_nearly_right(case, name) for name in case.differing)
        cause = Cause(
            "stale-conditionals", message, STALE_FIX, "likely" if spared else "possible", names
        )
        yield Lead(cause, strong=True)
    elif case.misfit(marginal=True).fits:
        message = f"{evidence}, although each is right on its own."
        yield Lead(
            Cause("stale-conditionals", message, STALE_FIX, "possible", names), APART, strong=True
        )
    elif abs(true - now) > CLEAR_CORRELATION and all(_nearly_right(case, name) for name in names):
        message = f"{evidence}, although each is nearly right on its own."
        yield Lead(
            Cause("stale-conditionals", message, STALE_FIX, "possible", names), APART, strong=True
        )
    elif abs(now) < NO_CORRELATION and abs(true) > CLEAR_CORRELATION:
        message = f"{evidence}, and their marginals are wrong too: one may never meet the data."
        yield Lead(Cause("wrong-likelihood", message, LIKELIHOOD_FIX, "possible", names))


def lost_dependence(case: Case) -> Iterator[Lead]:
    """Parameters can depend on each other without correlation, as a mean and a variance do."""
    clear = [gap for gap in case.fit.differences if gap.significant and gap.kind != "width"]
    if len(case.names) < 2 or {gap.kind for gap in clear} != {"density"} or clear[0].size > 0:
        return
    if not case.chains.is_plain:
        return
    chains, name = case.chains.sliced(stop=LONGEST // len(case.chains.lengths)), case.focus[0]
    delayed = chains.values.copy()
    delayed[case.names.index(name)] = np.roll(chains.flat(name), 1)
    both = [
        case.reference.log_density(draws) for draws in (chains, replace(chains, values=delayed))
    ]
    log_densities = np.array(both, dtype=float)
    now, lagged = np.maximum(
        log_densities, np.quantile(log_densities[np.isfinite(log_densities)], 0.01)
    ).mean(axis=1)
    evidence = "Each parameter is right on its own, but their combinations are too unlikely"
    # Delaying a column of a chain with no such fault changes nothing, or makes things worse.
    restored = (
        lagged - now > abs(clear[0].size) * log_densities[np.isfinite(log_densities)].std() / 4
    )
    if restored:
        evidence += f", and they fit better with the previous draw's {name}"
    confidence: Confidence = "likely" if restored else "possible"
    cause = Cause("stale-conditionals", f"{evidence}.", STALE_FIX, confidence, list(case.focus[:2]))
    yield Lead(cause, APART, strong=restored)


def equal_to_prior(case: Case) -> Iterator[Lead]:
    levels = np.linspace(0.05, 0.95, 19)
    for name in case.differing:
        if (prior := case.prior_draws(name)) is None:
            continue
        cuts = np.quantile(prior, levels)
        ours, theirs = (
            np.abs(np.searchsorted(np.sort(d.flat(name)), cuts) / d.size - levels).max()
            for d in (case.ours, case.theirs)
        )
        noise = 2 * np.sqrt(1 / prior.size + 1 / case.fit.parameters[name]["ess_bulk"])
        if theirs < noise and ours > 3 * noise:
            message = f"The draws of {name} follow its prior, so it never meets the data."
            confidence: Confidence = "likely" if noise < CLOSE_MATCH else "possible"
            cause = Cause("wrong-likelihood", message, LIKELIHOOD_FIX, confidence, [name])
            yield Lead(cause, strong=True)
            return


def beyond_prior(case: Case) -> Iterator[Lead]:
    """Reweighting needs some overlap, and a prior that is far too tight leaves none."""
    for name in case.differing:
        if (prior := case.prior_draws(name)) is None:
            continue
        ours, theirs, sd = case.ours.flat(name), case.theirs.flat(name), prior.std()
        outside = np.mean((theirs < prior.min()) | (theirs > prior.max()))
        if outside > 0.5 and 0.7 * sd < ours.std() < theirs.std() / 2:
            cause = Cause(
                "wrong-prior",
                f"In the model, a prior with sd {sd:.2g} pins {name} down, and the draws lie "
                "outside it, as under a far wider one. Read as a precision, that number would "
                f"give an sd of {sd**-0.5:.2g}.",
                PRIOR_FIX,
                "possible",
                [name],
            )
            yield Lead(cause, strong=True)
            return


def _nearly_right(case: Case, name: str) -> bool:
    theirs, ours = case.fit.parameters[name], case.reference.summary[name]
    return abs(theirs["difference_in_sd"]) < 0.2 and abs(np.log(theirs["sd"] / ours["sd"])) < 0.3


def _has_atoms(case: Case, name: str) -> bool:
    return case.yardstick.discrete[case.focus.index(name)]
