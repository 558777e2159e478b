"""Sampler mistakes that the catalogue of causes does not hold, kept aside for testing.

A cause is fair when it describes the faulty code and points to it: any error in a likelihood or
prior term, and any lopsided proposal whose correction is absent or wrong. A cause that only leaves
similar draws is not. The mistakes and these labels are model-written, from the code alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pymc as pm

from analyses.verdict_study.unlisted import (
    densities,
    evolution,
    gibbs_counts,
    gibbs_probit,
    gibbs_regression,
    hmc,
    slicing,
    stretch,
    walk,
)
from analyses.verdict_study.unlisted.posteriors import (
    COUNTS,
    PROBIT,
    REGRESSION,
    SERIES,
    SURVIVAL,
    Posterior,
)
from analyses.verdict_study.unlisted.runs import Sampler, draws
from bayes_epi import Draws

__all__ = ["MISTAKES", "RIGHT", "Mistake"]


@dataclass(frozen=True)
class Mistake:
    name: str
    method: str  # metropolis, gibbs, hmc, slice or ensemble
    model: Callable[[], pm.Model]
    draws: Callable[[float, int], Draws]  # from the right version's smallest bulk ESS, and a seed
    fair_causes: tuple[str, ...] = ()


HMC = Sampler("HMC", "hmc", hmc.run)
SLICE = Sampler("slice", "slice", slicing.run)
STRETCH = Sampler("stretch", "ensemble", stretch.run)
EVOLUTION = Sampler("differential evolution", "ensemble", evolution.run)
GIBBS_REGRESSION = Sampler("Gibbs", "gibbs", gibbs_regression.run)
GIBBS_COUNTS = Sampler("Gibbs", "gibbs", gibbs_counts.run)
GIBBS_PROBIT = Sampler("Gibbs", "gibbs", gibbs_probit.run)
WALK = Sampler("random walk", "metropolis", walk.run)

# For each sampler: name, posterior, switch, then any fair causes.
CASES = {
    HMC: (
        ("last kick a whole step", SURVIVAL, hmc.Slip.FULL_LAST_KICK),
        ("Euler steps for leapfrog", PROBIT, hmc.Slip.EULER),
        ("kinetic energy not halved", PROBIT, hmc.Slip.KINETIC_NOT_HALVED),
        ("kinetic energy left out of the test", COUNTS, hmc.Slip.KINETIC_LEFT_OUT),
        ("uniform momentum", SURVIVAL, hmc.Slip.UNIFORM_MOMENTUM),
        ("mass matrix factor transposed", REGRESSION, hmc.Slip.MASS_FACTOR_TRANSPOSED),
        ("path stopped at its first U-turn", SURVIVAL, hmc.Slip.STOP_AT_U_TURN),
        ("energy taken before the momentum is drawn", REGRESSION, hmc.Slip.OLD_KINETIC),
        ("saved through another transform", SERIES, hmc.Slip.OTHER_BACK_TRANSFORM),
        (
            "Jacobian overwritten in a loop",
            COUNTS,
            hmc.Slip.JACOBIAN_OF_LAST_ONLY,
            "missing-jacobian",
        ),
    ),
    SLICE: (
        ("level a uniform below the log density", SURVIVAL, slicing.Slip.UNIFORM_DROP),
        ("level fixed at half the density", REGRESSION, slicing.Slip.HALF_HEIGHT),
        (
            "level from the start of the sweep",
            COUNTS,
            slicing.Slip.LEVEL_FROM_SWEEP_START,
            "stale-conditionals",
        ),
        ("steps out to the right only", PROBIT, slicing.Slip.STEPS_OUT_ONE_WAY),
        ("steps out once at most", SURVIVAL, slicing.Slip.STEPS_OUT_ONCE),
        ("keeps the last try on giving up", REGRESSION, slicing.Slip.KEEPS_LAST_TRY),
    ),
    STRETCH: (
        (
            "stretch raised to the dimension",
            REGRESSION,
            stretch.Slip.POWER_OF_DIMENSION,
            "missing-hastings",
        ),
        ("stretch drawn uniformly", SURVIVAL, stretch.Slip.UNIFORM_STRETCH, "missing-hastings"),
        ("one uniform for stretch and test", SERIES, stretch.Slip.ONE_UNIFORM_TWICE),
        (
            "a stretch for each coordinate",
            REGRESSION,
            stretch.Slip.STRETCH_PER_COORDINATE,
            "missing-hastings",
        ),
        ("tested against the partner's density", SERIES, stretch.Slip.HEIGHT_OF_PARTNER),
    ),
    EVOLUTION: (
        (
            "difference taken from the best walker",
            REGRESSION,
            evolution.Slip.PULL_TO_BEST,
            "missing-hastings",
        ),
        (
            "pair ordered by density",
            COUNTS,
            evolution.Slip.PAIR_IN_ORDER_OF_HEIGHT,
            "missing-hastings",
        ),
        ("jitter on one side only", SURVIVAL, evolution.Slip.ONE_SIDED_JITTER, "missing-hastings"),
        (
            "move based on a third walker",
            PROBIT,
            evolution.Slip.BASED_ON_THIRD_WALKER,
            "missing-hastings",
        ),
        ("worst walker reset throughout", SERIES, evolution.Slip.WORST_RESET),
    ),
    GIBBS_REGRESSION: (
        (
            "rows not halved in the shape",
            REGRESSION,
            gibbs_regression.Slip.ROWS_NOT_HALVED,
            "wrong-likelihood",
        ),
        (
            "residual degrees of freedom in the shape",
            REGRESSION,
            gibbs_regression.Slip.DEGREES_OF_FREEDOM,
            "wrong-likelihood",
        ),
        (
            "coefficients drawn without their covariance",
            REGRESSION,
            gibbs_regression.Slip.COVARIANCE_DIAGONAL_ONLY,
        ),
        ("covariance factor transposed", REGRESSION, gibbs_regression.Slip.FACTOR_TRANSPOSED),
        (
            "prior mean forgotten",
            REGRESSION,
            gibbs_regression.Slip.PRIOR_MEAN_FORGOTTEN,
            "wrong-prior",
        ),
        ("one normal for both coefficients", REGRESSION, gibbs_regression.Slip.ONE_NORMAL_FOR_BOTH),
    ),
    GIBBS_COUNTS: (
        (
            "totals not reset between groups",
            COUNTS,
            gibbs_counts.Slip.TOTALS_NOT_RESET,
            "wrong-likelihood",
        ),
        ("mean of the rates for their sum", COUNTS, gibbs_counts.Slip.MEAN_FOR_SUM, "wrong-prior"),
        ("conditional mean in place of a draw", COUNTS, gibbs_counts.Slip.CONDITIONAL_MEAN_KEPT),
    ),
    GIBBS_PROBIT: (
        ("latent folded, not truncated", PROBIT, gibbs_probit.Slip.LATENT_FOLDED),
        (
            "latent drawn about zero",
            PROBIT,
            gibbs_probit.Slip.HALF_NORMAL_ABOUT_ZERO,
            "wrong-likelihood",
        ),
    ),
    WALK: (
        (
            "response cast to integers",
            REGRESSION,
            densities.Slip.INTEGER_RESPONSE,
            "wrong-likelihood",
        ),
        (
            "covariate centred and never undone",
            REGRESSION,
            densities.Slip.CENTRED_COVARIATE,
            "wrong-likelihood",
        ),
        (
            "residuals broadcast to a matrix",
            REGRESSION,
            densities.Slip.BROADCAST_RESIDUALS,
            "wrong-likelihood",
        ),
        ("group labels one row out", COUNTS, densities.Slip.GROUP_OFF_BY_ONE, "wrong-likelihood"),
        (
            "hierarchical prior not normalised",
            COUNTS,
            densities.Slip.HYPERPRIOR_CONSTANT,
            "wrong-prior",
        ),
        ("logistic link for probit", PROBIT, densities.Slip.LOGISTIC_LINK, "wrong-likelihood"),
        (
            "censored times taken as events",
            SURVIVAL,
            densities.Slip.CENSORED_AS_EVENTS,
            "wrong-likelihood",
        ),
        (
            "hazard without its leading shape",
            SURVIVAL,
            densities.Slip.HAZARD_WITHOUT_SHAPE,
            "wrong-likelihood",
        ),
        (
            "mean used as the intercept",
            SERIES,
            densities.Slip.MEAN_AS_INTERCEPT,
            "wrong-likelihood",
        ),
        (
            "lag wraps round the series",
            SERIES,
            densities.Slip.LAG_WRAPS,
            "wrong-likelihood",
            "miscounted-row",
        ),
    ),
}


def build(sampler: Sampler, name: str, posterior: Posterior, slip: int, *fair: str) -> Mistake:
    return Mistake(
        name, sampler.method, posterior.model, partial(draws, sampler, posterior, slip), fair
    )


MISTAKES: tuple[Mistake, ...] = tuple(
    build(sampler, *case) for sampler, cases in CASES.items() for case in cases
)
RIGHT: tuple[Mistake, ...] = tuple(
    build(sampler, f"right {sampler.name}, {posterior.name}", posterior, 0)
    for sampler, cases in CASES.items()
    for posterior in dict.fromkeys(case[1] for case in cases)
)
