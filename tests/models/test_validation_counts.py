"""Prevalence with a test's accuracy given as counts, against quadrature."""

import numpy as np
import pytest
from scipy import stats
from support import assert_moments, example

from bayes_epi import InputError, define, priors
from bayes_epi.report.methods import methods
from bayes_epi.samplers import gibbs

SANTA_CLARA = ["sensitivity=103 of 122", "specificity=399 of 401"]


def survey(positive, tested):
    return {"test": [1, 0], "count": [positive, tested - positive]}


def by_quadrature(positive, tested, prevalence_prior, highest):
    """The prevalence's mean and sd. The accuracies lie at evenly spaced quantiles."""
    prevalence = (np.arange(500) + 0.5) / 500 * highest
    sensitivity = stats.beta.ppf((np.arange(40) + 0.5) / 40, 104, 20)[:, None]
    specificity = stats.beta.ppf((np.arange(400) + 0.5) / 400, 400, 3)
    chances = (p * sensitivity + (1 - p) * (1 - specificity) for p in prevalence)
    weights = [stats.binom.pmf(positive, tested, chance).mean() for chance in chances]
    weights *= stats.beta.pdf(prevalence, *prevalence_prior)
    mean = np.average(prevalence, weights=weights)
    return mean, np.average((prevalence - mean) ** 2, weights=weights) ** 0.5


@pytest.mark.parametrize("text", ["103 of 122", "103/122", " 103 Out of 122 ", "out_of(103, 122)"])
def test_counts_are_read_as_reported(text):
    for prior in (
        [f"sensitivity={text}", SANTA_CLARA[1]],
        dict(sensitivity=text, specificity=text),
    ):
        chosen = define("prevalence", survey(50, 3330), prior=prior).priors["sensitivity"]
        assert (chosen, chosen.a, chosen.b) == (priors.out_of(103, 122), 104, 20)
    assert priors.parse("3,308 of 3,324").counts == "3,308 of 3,324"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("122 of 103", "total last, as in 103 of 122")]
    + [(text, "two counts") for text in ("0.8/0.9", "0 of 0", "-1 of 5")],
)
def test_impossible_counts_are_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        define("prevalence", survey(50, 3330), prior=[f"sensitivity={text}", SANTA_CLARA[1]])


def test_false_positives_given_as_the_specificity_are_refused():
    with pytest.raises(InputError, match="not the false positives: 399 of 401"):
        define("prevalence", survey(50, 3330), prior=[SANTA_CLARA[0], "specificity=2 of 401"])


def test_santa_clara_agrees_and_matches_quadrature():
    result = example("santa-clara")
    assert result.verdict == "agree" and "gibbs" in result.fits
    truth = by_quadrature(50, 3330, (1, 1), highest=0.04)
    for fit in result.fits.values():
        assert_moments(fit.draws["prevalence"], *truth)
    assert "103 of 122 for the sensitivity of antibodies" in methods(result)
    assert result.description.priors[2].endswith("from 399 of 401")


def test_gibbs_follows_the_ridge_of_a_large_survey_under_a_prior_on_prevalence():
    prior = [*SANTA_CLARA, "prevalence=beta(2, 30)"]
    draws = gibbs.sample(define("prevalence", survey(900, 30_000), prior=prior).target())
    assert_moments(draws["prevalence"], *by_quadrature(900, 30_000, (2, 30), highest=0.06))
    chain = draws["prevalence"][0]
    assert np.corrcoef(chain[1:], chain[:-1])[0, 1] < 0.5
