"""The worked examples: their numbers, the lessons that they draw, and their pages."""

import contextlib
import io
import math
import os
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from scipy import stats
from support import MCSES, needs_jags

from analyses.__main__ import HERE, TOPICS, main, run_script
from analyses.toolkit import quadrature

# Worked out apart from the scripts. Each is text, so that its last digit gives its precision.
KNOWN = {
    "monte_carlo": {"P(8 or more heads), 100 draws": "0.0546875", "pi, 100 draws": "3.14159"},
    "new_haven": {
        "non-informative: mu, mean": "51.16000",
        "non-informative: mu, sd": "0.16623",
        "non-informative: sigma2, mean": "1.65796",
        "non-informative: sigma2, sd": "0.31616",
        "semi-conjugate: mu, mean": "51.15968",
        "semi-conjugate: mu, sd": "0.16620",
        "semi-conjugate: sigma2, mean": "1.65773",
        "semi-conjugate: sigma2, sd": "0.31606",
    },
    "airline_trend": {
        "alpha, mean": "28.2321",
        "alpha, sd": "3.0249",
        "beta, mean": "-0.94047",
        "beta, sd": "0.53993",
        "P(beta < 0)": "0.9587",
        "rate in 1986, mean": "18.827",
        "rate in 1986, sd": "3.191",
        "share cut off": "0.002",
    },
    "seven_districts": {f"share of days in district {k}": f"{k / 28:.6f}" for k in range(1, 8)},
    "airline_fatalities": {
        "nuts: mu, mean": "24.37562",
        "nuts: mu, sd": "0.96807",
        "nuts: mu, 2.5% point": "22.5149",
        "nuts: mu, 97.5% point": "26.3092",
    },
    "gamma_data": {
        "as a rate: shape, mean": "0.73968",
        "as a rate: shape, sd": "0.16215",
        "as a rate: scale, mean": "3.66456",
        "as a rate: scale, sd": "1.22415",
        "as a rate: shape × scale": "2.580",
        "as a scale: shape, mean": "0.89738",
        "as a scale: shape, sd": "0.15213",
        "as a scale: scale, mean": "1.73310",
        "as a scale: scale, sd": "0.25800",
        "as a scale: shape × scale": "1.536",
    },
    "beetles": {"flat prior: alpha, mean": "-61.3", "flat prior: beta, mean": "34.6"},
    "strongyloides": {"prevalence, mean": "0.759", "stool sensitivity, mean": "0.310"},
}


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """One run of `python -m analyses`: its lessons, what it printed, and where it wrote."""
    folder, printed = tmp_path_factory.mktemp("analyses"), io.StringIO()
    with contextlib.chdir(folder), contextlib.redirect_stdout(printed), matplotlib.rc_context():
        lessons = main()
    return lessons, printed.getvalue(), folder / "results" / "analyses"


@pytest.fixture
def lessons(everything):
    return everything[0]


def table(lesson, title):
    [found] = [rows for name, rows in lesson.tables.items() if name.startswith(title)]
    return found


def clearly_above(high, low):
    return high.value - low.value > MCSES * math.hypot(high.mcse, low.mcse)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.addresses, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.addresses += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_every_script_that_makes_a_lesson_is_a_topic():
    scripts = [path for path in HERE.glob("*.py") if "= Lesson(" in path.read_text("utf-8")]
    assert sorted(path.stem for path in scripts) == sorted(TOPICS)


@pytest.mark.parametrize("topic", TOPICS)
def test_answers_match_the_known_values(lessons, topic):
    assert lessons[topic].rows
    for label, row in lessons[topic].rows.items():
        if row.mcse:
            assert abs(row.gap) < MCSES, (label, row)
        else:  # no sampling: two numerical methods, which must agree to three digits
            assert row.value == pytest.approx(row.known, rel=1e-3), label
    for result in lessons[topic].results.values():
        assert result.verdict in ("agree", "converged"), result.reason


@pytest.mark.parametrize("topic", KNOWN)
def test_the_known_values_are_right(lessons, topic):
    for label, text in KNOWN[topic].items():
        last_digit = 10.0 ** -len(text.partition(".")[2])
        assert lessons[topic].rows[label].known == pytest.approx(float(text), abs=last_digit), label


def test_quadrature_recovers_skewed_distributions():
    first, second = stats.loggamma(30), stats.skewnorm(1)

    def log_density(x, y):
        return first.logpdf(x) + second.logpdf(y - 3 * x)

    axes = quadrature.midpoints(2, 5), quadrature.midpoints(4, 18)
    known = 3 * first.mean() + second.mean(), np.hypot(3 * first.std(), second.std())
    for points, weights in (
        quadrature.on_grid(log_density, *axes),
        quadrature.around_mode(log_density, np.array([3.4, 10.7])),
    ):
        assert quadrature.mean_and_sd(points[1], weights) == pytest.approx(known, rel=1e-4)


def test_a_hundred_times_the_draws_gives_a_tenth_of_the_error(lessons):
    rows = lessons["monte_carlo"].rows
    for name in ("pi", "P(8 or more heads)"):
        ratio = rows[f"{name}, 10,000 draws"].mcse / rows[f"{name}, 1,000,000 draws"].mcse
        assert ratio == pytest.approx(10, rel=0.1)


def test_mu_has_heavier_tails_than_a_normal(lessons):
    for years in (6, 60):
        row = lessons["new_haven"].rows[f"{years} years: P(mu beyond 2 SE)"]
        assert row.value - 2 * stats.norm.sf(2) > MCSES * row.mcse


def test_the_trend_predicts_9_to_30_and_limits_shrink_the_sd(lessons):
    lesson = lessons["airline_trend"]
    ends = [(end["ours"], end["known"]) for end in table(lesson, "95% prediction").values()]
    assert ends == [("9", "9"), ("30", "30")]
    trimmed, whole = lesson.rows["alpha within the limits, sd"], lesson.rows["alpha, sd"]
    assert 1 - trimmed.known / whole.known == pytest.approx(0.009, abs=0.0005)
    assert whole.known - trimmed.value > MCSES * trimmed.mcse


def test_the_walk_forgets_its_start(lessons):
    days = table(lessons["seven_districts"], "The exact distribution").values()
    misplaced = [day["probability misplaced"] for day in days]
    assert misplaced == sorted(misplaced, reverse=True)
    assert misplaced[0] == pytest.approx(24 / 28)
    assert misplaced[-1] < 1e-4


def test_narrow_and_wide_steps_both_waste_draws(lessons):
    steps = table(lessons["tuning"], "What each step")
    assert steps["too wide"]["acceptance"] < 0.2 < 0.6 < steps["too narrow"]["acceptance"]
    for good in ("right", "self-tuned"):
        assert 0.2 < steps[good]["acceptance"] < 0.6
        assert steps[good]["ESS"] > 5 * max(steps["too narrow"]["ESS"], steps["too wide"]["ESS"])


def test_burn_in_is_needed_and_thinning_adds_nothing(lessons):
    early, kept, thinned = table(lessons["bivariate_gibbs"], "Burn-in").values()
    assert kept["R-hat"] < 1.01 < 1.1 < early["R-hat"]
    assert thinned["ESS"] < kept["ESS"]
    assert thinned["ESS"] / int(thinned["draws"]) > 5 * kept["ESS"] / int(kept["draws"])


def test_sorting_cures_label_switching(lessons):
    means = table(lessons["old_faithful"], "Label switching")
    assert means["sorted"]["R-hat"] < 1.01 < 1.5 < means["as drawn"]["R-hat"]
    assert 60 < means["as drawn"]["mean"] < 75  # in neither group


def test_centring_raises_the_ess(lessons):
    raw, shifted, centred = table(lessons["centring"], "The slope").values()
    assert centred["ESS"] > 3 * shifted["ESS"] > 100 * raw["ESS"]
    assert raw["R-hat"] > 1.1
    assert "centred: slope, mean" in lessons["centring"].rows
    assert "calendar year: slope, mean" not in lessons["centring"].rows


def test_rank_r_hat_flags_what_the_classic_one_misses(lessons):
    runs = table(lessons["convergence"], "Classic and rank")
    assert [name for name, run in runs.items() if run["passes"] == "yes"] == ["converged"]
    assert [name for name, run in runs.items() if run["classic"] > 1.1] == ["not yet met"]


def test_mcse_is_honest_and_meets_the_rule_in_time(lessons):
    lengths = table(lessons["convergence"], "MCSE against").values()
    assert [length["rule met"] for length in lengths] == ["neither", "5%", "5%", "1%"]
    intervals = table(lessons["convergence"], "400 intervals").values()
    honest, naive = (each["share that hold the truth"] for each in intervals)
    margin = MCSES * math.sqrt(0.95 * 0.05 / 400)
    assert abs(honest - 0.95) < margin < 0.95 - naive


def test_the_class_is_sorted_by_what_each_author_did(lessons):
    rows = table(lessons["a_class"], "The class").values()
    outcomes = {row["what they did"]: row["outcome"] for row in rows}
    assert outcomes == {
        "right, and long": "agree",
        "right, but short": "no fault found",
        "right, with tiny steps": "undecided",
        "no Jacobian": "disagree",
        "one seed for all chains": "disagree",
        "a script that crashes": "not read",
    }


def test_the_scale_reading_misses_the_data(lessons):
    rate, scale = table(lessons["gamma_data"], "Against the data").values()
    assert scale["P(fitted mean > data's)"] < 0.01
    assert 0.25 < rate["P(fitted mean > data's)"] < 0.75


def test_age_explains_part_of_the_crude_ratio(lessons):
    posterior, best, crude = table(lessons["british_doctors"], "Smokers").values()
    assert (best["log ratio"], best["sd or SE"]) == pytest.approx((0.3545, 0.1074), abs=1e-4)
    assert 1 < posterior["ratio"] < crude["ratio"]


def test_the_bugs_prior_shrinks_the_beetles_slope(lessons):
    rows = lessons["beetles"].rows
    assert clearly_above(rows["flat prior: beta, mean"], rows["BUGS prior: beta, mean"])


def test_bcg_protects_on_average_but_not_in_every_trial(lessons):
    ratios = table(lessons["bcg_trials"], "Odds ratios")
    assert ratios["pooled"]["97.5%"] < 1 < ratios["a new trial"]["97.5%"]


@needs_jags
def test_jags_tosses_the_coins_and_runs_three_chains(lessons):
    assert "P(8 or more heads), JAGS" in lessons["monte_carlo"].rows
    lesson = lessons["airline_fatalities"]
    assert {"jags: mu, mean", "jags: mean deviance"} <= lesson.rows.keys()
    nodes = table(lesson, "3 chains of JAGS")
    assert [node["rank R-hat"] < 1.01 for node in nodes.values()] == [True, True]
    effective = table(lesson, "Deviance")["jags"]["pD"]
    assert abs(effective - 1) < MCSES * lesson.rows["jags: mean deviance"].mcse


def test_a_script_runs_on_its_own_and_without_jags(tmp_path):
    done = subprocess.run(
        [sys.executable, HERE / "monte_carlo.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "JAGS is not installed" in done.stdout
    folder = tmp_path / "results" / "analyses" / "monte_carlo"
    assert [(folder / to).is_file() for to in Page(folder / "index.html").addresses] == [True] * 2


def test_the_fatalities_keep_the_other_engines_without_jags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shutil.which", lambda name, *_, **__: None)
    with matplotlib.rc_context():
        lesson = run_script("airline_fatalities")
    assert "JAGS is not installed" in lesson.notes[0]
    engines = {label.partition(":")[0] for label in lesson.rows}
    assert engines == {"nuts", "exact", "grid", "metropolis", "independence", "gibbs"}


def test_the_index_links_to_every_page_and_every_link_resolves(everything):
    lessons, _, folder = everything
    assert Page(folder / "index.html").addresses == [f"{topic}/index.html" for topic in TOPICS]
    for topic, lesson in lessons.items():
        addresses = Page(folder / topic / "index.html").addresses
        assert all((folder / topic / address).is_file() for address in addresses), topic
        written = {path.name for path in (folder / topic).iterdir()} - {"index.html"}
        assert set(addresses) == written | {"../index.html"}
        assert len(written) == len(lesson.figures) + len(lesson.results)


@pytest.mark.parametrize("topic", TOPICS)
def test_pages_and_printouts_are_complete(everything, topic):
    lessons, printed, folder = everything
    lesson, page = lessons[topic], Page(folder / topic / "index.html")
    captions = [caption for _, caption in lesson.figures]
    assert captions and lesson.paragraphs
    assert all(text in page.text for text in (*lesson.paragraphs, *captions, *lesson.rows))
    assert all(label in printed for label in lesson.rows)
    for figure, _ in lesson.figures:
        assert figure.get_supxlabel() or any(ax.get_xlabel() for ax in figure.axes)


def test_text_is_escaped(everything):
    page = Path(everything[2], "airline_trend", "index.html").read_text("utf-8")
    assert "P(beta &lt; 0)" in page
    assert "P(beta < 0)" not in page
