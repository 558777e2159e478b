from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from bayes_epi.draws import element_names
from bayes_epi.errors import InputError
from bayes_epi.io.draws import match, read_draws

NORMAL = ["mu", "sigma2"]
B = element_names("b", (2,))
THETA = element_names("theta", (3,))
M = element_names("M", (2, 2))
SCHOOLS = {"theta[A]": "theta[0]", "theta[B]": "theta[1]", "theta[C]": "theta[2]"}


def columns(names):
    """The first column holds 1, the second 2, and so on."""
    return read_draws({name: np.full(9, at) for at, name in enumerate(names.split(), 1)})


def firsts(supplied, model, **options):
    draws = match(supplied, model, model, **options)
    return dict(zip(draws.names, draws.values[:, 0], strict=True))


@pytest.mark.parametrize(
    ("given", "model", "options", "expected"),
    [
        ("sigma2 mu", NORMAL, {}, [2, 1]),
        ("MU sigma.2 lp__ deviance", NORMAL, {}, [1, 2]),
        ("mu[1] Sigma_2", NORMAL, {}, [1, 2]),
        ("Sigma sigma", ["sigma", "Sigma"], {}, [2, 1]),
        ("b[age] b_1", ["b_1", "b[age]"], {}, [2, 1]),
        *((given, B, {}, [2, 1]) for given in ("b[1] b[0]", "b[2] b[1]", "b.2. b.1.", "b.2 b.1")),
        *((given, B, {}, [2, 1]) for given in ("b_2 b_1", "b_1 b_0", "b1 b0", "b.1. b.0.")),
        ("M[1,1] M[2,1] M[1,2] M[2,2]", M, {}, [1, 3, 2, 4]),
        ("M.1.1. M.2.1. M.1.2. M.2.2.", M, {}, [1, 3, 2, 4]),
        ("b", ["b[0]"], {}, [1]),
        ("x lp__", ["rate"], {}, [1]),
        ("theta[C] theta[A] theta[B]", THETA, {"labels": SCHOOLS}, [2, 3, 1]),
        ("theta[C] theta[A] theta[B]", THETA, {}, [1, 2, 3]),
        ("V1 V2", NORMAL, {"names": ["sigma2", "mu"]}, [2, 1]),
        ("V1 V2 V3", ["mu", *B], {"names": ["b", "mu"]}, [3, 1, 2]),
        ("V1 V2", B, {"names": ["c"], "mapping": {"b": "2*c"}}, [2, 4]),
        ("mu tau", NORMAL, {"mapping": {"sigma2": "1/tau"}}, [1, 0.5]),
        ("mu sigma2", NORMAL, {"mapping": {"mu": "sigma2", "sigma2": "mu"}}, [2, 1]),
        ("mu MU", ["mu"], {"mapping": {"mu": "MU"}}, [2]),
        ("th[2] th[1]", B, {"mapping": {"b": "th"}}, [2, 1]),
        ("log_b.2 log_b.1", B, {"mapping": {"b": "exp(log_b)"}}, np.exp([2, 1])),
        ("z_0 z_1 s", B, {"mapping": {"b": "s*z"}}, [3, 6]),
        ("x y", B, {"mapping": {"b[0]": "y", "b[1]": "x"}}, [2, 1]),
    ],
)
def test_matches(given, model, options, expected):
    found = firsts(columns(given), model, **options)
    assert [*found.items()] == [*zip(model, expected, strict=True)]


def test_one_base_for_the_whole_source():
    assert firsts(columns("theta[1] b[2]"), THETA + B) == {"theta[0]": 1, "b[1]": 2}
    assert firsts(columns("theta[1] b[0]"), THETA + B) == {"theta[1]": 1, "b[0]": 2}
    assert firsts(replace(columns("theta[1]"), base=1), THETA) == {"theta[0]": 1}
    assert firsts(columns("theta.1"), THETA) == {"theta[0]": 1}


def test_subsets_and_extras_are_noted():
    assert "sigma2" in match(columns("mu lp__"), NORMAL, NORMAL).notes[-1]
    assert "y_rep" in match(columns("mu sigma2 y_rep.1 y_rep.2"), NORMAL, NORMAL).notes[-1]
    assert firsts(columns("mu tau b[7]"), NORMAL + B, only=["mu"]) == {"mu": 1}


@pytest.mark.parametrize(
    ("given", "model", "options", "message"),
    [
        ("mu tau", NORMAL, {}, "--map 'sigma2=1/tau'.*--only mu"),
        ("mu sigma", NORMAL, {}, r"sigma2=sigma\^2"),
        ("mu sigma_2", ["mu", "sigma"], {}, r"sigma=sqrt\(sigma_2\)"),
        ("mu sigma2", ["mu", "sigma[0]", "sigma[1]"], {}, "has sigma2, which the model lacks"),
        ("mu sigma_log__", ["mu", "sigma"], {}, "exp"),
        ("log_rate", ["rate"], {}, r"rate=exp\(log_rate\)"),
        ("b[1] b[2]", ["b0", "b1"], {}, "lacks"),
        ("x y", NORMAL, {}, "x and y.*mu and sigma2"),
        ("lp__", ["lp"], {}, "no draws of lp"),
        ("V1 V2", NORMAL, {}, "--names mu,sigma2"),
        ("theta[1] theta[2]", THETA, {}, "from 0 or from 1"),
        ("b[1] b[2] b[3]", B, {}, r"b\[3\] does not fit"),
        ("b[0] b[1] b[2]", B, {}, r"b\[2\] does not fit"),
        ("b[0] theta[3]", B + THETA, {}, "other columns count from 0"),
        ("mu[0] mu[1]", NORMAL, {}, "does not fit"),
        ("b", B, {}, "does not fit"),
        ("mu MU", NORMAL, {}, "both mu and MU"),
        ("b[1] b.1 b[2]", B, {}, "both"),
        ("theta[A] theta[B] theta[X]", THETA, {"labels": SCHOOLS}, "does not fit"),
        ("b[1] b[2]", B, {"labels": {"b[2]": "b[0]", "b[1]": "b[1]"}}, "positions or labels"),
        ("mu", NORMAL, {"only": ["nu"]}, "no 'nu'"),
        ("mu", NORMAL, {"only": NORMAL}, "no draws of sigma2"),
        ("x y", NORMAL, {"names": ["mu"]}, "stands for 1"),
        ("x y", NORMAL, {"names": ["mu", "mu"]}, "two columns"),
        ("mu tau", NORMAL, {"mapping": {"tau": "mu"}}, "no 'tau'"),
        ("mu tau", NORMAL, {"mapping": {"sigma2": "1"}}, "no column"),
        ("mu sigma2", NORMAL, {"mapping": {"sigma2": "sigma^2"}}, "Cannot read"),
        ("x", B, {"mapping": {"b": "x"}}, "vector to a vector"),
        ("x_1 x_2 y_0 y_1", B, {"mapping": {"b": "x+y"}}, "different elements"),
        ("x_1 x_2 x.2", B, {"mapping": {"b": "x"}}, "repeats"),
    ],
)
def test_refusals(given, model, options, message):
    with pytest.raises(InputError, match=message):
        firsts(columns(given), model, **options)


def test_coordinates_decide_over_positions():
    def dataset(labels):
        theta = ("chain", "draw", "school"), np.broadcast_to([1, 2, 3], (1, 9, 3))
        return read_draws(xr.Dataset({"theta": theta}, {"school": labels}))

    numbers = dict(zip(["theta[3]", "theta[1]", "theta[2]"], THETA, strict=True))
    assert [*firsts(dataset([*"CAB"]), THETA, labels=SCHOOLS).values()] == [2, 3, 1]
    assert [*firsts(dataset([2, 0, 1]), THETA).values()] == [2, 3, 1]
    assert [*firsts(dataset([1, 2, 3]), THETA, labels=numbers).values()] == [3, 1, 2]


def test_nameless_columns():
    model, array = ["sd", *NORMAL], np.tile([1.0, 2.0, 3.0], (9, 1))
    free = match(read_draws(array[:, :2]), model, NORMAL)
    assert free.names == tuple(NORMAL)
    assert "model's order" in " ".join(free.notes)
    assert match(read_draws(array), model, NORMAL).values[:, 0].tolist() == [1, 2, 3]
    assert firsts(read_draws(array[:2]), THETA) == dict(zip(THETA, [1, 2, 3], strict=True))
    assert firsts(read_draws(array), ["mu"], mapping={"mu": "column3"}) == {"mu": 3}
    with pytest.raises(InputError, match=r"3 unnamed columns.*--names mu,sigma2"):
        firsts(read_draws(array), NORMAL)


def test_a_matrix_of_one_parameter_is_chains():
    chains = np.random.default_rng(0).normal(size=(2, 9))
    np.testing.assert_array_equal(match(read_draws(chains), ["mu"], ["mu"])["mu"], chains)
    tall = read_draws(chains.T)
    np.testing.assert_array_equal(match(tall, ["mu"], ["mu"], names=["mu"])["mu"], chains)
    with pytest.raises(InputError, match="chains or parameters"):
        match(read_draws(chains), ["mu", "odds"], ["mu"])


def test_a_nameless_counter_is_not_a_parameter():
    array = np.column_stack([[*range(9)] * 2, np.linspace(0, 1, 18)])
    with pytest.raises(InputError, match="counts the rows"):
        firsts(read_draws(array), NORMAL)
    assert match(read_draws(array), NORMAL, NORMAL, names=["iter", "mu"]).lengths == (9, 9)
    with pytest.raises(InputError, match="header row"):
        firsts(read_draws(array, warmup=2), NORMAL, names=["iter", "mu"])
