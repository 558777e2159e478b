"""Where a command saves. Two different analyses never share a default folder."""

import hashlib
import itertools
import re
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bayes_epi.catalogue import EXAMPLES
from bayes_epi.cli.arguments import parser
from bayes_epi.result import Result

RESULTS = Path("results")
# Every other option counts as part of the analysis, so that a new one is safe from the start.
PRESENTATION = ("out", "json", "details", "no_report", "no_cache", "typed")
LONGEST_NAME = 60  # in characters, which may take four bytes each


def folder_for_all(options: Namespace) -> Path:
    if options.out:
        return Path(options.out)
    if _is_plain(options):
        return RESULTS
    return RESULTS / f"all-{_fingerprint(options)}"


def folder_for(options: Namespace) -> Path:
    """Chosen before the run, so that the files are read as the run will find them."""
    if options.out:
        return Path(options.out)
    if options.command == "run" and options.model in EXAMPLES and _is_plain(options):
        return RESULTS / options.model
    subjects = [options.model, options.data]
    if options.command == "check":
        subjects = ["check", options.source[0], *subjects, *(options.reference or ())[:1]]
    if options.command == "calibrate":
        subjects = ["calibrate", options.fit, *subjects]
    stems = [re.sub(r"\.\w+(?=:|$)", "", Path(subject).name) for subject in subjects if subject]
    name = re.sub(r"[^\w.-]+", "-", "-".join(stems))[:LONGEST_NAME]
    return RESULTS / f"{name}-{_fingerprint(options)}"


def unshared(folder: Path, options: Namespace, result: Result) -> Path:
    """`folder`, or a neighbour if the options and files cannot vouch for the analysis."""
    if options.out:
        return folder
    if "draws" in result.fits:  # they may come from code, or from files beside the one named
        draws = result.fits["draws"].draws.values.tobytes()
        folder = folder.with_name(f"{folder.name}-{hashlib.sha256(draws).hexdigest()[:6]}")
    # A Python model can read anything, and a pipe can be read only once.
    piped = options.data and not Path(options.data).is_file()
    if ".py" not in (options.model or "") and not piped:
        return folder
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(1))
    return next(each for each in numbered if not each.exists())


def _choices(options: Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(options).items() if name not in PRESENTATION}


def _is_plain(options: Namespace) -> bool:
    return _choices(options) == _choices(parser().parse_args(["run", options.model]))


def _fingerprint(options: Namespace) -> str:
    trusted = getattr(options, "reference", None) or ()
    named = options.model, options.data, options.inits, options.neighbours, *trusted
    files = [name for name in named if name]
    determinants = sorted(_choices(options).items()), [_digest(Path(name)) for name in files]
    # Another release may have other defaults.
    return hashlib.sha256(ascii((determinants, version("bayes-epi"))).encode()).hexdigest()[:10]


def _digest(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):  # the reader of the file will say what is wrong with it
        return ""
