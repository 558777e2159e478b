"""Real CmdStan. Each program takes half a minute to compile, so one serves nearly every test."""

import json
import os
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from scipy import stats
from support import assert_moments

import bayes_epi
from analyses import stan_port
from bayes_epi import Draws, InputError
from bayes_epi.cli import main
from bayes_epi.engines import cmdstan
from bayes_epi.posterior import stan


def has_stan():
    try:
        return bool(cmdstan.version())
    except InputError:
        return False


needs_stan = pytest.mark.skipif(
    not (has_stan() or os.environ.get("CI")), reason="Stan is not installed"
)

PROGRAM = """
data { int N; vector[N] x; vector[N] y; array[3] int counts; }
parameters {
  real a; real b; real<lower=0> sigma;  // flat priors
  simplex[3] p;
  matrix[2, 2] M;
}
model {
  y ~ normal(a + b * x, sigma);
  counts ~ multinomial(p);
  to_vector(M) ~ normal([1, 2, 3, 4], 1);
  if (a > 1e6) reject("too large");
}
"""
X = np.linspace(-1, 1, 20)
Y = 1 + 2 * X + np.random.default_rng(0).normal(size=20)
DATA = {"N": 20, "x": X.tolist(), "y": Y.tolist(), "counts": [5, 10, 20]}
CENTRES = np.array([[1, 3], [2, 4]])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    (folder / "line.stan").write_text(PROGRAM)
    (folder / "data.json").write_text(json.dumps(DATA))
    return folder / "line.stan", folder / "data.json"


def exact(seed, freedom=17, size=(4, 6_000)):
    """Under flat priors, sigma² is scaled inverse chi-squared on n − 3 degrees of freedom."""
    rng, slope = np.random.default_rng(seed), X @ Y / (X @ X)
    sigma = np.sqrt(np.sum((Y - Y.mean() - slope * X) ** 2) / rng.chisquare(freedom, size))
    return {
        "a": rng.normal(Y.mean(), sigma / np.sqrt(20)),
        "b": rng.normal(slope, sigma / np.sqrt(X @ X)),
        "sigma": sigma,
        "p": rng.dirichlet([6, 11, 21], size).round(6),
        "M": rng.normal(CENTRES, 1, (*size, 2, 2)),
    }


@needs_stan
def test_run_samples_a_stan_program_and_keeps_it_compiled(files, tmp_path, capsys):
    command = ["run", str(files[0]), "--data", str(files[1]), "--out", str(tmp_path)]
    assert main([*command, "--draws", "2000"]) == 0
    result = bayes_epi.load(tmp_path)
    assert (result.verdict, result.reference) == ("converged", "stan")
    assert_moments(result.fits["stan"].draws["M[0, 1]"], 3, 1)
    assert_moments(result.fits["stan"].draws["p[0]"], 6 / 38, stats.beta(6, 32).std())
    assert "In Stan" in (tmp_path / "report.html").read_text()
    assert sorted(path.name for path in files[0].parent.iterdir()) == ["data.json", "line.stan"]
    capsys.readouterr()
    assert main([*command, "--draws", "2000", "--no-cache", "--no-report"]) == 0
    assert "compiling" not in capsys.readouterr().err


@needs_stan
def test_stan_is_a_reference_whose_density_names_causes(files):
    problem = bayes_epi.define(*files)
    assert bayes_epi.check(exact(1), problem).verdict == "agree"
    heated = exact(2)
    heated["M"] = CENTRES + 1.2 * (heated["M"] - CENTRES)
    assert bayes_epi.check(heated, problem).verdict == "disagree"
    wrong = bayes_epi.check(exact(3, freedom=18), problem).fits["draws"]
    assert (wrong.causes[0].id, wrong.causes[0].parameters) == ("missing-jacobian", ["sigma"])


@needs_stan
def test_the_density_is_scipys_and_survives_points_that_stan_refuses(files):
    points = exact(0, size=(1, 9))
    points["a"][0, 3], points["sigma"][0, 6] = 2e6, -1
    found = bayes_epi.define(*files).density.log_density(Draws.from_arrays(points))
    a, b, sigma, p, matrix = (values[0] for values in points.values())
    truth = stats.norm.logpdf(Y[:, None], a + b * X[:, None], sigma).sum(axis=0)
    truth += np.log(p / p.sum(axis=1, keepdims=True)) @ DATA["counts"]
    truth += stats.norm.logpdf(matrix, CENTRES).sum(axis=(1, 2))
    assert list(np.flatnonzero(np.isneginf(found))) == [3, 6]
    assert np.ptp(np.delete(found - truth, [3, 6])) < 1e-9


def port(data, slope=1, log_sigma=False):
    with pm.Model() as model:
        a, b = pm.Flat("a"), pm.Flat("b") if slope else pm.Normal("b", 0, 10)
        if log_sigma:
            sigma = pm.Deterministic("sigma", pm.math.exp(pm.Flat("log_sigma")))
        else:
            sigma = pm.HalfFlat("sigma")
        pm.Normal("y", a + slope * b * np.array(data["x"]), sigma, observed=data["y"])
        pm.Multinomial("counts", 35, pm.Dirichlet("p", np.ones(3)), observed=data["counts"])
        pm.Normal("M", CENTRES)
    return model


@needs_stan
@pytest.mark.parametrize(
    ("slip", "cause", "words"),
    [
        ({}, None, "The port is faithful to line.stan"),
        ({"slope": 0}, "wrong-likelihood", "has b in its likelihood, and the port does not"),
        ({"log_sigma": True}, "missing-jacobian", "The port puts that prior on log_sigma"),
    ],
)
def test_a_port_is_told_which_side_lacks_what(files, slip, cause, words):
    result = bayes_epi.check(files[0], lambda data: port(data, **slip), files[1])
    assert result.verdict == ("disagree" if cause else "agree")
    assert [(c.id, c.confidence) for c in result.fits["draws"].causes] == [
        (cause, "likely")
    ] * bool(cause)
    assert words in " ".join(str(result).split())


@needs_stan
def test_the_worked_ports_get_the_verdicts_that_the_manual_gives():
    results = stan_port.check_the_ports()
    causes = [[cause.id for cause in each.fits["draws"].causes] for each in results.values()]
    assert causes == [[], ["wrong-likelihood"], ["missing-jacobian"]]
    assert results["faithful"].verdict == "agree"


@needs_stan
def test_cmdstans_own_output_is_read_with_its_log_density(files, tmp_path):
    import cmdstanpy

    problem = bayes_epi.define(*files)
    model = cmdstanpy.CmdStanModel(exe_file=problem.program._executable)
    fit = model.sample(DATA, seed=1, save_warmup=True, output_dir=tmp_path, show_progress=False)
    for source, against in ((fit, problem), (fit.csv_files, port(DATA))):
        checked = bayes_epi.check(source, against).fits["draws"]
        assert checked.draws.lengths == (1_000,) * 4
        assert np.isfinite(checked.ruled_out)
        assert "is the model's" in checked.draws.notes[-1]


@needs_stan
def test_bad_programs_and_data_get_one_clear_error(files, tmp_path):
    (tmp_path / "bad.stan").write_text("parameters { real a }")
    with pytest.raises(InputError, match=r"(?s)cannot read .*bad.stan.*line 1"):
        bayes_epi.define(tmp_path / "bad.stan")
    with pytest.raises(InputError, match="needs N, x, y and counts"):
        bayes_epi.define(files[0])
    with pytest.raises(InputError, match=r"variable name=x"):
        bayes_epi.define(files[0], DATA | {"N": 19})
    (tmp_path / "data.R").write_text("N <- 2\nx <- c(0, 1)\ny <- c(1.5, 2)\ncounts <- c(1, 2, 3)\n")
    assert "p[2]" in bayes_epi.define(files[0], tmp_path / "data.R").free_names


def test_without_stan_the_error_says_how_to_install_it(files, monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "nowhere"))
    cmdstan._cmdstanpy.cache_clear()
    with pytest.raises(InputError, match="conda install -c conda-forge cmdstan"):
        bayes_epi.run(Path(files[0]), files[1])


def test_bounds_are_read_from_declarations():
    text = """parameters {
  real<lower=0> a, b;
  array[K] real<lower=-1.5, upper=U> c;
  real<lower=0, upper=(1 - a)> d;
  array[2] simplex[K] e;
  vector[K] f;
}
"""
    bounds = {name: each.bounds for name, each in stan.declared(text, {"U": 4}).items()}
    open_above = dict.fromkeys("abd", (0, np.inf))
    assert bounds == open_above | {"c": (-1.5, 4), "e": (0, 1), "f": (-np.inf, np.inf)}
