"""Tables, draws and BUGS data agree on what a text file says."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bayes_epi.errors import InputError
from bayes_epi.io import delimited
from bayes_epi.io.bugs.data import read_data
from bayes_epi.io.draws import read_draws
from bayes_epi.io.tables.reader import read_table
from bayes_epi.io.tables.table import Reading, Role

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
NAMES = ["décès", "b", "c"]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    grid=arrays(
        float,
        st.tuples(st.integers(2, 6), st.integers(1, 3)),
        elements=st.floats(allow_nan=False, allow_infinity=False),
    ),
    encoding=st.sampled_from(ENCODINGS),
    separator=st.sampled_from([",", ";", "\t", "|", " ", "   "]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(".,"),
)
def test_a_grid_reads_the_same_as_a_table_and_as_draws(
    tmp_path_factory, grid, encoding, separator, newline, mark
):
    grid[0] = 0.5  # settles the decimal mark
    names = NAMES[: grid.shape[1]]
    lines = [separator.join(names)]
    for row in grid.tolist():
        cells = [repr(value).replace(".", mark) for value in row]
        lines.append(separator.join(f'"{cell}"' if separator in cell else cell for cell in cells))
    path = tmp_path_factory.getbasetemp() / "grid.txt"
    path.write_bytes((newline.join(lines) + newline).encode(encoding))

    as_written = Reading(na="", keep_totals=True)  # a 99 or a sum may come up by chance
    table = read_table(path, [Role(name) for name in names], reading=as_written)
    draws = read_draws(path).draws
    assert list(draws.names) == names
    np.testing.assert_array_equal(draws.values, grid.T)
    np.testing.assert_array_equal([table[name] for name in names], grid.T)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_coda_and_bugs_data_in_any_encoding(tmp_path, encoding):
    (tmp_path / "CODAindex.txt").write_text("décès 1 2\n", encoding)
    (tmp_path / "CODAchain1.txt").write_text("1 0.5\n2 1.5\n", encoding)
    assert read_draws(tmp_path).draws.flat("décès").tolist() == [0.5, 1.5]
    (tmp_path / "data.txt").write_text("# décès\nlist(y = c(1, 2))\n", encoding)
    data, _ = read_data(tmp_path / "data.txt", "model { for (i in 1:2) { y[i] ~ dpois(1) } }")
    assert data["y"].tolist() == [1, 2]


def test_a_character_cut_by_the_sample_does_not_change_the_encoding(tmp_path):
    text = "a" + "é" * 10 + "a" * (delimited.SAMPLE_SIZE - 22) + "é\n"
    (tmp_path / "long.txt").write_text(text, "utf-8")
    with delimited.open_text(tmp_path / "long.txt") as file:
        assert file.read() == text


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("1,5;2,5\n3,5;4,5", ";"),
        ("M[1,1] M[1,2]\n1,5 2,5\n3,5 4,5", " "),
        ("a,b\n1,\t2\n3,\t4", ","),
        ("answers,age\n1;2,35\n2;3,41\n1;4,29", ","),
    ],
)
def test_separators_that_could_be_mistaken(text, separator):
    assert delimited.find_separator(text.split("\n"), allow_spaces=True) == separator


def test_draws_have_no_thousands_separators(tmp_path):
    (tmp_path / "draws.csv").write_text("0.5;1.5\n1,234;2.5\n")
    with pytest.raises(InputError, match=r"line 2.*'1,234' is not a number"):
        read_draws(tmp_path / "draws.csv")
