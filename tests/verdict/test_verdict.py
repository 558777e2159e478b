"""The verdict, on chains whose distribution is known."""

from dataclasses import replace

import arviz as az
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import as_draws, as_reference, normal_chains

from bayes_epi import Draws
from bayes_epi.diagnostics import summarise
from bayes_epi.verdict.causes import with_causes
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.verdict.judge import judge

RNG = np.random.default_rng
NORMAL = as_reference(as_draws(x=RNG(0).standard_normal((4, 25_000))))
GAMMA = as_reference(as_draws(x=RNG(0).gamma(8, size=(4, 25_000))))


def verdict(x, reference=NORMAL, tolerance=0.1):
    return judge("draws", as_draws(x=x), reference, tolerance)


def good(seed=1, draws=10_000, **options):
    return normal_chains(RNG(seed), draws, autocorrelation=0.3, **options)[0]


def walk_on_log_gamma(jacobian=True, store_proposals=False):
    rng, u, out = RNG(2), np.full(8, 2.0), np.empty((8, 12_000))
    for i in range(out.shape[1]):
        proposal = u + 0.8 * rng.standard_normal(8)
        ratio = (7 + jacobian) * (proposal - u) - np.exp(proposal) + np.exp(u)
        u = np.where(np.log(rng.random(8)) < ratio, proposal, u)
        out[:, i] = proposal if store_proposals else u
    return np.exp(out)


def test_a_right_sampler_agrees_and_two_wrong_ones_with_clean_r_hat_do_not():
    assert verdict(walk_on_log_gamma(), GAMMA).verdict == "agree"
    for wrong in (walk_on_log_gamma(jacobian=False), walk_on_log_gamma(store_proposals=True)):
        fit = verdict(wrong, GAMMA)
        assert fit.parameters["x"]["r_hat"] < 1.01
        assert fit.verdict == "disagree"


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_value_that_is_not_finite_fails(value):
    x = good()
    x[2, 77] = value
    fit = verdict(x)
    assert fit.verdict == "disagree"
    assert "draw 78 of chain 3" in fit.reason


@pytest.mark.parametrize("which", [slice(None), 1])
def test_constant_chains_fail(which):
    x = good()
    x[which] = 0.1
    fit = verdict(x)
    assert (fit.verdict, fit.causes[0].id) == ("disagree", "stuck")


@pytest.mark.parametrize(
    "duplicate",
    [
        lambda x: x[[0, 1, 2, 2]],
        lambda x: x[[0, 0, 0, 0]].reshape(1, -1),
        lambda x: np.array([x[0, 500:], x[0, :-500], x[1, 500:], x[2, 500:]]),
        lambda x: np.array([x[0], 0.95 * x[0] + 0.31 * x[1], x[2], x[3]]),
        lambda x: x[[0, 0, 1, 2]].round(2),
    ],
)
def test_duplicated_chains_fail(duplicate):
    fit = verdict(duplicate(good()))
    assert (fit.verdict, fit.causes[0].id) == ("disagree", "duplicate-chains")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: x + 0.06, "mean of x is too high"),
        (lambda x: x * 0.94, "of x is too low (its sd"),
        (lambda x: np.sign(x) * np.abs(x) ** 1.15 / 1.065, "x is too"),
    ],
)
def test_small_errors_are_found_and_described(change, words):
    fit = verdict(change(good()))
    assert fit.verdict == "disagree"
    assert words in fit.reason


def test_rare_wild_draws_do_not_pass():
    x = good()
    x[:, 5_000] = [150, -150, 150, -150]
    assert verdict(x).verdict != "agree"


@pytest.mark.parametrize(("true", "drawn"), [(0.8, 0.0), (0.0, 0.06), (0.99, 0.985)])
def test_right_marginals_with_a_wrong_correlation_disagree(true, drawn):
    def pair(correlation, seed, draws):
        x, noise = normal_chains(RNG(seed), draws, parameters=2)
        return as_draws(x=x, y=correlation * x + np.sqrt(1 - correlation**2) * noise)

    fit = judge("draws", pair(drawn, 1, 8_000), as_reference(pair(true, 2, 25_000)), 0.1)
    assert fit.verdict == "disagree"
    assert "correlation of x and y" in fit.reason


def test_the_log_density_sees_what_pairs_cannot():
    def triple(seed, linked):
        x, y, z = normal_chains(RNG(seed), 5_000, parameters=3)
        return as_draws(x=x, y=y, z=np.abs(z) * np.sign(x * y) if linked else z)

    def log_density(draws):
        return np.where(draws.values.prod(axis=0) > 0, -(draws.values**2).sum(axis=0) / 2, -np.inf)

    reference = as_reference(triple(1, linked=True), log_density=log_density)
    assert "log density is too low" in judge("draws", triple(2, False), reference, 0.1).reason


def test_too_few_draws_are_inconclusive_and_the_advice_suffices():
    fit = verdict(good(draws=250))
    assert fit.verdict == "inconclusive"
    needed = int(fit.reason.split("About ")[1].split()[0].replace(",", ""))
    assert verdict(good(draws=needed)).verdict == "agree"


def test_unconverged_chains_are_inconclusive():
    fit = verdict(good() + np.array([[-1], [0], [0], [1]]))
    assert fit.verdict == "inconclusive"
    assert "R-hat" in fit.reason


@pytest.mark.parametrize(
    "reference",
    [
        as_reference(replace(NORMAL.draws, divergences=50)),
        as_reference(as_draws(x=good(5) + np.arange(4)[:, None])),
        as_reference(as_draws(x=good(5, draws=50))),
        as_reference(as_draws(x=np.zeros((4, 500)))),
        as_reference(NORMAL.draws, closed_forms={"x": stats.norm(0.1, 1)}),
    ],
)
def test_a_bad_reference_neither_convicts_nor_clears(reference):
    assert reference.as_fit().verdict == "inconclusive"
    for x in (good(), good() + 3):
        fit = verdict(x, reference)
        assert fit.verdict == "inconclusive"
        assert "reference" in fit.reason


@pytest.mark.parametrize("step", [0.001, 0.06, 0.2])
def test_lost_digits_neither_convict_nor_hide(step):
    def rounded(x):
        return np.round(x / step + 0.3) * step - 0.3 * step

    assert verdict(rounded(good(draws=50_000))).verdict == "agree"
    assert verdict(rounded(good() + 0.1)).verdict == "disagree"


def test_very_few_digits_are_inconclusive():
    fit = verdict(np.round(good()))
    assert fit.verdict == "inconclusive"
    assert "more digits" in fit.reason


def test_one_chain_and_unequal_chains_can_agree():
    assert verdict(good(draws=40_000, chains=1)).verdict == "agree"
    unequal = Draws(("x",), good(draws=40_001, chains=1), (25_000, 10_000, 5_001))
    assert judge("draws", unequal, NORMAL, 0.1).verdict == "agree"


@given(st.integers(0, 10**6), st.floats(0.1, 3), st.sampled_from([-1, 1]), st.integers(10, 3_000))
def test_a_mean_well_off_never_agrees(seed, shift, sign, draws):
    assert verdict(good(seed, draws) + sign * (shift + 0.02)).verdict != "agree"


@given(st.floats(-18, 18), st.floats(-100, 100))
def test_units_do_not_matter(exponent, offset):
    x, y = good(1, 1_500), good(2, 1_500)
    plain = verdict(x, as_reference(as_draws(x=y)))
    scale = 10.0**exponent
    scaled = verdict((x + offset) * scale, as_reference(as_draws(x=(y + offset) * scale)))
    assert scaled.verdict == plain.verdict
    assert scaled.resolution == pytest.approx(plain.resolution, rel=1e-6)


def test_a_long_stay_in_a_tail_is_slow_and_not_wrong():
    x = good(draws=400)
    x[0, 100:250] = 3.2
    assert verdict(x).verdict == "inconclusive"


def test_kept_burn_in_is_named_only_when_it_matters():
    opening = np.zeros(10_000)
    opening[:60] = 30 * 0.9 ** np.arange(60)
    fit = verdict(good() + opening)
    assert (fit.verdict, fit.causes[0].id) == ("disagree", "burn-in-kept")
    dropped = int(fit.causes[0].fix.split()[-1].rstrip("."))
    assert verdict((good() + opening)[:, dropped:]).verdict == "agree"
    assert verdict(good() + opening / 6).verdict == "agree"


def test_a_late_excursion_is_not_called_burn_in():
    x = good()
    x[0, 2_000:4_000] += 4
    assert verdict(x).verdict == "inconclusive"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x.cumsum(axis=1),
        lambda x: np.exp(20 * x.cumsum(axis=1).clip(max=40)),
        lambda x: np.where(np.arange(10_000) < 6_000, x, x[:, 6_000:6_001]),
    ],
)
def test_drifting_and_freezing_chains_are_stuck(spoil):
    with np.errstate(over="ignore"):
        fit = with_causes(verdict(spoil(good())), NORMAL, density=None, author=Author())
    assert (fit.verdict, fit.causes[0].id) == ("disagree", "stuck")


@given(st.integers(0, 1_000), st.integers(0, 6), st.integers(9, 400))
def test_the_summary_is_arvizs_own(seed, digits, length):
    x = np.exp(good(seed, length)).round(digits)
    ours = summarise(as_draws(x=x))["x"]
    assert ours["r_hat"] == pytest.approx(az.rhat(x))
    assert ours["ess_bulk"] == pytest.approx(az.ess(x, method="bulk"))
    assert ours["mcse_mean"] == pytest.approx(az.mcse(x, method="mean"))
    assert ours["ess_tail"] == pytest.approx(az.ess(x, method="tail", prob=(0.05, 0.95)))


@pytest.mark.parametrize("shape", [0.1, 0.4, 1.0, 3.0])
@pytest.mark.parametrize("decimals", [2, 3, 4, 6])
def test_rounding_a_spike_at_zero_never_convicts(shape, decimals):
    reference = as_reference(as_draws(x=RNG(0).gamma(shape, size=(4, 25_000))))
    x = RNG(1).gamma(shape, size=(4, 10_000)).round(decimals)
    assert verdict(x, reference).verdict != "disagree"
    assert verdict((1.25 * x).round(decimals), reference).verdict != "agree"


def test_six_digits_near_one_never_convict_but_clamping_does():
    reference = as_reference(as_draws(x=RNG(0).beta(0.3, 0.3, (4, 50_000))))
    x = RNG(1).beta(0.3, 0.3, (4, 10_000))
    assert verdict(np.char.mod("%.6g", x).astype(float), reference).verdict != "disagree"
    assert verdict(x.clip(1e-4, 1 - 1e-4), reference).verdict == "disagree"
