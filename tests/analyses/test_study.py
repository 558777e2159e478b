"""A quick version of the verdict study, and the catch that the README opens with."""

import pandas as pd

from analyses import tutorial_sampler
from analyses.verdict_study import jobs, posteriors, tables


def test_one_round_meets_the_targets():
    makers = posteriors.skewed, posteriors.heavy_tailed
    rows = pd.DataFrame(row for make in makers for row in jobs.posterior(make, rounds=1))
    ours = tables.headline(rows)["bayes-epi"]
    # With under a hundred right samplers, a rate of 1% allows one alarm.
    assert (rows[rows["trial"] == "right"]["verdict"] == "disagree").sum() <= 1
    assert ours["Right chains passed at ESS 10,000"] >= 0.95
    assert ours["Mean off by 0.1 sd passed"] <= 0.01
    assert ours["A linear combination off by 0.1 sd passed"] <= 0.01
    assert ours["Mean off by 0.05 sd caught at ESS 20,000"] >= 0.9
    assert ours["… right cause named first"] >= 0.8
    assert ours["… wrong cause called likely"] <= 0.05
    assert ours["… given a wrong cause as likely"] <= 0.05
    by_fault = tables.by_fault(rows)
    assert (by_fault["bayes-epi"] >= 0.95).all()
    assert (by_fault["Right cause named first"] > 0).all()


def test_the_tutorials_sampler_is_mended_fix_by_fix():
    *wrong, mended = tutorial_sampler.mend_one_at_a_time()
    assert all(row["r_hat"] < 1.01 for row in wrong[0].parameters.values())
    assert {fit.causes[0].id for fit in wrong} == set(tutorial_sampler.MISTAKES)
    assert mended.verdict == "agree"
