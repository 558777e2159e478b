"""Whether the model suits the data, and whether the prior drives the answer.

Neither has a say in the verdict, which is about the samplers.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from bayes_epi.answers.narrative import FitEvidence
from bayes_epi.diagnostics import power_scaling
from bayes_epi.draws import Draws
from bayes_epi.result import Standing, Summary
from bayes_epi.wording import listed

FALSE_ALARM = 0.0125  # for all the measures together; the promise is 2%
MOST_MISFITS = 3
SENSITIVE = 0.05  # ArviZ's threshold (Kallioinen et al. 2024)


def fit_check(evidence: FitEvidence) -> tuple[Standing, str]:
    """The data's most extreme measure is held against each simulated set's most extreme, so that
    many measures raise no more false alarms than one (Westfall and Young 1993).
    """
    subjects, misfits, scores = [], [], []
    for measure in evidence.measures:
        if np.ptp(measure.values) > 1e-9 * np.abs(measure.values).max():
            subjects.append(measure.subject)
            for words, sign in ((measure.too_high, 1.0), (measure.too_low, -1.0)):
                if words:
                    misfits.append(words)
                    scores.append(_extremeness(sign * measure.values))
    unchecked: tuple[Standing, str] = "unchecked", f"The fit cannot be checked: {evidence.why_not}."
    if not scores:
        return unchecked
    table = np.array(scores)
    limit = np.quantile(table[:, 1:].max(axis=0), 1 - FALSE_ALARM, method="higher")
    order = np.argsort(-table[:, 0])
    if found := list(dict.fromkeys(misfits[i] for i in order if table[i, 0] > limit)):
        return "concern", f"The model fits poorly: {'; '.join(found[:MOST_MISFITS])}."
    if evidence.cannot_pass:
        return unchecked
    return "fine", f"No misfit shows in {listed(list(dict.fromkeys(subjects)))}{evidence.scope}."


def _extremeness(values: np.ndarray) -> np.ndarray:
    """On a scale that has the same 90th and 99th percentiles for every measure."""
    high, higher = np.quantile(values[1:], [0.9, 0.99])
    return (values - higher) / max(higher - high, 0.5 * values.std())


def prior_check(
    draws: Draws,
    leading: Sequence[str],
    log_priors: Mapping[str, np.ndarray],
    log_likelihood: np.ndarray,
) -> tuple[Standing, str, Summary]:
    """In words, and as each quantity's sensitivity to the prior and to the likelihood.

    `leading` names the quantities among `draws` that the headline rests on.
    """
    log_prior = np.sum([np.zeros(draws.size), *log_priors.values()], axis=0)
    if np.ptp(log_prior) < 1e-9:
        flat = "The priors are flat where the posterior lies, so they do not drive the result."
        return "fine", flat, {}
    found = {
        "prior": power_scaling(draws, log_prior),
        "likelihood": power_scaling(draws, log_likelihood),
    }
    table = {name: {part: values[name] for part, values in found.items()} for name in draws.names}
    moved = [name for name, row in table.items() if row["prior"] >= SENSITIVE]
    largest = max(row["prior"] for row in table.values())
    measured = (
        f"Power-scaling sensitivity is at most {largest:.2g} for {listed(draws.names, 5)}; "
        f"{SENSITIVE} or more counts."
    )
    if not moved:
        return "fine", f"The prior does not drive the result. {measured}", table
    aside = "" if set(moved) & set(leading) else f", though not {listed(leading, 4)}"
    weak = [name for name in moved if table[name]["likelihood"] < SENSITIVE]
    why = f"The data say little about {listed(weak)}." if weak else "Prior and data both pull."
    return (
        "concern",
        f"The prior influences {listed(moved)}{aside}. {measured} {why} Try other priors.",
        table,
    )
