"""Users' tables give the right values, or a message that names the cause."""

import datetime as dt
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_epi.errors import InputError
from bayes_epi.io.tables import cells
from bayes_epi.io.tables.reader import read_headers, read_table
from bayes_epi.io.tables.table import Role

X = [Role("x")]
ANY = [Role("x", kind="any")]
TIME = [Role("time", kind="time")]
TREND = [
    Role("time", kind="time", aliases=("year", "date")),
    Role("count", aliases=("cases", "deaths")),
    Role("person_time", required=False, aliases=("population", "exposure")),
]


@pytest.fixture
def save(tmp_path):
    def save(content, name="d.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "d.xlsx")
        return tmp_path / "d.xlsx"

    return workbook


def refused(message):
    return pytest.raises(InputError, match=re.escape(message))


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("year,cases\n2001,1.5\n2002,1234\n", [2, 3]),
        ("year,cases\r2001,1.5\r\n2002,1234", [2, 3]),
        ("\ufeff YEAR , Cases\n 2001 , 1.5\n2002,\t1.234e3\n", [2, 3]),
        ("year;cases\n2001;1,5\n2002;1.234\n", [2, 3]),
        ("year;cases\n2001;1,5\n2002;1\u00a0234\n".encode("cp1252"), [2, 3]),
        ("year\tcases\n2001\t1.5\n2002\t1,234\n".encode("utf-16"), [2, 3]),
        ('"","year","cases"\n"1",2001,1.5\n"2",2002,"1,234"\n', [2, 3]),
        ("\nyear,,cases,\n2001,,1.5,\n\n  \n,,,\n2002,,1234,\n,,,\n", [3, 7]),
        ("year,cases\n2001,1.5,\n2002,1234,\n", [2, 3]),
        ("Cases\nRows,2\n\nyear,cases\n2001,1.5\n2002,1234\nSource: CDC, 2020\n", [5, 6]),
        ("A title\nyear,cases\n2001,1.5\n2002,1234\nProvisional data\n", [3, 4]),
        ("cases,year,note\n1.5,2001,\n1234,2002,NA\n\nsee the report,,\n", [2, 3]),
        ('year,cases,note\n2001,1.5,"two\nlines, here"\n2002,1234,\n', [2, 3]),
        ("sex,year,cases\nTotal,2001,1.5\nTotal,2002,1234\n", [2, 3]),
        ("op,year,cases\nTotal hip,2001,1.5\nTotal knee,2002,1234\n", [2, 3]),
        ("a,a,year,cases\n1,?,2001,1.5\ninf,,2002,1234\n", [2, 3]),
    ],
)
def test_untidy_files_read_like_the_clean_one(save, content, rows):
    table = read_table(save(content), TREND)
    assert table["time"].tolist() == [2001, 2002]
    assert table["count"].tolist() == [1.5, 1234]
    assert table.rows.tolist() == rows
    assert "person_time" not in table


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("4.5\n3\n", [4.5, 3]),
        ("7", [7]),
        ("body weight\n4.5\n−3\n", [4.5, -3]),
        ("A title\n\nweight\n4.5\n3\n", [4.5, 3]),
        ("A title\n\nweight\n4.5\n3\n\nTwo words\n", [4.5, 3]),
        ("x\n4,5\n3,25\n", [4.5, 3.25]),
        (",0\n0,4.5\n1,3\n", [4.5, 3]),
        ("Unnamed: 0,weight\n0,4.5\n1,3\n", [4.5, 3]),
        ("x,flag\n4.5,\n3,x\n2,\n", [4.5, 3, 2]),
        ('"x"\n"a" 4.5\n"b" 3\n'.replace(" ", "\t"), [4.5, 3]),
        ("id,x\na,1.234\nb,2.345\n", [1.234, 2.345]),
        ("x;y\n1.234;0,5\n2.345;1\n", [1234, 2345]),
        ("x;y\n1.234;0.5\n2.345;1\n", [1.234, 2.345]),
        ("x;y\n1,234,567;a\n2,345;b\n", [1234567, 2345]),
    ],
)
def test_one_column(save, content, values):
    assert read_table(save(content), X)["x"].tolist() == values


def test_text_lined_up_with_spaces(save):
    table = read_table(save("year   cases\n2001       3\n  2002    14 \n", "d.txt"), TREND)
    assert table["count"].tolist() == [3, 14]


def test_choices_are_noted(save):
    path = save("Décès\nyear;deaths\n2001;1,5\n2002;2\nSource: Insee\n".encode("cp1252"))
    table = read_table(path, TREND)
    assert table.source == str(path)
    assert table.headers == {"time": "year", "count": "deaths"}
    assert table.notes == (
        "Skipped row(s) 1, above the table.",
        "Skipped row(s) 5, below the table.",
        "Used column 'year' for time.",
        "Used column 'deaths' for count.",
        "Column 'deaths' was read with a decimal comma.",
    )
    assert read_table(save("x\n1\n2\n"), X).notes == ()
    assert "row 3" in read_table(save("x\n1\n\n2\n"), X).notes[0]
    assert "row 2" in read_table(save('x\n""\n1\n2\n'), X).notes[0]
    assert "time is in days" in read_table([43835, 43876], TIME).notes[0]
    assert "no header" in read_table(save("1\n2\n"), X).notes[0]


@pytest.mark.parametrize(
    ("content", "roles", "message"),
    [
        *(
            (f"year,cases\n1,2\n2,{cell}\n3,4\n", TREND, "1 in column 'cases' (row 3 is")
            for cell in ("", "NA", "NaN", ".", "#DIV/0!")
        ),
        *(
            (f"year,cases\n1,2.5\n2,{cell}\n", TREND, f"row 3, column 'cases': '{cell}' is not a")
            for cell in ("inf", "1e999", "<5", "about 3", "12%", "0x10", "1_0", "1 2")
        ),
        ("x;y\n1.5;a\n2.5;a\n3,5;a\n", X, "row 4, column 'x': '3,5' is not"),
        ("x;y\n12;a\n1.234;b\n", X, "row 3, column 'x': '1.234' is ambiguous"),
        ('x,y\n"1,234",a\n12,b\n', X, "row 2, column 'x': '1,234' is ambiguous"),
        ("NA\n1\n2\n", X, "1 in column 'x' (row 1 is"),
        ("<0.5\n1\n2\n", X, "row 1, column 'x': '<0.5'"),
        ("weight\nabout 3\n1\n2\n", X, "row 2, column 'weight'"),
        ("x\n1\n2\nnot done\n", X, "row 4, column 'x': 'not done'"),
        ("x\n1\n2\nx\n3\n", X, "row 4, column 'x'"),
        ("state,x\nOhio,1\nIowa,2\nNew York,\n", X, "1 in column 'x' (row 4 is"),
        ("year,cases\n1,2\n2,3\n3\n", TREND, "row 4: fewer fields than the header's 2"),
        ("year,cases\n1,2\n2,3\nTotal,5\n", TREND, "row 4: 'Total' may mark a summary"),
        ("area,x\na,2\n TOTAL ,2\nb,3\n", X, "row 3: 'TOTAL' may mark a summary"),
        ("area,x\na,2\nb,3\nTotal cases,5\n", X, "row 4: 'Total cases' may mark a summary"),
        ("year,cases\n1,2\n2,3,5\n3,4\n", TREND, "row 3: more fields than the header's 2"),
        ("year,cases\n1,2,5\n2,3,5\n", TREND, "row 2: more fields"),
        ('x,note\n1,a\n2,"b\n3,c\n4,d\n', X, "row 3: a quotation mark"),
        pytest.param('x,y\n1,"a\n' + "1,a\n" * 600_000, X, "unclosed quotation", id="long quote"),
        ("x,x\n1,2\n", X, "2 columns are headed 'x'"),
        ("a,b\n1,2\n", X, "The headers are 'a', 'b'. Choose with --column x=HEADER."),
        ("a,b\n1,2\n", TREND, "--column time=HEADER --column count=HEADER"),
        ("year,cases,deaths\n1,2,3\n", TREND, "--column count=cases or --column count=deaths"),
        ("day,cases,n\n2020-01-01,2,3\n", TREND, "--column time=HEADER"),
        ("a,4.5\nb,3\n", X, "add a row of names"),
        ("x\n1\n0\nyes\n", ANY, "row 4, column 'x': 'yes' is not"),
        ("x\nyes\nNA\nno\n", ANY, "1 in column 'x' (row 3 is"),
        ("time\n01/01/2020\n01/02/2020\n", TIME, "row 3, column 'time': '01/02/2020' is ambig"),
        ("time\n13/01/2020\n01/14/2020\n", TIME, "is not a number or a date"),
        ("time\n2020-01-01\ntoday\n", TIME, "row 3, column 'time': 'today'"),
        ("time\n2020-01-01\n2020-02-30\n", TIME, "row 3, column 'time'"),
        ("time\n31/01/70\n31/01/68\n", TIME, "row 3, column 'time'"),
        ("time\n2001-02\n2002-03\n", TIME, "looks like a season"),
        ("year,cases\n", TREND, "no rows of data"),
        ("", X, "is empty"),
        (",,\n \n", X, "is empty"),
        (bytes(range(256)), X, "is not text"),
        (b"PK\x03\x04 cut short", X, "cannot be opened as a workbook"),
    ],
)
def test_refusals_name_the_cause(save, content, roles, message):
    with refused(message) as error:
        read_table(save(content), roles)
    assert "d.csv" in str(error.value)


def test_unreadable_paths(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with refused(f"Cannot read {path}"):
            read_table(path, X)


def test_limits(save, monkeypatch):
    monkeypatch.setattr(cells, "MAX_ROWS", 2)
    assert len(read_table(save("x\n1\n2\n"), X)) == 2
    for source in (save("x\n1\n2\n3\n"), [1, 2, 3]):
        with refused("more than 2 rows"):
            read_table(source, X)
    monkeypatch.setattr(cells, "MAX_BYTES", 3)
    with refused(" MB"):
        read_table(save("x\n1\n2\n"), X)


def test_explicit_columns(save):
    path = save("time,count,Person-Time,Other Count\n1,2,3,4\n")
    table = read_table(path, TREND, {"count": "other_count"})
    assert [table[role.name][0] for role in TREND] == [1, 4, 3]
    assert read_table(save("area,2019,2020\na,1,2\n", "w.csv"), X, {"x": "2020"})["x"] == [2]
    with refused("The roles are 'time', 'count', 'person_time'"):
        read_table(path, TREND, {"y": "count"})
    with refused("--column count=n does not exist. The headers are 'time', 'count'"):
        read_table(path, TREND, {"count": "n"})
    with refused("given to two roles"):
        read_table(path, TREND, {"count": "time", "time": "time"})


def test_optional_roles_are_not_guessed():
    assert "person_time" not in read_table({"time": [1], "count": [2], "n": [3]}, TREND)
    with refused("--column person_time=exposure to use it, or --column person_time=none"):
        read_table({"time": [1], "count": [2], "population": [3], "exposure": [4]}, TREND)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%m/%d/%Y 0:00",
        "%Y-%m-%dT00:00+09:00",
    ],
)
def test_dates_become_years(form):
    days = [dt.date(2019, 3, 15), dt.date(2020, 3, 15), dt.date(2021, 1, 1)]
    table = read_table([day.strftime(form) for day in days], TIME)
    assert table["time"].tolist() == [2019 + 73 / 365, 2020 + 73 / 365, 2021]
    assert table["time"][1] - table["time"][0] == 1
    assert "time is in years" in table.notes[0]


def test_dates_without_a_header_keep_their_first(save):
    assert read_table(save("1 Jan 2020\n1 Jan 2021\n"), TIME)["time"].tolist() == [2020, 2021]


def test_time_keeps_rising_through_a_leap_day():
    hours = pd.date_range("2020-02-27", "2020-03-02", freq="6h")
    assert (np.diff(read_table(hours, TIME)["time"]) > 0).all()


@pytest.mark.parametrize(
    "words", [["TRUE", "FALSE"], ["+", "-"], ["0", "1-4", "35-44"], ["None", "High"]]
)
def test_words_stay_words(save, words):
    column = read_table(save("x\n" + " \n".join(words)), ANY)["x"]
    assert column.dtype == object
    assert column.tolist() == words


def test_numbers_of_any_kind_are_floats(save):
    assert read_table(save("x\n1\n0\n"), ANY)["x"].dtype == np.float64


def test_workbook(workbook):
    data = [["Title"], [], [None, "Date", "Cases"]]
    data += [[None, dt.date(2020, 1, 1), 1.234], [None, dt.datetime(2021, 1, 1), "2,5"]]
    path = workbook(About=[["Made in"], [2024]], Data=data)
    table = read_table(path, TREND)
    assert table["time"].tolist() == [2020, 2021]
    assert table["count"].tolist() == [1.234, 2.5]
    assert table.rows.tolist() == [4, 5]
    assert table.notes[0] == "Read sheet 'Data'."
    assert read_headers(path) == ["Date", "Cases"]


def test_a_named_column_outranks_a_guess_on_another_sheet(workbook):
    assert read_table(workbook(A=[["n"], [1], [2]], B=[["x"], [3]], C=[]), X)["x"] == [3]


def test_workbook_refusals(workbook):
    with refused("sheets 'A', 'B' all fit"):
        read_table(workbook(A=[["x"], [1]], B=[["x"], [2]]), X)
    with refused("sheet 'B' has missing values: 1 in column 'x' (row 3 is '#N/A')"):
        read_table(workbook(A=[], B=[["x"], [1], ["#N/A"]]), X)
    with refused("row 3, column 'x': 'True' is not"):
        read_table(workbook(A=[["x"], [1], [True]]), X)


@pytest.mark.parametrize(
    "data",
    [
        [1.234, 2],
        ["1.234", 2],
        np.array([1.234, 2]),
        pd.Series([1.234, 2], index=[7, 3], name="weight", dtype="Float64"),
        pd.DataFrame([1.234, 2]),
        {"x": pd.Series([1.234, 2], index=[7, 3]), "y": pd.Series(["a", None])},
    ],
)
def test_data_in_memory(data):
    table = read_table(data, X)
    assert (table.source, table.rows.tolist()) == ("the data", [1, 2])
    assert table["x"].tolist() == [1.234, 2]


@pytest.mark.parametrize(
    ("data", "roles", "message"),
    [
        ([1, np.nan], X, "1 in column 'x' (row 2 is"),
        (["a", None], ANY, "1 in column 'x' (row 2 is"),
        ([1, np.inf], X, "'inf' is not a finite number"),
        ([True, False], X, "'True' is not a finite number"),
        (pd.Series([1, 2, 3], index=["a", "b", "All"]), X, "row 3: 'All' may mark a summary"),
        ([], X, "no rows"),
        ([1, 2], TREND, "cannot tell which column"),
        (np.ones((2, 2)), X, "not a table"),
        ({"x": [1], "y": [1, 2]}, X, "not a table"),
    ],
)
def test_refusals_in_memory(data, roles, message):
    with refused(message):
        read_table(data, roles)


def test_a_named_index_is_a_column():
    frame = pd.DataFrame({"year": [2001, 2001, 2002], "cases": [1, 2, 4]}).groupby("year").sum()
    table = read_table(frame, TREND)
    assert (table["time"].tolist(), table["count"].tolist()) == ([2001, 2002], [3, 4])


def test_read_headers(save):
    assert read_headers(save("A title\n\n;year;cases\n1;2001;3\n2;2002;4\n")) == ["year", "cases"]
    assert read_headers(save("test,disease\npos,yes\nneg,no\n")) == ["test", "disease"]
    assert read_headers(save("1\n2\n")) == []
    assert read_headers(pd.DataFrame({"a": [1]})) == ["a"]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=8),
    style=st.sampled_from([",.", ";,", ";.", "\t.", "\t,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    titles=st.lists(st.sampled_from(["", "Décès par année"]), max_size=2),
)
def test_round_trip(tmp_path_factory, values, style, encoding, newline, titles):
    separator, mark = style
    values = [0.5, *values]  # settles the decimal mark
    rows = [f"{year}{separator}{value!r}".replace(".", mark) for year, value in enumerate(values)]
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    path.write_bytes(newline.join([*titles, f"year{separator}cases", *rows]).encode(encoding))
    table = read_table(path, TREND)
    assert table["count"].tolist() == values
    assert table.rows.tolist() == [len(titles) + 2 + at for at in range(len(values))]
