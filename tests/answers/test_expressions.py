import numpy as np
import pytest

from bayes_epi import InputError
from bayes_epi.expressions import evaluate, names_in

VALUES = {
    name: np.array([value, -value])
    for name, value in {
        "tau": 4.0, "sigma.sq": 9.0, "theta[1]": 2.0, "theta[10]": 3.0, "age[T.55-64]": 5.0,
        "lambda": 6.0, "e": 7.0, "log": 8.0, "2 doses": 1.0,
    }.items()
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("1/tau", 0.25),
        ("-tau^2 + sqrt(sigma.sq)", -13),
        ("theta[10] - theta[1]", 1),
        ("age[T.55-64] * lambda", 30),
        ("1e1 * e + `2 doses`", 71),
        ("log(log) / log(2)", 3),
        ("(tau > 0) + (tau > 1)", 2),
        ("0 < tau < 5 and not e < 0", True),
        ("9^9^9", np.inf),
    ],
)
def test_values(text, first):
    assert evaluate(text, VALUES).flat[0] == pytest.approx(first)


def test_names_used():
    assert names_in("theta[1] / tau", VALUES) == ["theta[1]", "tau"]


@pytest.mark.parametrize(
    "text",
    ["", "mu", "tau.real", "open('x')", "theta[2]", "tau +", "[tau]", "'a'", "tau % 2", "1" * 2000],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="expression"):
        evaluate(text, VALUES)
