"""A model that is compiled once, and then takes one data set after another."""

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.models.data_model import DataModel
from bayes_epi.models.problem import Problem
from bayes_epi.models.user.pymc_model import UserModel
from bayes_epi.posterior.observed import Observed
from bayes_epi.posterior.simulator import Simulator
from bayes_epi.result import Description

KEPT = "_any_data"  # the attribute of a problem that holds this form of it


class AnyDataModel(UserModel):
    """Its posterior is that of the data last given to `observed.load`. The priors stay fixed."""

    checks = None  # whether the model fits data that it simulated is no news

    def __init__(self, original: UserModel | DataModel) -> None:
        model = original.pymc_model()
        if isinstance(original, DataModel) and (model.potentials or not model.observed_RVs):
            remedy = "Write it in PyMC, with observed= and a likelihood that can be drawn from."
            if original.table.frequencies is not None:
                remedy = "Give one record a row, with no column of frequencies."
            raise InputError(f"No data can be simulated from this {original.name} model. {remedy}")
        self.original, self.own_data = original, original.own_data
        self.observed = Observed(model)
        super().__init__(self.observed.model, original.name, original.title)
        compiled = self.compiled
        self.simulator = Simulator(model, [compiled.shapes[n] for n in compiled.free_variables])

    @property
    def free_names(self) -> tuple[str, ...]:
        """Those that a fit should return. A built-in graph may be written in others."""
        return self.original.free_names

    def describe(self, include_data: bool) -> Description:
        """Without the user's table, since the result may be of other data."""
        about = self.original.describe(include_data=False)
        return Description(
            about.title, about.likelihood, about.priors, about.meanings, labels=about.labels
        )

    def fingerprint(self) -> None:
        return None

    def as_draws(self, points: np.ndarray) -> Draws:
        """From the graph's free variables, with a point in each column."""
        return Draws(self.compiled.free_names, points, (points.shape[1],))

    def positions(self, points: np.ndarray) -> np.ndarray:
        positions = self.compiled.positions(self.as_draws(points))
        assert positions is not None
        return positions

    def reported(self, positions: np.ndarray) -> Draws:
        return Draws(self.names, self.compiled.expand(positions), (positions.shape[1],))


def for_any_data(problem: Problem) -> AnyDataModel:
    """The problem keeps it, so that a test suite compiles each model once."""
    if not isinstance(problem, UserModel | DataModel):
        raise InputError(
            "calibrate simulates data from the model, so it needs a PyMC model or a built-in "
            "one. For BUGS, Stan or a bare density, use check on each data set."
        )
    if KEPT not in vars(problem):
        vars(problem)[KEPT] = AnyDataModel(problem)
    return vars(problem)[KEPT]
