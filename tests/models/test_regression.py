"""Regression against closed forms, quadrature, SciPy and published figures."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph.basic import clone_get_equiv
from scipy import stats
from scipy.special import digamma, expit, logit
from support import MCSES, assert_mean, assert_moments, example

import bayes_epi
from bayes_epi import InputError, define
from bayes_epi.models.regression_model.families import FAMILIES
from bayes_epi.models.regression_model.simplify import simplified
from bayes_epi.posterior.compiled import CompiledModel
from bayes_epi.samplers import gibbs, independence


def simulated(family, rows=60, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(50, 10, rows), "g": rng.choice(["a", "b", "c"], rows)})
    eta = 0.03 * (frame.x - 50) + 0.5 * (frame.g == "b")
    size = rng.integers(5, 20, rows)
    if not FAMILIES[family].size_role:
        return frame.assign(y=rng.normal(eta))
    if FAMILIES[family].size_role == "trials":
        return frame.assign(y=rng.binomial(size, expit(eta)), trials=size)
    extra = rng.gamma(2, 0.5, rows) if family == "negative-binomial" else 1
    return frame.assign(y=rng.poisson(size * np.exp(eta) * extra), exposure=size)


def regression(data, formula="y ~ x + g", family="poisson", **options):
    return define("regression", data, formula=formula, family=family, **options)


def quick_draws(problem):
    return independence.sample(problem.target(), draws=5_000)


def answers(problem):
    found = problem.quantities(quick_draws(problem), np.random.default_rng(0))
    return {quantity.label: quantity.values.reshape(4, -1) for quantity in found}


@pytest.mark.parametrize("family", ["normal", "binomial", "poisson", "negative-binomial"])
@given(st.integers(0, 10**6))
def test_the_likelihood_matches_scipy(family, seed):
    data = simulated(family, 30, seed)
    data.loc[:2, "g"] = ["a", "b", "c"]
    problem = regression(data, family=family, na="")
    start = problem.natural_target().point
    points = start[:, None] * np.random.default_rng(seed).uniform(0.9, 1.1, (len(start), 2))
    ours = problem.log_terms(bayes_epi.Draws(problem.names, points, (2,))).likelihood

    def scipys(intercept, x, b, c, extra=None):
        eta = intercept + x * data.x + b * (data.g == "b") + c * (data.g == "c")
        if family == "normal":
            return stats.norm.logpdf(data.y, eta, extra).sum()
        if family == "binomial":
            return stats.binom.logpmf(data.y, data.trials, expit(eta)).sum()
        mean = data.exposure * np.exp(eta)
        if family == "poisson":
            return stats.poisson.logpmf(data.y, mean).sum()
        return stats.nbinom.logpmf(data.y, 1 / extra, 1 / (1 + extra * mean)).sum()

    theirs = [scipys(*point) for point in points.T]
    assert ours[0] - ours[1] == pytest.approx(theirs[0] - theirs[1], abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_both_pymc_models_and_the_hand_written_density_differ_by_a_constant(family):
    assert_graphs_match_the_density(regression(simulated(family), family=family))


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative-binomial"])
@pytest.mark.parametrize("distance", [0, 1e-3, 3, 60])
def test_the_trimmed_graph_keeps_pymcs_value_and_gradient_far_from_the_mode(family, distance):
    y, size, eta = np.array([0, 1, 4, 4.0]), np.full(4, 4.0), pt.vector("eta")
    full = pm.logp(FAMILIES[family].pymc(pm, eta, pt.as_tensor(size), pt.as_tensor(0.5)), y)
    trimmed = simplified(
        clone_get_equiv([eta], [full], copy_inputs=False)[full], {eta: np.zeros(4)}
    )
    at = distance * np.array([1, -1, 1, -1.0])
    outputs = [[g, pt.grad(rewrite_pregrad(g.sum()), eta)] for g in (full, trimmed)]
    theirs, ours = (pm.compile([eta], each, mode="NUMBA")(at) for each in outputs)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


def assert_graphs_match_the_density(problem):
    for model in (problem.pymc_model(), problem.reference_model()):
        compiled = CompiledModel(model, problem.variables)
        height, heights, points = model.compile_logp(mode="FAST_COMPILE", jacobian=False), [], []
        for seed in range(4):
            rng = np.random.default_rng(seed)
            point = {n: v + rng.normal(0, 0.1, v.shape) for n, v in model.initial_point().items()}
            heights.append(height(point))
            points.append(np.concatenate([point[v.name].ravel() for v in model.value_vars]))
        draws = bayes_epi.Draws(problem.names, compiled.expand(np.array(points).T), (4,))
        assert np.ptp(heights - problem.log_density(draws)) < 1e-7


def test_normal_regression_gives_students_t_about_least_squares():
    data = simulated("normal")
    flat = dict.fromkeys(["centre", "x"], "normal(0, sd=1e6)")
    result = bayes_epi.run("regression", data, formula="y ~ x", family="normal", prior=flat)
    line = stats.linregress(data.x, data.y)
    assert result.verdict == "agree"
    for fit in result.fits.values():
        assert_moments(fit.draws["x"], line.slope, line.stderr * (58 / 56) ** 0.5)
        assert_mean(fit.draws["Intercept"], line.intercept)


def test_beetles_match_quadrature_and_the_published_ed95():
    data = pd.read_csv(bayes_epi.data_file("beetles.csv"))
    centre = data.log_dose.mean()
    level, slope = np.meshgrid(np.linspace(-0.3, 1.8, 300), np.linspace(15, 60, 300))
    chance = expit(level[..., None] + slope[..., None] * (data.log_dose.to_numpy() - centre))
    weights = stats.binom.pmf(data.killed, data.exposed, chance).prod(axis=-1)
    flat = dict.fromkeys(["centre", "log_dose"], "normal(0, sd=1e4)")
    result = bayes_epi.run("beetles", prior=flat, predict={"log_dose": [1.7]})

    def exact(values):
        return np.average(values, weights=weights)

    for fit in result.fits.values():
        assert_moments(
            fit.draws["log_dose"], exact(slope), exact((slope - exact(slope)) ** 2) ** 0.5
        )
    truths = {
        "ED50": centre - level / slope,
        "ED95": centre + (logit(0.95) - level) / slope,
        "odds ratio for a rise of 0.1 in log_dose": np.exp(0.1 * slope),
        "probability at log_dose 1.7": expit(level + slope * (1.7 - centre)),
    }
    for label, values in truths.items():
        answer = result.answer(label)
        assert abs(answer.mean - exact(values)) < MCSES * answer.mcse_mean
    assert result.headline.startswith("The ED50 is 1.77")


def test_british_doctors_match_quadrature_and_the_published_estimate():
    data = pd.read_csv(bayes_epi.data_file("british_doctors.csv"))
    # With a flat prior on each age group's log rate, those rates integrate out exactly.
    log_ratio = np.linspace(-0.4, 1.2, 2_000)
    smokers, others = (data[data.smoker == s].set_index("age") for s in ("yes", "no"))
    years = others.person_years.to_numpy() + np.outer(np.exp(log_ratio), smokers.person_years)
    height = log_ratio * smokers.deaths.sum() - np.log(years) @ (smokers.deaths + others.deaths)
    assert log_ratio[height.argmax()] == pytest.approx(0.3545, abs=1e-3)  # Breslow's estimate
    weights = np.exp(height - height.max())
    mean = np.average(log_ratio, weights=weights)
    sd = np.average((log_ratio - mean) ** 2, weights=weights) ** 0.5

    result = example("british-doctors")
    for fit in result.fits.values():
        assert_moments(fit.draws["smoker[T.yes]"], mean, sd)
    ratio = result.answer("rate ratio for smoker yes against no")
    assert ratio.above_one > 0.999
    assert "adjusted for age" in result.headline


def test_units_change_the_answer_only_by_the_change_of_units():
    data = simulated("poisson")
    usual = quick_draws(regression(data))
    other = quick_draws(regression(data.assign(x=data.x * 1e6 + 2e9, exposure=data.exposure / 1e5)))
    assert np.allclose(other.flat("x") * 1e6, usual.flat("x"), rtol=0, atol=1e-6)
    assert np.allclose(other.flat("g[T.b]"), usual.flat("g[T.b]"), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("formula", "labels"),
    [
        (
            "y ~ C(g, Treatment('b'))",
            ["rate ratio for g a against b", "rate ratio for g c against b"],
        ),
        ("y ~ g - 1", ["rate for g a", "rate for g b", "rate for g c"]),
        ("y ~ I(x * 100)", ["rate ratio for a rise of 100 in I(x * 100)"]),
        ("y ~ 1", ["overall rate"]),
    ],
)
def test_effects_say_what_they_compare(formula, labels):
    assert list(answers(regression(simulated("poisson"), formula))) == labels


def test_a_groups_rate_is_its_events_over_its_time():
    data = simulated("poisson")
    events, time = data[data.g == "b"][["y", "exposure"]].sum()
    flat = {f"g[{level}]": "normal(0, sd=1e4)" for level in "abc"}
    rate = answers(regression(data, "y ~ g - 1", prior=flat))["rate for g b"]
    assert_moments(rate, events / time, events**0.5 / time)


def caveats(*arguments, **options):
    problem = regression(*arguments, **options)
    middle = np.repeat(problem.natural_target().point[:, None], 2, axis=1)
    return " ".join(problem.caveats(bayes_epi.Draws(problem.names, middle, (2,))))


def test_separation_collinearity_and_overdispersion_are_named():
    data = simulated("poisson")
    assert caveats(data) == ""
    assert "perfectly from g[T.c]" in caveats(data.assign(y=data.y * (data.g != "c")))
    sick = pd.DataFrame({"x": data.x, "y": np.where(data.x > 50, "yes", "no")})
    assert "perfectly from x" in caveats(sick, "y ~ x", "binomial")
    twin = data.assign(z=data.x + np.resize([0.1, -0.1], len(data)))
    assert "collinearity: x and z" in caveats(twin, "y ~ x + z")
    assert "negative-binomial" in caveats(simulated("negative-binomial"))


@pytest.mark.parametrize(
    ("change", "formula", "family", "complaint"),
    [
        ({"z": lambda d: 2 * d.x}, "y ~ x + z", "poisson", "cannot tell x and z apart"),
        ({"y": 0.5}, "y ~ x", "poisson", "row 1, column 'y': 0.5 is not a whole"),
        ({"y": 3}, "y ~ x", "binomial", "trials=HEADER"),
        ({"y": 3, "trials": 2}, "y ~ x", "binomial", "more than 'trials'"),
        ({"y": lambda d: d.x}, "y ~ x", "normal", "fit it exactly"),
        ({"g": ["Yes", "yes", "no"] * 20}, "y ~ g", "poisson", "letter case"),
        ({}, "y ~ log(x - 50)", "poisson", "no finite value"),
        ({}, "y ~ absent", "poisson", "absent"),
        ({}, "y ~ x", "gamma", "--family"),
        ({}, "y x", "poisson", "Cannot read the formula"),
    ],
)
def test_bad_input_is_explained(change, formula, family, complaint):
    with pytest.raises(InputError, match=complaint):
        regression(simulated("poisson").assign(**change), formula, family)


@pytest.mark.parametrize(
    "term",
    [
        "open('{}', 'w')",
        "I(open('{}', 'w'))",
        "{{open('{}', 'w')}}",
        "I(x.to_csv('{}'))",
        "np.save('{}', x)",
        "C(g, open('{}', 'w'))",
        "I([open('{}', 'w') for _ in x])",
    ],
)
def test_a_formula_runs_no_code(term, tmp_path):
    with pytest.raises(InputError, match="formula"):
        regression(simulated("poisson"), "y ~ " + term.format(tmp_path / "made"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("at", "complaint"),
    [
        ({"age": ["90+"]}, "no level"),
        ({"height": [1]}, "Cannot predict"),
        ({"age": []}, "1 to 100"),
    ],
)
def test_a_bad_prediction_is_refused(at, complaint):
    with pytest.raises(InputError, match=complaint):
        bayes_epi.run("british-doctors", predict=at)


def two_by_two(exposed, unexposed, levels=("yes", "no"), **options):
    """Each group is (events, people)."""
    events, people = zip(exposed, unexposed, strict=True)
    data = {"g": levels, "y": events, "trials": people}
    return regression(data, "y ~ g", "binomial", **options)


def log_odds_ratio_by_quadrature(exposed, unexposed, log_prior):
    """Its distribution function, with a flat prior on the level."""
    level, effect = np.linspace(-30, 8, 1_200)[:, None], np.linspace(-10, 50, 3_001)
    height = stats.binom.logpmf(*exposed, expit(level + effect))
    height = height + stats.binom.logpmf(*unexposed, expit(level)) + log_prior(effect)
    mass = np.exp(height - height.max()).sum(axis=0)
    return effect, mass / mass.sum()


def log_f(effect):
    return stats.f.logpdf(np.exp(effect), 1, 1) + effect


@pytest.mark.parametrize(
    ("prior", "log_prior"),
    [
        ("log_f(1)", log_f),
        ("student_t(7, scale=2.5)", stats.t(7, scale=2.5).logpdf),
        ("normal(1, sd=2)", stats.norm(1, 2).logpdf),
    ],
)
def test_a_zero_cell_matches_quadrature_under_each_prior(prior, log_prior):
    data = {"g": ["yes", "no"], "y": [4, 0], "trials": [40, 15]}
    priors = {"centre": "flat", "g[T.yes]": prior}
    result = bayes_epi.run("regression", data, formula="y ~ g", family="binomial", prior=priors)
    effect, mass = log_odds_ratio_by_quadrature((4, 40), (0, 15), log_prior)
    assert result.verdict == "agree"
    for fit in result.fits.values():
        assert_mean(fit.draws["g[T.yes]"], effect @ mass)


@pytest.mark.parametrize(("exposed", "unexposed"), [((4, 40), (0, 15)), ((2, 100), (0, 100))])
def test_the_default_prior_makes_no_significance_of_a_zero_cell(exposed, unexposed):
    problem = two_by_two(exposed, unexposed)
    assert np.quantile(gibbs.sample(problem.target()).flat("g[T.yes]"), 0.025) < 0
    with pytest.raises(InputError, match="improper"):
        two_by_two(exposed, unexposed, prior={"centre": "flat", "g[T.yes]": "flat"})


@pytest.mark.parametrize(
    ("exposed", "unexposed"),
    [((40, 100), (20, 100)), ((150, 200), (50, 200)), ((90, 5_000), (30, 5_000))],
)
def test_the_default_prior_hardly_moves_a_full_table(exposed, unexposed):
    assert str(two_by_two(exposed, unexposed).priors["g[T.yes]"]) == "LogF(df=1, scale=1)"
    effect, flat = log_odds_ratio_by_quadrature(exposed, unexposed, lambda effect: 0)
    default = log_odds_ratio_by_quadrature(exposed, unexposed, log_f)[1]
    assert abs(effect @ (flat - default)) < 0.15 * np.sqrt(flat @ (effect - effect @ flat) ** 2)


@pytest.mark.parametrize(
    "levels", [("exposed", "unexposed"), ("drug", "placebo"), ("current", "never"), ("Yes", "No")]
)
def test_the_exposed_are_compared_with_the_unexposed(levels):
    ((label, ratios),) = answers(two_by_two((40, 100), (10, 100), levels)).items()
    assert label == f"odds ratio for g {levels[0]} against {levels[1]}"
    assert np.median(ratios) > 4


@pytest.mark.parametrize("formula", ["y ~ drug * sex", "y ~ drug:sex", "y ~ drug:sex + sex - 1"])
def test_an_interaction_gives_the_effect_in_each_stratum(formula):
    cells = {
        "drug": ["no", "yes"] * 2,
        "sex": list("ffmm"),
        "y": [20, 20, 40, 15],
        "exposure": [100] * 4,
    }
    found = answers(regression(cells, formula, prior="wide"))
    for sex, (without, with_drug) in {"f": (20, 20), "m": (40, 15)}.items():
        ratios = found[f"rate ratio for drug yes against no where sex is {sex}"]
        assert_mean(np.log(ratios), digamma(with_drug) - digamma(without), truth_error=1e-3)


@pytest.mark.parametrize("family", ["normal", "negative-binomial"])
@pytest.mark.parametrize(
    "prior", ["half_normal(sd=2)", "half_student_t(3, scale=2)", "inverse_gamma(2, scale=1)"]
)
def test_any_positive_prior_goes_on_the_extra_parameter(family, prior):
    problem = regression(
        simulated(family),
        family=family,
        prior={FAMILIES[family].extra: prior, "x": "student_t(3, scale=1)"},
    )
    assert_graphs_match_the_density(problem)
