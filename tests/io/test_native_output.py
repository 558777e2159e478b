"""What other samplers really write.

emcee and dynesty run here. In native/, write.R made the R files with R 4.2.2, mcmc 0.9.7 and
MCMCpack 1.6.3, and write.sh made the Stan files from model.stan with CmdStan 2.39.0.
Each parameter has its own mean, which shows where it ended up.
"""

import gzip
import shutil
from functools import cache
from pathlib import Path

import cmdstanpy
import dynesty
import emcee
import h5py
import numpy as np
import pandas as pd
import pytest

from bayes_epi.errors import InputError
from bayes_epi.io.draws import match, read_draws
from bayes_epi.io.draws.indices import Model
from bayes_epi.io.draws.positions import in_model_order, with_names

NATIVE = Path(__file__).parent / "native"
NAMES, CENTRE = ("a", "b"), np.array([10, 20])
STAN = {"sigma": 1, "b[0]": 1, "b[1]": -1}
STAN |= {f"m[{i}, {j}]": 10 * i + j + 11 for i in range(2) for j in range(3)}
WALKERS, STEPS = 6, 30


def log_density(x):
    return -np.sum((x - CENTRE) ** 2, axis=-1) / 2


def from_cube(u):
    return CENTRE + 10 * (u - 0.5)


def matched(source, model=NAMES, **options):
    return match(read_draws(source), model, model, **options)


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        matched(source, **options)
    return str(caught.value)


def assert_in_place(draws, centre=CENTRE):
    assert (np.abs(np.median(draws.values, axis=1) - centre) < 5).all()  # centres are 10 apart


def ensemble(path=None, name="mcmc", stop=STEPS):
    backend = path and emcee.backends.HDFBackend(path, name=name)
    sampler = emcee.EnsembleSampler(WALKERS, 2, log_density, backend=backend)
    start = CENTRE + np.random.default_rng(0).standard_normal((WALKERS, 2))
    for _ in zip(range(stop), sampler.sample(start, iterations=STEPS), strict=False):
        pass
    return sampler


@pytest.mark.parametrize("form", ["file", "backend", "sampler"])
@pytest.mark.parametrize("group", ["mcmc", "runs/first"])
def test_emcee_gives_only_the_steps_that_it_took(tmp_path, form, group):
    path = tmp_path / "run.h5"
    sampler = ensemble(path, group, stop=20)
    source = {"file": path, "backend": sampler.backend, "sampler": sampler}[form]
    draws = matched(source)
    assert draws.ensemble and draws.lengths == (20,) * WALKERS
    np.testing.assert_array_equal(draws["b"], sampler.get_chain()[..., 1].T)
    kept = read_draws(source, warmup=3, thin=2).draws
    np.testing.assert_allclose(kept.flat("log_prob__"), log_density(kept.values[:2].T))


def test_emcee_with_names_keeps_its_log_density():
    sampler = emcee.EnsembleSampler(
        WALKERS, 2, lambda p: -(p["b"] ** 2), parameter_names=["b", "a"]
    )
    sampler.run_mcmc(np.random.default_rng(0).standard_normal((WALKERS, 2)), 5)
    assert read_draws(sampler).draws.names == ("b", "a", "log_prob__")


def test_several_emcee_runs_in_a_file_are_not_guessed_at(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ensemble("run.h5", "burn")
    main = ensemble("run.h5", "main")
    message = refusal("run.h5")
    assert "several emcee runs: burn and main" in message
    exec(message.partition("as in ")[2].rstrip("."), {"np": np, "emcee": emcee})
    np.testing.assert_array_equal(matched("run.npy")["a"], main.get_chain()[..., 0].T)


@pytest.mark.parametrize(
    "damage, words", [("unrun", "no steps"), ("cut", "cannot be read"), ("count", "promises 31")]
)
def test_a_bad_emcee_file(tmp_path, damage, words):
    path = tmp_path / "run.h5"
    ensemble(path, stop=0 if damage == "unrun" else STEPS)
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:3_000])
    if damage == "count":
        with h5py.File(path, "a") as file:
            file["mcmc"].attrs["iteration"] = STEPS + 1
    assert words in refusal(path) and str(path) in refusal(path)


@cache
def nested(dynamic=False):
    rng = np.random.default_rng(0)
    if dynamic:
        sampler = dynesty.DynamicNestedSampler(log_density, from_cube, 2, rstate=rng)
        sampler.run_nested(nlive_init=30, nlive_batch=30, maxbatch=1, print_progress=False)
    else:
        sampler = dynesty.NestedSampler(log_density, from_cube, 2, nlive=30, rstate=rng)
        sampler.run_nested(print_progress=False)
    return sampler


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("form", ["sampler", "results", "dict", "npz"])
def test_dynesty(tmp_path, dynamic, form):
    sampler, path = nested(dynamic), tmp_path / "run.npz"
    results = sampler.results
    np.savez(path, **results.asdict())
    source = {"sampler": sampler, "results": results, "dict": results.asdict(), "npz": path}[form]
    draws = matched(source)
    np.testing.assert_array_equal(draws.values, results.samples.T)
    np.testing.assert_allclose(draws.weights / draws.size, results.importance_weights())
    np.testing.assert_array_equal(read_draws(source).draws.flat("loglik__"), results.logl)


@pytest.mark.parametrize("form", [lambda s: s, lambda s: s.results, lambda s: s.results.asdict()])
def test_dynesty_runs_have_an_equal_say(form):
    draws = matched([form(nested()), form(nested(True))])
    first, second = np.split(draws.weights, draws.lengths[:1])
    assert first.sum() == pytest.approx(second.sum())


def test_the_remedy_for_a_dynesty_checkpoint_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nested().save("run.save")
    message = refusal("run.save")
    assert "run.save is a pickle from dynesty" in message
    sampler = dynesty.NestedSampler.restore("run.save")
    exec(message.partition("add ")[2].partition(";")[0], {"np": np, "sampler": sampler})
    np.testing.assert_array_equal(matched("run.npz").values, nested().results.samples.T)


def test_bad_dynesty_results():
    for kind in (dynesty.NestedSampler, dynesty.DynamicNestedSampler):
        assert "run_nested first" in refusal(kind(log_density, from_cube, 2))
    entries = nested().results.asdict()
    assert "one row a point" in refusal(entries | {"logwt": entries["logwt"][1:]})
    del entries["logwt"]
    assert "no weights" in refusal(type(nested().results)(entries))


@pytest.mark.parametrize("run, column", [(ensemble, "log_prob__"), (nested, "loglik__")])
def test_the_log_density_is_never_taken_for_a_parameter(run, column):
    source, model = run(), Model(NAMES, {}, {})
    supplied = read_draws(source)
    assert in_model_order(supplied, model, NAMES).draws.names == ("a", "b", column)
    assert with_names(supplied, ["b", "a"], model, {}).draws.names == ("b", "a", column)
    assert_in_place(matched(source, names=["b", "a"]), CENTRE[::-1])
    assert_in_place(matched(source, mapping={"a": "column2", "b": "column1"}), CENTRE[::-1])
    assert "has 2 unnamed columns" in refusal(source, model=("a", "b", "c"))
    assert "has 2: column1 and column2" in refusal(source, names=["a", "b", "c"])


@pytest.mark.parametrize(
    "kind, chains",
    [
        *((kind, 1) for kind in ("", "-debug", "-morph", "-nested", "-factory", "-version-2")),
        ("-list", 2),
        ("-named-list", 2),
    ],
)
def test_metrop(kind, chains):
    draws = matched(NATIVE / f"metrop{kind}.rds")
    assert draws.lengths == (50,) * chains
    assert_in_place(draws)


def test_metrop_with_names_or_one_parameter():
    assert_in_place(matched(NATIVE / "metrop-named.rds"), CENTRE[::-1])
    assert_in_place(matched(NATIVE / "metrop-scalar.rds", model=("a",)), CENTRE[:1])


@pytest.mark.parametrize(
    "kind, names", [("outfun", ["a", "b", "a2", "b2"]), ("outfun-index", ["a", "b"])]
)
def test_the_values_of_an_outfun_need_names(kind, names):
    path = NATIVE / f"metrop-{kind}.rds"
    assert "outfun" in refusal(path) and "--names" in refusal(path)
    assert_in_place(matched(path, names=names))


@pytest.mark.parametrize(
    "name, words",
    [
        ("metrop-batch-means.rds", "blen = 1"),
        ("metrop-beside-data.rds", "Save only the runs"),
        ("metrop-mixed.rds", "only some of the runs"),
        ("temper.rds", "several distributions"),
        ("stan-optimize.csv", "method=sample"),
    ],
)
def test_what_is_not_draws_is_refused(name, words):
    message = refusal(NATIVE / name)
    assert words in message and name in message


def test_a_damaged_rds_file(tmp_path):
    whole, path = gzip.decompress((NATIVE / "metrop.rds").read_bytes()), tmp_path / "run.rds"
    for size in range(30, len(whole), 499):
        path.write_bytes(whole[:size])
        assert "cut short" in refusal(path)
    start = whole.index(b"\x00\x00\x03\x13")  # the run's own list
    path.write_bytes(whole[: start + 3] + b"\x63" + whole[start + 4 :])
    assert "unknown type 99" in refusal(path)


def test_mcmcpack():
    names = ("Intercept", "x", "sigma2")
    saved, written = (matched(NATIVE / f"mcmcpack.{kind}", names) for kind in ("rds", "csv"))
    assert saved.names == names and saved.lengths == (50,)
    np.testing.assert_allclose(saved.values, written.values)
    assert_in_place(saved, [10, 20, 1])


def stan_fit(name, folder=NATIVE):
    if name == "sample_1":  # one run of CmdStan wrote both chains
        chains = sorted(folder.glob("stan-sample_?.csv"))
        return cmdstanpy.CmdStanMCMC.from_files(chains, folder / "stan-sample_config.json")
    return cmdstanpy.from_output_files(folder / f"stan-{name}.csv")


@pytest.mark.parametrize(
    "name, skipped, divergences",
    [
        ("sample_1", 0, 0),
        ("warmup", 17, 0),  # 50 warm-up draws thinned by 3, with a dense metric after them
        ("divergent", 0, 20),
        ("variational", 1, None),
        ("pathfinder", 0, None),
        ("laplace", 0, None),
    ],
)
def test_cmdstan_files(name, skipped, divergences):
    path = NATIVE / f"stan-{name}.csv"
    table, draws = pd.read_csv(path, comment="#")[skipped:], matched(path, tuple(STAN))
    assert draws.divergences == divergences
    for ours, theirs in {"sigma": "sigma", "b[1]": "b.2", "m[0, 2]": "m.1.3"}.items():
        np.testing.assert_allclose(draws.flat(ours), table[theirs])
    assert any("approximation" in note for note in draws.notes) == (divergences is None)


def test_names_leave_stan_its_log_density():
    supplied = read_draws(NATIVE / "stan-sample_1.csv")
    named = with_names(supplied, list(STAN), Model(tuple(STAN), {}, {}), {})
    np.testing.assert_array_equal(named.draws.flat("lp__"), supplied.draws.flat("lp__"))


@pytest.mark.parametrize(
    "name, chains",
    [("sample_1", 2), ("divergent", 1), ("variational", 1), ("pathfinder", 1), ("laplace", 1)],
)
def test_cmdstanpy(name, chains):
    fit = stan_fit(name)
    draws = matched(fit, tuple(STAN))
    assert draws.lengths == (20,) * chains
    np.testing.assert_allclose(draws.arrays()["m"].reshape(-1, 2, 3), fit.stan_variable("m"))
    if isinstance(fit, cmdstanpy.CmdStanMCMC):
        assert draws.divergences == fit.method_variables()["divergent__"].sum()


def test_a_function_may_return_a_fit():
    assert read_draws(lambda: stan_fit("sample_1"), chains=1).draws.lengths == (20, 20)


def test_bad_cmdstanpy_fits(tmp_path):
    assert "method=sample" in refusal(stan_fit("optimize"))
    assert "twice" in refusal([stan_fit("pathfinder"), stan_fit("pathfinder")])
    folder = Path(shutil.copytree(NATIVE, tmp_path / "stan"))
    fit = stan_fit("sample_1", folder)
    variables = fit.stan_variables()
    (folder / "stan-sample_2.csv").unlink()
    assert "stan-sample_2.csv, which is gone" in refusal(fit)
    assert matched(variables, tuple(STAN)).size == 40
