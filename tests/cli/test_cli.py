import json
import os
import shlex
import subprocess
import sys

import pytest
from test_report import normal, result_of

import bayes_epi
from bayes_epi.catalogue import EXAMPLES, MODELS
from bayes_epi.cli import commands, folders, main
from bayes_epi.cli.arguments import parser
from bayes_epi.engines import settings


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
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[:2] for line in lines[1:] if line] == [
        ["new-haven", "confirmed"],
        ["airline-fatalities", "confirmed"],
        ["Overall:", "AGREE."],
    ]
    assert 'href="../index.html"' in (tmp_path / "here/new-haven/report.html").read_text()
    assert 'href="new-haven/report.html"' in (tmp_path / "here/index.html").read_text()
    loaded = bayes_epi.load("here/airline-fatalities")
    assert loaded.verdict == "agree"
    assert [fit.draws.lengths for fit in loaded.fits.values()] == [(2_500,) * 4, (500,) * 4]
    assert "Only the last 500" in (tmp_path / "here/airline-fatalities/report.html").read_text()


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
        ("run broken.py:number", "Target, not int"),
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
    def crash(options):
        raise failure

    monkeypatch.setattr(commands, "run", crash)
    assert main(["run", "new-haven"]) == status


def test_the_saved_command_repeats_the_run_and_tables_wait_to_be_asked_for(tmp_path, capsys):
    (tmp_path / "it's $HOME.csv").write_text("count\n3\n5\n4\n")
    main(["run", "poisson-rate", "--data", "it's $HOME.csv", "--samplers", "exact", "--no-report"])
    assert "R-hat" not in capsys.readouterr().out
    (folder,) = (tmp_path / "results").iterdir()
    first = bayes_epi.load(folder)
    assert first.command.endswith("--seed 0")
    main([*shlex.split(first.command)[1:], "--details"])
    assert "R-hat" in capsys.readouterr().out
    assert list((tmp_path / "results").iterdir()) == [folder]
    assert bayes_epi.load(folder).headline == first.headline


def test_a_different_analysis_gets_a_different_folder(tmp_path):
    def folder(words):
        return folders.folder_for(parser().parse_args(words.split()))

    (tmp_path / "a.csv").write_text("y\n1\n")
    changes = ["", "--seed 1", "--draws 9", "--samplers grid", "--missing drop", "--include-data"]
    found = [folder(f"run normal --data a.csv {change}") for change in changes]
    assert folder("run normal --data a.csv --json --details") == found[0]
    (tmp_path / "a.csv").write_text("y\n2\n")
    found += [folder("run normal --data a.csv"), folder("run beetles --seed 1")]
    found += [folder(f"check a.csv --model beetles --warmup {n}") for n in (0, 1)]
    found += [folder("run beetles"), folders.folder_for_all(parser().parse_args(["run", "all"]))]
    found.append(folders.folder_for_all(parser().parse_args(["run", "all", "--seed", "1"])))
    assert len(set(found)) == len(found)
    assert folder("run beetles").as_posix() == "results/beetles"


def test_what_the_options_cannot_vouch_for_is_kept_apart(tmp_path):
    options = parser().parse_args(["run", "model.py:build"])
    first = folders.unshared(tmp_path / "model", options, result_of(normal(1)))
    first.mkdir()
    assert folders.unshared(tmp_path / "model", options, result_of(normal(1))) != first
    options = parser().parse_args(["check", "sampler.py:draw", "--model", "beetles"])
    checks = [result_of(normal(1), normal(seed)) for seed in (2, 2, 3)]
    assert len({folders.unshared(tmp_path / "check", options, each) for each in checks}) == 2


@pytest.mark.parametrize(
    ("obstacle", "arguments"),
    [
        ("results", "run new-haven"),
        ("results", "check draws.csv --model new-haven"),
        ("results/beetles", "run all"),
        ("here/report.html", "run new-haven --out here"),
        ("other", "run new-haven --out " + "x" * 300),
    ],
)
def test_a_folder_is_refused_before_sampling(obstacle, arguments, tmp_path, monkeypatch, capsys):
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("mine")
    monkeypatch.setattr(commands, "bayes_epi", None)  # any sampling would be an internal error
    assert main(arguments.split()) == 2
    assert "another folder" in capsys.readouterr().err


def test_the_limit_on_draws_follows_the_memory(tmp_path, monkeypatch, capsys):
    (tmp_path / "memory.max").write_text("2000000000\n")
    monkeypatch.setattr(settings, "CONTAINER_LIMITS", [tmp_path / "memory.max"])
    assert main(["run", "new-haven", "--draws", "5000000"]) == 2
    assert "The limit is 250,000 a chain" in capsys.readouterr().err
    with pytest.raises(bayes_epi.InputError, match="would not fit"):
        settings.Settings(200_000, 4, 0, 0.1, True).require_room(parameters=50)


WITHOUT_A_HOME = """
import numba, sysconfig
sysconfig.get_path = lambda name: "home/site-packages"
import bayes_epi, matplotlib.font_manager, pytensor.link.numba.cache, compiled
assert compiled.one() == 1
"""


def test_the_libraries_find_a_cache_when_the_install_and_home_are_read_only(tmp_path):
    for name in ("home", "__pycache__"):  # a file in a folder's place stops even root
        (tmp_path / name).touch()
    source = "import numba\n@numba.njit(cache=True)\ndef one():\n    return 1\n"
    (tmp_path / "compiled.py").write_text(source)
    (tmp_path / "scratch").mkdir()
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path / "home"),
        "TMPDIR": str(tmp_path / "scratch"),
    }
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_A_HOME], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    assert "MPLCONFIGDIR" not in done.stderr
    assert not list((tmp_path / "scratch").iterdir())
