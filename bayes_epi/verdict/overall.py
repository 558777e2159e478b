"""One verdict from the outcomes on many data sets. docs/calibrate.md gives the reasoning."""

from dataclasses import dataclass, field

import numpy as np

from bayes_epi.result import Difference, Outcome, Verdict
from bayes_epi.verdict.judge import FALSE_ALARM
from bayes_epi.verdict.pooled import Bias, pooled
from bayes_epi.verdict.ranks import Ranks, RankTest, rank_test, ranks_needed
from bayes_epi.wording import listed, number, rounded_up

# Shares of the false alarms.
FOR_DATASETS, FOR_POOLING, FOR_RANKS = 0.6, 0.2, 0.2
LOOKS = (25, 50, 100, 200)  # the ranks are tested at these counts, and at the end
LEAST_CHECKED = 0.8  # the share of data sets that agree needs a healthy reference for
ALONE = "It shows only over many data sets, and most clearly on number {}."


@dataclass(frozen=True)
class Overall:
    verdict: Verdict
    reason: str
    worst: int  # the number of the data set to show


@dataclass
class Evidence:
    """Each mapping is by the number of the data set."""

    tolerance: float
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    gaps: dict[int, list[Difference]] = field(default_factory=dict)
    ranks: dict[int, Ranks] = field(default_factory=dict)
    explained: set[int] = field(default_factory=set)  # a likely cause, or a failure, says why

    def where(self, **wanted: str) -> list[Outcome]:
        outcomes = self.outcomes.values()
        return [each for each in outcomes if wanted.items() <= vars(each).items()]

    @property
    def references_suffice(self) -> bool:
        """For the first data set, which is the user's own, and for most of all."""
        checked, outcomes = self.where(basis="reference"), list(self.outcomes.values())
        return checked[:1] == outcomes[:1] and len(checked) >= LEAST_CHECKED * len(outcomes)

    def ranks_convict_early(self) -> bool:
        return len(self.ranks) in LOOKS and bool(self._rank_test().fault)

    def overall(self, engine: str) -> Overall:
        if wrong := self.where(verdict="disagree"):
            return self._wrong(wrong, engine)
        # Where many references fail, the rest may share a bias of their own.
        biases = pooled(self.gaps, FALSE_ALARM * FOR_POOLING) if self.references_suffice else []
        if clear := [bias for bias in biases if bias.average.significant]:
            return self._biased(clear, engine)
        ranked = self._rank_test() if self.ranks else None
        if ranked and ranked.fault:
            reason = (
                f"The fit fails the test of ranks, on {len(self.ranks)} data sets from the prior "
                f"without a healthy reference: {ranked.fault}. {ALONE.format(ranked.clearest)}"
            )
            return Overall("disagree", reason, ranked.clearest)
        if unsettled := self.where(basis="reference", verdict="inconclusive"):
            worst = _loosest(unsettled)
            reason = (
                f"No fault was found, but the draws settle nothing on {self._share(unsettled)}. "
                f"On {_named(worst)}: {worst.reason}"
            )
            return Overall("inconclusive", reason, worst.number)
        return self._faultless(biases, ranked, engine)

    def _rank_test(self) -> RankTest:
        return rank_test(self.ranks, FALSE_ALARM * FOR_RANKS / (len(LOOKS) + 1))

    def _wrong(self, wrong: list[Outcome], engine: str) -> Overall:
        worst = max(wrong, key=lambda o: (o.number in self.explained, np.nan_to_num(o.largest)))
        verb = "fails" if worst.basis == "failure" else f"disagrees with {engine}"
        reason = f"The fit {verb} on {_named(worst)}. {worst.reason}"
        if len(self.outcomes) > 1:
            reason += f" It was wrong on {self._share(wrong)} tried."
        return Overall("disagree", reason, worst.number)

    def _biased(self, clear: list[Bias], engine: str) -> Overall:
        means = [bias for bias in clear if bias.average.kind == "mean"]
        bias = max(means or clear, key=lambda each: abs(each.average.size) / each.average.error)
        gap = bias.average
        reason = (
            f"The fit disagrees with {engine} on average. The {gap.label} is too "
            f"{'high' if gap.size > 0 else 'low'} by {number(abs(gap.size), 10 * gap.size)} sd: "
            f"{abs(gap.size) / gap.error:.1f} times the Monte Carlo error, where chance explains "
            f"{gap.limit / gap.error:.1f}. {ALONE.format(bias.clearest)} Repeat that one with a "
            "longer chain to find the cause."
        )
        return Overall("disagree", reason, bias.clearest)

    def _faultless(self, biases: list[Bias], ranked: RankTest | None, engine: str) -> Overall:
        checked, shown = self.where(basis="reference"), []
        by_ranks = ranked is not None and ranked.ruled_out < self.tolerance
        if checked:
            shown.append(
                f"The fit agrees with {engine} on {self._share(checked)}. On each, an error above "
                f"{rounded_up(_loosest(checked).ruled_out)} posterior sd in any mean, spread or "
                "tail is ruled out."
            )
        if means := [bias.average.bound for bias in biases if bias.average.kind == "mean"]:
            shown.append(f"So is a bias of {rounded_up(max(means))} sd in a mean, common to all.")
        if ranked and by_ranks:
            shown.append(
                f"On {len(self.ranks)} data sets without a healthy reference, ranks rule out an "
                f"average error of {rounded_up(ranked.ruled_out)} sd, but not a fault on a few."
            )
        covered = ("reference", "ranks") if by_ranks else ("reference",)
        unchecked = [each for each in self.outcomes.values() if each.basis not in covered]
        if unchecked:
            which = listed([f"{each.number} ({each.made})" for each in unchecked], 4)
            shown.append(f"Unchecked, for want of a healthy reference: {which}.")
        most = len(unchecked) <= (1 - LEAST_CHECKED) * len(self.outcomes)
        if self.references_suffice or (by_ranks and most):
            return Overall("agree", " ".join(shown), _loosest(checked or self.where()).number)
        advice = "Reparameterise the model, or give it proper priors so that ranks can decide."
        if ranked:
            advice = (
                f"Ranks show no fault, but it takes about {ranks_needed(self.tolerance):,} data "
                f"sets from the prior to pass by them, and they have {len(self.ranks):,}."
            )
        reason = ["No fault was found, but too little could be checked.", *shown, advice]
        return Overall("inconclusive", " ".join(reason), unchecked[0].number)

    def _share(self, some: list[Outcome]) -> str:
        total = len(self.outcomes)
        if len(some) < total:
            return f"{len(some)} of the {total} data sets"
        return f"all {total} data sets" if total > 1 else _named(some[0])


def _loosest(outcomes: list[Outcome]) -> Outcome:
    return max(outcomes, key=lambda each: np.nan_to_num(each.ruled_out, nan=np.inf))


def _named(outcome: Outcome) -> str:
    return f"data set {outcome.number} ({outcome.made})"
