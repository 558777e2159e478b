import json
import subprocess
import sys

import pytest

import bayes_epi
from bayes_epi.catalogue import EXAMPLES, MODELS
from bayes_epi.cli import commands, main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_list_is_complete_and_imports_nothing_heavy():
    code = "import sys, bayes_epi.cli as c; c.main(['list']); assert 'numpy' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in (*EXAMPLES, *MODELS))


def test_own_data_from_a_new_process(tmp_path):
    (tmp_path / "my cases.csv").write_text(
        "Cases by year\n\nYear;N\n2001;4\n2002;7\n2003;9\n2004;15\n"
    )
    arguments = ["run", "poisson-trend", "--data", "my cases.csv", "--column", "count=N", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "bayes_epi", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["verdict"] == "agree"
    assert "Warning" not in done.stderr
    (folder,) = (tmp_path / "results").iterdir()
    assert (folder / "report.html").stat().st_size < 5e6
    assert (folder / "result.json").read_text() == done.stdout


def test_all_writes_an_index(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(commands, "EXAMPLES", ["new-haven", "airline-fatalities"])
    assert main(["run", "all", "--samplers", "exact", "--out", "here"]) == 0
    assert "Overall: AGREE" in capsys.readouterr().out
    assert 'href="new-haven/report.html"' in (tmp_path / "here/index.html").read_text()
    assert bayes_epi.load("here/airline-fatalities").verdict == "agree"


@pytest.mark.parametrize(
    ("options", "status"), [(["--draws", "60"], 3), (["--grid-limits", "mu=24:"], 1)]
)
def test_exit_status_follows_the_verdict(options, status):
    assert (
        main(["run", "airline-fatalities", "--samplers", "grid", "--no-report", *options]) == status
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run poisson-rate --data bad.csv", "bad.csv, row 3, column 'count': 2.5"),
        ("run normal --data absent.csv", "absent.csv"),
        ("run new-haven --samplers hmc", "Choose from"),
        ("run new-haven --draws 0", "draws must be"),
        ("run new-haven --draws 1000000000", "limit"),
        ("run new-haven --chains 5000", "limit"),
        ("run new-haven --seed -1", "seed must be"),
        ("run new-haven --tolerance nan", "tolerance"),
        ("run new-haven --out bad.csv", "Cannot write"),
        ("run new-haven --samplers gibbs --grid-limits mu=1:2", "need the grid"),
        ("run all --prior conjugate", "needs one model"),
        ("run absent.py:build", "no such file"),
        ("run broken.py:build", "broken.py, line 2: ZeroDivisionError"),
        ("run broken.py:make", "it defines build, number"),
        ("run broken.py:number", "pymc.Model, not int"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(arguments, words, tmp_path, capsys):
    (tmp_path / "bad.csv").write_text("count\n1\n2.5\n")
    (tmp_path / "broken.py").write_text("def build():\n    1 / 0\ndef number():\n    return 1\n")
    assert main(arguments.split()) == 2
    printed = capsys.readouterr()
    assert words in printed.err
    assert "Traceback" not in printed.err
    assert not printed.out
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(("failure", "status"), [(RuntimeError, 4), (KeyboardInterrupt, 130)])
def test_a_crash_is_not_mistaken_for_a_verdict(failure, status, monkeypatch):
    def crash(options, report):
        raise failure

    monkeypatch.setattr(commands, "run", crash)
    assert main(["run", "new-haven"]) == status
