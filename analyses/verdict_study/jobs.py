"""The parts of the study, each of which can run in a process of its own."""

from collections.abc import Callable

from analyses.verdict_study import missed_modes
from analyses.verdict_study.posteriors import Posterior
from analyses.verdict_study.samplers import Bench
from analyses.verdict_study.trials import Round


def posterior(make: Callable[[], Posterior], rounds: int) -> list[dict]:
    bench, rows = Bench(make()), []
    for number in range(rounds):
        trials = Round(bench, number)
        rows += trials.right(longest=number % 4 == 0)
        rows += [*trials.other_forms(), *trials.shifted(), *trials.one_wrong_chain()]
        if number % 2 == 0:
            rows += trials.faults()
    return rows


def far_modes(rounds: int) -> list[dict]:
    return list(missed_modes.trials(rounds))


def unlisted(rounds: int) -> list[dict]:
    from analyses.verdict_study import kept_aside  # compiles many samplers

    return [row for number in range(min(rounds, 2)) for row in kept_aside.trials(number)]
