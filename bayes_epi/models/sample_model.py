"""What the models of a single sample share."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from bayes_epi.answers.narrative import FitEvidence
from bayes_epi.answers.predictive import of_sample
from bayes_epi.answers.residuals import data_sets, sample_measures
from bayes_epi.draws import Draws
from bayes_epi.models.columns import roles
from bayes_epi.models.data_model import DataModel
from bayes_epi.result import Predictive

ROWS_SHAPED = 2_000


class SampleModel(DataModel):
    """A model of one column, y, whose values all come from one distribution."""

    roles = roles.SAMPLE

    @abstractmethod
    def simulate(
        self, at: Mapping[str, np.ndarray], rows: int, rng: np.random.Generator
    ) -> np.ndarray:
        """A data set for each draw, from a column of draws of each parameter."""

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        some, rows = self.for_simulation(draws, ROWS_SHAPED, data_sets(self.table.records))
        sets = np.vstack([self.table["y"][rows], self.simulate(some, len(rows), rng)])
        ordered = self.table.frequencies is None and len(rows) == len(self.table)
        return self.scoped(FitEvidence(sample_measures(sets, ordered)), len(rows))

    def predictive(
        self, draws: Draws, rng: np.random.Generator, private: bool
    ) -> Predictive | None:
        some, rows = self.for_simulation(draws)
        simulated = self.simulate(some, len(rows), rng)
        return of_sample(self.table.headers["y"], self.table["y"][rows], simulated, private)
