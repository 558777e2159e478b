"""Where a regression may fit badly: its scatter, a missing interaction or curve, serial runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_epi.answers import predictive
from bayes_epi.answers.narrative import FitEvidence, Measure
from bayes_epi.answers.residuals import Residuals, data_sets, in_file_order
from bayes_epi.draws import Draws
from bayes_epi.models.formulas.formula import Design
from bayes_epi.models.regression_model.effects import is_categorical
from bayes_epi.models.regression_model.families import Family
from bayes_epi.models.regression_model.likelihood import GroupEffects
from bayes_epi.models.regression_model.mode import mean_slope
from bayes_epi.models.regression_model.rows import Rows
from bayes_epi.models.regression_model.standardise import alike
from bayes_epi.result import Predictive

MOST_COVARIATES = 20
MOST_CELLS = 16
DRAWS_OF_EFFECTS = 50  # enough for their means, in a test of scatter
TIME = re.compile(r"t|(.*[ ._])?(time|date|year|quarter|month|week|day|period)([ ._].*)?", re.I)


@dataclass(frozen=True, eq=False)
class Checked:
    """The rows that are checked, with one entry a row in each array."""

    family: Family
    design: Design
    at: np.ndarray  # their places in the design
    y: np.ndarray
    size: np.ndarray
    single_events: bool  # each record had at most one event, so its scatter can show nothing
    ordered: bool  # the rows are records in the file's order
    pools: int | None = None  # how many there were to choose from, if records were pooled
    groups: GroupEffects | None = None

    @property
    def x(self) -> np.ndarray:
        return self.design.matrix[self.at]

    def covariate(self, name: str) -> pd.Series:
        return self.design.frame[name].iloc[self.at]

    def eta(self, draws: Draws) -> np.ndarray:
        """Shaped (draw, row)."""
        fixed = draws.select(self.design.names).values.T @ self.x.T
        return fixed + self.groups.of_rows(draws, self.at) if self.groups else fixed

    def evidence_at_one_draw(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        """Groups' mean effects lie too near their own data, which would then seem to scatter too
        little. One draw stands to the data as the truth does, so the check keeps its error rate.
        """
        one, extra = draws.taken(rng.integers(draws.size, size=1)), self.family.extra
        beta = one.select(self.design.names).values[:, 0]
        return self.evidence(beta, one.flat(extra)[0] if extra else 0.0, rng, self.eta(one)[0])

    def evidence(
        self,
        beta: np.ndarray,
        extra: float,
        rng: np.random.Generator,
        eta: np.ndarray | None = None,
    ) -> FitEvidence:
        family, x = self.family, self.x
        eta = x @ beta if eta is None else eta
        mean = family.mean(eta)
        simulated = family.simulate(np.tile(mean, (data_sets(len(eta)), 1)), self.size, extra, rng)
        residuals = Residuals(
            np.vstack([self.y, simulated]),
            mean=self.size * mean,
            variance=family.variance(mean, self.size, extra),
            slope=self.size * mean_slope(family, eta),
            design=x,
            own_scale=bool(family.extra),
        )
        if not residuals.freedom:
            return FitEvidence([], "the model is saturated, with a parameter for every group")
        measures = [*self._interactions(residuals, beta), *self._curves(residuals, eta)]
        if not self.single_events:
            measures += residuals.scatter(counts=bool(family.size_role))
        measures += self._serial(residuals)
        return FitEvidence(measures, "the data are too few for any misfit to show")

    def _columns(self, name: str) -> list[int]:
        factors = self.design.factors()
        return [j for j, fs in enumerate(factors) if any(name in used for used in fs.values())]

    def _interactions(self, residuals: Residuals, beta: np.ndarray) -> Iterator[Measure]:
        if len(covariates := self.design.formula.covariates) < 2:
            return
        exposure, x = covariates[0], self.x - self.x.mean(axis=0)
        own = self._columns(exposure)
        first = x[:, own] if len(own) <= 3 else (x[:, own] @ beta[own])[:, None]
        for name in covariates[1:MOST_COVARIATES]:
            columns = self._columns(name)
            # Across many levels, a change that follows their own effect is the easier to see.
            partners = [x[:, columns]]
            if len(columns) > 1:
                partners.append((x[:, columns] @ beta[columns])[:, None])
            for partner in partners:
                yield from residuals.towards(
                    np.einsum("ij,ik->ijk", first, partner).reshape(len(x), -1),
                    subject=f"interactions with {exposure}",
                    misfit=f"the effect of {exposure} changes with {name}",
                )

    def _curves(self, residuals: Residuals, eta: np.ndarray) -> Iterator[Measure]:
        for name in self.design.formula.covariates[:MOST_COVARIATES]:
            if not is_categorical(self.design, name):
                yield from residuals.curve(self.covariate(name).to_numpy(), name)
        if len(self.design.formula.covariates) > 1:
            yield from residuals.towards(
                np.square(eta - eta.mean())[:, None],
                subject="curves",
                misfit="the terms do not add up on the model's scale",
            )

    def _serial(self, residuals: Residuals) -> list[Measure]:
        for name in self.design.formula.covariates:
            if not is_categorical(self.design, name):
                column = self.covariate(name).to_numpy()
                steps = np.diff(column)
                counts_rows = self.ordered and steps.min() > 0 and np.allclose(steps, steps[0])
                if name in self.design.dated or TIME.fullmatch(name) or counts_rows:
                    return residuals.serial(column, f"neighbouring values of {name}")
        if self.ordered and not self.single_events and in_file_order(self.y):
            return residuals.serial(np.arange(len(self.y)), "neighbouring rows")
        return []

    def plot(self, label: str, replicated: np.ndarray, private: bool) -> Predictive | None:
        """Against the first covariate that is a number, or else by the first two's levels."""
        covariates = self.design.formula.covariates
        people = self.size if self.family.size_role == "trials" else np.ones(len(self.y))
        rows = predictive.Simulated(label, self.y, replicated, self.size, people, private)
        for name in covariates:
            if not is_categorical(self.design, name):
                return rows.along(self.covariate(name).to_numpy(), name)
        for names in (covariates[:2], covariates[:1]):
            cells = pd.DataFrame({name: self.covariate(name) for name in names})
            few = len(names) == 1 or len(cells.drop_duplicates()) <= MOST_CELLS
            if names and few and (found := rows.by_group(cells)):
                return found
        return rows.along(self.at + 1.0, "row")


def mean_effects(groups: GroupEffects | None, draws: Draws, rows: int) -> np.ndarray:
    """What its groups add to each row of the table, on average."""
    if not groups:
        return np.zeros(rows)
    return groups.of_rows(draws.thinned(DRAWS_OF_EFFECTS), np.arange(rows)).mean(axis=0)


def checked(
    family: Family,
    design: Design,
    rows: Rows,
    records: np.ndarray,
    groups: GroupEffects | None = None,
) -> Checked:
    """`records` are rows of the table, each as often as it should count."""
    yes_or_no = family.size_role == "trials" and rows.size.max() == 1
    follow_up = family.size_role == "exposure" and rows.y.max() <= 1
    if yes_or_no or follow_up:
        # One event or none can never surprise, so records with the same covariates are pooled.
        pool, first = rows.groups
        if groups:
            pool, first = alike([pool, *groups.columns.values()], len(pool))
        some = np.unique(np.linspace(0, len(first) - 1, len(records)).astype(int))
        y, size = (np.bincount(pool, rows.weight * column)[some] for column in (rows.y, rows.size))
        return Checked(
            family,
            design,
            first[some],
            y,
            size,
            single_events=True,
            ordered=False,
            pools=len(first),
            groups=groups,
        )
    ordered = len(records) == len(rows.y) and bool((rows.weight == 1).all())
    return Checked(
        family,
        design,
        records,
        rows.y[records],
        rows.size[records],
        single_events=False,
        ordered=ordered,
        groups=groups,
    )
