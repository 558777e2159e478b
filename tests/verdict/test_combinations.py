"""Errors that no single parameter shows: along ridges, in one chain, and in derived quantities."""

import numpy as np
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_draws, as_reference, normal_chains

import bayes_epi
from bayes_epi import check
from bayes_epi.verdict.judge import judge

RNG = np.random.default_rng


def ridge(seed, draws, size=3, width=1e-3, change=lambda z: z):
    """x[1] follows x[0] to within `width`. `change` alters the place across that ridge."""
    x = RNG(seed).standard_normal((4, draws, size))
    x[..., 1] = x[..., 0] + width * change(x[..., 1])
    return x


def verdict(x, reference, tolerance=0.1):
    return judge("draws", as_draws(x=x), as_reference(as_draws(x=reference)), tolerance)


@pytest.mark.parametrize("width", [1e-2, 1e-5, 1e-8])
@pytest.mark.parametrize("size", [2, 30])
def test_a_shift_or_a_wrong_width_across_a_ridge_disagrees(size, width):
    reference = ridge(0, 12_000, size, width)
    assert verdict(ridge(1, 4_000, size, width), reference).verdict == "agree"
    shifted = verdict(ridge(1, 4_000, size, width, lambda z: z + 0.3), reference)
    assert shifted.verdict == "disagree"
    assert max(abs(row["difference_in_sd"]) for row in shifted.parameters.values()) < 0.05
    assert verdict(ridge(1, 4_000, size, width, lambda z: 1.3 * z), reference).verdict == "disagree"


def test_the_combination_is_written_out():
    fit = verdict(ridge(1, 4_000, change=lambda z: z + 0.3), ridge(0, 12_000))
    assert "The mean of x[0] − 1 × x[1] is too low by 0.3" in fit.reason


@given(st.integers(0, 10**6), st.integers(2, 12), st.sampled_from(["mean", "wide", "narrow"]))
def test_no_combination_that_is_well_off_agrees(seed, size, what):
    rng = RNG(seed)
    mixing, direction = rng.normal(size=(size, size)), rng.normal(size=size)
    direction /= np.linalg.norm(direction)
    ours, theirs = rng.normal(size=(4, 8_000, size)), rng.normal(size=(4, 2_500, size))
    along = (theirs @ direction)[..., None]
    theirs += 0.12 * direction * {"mean": 1, "wide": along, "narrow": -along}[what]
    assert verdict(theirs @ mixing, ours @ mixing).verdict != "agree"


def test_a_direction_that_mixes_slowly_raises_no_alarm():
    turn = np.linalg.qr(RNG(0).normal(size=(20, 20)))[0]
    reference = as_reference(as_draws(x=RNG(1).normal(size=(4, 10_000, 20))))
    for seed in range(2, 12):
        x = normal_chains(RNG(seed), 3_000, parameters=20)
        x[0] = normal_chains(RNG(seed + 100), 3_000, autocorrelation=0.97)[0]
        assert (
            judge("draws", as_draws(x=x.transpose(1, 2, 0) @ turn), reference, 0.1).verdict
            == "inconclusive"
        )


@pytest.mark.parametrize("form", ["%.6g", "%.4g", "%.3f", "float32"])
@pytest.mark.parametrize("width", [1e-2, 1e-4, 1e-7])
def test_rounding_across_a_ridge_convicts_neither_side(form, width):
    def stored(x):
        return (
            x.astype(form).astype(float)
            if form == "float32"
            else np.char.mod(form, x).astype(float)
        )

    ours, theirs = 5 + ridge(0, 8_000, width=width), 5 + ridge(1, 4_000, width=width)
    fit = verdict(stored(theirs), ours)
    assert fit.verdict == "agree" or "more digits" in fit.reason
    if form == "%.6g":  # as JAGS writes a reference
        assert verdict(theirs, stored(ours)).verdict == "agree"


def test_beyond_a_hundred_parameters_the_verdict_says_what_it_covered():
    ours, theirs = (ridge(seed, n, 130)[..., ::-1] for seed, n in ((0, 20_000), (1, 8_000)))
    assert "100 most correlated of the 130" in verdict(theirs, ours).reason
    theirs[..., -2] += 3e-4
    assert verdict(theirs, ours).verdict == "disagree"


@pytest.mark.parametrize("spoil", [lambda x: x + 0.5, lambda x: 1.6 * x])
@pytest.mark.parametrize("chains", [20, 55, 200])
def test_one_wrong_chain_among_many_withholds_agreement(chains, spoil):
    reference, x = RNG(0).normal(size=(4, 20_000)), RNG(1).normal(size=(chains, 600))
    assert verdict(x, reference).verdict == "agree"
    x[3] = spoil(x[3])
    fit = verdict(x, reference)
    assert fit.verdict != "agree"
    assert fit.verdict == "disagree" or f"Chain 4 of {chains}" in fit.reason


@pytest.mark.parametrize(
    "spoil", [lambda x: x + 300, lambda x: 500 * x, lambda x: x + np.c_[[0, 0, 0, 400]]]
)
def test_draws_far_away_disagree_however_slowly_they_mix(spoil):
    x = normal_chains(RNG(1), 400, autocorrelation=0.999)[0]
    fit = verdict(spoil(x), RNG(0).normal(size=(4, 20_000)))
    assert fit.verdict == "disagree"
    assert "should settle it" not in fit.reason


@given(st.floats(-6, 6), st.floats(0.05, 4))
def test_the_evidence_never_contradicts_itself(shift, scale):
    fit = verdict(shift + scale * RNG(1).normal(size=(4, 1_000)), RNG(0).normal(size=(4, 4_000)))
    assert "too high (its sd is 0." not in fit.reason
    assert "too low (its sd" not in fit.reason or "too low (its sd is 0." in fit.reason


def linked(seed, link):
    """Three normals, of which every pair is independent and every combination has sd 1."""
    x = RNG(seed).normal(size=(4, 5_000, 3))
    if link:
        x[..., 2] = np.abs(x[..., 2]) * np.sign(x[..., 0] * x[..., 1])
    return x


def test_deterministics_and_questions_are_worked_out_from_the_draws():
    with pm.Model() as plain:
        pm.Normal("x", shape=3)
    with pm.Model() as with_product:
        pm.Deterministic("product", pm.Normal("x", shape=3).prod() + 0 * pm.Normal("other") ** 0)
        pm.Deterministic("needs_other", 2 * with_product["other"])
    asked = {"derive": {"product": "x[0] * x[1] * x[2]"}}
    for model, options in ((plain, asked), (with_product, {"only": ["x"]})):
        right = check({"x": linked(1, link=False)}, model, **options)
        assert right.verdict == "agree"
        assert "worked out from the draws" in right.fits["draws"].reason
        wrong = check({"x": linked(1, link=True)}, model, **options)
        assert wrong.verdict == "disagree"
        assert "of product" in wrong.reason
        assert not any("needs_other" in gap.label for gap in wrong.fits["draws"].differences)


def test_predictions_are_compared():
    draws = bayes_epi.run("beetles", samplers="grid").fits["grid"].draws
    fit = check(draws, "beetles", predict={"log_dose": [1.8]}).fits["draws"]
    assert fit.verdict == "agree"
    assert any("probability at log_dose 1.8" in gap.label for gap in fit.differences)


@pytest.mark.parametrize(
    ("rate", "verdicts"),
    [(1e-5, ["agree"]), (0.0, ["agree"]), (0.004, ["disagree"]), (1, ["disagree"])],
)
@pytest.mark.parametrize("seen", [0, 2])
def test_a_rare_event_is_neither_a_constant_nor_ignored(rate, verdicts, seen):
    harm = np.zeros((4, 12_000))
    harm[0, 100 : 100 + 50 * seen : 50] = 1
    reference = as_reference(as_draws(x=RNG(0).normal(size=harm.shape), harm=harm))
    events = RNG(2).random((4, 60_000)) < rate
    fit = judge("draws", as_draws(x=RNG(1).normal(size=events.shape), harm=events), reference, 0.1)
    assert fit.verdict in verdicts


@pytest.mark.parametrize("seed", range(4))
def test_no_right_chain_stands_out_beside_a_short_reference_of_many_parameters(seed):
    reference, x = RNG(seed).standard_normal((4, 1_500, 60)), RNG(9).standard_normal((4, 5_000, 60))
    assert np.isfinite(verdict(x, reference).ruled_out)


def test_a_combination_with_very_heavy_tails_is_judged_by_its_scores():
    def funnel(seed, draws, stretch=1.0):
        scale = stretch * np.exp(RNG(seed + 100).standard_normal((4, draws)))
        return ridge(seed, draws, change=lambda z: scale * z)

    reference = funnel(0, 12_000)
    assert verdict(funnel(1, 2_500), reference).verdict == "agree"
    assert verdict(funnel(1, 2_500, stretch=1.25), reference).verdict == "disagree"
