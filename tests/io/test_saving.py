import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import arviz as az
import numpy as np
import pytest
import xarray as xr
from support import example

import bayes_epi
from bayes_epi import Draws, InputError
from bayes_epi.engines import cache

SAVED = Path(__file__).parents[1] / "saved"
OBSERVED = {"format-1": [3, 0, 4], "format-2": [0.25, 0.6]}


@pytest.fixture
def result():
    return example("airline-trend")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_saved_result_loads_whole(result, tmp_path):
    loaded = bayes_epi.load(result.save(tmp_path, report=False))
    np.testing.assert_equal(asdict(loaded), asdict(result))
    tree = az.from_netcdf(tmp_path / "fit-metropolis.nc")
    assert np.array_equal(tree.posterior["beta"], result.fits["metropolis"].draws["beta"])


def test_awkward_draws_load_whole(result, tmp_path):
    names = ("M[0, 0]", "M[0, 1]", "theta[3]", "a/b", "draw", "chain")
    for lengths in [(5, 5), (7, 3)]:
        values = np.arange(60.0).reshape(6, 10)
        values[0, 0] = np.nan
        fit = result.fits["grid"]
        summary = dict.fromkeys(names, fit.parameters["alpha"])
        odd = replace(fit, draws=Draws(names, values, lengths), parameters=summary)
        replace(result, fits={"nuts": odd}).save(tmp_path, report=False)
        loaded = bayes_epi.load(tmp_path).fits["nuts"].draws
        np.testing.assert_equal(asdict(loaded), asdict(odd.draws))


def test_the_json_is_strict(result, tmp_path):
    result.save(tmp_path, report=False)
    record = json.loads((tmp_path / "result.json").read_text(), parse_constant=pytest.fail)
    assert record["fits"]["nuts"]["parameters"]["alpha"]["z_reference"] is None
    assert {"verdict", "resolution", "causes", "seconds"} <= set(record["fits"]["grid"])


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space"), InputError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_failed_save_leaves_the_earlier_result(result, tmp_path, monkeypatch, failure, raised):
    example("gamma-data").save(tmp_path, report=False)
    before, real = contents(tmp_path), xr.DataTree.to_netcdf

    def failing(tree, path, **options):
        real(tree, path, **options)
        if "metropolis" in path.name:
            raise failure

    monkeypatch.setattr(xr.DataTree, "to_netcdf", failing)
    with pytest.raises(raised):
        result.save(tmp_path, report=False)
    assert contents(tmp_path) == before


def test_saving_again_drops_only_our_own_stale_files(result, tmp_path):
    example("new-haven").save(tmp_path, report=False)
    (tmp_path / "notes.txt").write_text("mine")
    result.save(tmp_path, report=False)
    assert "notes.txt" in contents(tmp_path)
    assert "fit-exact.nc" not in contents(tmp_path)


def test_somebody_elses_file_is_never_replaced(result, tmp_path):
    (tmp_path / "result.json").write_text("[1]")
    with pytest.raises(InputError, match="not part of a saved result"):
        result.save(tmp_path, report=False)
    assert contents(tmp_path) == {"result.json": b"[1]"}


def test_damaged_and_future_results_are_refused(result, tmp_path):
    result.save(tmp_path, report=False)
    os.replace(tmp_path / "fit-gibbs.nc", tmp_path / "fit-grid.nc")
    with pytest.raises(InputError, match="does not hold the draws"):
        bayes_epi.load(tmp_path)
    (tmp_path / "result.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer"):
        bayes_epi.load(tmp_path)
    with pytest.raises(InputError, match="not a whole saved result"):
        bayes_epi.load(tmp_path / "nowhere")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYES_EPI_CACHE", str(tmp_path))
    return cache.folder()


def quick(data=(3, 5, 4), **options):
    return bayes_epi.run(
        "poisson-rate", list(data), **{"samplers": "exact", "draws": 300} | options
    )


def test_the_cache_is_used_only_for_the_same_reference(empty_cache):
    first, again = quick(), quick()
    assert (first.reference_cached, again.reference_cached) == (False, True)
    np.testing.assert_equal(again.fits["nuts"].parameters, first.fits["nuts"].parameters)
    changes = [{"data": (3, 5, 5)}, {"prior": "mu=gamma(1, rate=1)"}, {"seed": 1}, {"chains": 2}]
    for change in [*changes, {"draws": 301}, {"cache": False}]:
        assert not quick(**change).reference_cached


def test_any_damage_to_an_entry_is_a_miss(empty_cache):
    draws = Draws(("x",), np.arange(20.0)[None], (10, 10))
    cache.store("entry", draws, {"x": {"mean": 1.0}})
    path = empty_cache / "entry.npz"
    whole = path.read_bytes()
    for place in range(0, len(whole), 3):
        for damaged in (whole[:place], whole[:place] + b"\xff" + whole[place + 1 :]):
            path.write_bytes(damaged)
            found = cache.fetch("entry")
            assert found is None or np.array_equal(found[0].values, draws.values)


def test_the_cache_is_bounded_and_survives_writers_at_once(empty_cache, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 100_000)
    draws = Draws(("x",), np.arange(3000.0)[None], (3000,))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: cache.store(f"entry{i % 10}", draws, {}), range(40)))
    cache.store("last", draws, {})
    assert sum(path.stat().st_size for path in empty_cache.iterdir()) <= 100_000
    assert np.array_equal(cache.fetch("last")[0].values, draws.values)


def test_an_unwritable_cache_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BAYES_EPI_CACHE", str(tmp_path / "file"))
    assert not quick().reference_cached


@pytest.mark.parametrize("folder", sorted(SAVED.iterdir()), ids=lambda folder: folder.name)
def test_results_of_every_format_version_open_whole(folder, tmp_path):
    """Never regenerate these folders: they stand for what users have saved."""
    record = json.loads((folder / "result.json").read_text())
    loaded = bayes_epi.load(folder)
    assert loaded.headline == record["headline"]
    assert loaded.predictive.observed.tolist() == pytest.approx(OBSERVED[folder.name])
    for name, fit in record["fits"].items():
        assert loaded.fits[name].verdict == fit["verdict"]
        assert [c.id for c in loaded.fits[name].causes] == [c["id"] for c in fit["causes"]]
        for parameter, row in fit["parameters"].items():
            assert loaded.fits[name].draws[parameter].mean() == pytest.approx(row["mean"])
    assert "duplicate-chains" in loaded.report(tmp_path / "report.html").read_text()


def test_format_2_keeps_what_it_added():
    loaded = bayes_epi.load(SAVED / "format-2")
    assert loaded.description.own_data and not loaded.description.first_rows
    assert loaded.predictive.groups and loaded.predictive.reading
    assert loaded.prior_standing != "unchecked"
    assert loaded.forest and loaded.leading and loaded.command.startswith("bayes-epi check")
    assert "logistic regression" in loaded.methods()
