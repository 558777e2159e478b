"""A whole class against one reference."""

import contextlib
import csv
import io
import json
import shlex
import sys
import time

import numpy as np
import pytest

import bayes_epi
from bayes_epi import InputError
from bayes_epi.cli import main
from bayes_epi.workflows import examiner
from bayes_epi.workflows.checker import Checker
from bayes_epi.workflows.scripts import run_scripts
from bayes_epi.workflows.sources import Reader
from bayes_epi.workflows.submissions import Sorter

MODEL = "airline-fatalities"
TOLERANCE = 0.04  # under two standard errors of 2,000 draws, and ten of 60,000
ODD = "=<b>zoë 1"
OPTIONS = ["--model", MODEL, "--tolerance", str(TOLERANCE)]
WORDS = {
    ODD: "no fault found",
    "ample": "agree",
    "garbled": "not read",
    "sluggish": "undecided",
    "twinned": "disagree",
}


@pytest.fixture(scope="module")
def problem():
    return bayes_epi.define(MODEL)


@pytest.fixture(scope="module")
def exact(problem):
    return lambda size: problem.closed_forms()["mu"].rvs((4, size // 4), random_state=0)


@pytest.fixture(scope="module")
def checked(tmp_path_factory, exact):
    """One command for a class of named files: its folder, exit status and output."""
    folder, printed = tmp_path_factory.mktemp("class"), io.StringIO()
    np.savez(folder / f"{ODD}.npz", mu=exact(2_000))
    np.savez(folder / "ample.npz", mu=exact(60_000))
    (folder / "garbled.csv").write_text("x,y\n1,2\n")
    np.savez(folder / "sluggish.npz", mu=exact(200))
    np.savez(folder / "twinned.npz", mu=exact(4_000)[[0, 0, 0, 0]])
    files = sorted(path.name for path in folder.iterdir())
    with contextlib.chdir(folder), contextlib.redirect_stdout(printed):
        status = main(["check", "--each", *files, *OPTIONS, "--out", "out", "--time=9"])
    return folder / "out", status, printed.getvalue()


def test_every_output_tells_the_five_outcomes_apart(checked):
    out, status, printed = checked
    record = json.loads((out / "result.json").read_text())
    assert (status, record["verdict"]) == (1, "disagree")
    assert {name: each["outcome"] for name, each in record["results"].items()} == WORDS
    with (out / "verdicts.csv").open(encoding="utf-8") as file:
        rows = {row["name"].removeprefix("'"): row for row in csv.DictReader(file)}
    assert {name: row["outcome"] for name, row in rows.items()} == WORDS
    assert rows["twinned"]["cause"] == "duplicate-chains"
    assert float(rows["ample"]["ruled_out_sd"]) < TOLERANCE < float(rows[ODD]["ruled_out_sd"])
    assert rows["sluggish"]["ruled_out_sd"] == ""
    assert rows["garbled"]["verdict"] == rows[ODD]["verdict"] == "inconclusive"
    assert "no fault found; errors above" in printed
    for text in (printed, (out / "index.html").read_text("utf-8")):
        for words in ("sd are ruled out", "duplicate-chains", "garbled.csv", "wrongly faulted"):
            assert words in " ".join(text.split())


def test_a_name_stays_text(checked):
    index = (checked[0] / "index.html").read_text("utf-8")
    assert "<b>" not in index
    assert 'href="%3D%3Cb%3Ezo%C3%AB%201/report.html"' in index
    assert f"\n'{ODD}," in (checked[0] / "verdicts.csv").read_text("utf-8")


def test_an_authors_folder_tells_of_nobody_else(checked):
    for name in ("twinned", "garbled"):
        for file in ("report.html", "result.json"):
            text = (checked[0] / name / file).read_text("utf-8")
            assert not [word for word in ("ample.npz", "sluggish", "zo%C3", "../") if word in text]
    command = bayes_epi.load(checked[0] / "twinned").command
    assert shlex.split(command)[1:] == ["check", "twinned.npz", *OPTIONS, "--seed", "0"]


def test_each_folder_loads_and_the_reference_is_stored_once(checked):
    out = checked[0]
    assert (out / "ample/fit-nuts.nc").samefile(out / "twinned/fit-nuts.nc")
    alone = bayes_epi.check(out.parent / "twinned.npz", MODEL, tolerance=TOLERANCE)
    loaded = bayes_epi.load(out / "twinned")
    assert (loaded.reason, loaded.headline) == (alone.reason, alone.headline)
    with pytest.raises(InputError, match="none were read"):
        bayes_epi.load(out / "garbled")


def test_one_reference_serves_a_very_long_run_too(exact, monkeypatch):
    calls, reference_for = [], examiner.reference_for
    monkeypatch.setattr(examiner, "reference_for", lambda *a: calls.append(a) or reference_for(*a))
    sources = {"long": {"mu": exact(200_000)}, "ample": {"mu": exact(60_000)}}
    roll = bayes_epi.check_each(sources, MODEL, cache=False)
    assert (len(calls), roll.verdict) == (1, "agree")


def test_a_row_that_was_not_read_is_no_pass_and_costs_nothing_else(exact, monkeypatch):
    assess = Checker.assess

    def fragile(self, name, draws, alarm):
        return assess(self, name, draws, alarm) if draws.size > 400 else 1 / 0

    monkeypatch.setattr(Checker, "assess", fragile)
    roll = bayes_epi.check_each({"a": {"mu": exact(400)}, "b": {"mu": exact(60_000)}}, MODEL)
    assert [outcome.word for outcome in roll.values()] == ["not read", "agree"]
    assert roll.verdict == "inconclusive"


def test_saving_again_leaves_nothing_stale_and_nothing_of_the_users_is_lost(exact, tmp_path):
    bayes_epi.check_each(dict.fromkeys("abc", exact(2_000)), MODEL).save(tmp_path, report=False)
    (tmp_path / "c/marks.txt").touch()
    later = bayes_epi.check_each({"a": "absent.csv"}, MODEL)
    (tmp_path / "a/report.html").write_text("mine")
    with pytest.raises(InputError, match="not part of a saved result"):
        later.save(tmp_path)
    assert bayes_epi.load(tmp_path / "b").fits
    later.save(tmp_path, report=False)
    left = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.*")}
    assert left == {"result.json", "verdicts.csv", "a/result.json", "a/report.html", "c/marks.txt"}


def test_other_work_in_the_same_folder_is_saved_apart(exact, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for size in (400, 800, 800):
        np.savez("a.npz", mu=exact(size))
        main(["check", "--each", ".", "--model", MODEL, "--no-report"])
    records = [json.loads(file.read_text()) for file in tmp_path.glob("results/*/result.json")]
    assert [list(record["results"]) for record in records] == [["a"], ["a"]]


def test_a_page_that_cannot_be_drawn_still_gives_the_verdict(exact, tmp_path, monkeypatch):
    monkeypatch.setattr("bayes_epi.report.roll.documents", lambda result: 1 / 0)
    bayes_epi.check_each({"a": {"mu": exact(2_000)}}, MODEL, tolerance=TOLERANCE).save(tmp_path)
    assert "No fault found" in (tmp_path / "a/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "option", [{"time_limit": 0}, {"time_limit": np.nan}, {"thin": 0}, {"chains": 0}]
)
def test_a_bad_option_is_not_put_down_to_the_authors(option):
    with pytest.raises(InputError):
        bayes_epi.check_each({"a": [1.0]}, MODEL, **option)


WEIGHTED = """
import sys, threading, time, tools
def sample(rng, draws):
    print("chatter", sys.stdin.read())
    assert "pymc" not in sys.modules
    threading.Thread(target=time.sleep, args=[99]).start()
    mu = tools.CENTRE + float(open("shift.dat").read()) + rng.normal(size=draws)
    return {"mu": mu, "log_weight": rng.normal(size=draws) / 9}
"""
ENDLESS = """
import subprocess, time
def sample(rng):
    subprocess.Popen(["sh", "-c", "for i in $(seq 600); do echo >> beats; sleep 0.05; done"])
    while True:
        time.sleep(1)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell and signals")
def test_a_script_can_spoil_only_its_own_row(problem, tmp_path, capfd):
    scripts = {
        "good/mine.py": WEIGHTED,
        "good/tools.py": "CENTRE = 20",
        "good/shift.dat": "4",
        "endless.py": ENDLESS,
        "exits.py": "import os\ndef sample(rng): os._exit(0)",
        "faults.py": "import os, signal\ndef sample(rng): os.kill(os.getpid(), signal.SIGSEGV)",
        "raises.py": "def sample(rng):\n    return 1 / 0",
    }
    (tmp_path / "good").mkdir()
    for name, code in scripts.items():
        (tmp_path / name).write_text(code)
    found = run_scripts(Sorter().submissions(tmp_path), Reader(length=50), problem, limit=2.0)
    assert "time limit of 2 s" in str(found["endless"])
    assert "exit status 0" in str(found["exits"])
    assert "Segmentation fault" in str(found["faults"])
    assert "raises.py, line 2: ZeroDivisionError" in str(found["raises"])
    good = found["good"]
    assert (good.names, good.lengths, good.log_weights.shape) == (("mu",), (50,) * 4, (200,))
    assert "chatter" not in "".join(capfd.readouterr())
    beats = (tmp_path / "beats").stat().st_size
    time.sleep(0.3)
    assert (tmp_path / "beats").stat().st_size == beats
