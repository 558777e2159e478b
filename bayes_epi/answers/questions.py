"""What the user came to learn: the model's own quantities, theirs, and predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, Protocol

import numpy as np

from bayes_epi.answers.narrative import At, Quantity
from bayes_epi.diagnostics import FEWEST_PER_CHAIN, reported_error
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.expressions import evaluate
from bayes_epi.result import Answer

MOST_PREDICTIONS = 100
TRIAL_DRAWS = 2_000
AT_ONCE = 5_000_000  # values of all the parameters, of which the draws may hold only a few


class Answerable(Protocol):
    """The parameters and the narrative of one model."""

    derived: Mapping[str, str]

    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def free_names(self) -> tuple[str, ...]: ...
    def deterministics(self, draws: Draws) -> dict[str, np.ndarray]: ...
    def predictions(self, draws: Draws, at: At, rng: np.random.Generator) -> list[Quantity]: ...


@dataclass(frozen=True)
class Questions:
    derive: Mapping[str, str] = field(default_factory=dict)
    predict: Mapping[str, Any] = field(default_factory=dict)

    def require_answerable(self, problem: Answerable) -> None:
        """Try them on stand-in draws, so that a slip is reported before any sampling."""
        if self.derive or self.predict:
            stand_in = Draws(problem.names, np.full((len(problem.names), 2), 0.5), (2,))
            self.quantities(problem, stand_in, np.random.default_rng(0))

    def quantities(
        self, problem: Answerable, draws: Draws, rng: np.random.Generator
    ) -> list[Quantity]:
        values, found = dict(zip(draws.names, draws.values, strict=True)), []
        for label, text in {**problem.derived, **self.derive}.items():
            values[label] = result = np.broadcast_to(evaluate(text, values), draws.size)
            found.append(
                Quantity(label, result, "probability" if result.dtype == bool else "estimate")
            )
        at = {
            name: list(v)
            if isinstance(v, Sequence | np.ndarray) and not isinstance(v, str)
            else [v]
            for name, v in self.predict.items()
        }
        if not 0 < prod(map(len, at.values())) <= MOST_PREDICTIONS:
            raise InputError(
                f"Ask for 1 to {MOST_PREDICTIONS} predictions, counting every combination."
            )
        return found + (problem.predictions(draws, at, rng) if at else [])

    def worked_out(
        self, problem: Answerable, reference: Draws, draws: Draws
    ) -> dict[str, np.ndarray]:
        """The model's deterministics and these questions, as far as `draws` determine them and do
        not hold them.
        """
        held = set(draws.names)
        pieces = np.array_split(
            np.arange(draws.size), 1 + draws.size * len(problem.names) // AT_ONCE
        )
        parts = [self._from_completed(problem, reference, draws.taken(at), seed=0) for at in pieces]
        found = {label: np.concatenate([part[label] for part in parts]) for label in parts[0]}
        if not found or held | found.keys() >= set(problem.names):
            return found
        # A quantity that needs a missing parameter changes when that is filled in another way.
        some = reference.thinned(TRIAL_DRAWS).select(draws.names)
        first, second = (self._from_completed(problem, reference, some, seed) for seed in (1, 2))
        return {
            label: values
            for label, values in found.items()
            if np.allclose(first[label], second[label], rtol=1e-9, atol=0, equal_nan=True)
        }

    def _from_completed(
        self, problem: Answerable, reference: Draws, draws: Draws, seed: int
    ) -> dict[str, np.ndarray]:
        """With anything that is missing borrowed from the reference."""
        borrowed = np.random.default_rng(seed).integers(reference.size, size=draws.size)

        def completed(names: tuple[str, ...], known: Mapping[str, np.ndarray]) -> Draws:
            rows = [known[n] if n in known else reference.flat(n)[borrowed] for n in names]
            return Draws(names, np.array(rows), draws.lengths)

        held = dict(zip(draws.names, draws.values, strict=True))
        with np.errstate(all="ignore"):
            deterministics = problem.deterministics(completed(problem.free_names, held))
            whole = completed(problem.names, deterministics | held)
            asked = self.quantities(problem, whole, np.random.default_rng(0))
        found = {name: row for name, row in deterministics.items() if name not in held}
        return found | {each.label: each.values for each in asked if not each.simulated}


def answer(quantity: Quantity, draws: Draws) -> Answer:
    """Every figure is NaN if the quantity is undefined in any draw."""
    values, label, kind = quantity.values.astype(float), quantity.label, quantity.kind
    if not np.isfinite(values).all():
        nan = np.nan
        return Answer(label, kind, mean=nan, sd=nan, q025=nan, q50=nan, q975=nan, mcse_mean=nan)
    method: Any = "inverted_cdf" if kind in ("count", "probability") else "linear"
    low, middle, high = np.quantile(values, [0.025, 0.5, 0.975], method=method).tolist()
    error = reported_error(draws, values) if min(draws.lengths) >= FEWEST_PER_CHAIN else np.nan
    return Answer(
        label,
        kind,
        mean=float(values.mean()),
        sd=float(values.std()),
        q025=low,
        q50=middle,
        q975=high,
        mcse_mean=float(error),
        above_one=float(np.mean(values > 1)) if kind == "ratio" else np.nan,
        observed=quantity.observed,
        per=quantity.per,
        observed_low=quantity.observed_low,
        observed_high=quantity.observed_high,
        counts=quantity.counts,
    )
