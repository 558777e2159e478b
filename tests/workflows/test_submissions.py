"""What a class hands in, sorted by author. Nothing here is run."""

import json

import pytest

from bayes_epi import InputError
from bayes_epi.workflows.entry_points import sampler_in
from bayes_epi.workflows.submissions import Sorter

SAMPLER = "def sample(rng):\n    return rng.normal(size=9)\n"
CODA = {"index.txt": "mu 1 2\n", "chain1.txt": "1 0.1\n2 0.2\n", "chain2.txt": "1 0.3\n2 0.4\n"}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def sorted_by_author(sources, teachers=()):
    return {each.name: each.error or each.sources for each in Sorter(teachers).submissions(sources)}


def test_strays_get_no_row_and_those_that_matter_are_listed(write):
    write(["c/a.csv", "c/a.R", "c/.DS_Store", "c/Thumbs.db", "c/__pycache__/b.pyc", "c/README.md"])
    write({"c/b.py": f"import tools\n{SAMPLER}", "c/tools.py": "", "c/model.py": "", "c/y.csv": ""})
    manifest = json.dumps({"format_version": 2, "files": ["report.html"]})
    write({"c/results/old/result.json": manifest, "c/results/old/report.html": ""})
    sorter = Sorter(["c/model.py:build", "c/y.csv"])
    assert [each.sources for each in sorter.submissions("c")] == [("c/a.csv",), ("c/b.py:sample",)]
    listed = {"a.R", "README.md", "tools.py", "model.py", "y.csv", "results"}
    assert set(sorter.left_out) == {f"c/{name}" for name in listed}


def test_a_subfolder_is_one_author(write):
    write(["c/a/chain1.csv", "c/a/chain2.csv", "c/a/data.csv", "c/a/fit.R", "c/d/in/x.rds"])
    write({f"c/b/CODA{name}": text for name, text in CODA.items()})
    write({f"c/e_{name}": text for name, text in CODA.items()})
    write({"c/c/mine.py": f"import util\n{SAMPLER}", "c/c/util.py": SAMPLER, "c/c/y.csv": ""})
    assert sorted_by_author("c") == {
        "a": ("c/a/chain1.csv", "c/a/chain2.csv"),
        "b": tuple(f"c/b/CODA{name}" for name in CODA),
        "c": ("c/c/mine.py:sample",),
        "d": ("c/d/in/x.rds",),
        "e": tuple(f"c/e_{name}" for name in CODA),
    }


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (["a.R"], "saveRDS"),
        (["a/fit.R"], "saveRDS"),
        (["a.pdf"], "Hand in the draws"),
        (["a.zip"], "Unpack"),
        (["a/.DS_Store"], "holds no draws"),
        (["a/draws.csv", "a/draws.rds"], "Cannot tell which"),
    ],
)
def test_nobody_who_handed_in_something_goes_missing(write, files, words):
    write([f"c/{file}" for file in files])
    assert words in sorted_by_author("c")["a"]


def test_names_are_distinct_and_safe_as_folders(write):
    write(["c/a.csv", "c/a.npy", "c/index.csv", "c/result.json/x.csv", "c/s10.csv", "c/s9.csv"])
    assert list(sorted_by_author("c")) == ["a.csv", "a.npy", "index", "result.json-2", "s9", "s10"]
    write({"p/draws.csv": "", "q/draws.csv": "", "two.py": ""})
    named = ["p/draws.csv", "q/draws.csv", "two.py:f", "two.py:g"]
    assert list(sorted_by_author(named)) == ["p", "q", "two.f", "two.g"]
    held = dict.fromkeys(["../up", "", "b", "B", "B-2", "x\x1by"], 0)
    assert list(sorted_by_author(held)) == ["_._up", "_", "b", "B-3", "B-2", "x_y"]


@pytest.mark.parametrize("sources", ["absent", "c", [], [1.0]])
def test_no_class_is_bad_input(write, sources):
    write(["c/.DS_Store"])
    with pytest.raises(InputError):
        Sorter().submissions(sources)


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("def log_post(x): return x\ndef mine(rng, n=5): return 1\ndef main(): mine(0)", "mine"),
        ("def propose(rng): return 1\ndef mine(seed): return propose(seed)", "mine"),
        ("def run(rng): return 1\ndef sample(rng): return 1\ndef other(rng): return 1", "sample"),
        ("def metropolis(y): return 1\ndef mine(rng): return metropolis(1)", "mine"),
        ("def sample(generator): return 1", "sample"),
        ("def mine(): return 1", "mine"),
        ("def make(step): return 1\nsampler = make(2)", "sampler"),
    ],
)
def test_the_sampler_is_found(tmp_path, code, found):
    (tmp_path / "a.py").write_text(code)
    assert sampler_in(tmp_path / "a.py") == found


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def f(rng): return 1\ndef g(rng): return 1", "Cannot tell which .* a.py:f"),
        ("def log_post(x): return x\nchain = []\nopen('draws.csv', 'w')", "the file of draws"),
        ("def load(): return 1\ndef metropolis(y, step): return 1", "defaults"),
        ("x = 1\ndef sample(rng)\n", "a.py, line 2: SyntaxError"),
    ],
)
def test_doubt_about_the_sampler_is_an_error(tmp_path, code, words):
    (tmp_path / "a.py").write_text(code)
    with pytest.raises(InputError, match=words):
        sampler_in(tmp_path / "a.py")
