"""The size of an approximation's error, against closed forms."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats
from support import MCSES, as_draws, as_reference

from bayes_epi.result import Cause
from bayes_epi.verdict.approximation import measured, sized
from bayes_epi.verdict.judge import NOT_SAMPLES, judge

RHO, TOLERANCE = 0.8, 0.1
MEAN_FIELD = np.sqrt(1 - RHO**2)
Z = stats.norm.ppf(0.975)


def normal(seed, size=10_000, rho=RHO, sd=1.0, shift=0.0):
    """a and b are correlated, and c stands alone. `sd` is that of a and b."""
    a, noise, c = np.random.default_rng(seed).standard_normal((3, 4, size))
    b = rho * a + np.sqrt(1 - rho**2) * noise
    return as_draws(a=sd * a + shift, b=5 + 100 * sd * b, c=c)


@cache
def posterior(size=10_000, rho=RHO):
    return as_reference(normal(0, size, rho))


def judged(draws, reference=None):
    return judge("advi", draws, reference or posterior(), TOLERANCE)


def reason(draws, reference=None):
    return sized(judged(draws, reference), reference or posterior(), TOLERANCE).reason


def assert_near(figure, truth):
    assert abs(figure.value - truth) < MCSES * figure.error, (figure, truth)


def test_mean_field_has_the_errors_of_its_closed_form():
    sizes = measured(judged(normal(1, rho=0, sd=MEAN_FIELD)), posterior())
    assert_near(sizes.mean, 0)
    assert_near(sizes.narrowest, MEAN_FIELD)
    assert_near(sizes.widest, 1)
    assert_near(sizes.correlation, -RHO)
    assert_near(sizes.combination, np.sqrt(1 - RHO))
    assert_near(sizes.mass, 2 * stats.norm.cdf(Z * MEAN_FIELD) - 1)
    assert (sizes.widest.subject, sizes.correlation.subject) == ("c", "a and b")


def test_the_errors_are_those_of_independent_draws():
    reference, size = posterior(), 2_000
    sizes = measured(judged(normal(1, size // 4, rho=0, sd=MEAN_FIELD)), reference)
    ours, mass = reference.draws.size, 2 * stats.norm.cdf(Z * MEAN_FIELD) - 1
    slope = MEAN_FIELD * stats.norm.pdf(Z * MEAN_FIELD) / stats.norm.pdf(Z)
    expected = [
        MEAN_FIELD * np.sqrt(1 / (2 * size) + 1 / (2 * ours)),
        np.sqrt(1 / size + (1 - RHO**2) ** 2 / ours),
        np.sqrt(2 * slope**2 * 0.025 * 0.975 / size + mass * (1 - mass) / ours),
    ]
    found = [figure.error for figure in (sizes.narrowest, sizes.correlation, sizes.mass)]
    # The roughest of these rests on the gaps between some 28 draws in the tails.
    np.testing.assert_allclose(np.log(found), np.log(expected), atol=MCSES / np.sqrt(28))


def test_the_reason_gives_the_size_and_no_cause():
    fit = judged(normal(1, rho=0, sd=MEAN_FIELD))
    guess = Cause("tempered", "", "", "possible", [])
    after = sized(replace(fit, causes=[guess]), posterior(), TOLERANCE)
    assert (after.verdict, after.causes, after.differences) == ("disagree", [], fit.differences)
    assert after.reason.startswith("The approximation's error is beyond the tolerance of 0.1 sd.")
    sizes = measured(fit, posterior())
    for words in (
        f"The sds run from {sizes.narrowest}",
        "correlation, of a and b,",
        f"the sd is {sizes.combination} times",
        f"holds {sizes.mass.value:.1%}",
    ):
        assert words in after.reason


def test_a_shift_is_no_error_of_spread():
    draws = normal(1, shift=-0.5)
    sizes = measured(judged(draws), posterior())
    assert_near(sizes.mean, -0.5)
    assert_near(sizes.narrowest, 1)
    assert_near(sizes.combination, 1)
    assert_near(sizes.mass, stats.norm.cdf(Z - 0.5) - stats.norm.cdf(-Z - 0.5))
    assert "(a, too low). The mean of a − " in reason(draws)  # across the ridge it is larger


def test_too_wide_a_combination_is_not_understated():
    sizes = measured(judged(normal(1, rho=0), posterior(rho=0.99)), posterior(rho=0.99))
    assert_near(sizes.combination, 10)


def test_weights_count():
    wide = normal(1, sd=1.3)
    a, b = wide.flat("a"), (wide.flat("b") - 5) / 100
    squares = (a**2 - 2 * RHO * a * b + b**2) / (1 - RHO**2)
    weighted = replace(wide, log_weights=-squares / 2 * (1 - 1.3**-2))
    sizes = measured(judged(weighted), posterior())
    for figure, truth in ((sizes.widest, 1), (sizes.combination, 1), (sizes.mass, 0.95)):
        assert_near(figure, truth)


def test_one_parameter():
    words = reason(normal(1, sd=2).select(["a"]))
    assert "The sd of a is" in words and "correlation" not in words


def test_a_right_approximation_is_within_the_tolerance():
    assert reason(normal(1)).startswith("The approximation is within the tolerance")


def test_a_small_error_is_real_but_within_the_tolerance():
    words = reason(normal(1, 50_000, rho=0, shift=0.04), posterior(50_000, 0))
    assert "is real, but all of it is within" in words


def test_an_error_near_the_tolerance_is_left_open():
    words = reason(normal(1, rho=0, shift=TOLERANCE), posterior(rho=0))
    assert "more draws would show" in words


def test_an_error_of_shape_is_named():
    skewed = np.random.default_rng(2).gamma(2, size=(4, 10_000))
    matched = np.random.default_rng(3).normal(2, np.sqrt(2), (4, 10_000))
    reference = as_reference(as_draws(x=skewed), supports=lambda: {"x": (0, np.inf)})
    words = reason(as_draws(x=matched), reference)
    assert "beyond the tolerance of 0.1 sd, in the " in words
    assert words.endswith("the model keeps it above 0.")


def test_too_few_draws_keep_their_advice():
    fit = judged(normal(1, 200))
    after = sized(fit, posterior(), TOLERANCE)
    assert after.verdict == "inconclusive"
    assert "do not settle" in after.reason and after.reason.endswith(fit.reason)


def test_a_point_mass_has_no_spread():
    words = reason(normal(1, sd=0))
    assert "from 0.00 ± 0.00" in words and words.endswith(NOT_SAMPLES)
    assert "nan" not in words


@pytest.mark.parametrize("case", ["not finite", "unhealthy reference", "too short"])
def test_no_size_can_be_given(case):
    draws, reference = normal(1, 2 if case == "too short" else 1_000), posterior()
    if case == "not finite":
        draws.values[0, 5] = np.nan
    if case == "unhealthy reference":
        reference = as_reference(replace(reference.draws, divergences=10_000))
    fit = judged(draws, reference)
    assert sized(fit, reference, TOLERANCE) is fit
