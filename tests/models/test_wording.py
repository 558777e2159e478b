"""What a regression's headline, methods, forest plot and refusals say to a reader."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bayes_epi import InputError, define
from bayes_epi.models.phrases import interval
from bayes_epi.report.forest import forests
from bayes_epi.report.text import answer_label, answer_numbers
from bayes_epi.result import Answer

ROW = np.arange(40)
VISITS = pd.DataFrame(
    {"start": 0, "stop": ROW + 1, "status": 1 + (ROW % 3 > 0), "x": ROW % 2, "patient": ROW // 4}
)
COX = "Surv(start, stop, status == 2) ~ x"


def model(formula, family="cox", data=VISITS, **options):
    return define("regression", data, formula=formula, family=family, **options)


def answer(low, middle, high, kind="estimate", per=1):
    return Answer("a", kind, middle, (high - low) / 4, low, middle, high, 0.0, per=per)


@pytest.mark.parametrize(
    ("quantiles", "figures"),
    [
        ((1.0002, 1.0011, 1.0021), "1.0011 (1.0002 to 1.0021)"),
        ((0.9694, 0.9836, 0.9963), "0.984 (0.969 to 0.996)"),
        ((0.242, 0.529, 1.04), "0.53 (0.24 to 1.04)"),
    ],
)
def test_a_forest_tells_the_ends_of_a_narrow_ratio_apart(quantiles, figures):
    [plot] = forests(SimpleNamespace(answers=[], forest=[answer(*quantiles, "ratio")]))
    assert plot.rows[0].posterior.figures == figures


@pytest.mark.parametrize(
    ("other", "medians"),
    [
        ((0.1672, 0.1863, 0.2061), ["18.4%", "18.6%"]),
        ((0.0002, 0.0005, 0.0009), ["18.42%", "0.05%"]),
    ],
)
def test_two_risks_share_their_decimals(other, medians):
    risks = [answer(0.155, 0.1842, 0.217, per=100), answer(*other, per=100)]
    assert [interval(risk, beside=risks).split()[0] for risk in risks] == medians


def test_the_columns_used_name_the_event_unless_it_is_plain():
    data = VISITS.drop(columns="patient").assign(y=VISITS.status.map({1: "n", 2: "y"}))
    assert model(COX, data=data).roles_filled()["outcome"] == "status (2 is the event)"
    assert model("y ~ x", "binomial", data).roles_filled()["outcome"] == "y"


def test_the_methods_give_the_whole_formula_and_do_not_count_visits_as_people():
    formula = "status ~ x + (1 | patient)"
    method, sample = model(formula, "binomial", event="2").in_prose()
    assert f"(model formula: {formula})" in method
    assert sample.startswith("40 observations")


def test_the_methods_of_a_frailty_model():
    method, sample = model(f"{COX} + (1 | patient)").in_prose()
    assert method.endswith(
        "+ (1 | patient)), with start-stop follow-up and Efron's partial likelihood for ties, "
        "and with a random intercept for each patient,"
    )
    assert "(26 events; total time at risk 820)" in sample


@pytest.mark.parametrize(
    ("term", "remedy"),
    [
        ("frailty(patient)", r"write \(1 \| GROUP\)"),
        ("frailty.gaussian(patient)", r"write \(1 \| GROUP\)"),
        ("cluster(patient)", "no robust standard errors"),
        ("ns(patient, df = 3)", r"write bs\("),
    ],
)
def test_a_term_of_r_that_we_lack_is_answered_with_ours(term, remedy):
    with pytest.raises(InputError, match=remedy):
        model(f"{COX} + {term}")


def test_row_numbers_neither_make_nor_hide_a_table_of_counts():
    people = pd.DataFrame({"id": ROW + 1, "y": ROW % 2, "x": ROW // 20, "age": 30 + ROW % 7})
    assert model("y ~ x", "binomial", people).table.records == len(ROW)
    cells = people[:8].assign(x=[0, 0, 1, 1] * 2, sex=[*"ffffmmmm"], age=[9, 4, 7, 12, 5, 8, 3, 6])
    with pytest.raises(InputError, match="looks like a table of counts"):
        model("y ~ x", "binomial", cells.rename(columns={"age": "seen"}))


def test_a_difference_of_risks_is_in_percentage_points():
    figures = {"sd": 0.02, "q025": 0.01, "q50": 0.05, "q975": 0.09, "mcse_mean": 1e-4}
    answer = Answer("risk difference for a 1 against 0", "estimate", 0.05, per=100, **figures)
    assert answer_label(answer).endswith("in percentage points")
    assert answer_numbers(answer)[0] == "5.00"
