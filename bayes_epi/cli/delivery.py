"""What the commands share: options as Python arguments, and saving and printing a result."""

import logging
import shlex
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayes_epi.cli import folders
from bayes_epi.io import results
from bayes_epi.report.text import as_text
from bayes_epi.result import Result

log = logging.getLogger(__name__)

PASSED_ON = (
    "data",
    "prior",
    "formula",
    "family",
    "likelihood",
    "measure",
    "by",
    "neighbours",
    "monitor",
    "inits",
    "missing",
    "na",
    "event",
    "keep_totals",
)
REPORT_FILES = ["report.html", "summary.csv", "methods.txt"]


def reading_arguments(options: Namespace) -> dict[str, Any]:
    return {
        "mapping": dict(options.map or ()),
        "names": options.names,
        "only": options.only,
        "weights": options.weights,
        "log_weights": options.log_weights,
        "log_density": options.log_density,
        "method": options.method,
        "warmup": options.warmup,
        "thin": options.thin,
        "length": options.draws,
    }


def shared_arguments(options: Namespace) -> dict[str, Any]:
    predict: dict[str, list[str]] = {}
    for name, values in options.predict or ():
        predict.setdefault(name, []).extend(value.strip() for value in values.split(","))
    return {
        **{name: getattr(options, name) for name in PASSED_ON},
        "columns": dict(options.column or ()),
        "derive": dict(options.derive or ()),
        "predict": predict,
        "chains": options.chains,
        "seed": options.seed,
        "tolerance": options.tolerance,
        "cache": not options.no_cache,
        "include_data": options.include_data,
    }


def command(options: Namespace) -> str:
    """As it was typed, with the seed spelt out."""
    words = list(options.typed)
    if not any(word.partition("=")[0] == "--seed" for word in words):
        end = words.index("--") if "--" in words else len(words)
        words[end:end] = ["--seed", str(options.seed)]
    return shlex.join(["bayes-epi", *words])


def require_writable(out: Path, report_files: list[str], options: Namespace) -> None:
    """Checked first, so that a long run does not end in a refusal."""
    files = list(report_files)
    # Only when they will be written: a user's own areas.csv must not stop any other run.
    if "|" in (getattr(options, "formula", None) or ""):
        files.append("effects.csv")
    if getattr(options, "neighbours", None):
        files.append("areas.csv")
    results.require_writable(out, [] if options.no_report else files)


def deliver(result: Result, out: Path, options: Namespace) -> str:
    result = replace(result, command=command(options))
    out = folders.unshared(out, options, result)
    log.info("saving" if options.no_report else "drawing the report")
    result.save(out, report=not options.no_report)
    if options.json:
        print((out / results.MANIFEST).read_text(), end="")
    else:
        show(as_text(result, options.details))
    log.info("saved %s", out / (results.MANIFEST if options.no_report else "report.html"))
    return result.verdict


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)
