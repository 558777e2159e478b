"""The files of statistical packages keep their labels, their order and their missing codes."""

import datetime as dt

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from rdata.conversion import ConverterFromPythonToR as Converter
from rdata.conversion.to_r import build_r_list
from rdata.unparser import unparse_file

from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Reading
from bayes_epi.models.columns.roles import SAMPLE, TREND, read_regression, read_roles
from bayes_epi.models.formulas.formula import Design, Formula

CODED = pd.DataFrame({"y": [1.5, 2.5, 4.0, 3.0], "pain": [3, 1, 2, 1], "died": [0, 1, 1, 0]})
LABELS = {"pain": {1: "slight", 2: "moderate", 3: "bad"}, "died": {0: "alive", 1: "dead"}}
ORDER = list(LABELS["pain"].values())
FACTORS = CODED.assign(pain=pd.Categorical(CODED.pain.map(LABELS["pain"]), ORDER))
WRITERS = {
    "d.dta": lambda path: pyreadstat.write_dta(CODED, path, variable_value_labels=LABELS),
    "d.sav": lambda path: pyreadstat.write_sav(CODED, path, variable_value_labels=LABELS),
    "d.parquet": FACTORS.to_parquet,
    "d.rds": lambda path: rdata.write_rds(path, FACTORS),
    "d.RData": lambda path: rdata.write_rda(path, {"study": FACTORS, "seed": 1}),
}


def read(path, formula, size="", **reading):
    return read_regression(path, Formula.parse(formula), size, {}, Reading(**reading))


@pytest.mark.parametrize("name", WRITERS)
def test_labels_keep_their_order(tmp_path, name):
    WRITERS[name](tmp_path / name)
    table = read(tmp_path / name, "y ~ pain")
    assert table["y"].tolist() == CODED.y.tolist()
    names = Design(Formula.parse("y ~ pain"), table).names
    assert names == ("Intercept", "pain[T.moderate]", "pain[T.bad]")


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(CODED, tmp_path / "d.xpt")
    assert read(tmp_path / "d.xpt", "y ~ pain")["pain"].tolist() == [3, 1, 2, 1]


def test_codes_are_numbers_only_beyond_doubt(tmp_path):
    WRITERS["d.dta"](path := tmp_path / "d.dta")
    assert read(path, "died ~ y", "exposure")["died"].tolist() == [0, 1, 1, 0]
    assert read(path, "died ~ y", "trials", event="dead")["died"].tolist() == [0, 1, 1, 0]
    with pytest.raises(InputError, match=r"value label.*pain\.codes"):
        read(path, "pain ~ y")
    assert read(path, "pain.codes ~ y")["pain.codes"].tolist() == [3, 1, 2, 1]


def test_declared_missing_codes_and_dates(tmp_path):
    frame = pd.DataFrame({"date": [dt.date(y, 1, 1) for y in (2020, 2021, 2022)], "y": [4, 8, 5]})
    pyreadstat.write_sav(frame, path := tmp_path / "d.sav", missing_ranges={"y": [8]})
    table = read_roles(path, TREND, {}, Reading(missing="drop"))
    assert (table["time"].tolist(), table.incomplete) == ([2020, 2022], 1)


def save_with_attributes(path, values, attributes, names=None):
    """A data frame whose column x has R attributes. `names` are those of its labels."""
    converter = Converter()

    def pairs(items):
        # A converter that had seen a name would refer back to it, out of order.
        return build_r_list([(Converter().convert_to_r_sym(key), value) for key, value in items])

    def attach(target, items):
        target.attributes, target.info.attributes = pairs(items), True
        target.info.object = "class" in dict(items)

    saved = converter.convert_to_r_data(pd.DataFrame({"x": values, "y": [1.5, 2.5, 4.0]}))
    made = {key: converter.convert_to_r_object(np.array(v)) for key, v in attributes.items()}
    if names:
        attach(made["labels"], [("names", converter.convert_to_r_object(np.array(names)))])
    attach(saved.object.value[0], made.items())
    unparse_file(path, saved)


def test_r_dates_and_haven_labels(tmp_path):
    path = tmp_path / "d.rds"
    for kind, unit in (("Date", 1.0), ("POSIXct", 86_400.0)):
        save_with_attributes(path, unit * np.array([0, 365, 730]), {"class": [kind]})
        assert read(path, "y ~ x")["x"].tolist() == [1970, 1971, 1972]
    labelled = {"labels": [1.0, 2.0], "na_values": [8.0], "class": ["haven_labelled", "double"]}
    save_with_attributes(path, [2.0, 8.0, 1.0], labelled, ["never", "ever"])
    table = read(path, "y ~ x", missing="drop")
    assert (table["x"].tolist(), table.levels["x"]) == (["ever", "never"], ["never", "ever"])


def test_a_workspace_needs_one_data_frame(tmp_path):
    rdata.write_rda(tmp_path / "d.rda", {"a": CODED, "b": CODED})
    with pytest.raises(InputError, match="holds 2 data frames"):
        read(tmp_path / "d.rda", "y ~ 1")


@pytest.mark.parametrize("suffix", ["dta", "sav", "sas7bdat", "xpt", "parquet", "rds"])
def test_a_damaged_file(tmp_path, suffix):
    (path := tmp_path / f"d.{suffix}").write_text("y\n1\n2\n")
    with pytest.raises(InputError, match=f"cannot be read as a .{suffix} file"):
        read_roles(path, SAMPLE, {}, Reading())
