"""A methods paragraph for a paper."""

import numpy as np

from bayes_epi.result import Description, Fit, Result, Standing
from bayes_epi.wording import count, first_sentence, listed

IN_FULL = {
    "nuts": "the No-U-Turn sampler (nutpie)",
    "jags": "JAGS",
    "stan": "the No-U-Turn sampler (Stan)",
    "slice": "slice sampling",
    "reference": "a sampler that we trusted",
    "exact": "direct sampling",
    "grid": "grid sampling",
    "metropolis": "random-walk Metropolis",
    "independence": "independence Metropolis-Hastings",
    "gibbs": "Gibbs sampling",
    "block": "block Gibbs sampling with interweaving",
    "draws": "a separately written sampler",
}
TUNING = {"target_accept": "target acceptance", "tree_depth": "largest tree depth"}


def methods(result: Result) -> str:
    reference = result.fits[result.reference]
    software = [f"{name} {version}" for name, version in result.versions.items()]
    sentences = [
        _model(result.description),
        _sampling(reference, result),
        _convergence(reference),
        _cross_check(result),
        "We report posterior medians with equal-tailed 95% credible intervals.",
        _check(
            result.fit_standing,
            result.fit_check,
            how="We checked the model by score tests, and against Kaplan-Meier curves."
            if result.curves
            else "We compared the data with data sets simulated from the fitted model.",
            otherwise="The fit of the model was not checked.",
        ),
        _check(
            result.prior_standing,
            result.prior_check,
            how="We assessed sensitivity to the priors by power-scaling.",
            otherwise="Sensitivity to the priors was not assessed.",
        ),
        *result.caveats,
        f"We used {listed(software, len(software))}.",
    ]
    return " ".join(sentences)


def _model(about: Description) -> str:
    if about.method:
        sample = f" to {about.sample}" if about.sample else ""
        priors = about.prior_words
        if about.priors and not priors:
            priors = f"The priors were {_gathered(about.priors)}."
        return f"We fitted {about.method}{sample}. {priors}".strip()
    if about.bugs or about.stan:
        if not about.likelihood:
            language = "BUGS" if about.bugs else "Stan"
            return f"We fitted the {language} model given in full in the report."
    elif not (about.likelihood or about.priors):
        return "The model was not written out for this report."
    # Of a user's own model, or one saved in format 1, only the formulas are known.
    rows = f" to {count(about.rows)} rows of data" if about.rows else ""
    likelihood = f"the likelihood {'; '.join(about.likelihood)}"
    if not about.likelihood:
        likelihood = "no likelihood"
    text = f"We fitted a Bayesian model{rows}, with {likelihood}."
    if about.priors:
        text += f" The priors were {_gathered(about.priors)}."
    if about.meanings:
        terms = (f"{name} is {meaning}" for name, meaning in about.meanings.items())
        text += f" Here {'; '.join(terms)}."
    return text


def _sampling(reference: Fit, result: Result) -> str:
    lengths, tuning = reference.draws.lengths_drawn, reference.draws.tuning
    chains = "one chain" if len(lengths) == 1 else f"{len(lengths)} chains"
    warm_up = f" after {count(tuning['warm_up'])} of warm-up" if "warm_up" in tuning else ""
    chosen = [f"{words} {tuning[key]:g}" for key, words in TUNING.items() if key in tuning]
    settings = ", ".join([*chosen, f"seed {result.settings.get('seed')}"])
    return (
        f"We sampled the posterior with {_in_full(reference)}, in {chains} of "
        f"{count(lengths[0])} draws{warm_up} ({settings})."
    )


def _check(standing: Standing, finding: str, how: str, otherwise: str) -> str:
    """Only the finding's first sentence: the rest is advice to the analyst."""
    if not finding:
        return otherwise
    if standing in ("unchecked", "unrecorded"):
        return first_sentence(finding)
    return f"{how} {first_sentence(finding)}"


def _gathered(priors: list[str]) -> str:
    """Parameters with the same prior share one mention of it."""
    names: dict[str, list[str]] = {}
    for line in priors:
        name, _, prior = line.rpartition(" ~ ")
        names.setdefault(prior, []).append(name)
    return "; ".join(f"{listed(each, len(each))} ~ {prior}" for prior, each in names.items())


def _in_full(fit: Fit) -> str:
    return IN_FULL.get(fit.name, fit.name)


def _convergence(fit: Fit) -> str:
    rows = [row for row in fit.parameters.values() if np.isfinite(row["r_hat"])]
    if not rows:
        return "Convergence could not be assessed."
    diverged = fit.draws.divergences
    return (
        f"The largest rank-normalised R-hat was {max(row['r_hat'] for row in rows):.3f}, and the "
        f"smallest bulk and tail effective sample sizes were "
        f"{listed([count(min(row[key] for row in rows)) for key in ('ess_bulk', 'ess_tail')])}"
        + ("." if diverged is None else f"; {diverged or 'no'} transitions diverged.")
    )


def _cross_check(result: Result) -> str:
    if not result.compared:
        return "No second engine was run."
    by_verdict: dict[str, list[Fit]] = {}
    for fit in result.compared:
        by_verdict.setdefault(fit.verdict, []).append(fit)
    sentences = []
    if agreeing := by_verdict.get("agree"):
        sentences.append(
            f"We repeated the computation by {_all_in_full(agreeing)}; the posterior means agreed "
            f"to within {max(fit.resolution for fit in agreeing):.2g} posterior standard "
            "deviations."
        )
    if disagreeing := by_verdict.get("disagree"):
        sentences.append(f"A cross-check by {_all_in_full(disagreeing)} disagreed.")
    if undecided := by_verdict.get("inconclusive"):
        sentences.append(f"A cross-check by {_all_in_full(undecided)} was inconclusive.")
    if missing := result.compared[0].missing:
        sentences.append(f"The comparison left out {listed(missing)}.")
    if result.verdict != "agree":
        extent = "not confirmed by every sampler" if agreeing else "not confirmed"
        sentences.append(f"These results are therefore {extent}.")
    return " ".join(sentences)


def _all_in_full(fits: list[Fit]) -> str:
    return listed([_in_full(fit) for fit in fits])
