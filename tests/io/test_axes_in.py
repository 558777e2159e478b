"""Which axis is which: by name in xarray, and by shape and autocorrelation in plain arrays."""

from datetime import date
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import signal

from bayes_epi.draws import element_names
from bayes_epi.errors import InputError
from bayes_epi.io.draws import match, read_draws

B = element_names("b", (3,))
CUBE = np.arange(8.0).reshape(2, 2, 2)
DAYS = pd.date_range("2021-03-01", periods=3)


def dataset(values, dims, coords, name="m"):
    draws = np.broadcast_to(values, (1, 5, *values.shape))
    return xr.Dataset({name: (("chain", "draw", *dims), draws)}, coords)


def firsts(source, coords, **options):
    names = element_names("m", tuple(map(len, coords.values())))
    labels = (f"m[{', '.join(map(str, each))}]" for each in product(*coords.values()))
    options |= {"labels": dict(zip(labels, names, strict=True)), "dims": {"m": (*coords,)}}
    return match(read_draws(source), names, names, **options).values.tolist()


@pytest.mark.parametrize("order", list(permutations("ijk")))
@pytest.mark.parametrize("labels", [["p", "q"], ["p, q", "r"], None])
def test_dimensions_go_by_name(order, labels):
    coords = dict.fromkeys("ijk", labels or ["p", "q"])
    straight = dataset(CUBE, "ijk", coords if labels else {})
    turned = straight.transpose(*order, "draw", "chain")
    expected = [[value] * 5 for value in range(8)]
    assert firsts(turned, coords) == expected
    assert firsts(turned.rename(m="z"), coords, mapping={"m": "z"}) == expected
    assert firsts([straight, turned], coords) == [row * 2 for row in expected]


def test_one_shared_name_places_the_other_dimension():
    source = dataset(CUBE[0].T, ("j", "other"), {})
    assert [row[0] for row in firsts(source, {"i": "pq", "j": "pq"})] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (DAYS, DAYS),
        ([day.date() for day in DAYS], DAYS),
        (DAYS, [date(2021, 3, day) for day in (1, 2, 3)]),
        (DAYS.to_numpy(), DAYS.strftime("%Y-%m-%d")),
        (DAYS.tz_localize("UTC"), DAYS.tz_localize("UTC")),
        ([0.1, 0.2, 0.3], np.float32([0.1, 0.2, 0.3])),
        ([2.0, 0.0, 1.0], [2, 0, 1]),
        (["25.1", "25.10", "25.2"], ["25.1", "25.10", "25.2"]),
        (["a, b", "a", "b"], ["a, b", "a", "b"]),
        (["x", "y", "z"], [b"x", b"y", b"z"]),
        (pd.interval_range(0, 3), pd.interval_range(0, 3)),
        (
            [("a", np.int64(n)) for n in range(3)],
            pd.Index([("a", n) for n in range(3)], tupleize_cols=False),
        ),
    ],
)
def test_coordinates_go_by_value(ours, theirs):
    source = dataset(np.arange(3.0), "t", {"t": theirs}).isel(t=[2, 0, 1])
    assert [row[0] for row in firsts(source, {"t": ours})] == [0, 1, 2]


def test_other_dates_are_not_taken_by_position():
    with pytest.raises(InputError, match="does not fit"):
        firsts(dataset(np.arange(3.0), "t", {"t": DAYS.shift(1)}), {"t": DAYS})


def chains(count, length, correlation=0.6):
    noise = np.random.default_rng(0).normal(size=(count, length, 3))
    return signal.lfilter([1], [1, -correlation], noise, axis=1)


@pytest.mark.parametrize("shape", [(60, 40), (40, 60), (50, 50), (4, 300)])
@pytest.mark.parametrize("emcee", [False, True])
@pytest.mark.parametrize("correlation", [0.6, -0.5])
def test_time_is_the_correlated_axis(shape, emcee, correlation):
    values = chains(*shape, correlation)
    array = values.swapaxes(0, 1) if emcee else values
    for source, options in [
        (array, {}),
        ({"b": array}, {}),
        ({name: array[..., at] for at, name in enumerate(B)}, {}),
        ({"z": array}, {"mapping": {"b": "z"}}),
    ]:
        draws = match(read_draws(source, warmup=5), B, B, **options)
        np.testing.assert_array_equal(draws.arrays()["b"], values[:, 5:])
        assert draws.ensemble == emcee


def test_independent_values_are_taken_for_emcees_with_a_note():
    draws = match(read_draws({"b": chains(60, 40, 0)}), B, B)
    assert (draws.lengths, draws.ensemble) == ((60,) * 40, True)
    assert "60 steps of 40 walkers" in draws.notes[0]


@pytest.mark.parametrize("shape", [(60, 40, 3), (40, 60, 3), (40, 60)])
def test_the_models_shape_may_show_one_chain(shape):
    values, names = np.random.default_rng(0).normal(size=shape), element_names("b", shape[1:])
    draws = match(read_draws({"b": values}, thin=2), names, names)
    np.testing.assert_array_equal(draws.arrays()["b"], values[None, ::2])


def test_a_function_may_return_walkers():
    supplied = read_draws(lambda: {"b": chains(12, 50).swapaxes(0, 1), "rate": 0.3}, chains=2)
    draws = match(supplied, B, B)
    assert draws.lengths == (50,) * 24
    assert draws.seconds is not None
    assert "Skipped rate: not draws." in draws.notes


def test_copies_of_a_chain_are_not_time():
    assert read_draws(np.repeat(chains(1, 90), 12, axis=0)).draws.lengths == (90,) * 12


def test_real_doubt_is_asked_about():
    both_ways = signal.lfilter([1], [1, -0.9], chains(60, 40, 0.9), axis=0)
    for source in (both_ways, {"b": both_ways}):
        with pytest.raises(InputError, match="60 chains of 40 draws or 40 of 60"):
            match(read_draws(source), B, B)
    with pytest.raises(InputError, match=r"b, shaped \(50, 3\), must be one chain"):
        match(read_draws(dict.fromkeys("ab", chains(1, 50)[0])), ["a", *B], ["a", *B])
