"""Run a user's fit on one data set, and judge its draws."""

import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayes_epi.answers.questions import Questions
from bayes_epi.catalogue import DEFAULT_CHAINS
from bayes_epi.diagnostics import rough_ess, summarise
from bayes_epi.draws import Draws
from bayes_epi.engines.ladder import TARGET_ACCEPTS
from bayes_epi.engines.settings import MOST_VALUES, Settings
from bayes_epi.errors import InputError
from bayes_epi.io.dataset_file import OWN, Dataset, form_of
from bayes_epi.models.user.any_data import AnyDataModel
from bayes_epi.result import Difference, Fit, Outcome
from bayes_epi.samplers.chains import random_streams
from bayes_epi.verdict import ranks
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.verdict.defects import not_finite
from bayes_epi.verdict.judge import FALSE_ALARM
from bayes_epi.verdict.overall import FOR_DATASETS
from bayes_epi.verdict.pooled import poolable
from bayes_epi.verdict.reference import Reference
from bayes_epi.workflows.checker import ANOTHER_MODE, Checker
from bayes_epi.workflows.reference import reference_for
from bayes_epi.workflows.sources import Reader

REFERENCE_TIMES = 4  # its draws, for each effective draw of the fit's
REFERENCE_DRAWS = (4_000, 60_000)  # at least and at most
ENOUGH_ESS = (1_000, 10_000)  # the reference is run again if it has less than the fit, within these
GROSS = 2.0  # times what chance explains


@dataclass(frozen=True, eq=False)
class Trial:
    dataset: Dataset
    outcome: Outcome
    reference: Reference | None = None  # None if none was sought
    fit: Fit | None = None  # None if the function gave no draws
    gaps: list[Difference] = field(default_factory=list)  # to pool with other data sets'
    ranks: dict[str, float] = field(default_factory=dict)


class Fitter:
    """`function(data, ...)` as the sampler of one data set, in the form that `check` runs."""

    def __init__(self, function: Callable, dataset: Dataset) -> None:
        self._function, self._data = function, dataset.data
        self.__name__ = getattr(inspect.unwrap(function), "__name__", "fit")
        signature = inspect.signature(function)
        first, *rest = [*signature.parameters.values()] or [None]  # type: ignore[list-item]
        if first is None or first.name in ("rng", "seed"):
            raise InputError(f"Write {self.__name__}(data, rng): it must take the data first.")
        self.__signature__ = signature.replace(parameters=rest)  # type: ignore[arg-type]
        self.took_our_stream = "seed" in signature.parameters

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        given = [x for x in (*arguments, *named.values()) if isinstance(x, np.random.Generator)]
        before = [*map(_state, given)]
        data = {name: values.copy() for name, values in self._data.items()}
        try:
            draws = self._function(data, *arguments, **named)
        except InputError:  # from a file, and it names the line
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.__name__}() raised {type(error).__name__}: {error}") from error
        self.took_our_stream |= before != [*map(_state, given)]
        return draws


@dataclass(frozen=True)
class Trier:
    model: AnyDataModel
    function: Callable
    reader: Reader
    settings: Settings
    questions: Questions
    author: Author

    def trial(self, dataset: Dataset, seek_reference: bool = True) -> Trial:
        self.model.observed.load(dataset.data)
        fitter = Fitter(self.function, dataset)
        reader = replace(self.reader, seed=dataset.stream)
        draws, failure = None, None
        try:
            draws = reader.match(reader.read(fitter), self.model)
            failure = not_finite(draws)
        except InputError as error:
            failure = f"{str(error).rstrip('.')}."
        if failure and dataset.made == OWN:
            raise InputError(
                f"On your own data: {failure} The fit is given a dict with {form_of(dataset.data)}."
            )
        if draws is None or failure:
            return self._failed(dataset, draws, failure or "")
        ess = rough_ess(draws)
        outcome = Outcome(dataset.number, dataset.made, "inconclusive", "unchecked", "", ess)
        if not seek_reference:
            return self._ranked(Trial(dataset, outcome), draws)
        reference = self._reference(dataset, ess)
        fit = self._assess(dataset, draws, reference)
        if _needs_confirming(fit, reference):
            reference = self._sampled(dataset, self._most_draws, attempt=1)
            fit = self._assess(dataset, draws, reference)
        outcome = replace(outcome, verdict=fit.verdict, reason=fit.reason)
        if fit.verdict == "inconclusive" and _is_to_blame(reference, fit, ess):
            return self._ranked(Trial(dataset, outcome, reference, fit), draws)
        shifts = [abs(gap.size) for gap in fit.differences if gap.kind == "mean"]
        largest = max(shifts, default=np.nan)
        outcome = replace(outcome, basis="reference", largest=largest, ruled_out=fit.ruled_out)
        # A fit with a fixed seed of its own makes the same chance error on every data set.
        gaps = poolable(fit, reference) if fitter.took_our_stream and not _strain(reference) else []
        return Trial(dataset, outcome, reference, fit, gaps)

    def _assess(self, dataset: Dataset, draws: Draws, reference: Reference) -> Fit:
        checker = Checker(self.model, reference, self.settings, self.questions, self.author)
        return checker.assess("draws", draws, FALSE_ALARM * FOR_DATASETS / dataset.planned)

    def _failed(self, dataset: Dataset, draws: Draws | None, failure: str) -> Trial:
        reference = self._reference(dataset, 0.0)
        fit = self._assess(dataset, draws, reference) if draws else None
        outcome = Outcome(dataset.number, dataset.made, "disagree", "failure", failure)
        if reference.flaw and self.model.simulator.prior(1, np.random.default_rng(0)) is None:
            reason = f"{failure} But with an improper prior, these data may have no posterior."
            outcome = replace(outcome, verdict="inconclusive", basis="unchecked", reason=reason)
        return Trial(dataset, outcome, reference, fit)

    def _reference(self, dataset: Dataset, ess: float) -> Reference:
        """It knows nothing of the true parameters, so its health says nothing of their ranks."""
        most = self._most_draws
        size = float(np.clip(REFERENCE_TIMES * ess, REFERENCE_DRAWS[0], most))
        reference, enough = self._sampled(dataset, size), np.clip(ess, *ENOUGH_ESS)
        hopeful = reference.is_usable and not reference.draws.divergences
        if hopeful and reference.ess < enough and size < most:
            return self._sampled(dataset, min(most, 2 * size * enough / reference.ess))
        return reference

    @property
    def _most_draws(self) -> float:
        return min(REFERENCE_DRAWS[1], MOST_VALUES / len(self.model.names))

    def _sampled(self, dataset: Dataset, size: float, attempt: int = 0) -> Reference:
        length, seed = int(size / DEFAULT_CHAINS), dataset.stream + attempt
        settings = replace(self.settings, draws=length, seed=seed, cache=False)
        try:
            with _unlogged("bayes_epi.engines"):
                return reference_for(self.model, settings, size)[0]
        except InputError:  # the engine could not start
            if dataset.made == OWN:
                raise
            nothing = Draws(self.model.names, np.full((len(self.model.names), 1), np.nan), (1,))
            return Reference(self.model.engine.name, nothing, summarise(nothing))

    def _ranked(self, trial: Trial, draws: Draws) -> Trial:
        model, dataset = self.model, trial.dataset
        if dataset.truth is None or (some := ranks.nearly_independent(draws)) is None:
            return trial
        truth = model.reported(model.positions(dataset.truth[:, None]))
        # A constant, or a deterministic that the fit rounds, would rank by its last digit.
        names = [name for name in some.names if name in model.free_names] or some.names
        series = {name: (truth.flat(name)[0], some.flat(name)) for name in names}
        if (terms := model.log_terms(some)) and (true := model.log_terms(truth)):
            series[ranks.LOG_LIKELIHOOD] = true.likelihood[0], terms.likelihood
        rng = random_streams("ranks", dataset.stream, 1)[0]
        found = {name: ranks.rank(*pair, rng) for name, pair in series.items()}
        return replace(trial, outcome=replace(trial.outcome, basis="ranks"), ranks=found)


def _strain(reference: Reference) -> int:
    """How often its steps were made smaller. It may have met a funnel, and missed the neck."""
    reached = reference.draws.tuning.get("target_accept", 0.0)
    return sum(reached > accept for accept in TARGET_ACCEPTS)


def _needs_confirming(fit: Fit, reference: Reference) -> bool:
    """A short reference can look healthy by luck, so a long one must bear out what is in doubt."""
    if reference.flaw:
        return False
    if fit.verdict == "agree":
        return _strain(reference) > 1
    gross = any(abs(gap.size) > GROSS * gap.limit for gap in fit.differences)
    return bool(_strain(reference)) or (fit.verdict == "disagree" and not gross)


def _is_to_blame(reference: Reference, fit: Fit, ess: float) -> bool:
    """Whether it is the reference, and not the fit, that leaves the verdict open."""
    if reference.flaw or fit.reason.startswith(ANOTHER_MODE.partition("{")[0]):
        return True
    return bool(np.isfinite(fit.ruled_out) and _strain(reference) and reference.ess < ess)


def _state(rng: Any) -> str:
    return repr((rng.bit_generator.state, rng.bit_generator.seed_seq.n_children_spawned))


@contextmanager
def _unlogged(name: str) -> Iterator[None]:
    """A line for each data set is progress enough."""
    log = logging.getLogger(name)
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)
