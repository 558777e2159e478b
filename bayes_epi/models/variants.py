"""Which class fits a model, where its formula or family decides that."""

from collections.abc import Mapping

from bayes_epi.models.regression_model.model import Regression


def fixed_effects_class(options: Mapping[str, str]) -> type[Regression]:
    """For a formula with no random or spatial term."""
    return Regression
