"""A methods paragraph for a paper."""

import numpy as np

from bayes_epi.result import Fit, Result
from bayes_epi.wording import count, listed

IN_FULL = {
    "nuts": "the No-U-Turn sampler (PyMC with nutpie)",
    "jags": "JAGS",
    "exact": "direct sampling",
    "grid": "grid sampling",
    "metropolis": "random-walk Metropolis",
    "independence": "independence Metropolis-Hastings",
    "gibbs": "Gibbs sampling",
    "draws": "a separately written sampler",
}
TUNING = {"target_accept": "target acceptance", "tree_depth": "largest tree depth"}


def methods(result: Result) -> str:
    about, reference = result.description, result.fits[result.reference]
    sentences = ["We fitted the BUGS model given in full in the report."]
    if about.likelihood or about.priors:
        rows = f" to {count(about.rows)} rows of data" if about.rows else ""
        sentences = [
            f"We fitted a Bayesian model{rows}: {'; '.join(about.likelihood) or 'no likelihood'}.",
            f"The priors were {_gathered(about.priors)}.",
        ]
        if about.meanings:
            terms = (f"{name} ({meaning})" for name, meaning in about.meanings.items())
            sentences.append(f"Notation: {'; '.join(terms)}.")
    lengths, tuning = reference.draws.lengths, reference.draws.tuning
    warm_up = f" after {count(tuning['warm_up'])} of warm-up" if "warm_up" in tuning else ""
    chosen = [f"{words} {tuning[key]:g}" for key, words in TUNING.items() if key in tuning]
    settings = ", ".join([*chosen, f"seed {result.settings.get('seed')}"])
    sentences += [
        f"We sampled the posterior with {_in_full(reference)}, in {len(lengths)} chains of "
        f"{count(lengths[0])} draws{warm_up} ({settings}).",
        _convergence(reference),
        _cross_check(result),
        "Intervals are equal-tailed 95% credible intervals.",
        f"Software: {', '.join(f'{name} {version}' for name, version in result.versions.items())}.",
    ]
    return " ".join(sentences)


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
    others = listed([_in_full(fit) for fit in result.compared])
    if result.verdict != "agree":
        outcome = "disagreed with it" if result.verdict == "disagree" else "was inconclusive"
        return f"A cross-check by {others} {outcome}, so these results are not confirmed."
    return (
        f"We repeated the computation by {others}; all posterior means agreed to within "
        f"{max(fit.resolution for fit in result.compared):.2g} posterior standard deviations."
    )
