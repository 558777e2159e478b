"""Which class fits a model, where its formula or family decides that."""

from collections.abc import Mapping

from bayes_epi.errors import InputError
from bayes_epi.models.formulas.designs import calls
from bayes_epi.models.regression_model.families import family_name
from bayes_epi.models.regression_model.model import Regression


def fixed_effects_class(options: Mapping[str, str]) -> type[Regression]:
    """For a formula with no random or spatial term."""
    if "formula" not in options:
        return Regression
    family, formula = family_name(options), options["formula"]
    if calls("Surv", formula) != (family in ("cox", "weibull")):
        raise InputError(
            "Surv() and --family cox or weibull go together, as in --family cox "
            "--formula 'Surv(time, event) ~ x'."
        )
    if calls("strata", formula) and family not in ("binomial", "cox"):
        raise InputError(
            "strata() is for --family binomial, with matched sets, and for cox. Otherwise make "
            "the column a term, as C(HEADER), or a random intercept, as (1 | HEADER)."
        )
    # Each compiles its density as it loads.
    if family == "cox":
        from bayes_epi.models.survival_model.cox import Cox

        return Cox
    if family == "weibull":
        from bayes_epi.models.survival_model.weibull import Weibull

        return Weibull
    if calls("strata", formula):
        from bayes_epi.models.matched_model.model import Matched

        return Matched
    return Regression
