"""The HTML report, on results built from NumPy draws."""

import base64
import csv
import io
import os
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from bayes_epi.diagnostics import summarise
from bayes_epi.draws import Draws
from bayes_epi.report.figures import figures_for
from bayes_epi.report.figures.fault import fault_figure
from bayes_epi.report.figures.predictive import predictive_figure
from bayes_epi.report.figures.units import unit_for
from bayes_epi.report.page import documents, index_page, notebook_view, report_page
from bayes_epi.report.spreadsheet import summary_csv
from bayes_epi.result import Answer, Cause, Description, Predictive, Result, worst_verdict
from bayes_epi.verdict.judge import judge
from bayes_epi.verdict.reference import Reference

pytestmark = pytest.mark.filterwarnings("error")

MARKUP = '<script>alert(1)</script><img src="missing.png">'
AWKWARD = ("_$\\frac{$ <b>&", "=温度\x00\x1b")


def normal(seed, names=("a", "b"), lengths=(1_000,) * 4, correlation=0.0):
    values = np.random.default_rng(seed).normal(size=(len(names), sum(lengths)))
    values[1:] = correlation * values[0] + np.sqrt(1 - correlation**2) * values[1:]
    return Draws(tuple(names), values, tuple(lengths))


def changed(draws, change):
    return replace(draws, values=change(draws.values.copy()))


def result_of(ours, theirs=None, **fields):
    reference = Reference("nuts", ours, summarise(ours))
    fits = [judge("draws", theirs, reference, 0.1)] if theirs else []
    result = Result(
        name="example",
        verdict=worst_verdict(fit.verdict for fit in fits),
        reason=fits[0].reason if fits else "Only NUTS ran.",
        reference="nuts",
        fits={fit.name: fit for fit in (reference.as_fit(), *fits)},
        description=Description("An example", ["y ~ Normal(a, 1)"], ["a ~ flat"]),
        settings={"seed": 7, "chains": 4, "draws": None, "tolerance": 0.1},
        versions={"numpy": np.__version__},
    )
    return replace(result, **fields)


def with_fit(result, **fields):
    return replace(result, fits=result.fits | {"draws": replace(result.fits["draws"], **fields)})


def blaming(result, cause, parameters):
    return with_fit(result, causes=[Cause(cause, "The message.", "The fix.", "likely", parameters)])


def images(page):
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    return [ElementTree.fromstring(base64.b64decode(text)) for text in found]


def words(page):
    return re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", page)


@pytest.fixture(scope="module")
def shifted():
    rng = np.random.default_rng(0)
    return result_of(
        normal(1),
        changed(normal(2), lambda values: values + np.array([[0.0], [0.3]])),
        headline="The headline.",
        caveats=["The caveat."],
        answers=[
            Answer("slope", "estimate", -0.94, 0.54, -2.0, -0.94, 0.12, 0.0025),
            Answer("falling", "probability", 1.0, 0.0, 1, 1, 1, 0.0),
            Answer("next", "count", 18.8, 5.4, 9, 19, 30, 0.02),
        ],
        left_out={"exact": "there is no closed form"},
        predictive=Predictive("y", rng.poisson(9, 8), rng.poisson(9, (200, 8)), np.arange(8.0)),
    )


@pytest.fixture(scope="module")
def page(shifted):
    return report_page(shifted)


@pytest.fixture(scope="module")
def awkward():
    rng, long = np.random.default_rng(0), "x" * 300
    result = result_of(
        normal(1, AWKWARD),
        normal(2, AWKWARD, correlation=0.8),
        name=MARKUP,
        reason=MARKUP + long,
        headline=MARKUP,
        caveats=[MARKUP],
        answers=[Answer(MARKUP + long, "estimate", *[np.nan] * 6)],
        left_out={MARKUP: MARKUP},
        description=Description(
            MARKUP + long,
            *([MARKUP], [long], {long: MARKUP}, "\udcff" + MARKUP, 2),
            *({MARKUP: [MARKUP], long: ["1"]}, [MARKUP]),
        ),
        predictive=Predictive(AWKWARD[0], rng.normal(size=40), rng.normal(size=(30, 40))),
    )
    return with_fit(result, causes=[Cause(MARKUP, MARKUP, MARKUP, "possible", [AWKWARD[1]])])


@pytest.fixture(scope="module")
def awkward_page(awkward):
    return report_page(awkward)


def test_the_verdict_comes_first_and_then_the_answer(shifted, page):
    text = words(page.partition("<body>")[2])
    expected = [
        *("An example", "Disagree", "The mean of b is too high", "Where the draws of b go wrong"),
        *("The headline.", "The caveat.", "-2.000 to 0.120", "over 99.9%", "9 to 30"),
        *(
            "does not make a model right",
            "Posterior predictive check",
            "y ~ Normal(a, 1)",
            "Bulk ESS",
            "no closed form",
        ),
        *("Posterior distributions", "Differences from", "Joint posterior", "Traces", "Ranks"),
        *("Autocorrelation", "Seed", "sampled for this run"),
    ]
    places = [text.index(phrase) for phrase in expected]
    assert places == sorted(places)
    assert "Not drawn" not in text
    assert len(page) < 1_000_000


def test_a_page_does_not_depend_on_what_was_drawn_before(shifted, page, awkward_page):
    assert report_page(shifted) == page


def test_users_text_stays_text(awkward, awkward_page):
    for html in (awkward_page, notebook_view(awkward), index_page({MARKUP: awkward})):
        assert "<script" not in html and "<b>" not in html and 'src="missing' not in html
        assert "&lt;script&gt;" in html
        html.encode()
    labels = {text.strip() for image in images(awkward_page) for text in image.itertext()}
    assert {AWKWARD[0], "=温度"} <= labels


def test_the_spreadsheet_holds_text_and_exact_numbers():
    names = ("=1+1", "+a", "-b", "@c", "\t=d", "M[0, 1]")
    result = result_of(changed(normal(1, names), lambda values: values - 5))
    rows = list(csv.DictReader(io.StringIO(summary_csv(result))))
    assert [row["parameter"] for row in rows] == [*(f"'{name}" for name in names[:5]), "M[0, 1]"]
    assert float(rows[0]["mean"]) == result.fits["nuts"].parameters["=1+1"]["mean"]
    assert rows[0]["z_reference"] == ""


def test_a_confirmed_answer_leads_with_its_forest_plot_and_keeps_names_as_text():
    study = Answer("=" + MARKUP, "ratio", 0.5, 0.1, 0.25, 0.5, 2.0, 0.01, 0.1, observed=0.0)
    pooled = replace(study, label="pooled odds ratio", observed=np.nan)
    alone = result_of(normal(1), headline="The headline.", answers=[pooled], forest=[study])
    files = documents(replace(alone, verdict="agree"))
    page = files["report.html"]
    places = [page.index(text) for text in ("The headline.", "Forest plot", "computed correctly")]
    assert places == sorted(places)
    assert "<script" not in page
    assert 'x1="4.00%" x2="96.00%"' in page and 'cx="34.67%"' in page  # a logarithmic axis
    labels = [row["label"] for row in csv.DictReader(io.StringIO(files["answers.csv"]))]
    assert labels == ["pooled odds ratio", "'=" + MARKUP]


def test_a_result_with_only_the_reference():
    files = documents(result_of(normal(1, ["a"])))
    assert list(files) == ["report.html", "summary.csv", "methods.txt"]
    for reason in ("Only the reference ran", "needs two parameters", "No data were simulated"):
        assert reason in files["report.html"]


@pytest.mark.parametrize(
    ("cause", "parameters", "title"),
    [
        ("stale-conditionals", ["a", "b"], "a and b together"),
        ("stale-conditionals", [], "b and a together"),
        ("burn-in-kept", ["a"], "The first draws of a"),
        ("stuck", ["a"], "The first draws of a"),
        ("duplicate-chains", ["a"], "The first draws of a"),
        ("stored-proposals", [], "The first draws of b"),
        ("missing-jacobian", ["a"], "Where the draws of a go wrong"),
        ("a-new-cause", ["unknown"], "Where the draws of b go wrong"),
    ],
)
def test_the_fault_plot_follows_the_cause(shifted, cause, parameters, title):
    figure = fault_figure(blaming(shifted, cause, parameters))
    assert figure.title == title
    assert [panel.draw()[:5] for panel in figure.panels] == ["<?xml"] * 2


def test_without_a_cause_the_fault_plot_follows_the_clearest_difference():
    stale = with_fit(result_of(normal(1, correlation=0.8), normal(2)), causes=[])
    assert fault_figure(stale).title == "a and b together"
    assert fault_figure(result_of(normal(1), normal(2))) is None


def spoiled(values):
    values[0, ::7], values[0, 3::7], values[0, 0] = np.nan, np.inf, -np.inf
    return values


def one(seed, lengths=(500,) * 4, change=lambda values: values):
    return changed(normal(seed, ["a"], lengths), change)


def both(change, names=("a", "b")):
    return tuple(changed(normal(seed, names, (500,) * 2), change) for seed in (1, 2))


ODD = {
    "one chain of a subset": lambda: (normal(1), one(2, (2_000,))),
    "64 chains": lambda: (one(1), one(2, (50,) * 64)),
    "unequal chains": lambda: (one(1), one(2, (900, 30, 400))),
    "3 draws": lambda: (normal(1, lengths=(3,) * 4), normal(2, lengths=(3,))),
    "1 draw": lambda: (one(1, (1,)), one(2, (1,))),
    "some not finite": lambda: (normal(1), changed(normal(2), spoiled)),
    "none finite": lambda: (one(1), one(2, change=lambda values: values * np.nan)),
    "stuck": lambda: (one(1), one(2, change=np.zeros_like)),
    "constant": lambda: both(np.ones_like),
    "discrete": lambda: both(lambda values: (values > 0.5).astype(float)),
    "tiny and huge": lambda: both(lambda v: v * [[1e-12], [1.0]] + [[0.0], [1e12]]),
    "heavy tails": lambda: both(lambda values: 1 / values**3),
    "on a line": lambda: both(lambda values: values[[0, 0]], ("theta[0]", "M[0, 1]")),
}


@pytest.mark.parametrize("case", ODD)
def test_odd_draws_give_a_clean_page(case):
    result = result_of(*ODD[case]())
    page = report_page(result)
    assert images(page)
    assert not re.search(r"\b(nan|inf|None)\b", words(page.partition('id="answer"')[2]))
    for name, figure in figures_for(result).items():
        assert figure.panels or figure.skipped, name


@pytest.mark.parametrize(
    ("observed", "position"),
    [
        ([3.0], None),
        ([3.0], [1.0]),
        ([0, 1, 1, 0], None),
        ([1.0, np.nan, 2.0], [5.0, 1.0, 1.0]),
        (np.arange(5_000.0), np.arange(5_000.0)),
    ],
)
def test_odd_predictive_checks_are_drawn(shifted, observed, position):
    replicated = np.random.default_rng(0).integers(2, size=(50, len(observed)))
    position = None if position is None else np.array(position)
    check = Predictive("y", np.array(observed), replicated, position)
    [panel] = predictive_figure(replace(shifted, predictive=check)).panels
    assert len(panel.draw()) < 200_000


@pytest.mark.parametrize("span", [(1e-12, 3e-12), (1e12, 1e12 + 5), (-1e308, 1e308), (0, 0)])
def test_any_range_gets_short_tick_labels(span):
    low, high = unit_for("a", [span]).limits
    assert high - low > 1e-3 and max(abs(low), abs(high)) < 2e4


def test_many_parameters_are_folded_away(shifted):
    names = [f"theta[{i}]" for i in range(500)]
    fits = {
        key: replace(
            fit,
            draws=normal(1, names, (100,) * 2),
            parameters=dict.fromkeys(names, fit.parameters["a"]),
            differences=[],
            causes=[],
        )
        for key, fit in shifted.fits.items()
    }
    result = replace(shifted, fits=fits)
    page = report_page(result)
    assert "The plots show 4 of the 500 parameters" in page
    assert "theta[499]" in page.partition("<details>")[2]
    assert "theta[499]" not in notebook_view(result)
    assert len(page) < 1_000_000


def test_ten_million_draws_make_no_more_work(shifted):
    long = normal(2, ["b"], (2_500_000,) * 4)
    result = with_fit(shifted, draws=long, parameters={"b": shifted.fits["draws"].parameters["b"]})

    panels = [panel for figure in figures_for(result).values() for panel in figure.panels]
    assert max(len(pickle.dumps(panel.draw)) for panel in panels) < 700_000
    assert len(report_page(result)) < 1_000_000


def test_the_index_gives_the_worst_verdict_first(shifted):
    page = index_page({"good one": replace(shifted, verdict="agree"), "bad": shifted})
    assert page.index("<strong>Disagree") < page.index('href="good%20one/report.html"')


def test_the_notebook_view_keeps_its_styles_to_itself(shifted):
    view = notebook_view(shifted)
    css = re.sub(r"/\*.*?\*/", "", re.search(r"(?s)<style>(.*)</style>", view)[1])
    selectors = [part for rule in re.findall(r"([^{}]+)\{", css) for part in rule.split(",")]
    assert all(selector.strip().startswith(".bayes-epi") for selector in selectors)
    assert "The headline." in view and "The caveat." in view and "<img" not in view


UNDISTURBED = """
import pickle, sys
from bayes_epi.report.page import notebook_view, report_page
result = pickle.load(sys.stdin.buffer)
notebook_view(result)
assert "matplotlib" not in sys.modules
import matplotlib, matplotlib.pyplot as plt
matplotlib.rcParams.update({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"})
before = matplotlib.rcParams.copy()
page = report_page(result)
assert matplotlib.get_backend(auto_select=False) is None and not plt.get_fignums()
assert all(matplotlib.rcParams[key] == before[key] for key in before if key != "backend")
assert not {"pymc", "nutpie", "numba"} & set(sys.modules)
sys.stdout.buffer.write(page.encode())
"""


def test_the_users_matplotlib_neither_changes_nor_matters(awkward, awkward_page):
    environment = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "MPLBACKEND")}
    done = subprocess.run(
        [sys.executable, "-c", UNDISTURBED],
        input=pickle.dumps(awkward),
        capture_output=True,
        env=environment,
    )
    assert done.stderr.decode() == ""
    assert done.stdout.decode() == awkward_page


def test_the_pages_work_offline_on_a_phone(tmp_path, page, awkward, awkward_page):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and "CI" not in os.environ:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    pages = {"plain": page, "awkward": awkward_page, "index": index_page({"a": awkward})}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(viewport={"width": 390, "height": 800})
        requests, trouble = [], []
        tab.on("request", lambda request: requests.append(request.url))
        for event in ("requestfailed", "pageerror", "console"):
            tab.on(event, lambda what: trouble.append(what))
        for name, html in pages.items():
            path = tmp_path / f"{name}.html"
            path.write_text(html, encoding="utf-8")
            requests.clear()
            tab.goto(path.as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
            assert tab.evaluate("document.documentElement.scrollWidth") <= 390, name
            shown = tab.evaluate(
                "Promise.all([...document.images].map("
                "image => image.decode().then(() => [image.alt, image.width])))"
            )
            assert len(shown) == len(images(html))
            assert all(alt and width >= 320 for alt, width in shown)
        browser.close()
    assert trouble == []
