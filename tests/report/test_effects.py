"""The effects of groups and areas: on the page, in the terminal, in CSV, and saved."""

import csv
import io
import json
import math
import re
from argparse import Namespace
from dataclasses import replace

import numpy as np
import pytest
from test_report import MARKUP, normal, result_of

from bayes_epi.cli import delivery
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.results import load
from bayes_epi.report import figures
from bayes_epi.report.effects import ranking
from bayes_epi.report.maps import BLUE_TO_RED, GREEN_TO_PURPLE, NO_VALUE, atlas
from bayes_epi.report.page import documents, notebook_view
from bayes_epi.report.tables import parameter_table
from bayes_epi.result import Effects

AWKWARD = ["a, b", "c/d", "e[1]", "温度", "$x$", "=1+1", " 7", "1", "0", MARKUP]


def groups(count, **fields):
    middle = np.exp(np.linspace(-1, 1, count))
    effects = Effects(
        term="herd",
        quantity="odds ratio against the average herd",
        is_ratio=True,
        levels=[f"H{at}" for at in range(count)],
        q025=(middle / 2).tolist(),
        q50=middle.tolist(),
        q975=(middle * 2).tolist(),
        above=np.linspace(0, 1, count).tolist(),
    )
    return replace(effects, **fields)


def areas(**fields):
    squares = [[[[x, 0], [x + 1, 0], [x + 1, 1], [x, 1]]] for x in range(3)]
    own = {"term": "area", "is_spatial": True, "raw": [0.0, math.nan, 9.0], "outlines": squares}
    return groups(3, **own | fields)


@pytest.fixture(scope="module")
def plain():
    return result_of(normal(1))


@pytest.fixture(scope="module")
def files_of(plain):
    """The other figures are slow, and the same for every result here."""
    drawn = {name: replace(each, panels=[]) for name, each in figures.figures_for(plain).items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "figures_for", lambda result: drawn)
        yield lambda *effects: documents(replace(plain, effects=list(effects)))


def plotted(page):
    return re.findall(r"<span>(H\d+)</span>", page)


def test_a_result_without_effects_shows_none(files_of, plain):
    assert list(files_of()) == ["report.html", "summary.csv", "methods.txt"]
    assert "#effects" not in files_of()["report.html"]
    assert plain.effects_table().empty


def test_a_few_groups_are_all_named_from_highest_to_lowest(files_of):
    page = files_of(groups(15))["report.html"]
    assert plotted(page) == [f"H{at}" for at in range(14, -1, -1)]
    assert "2.72 (1.36 to 5.44)" in page
    assert '<a href="effects.csv">' in page


def test_thousands_of_groups_are_cut_on_the_page_and_whole_in_the_csv(files_of, plain):
    files = files_of(groups(5_000))
    assert plotted(files["report.html"])[::19] == ["H4999", "H0"]
    assert "250 highest and 250 lowest of the 5,000" in files["report.html"]
    assert len(files["report.html"]) < 200_000
    assert files["effects.csv"].count("\n") == 5_001
    result = replace(plain, effects=[groups(5_000)])
    assert len(notebook_view(result)) < 10_000
    assert "over 95% in 250 of the 5,000 groups, and under 5% in 250" in repr(result)
    assert re.search(r"Highest: H4999 \(2.72; .*Lowest: H0 \(0.37; ", repr(result), re.DOTALL)


def test_areas_and_groups_have_a_file_each(files_of, plain):
    slopes = groups(2, term="herd:time", is_ratio=False)
    files = files_of(groups(2), slopes, areas())
    rows = list(csv.DictReader(io.StringIO(files["areas.csv"])))
    figures = [(row["level"], row["raw"], row["smoothed"], row["above_one"]) for row in rows]
    assert figures[1] == ("H1", "", "1.0", "0.5")
    rows = list(csv.DictReader(io.StringIO(files["effects.csv"])))
    assert (rows[3]["term"], rows[3]["above_one"], rows[3]["above_zero"]) == (
        slopes.term,
        "",
        "1.0",
    )
    table = replace(plain, effects=[areas()]).effects_table()
    assert table.set_index("level").loc["H2", "raw"] == 9


def test_labels_stay_text(files_of, plain):
    effects = areas(levels=[MARKUP, "=1+1", "\x1b[2J"], term=MARKUP, quantity=MARKUP)
    files, result = files_of(effects), replace(plain, effects=[effects])
    assert "<script" not in files["report.html"] + notebook_view(result)
    assert ",'=1+1," in files["areas.csv"]
    assert "\x1b" not in repr(result)


def test_the_raw_and_smoothed_maps_share_a_scale_centred_on_one(files_of):
    raw, smoothed, chance = atlas(ranking(areas())).maps
    assert raw.scale is smoothed.scale
    np.testing.assert_allclose(np.multiply(raw.scale.breaks, raw.scale.breaks[::-1]), 1)
    assert raw.colours == [BLUE_TO_RED[0], NO_VALUE, BLUE_TO_RED[-1]]
    assert smoothed.colours == list(BLUE_TO_RED[::3])
    assert chance.colours == list(GREEN_TO_PURPLE[::2])
    assert files_of(areas())["report.html"].count("<use ") == 9
    assert "<use " not in files_of(areas(outlines=[]))["report.html"]


def test_north_is_up_and_differences_are_centred_on_zero():
    drawn = atlas(ranking(areas(is_ratio=False, raw=[], q50=[-3.2, 0.0, 3.2])))
    assert (drawn.view_box, drawn.paths[1]) == ("0 -1 3 1", "M1 0l1 0 0-1-1 0z")
    assert [each.title for each in drawn.maps] == ["Smoothed difference", "P(difference > 0)"]
    assert drawn.maps[0].colours == list(BLUE_TO_RED[::3])


def test_figures_that_are_not_finite_do_not_stop_the_report(files_of):
    broken = [math.nan] * 3
    assert "nan%" not in files_of(areas(q025=broken, q50=broken, above=broken))["report.html"]


def test_effects_come_back_as_they_were_saved(plain, tmp_path):
    result = replace(plain, effects=[groups(3), areas()])
    result.save(tmp_path, report=False)
    assert repr(load(tmp_path).effects) == repr(result.effects)
    saved = json.loads((tmp_path / "result.json").read_text())["effects"][1]
    assert (saved["raw"][1], saved["outlines"][0]) == (None, ["0,0 1,0 1,1 0,1"])


@pytest.mark.parametrize(
    ("file", "given"),
    [("effects.csv", {"formula": "y ~ (1 | g)"}), ("areas.csv", {"neighbours": "n"})],
)
def test_a_file_of_the_users_is_in_the_way_only_if_it_would_be_replaced(tmp_path, file, given):
    (tmp_path / file).write_text("mine")
    delivery.require_writable(tmp_path, [], Namespace(no_report=False, formula="y ~ x"))
    with pytest.raises(InputError, match=file):
        delivery.require_writable(tmp_path, [], Namespace(no_report=False, **given))


@pytest.mark.parametrize("lengths", [(50, 50), (50, 41)])
def test_a_labelled_set_is_saved_as_one_variable(tmp_path, lengths):
    names = ["a/b", *(f"{term}[{label}]" for label in AWKWARD for term in ("a/b", "draw")), "z"]
    draws = normal(1, names, lengths)
    posterior = draws.to_datatree()["posterior"]
    assert len(posterior.data_vars) == 4
    assert list(posterior["draw′_label"].to_numpy()) == AWKWARD
    result_of(draws).save(tmp_path, report=False)
    loaded = load(tmp_path).fits["nuts"].draws
    assert loaded.names == draws.names
    np.testing.assert_array_equal(loaded.values, draws.values)


@pytest.mark.parametrize(
    "pattern", ["C(age)[T.{}]", "C(age)[{}]", "age[T.{}]", "M[{}, 0]", "v[{}]"]
)
def test_regression_terms_and_arrays_are_not_sets(pattern):
    draws = normal(1, [pattern.format(at) for at in range(12)], (5,))
    assert list(draws.to_datatree()["posterior"].data_vars) == list(draws.arrays())


def test_a_set_that_was_saved_as_many_variables_still_loads(tmp_path, monkeypatch):
    draws = normal(1, [f"herd[{at}]" for at in range(1, 13)], (50, 50))
    with monkeypatch.context() as patch:
        patch.setattr("bayes_epi.draws.FEWEST_IN_A_SET", math.inf)
        result_of(draws).save(tmp_path, report=False)
    np.testing.assert_array_equal(load(tmp_path).fits["nuts"].draws.values, draws.values)
    assert Draws.from_datatree(draws.to_datatree()).names == draws.names


def test_many_groups_do_not_fill_the_table_of_parameters(plain):
    fit, effects = plain.fits["nuts"], groups(300)
    rows = {f"herd[{level}]": fit.parameters["a"] for level in effects.levels}
    result = replace(plain, fits={"nuts": replace(fit, parameters=fit.parameters | rows)})
    assert parameter_table(result).folded
    assert not parameter_table(replace(result, effects=[effects])).folded
