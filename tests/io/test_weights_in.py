"""Weights reach the verdict from every source, and are never taken for a parameter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rdata
import xarray as xr

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws import match, read_draws

A, B, LOG = np.random.default_rng(0).normal(size=(3, 2, 30))
NAMES = ["a", "b"]
OWN = replace(Draws.from_arrays({"a": A, "b": B}), log_weights=LOG.ravel())
FRAME = pd.DataFrame(
    {".chain": np.repeat([1, 2], 30), ".iteration": [*range(1, 31)] * 2}
    | {"a": A.ravel(), "b": B.ravel(), ".log_weight": LOG.ravel()}
)


def matched(source, model=NAMES, **options):
    return match(read_draws(source), model, model, **options)


def dataset(**arrays):
    return xr.Dataset({name: (("chain", "draw"), array) for name, array in arrays.items()})


def sources(folder):
    FRAME.to_csv(folder / "all.csv")
    for chain, rows in FRAME.groupby(".chain"):
        rows.iloc[:, ::-1].to_csv(folder / f"{chain}.csv", index=False)
    np.savez(folder / "all.npz", a=A, b=B, logwt=LOG)
    rdata.write_rds(folder / "all.rds", FRAME)
    OWN.to_datatree().to_netcdf(folder / "all.nc", engine="h5netcdf")
    yield from folder.glob("all.*")
    yield [folder / "1.csv", folder / "2.csv"]
    yield FRAME.sort_values([".iteration", ".chain"])
    yield {"a": A, "b": B, "weights": np.exp(LOG)}
    yield {"a": A.T, "b": B.T, "lw": LOG.T}
    yield {"posterior": {"a": A, "b": B}, "sample_stats": {"log_weight": LOG}}
    yield lambda chain: {"a": A[chain], "b": B[chain], "logw": LOG[chain]}
    yield dataset(a=A, b=B, log_weight=LOG)
    yield OWN
    yield [OWN.taken(np.arange(30)), OWN.taken(np.arange(30, 60))]


def test_every_source_with_warmup_thinning_and_only(tmp_path):
    for source in sources(tmp_path):
        draws = match(read_draws(source, warmup=4, thin=2, chains=2), NAMES, NAMES, only=["b"])
        np.testing.assert_allclose(draws["b"], B[:, 4::2])
        np.testing.assert_allclose(draws.log_weights, LOG[:, 4::2].ravel())
        assert "Ignored" not in " ".join(draws.notes)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        *((name, LOG) for name in ("LOG_WEIGHTS", "logWt", "lw", "log.w", "log_weight__")),
        *((name, np.exp(LOG)) for name in ("Weight", ".weight", "WT", "importance_weights")),
    ],
)
def test_usual_names_are_used_with_a_note(column, values):
    draws = matched({"a": A, "b": B, column: values})
    np.testing.assert_allclose(draws.log_weights, LOG.ravel())
    assert column in " ".join(draws.notes)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ({"a": A, "b": B, "r": LOG}, {"log_weights": "r"}),
        ({"a": A, "b": B, "r": np.exp(LOG), "lw": A}, {"weights": "r"}),
        ({"a": A, "b": B, "lw": LOG, "wt": np.exp(LOG - 3).round(7)}, {}),
        ({"V1": A, "lw": LOG, "V2": B}, {"names": NAMES}),
        ({"V1": A, "V2": LOG, "V3": B}, {"names": NAMES, "log_weights": "V2"}),
        (np.stack([A, LOG, B], axis=2), {"names": ["a", "lw", "b"]}),
        (np.stack([A, LOG, B], axis=2), {"log_weights": "column2"}),
        ({"x": A, "y": B, "lw": LOG}, {"mapping": {"a": "x", "b": "y"}}),
        (
            xr.DataTree.from_dict({"posterior": dataset(a=A, b=B), "sample_stats": dataset(r=LOG)}),
            {"log_weights": "r"},
        ),
    ],
)
def test_named_or_renamed(source, options):
    draws = matched(source, **options)
    np.testing.assert_array_equal(draws.values, OWN.values)
    np.testing.assert_allclose(draws.log_weights, LOG.ravel())


def test_weights_follow_rows_that_new_names_put_in_order():
    order = np.argsort(np.tile(np.arange(30), 2), kind="stable")
    table = np.column_stack([np.repeat([1, 2], 30), A.ravel(), LOG.ravel()])[order]
    own = Draws(("x", "y"), table.T[:2], (60,), log_weights=table[:, 2])
    for source, names in ((table, "chain,a,lw"), (own, "chain,a")):
        draws = matched(source, ["a"], names=names)
        np.testing.assert_array_equal(draws.by_chain(draws.log_weights), LOG)


def test_a_weight_is_not_an_extra_column():
    assert matched({"x": A, "wt": np.exp(LOG)}, ["a"], weights="wt").names == ("a",)
    assert matched({"x": A, "lw": LOG}, ["a"]).names == ("a",)
    assert matched({"a": A, "lw": LOG}).names == ("a",)


def test_a_parameter_stays_a_parameter():
    source = {"a": A, "weight": B}
    assert matched(source, ["a", "weight"]).log_weights is None
    assert matched(source, mapping={"b": "2 * weight"}).log_weights is None
    assert matched(source | {"b": B}, weights="none").log_weights is None
    draws = matched(source | {".weight": np.exp(LOG)}, ["a", "weight"])
    np.testing.assert_array_equal(draws["weight"], B)
    np.testing.assert_allclose(draws.log_weights, LOG.ravel())


def test_zeros_and_values_that_are_not_finite():
    draws = matched({"a": A[0, :4], "wt": [0, 1, np.nan, np.inf]}, ["a"])
    np.testing.assert_array_equal(draws.log_weights, [-np.inf, 0, np.nan, np.inf])


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ({"wt": [1, 2, -3]}, {}, "row 3 of chain 1, column 'wt'.*-3.*--log-weights wt"),
        ({"wt": [0, 0, 0]}, {}, "every weight is 0"),
        ({"lw": [-np.inf] * 3}, {}, "every weight is 0"),
        ({"wt": [1, "x", 3]}, {}, "row 2, column 'wt'"),
        ({"wt": [1, 2, 3], "lw": [1, 2, 3]}, {}, "--log-weights lw or --weights wt"),
        ({"w": [1, 2, 3]}, {}, "--weights w if"),
        ({}, {"weights": "r"}, "--weights r: .* no such column"),
        ({}, {"weights": "a", "log_weights": "b"}, "not both"),
    ],
)
def test_refusals(more, options, message):
    with pytest.raises(InputError, match=message):
        matched(pd.DataFrame({"a": A[0, :3], "b": B[0, :3], **more}), **options)


def test_weights_that_may_be_something_else_or_are_partial():
    with pytest.raises(InputError, match=r"--weights weight if.*--map 'b=weight'"):
        matched({"a": A, "weight": np.exp(B)})
    with pytest.raises(InputError, match="own weights"):
        matched(replace(OWN, names=("a", "lw")), ["a"])
    with pytest.raises(InputError, match="has weights"):
        matched([OWN, replace(OWN, log_weights=None)])
    with pytest.raises(InputError, match="same columns"):
        matched([OWN.to_datatree(), dataset(a=A, b=B)])
