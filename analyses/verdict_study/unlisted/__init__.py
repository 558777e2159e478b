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

__all__ = ["KEPT_ASIDE", "MISTAKES", "RIGHT", "Mistake"]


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

# A second set, written without sight of the checks or of their results on the first.
KEPT_ASIDE_CASES = {
    HMC: (
        ("momentum refreshed by a plain average", PROBIT, hmc.Slip.REFRESH_BY_AVERAGE),
        ("momentum scaled to unit length", SERIES, hmc.Slip.UNIT_MOMENTUM),
        (
            "step shortened where the start is steep",
            SURVIVAL,
            hmc.Slip.STEP_FROM_GRADIENT,
            "missing-hastings",
        ),
        (
            "highest point of the path proposed",
            COUNTS,
            hmc.Slip.HIGHEST_OF_PATH,
            "missing-hastings",
        ),
        ("momentum damped along the path", REGRESSION, hmc.Slip.FRICTION),
    ),
    SLICE: (
        ("level drawn afresh for every try", SURVIVAL, slicing.Slip.LEVEL_REDRAWN),
        ("one uniform for every level of a sweep", COUNTS, slicing.Slip.ONE_DROP_PER_SWEEP),
        ("first try at the middle of the bracket", REGRESSION, slicing.Slip.MIDDLE_FIRST),
        ("bracket centred on the point", SURVIVAL, slicing.Slip.CENTRED_FIXED_BRACKET),
        (
            "tries drawn from a normal over the bracket",
            PROBIT,
            slicing.Slip.NORMAL_TRIES,
            "missing-hastings",
        ),
    ),
    STRETCH: (
        (
            "nearest walker as the partner",
            SURVIVAL,
            stretch.Slip.NEAREST_PARTNER,
            "missing-hastings",
        ),
        (
            "walker and partner exchanged in the move",
            SERIES,
            stretch.Slip.ROLES_EXCHANGED,
            "missing-hastings",
        ),
        ("walkers shuffled without their densities", REGRESSION, stretch.Slip.SHUFFLED_ALONE),
    ),
    EVOLUTION: (
        (
            "longer jumps for the lower walkers",
            PROBIT,
            evolution.Slip.JUMP_BY_RANK,
            "missing-hastings",
        ),
        (
            "coordinates copied from another walker",
            REGRESSION,
            evolution.Slip.CROSSOVER_COPIES,
            "missing-hastings",
        ),
        (
            "better of two proposals tested",
            SERIES,
            evolution.Slip.BETTER_OF_TWO,
            "missing-hastings",
        ),
    ),
    GIBBS_REGRESSION: (
        (
            "residuals taken from the least-squares fit",
            REGRESSION,
            gibbs_regression.Slip.LEAST_SQUARES_RESIDUALS,
        ),
        (
            "residuals summed, then squared",
            REGRESSION,
            gibbs_regression.Slip.SUM_THEN_SQUARE,
            "wrong-likelihood",
        ),
        (
            "prior precision scaled by the noise precision",
            REGRESSION,
            gibbs_regression.Slip.PRIOR_SCALED_BY_TAU,
            "wrong-prior",
        ),
        (
            "cross product of the columns left out",
            REGRESSION,
            gibbs_regression.Slip.NO_CROSS_PRODUCT,
            "wrong-likelihood",
        ),
    ),
    GIBBS_COUNTS: (
        (
            "rows counted in place of exposure",
            COUNTS,
            gibbs_counts.Slip.ROWS_FOR_EXPOSURE,
            "wrong-likelihood",
        ),
        (
            "exponent taken for the gamma shape",
            COUNTS,
            gibbs_counts.Slip.EXPONENT_AS_SHAPE,
            "wrong-prior",
            "wrong-likelihood",
        ),
        ("draw averaged with the one before", COUNTS, gibbs_counts.Slip.SMOOTHED_STATE),
    ),
    GIBBS_PROBIT: (
        ("tail proposal never tested", PROBIT, gibbs_probit.Slip.TAIL_UNTESTED),
        ("latent cut at one half", PROBIT, gibbs_probit.Slip.CUT_AT_HALF, "wrong-likelihood"),
    ),
    WALK: (
        (
            "response sorted apart from its covariate",
            REGRESSION,
            densities.Slip.RESPONSE_SORTED,
            "wrong-likelihood",
        ),
        ("exposure added to the rate", COUNTS, densities.Slip.EXPOSURE_ADDED, "wrong-likelihood"),
        (
            "normal density for its distribution function",
            PROBIT,
            densities.Slip.PDF_FOR_CDF,
            "wrong-likelihood",
        ),
        (
            "censored rows filtered out",
            SURVIVAL,
            densities.Slip.CENSORED_DROPPED,
            "wrong-likelihood",
        ),
        ("times logged to base ten", SURVIVAL, densities.Slip.BASE_TEN, "wrong-likelihood"),
        ("fitted value used as the lag", SERIES, densities.Slip.FITTED_AS_LAG, "wrong-likelihood"),
        (
            "absolute residuals for squared",
            SERIES,
            densities.Slip.ABSOLUTE_RESIDUALS,
            "wrong-likelihood",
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
KEPT_ASIDE: tuple[Mistake, ...] = tuple(
    build(sampler, *case) for sampler, cases in KEPT_ASIDE_CASES.items() for case in cases
)
