"""R's spellings mean what they mean in R, and a huge formula is refused before it is built."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Reading
from bayes_epi.models.columns.roles import SIZE, read_regression
from bayes_epi.models.formulas.formula import Design, Formula
from bayes_epi.models.formulas.size import count_columns

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.integers(0, 9, 300),
        "n": RNG.integers(10, 40, 300),
        "bmi.kg": RNG.uniform(18, 35, 300),
        "x": RNG.uniform(1, 2, 300),
        "g": RNG.choice(["a", "b", "c"], 300),
        "k": RNG.integers(1, 5, 300),
        **{name: RNG.integers(0, 60, 300) for name in "pqrs"},
    }
)


def read(text, size="", **columns):
    return read_regression(DATA, Formula.parse(text), size, columns, Reading())


def design(text):
    return Design(Formula.parse(text), read(text))


@pytest.mark.parametrize(
    ("in_r", "plain"),
    [
        ("factor(k) + as.factor(g)", "C(k) + C(g)"),
        ("relevel(factor(g), ref='b')", "C(g, Treatment('b'))"),
        ("relevel(factor(k), ref='3')", "C(k, Treatment(3))"),
        ("bmi.kg + log(bmi.kg) + I(bmi.kg^2)", "`bmi.kg` + log(`bmi.kg`) + I(`bmi.kg`**2)"),
        ("I(1 + (x - 1.5)^4) + sqrt(x)", "I(1 + (x - 1.5)**4) + np.sqrt(x)"),
        ("(x + g)^2", "x * g"),
    ],
)
def test_r_spellings(in_r, plain):
    assert np.array_equal(design(f"y ~ {in_r}").matrix, design(f"y ~ {plain}").matrix)


@pytest.mark.parametrize("right", ["x + offset(log(n))", "offset(log(n)) + x"])
def test_an_offset_is_the_exposure(right):
    table = read(f"y ~ {right}", "exposure")
    assert (table.headers[SIZE], table[SIZE].tolist()) == ("n", DATA.n.tolist())
    assert Design(Formula.parse(f"y ~ {right}"), table).names == ("Intercept", "x")


def test_an_unknown_reference_level():
    with pytest.raises(InputError, match="g has no level 'z'"):
        design("y ~ relevel(g, 'z')")


def test_cbind_gives_the_trials():
    assert read("cbind(y, n) ~ x", "trials")[SIZE].tolist() == (DATA.y + DATA.n).tolist()
    assert read("cbind(y, n - y) ~ x", "trials")[SIZE].tolist() == DATA.n.tolist()


@pytest.mark.parametrize(
    ("text", "size", "columns", "complaint"),
    [
        ("y ~ offset(log(n))", "", {}, "is for the poisson"),
        ("y ~ offset(n)", "exposure", {}, "For an offset"),
        ("y ~ offset(log(n)):x", "exposure", {}, "For an offset"),
        ("y ~ offset(log(n))", "exposure", {"exposure": "x"}, "already gives"),
        ("cbind(y, n) ~ x", "exposure", {}, "is for the binomial"),
        ("y ~ Intercept", "", {}, "rename that column"),
        ("y ~ " + "x + " * 600 + "x", "", {}, "too long"),
        ("y ~ " + "*".join(["(a+b+c+d+e+f+g+h)"] * 9), "", {}, "too many interactions"),
        ("y ~ (a+b+c+d+e+f+g+h)^9", "", {}, "too many interactions"),
    ],
)
def test_refusals(text, size, columns, complaint):
    with pytest.raises(InputError, match=complaint):
        read(text, size, **columns)


@pytest.mark.parametrize(
    "right", ["1", "g - 1", "x - 1", "g:C(k)", "g * C(k) * x", "g:x", "poly(x, 3):g + bs(n, df=4)"]
)
def test_columns_are_counted_exactly(right):
    built = design(f"y ~ {right}")
    assert count_columns(built.formula.terms, built._widths(), 200) == len(built.names)


def test_a_huge_interaction_is_refused_with_little_memory():
    design("y ~ g")  # so that imports are not measured
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"gives at least [\d,]+ terms"):
            design("y ~ C(p):C(q):C(r):C(s)")
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
