"""Somebody's fit, against the reference on many data sets."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bayes_epi.answers.questions import Questions
from bayes_epi.catalogue import (
    CALIBRATION_TOLERANCE,
    DEFAULT_CHAINS,
    DEFAULT_DATASETS,
    DEFAULT_SEED,
)
from bayes_epi.engines.settings import Settings
from bayes_epi.errors import InputError
from bayes_epi.io.dataset_file import OWN, Dataset, read_dataset
from bayes_epi.models.lookup import define
from bayes_epi.models.user.any_data import for_any_data
from bayes_epi.models.user.code import load_function, names_a_function
from bayes_epi.priors import PriorChoice
from bayes_epi.result import Calibration, Result
from bayes_epi.samplers.chains import random_streams
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.verdict.overall import Evidence
from bayes_epi.verdict.ranks import ranks_needed
from bayes_epi.wording import engine_name, listed
from bayes_epi.workflows.candidates import Candidates
from bayes_epi.workflows.conclude import conclude
from bayes_epi.workflows.datasets import Plan, plan
from bayes_epi.workflows.examiner import known_method, model_code
from bayes_epi.workflows.sources import Reader
from bayes_epi.workflows.trial import Trial, Trier

log = logging.getLogger(__name__)

MOST_DATASETS = 10_000
MOST_SPARE = 1_000  # data sets added unasked, for their ranks
PATIENCE = 4  # data sets tried after the first fault, for one that shows its cause
MOST_WITHOUT_REFERENCE = 30  # after so many, the prior's data sets go straight to ranks


def calibrate(
    fit: Callable | str | Path,
    model: Any,
    data: Any = None,
    *,
    datasets: int | None = None,
    dataset: str | Path | Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    prior: PriorChoice = None,
    derive: Mapping[str, str] | None = None,
    predict: Mapping[str, Any] | None = None,
    mapping: Mapping[str, str] | None = None,
    names: Sequence[str] | None = None,
    only: Sequence[str] | None = None,
    weights: str | None = None,
    log_weights: str | None = None,
    log_density: str | None = None,
    method: str | None = None,
    warmup: int = 0,
    thin: int = 1,
    length: int | None = None,
    chains: int = 1,
    seed: int = DEFAULT_SEED,
    tolerance: float = CALIBRATION_TOLERANCE,
    cache: bool = True,
    include_data: bool = False,
    **options: Any,
) -> Result:
    """Is `fit` right on every data set that `model` could give? The result is of the worst.

    fit       fit(data, rng) gets the observed variables by name, and returns one chain
    datasets  how many to fit, your own among them
    dataset   repeat one alone: a saved dataset.json, or a result's `calibration.dataset`
    chains    how often `fit` is run on each
    cache     has no effect: each reference is sampled afresh

    The other arguments are those of `check`.
    """
    Settings(length, chains, seed, tolerance, cache)  # refuses bad values before any compiling
    settings = Settings(None, DEFAULT_CHAINS, seed, tolerance, cache=False)
    planned, function, method = _planned(datasets, dataset), _function(fit), known_method(method)
    if predict:
        raise InputError("calibrate makes no predictions. Leave out --predict, or use --derive.")
    reader = Reader(
        mapping=mapping,
        names=names,
        only=only,
        weights=weights,
        log_weights=log_weights,
        log_density=log_density,
        warmup=warmup,
        thin=thin,
        length=length,
        chains=chains,
    )
    options |= {"columns": columns, "prior": prior}
    problem = for_any_data(define(model, data, **options))
    questions = Questions(derive or {}, {})
    questions.require_answerable(problem)
    author = Author(method, model_code(model, data, options), True)
    calibrator = Calibrator(Trier(problem, function, reader, settings, questions, author))
    own = problem.observed.own
    log.info("compiling the model, once for all data sets")
    with threadpool_limits(1):
        if dataset is None:
            calibrator.run(Dataset(own, OWN, settings.seed, 1, planned), extend=datasets is None)
        else:
            calibrator.add(read_dataset(dataset, own))
        result = calibrator.result(include_data)
    return replace(result, settings=result.settings | {"chains": chains, "draws": length})


class Calibrator:
    """Gathers the evidence, one data set at a time."""

    def __init__(self, trier: Trier, patience: int = PATIENCE) -> None:
        self.trier, self.patience = trier, patience
        self.evidence = Evidence(trier.settings.tolerance)
        self.plan = Plan([], [], "This is one saved data set, repeated.")
        self._datasets: dict[int, Dataset] = {}
        self._faulty: dict[int, Trial] = {}  # others are too many to keep, and are fitted again
        self._latest: Trial | None = None

    def run(self, own: Dataset, extend: bool) -> None:
        """`extend` adds data sets from the prior, if it falls to ranks to decide."""
        evidence, reference = self.evidence, self.add(own).reference
        if own.planned == 1 or self._settled() or not (reference and reference.is_usable):
            self.plan = Plan([], [], "Only your own data were fitted.")
            return
        rng = random_streams("datasets", own.seed, 1)[0]
        candidates = Candidates(self.trier.model, own.data, reference.draws, rng)
        spare = min(MOST_SPARE, ranks_needed(evidence.tolerance)) if extend else 0
        self.plan = plan(candidates, own, spare, own_is_healthy=not reference.flaw)
        for dataset in self.plan.datasets:
            futile = len(evidence.ranks) >= MOST_WITHOUT_REFERENCE and dataset.truth is not None
            self.add(dataset, seek_reference=evidence.references_suffice or not futile)
            if self._settled():
                return
        if extend and self.plan.spare and not evidence.references_suffice:
            log.info("too few healthy references: up to %d more fits, for their ranks", spare)
            for dataset in self.plan.spare[:spare]:
                self.add(dataset, seek_reference=False)
                if self._settled():
                    return

    def add(self, dataset: Dataset, seek_reference: bool = True) -> Trial:
        trial = self._latest = self.trier.trial(dataset, seek_reference)
        evidence, number, outcome = self.evidence, dataset.number, trial.outcome
        self._datasets[number], evidence.outcomes[number] = dataset, outcome
        evidence.gaps[number] = trial.gaps
        if trial.ranks:
            evidence.ranks[number] = trial.ranks
        if outcome.verdict == "disagree":
            self._faulty[number] = trial
            causes = trial.fit.causes if trial.fit else []
            if outcome.basis == "failure" or any(c.confidence == "likely" for c in causes):
                evidence.explained.add(number)
        if trial.reference:
            word = outcome.basis if outcome.basis in ("ranks", "unchecked") else outcome.verdict
            log.info("data set %d of %d (%s): %s", number, dataset.planned, dataset.made, word)
        return trial

    def _settled(self) -> bool:
        if self._faulty:
            waited = max(self._datasets) - min(self._faulty)
            return bool(self.evidence.explained) or waited >= self.patience
        return self.evidence.ranks_convict_early()

    def result(self, include_data: bool) -> Result:
        trier, model = self.trier, self.trier.model
        overall = self.evidence.overall(engine_name(model.engine.name))
        dataset = self._datasets[overall.worst]
        trial = self._faulty.get(overall.worst) or self._latest
        if trial is None or trial.dataset is not dataset or trial.reference is None:
            trial = trier.trial(dataset)
        assert trial.reference is not None
        model.observed.load(dataset.data)
        fits = [trial.fit] if trial.fit else []
        result = conclude(
            model, trier.settings, trier.questions, trial.reference, False, fits, None, include_data
        )
        calibration = Calibration(
            datasets=list(self.evidence.outcomes.values()),
            planned=max(dataset.planned, len(self._datasets)),
            worst=overall.worst,
            made=self.plan.made,
            dataset=dataset.record(private=model.own_data and not include_data),
        )
        reason = overall.reason
        if fits and fits[0].missing:
            reason += f" Not compared: {listed(fits[0].missing)}."
        return replace(result, verdict=overall.verdict, reason=reason, calibration=calibration)


def _planned(datasets: int | None, dataset: Any) -> int:
    if datasets is None:
        return DEFAULT_DATASETS
    if dataset is not None:
        raise InputError("--dataset repeats one data set. Leave out --datasets.")
    if not isinstance(datasets, Integral) or not 1 <= datasets <= MOST_DATASETS:
        raise InputError(
            f"--datasets must be a whole number from 1 to {MOST_DATASETS:,}, not {datasets!r}."
        )
    return int(datasets)


def _function(fit: Any) -> Callable:
    if isinstance(fit, str | Path) and names_a_function(str(fit)):
        return load_function(str(fit))
    if not callable(fit):
        raise InputError(
            "calibrate runs your sampler on new data, so it needs a function fit(data, rng), as "
            "file.py:fit. For draws that you already have, use check."
        )
    return fit
