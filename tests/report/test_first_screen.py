"""What a reader meets first: in the terminal, a notebook, a laptop, a phone and on paper."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from test_report import changed, images, normal, result_of, with_fit, words

import bayes_epi
from bayes_epi.report.figures.predictive import predictive_figure
from bayes_epi.report.figures.units import plain
from bayes_epi.report.forest import forests
from bayes_epi.report.page import documents, index_page, notebook_view, report_page
from bayes_epi.report.standings import plain_lines
from bayes_epi.report.text import answer_table, overview, telling_parameters
from bayes_epi.result import Answer, Cause, Description, Predictive

LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 800}
A4 = {"width": 673, "height": 1000}  # inside the margins
LEVEL = "occupation[T.Agricultural, forestry and fishery workers, {} grade, full time]"
NAMES = ("Intercept", "vanilla", LEVEL.format("first"), LEVEL.format("second"))
MISFIT = "The model fits poorly: the effect of vanilla differs by age."


def effect(label, middle, low, high, kind="ratio", **fields):
    return Answer(label, kind, middle, (high - low) / 4, low, middle, high, 0.001, 0.99, **fields)


def study():
    rng = np.random.default_rng(0)
    base = result_of(normal(1, NAMES), normal(2, NAMES))
    other = replace(base.fits["draws"], name="metropolis", verdict="agree", resolution=0.04)
    effects = [
        effect("odds ratio for vanilla, yes against no", 23.4, 6.9, 98.0),
        effect(f"odds ratio for {NAMES[2]}", 0.8, 0.3, 2.1),
        effect(f"odds ratio for {NAMES[3]}", 1.4, 0.5, 4_000.0),
    ]
    groups = ("vanilla no", "vanilla yes", NAMES[2])
    return replace(
        base,
        verdict="agree",
        reason="The metropolis sampler agrees with NUTS.",
        fits={"nuts": base.fits["nuts"], "metropolis": other},
        description=Description(
            "The regression model, fitted to supper.csv",
            ["ill ~ Bernoulli(p)"],
            ["vanilla ~ Normal(0, 2.5)"],
            source="supper.csv",
            rows=75,
            own_data=True,
            columns={"outcome": "ill", "vanilla": "vanilla"},
            variables={"ill": "46 yes, 29 no"},
            method="a Bayesian logistic regression of ill on vanilla",
            sample="75 of 80 people (46 events)",
            prior_words="Priors were scaled to the data.",
        ),
        headline="The odds ratio for vanilla, yes against no, is 23.4 (95% interval 6.9 to 98).",
        answers=effects,
        forest=effects,
        caveats=["Five people were left out."],
        predictive=Predictive(
            "share ill", rng.random(3), rng.random((200, 3)), np.arange(3.0), "group", groups
        ),
        fit_check=f"{MISFIT} Add vanilla:age.",
        fit_standing="concern",
        prior_check="The prior does not drive the result. It moves by 0.01.",
        prior_standing="fine",
        leading=["vanilla"],
        command="bayes-epi run regression --formula 'ill ~ vanilla' --seed 7",
    )


def faulted():
    result = result_of(normal(1), changed(normal(2), lambda values: values + 0.3))
    message = "The draws match the posterior without the Jacobian of a transformation. " * 8
    cause = Cause("missing-jacobian", message, "Add it to the log density. " * 6, "likely", ["a"])
    causes = [replace(cause, check="print(1)\n" * 20), replace(cause, confidence="possible")]
    return replace(with_fit(result, causes=causes), reason=f"{result.reason} " * 3)


@pytest.fixture(scope="module")
def result():
    return study()


def in_order(text, *phrases):
    places = [text.index(phrase) for phrase in phrases]
    return places == sorted(places)


def test_the_answer_leads_and_nothing_reads_as_approval(result):
    page = report_page(result).partition("</nav>")[2].partition("computed correctly")[0]
    notebook = notebook_view(result).partition("<details")[0]
    for text in (str(result), words(page), words(notebook)):
        assert in_order(text, "is 23.4", "outcome = ill", "Computation", MISFIT, "not drive")
        assert not re.search(r"(?i)\bagree\b|R-hat", text)
    assert "R-hat" in result.details()
    assert "R-hat" in str(faulted())


def test_a_users_answer_leads_even_when_unconfirmed(result):
    text = str(replace(result, verdict="disagree", reason="The grid disagrees with NUTS."))
    assert in_order(text, "is 23.4", "NOT CONFIRMED", "DISAGREE")


@pytest.mark.parametrize("text", ["", "A saturated model cannot misfit."])
def test_an_unchecked_fit_is_no_pass(result, text):
    unchecked = replace(result, fit_check=text, fit_standing="unchecked" if text else "fine")
    line = plain_lines(unchecked)[1]
    assert (line.standing, line.word) == ("unchecked", "not checked")
    assert "simulated from the fitted model" not in unchecked.methods()


def test_one_sampler_alone_is_no_pass(result):
    alone = replace(result, verdict="converged", fits={"nuts": result.fits["nuts"]})
    assert plain_lines(alone)[0].standing == "unchecked"


def test_format_1_shows_its_checks_neutrally_and_owns_up_to_its_records():
    old = bayes_epi.load(Path(__file__).parents[1] / "saved" / "format-1")
    assert [(line.standing, line.word) for line in plain_lines(old)[1:]] == [("unchecked", "")] * 2
    text = words(report_page(old))
    assert all(part in text for part in (old.fit_check, "3, 0, 4", "Records included"))


def test_a_bad_fit_is_as_prominent_as_the_verdict_in_an_index(result):
    page = index_page({"supper": result})
    assert in_order(page, "<strong>Agree", "<strong>Concern about the fit", "<article>", MISFIT)
    assert "Concern about the prior" not in page
    assert re.search(r"supper +confirmed +CONCERN +passed", overview({"supper": result}))


def test_records_are_announced_when_they_are_included(result):
    text = words(report_page(result))
    assert "46 yes, 29 no" in text and "--include-data" in text and "holds records" not in text
    about = replace(result.description, first_rows={"ill": ["yes"]})
    included = replace(result, description=about)
    for text in (str(included), report_page(included), notebook_view(included)):
        assert "holds records" in text and "--include-data" not in text


def test_methods_are_prose_that_blames_only_the_sampler_at_fault(result):
    other = result.fits["metropolis"]
    fits = result.fits | {
        "grid": replace(other, name="grid", verdict="disagree"),
        "gibbs": replace(other, name="gibbs", verdict="inconclusive"),
    }
    text = replace(result, verdict="disagree", fits=fits).methods()
    assert text.startswith(
        "We fitted a Bayesian logistic regression of ill on vanilla to 75 of 80 people "
        "(46 events). Priors were scaled to the data. We sampled"
    )
    assert in_order(
        text,
        "by random-walk Metropolis; the posterior means agreed",
        "by grid sampling disagreed",
        "by Gibbs sampling was inconclusive",
        MISFIT,
        "does not drive",
        "Five people were left out.",
    )
    assert "~" not in text and "Add vanilla:age" not in text


def test_rates_and_shares_read_in_their_units(result):
    rate = effect("rate", 0.00123, 0.001, 0.0015, "estimate", per=100_000)
    share = effect("I²", 0.92, 0.8, 0.98, "estimate", per=100)
    _, first, second = answer_table(replace(result, answers=[rate, share]))
    assert first[:3] == ["rate, per 100,000", "123.0", "100.0 to 150.0"]
    assert second[:3] == ["I²", "92.00%", "80.00% to 98.00%"]


def test_the_headline_parameter_comes_first_after_any_that_is_blamed(result):
    assert telling_parameters(replace(result, leading=[NAMES[3]]), 2) == [NAMES[3], "Intercept"]
    assert telling_parameters(replace(faulted(), leading=["b"]), 2) == ["a", "b"]


def test_a_forest_suits_its_kind_of_effect(result):
    [ratios] = forests(result)
    assert (len(ratios.rows), ratios.no_effect, ratios.of_studies) == (3, 1, False)
    [slopes] = forests(replace(result, forest=[effect("slope", -3, -4, -2, "estimate")]))
    assert (slopes.no_effect, slopes.axis.at(-2), slopes.axis.at(0)) == (0, "50.00%", "96.00%")
    assert "pooled" not in report_page(result)


def test_the_fit_is_plotted_at_the_covariates_values(result):
    position = np.array([1.0, 2.0, 101.0])
    check = replace(result.predictive, position=position, groups=(), reading="A dot is a tenth.")
    figure = predictive_figure(replace(result, predictive=check))
    dots = re.findall(r'<use [^>]* x="([\d.]+)"[^>]*fill: #222222', figure.panels[0].draw())
    first, second, third = map(float, dots)
    assert (third - first) / (second - first) == pytest.approx(100, rel=0.01)
    assert figure.reading.startswith("A dot is a tenth.")


def test_no_two_levels_read_alike(result):
    assert plain(NAMES[2]).split() == NAMES[2].split()
    assert plain("x" * 200 + "a" + "x" * 200) != plain("x" * 200 + "b" + "x" * 200)
    labels = " ".join(" ".join(image.itertext()) for image in images(report_page(result)))
    assert "first" in labels and "second" in labels


def test_links_lead_only_to_what_is_there(result, tmp_path):
    page = (result.save(tmp_path) / "report.html").read_text()
    for link in re.findall(r'<a href="([^"]+)"', page):
        assert f'id="{link[1:]}"' in page if link[0] == "#" else (tmp_path / link).is_file()
    assert 'href="result.json"' in page and "--seed 7" in page
    assert 'href="../index.html"' in documents(result, indexed=True)["report.html"]
    alone = report_page(replace(result, command=""))
    assert not re.search(r'<a href="[^#]', alone) and "bayes_epi.run" in alone


def test_groups_and_their_reading_are_saved(result, tmp_path):
    check = replace(result.predictive, reading="A dot is a group.")
    replace(result, predictive=check).save(tmp_path, report=False)
    loaded = bayes_epi.load(tmp_path).predictive
    assert (loaded.groups, loaded.reading) == (check.groups, check.reading)


@pytest.fixture(scope="module")
def browse():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and "CI" not in os.environ:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def opened(result, viewport, media="screen"):
            tab = browser.new_page(viewport=viewport)
            tab.emulate_media(media=media)
            tab.set_content(report_page(result))
            return tab

        yield opened
        browser.close()


def furthest(tab, selector, edge):
    edges = tab.locator(selector).evaluate_all(
        "(all, edge) => all.map(each => each.getBoundingClientRect()[edge])", edge
    )
    return max(edges)


def test_a_laptops_first_screen_holds_what_matters(browse, result):
    tab = browse(result, LAPTOP)
    assert furthest(tab, ".be-headline, .be-standings, .be-caveat", "bottom") < 500
    tab = browse(faulted(), LAPTOP)
    assert furthest(tab, ".be-cause:first-child, #verdict img", "bottom") < 660  # less toolbars


def test_a_phone_shows_each_estimate_without_scrolling_sideways(browse, result):
    tab = browse(result, PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert furthest(tab, ".be-standings", "bottom") < PHONE["height"]
    estimates = "#answer td:nth-of-type(-n+2), #numbers td:nth-of-type(2), .forest span"
    assert furthest(tab, estimates, "right") <= PHONE["width"] - 16


def test_paper_loses_no_column(browse, result):
    rows = {f"a_rather_long_header_{i}": ["some long category"] * 3 for i in range(14)}
    wide = replace(result, description=replace(result.description, first_rows=rows))
    tab = browse(wide, A4, media="print")
    assert furthest(tab, "th, td", "right") <= A4["width"] + 0.5
