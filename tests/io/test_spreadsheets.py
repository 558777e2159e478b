"""Ordinary spreadsheets that a careless reading would turn into a wrong answer."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_mean

import bayes_epi
from bayes_epi import InputError, define
from bayes_epi.models.regression_model.effects import effects
from bayes_epi.samplers import independence

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "died": RNG.integers(0, 2, 80),
        "age": RNG.uniform(30, 80, 80),
        "sex": RNG.choice(["F", "M"], 80),
        "stage": RNG.choice(["low", "high"], 80),
        "seen": pd.date_range("2001-01-01", periods=80, freq="MS").strftime("%d %b %Y"),
    }
)


def rate(data, **options):
    return define("poisson-rate", data, **options).closed_forms()["mu"].mean()


def logistic(formula, data=PEOPLE, **options):
    return define("regression", data, formula=formula, family="binomial", **options)


def words(formula, data=PEOPLE):
    problem = logistic(formula, data)
    return [effect.words for effect in effects(problem.design, problem.table.weights)]


@pytest.mark.parametrize(
    "header", ["Population", "pop", "Person-years at risk", "PYRS", "Patient days", "Pop. (2020)"]
)
def test_a_population_at_risk_is_used_under_its_usual_names(header):
    data = {"Cases": [4, 5], header: [100, 400]}
    assert rate(data) == pytest.approx(9.5 / 500)
    problem = define("regression", data, formula="Cases ~ 1", family="poisson")
    assert problem.rows.size.tolist() == [100, 400]
    assert rate(data, columns={"count": "Cases", "exposure": "none"}) == pytest.approx(9.5 / 2)


def test_a_doubtful_exposure_is_asked_about_or_mentioned():
    with pytest.raises(InputError, match="'pop' or 'pyears' may hold"):
        rate({"cases": [4, 5], "pop": [100, 400], "pyears": [90, 350]})
    table = define("poisson-rate", {"cases": [4, 5], "population density": [100, 400]}).table
    assert "exposure" not in table
    assert "'population density' holds that" in table.notes[-1]


def test_a_table_of_frequencies_is_never_taken_for_a_list_of_records():
    kicks = {"deaths": [0, 1, 2, 3, 4], "Freq": [109, 65, 22, 3, 1]}
    with pytest.raises(InputError, match="frequency=Freq"):
        rate(kicks)
    assert rate(kicks, columns={"frequency": "Freq"}) == pytest.approx(122.5 / 200)
    assert rate(kicks, columns={"frequency": "none"}) == pytest.approx(10.5 / 5)
    with pytest.raises(InputError, match="must be from 1 to"):
        rate({"deaths": [0, 1], "n": [1e11, 1]}, columns={"frequency": "n"})


def test_a_two_by_two_table_gives_its_odds_ratio():
    cells = {"x": [1, 1, 0, 0], "ill": ["yes", "no"] * 2, "count": [300, 700, 100, 900]}
    with pytest.raises(InputError, match="frequency=count"):
        logistic("ill ~ x", cells)
    flat = {"x": "normal(0, sd=1000)", "centre": "normal(0, sd=1000)"}
    problem = logistic("ill ~ x", cells, columns={"frequency": "count"}, prior=flat)
    log_odds = [stats.loggamma(n).mean() for n in cells["count"]]  # each is a digamma
    draws = independence.sample(problem.target(), draws=5_000)
    assert_mean(draws["x"], np.dot(log_odds, [1, -1, -1, 1]))


@pytest.mark.parametrize(
    ("data", "row"),
    [
        ({"cases": [12, 7, 19], "population": [900, 500, 1400]}, None),
        ({"cases": [12, 9, 21], "population": [900, 500, 1400]}, 3),
        ({"cases": [12, 7, 3, 9, 31]}, 5),
        ({"cases": [31, 12, 7, 3, 9]}, 1),
        ({"cases": [12, 7, 31, 3, 9]}, None),
        ({"cases": [1, 2, 1, 1, 5]}, None),
    ],
)
def test_an_unlabelled_total_is_refused(data, row):
    if row is None:
        assert len(define("poisson-rate", data).table) == len(data["cases"])
    else:
        with pytest.raises(InputError, match=f"row {row}, .* sum of all the other rows"):
            rate(data)


def test_a_question_mark_is_a_missing_value():
    with pytest.raises(InputError, match=r"missing values: 1 in column 'sex' \(row 80"):
        logistic("died ~ sex", PEOPLE.assign(sex=[*PEOPLE.sex[:-1], "?"]))


def test_dates_in_a_formula_are_years_but_periods_are_categories():
    assert words("died ~ seen") == ["a rise of 1 year in seen"]
    periods = PEOPLE.assign(seen=["2000-04", "2005-09"] * 40)
    assert words("died ~ seen", periods) == ["seen 2005-09 against 2000-04"]


def test_a_trend_predicts_at_a_date():
    data = {"month": ["2020-01-01", "2021-01-01", "2022-01-01"], "cases": [30, 25, 22]}
    result = bayes_epi.run(
        "poisson-trend", data, samplers="grid", draws=500, predict={"month": "2023-01-01"}
    )
    assert "each year" in result.headline
    draws = result.fits["nuts"].draws
    expected = np.maximum(draws["alpha"] + 3 * draws["beta"], 0).mean()
    assert result.answer("rate at month 2023").mean == pytest.approx(expected)


def test_a_categorical_keeps_its_order():
    ordered = PEOPLE.assign(stage=pd.Categorical(PEOPLE.stage, ["none", "low", "high"]))
    assert words("died ~ stage", ordered) == ["stage high against low"]
    assert logistic("died ~ stage", ordered).fingerprint() != logistic("died ~ stage").fingerprint()


def test_a_coefficient_is_described_only_as_what_it_is():
    low, high = np.quantile(PEOPLE.age, [0.25, 0.75])
    curve, other = words("died ~ age + I(age**2) + sex")
    assert np.allclose([float(word) for word in curve.split()[1::2]], [high, low], atol=1)
    assert other == "sex M against F"
    first, second = words("died ~ sex * age")[:2]
    assert first.startswith("sex M against F where age is ")
    assert float(first.split()[-1]) == pytest.approx(PEOPLE.age.mean(), abs=0.5)
    assert second == "a rise of 1 in age where sex is F"
    result = bayes_epi.run(
        "regression", PEOPLE, formula="died ~ stage * sex + age", family="binomial", draws=500
    )
    assert "stage low against high where sex is F, adjusted for age, is" in result.headline


def test_survival_times_are_not_called_overdispersed():
    data = {"died": np.ones(200), "person_years": np.random.default_rng(1).exponential(size=200)}
    problem = define("regression", data, formula="died ~ 1", family="poisson")
    assert problem.caveats(independence.sample(problem.target(), draws=500)) == []
