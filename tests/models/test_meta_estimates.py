"""Meta-analysis of published estimates, against quadrature, metafor and published figures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support import MCSES, assert_moments, example

import bayes_epi
from bayes_epi import Draws, InputError, define
from bayes_epi.answers.criticism import fit_check
from bayes_epi.posterior.compiled import CompiledModel
from bayes_epi.report.forest import forests
from bayes_epi.report.methods import methods
from bayes_epi.report.page import report_page
from bayes_epi.samplers import gibbs

CRINS = pd.read_csv(bayes_epi.data_file("liver_transplants.csv"))
Y, SE = CRINS.log_or.to_numpy(), CRINS.se.to_numpy()
RATIOS = pd.DataFrame(
    np.exp([Y, Y - 1.959964 * SE, Y + 1.959964 * SE]).T, columns=["estimate", "lower", "upper"]
)
PLAIN = pd.DataFrame({"estimate": Y, "se": SE})
BCG = pd.read_csv(bayes_epi.data_file("bcg_trials.csv")).assign(
    ablat=[44, 55, 42, 52, 13, 44, 19, 13, 27, 42, 18, 33, 33],
    year=[1948, 1949, 1960, 1977, 1973, 1953, 1973, 1980, 1968, 1961, 1974, 1969, 1976],
    zone=["north", "north", "north", "north", "south", "north", "south"] + ["south", "mid"] * 3,
)
REGRESSION = {"measure": "risk-ratio", "formula": "~ ablat + year"}


def meta(data, **options):
    return define("meta-analysis", data, **options)


def given_tau(problem, tau):
    """The coefficients' exact mean and covariance, and the log density of the estimates."""
    y, x, variances = problem.own.values, problem.x, problem.own.se**2 + tau**2
    prior = np.diag([problem.priors[name].sd ** 2 for name in problem.coefficients])
    covariance = np.linalg.inv(x.T / variances @ x + np.linalg.inv(prior))
    mean = covariance @ x.T @ (y / variances)
    whole = np.diag(variances) + x @ prior @ x.T
    return mean, covariance, -(np.linalg.slogdet(whole)[1] + y @ np.linalg.solve(whole, y)) / 2


def by_quadrature(problem):
    """Each parameter's mean and sd, and those of the first study's effect."""
    taus = problem.priors["tau"].sd * np.geomspace(1e-6, 7, 1_500)
    means, covariances, log_evidence = zip(*(given_tau(problem, t) for t in taus), strict=True)
    mass = special.softmax(log_evidence + problem.priors["tau"].log_density(taus) + np.log(taus))
    x, y, se = problem.x[0], problem.own.values[0], problem.own.se[0]
    trust = taus**2 / (taus**2 + se**2)
    first = np.c_[means, taus, trust * y + (1 - trust) * (means @ x)]
    spread = trust * se**2 + (1 - trust) ** 2 * (x @ covariances @ x)
    second = np.c_[np.diagonal(covariances, axis1=1, axis2=2), 0 * taus, spread] + first**2
    moments = zip(mass @ first, np.sqrt(mass @ second - (mass @ first) ** 2), strict=True)
    return dict(zip([*problem.variables, "first study"], moments, strict=True))


def assert_exact(problem, draws):
    truth = by_quadrature(problem)
    for name in problem.variables:
        assert_moments(draws[name], *truth[name])
    row = problem.forest(draws)[0]
    effect = np.log(row.values) if row.kind == "ratio" else row.values
    assert_moments(effect.reshape(draws["d"].shape), *truth["first study"])


def test_liver_transplants_match_roever():
    result = example("liver-transplants")
    assert result.verdict == "agree"
    for fit in result.fits.values():
        assert_moments(fit.draws["d"], -1.5764, 0.3294)
        assert abs(fit.draws["tau"].mean() - 0.3811) < MCSES * fit.parameters["tau"]["mcse_mean"]
    assert result.headline.startswith("The pooled odds ratio is 0.21")
    assert "meta-analysis of log odds ratios" in methods(result)


def test_a_meta_regression_agrees_and_is_exact(tmp_path):
    studies = BCG.assign(study=["<b>Trial</b>", *BCG.study[1:]])
    result = bayes_epi.run("meta-analysis", studies, predict={"ablat": 13}, **REGRESSION)
    assert result.verdict == "agree"
    for fit in result.fits.values():
        assert_exact(meta(BCG, **REGRESSION), fit.draws)
    draws = result.fits["nuts"].draws
    at_13 = np.exp(draws.flat("d") + (13 - BCG.ablat.mean()) * draws.flat("ablat"))
    assert result.answer("risk ratio at ablat 13, year 1966.23").mean == pytest.approx(at_13.mean())

    result.save(tmp_path)
    [forest] = forests(bayes_epi.load(tmp_path))
    assert (forest.measure, len(forest.rows)) == ("risk ratio", 15)
    assert forest.rows[0].own.figures == "0.41 (0.13 to 1.26)"  # as metafor's forest plot has it
    page = report_page(result)
    assert "4/123 vs 11/139" in page and "<b>Trial" not in page


def test_counts_and_weights_match_metafor():
    """rma(measure="RR", mods=~ablat + year) gives these at its REML estimate of tau."""
    problem = meta(BCG, **REGRESSION, prior={"ablat": "normal(0, sd=9)", "year": "normal(0, sd=9)"})
    assert (problem.own.values[0], problem.own.se[0]) == pytest.approx((-0.8893113, 0.5706004))
    mean, covariance, _ = given_tau(problem, 0.1108**0.5)
    assert (mean[1], covariance[1, 1] ** 0.5) == pytest.approx((-0.0280, 0.0102), abs=5e-5)
    at_reml = Draws(problem.variables, np.r_[mean, 0.1108**0.5][:, None], (1,))
    i_squared = problem.quantities(at_reml, np.random.default_rng(0))[-1]
    assert i_squared.values[0] == pytest.approx(0.7198, abs=2e-4)
    difference = meta(BCG, measure="risk-difference").own
    assert (difference.values[0], difference.se[0] ** 2) == pytest.approx((-0.0466, 8e-4), abs=5e-5)


def test_the_graph_and_the_density_differ_by_a_constant():
    prior = {"year": "flat", "tau": "half_student_t(3, scale=0.5)", "d": "normal(1, sd=0.5)"}
    problem = meta(BCG, **REGRESSION, prior=prior)
    compiled = CompiledModel(problem.reference_model(), problem.variables)
    theirs, data = compiled.log_density_and_gradient
    gaps, step = [], 1e-5 * np.eye(4)
    for point in compiled.start + np.random.default_rng(0).normal(0, 0.5, (5, 4)):
        ahead, behind = (compiled.expand(point[:, None] + move) for move in (step, -step))
        ours = problem.target().log_density_at(compiled.expand(point[:, None]))[0]
        gaps.append(theirs(point, *data)[0] - np.linalg.slogdet(ahead - behind)[1] - ours)
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize(
    "studies",
    [
        {"estimate": [-0.5, 0.9], "se": [0.01, 0.3]},
        {"estimate": [-0.2, -0.2], "se": [0.1, 0.1]},
        {"estimate": np.linspace(-1, 1, 30), "se": np.geomspace(1, 40, 30)},
    ],
    ids=["two apart", "two alike", "tau near 0"],
)
def test_gibbs_is_exact_at_the_boundaries(studies):
    problem = meta(studies)
    assert_exact(problem, gibbs.sample(problem.target()))


@pytest.mark.parametrize(
    ("studies", "measure"),
    [
        (RATIOS, "odds-ratio"),
        (RATIOS.set_axis(["HR", "95% CI lower", "95% CI upper"], axis=1), "hazard-ratio"),
        (RATIOS.assign(se=RATIOS.estimate * SE), "OR"),
        (RATIOS.set_axis(["aOR", "Lower (95% CI)", "UCL"], axis=1), "odds-ratio"),
        ({"or": np.exp(Y), "se": SE}, "odds-ratio"),
        ({"yi": Y, "vi": SE**2}, None),
        ({"yi": Y, "sei": SE}, "log-risk-ratio"),
        ({"TE": Y, "seTE": SE, "lower": Y - 1.96 * SE, "upper": Y + 1.96 * SE}, None),
        (np.log(RATIOS).set_axis(["md", "ci.lb", "ci.ub"], axis=1), "mean-difference"),
        ({"ln(RR)": Y, "std.error": SE}, None),
    ],
)
def test_every_way_of_reporting_gives_the_same_model(studies, measure):
    problem = meta(studies, measure=measure)
    np.testing.assert_allclose([problem.own.values, problem.own.se], [Y, SE], rtol=1e-6)
    assert problem.priors["tau"].sd == pytest.approx(meta(CRINS).priors["tau"].sd)


def test_default_priors_follow_the_units():
    first = meta(PLAIN.assign(x=range(6)), formula="~ x").priors
    second = meta((PLAIN * 1000).assign(x=np.arange(6) / 10), formula="~ x").priors
    assert [second[name].sd / first[name].sd for name in first] == pytest.approx([1e3, 1e4, 1e3])


def with_row(table, *cells):
    return pd.concat([table, pd.DataFrame([cells], columns=table.columns)], ignore_index=True)


ODDS = {"measure": "odds-ratio"}
POSITIVE_LOGS = {"estimate": [0.5, 0.9], "lower": [0.1, 0.3], "upper": [0.9, 1.5]}
BOTH = BCG.assign(yi=-BCG.ablat / 50, vi=0.1)


@pytest.mark.parametrize(
    ("studies", "options", "complaint"),
    [
        (RATIOS, {}, "symmetric only on the log scale"),
        (RATIOS.assign(se=SE), {}, "symmetric only on the log scale"),
        (RATIOS, {"measure": "log-odds-ratio"}, "symmetric only on the log scale"),
        ({"RR": np.exp(Y), "se": SE}, {}, "Add --measure risk-ratio"),
        ({"RR": np.exp(Y), "se": SE}, {"measure": "log-rr"}, "headed as ratios"),
        (PLAIN, ODDS, "row 1, column 'estimate'.*cannot be a ratio.*log-odds-ratio"),
        ({"yi": -Y, "sei": SE}, ODDS, "would log them again"),
        (POSITIVE_LOGS, ODDS, "symmetric as they stand"),
        (RATIOS.assign(lower=RATIOS.lower.round(2)), ODDS, "row 6, column 'lower'.*more digits"),
        (with_row(RATIOS, 3, 1, 2), ODDS, "row 7, column 'estimate': 3 lies outside"),
        (with_row(RATIOS, 2, 3, 1), ODDS, "row 7, column 'upper': 1 is not above"),
        (RATIOS.rename(columns={"lower": "l90"}), {"columns": {"lower": "l90"}}, "a 90% interval"),
        (with_row(PLAIN, 1, 0), {}, "row 7, column 'se': 0 is not above 0"),
        (CRINS, {"measure": "log-risk-ratio"}, "headed as odds ratios are"),
        ({"b": Y, "s": SE}, {}, "events_treated=HEADER.*--column estimate=HEADER"),
        (PLAIN[:1], {}, "has one study"),
        (PLAIN[["estimate"]], {}, "--column se=HEADER"),
        (PLAIN.assign(yi=Y), {}, "--column estimate=estimate or --column estimate=yi"),
        (PLAIN, {"measure": "odds"}, "no --measure 'odds'"),
        (PLAIN, {"likelihood": "conditional"}, "from counts"),
        (PLAIN[:2], {"prior": "tau=half_student_t(1, scale=1)"}, "no upper limit"),
        (with_row(CRINS, "RE Model", -1, 0.3), {}, "row 7.*summary of other rows"),
        (with_row(CRINS, "Pooled OR (95% CI)", -1, 0.3), {}, "row 7.*summary of other rows"),
        (with_row(PLAIN, -1.59, 0.29), {}, "row 7.*pooling all the other rows"),
        (BCG, {"measure": "hazard-ratio"}, "give no hazard ratio"),
        (BOTH, {"formula": "~ ablat"}, "both counts and estimates"),
        (BCG.assign(x=2 * BCG.year), {"formula": "~ year + x"}, "year and x cannot be told apart"),
        (BCG.assign(x="same"), {"formula": "~ x"}, "the same in every study"),
        (BCG.assign(tau=BCG.year), {"formula": "~ tau"}, "uses the name tau"),
        (BCG, {"formula": "~ study"}, "too few"),
        (BCG, {"formula": "~ zone - 1"}, "always has its pooled effect"),
        (BCG, {"formula": "~ (1 | zone)"}, "only moderators"),
        (BCG, {"formula": "yi ~ zone"}, "no column 'yi'.*leave the left empty"),
        (BOTH, {"formula": "ablat ~ year", "columns": {"estimate": "none"}}, "Leave one out"),
    ],
)
def test_doubtful_tables_are_asked_about(studies, options, complaint):
    with pytest.raises(InputError, match=complaint):
        meta(studies, **options)


@pytest.mark.parametrize(
    ("studies", "options", "caution"),
    [
        ({"or": np.exp(Y), "se": SE}, ODDS, "standard error of the log odds ratio"),
        (PLAIN.abs(), {}, "If they are ratios"),
        (RATIOS, {"measure": "difference"}, "symmetric only on the log scale"),
        (with_row(RATIOS, 1.1, 1, 9), ODDS, "lopsided on the log scale in row 7"),
        (np.log(RATIOS).assign(se=SE * [1, 1, 3, 1, 1, 1]), {}, "match the interval in row 3"),
        (PLAIN[:2], {}, "its prior sets the widths"),
        (BCG, REGRESSION, "a cell is under 5"),
        (BCG, {"formula": "~ year + I(year**2)"}, "Near collinearity"),
    ],
)
def test_what_was_assumed_is_said(studies, options, caution):
    assert caution in " ".join(meta(studies, **options).caveats(None))
    assert meta(CRINS).caveats(None) == []


def test_a_table_with_counts_and_estimates_says_which_it_used():
    assert "--column estimate=yi" in meta(BOTH).table.notes[-1]
    assert meta(BOTH, columns={"estimate": "yi"}).own.values[0] == -0.88
    from_counts = meta(BOTH, columns={"estimate": "none"}, **REGRESSION)
    assert from_counts.own.values[0] == pytest.approx(-0.8893113)
    assert len(meta(with_row(CRINS, "Pooled", -1, 0.3), keep_totals=True).table) == 7


def test_moderators_may_be_text_or_the_standard_error():
    problem = meta(BCG, formula="~ zone")
    draws = gibbs.sample(problem.target(), draws=10)
    rng = np.random.default_rng(0)
    labels = [each.label for each in problem.quantities(draws, rng)]
    assert "change in the log odds ratio for zone north against mid" in labels
    mid, _, north, _ = problem.predictions(draws, {"zone": ["mid", "north"]}, rng)
    np.testing.assert_allclose(np.log(north.values / mid.values), draws.flat("zone[T.north]"))
    for header in ("se", "sei"):
        assert meta({"yi": Y, header: SE}, formula=f"~ {header}").terms == (header,)


@pytest.mark.parametrize(
    ("bias", "outlier", "finding"),
    [(0, 0, "No misfit"), (3, 0, "small studies differ"), (0, 5, "one study stands apart")],
)
def test_the_fit_check_sees_small_study_effects_and_outliers(bias, outlier, finding):
    rng, se = np.random.default_rng(0), np.linspace(0.05, 0.6, 40)
    values = stats.norm.rvs(bias * se, se, random_state=rng) + outlier * (np.arange(40) == 20)
    problem = meta({"estimate": values, "se": se})
    draws = gibbs.sample(problem.target(), draws=500)
    assert finding in fit_check(problem.fit_evidence(draws, rng))[1]


def test_a_forest_of_differences_and_one_saved_without_intervals():
    result = example("liver-transplants")
    answers = [replace(result.answers[0], label="pooled mean difference", kind="estimate")]
    rows = [replace(row, kind="estimate", observed_low=np.nan) for row in result.forest]
    [forest] = forests(replace(result, answers=answers, forest=rows))
    assert (forest.measure, forest.no_effect, forest.rows[-1].overall) == ("mean difference", 0, 1)
    own = forest.rows[0].own
    assert own.middle == pytest.approx(np.exp(Y[0])) and "to" not in own.figures


def test_the_left_of_a_formula_names_the_estimates():
    studies = PLAIN.assign(adjusted=Y / 2, dose=np.arange(len(Y)))
    problem = meta(studies, formula="adjusted ~ dose")
    np.testing.assert_allclose(problem.own.values, Y / 2)
    assert problem.coefficients == ("d", "dose")
