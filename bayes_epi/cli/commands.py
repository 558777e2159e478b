"""Each command: call the workflow, save the result, print it, and return the verdict."""

import logging
import shlex
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import bayes_epi
from bayes_epi.catalogue import EXAMPLES
from bayes_epi.cli import folders
from bayes_epi.errors import InputError
from bayes_epi.io import results
from bayes_epi.report.page import documents, index_page
from bayes_epi.report.text import as_text, overview
from bayes_epi.result import Result, worst_verdict

log = logging.getLogger(__name__)

PASSED_ON = (
    "data",
    "prior",
    "formula",
    "family",
    "likelihood",
    "monitor",
    "inits",
    "missing",
    "na",
    "event",
    "keep_totals",
)
FOR_ONE_MODEL = (*PASSED_ON, "column", "grid_limits", "derive", "predict")
REPORT_FILES = ["report.html", "summary.csv", "methods.txt"]


def run(options: Namespace) -> str:
    if options.model.lower() == "all":
        return _run_all(options)
    out = folders.folder_for(options)
    _require_writable(out, REPORT_FILES, options)
    return _deliver(_run(options.model, options), out, options)


def check(options: Namespace) -> str:
    out = folders.folder_for(options)
    _require_writable(out, REPORT_FILES, options)
    result = bayes_epi.check(
        options.source if len(options.source) > 1 else options.source[0],
        options.model,
        mapping=dict(options.map or ()),
        names=options.names,
        only=options.only,
        weights=options.weights,
        log_weights=options.log_weights,
        method=options.method,
        warmup=options.warmup,
        thin=options.thin,
        length=options.draws,
        **_shared(options),
    )
    return _deliver(result, out, options)


def _run(model: str, options: Namespace, one_of: int = 1) -> Result:
    return bayes_epi.run(
        model,
        samplers=options.samplers,
        draws=options.draws,
        grid_limits=dict(options.grid_limits or ()),
        one_of=one_of,
        **_shared(options),
    )


def _run_all(options: Namespace) -> str:
    for name in FOR_ONE_MODEL:
        if getattr(options, name):
            raise InputError(f"--{name.replace('_', '-')} needs one model, not all.")
    out = folders.folder_for_all(options)
    _require_writable(out, ["index.html"], options)
    for name in EXAMPLES:
        _require_writable(out / name, REPORT_FILES, options)
    found = {}
    for name in EXAMPLES:
        log.info("== %s", name)
        result = _run(name, options, one_of=len(EXAMPLES))
        found[name] = replace(result, command=_command(options))
    # Saving starts only now, so that a failure above leaves an earlier set whole.
    for name, result in found.items():
        log.info("saving %s", name)
        results.save(
            result, out / name, {} if options.no_report else documents(result, indexed=True)
        )
    index = {} if options.no_report else {"index.html": index_page(found)}
    results.save_index(found, out, index)
    if options.json:
        print((out / results.MANIFEST).read_text(), end="")
    else:
        if options.details:
            _print("".join(f"{result.details()}\n\n" for result in found.values()))
        _print(overview(found))
    log.info("saved %s", out / next(iter(index), results.MANIFEST))
    return worst_verdict(result.verdict for result in found.values())


def _shared(options: Namespace) -> dict[str, Any]:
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


def _command(options: Namespace) -> str:
    """As it was typed, with the seed spelt out."""
    words = list(options.typed)
    if not any(word.partition("=")[0] == "--seed" for word in words):
        end = words.index("--") if "--" in words else len(words)
        words[end:end] = ["--seed", str(options.seed)]
    return shlex.join(["bayes-epi", *words])


def _require_writable(out: Path, report_files: list[str], options: Namespace) -> None:
    """Checked first, so that a long run does not end in a refusal."""
    results.require_writable(out, [] if options.no_report else report_files)


def _deliver(result: Result, out: Path, options: Namespace) -> str:
    result = replace(result, command=_command(options))
    out = folders.unshared(out, options, result)
    log.info("saving" if options.no_report else "drawing the report")
    result.save(out, report=not options.no_report)
    if options.json:
        print((out / results.MANIFEST).read_text(), end="")
    else:
        _print(as_text(result, options.details))
    log.info("saved %s", out / (results.MANIFEST if options.no_report else "report.html"))
    return result.verdict


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)
