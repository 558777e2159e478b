"""What becomes of a user's records: frequencies, missing values, and what is saved."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayes_epi
from bayes_epi import define
from bayes_epi.posterior.compiled import CompiledModel
from bayes_epi.report.spreadsheet import answers_csv
from bayes_epi.samplers import exact
from bayes_epi.verdict.judge import judge

RNG = np.random.default_rng(0)
CELLS = pd.DataFrame(
    {
        "y": [3, 5, 8, 4, 12, 7, 15, 9, 6, 20, 11, 14.0],
        "time": np.arange(12.0),
        "ill": [0, 1, 1] * 4,
        "times": RNG.integers(1, 9, 12),
    }
)
MODELS = [
    ("normal", ["y"], {}),
    ("gamma", ["y"], {}),
    ("mixture", ["y"], {}),
    ("poisson-rate", ["y"], {}),
    ("poisson-trend", ["y", "time"], {}),
    ("regression", ["y", "time"], {"formula": "y ~ time", "family": "normal"}),
    ("regression", ["y", "time"], {"formula": "y ~ time", "family": "negative-binomial"}),
    ("regression", ["ill", "time"], {"formula": "ill ~ time", "family": "binomial"}),
]


@pytest.mark.parametrize(("model", "columns", "options"), MODELS)
def test_frequencies_give_the_posterior_of_the_repeated_rows(model, columns, options):
    weighted = define(model, CELLS[[*columns, "times"]], columns={"frequency": "times"}, **options)
    repeated = define(
        model, CELLS[columns].loc[CELLS.index.repeat(CELLS.times)].reset_index(drop=True), **options
    )
    assert len(weighted.table) == len(CELLS)
    for graph in (weighted.pymc_model(), weighted.reference_model()):
        compiled = CompiledModel(graph, weighted.variables)
        positions = compiled.start[:, None] + RNG.normal(0, 0.05, (compiled.start.size, 4))
        draws = bayes_epi.Draws(compiled.names, compiled.expand(positions), (4,))
        assert np.ptp(weighted.log_density(draws) - repeated.log_density(draws)) < 1e-6
        if model != "mixture":  # whose graph has its prior on the variances
            assert (
                np.ptp(compiled.log_terms(positions).sum(axis=0) - repeated.log_density(draws))
                < 1e-6
            )


def test_a_billion_people_are_four_rows():
    cells = {"ill": [1, 0, 1, 0], "g": list("aabb"), "people": np.array([1, 3, 2, 2]) * 10**8}
    result = bayes_epi.run(
        "regression", cells, formula="ill ~ g", family="binomial", columns={"frequency": "people"}
    )
    assert result.verdict == "agree"
    assert result.answers[0].q50 == pytest.approx(3, rel=1e-3)
    assert "800,000,000 individuals (300,000,000 events)" in result.methods()
    assert answers_csv(result).count(result.answers[0].label) == 1


def people(rows=40):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {"y": rng.normal(120, 15, rows).round(5), "x": rng.normal(50, 9, rows).round(5)}
    )


def saved_numbers_and_text(folder):
    numbers, text = [], ""
    for path in folder.iterdir():
        if path.suffix == ".nc":
            with xr.open_datatree(path, engine="h5netcdf") as tree:
                numbers += [
                    a.to_numpy().ravel() for node in tree.subtree for a in node.variables.values()
                ]
        else:
            text += path.read_text()
    return np.concatenate([n for n in numbers if n.dtype == float]), text


@pytest.mark.parametrize(
    ("model", "options"), [("normal", {}), ("regression", {"formula": "y ~ x", "family": "normal"})]
)
@pytest.mark.parametrize("include_data", [False, True])
def test_records_are_saved_only_on_request(tmp_path, model, options, include_data):
    data = people()
    bayes_epi.run(model, data, draws=1_000, include_data=include_data, **options).save(tmp_path)
    numbers, text = saved_numbers_and_text(tmp_path)
    assert np.isin(data.y, numbers).any() == include_data
    assert any(repr(value) in text for value in data.y) == include_data
    if not include_data:
        assert not np.isin(data.x, numbers).any()
        assert not any(repr(value) in text for value in data.x)


def test_dropped_rows_are_counted_in_the_headline_and_the_methods():
    data = people()
    data.loc[:2, "x"] = np.nan
    result = bayes_epi.run(
        "regression", data, formula="y ~ x", family="normal", missing="drop", draws=1_000
    )
    assert "37 of 40" in result.headline
    assert "linear regression of y on x to 37 of 40 observations" in result.methods()


def test_a_rate_reads_per_so_many():
    result = bayes_epi.run(
        "poisson-rate", {"cases": [12, 9], "person_years": [40_000, 44_000]}, draws=2_000
    )
    assert "per 100,000 person_years" in result.headline
    assert result.headline.startswith("The rate of cases is 25")
    assert result.answer("rate").q50 == pytest.approx(21 / 84_000, rel=0.05)


def test_a_quick_run_that_settles_nothing_is_followed_by_a_full_one(monkeypatch):
    monkeypatch.setattr("bayes_epi.workflows.run.WORTH_HURRYING", 0)
    judged = []

    def judge_strictly_at_first(name, draws, reference, tolerance, *rest):
        judged.append(draws.size)
        return judge(name, draws, reference, 1e-3 if len(judged) == 1 else tolerance, *rest)

    monkeypatch.setattr("bayes_epi.workflows.checker.judge", judge_strictly_at_first)
    values = np.random.default_rng(1).gamma(2.0, 3.0, 40)
    assert bayes_epi.run("gamma", values, samplers="metropolis").verdict == "agree"
    assert len(judged) == 2


def test_a_fault_in_a_quick_run_gets_no_second_chance(monkeypatch):
    monkeypatch.setattr("bayes_epi.workflows.run.WORTH_HURRYING", 0)
    calls, sample = [], exact.sample

    def shifted(*arguments, **options):
        calls.append(draws := sample(*arguments, **options))
        return replace(draws, values=draws.values + 0.2)

    monkeypatch.setattr(exact, "sample", shifted)
    counts = np.random.default_rng(1).poisson(24, 26)  # an example would have no quick run
    assert bayes_epi.run("poisson-rate", counts, samplers="exact").verdict == "disagree"
    assert len(calls) == 1
