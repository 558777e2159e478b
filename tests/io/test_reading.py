"""Each model's table is read right, or the user is asked, and the option offered settles it."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Reading
from bayes_epi.models.columns import roles
from bayes_epi.models.columns.counts import exposures, yes_or_no
from bayes_epi.models.columns.roles import RATE, SAMPLE, SIZE, STUDIES, TREND
from bayes_epi.models.formulas.formula import Design, Formula

quick = settings(derandomize=True, max_examples=25, deadline=None, database=None)


@pytest.fixture
def save(tmp_path):
    def save(content, name="d.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


def asks(*parts):
    return pytest.raises(InputError, match=".*".join(map(re.escape, parts)))


def read(data, wanted, columns=None, **reading):
    return roles.read_roles(data, wanted, columns or {}, Reading(**reading))


def regression(data, formula, size="", columns=None, **reading):
    parsed = Formula.parse(formula)
    return roles.read_regression(data, parsed, size, columns or {}, Reading(**reading))


def terms(data, formula, **reading):
    return Design(Formula.parse(formula), regression(data, formula, **reading)).names[1:]


def days(table):
    return np.round(np.diff(table["time"]) * 365).tolist()


@quick
@given(
    header=st.text("abcdeghijklmopqrsu.", min_size=4, max_size=9).map("n".__add__),
    counts=st.lists(st.integers(1, 5000).map(lambda n: 2 * n), min_size=4, max_size=4),
)
def test_cell_counts_are_asked_about_whatever_their_header(header, counts):
    cells = {"ate": ["yes", "yes", "no", "no"], "ill": [1, 0, 1, 0], header: counts}
    with asks(f"--column frequency={header}", "--column frequency=none"):
        regression(cells, "ill ~ ate", "trials")
    table = regression(cells, "ill ~ ate", "trials", {"frequency": header})
    assert (len(table), table.frequencies.tolist()) == (4, counts)
    assert regression(cells, "ill ~ ate", "trials", {"frequency": "none"}).records == 4


def test_other_tables_of_counts():
    cells = {"sex": [*"ffffmmmm"], "ate": [1, 1, 0, 0] * 2, "ill": [1, 0] * 4}
    with asks("frequency=total"):
        regression(cells | {"total": [9, 4, 2, 8, 7, 3, 1, 9]}, "ill ~ ate", "trials")
    with asks("frequency=corps"):
        read({"deaths": [0, 1, 2, 3], "corps": [90, 60, 20, 4]}, RATE)
    assert len(regression(cells | {"id": range(1, 9)}, "ill ~ ate + sex", "trials")) == 8
    assert len(read({"year": [2001, 2005, 2009], "cases": [14, 9, 30]}, RATE)) == 3


def test_no_column_is_used_for_want_of_another():
    with asks("--column y=HEADER", "column 'mass', row 2, '64 kg'"):
        read({"id": [1, 2, 3], "mass": ["70", "64 kg", "81"]}, SAMPLE)
    with asks("--column count=HEADER", "'<5'"):
        read({"year": [2001, 2002], "reports": ["<5", "8"]}, RATE)
    assert read({"mass": [70, 64]}, SAMPLE).headers == {"y": "mass"}


def test_a_doubtful_exposure():
    data = {"y": [3, 9, 4], "exposure": [1, 2, 3], "person_years": [80, 95, 70]}
    with asks("exposure=exposure", "exposure=person_years", "exposure=none"):
        regression(data, "y ~ 1", "exposure")
    assert regression(data, "y ~ exposure", "exposure").headers[SIZE] == "person_years"
    with asks("exposure=py", "exposure=none"):
        regression({"y": [3, 9, 4], "py": [20, 1, 35]}, "y ~ 1", "exposure")
    with asks("not above 0", "exposure=none"):
        exposures(read({"cases": [3, 9], "exposure": [0, 1]}, RATE))
    with asks("'urban' is not", "exposure=none"):
        read({"cases": [3, 9], "population": ["urban", "rural"]}, RATE)


def test_diagnostic_tests_go_by_name():
    def headers(data, **columns):
        return roles.read_tests(data, columns, Reading()).headers

    survey = {"pcr": ["pos", "pos", "neg", "neg"], "male": [1, 0, 1, 0], "count": [3, 5, 80, 70]}
    with asks("'pcr', 'male'", "--column test1=HEADER"):
        headers(survey)
    assert headers(survey, test="pcr") == {"test1": "pcr", "count": "count"}
    assert headers({"test2": [1, 0, 0], "test1": [1, 1, 0]})["test1"] == "test1"
    assert headers({"pcr": ["+", "-"], "n": [4, 90]}) == {"test1": "pcr", "count": "n"}
    with asks("--column count=sera", "count=none"):
        headers({"test1": ["+", "-"], "sera": [4, 90]})


def test_rows_out_of_line(save):
    for path in (save("a,y,b\n1,2,3\n4,5\n6,7,8\n"), save("a y b\n1 2 3\n4   5\n6 7 8\n", "d.txt")):
        with asks("row 3: fewer fields"):
            read(path, SAMPLE, missing="drop")
    for text in ('"a" "y"\n"7" 1 2\n"9" 3 4\n', "a y\n1 1 2\n2 3 4\n"):
        assert read(save(text, "r.txt"), SAMPLE)["y"].tolist() == [2, 4]


@quick
@given(
    start=st.dates(dt.date(1950, 1, 1), dt.date(2060, 1, 1)),
    form=st.sampled_from([("date", "%Y%m%d"), *(("week", f"%G{m}%V") for m in ("", "-", "-W"))]),
)
def test_compact_dates_and_weeks_read_like_iso_dates(start, form):
    mondays = pd.date_range(start, periods=60, freq="W-MON")
    table = read({form[0]: mondays.strftime(form[1]), "count": [3] * 60}, TREND)
    assert table.dated == {"time"}
    assert table["time"] == pytest.approx(read({"date": mondays, "count": [3] * 60}, TREND)["time"])


def test_weeks_and_months():
    count = {"count": [3, 4, 6]}
    for mmwr in ([201452, 201453, 201501], [201551, 201552, 201601]):
        assert days(read({"week": mmwr} | count, TREND)) == [7, 7]
    assert days(read({"month": [202311, 202312, 202401]} | count, TREND)) == [30, 31]
    with asks("a week, or a month"):
        read({"time": [202311, 202312, 202401]} | count, TREND)
    with asks("row 3", "is no week"):
        read({"week": [202351, 202352, 202354]} | count, TREND)
    for part, values, gaps in (("month", [11, 12, 1], [30, 31]), ("week", [51, 52, 1], [7, 7])):
        data = {"year": [2023, 2023, 2024], part: values} | count
        with asks(f"--column time=year+{part}"):
            read(data, TREND)
        assert days(read(data, TREND, {"time": f"year+{part}"})) == gaps


def test_levels(save):
    towns = ["St Paul", "St\u00a0Paul", "St  Paul\u200b", "Malm\u00f6", "Malmo\u0308"]
    assert terms({"y": range(5), "g": towns}, "y ~ g") == ("g[T.St Paul]",)
    codes = save("g,y\n410.1,1\n410.10,2\n428.0,3\n")
    assert terms(codes, "y ~ C(g)") == ("C(g)[T.410.10]", "C(g)[T.428.0]")
    stages = save("g,y\n1,1\n2,2\n2b,3\n")
    assert terms(stages, "y ~ factor(g)") == ("C(g)[T.2]", "C(g)[T.2b]")
    with asks("'2b'", "C(g)"):
        terms(stages, "y ~ g")
    assert terms(save("g,y\n10,1\n9,2\n"), "y ~ C(g)") == ("C(g)[T.10]",)


def test_missing_values(save):
    path = save("y,g,x,unused\n7.5,EU,,\n2,NA,3,\n3,EU,NA,\n4,AS,5,\n5,EU,6,\n")
    with asks("1 in column 'g' (row 3 is 'NA'); 2 in column 'x'", "--missing drop"):
        regression(path, "y ~ g + x")
    table = regression(path, "y ~ g + x", missing="drop")
    assert (table.rows.tolist(), table.incomplete) == ([5, 6], 3)
    assert terms(path, "y ~ g", na="") == ("g[T.EU]", "g[T.NA]")
    with asks("no complete row"):
        regression(path, "y ~ unused", missing="drop")
    with asks("only drop"):
        Reading(missing="impute")
    cells = {"y": [1, None, 3], "n": [10, 20, 30]}
    table = read(cells, SAMPLE, {"frequency": "n"}, missing="drop")
    assert (table.records, table.incomplete) == (40, 20)


@pytest.mark.parametrize("code", ["-999", "999", "-99", "9999", "-9"])
def test_a_sentinel_is_asked_about(save, code):
    path = save(f"y\n61.5\n{code}.0\n99\nNA\n70\n")
    with asks("row 3", f"--na={code},NA --missing drop", "--na=NA"):
        read(path, SAMPLE, missing="drop")
    assert read(path, SAMPLE, na=f"{code},NA", missing="drop")["y"].tolist() == [61.5, 99, 70]
    assert len(read(path, SAMPLE, na="NA", missing="drop")) == 4
    assert len(read([1, int(code)], SAMPLE, na=[int(code)], missing="drop")) == 1


def test_a_dash_is_asked_about():
    with asks("row 2, column 'g': '-'", "--na=- --missing drop", "--na=''"):
        regression({"y": [1, 2, 3], "g": ["yes", "-", "no"]}, "y ~ g")


@quick
@given(st.lists(st.tuples(*[st.none() | st.integers(1, 9)] * 2), max_size=12))
def test_dropping_keeps_each_record_whole(tmp_path_factory, records):
    records = [(1, 2), *records]
    path = tmp_path_factory.getbasetemp() / "gaps.csv"
    path.write_text("y,x\n" + "".join(f"{y or 'NA'},{x or ''}\n" for y, x in records))
    table = regression(path, "y ~ x", missing="drop", keep_totals=True)
    assert list(zip(table["y"], table["x"], strict=True)) == [r for r in records if all(r)]
    assert table.records + table.incomplete == len(records)


def test_totals_and_their_look_alikes():
    surgery = {"op": ["Total", "Partial", "Total", "Partial"], "y": [2.5, 1.5, 3.5, 2.0]}
    assert len(read(surgery, SAMPLE)) == 4
    trials = {role.name: [20, 30, 50] for role in STUDIES[:4]}
    for data, wanted in [
        ({"type": ["AML", "CLL", "ALL"], "cases": [8, 15, 6]}, RATE),
        ({"sex": ["F", "M", "Total"] * 2, "y": [1, 3, 2, 5, 7, 6]}, SAMPLE),
        ({"age": ["a", "b", "Total", "a", "Total"], "cases": [4, 3, 7, 5, 5]}, RATE),
        (trials, STUDIES),
    ]:
        with asks("real record, add --keep-totals"):
            read(data, wanted)
        assert len(read(data, wanted, keep_totals=True)) == len(pd.DataFrame(data))
    with asks("sum of all the other rows"):  # though one of its parts is left out
        data = {"y": [12, 7, 3, 9, 31], "x": [1, None, 5, 2, 3]}
        regression(data, "y ~ x", missing="drop")


def test_events():
    def outcome(values, **reading):
        table = regression({"y": values}, "y ~ 1", "trials", **reading)
        return yes_or_no(table, "y").tolist(), table.event["y"]

    assert outcome(["Case", "control", "Case"]) == ([1, 0, 1], "Case")
    assert outcome([0, 1]) == ([0, 1], "1")
    assert outcome([0, 1], event=0) == ([1, 0], "0")
    assert outcome(["dead", "alive"], event="Dead") == ([1, 0], "dead")
    with asks("--event alive or --event dead"):
        outcome(["dead", "alive"])
    for values in (["alive", "gone"], ["dead", "alive", "lost"]):
        with asks("needs that value and one other"):
            outcome(values, event="dead")
    with asks("--event is for"):
        read([1, 2], SAMPLE, event="2")
    with asks("must hold counts", "trials=none"):
        regression({"y": ["yes", "no"], "trials": [4, 9]}, "y ~ 1", "trials")


def test_status_codes_are_not_counts():
    data = {"status": [2, 1, 2]}
    with asks("--event 2", "--event counts"):
        regression(data, "status ~ 1", "exposure")
    assert regression(data, "status ~ 1", "exposure", event="2")["status"].tolist() == [1, 0, 1]
    assert regression(data, "status ~ 1", "exposure", event="counts")["status"].sum() == 5


def test_notes_quote_no_record(save):
    path = save("Seen by Dr Okoro\n\ndate,cases\n2021-03-04,5\n2021-07-09,8\n\nNote: Ann Li left\n")
    assert not re.search("Okoro|Ann|2021", " ".join(read(path, TREND).notes))
