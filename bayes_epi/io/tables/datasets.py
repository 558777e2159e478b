"""The files of Stata, SPSS, SAS, Parquet and R, as data frames with their value labels."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_epi.errors import InputError

PYREADSTAT = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
R_SUFFIXES = (".rds", ".rdata", ".rda")
SUFFIXES = (*PYREADSTAT, *R_SUFFIXES, ".parquet")


class Dataset(NamedTuple):
    frame: pd.DataFrame  # a labelled column holds its labels
    codes: dict[str, pd.Series]  # the numbers behind the labels, by header


def read_dataset(name: str, most_rows: int) -> Dataset:
    """Declared missing codes come back as nulls. Reading may stop after `most_rows`."""
    suffix = Path(name).suffix.lower()
    try:
        if suffix in PYREADSTAT:
            return _from_pyreadstat(name, PYREADSTAT[suffix], most_rows)
        if suffix in R_SUFFIXES:
            return Dataset(_from_r(name), {})
        return Dataset(pd.read_parquet(name), {})
    except InputError:
        raise
    except Exception as error:  # each library fails on a damaged file in many ways of its own
        raise InputError(
            f"{name} cannot be read as a {suffix} file ({error}). Save it again, or as CSV."
        ) from error


def _from_pyreadstat(name: str, reader: str, most_rows: int) -> Dataset:
    import pyreadstat

    frame, about = getattr(pyreadstat, reader)(name, row_limit=most_rows)
    codes = {}
    for header, labels in about.variable_value_labels.items():
        if frame[header].isin(list(labels)).any():
            codes[header] = frame[header]
            frame[header] = _labelled(frame[header], labels)
    return Dataset(frame, codes)


def _labelled(codes: pd.Series, labels: Mapping[Any, str]) -> pd.Categorical:
    """In the order of the codes. A code with no label stands for itself."""
    coded = pd.Categorical(codes)
    names = [labels.get(code) or str(code).removesuffix(".0") for code in coded.categories]
    if len(set(names)) < len(names):
        names = [f"{name} ({code})" for name, code in zip(names, coded.categories, strict=True)]
    return coded.rename_categories(names)


def _from_r(name: str) -> pd.DataFrame:
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(_floats(days), unit="D"),
        "POSIXct": _r_times,
        "haven_labelled": _r_labelled,
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a tibble is read as the data frame that it also is
        held = rdata.read_rds(name, constructor_dict=classes)
    objects = held.values() if isinstance(held, dict) else [held]
    frames = [each for each in objects if isinstance(each, pd.DataFrame)]
    if len(frames) != 1:
        raise InputError(
            f"{name} holds {len(frames)} data frames. In R, save the one you want with "
            "saveRDS(as.data.frame(x), 'data.rds')."
        )
    return frames[0]


def _floats(values: Any) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)


def _r_times(seconds: Any, attributes: Mapping[str, Any]) -> pd.DatetimeIndex:
    times = pd.to_datetime(_floats(seconds), unit="s", utc=True)
    return times.tz_convert(str(attributes.get("tzone", [""])[0]) or "UTC").tz_localize(None)


def _r_labelled(values: Any, attributes: Mapping[str, Any]) -> Any:
    """A column that R's haven package brought from Stata or SPSS."""
    codes = pd.Series(values)
    codes = codes.mask(codes.isin(attributes.get("na_values", [])))
    if "na_range" in attributes:
        codes = codes.mask(codes.between(*attributes["na_range"]))
    labels = {}
    if "labels" in attributes:
        labels = {code: str(label) for label, code in attributes["labels"].to_series().items()}
    return _labelled(codes, labels) if codes.isin(list(labels)).any() else codes.to_numpy()
