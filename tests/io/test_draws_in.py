import gzip
import pickle
import struct
from functools import partial

import numpy as np
import pandas as pd
import pytest
import rdata
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.draws import match, read_coda, read_draws, sources, supplied, text

CUBE = np.random.default_rng(0).normal(size=(2, 30, 2))  # (chain, draw, parameter)
A, B = CUBE[..., 0], CUBE[..., 1]
NAMES = ["a", "b"]
FRAME = pd.DataFrame(
    {"chain": np.repeat([1, 2], 30), "draw": [*range(30)] * 2, "a": A.ravel(), "b": B.ravel()}
)


@pytest.fixture
def write(tmp_path):
    def write(content, name="draws.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def matched(source, names=NAMES, **options):
    return match(read_draws(source, **options), names, names)


def assert_cube(draws, lengths=(30, 30)):
    assert draws.lengths == lengths
    np.testing.assert_array_equal(draws.values, [A.ravel(), B.ravel()])


def tree(**groups):
    posterior = xr.Dataset({"a": (("chain", "draw"), A), "b": (("draw", "chain"), B.T)})
    return xr.DataTree.from_dict({"posterior": posterior, **groups})


class Ensemble:
    def get_chain(self):
        return CUBE.swapaxes(0, 1)


IN_MEMORY = {
    "draws": Draws.from_arrays({"b": B, "a": A}),
    "dict": {"a": A, "b": B, "acceptance": 0.3},
    "nested lists": {"a": A.tolist(), "b": B.tolist()},
    "posterior key": {"posterior": {"a": A, "b": B}},
    "list of dicts": [{"a": A[0], "b": B[0]}, {"b": B[1], "a": A[1]}],
    "list of frames": [pd.DataFrame(chain, columns=NAMES) for chain in CUBE],
    "list of arrays": list(CUBE),
    "list of trees": [tree().isel(chain=[0]), tree().isel(chain=[1])],
    "records": FRAME.to_dict("records"),
    "structured": FRAME.to_records(index=False),
    "array": CUBE,
    "emcee array": CUBE.swapaxes(0, 1),
    "emcee": Ensemble(),
    "frame": FRAME,
    "indexed": FRAME.set_index(["chain", "draw"]),
    "interleaved": FRAME.sort_values(["draw", "chain"]),
    "reversed": FRAME.sort_values(["chain", "draw"], ascending=[True, False]),
    "named chains": FRAME.assign(chain=np.repeat(["warm", "cold"], 30)),
    "restarts": FRAME.drop(columns="chain"),
    "concatenated": pd.concat([pd.DataFrame(chain, columns=NAMES) for chain in CUBE]),
    "keyed": pd.concat([pd.DataFrame(chain) for chain in CUBE], keys=["x", "y"]),
    "tree": tree(),
    "dataset": tree()["posterior"].to_dataset(),
    "stacked": tree()["posterior"].to_dataset().stack(sample=("chain", "draw")),
}


@pytest.mark.parametrize("form", IN_MEMORY)
def test_objects(form):
    draws = matched(IN_MEMORY[form])
    assert_cube(draws)
    assert draws.ensemble == form.startswith("emcee")


@pytest.mark.parametrize(
    "source", [CUBE[0], CUBE[0].T, CUBE[0].tolist(), (A[0], B[0]), (CUBE[0], 0.3)]
)
def test_one_chain(source):
    np.testing.assert_array_equal(matched(source).values, CUBE[0].T)


def test_elements_keep_their_order():
    m = np.broadcast_to([[11, 12, 13], [21, 22, 23]], (2, 30, 2, 3))
    for source in ({"M": m}, {"M": m[0]}):
        draws = read_draws(source).draws
        assert (draws.flat("M[1, 0]") == 21).all()
        assert (draws.flat("M[0, 2]") == 13).all()


def test_unequal_chains_with_warmup_and_thinning():
    draws = read_draws({"a": [np.arange(9), np.arange(6)]}, warmup=2, thin=3).draws
    assert draws.lengths == (3, 2)
    assert draws.flat("a").tolist() == [2, 5, 8, 2, 5]


def test_a_parameter_may_have_a_bookkeeping_name():
    source = {"step": A[0], "deviance": B[0], "draw": np.full(30, np.nan)}
    assert matched(source, [*source]).names == (*source,)


def test_masked_values_are_not_taken_at_face_value():
    assert np.isnan(read_draws(np.ma.masked_less([1.0, -9.0, 2.0], 0)).draws.values[0, 1])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (None, {}, "NoneType"),
        ([], {}, "no draws"),
        ({}, {}, "no draws"),
        (FRAME[:0], {}, "no draws"),
        (xr.DataTree(), {}, "no posterior"),
        (A + 1j, {}, "complex"),
        (np.zeros((2, 3, 4, 5)), {}, "shaped"),
        ([[1, 2], [3, 4], [5]], {}, "unequal"),
        ([CUBE[0], A[0]], {}, "different shapes"),
        ([A, B, 1], {}, "mixes"),
        ([{"a": 1}, {"b": 1}], {}, "keys"),
        ({"a": A[0], "b": B[0, :9]}, {}, "a has 30 and b has 9"),
        ({"a": A, "b": B[:1]}, {}, "numbers of chains"),
        ([{"a": A[0]}, {"b": B[0]}], {}, "same columns"),
        (pd.concat([FRAME, FRAME]), {}, "draw 0 comes twice"),
        (FRAME.assign(chain=[1, None] * 30), {}, "no number for draw 2"),
        (FRAME.assign(a=[1.5, "x"] * 30), {}, "row 2, column 'a'"),
        (CUBE, {"warmup": 30}, "leaves nothing"),
        (CUBE, {"warmup": -1}, "--warmup must"),
        (CUBE, {"thin": 0}, "--thin must"),
        (np.broadcast_to(0.0, (10**9,)), {}, "250,000,000"),
        (lambda data, start: 0, {}, "data and start"),
        (lambda rng, data: 0, {}, "for data"),
        (lambda: None, {}, "result of"),
    ],
)
def test_refused_objects(source, options, message):
    with pytest.raises(InputError, match=message):
        matched(source, **options)


def test_a_function_gets_what_it_names():
    calls = []

    def sampler(chain, /, seed, rng, n_iter, size=7):
        calls.append((chain, seed, n_iter, size))
        return {"a": rng.normal(size=n_iter)}

    draws = read_draws(sampler, chains=3, length=10).draws
    assert [(c, n, size) for c, _, n, size in calls] == [(c, 10, 7) for c in range(3)]
    assert len({seed for _, seed, *_ in calls}) == 3
    assert len(set(draws.flat("a"))) == 30
    assert draws.seconds is not None
    assert (read_draws(sampler, chains=3, length=10).draws.values == draws.values).all()
    own = [np.random.default_rng(s).normal() for s in np.random.SeedSequence(0).spawn(3)]
    assert not {*own} & {*draws.flat("a")}


def test_a_functions_length():
    def sampler(generator, draws):
        return generator.normal(size=draws)

    assert read_draws(sampler, chains=1).draws.lengths == (20_000,)
    assert read_draws(partial(sampler, draws=5)).draws.lengths == (5,) * 4
    assert "chose the length" in read_draws(lambda: A[0], length=9).draws.notes[-1]


def test_a_function_may_reuse_its_buffer():
    buffer = np.zeros(5)
    draws = read_draws(lambda: np.add(buffer, 1, out=buffer), chains=2).draws
    assert draws.flat("column1").tolist() == [1] * 5 + [2] * 5


TABLES = {
    "plain": "a,b\n1.5,-2\n3.5,4e-3\n",
    "write.csv": '"","a","b"\n"1",1.5,-2\n"2",3.5,4e-3\n',
    "write.csv2": '"";"a";"b"\n"1";1,5;-2\n"2";3,5;4e-3\n',
    "write.table": '"a" "b"\n"1" 1.5 -2\n"2" 3.5 4e-3\n',
    "draws_df": "a,b,.chain,.iteration,.draw\n1.5,-2,1,1,1\n3.5,4e-3,1,2,2\n",
    "pandas without names": ",0,1\n0,1.5,-2\n1,3.5,4e-3\n",
    "savetxt": "1.5 -2\n3.5 4e-3\n",
    "savetxt header": "# b a\n-2 1.5\n4e-3 3.5\n",
    "aligned": "   a    b\n 1.5   -2\n 3.5 4e-3 \n",
    "windows": "\ufeffa\tb\r\n1.5\t-2\r\n\r\n3.5\t4e-3",
    "trailing separator": "iter,a,b\n1,1.5,-2,\n2,3.5,4e-3,\n",
    "title and text": 'My run\na, b, note\n1.5, -2, "x, y"\n+3.5, 4E-3, z\n',
    "quoted commas": 'a,b\n"1,5","-2"\n"3,5","0,004"\n',
}


@pytest.mark.parametrize("form", TABLES)
def test_tables(write, form):
    content = TABLES[form]
    for path in (write(content), write(gzip.compress(content.encode()), "draws.csv.gz")):
        assert matched(path).values.tolist() == [[1.5, 3.5], [-2, 0.004]]


def test_one_column_with_decimal_commas(write):
    assert matched(write('"x"\n1,5\n2,25\n3,5\n'), ["a"]).values.tolist() == [[1.5, 2.25, 3.5]]


def test_chains_and_line_numbers_survive_blocks(write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 200)
    content = IN_MEMORY["interleaved"].replace({"chain": {1: "x", 2: "y"}}).to_csv(index=False)
    assert_cube(matched(write(content)))
    with pytest.raises(InputError, match="line 63, column 'b'"):
        matched(write(content + "\nx,30,1,oops\n"))


def test_values_that_are_not_finite_are_kept(write):
    draws = matched(write("a,b\nNA,Inf\nNaN,-Inf\n,1\n2,3\n"))
    expected = [[np.nan] * 3 + [2], [np.inf, -np.inf, 1, 3]]
    np.testing.assert_array_equal(draws.values, expected)
    assert "line 4" in draws.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no draws"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3\n4,5\n", "line 3: 1 fields.*'b'"),
        ("a,b\n1,2\n3,4,5\n4,5\n", "line 3: 3 fields"),
        ("a,b\n1.5,2,3\n1.5,2,3\n", "line 2: 3 fields"),
        ("a,b\n1.5\n2.5\n", "line 2: 1 fields"),
        ("a,b\n1,2\n3,x\n", "line 3, column 'b': 'x'"),
        ("a,b\n1,2\n#DIV/0!,4\n", "line 3, column 'a'"),
        ("1,2\n3,x\n5,6\n", "line 2"),
        ("a,b\n1,2\na,b\n3,4\n", "own file"),
        (",a,b\n0,1,2\n1,3,4\nmean,2,3\n", "line 4"),
        ("a;b\n1,5;2.5\n", "line 2, column 'a'"),
        ("a,b\n1,2\n3,", "line 3.*middle of a value"),
        ("a,b\n" + "1,2.50e-05\n" * 20 + "1,2.5", "line 22.*middle of a value"),
        ("a,b\n1,2\n,\n", "only empty"),
        ("a,a\n1,2\n", "two columns"),
        (bytes(range(256)), "not text.*UTF-8"),
        (pickle.dumps(CUBE), "pickle.*np.savez"),
        (b"\x93NUMPY junk", "NumPy"),
        (b"\x89HDF junk", "netCDF"),
    ],
)
def test_refused_files(write, content, message):
    with pytest.raises(InputError, match=f"draws.csv.*{message}"):
        matched(write(content))


def test_refused_paths(write, tmp_path, monkeypatch):
    path = write(FRAME.to_csv())
    np.save(tmp_path / "objects.npy", np.array([{}]))
    for source, message in [
        (tmp_path / "absent.csv", "No such file"),
        (tmp_path, "folder"),
        ([path, path], "twice"),
        (write(gzip.compress(path.read_bytes())[:-20], "cut.gz"), "cut short"),
        (write("junk", "junk.rds"), "saveRDS"),
        (write("junk", "all.RData"), "workspace"),
        (tmp_path / "objects.npy", "np.savez"),
    ]:
        with pytest.raises(InputError, match=message):
            read_draws(source)
    monkeypatch.setattr(supplied, "MAX_VALUES", 100)
    with pytest.raises(InputError, match="more than 100 values"):
        read_draws(path)
    monkeypatch.setattr(sources, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="GB"):
        read_draws(path)


@pytest.fixture
def coda(write):
    def chain(values):
        return "".join(f"{1001 + 2 * i}  {x}\n" for v in values.T for i, x in enumerate(v))

    chains = [write(chain(c), f"CODAchain{n}.txt") for n, c in enumerate(CUBE, 1)]
    return write("a 1 30\r\nb\t31\t60", "CODAindex.txt"), *chains


def test_coda(coda):
    index, one, two = coda
    for source in (index, index.parent, [one, index, two], [one, two]):
        assert_cube(matched(source))
    assert_cube(read_coda(index).draws)
    np.testing.assert_array_equal(matched(two).values, CUBE[1].T)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (1, lambda s: s[: s.rindex("1059")], "ends at line 59, short of the end of b"),
        (1, lambda s: s + "1061 0\n", "ends at line 61"),
        (1, lambda s: s.replace("1003 ", "1001 "), "line 2: the iteration"),
        (1, lambda s: s.replace("1003  ", "1003  x"), "line 2, column 'value'"),
        (0, lambda s: s.replace("31", "32"), "line 2: expected"),
        (0, lambda s: s.replace("60", "50"), "same iterations"),
        (0, lambda s: "", "no index"),
    ],
)
def test_damaged_coda(coda, file, change, message):
    coda[file].write_text(change(coda[file].read_text()))
    with pytest.raises(InputError, match=message):
        read_draws(coda[1])


def stan(save_warmup, rows):
    settings = f"# num_samples = 5\n# num_warmup = 3\n# save_warmup = {save_warmup}\n# thin = 2\n"
    lines = [f"-7,{int(row == 4)},{row}.5\n" for row in range(rows)]
    lines.insert(2, "# Adaptation terminated\n")
    return f"{settings}lp__,divergent__,a\n{''.join(lines)}# Elapsed Time: 1, 2\n"


def test_cmdstan(write):
    draws = matched([write(stan("true", 5), "1.csv"), write(stan("0 (Default)", 3))], ["a"])
    assert draws["a"].tolist() == [[2.5, 3.5, 4.5], [0.5, 1.5, 2.5]]
    assert draws.divergences == 1
    with pytest.raises(
        InputError, match="line 10: the table ends after 4 rows, but its header promises 5"
    ):
        read_draws(write(stan(1, 4)))


def test_netcdf_is_closed_and_its_divergences_noted(tmp_path):
    saved = tree(sample_stats=xr.Dataset({"diverging": (("chain", "draw"), A > 1)}))
    for _ in range(2):
        saved.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
        draws = matched(tmp_path / "fit.nc")
    assert_cube(draws)
    assert f"{(A > 1).sum()} divergences" in draws.notes[0]


def test_numpy_and_r_files(tmp_path):
    np.save(tmp_path / "cube.npy", CUBE)
    np.savez(tmp_path / "named.npz", b=B, a=A)
    np.savez(tmp_path / "unnamed.npz", *CUBE)
    rdata.write_rds(tmp_path / "frame.rds", FRAME)
    rdata.write_rds(tmp_path / "list.rds", list(CUBE))
    rdata.write_rds(tmp_path / "array.rds", CUBE.swapaxes(0, 1))
    for path in tmp_path.iterdir():
        draws = matched(path)
        assert_cube(draws)
        assert not draws.ensemble


@given(
    values=arrays(float, st.tuples(st.integers(1, 3), st.integers(3, 9), st.just(2))),
    dialect=st.sampled_from([",.", ";,", "\t.", "\t,", " .", " ,"]),
    index=st.booleans(),
)
def test_round_trip(tmp_path_factory, values, dialect, index):
    path = tmp_path_factory.getbasetemp() / "trip.csv"
    frame = pd.DataFrame(values.reshape(-1, 2), columns=["M[1,1]", "M[1,2]"])
    frame["chain"] = np.repeat(range(len(values)), values.shape[1])
    frame.to_csv(path, sep=dialect[0], decimal=dialect[1], index=index, na_rep="NA")
    draws = matched(path, ["M[0, 0]", "M[0, 1]"])
    np.testing.assert_array_equal(draws.arrays()["M"][:, :, 0], values)


def test_winbugs_coda(coda, tmp_path):
    names = "codaIndex.txt", "coda1.txt", "coda2.txt"
    index, *chains = (old.rename(tmp_path / new) for old, new in zip(coda, names, strict=True))
    for source in (tmp_path, index, chains, [*chains, index]):
        assert_cube(matched(source))
    index.unlink()
    with pytest.raises(InputError, match=r"Give codaIndex\.txt"):
        read_draws(chains)


@pytest.mark.parametrize(
    ("method", "table"), [("optimize", "lp__,a\n-5,0.2\n"), ("diagnose", "#\n# param idx value\n")]
)
def test_stan_output_that_is_not_draws(write, method, table):
    with pytest.raises(InputError, match=f"Stan's {method}.*not draws.*method=sample"):
        read_draws(write(f"# method = {method}\n#   {method}\n{table}"))


@pytest.mark.parametrize(
    ("method", "head"),
    [
        ("variational", "lp__,log_p__,log_g__,b.1\n# eta = 1\n0,0,0,9.5\n"),
        ("pathfinder", "lp_approx__,lp__,path__,b.1\n"),
        ("laplace", "log_p__,log_q__,c,b.1\n"),
    ],
)
def test_stans_approximations(write, method, head):
    path = write(f"# method = {method}\n#   iter = 10000\n{head}0,-1,1,1.5\n0,-2,1,2.5\n")
    draws = matched(path, ["b[0]", "b[1]"])
    assert draws.flat("b[0]").tolist() == [1.5, 2.5]
    assert f"approximation (Stan's {method})" in " ".join(draws.notes)


def r_object(value, **attributes):
    """A list, strings or numbers as R serialises them. Bytes are serialised already."""
    if isinstance(value, bytes):
        return value

    def text(word):
        return struct.pack(">ii", 0x40009, len(word)) + word.encode()

    if isinstance(value, list):
        kind, items = 19, [r_object(item) for item in value]
    elif (flat := np.ravel(value, order="F")).dtype.kind == "U":
        kind, items = 16, [*map(text, flat)]
    else:
        kind, code = (13, ">i") if flat.dtype.kind == "i" else (14, ">d")
        items = [struct.pack(code, item) for item in flat]
    flags = kind | (0x200 if attributes else 0) | (0x100 if "class_" in attributes else 0)
    pairs = [
        struct.pack(">ii", 0x402, 1) + text(name.rstrip("_")) + r_object(attribute)
        for name, attribute in attributes.items()
    ]
    end = R_NULL if attributes else b""
    return b"".join([struct.pack(">ii", flags, len(items)), *items, *pairs, end])


R_NULL = struct.pack(">i", 254)
R_HEADER = b"X\n" + struct.pack(">iii", 2, 0x40202, 0x20300)
MATRIX = np.random.default_rng(1).normal(size=(2, 30, 2, 3))


def mcarray(values, axes=("iteration", "chain")):
    array = np.moveaxis(values, (0, 1), (-1, -2))
    dim = r_object(array.shape, names=("",) * (array.ndim - len(axes)) + axes)
    return r_object(array, dim=dim, class_="mcarray")


def rvar(values):
    stacked = values.reshape(60, *values.shape[2:])
    draws = r_object(stacked, dim=stacked.shape)
    return r_object([], draws=draws, nchains=2, class_=("rvar", "vctrs_vctr"))


def coda_array():
    names = ("a", *(f"M[{row},{column}]" for row in (1, 2) for column in (1, 2, 3)))
    array = np.dstack([A, MATRIX.reshape(2, 30, 6)]).transpose(1, 2, 0)
    labels = r_object([tuple(map(str, range(30))), names, R_NULL], names=("iter", "var", "chain"))
    return r_object(array, dim=array.shape, dimnames=labels)


R_CLASSES = {
    "jags.samples": r_object([mcarray(A[..., None]), mcarray(MATRIX)], names=("a", "M")),
    "draws_rvars": r_object([rvar(A[..., None]), rvar(MATRIX)], names=("a", "M")),
    "as.array": coda_array(),
}


@pytest.mark.parametrize("form", R_CLASSES)
def test_r_classes(write, form):
    expected = Draws.from_arrays({"a": A, "M": MATRIX})
    draws = matched(write(R_HEADER + R_CLASSES[form], "draws.rds"), expected.names)
    assert draws.lengths == (30, 30)
    np.testing.assert_array_equal(draws.values, expected.values)


def test_means_from_rjags_are_not_draws(write):
    means = r_object([mcarray(A, axes=("chain",))], names=("a",))
    with pytest.raises(InputError, match="summaries"):
        read_draws(write(R_HEADER + means, "draws.rds"))
