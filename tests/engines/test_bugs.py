"""BUGS models through the real JAGS, and the data files that go with them."""

import json
import os
import re
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import MCSES, assert_moments, needs_jags
from test_examples import KNOWN

import bayes_epi
from bayes_epi import InputError
from bayes_epi.cli import main
from bayes_epi.io.bugs.data import read_data
from bayes_epi.posterior import bugs
from bayes_epi.samplers import exact

TEMPERATURES = bayes_epi.data_file("new_haven.csv")
COINS = "model {\n  Y ~ dbin(0.5, 10)\n  P8 <- step(Y - 7.5)\n}\n"
NEW_HAVEN = """model {
  for (i in 1:N) { temperature[i] ~ dnorm(mu, tau) }
  mu ~ dnorm(50, 0.01)
  tau ~ dgamma(0.01, 0.01)
  sigma2 <- 1 / tau
}
"""
USES = "model { for (i in 1:N) { y[i] ~ dnorm(M[i, 1], 1) } }"


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


@needs_jags
@pytest.mark.parametrize(("name", "prior"), KNOWN)
def test_jags_is_a_third_engine_for_the_examples(name, prior):
    result = bayes_epi.run(name, prior=prior, samplers="jags")
    assert result.verdict == "agree", result.reason
    assert result.description.bugs.startswith("model {")
    assert result.versions["JAGS"]
    for parameter, (mean, sd) in KNOWN[name, prior].items():
        assert_moments(result.fits["jags"].draws[parameter], mean, sd)


@needs_jags
def test_the_coin_model_needs_no_data_and_claims_only_convergence(write, tmp_path, capsys):
    path = write("""it's "coins"; $(touch x) .bug""", COINS)
    assert main(["run", str(path), "--out", str(tmp_path / "out"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["verdict"] == "converged"
    answer = bayes_epi.load(tmp_path / "out").answer("P(P8 = 1)")
    assert abs(answer.mean - 56 / 1024) < MCSES * answer.mcse_mean
    assert "step(Y - 7.5)" in (tmp_path / "out/report.html").read_text()


@needs_jags
def test_chains_that_have_not_mixed_are_unconverged(write):
    ridge = "model { a ~ dnorm(0, 1e-6)\n b ~ dnorm(0, 1e-6)\n y ~ dnorm(a + b, 100) }"
    assert bayes_epi.run(write("m.bug", ridge), {"y": 1}, draws=500).verdict == "unconverged"


@needs_jags
def test_a_matrix_reaches_jags_and_comes_back_in_order(write):
    text = "model { for (i in 1:2) { for (j in 1:3) { x[i, j] ~ dnorm(M[i, j], 1) } } }"
    data = write("data.json", '{"M": [[1, 2, 3], [4, 5, 6]]}')
    draws = bayes_epi.run(write("m.bug", text), data, draws=2_000).fits["jags"].draws
    assert_moments(draws["x[0, 2]"], 3, 1)
    assert_moments(draws["x[1, 0]"], 4, 1)


@needs_jags
def test_jags_as_the_reference_tells_right_from_wrong(write):
    model = write("new haven.bug", NEW_HAVEN)
    right = exact.sample(bayes_epi.define("new-haven", prior="non-informative").target()).arrays()
    wrong = right | {"mu": right["mu"] + 0.02}
    results = [bayes_epi.check(d, model, TEMPERATURES, monitor="mu,sigma2") for d in (right, wrong)]
    assert [result.verdict for result in results] == ["agree", "disagree"]
    assert results[0].reference == "jags"


def port(prior_sd=10.0, likelihood="tau"):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 50, pm.Data("sd", prior_sd)), pm.Gamma("tau", 0.01, 0.01)
        pm.Normal("y", mu, **{likelihood: tau}, observed=pd.read_csv(TEMPERATURES).temperature)
    return model


@needs_jags
@pytest.mark.parametrize(
    ("slip", "cause"),
    [({}, None), ({"prior_sd": 0.01}, "wrong-prior"), ({"likelihood": "sigma"}, "scale-mixup")],
)
def test_a_port_that_reads_a_precision_as_an_sd_is_caught(write, slip, cause):
    result = bayes_epi.check(write("m.bug", NEW_HAVEN), port(**slip), TEMPERATURES)
    assert result.verdict == ("disagree" if cause else "agree")
    assert ("is faithful" in result.reason) == (cause is None)
    assert [found.id for found in result.fits["draws"].causes[:1]] == [cause] * bool(cause)


@needs_jags
@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("y ~ dnorm(0, 1", "syntax error"),
        ("y ~ dnormal(0, 1)", "dnormal"),
        ("y ~ dnorm(absent, 1)", "absent"),
        ("y ~ dnorm(0, -1)", "Invalid parent"),
    ],
)
def test_an_error_comes_with_its_line(write, line, said):
    with pytest.raises(InputError, match=rf"m\.bug, line 3: `y ~ .*{said}"):
        bayes_epi.run(write("m.bug", f"model {{\n  x ~ dnorm(0, 1)\n  {line} }}\n"))


def test_only_a_node_can_be_monitored(write):
    with pytest.raises(InputError, match="no node"):
        bayes_epi.run(write("m.bug", COINS), monitor="Y\nexit")


def test_without_jags_the_error_says_how_to_install_it(monkeypatch, write):
    monkeypatch.setattr("shutil.which", lambda name: None)
    for model in ("new-haven", write("m.bug", COINS)):
        with pytest.raises(InputError, match="apt install jags"):
            bayes_epi.run(model, samplers="jags")


@pytest.mark.parametrize(
    "text",
    [
        '{"N": 2, "y": [1.5, null], "M": [[1, 2, 3], [4, 5, 6]]}',
        "N <- 2L\ny <-\nc(1.5, NA)\nM <-\nstructure(c(1, 4, 2, 5, 3, 6), dim = 2:3)\n",
        '"N" <- 2 # rows\n`y` <- c(15e-1, NA); M <- structure(c(1,4,2,5,3,6), .Dim = c(2L, 3L))',
        "list(N = 2, y = c(1.5, NA), M = structure(.Data = 1:6, .Dim = c(2, 3)))",
        "\ufeff# data\r\nlist(N=2, y=c(1.5, NA),\r\n M=structure(c(1,4,2,5,3,6), dim=c(2,3), "
        'dimnames=list(NULL, c("a", "b", "c"))))',
    ],
)
def test_every_form_of_data_gives_the_same_values(write, text):
    data = read_data(write("data.txt", text), USES)[0]
    np.testing.assert_equal(data, {"N": 2, "y": [1.5, np.nan], "M": [[1, 2, 3], [4, 5, 6]]})


def test_a_table_gives_its_columns_and_its_length(write):
    data, notes = read_data(
        write("d.csv", "sep=;\ny;dose;id\n1,5;1;a\n2,5;2;b\n"), USES, {"M": "dose"}
    )
    np.testing.assert_equal(data, {"y": [1.5, 2.5], "M": [1, 2], "N": 2})
    assert "id" in notes[-1]


@given(arrays.arrays(float, arrays.array_shapes(min_dims=1), elements=st.floats(-1e300, 1e300)))
def test_what_we_write_for_jags_reads_back(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "dump.R"
    path.write_text(bugs.r_dump({"M": values}))
    np.testing.assert_array_equal(read_data(path, USES)[0]["M"], values)


@given(st.text("yN<-=c(),:.1e \nlist", max_size=30))
def test_any_text_is_read_or_refused_clearly(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.R"
    path.write_text("y <- " + text)
    try:
        assert "y" in read_data(path, USES)[0]
    except InputError as error:
        assert "any.R" in str(error)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("y <- c(1,\n 2 3)", "line 2, column 4"),
        ("y <- system('touch x')", "expected a number, and found 'system'"),
        ("M <- structure(1:5, dim = c(2, 3))", "do not fill"),
        ("list(y = 1)\nlist(y = 2)", "given twice"),
        ('{"y": [1, 2', "line 1, column 12"),
        ('{"M": [[1, 2], [3]]}', "rectangular"),
        ("a,b\n1,2\n", "mentions none of the columns a, b"),
    ],
)
def test_bad_data_is_refused_at_its_place(write, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read_data(write("data.txt", text), USES)


TWO_MODES = "model { mu ~ dnorm(1, 0.01)\n y ~ dnorm(mu * mu, 1) }"


@needs_jags
@pytest.mark.parametrize(
    "text",
    [
        TWO_MODES,
        "model { mu ~ dnorm(0, 1e-6)\n t ~ dgamma(0.001, 0.001)\n s ~ dnorm(0, t)\n"
        "z ~ dnorm(s, 1)\n y ~ dnorm(mu * mu, 1) }",
    ],
)
def test_chains_start_far_enough_apart_to_show_a_second_mode(write, text):
    result = bayes_epi.run(write("m.bug", text), {"y": 100, "z": 1}, monitor="mu", draws=2_000)
    assert result.verdict == "unconverged"
    assert "several modes" in result.reason


@needs_jags
def test_a_mode_that_jags_never_finds_does_not_convict(write):
    text = "model { mu ~ dnorm(0, 1)\n y ~ dnorm(mu * (mu - 12), 4)\n x ~ dnorm(mu, 1) }"
    # The modes at 0 and 12 have equal mass, and no draw of the prior comes near the second.
    rng = np.random.default_rng(0)
    mu = rng.normal(12 * (rng.random((4, 4_000)) < 0.5), 1 / 24)
    result = bayes_epi.check({"mu": mu}, write("m.bug", text), {"y": 0, "x": 12})
    assert result.verdict == "inconclusive"
    assert "another mode" in result.reason


@needs_jags
def test_a_missing_observation_is_recorded(write):
    text = "model { b ~ dnorm(0, 1)\n for (i in 1:3) { y[i] ~ dnorm(b * x[i], 1) } }"
    result = bayes_epi.run(write("m.bug", text), write("d.csv", "x,y\n1,2\n3,NA\n5,6\n"))
    draws = result.fits["jags"].draws
    assert draws.names == ("b", "y[1]")
    assert_moments(draws["y[1]"], 3 * 32 / 27, (1 + 9 / 27) ** 0.5)


def test_a_start_for_a_node_that_the_model_lacks_is_refused(write):
    with pytest.raises(InputError, match="Mu"):
        bayes_epi.run(write("m.bug", TWO_MODES), {"y": 100}, inits={"Mu": 1})


@needs_jags
@pytest.mark.parametrize(
    ("line", "data"),
    [
        ("s ~ dflat()", {}),
        ("s ~ dnorm(mu, 1) I(0, )", {}),
        ("for (i in 1:2) { s[i] ~ dnorm(mu, 1)I(c[i],) }", {"s": [1, None], "c": [2, 2]}),
    ],
)
def test_the_port_that_an_error_offers_runs(write, line, data):
    def run(text):
        path = write("m.bug", f"model {{\n mu ~ dnorm(0, 1)\n {text}\n}}")
        return bayes_epi.run(path, data | {"beyond": [0, 1]}, draws=500)

    with pytest.raises(InputError, match="rite `") as error:
        run(line)
    assert "mu" in run(re.search("rite `(.*?)`", str(error.value))[1]).fits["jags"].parameters


@needs_jags
def test_termination_stops_jags_at_once(write, tmp_path):
    slow = "model { for (i in 1:3000) { x[i] ~ dt(0, 1, 3) }\n m <- mean(x) }"
    arguments = ["run", write("m.bug", slow), "--monitor", "m", "--draws", "200000"]
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    process = subprocess.Popen(
        [sys.executable, "-m", "bayes_epi", *arguments, "--no-report", "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
    )
    assert any("sampling: jags" in line for line in process.stderr)
    while not list(scratch.glob("*/log0")):
        time.sleep(0.05)
    time.sleep(0.5)
    process.terminate()
    assert process.wait(60) == 130
    with pytest.raises(ProcessLookupError):  # nothing of its process group is left
        os.killpg(process.pid, 0)
    assert not list(scratch.iterdir())
