"""Tables and starting values for BUGS models."""

import numpy as np
import pandas as pd
import pytest

from bayes_epi.errors import InputError
from bayes_epi.io.bugs.data import read_data, read_inits

LINE = """model {
  for (i in 1:N) { y[i] ~ dnorm(mu[i], 1)
                   mu[i] <- a + b * x[i] }
  a ~ dnorm(0, 1); b ~ dnorm(0, 1)
}"""
RATIOS = "model { for (i in 1:N) { y[i] ~ dnorm(RR[i], 1)\n RR[i] ~ dexp(1) } }"
GRID = "model { for (i in 1:N) { y[i] ~ dnorm(M[i, 2] + A[i, 1, 2], k) } }"


@pytest.fixture
def write(tmp_path):
    def written(text, name="data.csv"):
        (tmp_path / name).write_text(text, newline="")
        return tmp_path / name

    return written


def test_a_node_is_not_observed_by_a_column_in_another_case(write):
    path = write("rr,y\n1.5,4\n2.5,7\n")
    data, notes = read_data(path, RATIOS)
    np.testing.assert_equal(data, {"y": [4, 7], "N": 2})
    assert "These columns became data: y." in notes
    assert any("RR stays unobserved" in note and "--column RR=rr" in note for note in notes)
    data, notes = read_data(path, RATIOS, {"RR": "rr"})
    assert data["RR"].tolist() == [1.5, 2.5]
    assert "These columns became data: y, rr (as RR)." in notes


@pytest.mark.parametrize(
    ("text", "name"), [("X,y\n1,4\n2,7\n", "d.csv"), ("X[] y[]\n1 4\n2 7\nEND", "d.txt")]
)
def test_a_covariate_in_another_case_is_asked_about(write, text, name):
    with pytest.raises(InputError, match="add --column x=X"):
        read_data(write(text, name), LINE)
    assert read_data(write(text, name), LINE, {"x": "X"})[0]["x"].tolist() == [1, 2]


def test_counters_sizes_and_keywords_take_no_column(write):
    data = read_data(write("I,i,n,model,x,y\n1,1,9,old,1,4\n2,2,9,new,2,7\n"), LINE)[0]
    np.testing.assert_equal(data, {"x": [1, 2], "y": [4, 7], "N": 2})
    with pytest.raises(InputError, match="--column n=N"):
        read_data(write("r,N\n1,9\n2,8\n"), "model { for (i in 1:2) { r[i] ~ dbin(p, n[i]) } }")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("x,y\n1,2.5\n2,NA\n4,7\n", "d.csv"),
        ("x,y\n1,2.5\n2,\n4,7\n", "d.csv"),
        ("x;y\n1;2,5\n2;NA\n4;7\n", "d.csv"),
        ("x y\n1 2.5\n2 NA\n4 7\n", "d.txt"),
        ("x[] y[]\n1 2.5\n2 NA\n4 7\nEND\n", "d.txt"),
        ("# doses\r\nx[ ]\ty[ ]\r\n1\t25E-1\r\n\r\n2\tNA # lost\r\n4\t7\r\nEND", "d.dat"),
        ("list(N = 3)\nx[]\n1\n2\n4\nEND\ny[]\n2.5\nNA\n7\nEND\n", "d.txt"),
    ],
)
def test_missing_values_reach_jags(write, text, name):
    data, notes = read_data(write(text, name), LINE)
    np.testing.assert_equal(data, {"x": [1, 2, 4], "y": [2.5, np.nan, 7], "N": 3})
    assert any("y has 1 missing" in note for note in notes)


@pytest.mark.parametrize("dtype", [float, "Int64", object])
def test_missing_values_in_a_frame(dtype):
    frame = pd.DataFrame({"x": [1, 2], "y": pd.Series([None, 3], dtype=dtype)})
    np.testing.assert_equal(read_data(frame, LINE)[0]["y"], [np.nan, 3])


def test_rectangular_matrices_go_by_their_indices(write):
    text = "list(k = 2)\nM[,2] y[] M[,1]\nA[,1,2] A[,1,1]\n12 0 11 112 111\n22 1 21 212 211\nEND\n"
    expected = {"M": [[11, 12], [21, 22]], "A": [[[111, 112]], [[211, 212]]], "y": [0, 1]}
    np.testing.assert_equal(read_data(write(text, "d.txt"), GRID)[0], expected | {"N": 2, "k": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n2,lost\n3,4\n", "row 3, column 'y': 'lost'"),
        ("x,y\n1,2\n2,#DIV/0!\n3,4\n", "row 3, column 'y'"),
        ("x,y\n1,2\n2,inf\n3,4\n", "row 3, column 'y'"),
        ("x y\n1 2\n  5\n3 4\n", "row 3"),
        ("Y,z\n1,2\n2,3\n", "none of the columns.*--column y=Y"),
        ("x[] y[]\n1 2\n3\nEND", "line 3: 1 values where 2"),
        ("x[] y[]\n1 2\n3 ?\nEND", "line 3, column 'y'"),
        ("x[] y[]\n1 2\n", "no END"),
        ("x[] y[]\nEND", "no rows"),
        ("x[,1] x[,3]\n1 2\nEND", "gap or a repeat"),
        ("x[] x[]\n1 2\nEND", "gap or a repeat"),
        ("list(x = 1)\nx[]\n1\nEND", "twice"),
        ("x[]\n1\nEND\n2\n", "line 4"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(InputError, match=message):
        read_data(write(text, "d.txt"), LINE)


@pytest.mark.parametrize(
    "text",
    [
        'list(a = 1, .RNG.name = "base::Super-Duper", .RNG.seed = 4, y = c(NA, 2))',
        '".RNG.name" <- "base::Super-Duper"\n`.RNG.state` <- c(1L, 2L)\na <- 1\ny <- c(NA, 2)',
        '{"a": 1, "y": [null, 2], ".RNG.name": "base::Super-Duper"}',
    ],
)
def test_starting_values(write, text):
    np.testing.assert_equal(read_inits(write(text, "i.txt"), LINE), {"a": 1, "y": [np.nan, 2]})


def test_starting_values_in_a_table_or_absent(write):
    np.testing.assert_equal(read_inits(write("a,b\n1,2\n"), LINE), {"a": [1], "b": [2]})
    assert read_inits(None, LINE) == {}


@pytest.mark.parametrize("name", ["A", "mu", "x", "slope"])
def test_only_a_stochastic_node_takes_a_start(write, name):
    for source in ({"a": 0, name: 1}, write(f"b,{name}\n0,1\n")):
        with pytest.raises(InputError, match=f"{name} is not a stochastic node.*y, a and b"):
            read_inits(source, LINE)


@pytest.mark.parametrize(
    ("text", "name"), [("list(list(a = 1), list(a = 2))", "i.R"), ('[{"a": 1}]', "i.json")]
)
def test_starts_for_several_chains_are_refused(write, text, name):
    with pytest.raises(InputError, match=r"one (set|object) of"):
        read_inits(write(text, name), LINE)
