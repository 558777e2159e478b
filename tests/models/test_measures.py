"""--measure, --by and --predict: against published figures, closed forms and sums by hand."""

import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import MCSES, assert_mean, assert_moments

import bayes_epi
from bayes_epi import Draws, InputError
from bayes_epi.answers.criticism import FALSE_ALARM, fit_check
from bayes_epi.answers.questions import Questions, answer
from bayes_epi.catalogue import EXAMPLES
from bayes_epi.models.regression_model.measures import Asked
from bayes_epi.report.methods import methods

ADJUSTED = EXAMPLES["nhefs"].options["formula"].partition("~")[2]
DOCTORS = pd.read_csv(bayes_epi.data_file("british_doctors.csv"))


def define(data, formula, family="binomial", **options):
    return bayes_epi.define("regression", data, formula=formula, family=family, **options)


def cohort(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "y": rng.integers(2, size=rows),
            "x": rng.integers(2, size=rows),
            "sex": rng.choice(["f", "m"], rows),
            "age": rng.normal(0, 1, rows).round(3),
        }
    )


def made_up(problem, size=200, more=()):
    """Any draws serve to test arithmetic."""
    names = (*problem.names, *more)
    values = np.random.default_rng(1).normal(0, 0.5, (len(names), size))
    if problem.extra:
        values[names.index(problem.extra)] = 1.0
    return Draws(names, values, (size,))


def values_of(problem, draws, **at):
    rng = np.random.default_rng(2)
    found = problem.predictions(draws, at, rng) if at else problem.quantities(draws, rng)
    return {each.label: each.values for each in found}


def headline(problem):
    draws = made_up(problem)
    found = problem.quantities(draws, np.random.default_rng(0))
    return problem.headline({each.label: answer(each, draws) for each in found})


def maximum_likelihood(problem):
    """By Newton's method, as one draw."""
    x, y, size = problem.design.matrix, problem.rows.y, problem.rows.size
    beta = np.linalg.lstsq(x, problem.family.link((y + 0.5) / (size + 1)))[0]
    for _ in range(25):
        mean = problem.family.mean(x @ beta)
        weight = problem.family.variance(mean, size, 1.0)
        beta += np.linalg.solve(x.T @ (x * weight[:, None]), x.T @ (y - size * mean))
    values = np.r_[beta, [1.0] * bool(problem.extra)]
    return Draws(problem.names, values[:, None], (1,))


def test_nhefs_has_the_risk_difference_and_ratio_that_r_finds():
    problem = bayes_epi.define("nhefs")
    found = values_of(problem, maximum_likelihood(problem))
    assert round(found["risk difference for qsmk 1 against 0"][0], 4) == -0.0020
    assert round(found["risk ratio for qsmk 1 against 0"][0], 3) == 0.989


def test_nhefs_has_the_published_gain_in_weight_through_an_interaction():
    formula = f"wt82_71 ~ {ADJUSTED} + qsmk:smokeintensity"
    problem = define(bayes_epi.data_file("nhefs.csv"), formula, "normal", measure="mean-difference")
    found = values_of(problem, maximum_likelihood(problem))
    assert round(found["mean difference for qsmk 1 against 0"][0], 3) == 3.517


def test_a_saturated_model_gives_direct_standardisation_by_person_time():
    problem = define(
        DOCTORS,
        "deaths ~ smoker * age",
        "poisson",
        columns={"exposure": "person_years"},
        measure="rate-ratio, rate_difference",
    )
    found = values_of(problem, maximum_likelihood(problem))
    cells = DOCTORS.pivot(index="age", columns="smoker")
    years = cells["person_years"].sum(axis=1)
    rates = years @ (cells["deaths"] / cells["person_years"]) / years.sum()
    assert found["rate at smoker no"] == pytest.approx(rates["no"])
    assert found["rate ratio for smoker yes against no"] == pytest.approx(rates.yes / rates.no)
    assert found["rate difference for smoker yes against no"] == pytest.approx(rates.yes - rates.no)
    assert "per 1,000 person_years" in headline(problem)
    assert "weighted by person_years" in problem.describe(False).prior_words


STRATA = pd.DataFrame(
    {"x": [0, 1, 0, 1], "sex": list("ffmm"), "y": [20, 15, 12, 90], "trials": [200, 50, 40, 160]}
)


@cache
def two_strata():
    flat = dict.fromkeys(["centre", "x", "sex[T.m]", "x:sex[T.m]"], "flat")
    options = {"formula": "y ~ x * sex", "family": "binomial", "measure": "risk-difference"}
    return bayes_epi.run(
        "regression",
        STRATA,
        prior=flat,
        by="sex",
        predict={"x": 1},
        samplers="independence",
        draws=4_000,
        **options,
    )


def test_the_posterior_is_that_of_four_beta_distributions():
    """Flat priors on a saturated model make each cell's risk Beta(events, non-events)."""
    result = two_strata()
    risk = (STRATA.y / STRATA.trials).to_numpy()
    variance = risk * (1 - risk) / (STRATA.trials.to_numpy() + 1)
    f, m = 250 / 450, 200 / 450
    problem = define(STRATA, "y ~ x * sex", measure="risk-difference", by="sex")
    for fit in result.fits.values():
        found = values_of(problem, fit.draws)
        for label, multiples in {
            "risk difference for x 1 against 0": [-f, f, -m, m],
            "risk difference for x 1 against 0 where sex is m": [0, 0, -1, 1],
            "difference of risk differences for x 1 against 0, sex m against f": [1, -1, -1, 1],
            "risk at x 1": [0, f, 0, m],
        }.items():
            sd = np.sqrt(np.square(multiples) @ variance)
            assert_moments(fit.draws.by_chain(found[label]), multiples @ risk, sd)


def test_the_headline_methods_and_checks_speak_of_the_measure():
    result, label = two_strata(), "risk difference for x 1 against 0"
    assert result.verdict == "agree"
    assert f"the {label}, standardised over sex, is" in result.headline
    assert "percentage points" in result.headline
    assert "difference of risk differences" in result.headline
    assert "held as sampled" in methods(result)
    assert all("risk difference" in each.label for each in result.forest)
    assert any(label in gap.label for gap in result.fits["independence"].differences)


def test_a_prior_that_moves_the_measure_is_named():
    options = {"formula": "y ~ x * sex", "family": "binomial", "measure": "risk-difference"}
    result = bayes_epi.run(
        "regression", STRATA, prior="x=normal(0, sd=0.2)", samplers="nuts", draws=1_000, **options
    )
    assert result.prior_check.startswith("The prior influences risk difference for x")


def test_people_count_alike_as_rows_frequencies_or_trials():
    cells = pd.concat(
        [STRATA.assign(y=1, n=STRATA.y), STRATA.assign(y=0, n=STRATA.trials - STRATA.y)],
        ignore_index=True,
    ).drop(columns="trials")
    people = cells.loc[cells.index.repeat(cells.n)].drop(columns="n")
    problems = [
        define(data, "y ~ x + sex", measure="risk-ratio", columns=columns)
        for data, columns in ((STRATA, {}), (cells, {"frequency": "n"}), (people, {}))
    ]
    first, *others = (values_of(each, made_up(each))["risk at x 1"] for each in problems)
    assert all(np.allclose(first, other) for other in others)


def test_a_curved_exposure_is_set_to_its_quartiles_for_everyone():
    data = cohort(3_001)  # more rows and draws than one block holds
    problem = define(data, "y ~ age * x + I(age**2)", measure="marginal-odds-ratio")
    draws = made_up(problem)
    b = dict(zip(draws.names, draws.values[:, :, None], strict=True))
    low, high = data.age.quantile([0.25, 0.75]).round(2 if data.age.std() < 1 else 1)

    def odds(age):
        slope = b["age"] + b["age:x"] * data.x.to_numpy()
        eta = b["Intercept"] + b["x"] * data.x.to_numpy() + slope * age + b["I(age ** 2)"] * age**2
        risk = expit(eta).mean(axis=1)
        return risk / (1 - risk)

    found = values_of(problem, draws)[f"marginal odds ratio for age {high:g} against {low:g}"]
    assert np.allclose(found, odds(high) / odds(low))


def test_a_threshold_beyond_the_quartiles_is_crossed():
    problem = define(cohort(), "y ~ I(age > 1)", measure="risk-difference")
    draws = made_up(problem)
    expected = expit(draws.values.sum(axis=0)) - expit(draws.values[0])
    found = values_of(problem, draws)["risk difference for I(age > 1) 1 against 0"]
    assert np.allclose(found, expected)


@pytest.mark.parametrize("options", [{}, {"measure": "odds-ratio"}, {"by": "sex"}])
def test_no_risk_is_given_unasked(options):
    problem = define(cohort(), "y ~ x * sex + age", **options)
    assert not any("risk" in label for label in values_of(problem, made_up(problem)))
    assert "odds ratio for x" in headline(problem)


def test_by_alone_gives_the_usual_ratio_in_each_stratum_and_their_ratio():
    problem = define(cohort(), "y ~ x * sex + x * age", by="sex")
    draws = made_up(problem)
    f, m, ratio = list(values_of(problem, draws).items())[:3]
    assert f[0].endswith("and sex is f")
    assert ratio[0].startswith("ratio of odds ratios for x 1 against 0 where age is")
    assert ratio[0].endswith(", sex m against f")
    assert np.allclose(ratio[1], np.exp(draws.flat("x:sex[T.m]")))
    assert np.allclose(ratio[1], m[1] / f[1])
    assert not any("assumption" in caveat for caveat in problem.caveats(draws))


@pytest.mark.parametrize("options", [{}, {"measure": "risk-ratio"}])
def test_equal_ratios_without_an_interaction_are_called_an_assumption(options):
    problem = define(cohort(), "y ~ x + sex", by="sex", **options)
    (caveat,) = problem.caveats(made_up(problem))
    assert "an assumption, not a finding" in caveat
    assert "add x:sex to" in caveat
    assert "where sex is m" in headline(problem).lower()
    assert "ratio of" not in headline(problem)


@pytest.mark.parametrize(
    ("formula", "family", "options", "complaint"),
    [
        ("y ~ x", "binomial", {"measure": "rate-ratio"}, "offers risk-ratio, risk-difference"),
        ("y ~ x", "poisson", {"measure": "risk-ratio"}, "use --family binomial"),
        ("age ~ x", "normal", {"measure": ""}, "offers mean-difference"),
        ("y ~ 1", "binomial", {"measure": "risk-ratio"}, "needs an exposure"),
        ("y ~ x + age", "binomial", {"by": "sex"}, r"write x \* C\(sex\)"),
        ("y ~ x + age", "binomial", {"by": "age"}, "needs levels"),
        ("y ~ x + age", "binomial", {"by": "x"}, "names the exposure"),
        ("y ~ I(age > 1) + I(age < -1)", "binomial", {"measure": "risk-ratio"}, "both quartiles"),
        ("y ~ x + C(site)", "binomial", {"by": "site"}, "the limit is 100"),
    ],
)
def test_what_cannot_be_given_is_refused_at_once(formula, family, options, complaint):
    with pytest.raises(InputError, match=complaint):
        define(cohort().assign(site=np.arange(300) % 101), formula, family, **options)


def test_a_model_with_no_baseline_gives_no_risks():
    problem = define(cohort(), "y ~ x")
    parts = problem.family, problem.design, problem.table
    assert Asked.read({"measure": "odds-ratio"}, *parts, has_baseline=False) == Asked()
    with pytest.raises(InputError, match="It offers odds-ratio"):
        Asked.read({"measure": "risk-ratio"}, *parts, has_baseline=False)


def test_poisson_on_yes_or_no_points_to_the_risk_ratio_unless_it_has_person_time():
    for columns, points in (({}, True), ({"exposure": "t"}, False)):
        problem = define(cohort().assign(t=2.0), "y ~ x", "poisson", columns=columns)
        assert ("--measure risk-ratio" in " ".join(problem.caveats(made_up(problem)))) == points


def test_risks_of_being_a_case_are_questioned():
    data = cohort().replace({"y": {1: "case", 0: "control"}})
    problem = define(data, "y ~ x", measure="risk-ratio")
    assert "sampled separately" in problem.caveats(made_up(problem))[0]


def test_a_prediction_averages_over_what_was_not_set():
    data = cohort()
    problem = define(data, "y ~ x + age")
    draws = made_up(problem)
    level, x, age = draws.values[:, :, None]
    found = values_of(problem, draws, x=["1"])["probability at x 1, averaged over age"]
    assert np.allclose(found, expit(level + x + age * data.age.to_numpy()).mean(axis=1))


def test_a_new_record_varies_with_what_was_not_set():
    data = cohort().assign(y=np.arange(300.0))
    problem = define(data, "y ~ x + age", "normal")
    draws = Draws(problem.names, np.tile([[1.0], [2.0], [3.0], [0.5]], 20_000), (20_000,))
    new = values_of(problem, draws, x=[1])["new y at x 1, averaged over age"]
    assert_moments(new[None], 3 + 3 * data.age.mean(), np.hypot(3 * data.age.std(ddof=0), 0.5))


def test_rows_by_draws_are_never_held_at_once_nor_a_stale_result_given():
    problem = define(cohort(20_000), "y ~ x + age + sex", measure="risk-ratio")
    draws = made_up(problem, 2_000)
    tracemalloc.start()
    found = values_of(problem, draws)["risk at x 1"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20_000 * 2_000 / 20
    repeated = np.arange(2_000) // 2 * 2
    assert np.allclose(values_of(problem, draws.taken(repeated))["risk at x 1"], found[repeated])


HERDS = 30
EFFECTS = [f"herd[{herd}]" for herd in range(HERDS)]


class Herds:
    """Effects with sd 1, which multiply the column `slope` if that is given."""

    groupings = ("herd",)

    def __init__(self, data, slope=None):
        self.slope, self.columns = slope, {"herd": data.herd.astype(str).to_numpy(object)}
        if slope:
            self.columns[slope] = data[slope].to_numpy(float)

    def of_rows(self, draws, rows):
        return self.at(draws, pd.DataFrame(self.columns).iloc[rows], None)

    def at(self, draws, frame, rng):
        known = {str(herd): draws.flat(name) for herd, name in enumerate(EFFECTS)}
        if "new" in set(frame.herd):
            known["new"] = rng.standard_normal(draws.size)
        if not set(frame.herd) <= known.keys():
            raise InputError("No such herd.")
        effects = np.array([known[herd] for herd in frame.herd]).T
        return effects * frame[self.slope].to_numpy() if self.slope else effects


def in_herds(data, formula, family="binomial", slope=None, **options):
    data = data.assign(herd=np.arange(len(data)) % HERDS)
    problem = define(data, formula, family, **options)
    problem.groups = Herds(data, slope)
    return problem, data


@pytest.mark.parametrize("slope", [None, "x", "age"])
def test_each_row_keeps_its_own_group(slope):
    problem, data = in_herds(cohort(1_500), "y ~ x + age", slope=slope, measure="risk-ratio")
    draws = made_up(problem, more=EFFECTS)
    level, x, age = draws.values[:3, :, None]
    own = draws.select(EFFECTS).values[data.herd].T
    for value in (0, 1):
        times = {None: 1, "x": value, "age": data.age.to_numpy()}[slope]
        risk = expit(level + x * value + age * data.age.to_numpy() + own * times).mean(axis=1)
        assert np.allclose(values_of(problem, draws)[f"risk at x {value}"], risk)
        label = f"probability at x {value}, averaged over age and herd"
        assert np.allclose(values_of(problem, draws, x=[value])[label], risk)


def test_predictions_for_a_known_and_a_new_group():
    problem, _ = in_herds(cohort(), "age ~ x", "normal")
    draws = made_up(problem, 10_000, EFFECTS)
    rng = np.random.default_rng(0)
    known, _, new, _ = problem.predictions(draws, {"x": [0], "herd": [3.0, "new"]}, rng)
    assert (known.label, known.simulated) == ("mean at x 0, herd 3", False)
    assert np.allclose(known.values, draws.flat("Intercept") + draws.flat("herd[3]"))
    assert (new.label, new.simulated) == ("mean at x 0, herd new", True)
    assert_moments((new.values - draws.flat("Intercept"))[None], 0, 1)
    # From a herd of the sample: three variances of 0.25, 0.25 and 1.
    record = values_of(problem, draws, x=[0])["new age at x 0, averaged over herd"]
    assert_moments(record[None], 0, 1.5**0.5)
    with pytest.raises(InputError, match="No such herd"):
        values_of(problem, draws, herd=["99"])


@pytest.mark.parametrize(
    ("at", "complaint"), [({"age": "old"}, "give age as numbers"), ({"sex": 1}, "no level")]
)
def test_a_bad_value_is_refused_before_sampling(at, complaint):
    with pytest.raises(InputError, match=complaint):
        Questions(predict=at).require_answerable(define(cohort(), "y ~ x + sex + age"))


def counts_in_herds(seed, noise=0.0):
    """With exact draws: each herd's rate has a Gamma(2, 0.2) prior, and the intercept is 0."""
    rng, herd = np.random.default_rng(seed), np.arange(2 * HERDS) % HERDS
    y = rng.poisson(rng.gamma(2, 5, HERDS)[herd] * rng.lognormal(0, noise, len(herd)))
    problem, _ = in_herds(pd.DataFrame({"y": y}), "y ~ 1", "poisson")
    rates = rng.gamma(2 + np.bincount(herd, y), 1 / 2.2, (200, HERDS))
    values = np.vstack([np.zeros(200), np.log(rates.T)])
    return problem, Draws(("Intercept", *EFFECTS), values, (200,)), rng


def test_what_the_groups_explain_is_no_misfit():
    sets, alarms, ranks = 100, 0, []
    for seed in range(sets):
        problem, draws, rng = counts_in_herds(seed)
        assert not problem.caveats(draws)
        evidence = problem.fit_evidence(draws, rng)
        alarms += fit_check(evidence)[0] == "concern"
        scatter = next(each.values for each in evidence.measures if "scatter" in each.subject)
        ranks.append(np.mean(scatter[1:] < scatter[0]))
    assert alarms < sets * FALSE_ALARM + MCSES * (sets * FALSE_ALARM) ** 0.5
    assert_moments(np.array([ranks]), 0.5, 12**-0.5)
    replicated = problem.predictive(draws, rng, private=False).replicated
    assert_mean(replicated.mean(axis=1)[None], np.exp(draws.values[1:]).mean())


def test_scatter_beyond_the_groups_is_seen():
    problem, draws, rng = counts_in_herds(0, noise=0.8)
    assert "scatter more" in fit_check(problem.fit_evidence(draws, rng))[1]
    assert "overdispersed" in problem.caveats(draws)[0]


def test_yes_or_no_rows_are_not_pooled_across_groups():
    problem, data = in_herds(cohort(), "y ~ x + sex")
    evidence = problem.fit_evidence(made_up(problem, more=EFFECTS), np.random.default_rng(0))
    assert len(problem._checked.y) == len(data[["x", "sex", "herd"]].drop_duplicates())
    assert not evidence.scope
