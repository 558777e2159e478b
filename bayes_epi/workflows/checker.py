"""Judge a set of draws, make sure of the reference before convicting, and name the cause."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bayes_epi.answers.questions import Questions
from bayes_epi.draws import Draws
from bayes_epi.engines.settings import Settings
from bayes_epi.models.problem import Problem
from bayes_epi.result import Fit
from bayes_epi.verdict.approximation import sized
from bayes_epi.verdict.causes import with_causes
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.verdict.causes.exact.model import Model
from bayes_epi.verdict.causes.exact.saved import Evidence, weigh
from bayes_epi.verdict.defects import not_finite
from bayes_epi.verdict.judge import NOT_SAMPLES, judge
from bayes_epi.verdict.reference import Reference
from bayes_epi.wording import engine_name
from bayes_epi.workflows.modes import missed_mode

log = logging.getLogger(__name__)

ANOTHER_MODE = (
    "The reference cannot be trusted: the posterior has another mode, which these draws reach and "
    "{engine} cannot cross to. Constrain the model to one mode, for example by ordering its "
    "components."
)
MOST_NAMED = 100  # missing elements of one variable
COPIES = (
    "They are the reference's own draws, value for value, so no difference could have shown. To "
    "compare two samplers, give them different seeds."
)
STEPS_ARE_WRONG = "So the model is right, and the steps, or what they record, are wrong."


@dataclass(frozen=True)
class Checker:
    """Holds any number of sets of draws against one model and its reference."""

    problem: Problem
    reference: Reference
    settings: Settings
    questions: Questions
    author: Author = field(default_factory=Author)

    def assess(self, name: str, draws: Draws, alarm: float) -> Fit:
        problem, reference = self.problem, self.reference
        derive = partial(self.questions.worked_out, problem, reference.draws)
        fit = judge(name, draws, reference, self.settings.tolerance, alarm, derive)
        fit = replace(fit, missing=self._missing(draws))
        if fit.verdict == "agree" and _are_copies(draws, reference.draws):
            return replace(fit, verdict="inconclusive", reason=COPIES, ruled_out=np.nan)
        if self.author.method == "approximation":
            if fit.verdict == "disagree" and self._reference_missed_a_mode(fit):
                return self._undecided(fit)
            return sized(fit, reference, self.settings.tolerance)
        saved = self._saved_density(draws)
        if saved:
            fit = replace(fit, draws=fit.draws.noting(saved.note))
        if saved and saved.convicts:
            return _convicted(fit, saved)
        if fit.verdict != "disagree":
            return fit
        log.info("%s: looking for the cause", name)
        if self._reference_missed_a_mode(fit):
            return self._undecided(fit)
        if saved and saved.causes:
            return _convicted(fit, saved)
        if fit.causes and fit.causes[0].id == "burn-in-kept":
            return self._after_burn_in(fit, alarm)
        author = self.author
        if saved and saved.is_the_models:
            author = replace(author, density_confirmed=True)
            fit = replace(fit, reason=f"{fit.reason} {saved.note} {STEPS_ARE_WRONG}")
        return with_causes(fit, reference, problem.density, author)

    def _saved_density(self, draws: Draws) -> Evidence | None:
        problem = self.problem
        if draws.log_densities is None:
            return None
        if problem.density is None:
            return Evidence("The saved log density was not used, as the reference has none.")
        model = Model(problem.density, problem.free_names, problem.supports())
        return weigh(draws, model, self.reference.draws)

    def _reference_missed_a_mode(self, fit: Fit) -> bool:
        if fit.reason == NOT_SAMPLES or not_finite(fit.draws):  # that rests on no reference
            return False
        return missed_mode(fit.draws, self.problem.engine, self.reference, self.settings.seed)

    def _undecided(self, fit: Fit) -> Fit:
        reason = ANOTHER_MODE.format(engine=engine_name(self.reference.name))
        return replace(fit, verdict="inconclusive", reason=reason, resolution=np.nan, causes=[])

    def _after_burn_in(self, fit: Fit, alarm: float) -> Fit:
        """The opening is the whole mistake only if the rest is right without it."""
        later = fit.draws.sliced(min(fit.draws.lengths) // 2)
        rest = judge(fit.name, later, self.reference, self.settings.tolerance, alarm)
        if rest.verdict != "disagree":
            return fit
        rest = with_causes(rest, self.reference, self.problem.density, self.author)
        return replace(
            fit,
            reason=f"{fit.reason} The later half is wrong too. {rest.reason}",
            causes=[*rest.causes, replace(fit.causes[0], confidence="possible")],
        )

    def _missing(self, draws: Draws) -> list[str]:
        """The free parameters that the draws lack, with a whole variable under its one name."""
        held, stems = set(draws.names), defaultdict(list)
        for name in self.problem.free_names:
            stems[name.partition("[")[0]].append(name)
        missing = []
        for stem, names in stems.items():
            absent = [name for name in names if name not in held]
            if len(absent) == len(names) > 1:
                missing.append(stem)
            elif len(absent) > MOST_NAMED:
                missing.append(f"{len(absent):,} of the {len(names):,} elements of {stem}")
            else:
                missing += absent
        return missing


def _are_copies(draws: Draws, reference: Draws) -> bool:
    shared = [name for name in draws.names if name in reference.names]
    same_size = draws.size == reference.size
    return same_size and all(np.array_equal(draws.flat(n), reference.flat(n)) for n in shared)


def _convicted(fit: Fit, saved: Evidence) -> Fit:
    reason = "The sampler has another model: its saved log density shows exactly how."
    if fit.verdict == "disagree":
        reason = f"{fit.reason} {reason}"
    else:
        if np.isfinite(saved.size):
            reason += f" That may move a mean by about {saved.size:.2g} posterior sd at most."
        reason += (
            " The draws alone do not show it. If the column is not the density that the sampler "
            "uses, add --log-density none."
        )
    causes = [*saved.causes, *fit.causes]
    return replace(fit, verdict="disagree", reason=reason, causes=causes, ruled_out=np.nan)
