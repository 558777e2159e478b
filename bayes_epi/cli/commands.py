"""Each command: call the workflow, save the result, print it, and return the verdict."""

import logging
from argparse import Namespace
from dataclasses import replace

import bayes_epi
from bayes_epi.catalogue import EXAMPLES
from bayes_epi.cli import delivery, each, folders
from bayes_epi.cli.abridge import abridged
from bayes_epi.cli.calibrate import calibrate as calibrate
from bayes_epi.errors import InputError
from bayes_epi.io import results
from bayes_epi.report.page import documents, index_page
from bayes_epi.report.text import overview
from bayes_epi.result import Result, worst_verdict

log = logging.getLogger(__name__)

FOR_ONE_MODEL = (*delivery.PASSED_ON, "column", "grid_limits", "derive", "predict")


def run(options: Namespace) -> str:
    if options.model.lower() == "all":
        return _run_all(options)
    out = folders.folder_for(options)
    delivery.require_writable(out, delivery.REPORT_FILES, options)
    return delivery.deliver(_run(options.model, options), out, options)


def check(options: Namespace) -> str:
    if options.each:
        return each.each(options)
    out = folders.folder_for(options)
    delivery.require_writable(out, delivery.REPORT_FILES, options)
    result = bayes_epi.check(
        options.source if len(options.source) > 1 else options.source[0],
        options.model,
        reference=options.reference,
        reference_warmup=options.reference_warmup,
        **delivery.reading_arguments(options),
        **delivery.shared_arguments(options),
    )
    return delivery.deliver(result, out, options)


def _run(model: str, options: Namespace, one_of: int = 1) -> Result:
    return bayes_epi.run(
        model,
        samplers=options.samplers,
        draws=options.draws,
        grid_limits=dict(options.grid_limits or ()),
        one_of=one_of,
        **delivery.shared_arguments(options),
    )


def _run_all(options: Namespace) -> str:
    for name in FOR_ONE_MODEL:
        if getattr(options, name):
            raise InputError(f"--{name.replace('_', '-')} needs one model, not all.")
    out = folders.folder_for_all(options)
    delivery.require_writable(out, ["index.html"], options)
    for name in EXAMPLES:
        delivery.require_writable(out / name, delivery.REPORT_FILES, options)
    found, reports = {}, {}
    for name in EXAMPLES:
        log.info("== %s", name)
        result = _run(name, options, one_of=len(EXAMPLES))
        whole, found[name] = abridged(replace(result, command=delivery.command(options)))
        reports[name] = {} if options.no_report else documents(whole, indexed=True)
    # Saving starts only now, so that a failure above leaves an earlier set whole.
    for name, result in found.items():
        log.info("saving %s", name)
        results.save(result, out / name, reports[name])
    index = {} if options.no_report else {"index.html": index_page(found)}
    results.save_index(found, out, index)
    if options.json:
        print((out / results.MANIFEST).read_text(), end="")
    else:
        if options.details:
            delivery.show("".join(f"{result.details()}\n\n" for result in found.values()))
        delivery.show(overview(found))
    log.info("saved %s", out / next(iter(index), results.MANIFEST))
    return worst_verdict(result.verdict for result in found.values())
