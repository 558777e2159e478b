"""Meta-analysis, prevalence and the mixture, against published figures, SciPy and JAGS."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from support import MCSES, assert_mean, assert_moments, example, needs_jags

import bayes_epi
from bayes_epi import InputError, define, priors
from bayes_epi.posterior import bugs
from bayes_epi.samplers import gibbs, jags

ZERO_CELLS = pd.DataFrame(
    {
        "events_treated": [0, 2, 0, 5, 1],
        "n_treated": [20, 40, 15, 60, 30],
        "events_control": [3, 6, 0, 9, 30],
        "n_control": [21, 38, 14, 55, 30],
    }
)
ACCURACY = {"sensitivity": "between(0.7, 0.9)", "specificity": "between(0.9, 0.99)"}
seeds = st.integers(0, 10**6)


def assert_published(chains, mean, sd, last_place):
    """A published figure is rounded, and has the error of some 4,000 effective draws."""
    assert_moments(chains, mean, sd, truth_error=np.hypot(last_place / 12**0.5, sd / 4_000**0.5))


def assert_density(problem, points, scipys):
    ours = problem.natural_target().log_density_at(points.T)
    assert ours[0] - ours[1] == pytest.approx(scipys(points[0]) - scipys(points[1]), abs=1e-6)


def test_bcg_trials_match_the_multinma_vignette():
    result = example("bcg-trials")
    for fit in result.fits.values():
        assert_published(fit.draws["d"], -0.77, 0.22, 0.01)
        assert_published(fit.draws["tau"], 0.68, 0.20, 0.01)
    pooled, new = (result.answer(f) for f in ("pooled odds ratio", "odds ratio in a new study"))
    assert new.q025 < pooled.q025 < pooled.q975 < 1 < new.q975
    assert result.forest[0].observed == pytest.approx((4 / 119) / (11 / 128))
    assert result.fit_check.startswith("No misfit")


@given(seeds)
def test_meta_analysis_density(seed):
    def scipys(point):
        (d, tau), delta, mu = point[:2], point[2:7], point[7:]
        return (
            stats.binom.logpmf(ZERO_CELLS.events_treated, ZERO_CELLS.n_treated, expit(mu + delta))
            + stats.binom.logpmf(ZERO_CELLS.events_control, ZERO_CELLS.n_control, expit(mu))
            + stats.norm.logpdf(delta, d, tau)
            + stats.norm.logpdf(mu, 0, 10)
        ).sum() + (stats.norm.logpdf(d, 0, 10) + stats.halfnorm.logpdf(tau))

    points = np.random.default_rng(seed).uniform(0.1, 2, (2, 12))
    assert_density(
        define("meta-analysis", ZERO_CELLS, likelihood="control-baseline"), points, scipys
    )


@given(seeds)
def test_the_conditional_likelihood_is_scipys_noncentral_hypergeometric(seed):
    treated, n_treated, control, n_control = ZERO_CELLS.to_numpy().T

    def scipys(point):
        (d, tau), delta = point[:2], point[2:]
        table = stats.nchypergeom_fisher(
            n_treated + n_control, n_treated, treated + control, np.exp(delta)
        )
        priors = stats.norm.logpdf(d, 0, 10) + stats.halfnorm.logpdf(tau)
        return priors + np.sum(table.logpmf(treated) + stats.norm.logpdf(delta, d, tau))

    assert_density(
        define("meta-analysis", ZERO_CELLS),
        np.random.default_rng(seed).uniform(0.1, 2, (2, 7)),
        scipys,
    )


def test_exchanging_the_arms_inverts_the_ratio():
    huge = {
        "events_treated": [4_000],
        "n_treated": [90_000],
        "events_control": [5_200],
        "n_control": [80_000],
    }
    studies = pd.concat([ZERO_CELLS, pd.DataFrame(huge)], ignore_index=True)
    result = bayes_epi.run("meta-analysis", studies)
    assert result.verdict == "agree"
    exchanged = define("meta-analysis", studies.set_axis(studies.columns[[2, 3, 0, 1]], axis=1))
    draws = result.fits["nuts"].draws.thinned(200)
    mirrored = replace(draws, values=draws.values * np.r_[-1, 1, -np.ones(6)][:, None])
    np.testing.assert_allclose(
        exchanged.log_density(mirrored), define("meta-analysis", studies).log_density(draws)
    )
    assert result.answer("heterogeneity, I²").per == 100
    with pytest.raises(InputError, match="control-baseline"):
        define("meta-analysis", studies, prior="mu=normal(0, sd=5)")


@needs_jags
def test_zero_cells_give_what_jags_gives():
    text = """model {
      for (i in 1:5) {
        events_control[i] ~ dbin(ilogit(mu[i]), n_control[i])
        events_treated[i] ~ dbin(ilogit(mu[i] + d + tau * z[i]), n_treated[i])
        mu[i] ~ dnorm(0, 0.01)
        z[i] ~ dnorm(0, 1)
      }
      d ~ dnorm(0, 0.01)
      tau ~ dnorm(0, 1) T(0,)
    }"""
    theirs = jags.sample(bugs.Program(text, dict(ZERO_CELLS), ("d", "tau")), draws=20_000)
    problem = define("meta-analysis", ZERO_CELLS, likelihood="control-baseline")
    ours = gibbs.sample(problem.target(), draws=20_000)
    for name in theirs.names:
        assert_mean(ours[name] - theirs[name], 0)
        assert_mean(ours[name] ** 2 - theirs[name] ** 2, 0)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"events_treated": 99}, "row 1, column 'events_treated': 99 is more than"),
        ({"events_treated": 0, "n_treated": 0}, "leaves the arm empty"),
        ({"events_treated": 0, "events_control": 0}, "same outcome"),
    ],
)
def test_impossible_tables_are_refused(change, complaint):
    with pytest.raises(InputError, match=complaint):
        define("meta-analysis", ZERO_CELLS.assign(**change))


def test_strongyloides_matches_the_published_replication():
    result = example("strongyloides")
    published = {
        "sensitivity[0]": 0.310,
        "specificity[0]": 0.957,
        "sensitivity[1]": 0.884,
        "specificity[1]": 0.688,
    }
    for fit in result.fits.values():
        assert_published(fit.draws["prevalence"], 0.759, 0.102, 0.001)
        for name, mean in published.items():
            assert_published(fit.draws[name], mean, fit.draws[name].std(), 0.001)
    assert result.prior_check.startswith("The prior influences prevalence")


def test_one_test_matches_importance_sampling_from_the_prior():
    rng = np.random.default_rng(0)
    prevalence = rng.random(2_000_000)
    sensitivity, specificity = (priors.parse(p).draw(rng, 2_000_000) for p in ACCURACY.values())
    chance = prevalence * sensitivity + (1 - prevalence) * (1 - specificity)
    weights = stats.binom.pmf(30, 100, chance)
    mean = np.average(prevalence, weights=weights)
    sd = np.average((prevalence - mean) ** 2, weights=weights) ** 0.5
    error = sd * np.linalg.norm(weights) / weights.sum()

    people = pd.DataFrame({"elisa": ["Positive"] * 30 + ["negative"] * 70})
    result = bayes_epi.run("prevalence", people, prior=ACCURACY)
    assert result.verdict == "agree"
    assert "gibbs" in result.fits
    for fit in result.fits.values():
        assert_moments(fit.draws["prevalence"], mean, sd, error)


@given(seeds)
def test_prevalence_density(seed):
    problem = define("strongyloides")

    def scipys(point):
        infected, well = (
            np.outer([first, 1 - first], [second, 1 - second]).ravel()
            for first, second in (point[1:3], 1 - point[3:])
        )
        chances = point[0] * infected + (1 - point[0]) * well
        shapes = np.array([(1, 1), (4.44, 13.31), (21.96, 5.49), (71.25, 3.75), (4.1, 1.76)])
        prior = stats.beta.logpdf(point, *shapes.T).sum()
        return stats.multinomial.logpmf([38, 2, 87, 35], 162, chances) + prior

    assert_density(problem, np.random.default_rng(seed).uniform(0.05, 0.95, (2, 5)), scipys)


@pytest.mark.parametrize("prior", [None, {"sensitivity": "between(0.7, 0.9)"}])
def test_prevalence_asks_for_priors_when_the_data_cannot_identify_it(prior):
    with pytest.raises(InputError, match=r"cannot identify.*--prior 'sensitivity=between"):
        define("prevalence", {"test": [1, 0], "count": [30, 70]}, prior=prior)


@given(st.floats(0.01, 0.9), st.floats(0.01, 0.09))
def test_a_plausible_range_is_a_95_percent_interval(low, width):
    prior = priors.between(low, low + width)
    assert stats.beta.cdf([low, low + width], prior.a, prior.b) == pytest.approx([0.025, 0.975])


@given(seeds)
def test_mixture_density(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(0, 2, 40).round(1)
    chosen = {"mu": "normal(1, sd=5)", "sigma2": "inverse_gamma(2, scale=3)"}

    def scipys(point):
        mu, sigma, weight = point[:2], point[2:4], point[4]
        likelihood = np.log(stats.norm.pdf(y[:, None], mu, sigma) @ [weight, 1 - weight]).sum()
        on_sigma = stats.invgamma.logpdf(sigma**2, 2, scale=3) + np.log(sigma)
        on_both = (stats.norm.logpdf(mu, 1, 5) + on_sigma).sum()
        return likelihood + on_both + stats.beta.logpdf(weight, 2, 2)

    points = rng.uniform([-2, 0, 1, 1, 0.1], [0, 2, 3, 3, 0.9], (2, 5))
    assert_density(define("mixture", y, prior=chosen), points, scipys)


@needs_jags
def test_old_faithful_gives_what_jags_gives_with_latent_labels():
    problem = define("old-faithful")
    mu, sigma2 = problem.priors["mu"], problem.priors["sigma2"]
    text = f"""model {{
      for (i in 1:272) {{
        upper[i] ~ dbern(share)
        y[i] ~ dnorm(mu[1 + upper[i]], tau[1 + upper[i]])
      }}
      for (k in 1:2) {{
        mu[k] ~ dnorm({mu.mean}, {mu.sd**-2})
        tau[k] ~ dgamma({sigma2.shape}, {sigma2.scale})
        sigma[k] <- 1 / sqrt(tau[k])
      }}
      share ~ dbeta(2, 2)
    }}"""
    starts = {"mu": [55, 80], "tau": [0.03, 0.03], "upper": problem.y > 67}
    theirs = jags.sample(bugs.Program(text, {"y": problem.y}, ("mu", "sigma"), starts), draws=3_000)
    ours = example("old-faithful").fits["gibbs"].draws.sliced(stop=3_000)
    for name in theirs.names:
        assert_mean(ours[name] - theirs[name], 0)


def test_labels_stay_in_order_when_the_groups_overlap_and_that_is_said():
    problem = define("mixture", np.random.default_rng(0).normal(size=50))
    draws = gibbs.sample(problem.target(), draws=2_000)
    assert (draws.flat("mu[0]") < draws.flat("mu[1]")).all()
    assert "do not show a lower and an upper group" in problem.caveats(draws)[0]
    assert example("old-faithful").caveats == []


def test_derived_quantities_and_predictions_match_the_closed_form():
    derive = {"high": "mu > 25", "gap": "1 / mu", "days": "365 * gap", "none": "log(mu - 25)"}
    result = bayes_epi.run("airline-fatalities", derive=derive, predict={"exposure": 10})
    posterior = stats.gamma(634.01, scale=1 / 26.01)
    truths = {
        "high": posterior.sf(25),
        "days": 365 * 26.01 / 633.01,
        "count in exposure 10": 10 * posterior.mean(),
    }
    for label, truth in truths.items():
        assert abs(result.answer(label).mean - truth) < MCSES * result.answer(label).mcse_mean
    assert np.isnan(result.answer("none").mean)
    assert "no figure for none" in result.caveats[-1]
