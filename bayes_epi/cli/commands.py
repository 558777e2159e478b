"""Each command: call the workflow, save the result, print it, and return the verdict."""

import hashlib
import logging
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import bayes_epi
from bayes_epi.catalogue import EXAMPLES
from bayes_epi.cli.reporter import Reporter
from bayes_epi.errors import InputError
from bayes_epi.io import results
from bayes_epi.io.atomic import staging
from bayes_epi.result import Result, worst_verdict

log = logging.getLogger(__name__)

PASSED_ON: tuple[str, ...] = (
    "data",
    "prior",
    "formula",
    "family",
    "likelihood",
    "monitor",
    "inits",
)
PASSED_ON += ("missing", "na", "event", "keep_totals")
# Results that differ in any of these get different folders by default.
DEFINING = (*PASSED_ON[1:], "column", "grid_limits", "derive", "predict")


def run(options: Namespace, report: Reporter) -> str:
    if options.model.lower() == "all":
        return _run_all(options, report)
    out = _folder(options, options.model, options.data)
    return _deliver(_run(options.model, options), out, options, report)


def check(options: Namespace, report: Reporter) -> str:
    out = _folder(options, "check", options.source[0], options.model, options.data)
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
    return _deliver(result, out, options, report)


def _run(model: str, options: Namespace, one_of: int = 1) -> Result:
    return bayes_epi.run(
        model,
        samplers=options.samplers,
        draws=options.draws,
        grid_limits=dict(options.grid_limits or ()),
        one_of=one_of,
        **_shared(options),
    )


def _run_all(options: Namespace, report: Reporter) -> str:
    for name in ("data", *DEFINING):
        if getattr(options, name):
            raise InputError(f"--{name.replace('_', '-')} needs one model, not all.")
    out = Path(options.out or "results")
    _require_writable(out)
    found, reports = {}, {}
    for name in EXAMPLES:
        log.info("== %s", name)
        found[name] = _run(name, options, one_of=len(EXAMPLES))
        reports[name] = report(found[name])
    # Saving starts only now, so that a failure above leaves an earlier set whole.
    for name, result in found.items():
        log.info("saving %s", name)
        results.save(result, out / name, reports[name])
    verdict = worst_verdict(result.verdict for result in found.values())
    documents = {}
    if not options.no_report:
        from bayes_epi.report.page import index_page

        documents["index.html"] = index_page(found)
    results.save_index(found, out, lambda: documents)
    if options.json:
        print((out / results.MANIFEST).read_text(), end="")
    else:
        _print("\n\n".join([*map(str, found.values()), f"Overall: {verdict.upper()}"]))
    log.info("saved %s", out / next(iter(documents), results.MANIFEST))
    return verdict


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


def _folder(options: Namespace, *subjects: str | None) -> Path:
    """Where to save. Checked now, so that a long run does not end in a refusal."""
    if options.out:
        _require_writable(Path(options.out))
        return Path(options.out)
    named = [subject for subject in subjects if subject]
    name = "-".join(re.sub(r"\.\w+(?=:|$)", "", Path(subject).name) for subject in named)
    choices = [getattr(options, option, None) for option in DEFINING]
    if any(choices) or any(Path(subject).parent != Path() for subject in named):
        name += "-" + hashlib.sha256(repr((named, choices)).encode()).hexdigest()[:6]
    return Path("results") / re.sub(r"[^\w.-]+", "-", name)[-120:]


def _require_writable(out: Path) -> None:
    results.claim(out, [])
    nearest = next(folder for folder in (out, *out.parents) if folder.exists())
    with staging(nearest):
        pass


def _deliver(result: Result, out: Path, options: Namespace, report: Reporter) -> str:
    log.info("saving" if options.no_report else "drawing the report")
    results.save(result, out, report(result))
    if options.json:
        print((out / results.MANIFEST).read_text(), end="")
    else:
        _print(str(result))
    log.info("saved %s", out / (results.MANIFEST if options.no_report else "report.html"))
    return result.verdict


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)
