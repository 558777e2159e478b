"""An option that an error suggests must work when it is pasted into a shell."""

import re
import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_epi.cli.arguments import parser
from bayes_epi.draws import element_names
from bayes_epi.errors import InputError
from bayes_epi.io.draws import match, read_draws

WORD = r"(?:'[^']*'|\"'\"|[\w@%+=:/-]|[.,](?=\S))+"
OPTION = rf"--(?:map|names|only|weights|log-weights)[ =](?!(?:for|if)\b){WORD}"
B, THETA = element_names("b", (2,)), element_names("theta", (3,))
MODELS = [["mu", "sigma2"], B, ["mu", *B], ["I(age>=65)", "bs(x, 3)"], ["-d", "it's"]]
ODD = ["(Intercept)", "x, y", "a b", "it's", "$HOME", "`", "1st", "-z", "lambda", "a=b", "é", "tau"]
ODD += ["z[1]", "z[2]", "z.3", "log(x)", "a:b", "x^2", '"q"', "mu", "it's[a]", "it's[b]", "log mu"]
COLUMNS = st.sampled_from(ODD) | st.text("uv12 ()[],.`'\"$=-*\\", min_size=1, max_size=6)


def table(names):
    """The first column holds 1.5, the second 2.5, and so on."""
    return read_draws({name: np.full(9, at + 1.5) for at, name in enumerate(names)})


def followed(supplied, model, typed=(), again=False, **fixed):
    """The draws after each remedy that the error offers. Adjacent options are one remedy."""
    given = parser().parse_args(["check", "x", "--model", "m", *typed])
    options = {"mapping": dict(given.map or ()), "names": given.names, "only": given.only}
    try:
        return [match(supplied, model, model, **options, **fixed)]
    except InputError as error:
        message = str(error)
    assert again or not typed, (typed, message)
    remedies = [*map(shlex.split, re.findall(rf"{OPTION}(?: {OPTION})*", message))]
    assert remedies, message
    assert not {word for remedy in remedies for word in remedy if "=" in word} & {*typed}, message
    again = "lacks" not in message  # an error about one variable may hide one about another
    return [
        draws
        for remedy in remedies
        for draws in followed(supplied, model, (*typed, *remedy), again, **fixed)
    ]


@settings(max_examples=300)
@given(st.lists(COLUMNS, min_size=1, max_size=4, unique=True), st.sampled_from(MODELS))
def test_any_names(columns, model):
    followed(table(columns), model)


@pytest.mark.parametrize(
    ("columns", "model", "fixed", "expected"),
    [
        (["(Intercept)", "dose (mg)"], B, {}, [1.5, 2.5]),
        (["my b[2]", "my b[1]"], B, {}, [2.5, 1.5]),
        (["mu", "log sigma"], ["mu", "sigma"], {}, [1.5, np.exp(2.5)]),
        (["theta[1]", "theta[2]"], THETA, {}, [1.5, 2.5]),
        (["b[1]", "b[2]"], B, {"labels": {"b[2]": "b[0]", "b[1]": "b[1]"}}, [2.5, 1.5]),
        (["b[1]", "b[2]", "b[3]"], B, {}, [1.5, 2.5]),
        (["mu", "M U"], ["mu"], {}, [2.5]),
        (["V1", "V2", "V3"], B, {}, [1.5, 2.5]),
        (["V1", "V2"], THETA, {}, [1.5, 2.5]),
    ],
)
def test_the_first_remedy_gives_the_right_values(columns, model, fixed, expected):
    assert followed(table(columns), model, **fixed)[0].values[:, 0].tolist() == expected


def test_unnamed_columns():
    values = np.linspace(0.1, 0.9, 9)
    counted = followed(read_draws(np.column_stack([values, np.arange(9)])), B)
    np.testing.assert_array_equal(counted[0].values, [values])
    assert followed(read_draws(np.column_stack([values] * 3)), B)[0].names == tuple(B)


@pytest.mark.parametrize("columns", [["mu", "b's weight"], ["mu", "log weight", "wt"]])
def test_weights(columns):
    supplied = read_draws({name: np.linspace(1, 2, 9) for name in columns})
    with pytest.raises(InputError) as error:
        match(supplied, ["mu"], ["mu"])
    remedies = [*map(shlex.split, re.findall(OPTION, str(error.value)))]
    assert len(remedies) == len(columns)
    for flag, value in remedies:
        draws = match(supplied, ["mu"], ["mu"], **{flag[2:].replace("-", "_"): value})
        assert (draws.log_weights is None) == (value == "none")
