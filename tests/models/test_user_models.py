"""A user's own PyMC model: its data, its labels, and the checks of its fit and prior."""

import copy
import gc
import weakref

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayes_epi
from bayes_epi import InputError
from bayes_epi.cli import main

RNG = np.random.default_rng
SOURCE = """
import pymc as pm

def build(data):
    with pm.Model(coords={"ward": ["north", "south"]}) as model:
        rate = pm.Gamma("rate", 1, 0.01, dims="ward")
        pm.Poisson("cases", rate[(data.ward == "south").to_numpy(int)], observed=data.cases)
    return model
"""


def quick(model):
    return bayes_epi.run(model, samplers="nuts", draws=1_500)


def counts(values, shape=1.0, rate=0.01):
    with pm.Model() as model:
        prior = pm.Data("prior", [shape, rate])
        mu = pm.Gamma("mu", prior[0], prior[1])
        pm.Poisson("y", mu, observed=pm.Data("seen", 1.0 * np.array(values)))
    return model


def test_fit_and_prior_are_checked():
    sound = quick(counts(RNG(0).poisson(6, 80)))
    assert (sound.fit_standing, sound.prior_standing) == ("fine", "fine")
    unsound = quick(counts(RNG(0).negative_binomial(1, 0.15, 80), shape=500, rate=250))
    assert "in y, the data scatter more" in unsound.fit_check
    assert unsound.prior_check.startswith("The prior influences mu")
    assert quick(counts([3])).fit_standing == "unchecked"


def test_non_centred_effects_are_no_chosen_prior():
    with pm.Model() as model:
        effects = pm.HalfNormal("tau", 5) * pm.Normal("z", shape=6)
        slopes = pm.Normal("b", shape=2)
        pm.Normal("y", effects + np.ones((6, 2)) @ slopes, 1, observed=np.arange(6))
    assert bayes_epi.define(model).checks.key_names()[0] == ["tau", "b[0]", "b[1]"]


def test_a_function_takes_the_data_and_coordinates_label_the_output(tmp_path, capsys):
    (tmp_path / "model.py").write_text(SOURCE)
    data = pd.DataFrame({"ward": ["north", "south"] * 10, "cases": RNG(0).poisson([4, 9] * 10)})
    data.to_csv(tmp_path / "wards.csv", sep=";", index=False)
    arguments = ["run", f"{tmp_path}/model.py:build", "--out", str(tmp_path / "out")]
    assert main(arguments) == 2
    assert "--data FILE" in capsys.readouterr().err
    assert main([*arguments, "--data", str(tmp_path / "wards.csv"), "--samplers", "grid"]) == 0
    assert "rate[1] (south)" in capsys.readouterr().out
    assert "rate[1] (south)" in (tmp_path / "out/report.html").read_text()
    row = bayes_epi.load(tmp_path / "out").fits["nuts"].parameters["rate[1]"]
    assert abs(row["mean"] - (1 + data.cases[1::2].sum()) / 10.01) < 4.5 * row["mcse_mean"]
    with pytest.raises(InputError, match="already has its data"):
        bayes_epi.define(counts([3]), data)


def test_a_model_keeps_its_own_problem_and_takes_it_along_when_it_goes():
    model = counts([3])
    problem = weakref.ref(bayes_epi.define(model))
    assert bayes_epi.define(model) is problem()
    assert copy.deepcopy(vars(model)["_bayes_epi"]) is None
    del model
    gc.collect()
    assert problem() is None
