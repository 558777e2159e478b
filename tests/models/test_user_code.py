"""Each of a user's files gets its own neighbours, and leaves the caller's modules alone."""

import importlib
import sys

import numpy as np
import pytest

from bayes_epi.errors import InputError
from bayes_epi.models.user.code import load_function

EAGER = "from helpers import VALUE\ndef f(): return VALUE\n"
LAZY = "def f():\n    import helpers\n    return helpers.VALUE\n"
INDIRECT = "from middle import f\n"
DYNAMIC = "import importlib\ndef f(): return importlib.import_module('helpers').VALUE\n"


@pytest.fixture
def author(tmp_path):
    def written(name, main, files):
        for file, text in {"main.py": main, **files}.items():
            path = tmp_path / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return load_function(f"{tmp_path / name}/main.py:f")

    return written


def helpers(value):
    return {"helpers.py": f"VALUE = {value}\n", "middle.py": LAZY}


@pytest.mark.parametrize("main", [EAGER, LAZY, INDIRECT, DYNAMIC])
def test_two_authors_each_get_their_own_helper(author, main):
    first, second = author("a", main, helpers(1)), author("b", main, helpers(2))
    assert [first(), second(), first(), second()] == [1, 2, 1, 2]


@pytest.mark.parametrize("main", [EAGER, LAZY])
def test_an_edit_between_two_checks_counts(author, main):
    assert [author("a", main, helpers(value))() for value in (1, 2, 3)] == [1, 2, 3]


@pytest.mark.parametrize("init", [{}, {"kit/__init__.py": ""}])
def test_packages(author, init):
    main = "def f():\n    from kit.part import VALUE\n    return VALUE\n"
    both = [author(str(n), main, {"kit/part.py": f"VALUE = {n}", **init}) for n in (1, 2)]
    assert [f() for f in both * 2] == [1, 2, 1, 2]
    assert "kit" not in sys.modules


def test_a_folder_that_the_file_adds_is_its_own(author):
    main = f"import os, sys\nsys.path.append(os.path.dirname(__file__) + '/lib')\n{LAZY}"
    both = [author(str(n), main, {"lib/helpers.py": f"VALUE = {n}"}) for n in (1, 2)]
    assert [f() for f in both * 2] == [1, 2, 1, 2]


def test_a_function_that_is_called_later_still_finds_them(author):
    main = f"{LAZY}later = f\ndef f(): return later\n"
    both = [author(str(n), main, helpers(n))() for n in (1, 2)]
    assert [later() for later in both] == [1, 2]


def test_a_helper_keeps_its_state_between_calls(author):
    main = "def f():\n    import helpers\n    helpers.VALUE += 1\n    return helpers.VALUE\n"
    f = author("a", main, helpers(0))
    assert [f(), f()] == [1, 2]


def test_a_missing_helper_is_not_borrowed(author):
    author("a", EAGER, helpers(1))()
    with pytest.raises(InputError, match=r"main\.py, line 1: ModuleNotFoundError"):
        author("b", EAGER, {})


def test_the_callers_modules_and_path_are_left_as_they_were(author, tmp_path, monkeypatch):
    (tmp_path / "helpers.py").write_text("VALUE = 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "helpers", None)  # so that it is removed afterwards
    del sys.modules["helpers"]
    own, path = importlib.import_module("helpers"), list(sys.path)
    assert author("a", LAZY, helpers(1))() == 1
    with pytest.raises(InputError):
        author("b", f"{EAGER}1 / 0\n", helpers(2))
    assert sys.modules["helpers"] is own
    assert sys.path == path


def test_libraries_are_loaded_once(author, monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    main = "import bayes_epi, colorsys, numpy\ndef f(): return bayes_epi, colorsys, numpy\n"
    loaded = author("a", main, {"numpy.py": "1 / 0", "bayes_epi/__init__.py": "1 / 0"})()
    assert loaded == (sys.modules["bayes_epi"], sys.modules["colorsys"], np)
