"""`check --each`: check a class, save and print its outcomes, and return the verdict."""

import hashlib
import logging
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from bayes_epi.cli import delivery, folders
from bayes_epi.io import results
from bayes_epi.report.text import as_text
from bayes_epi.roll import Entry, Roll
from bayes_epi.workflows.each import check_each

log = logging.getLogger(__name__)

FOR_THE_CLASS = {"--each": 0, "--time-limit": 1, "--out": 1}  # and how many values each takes


def each(options: Namespace) -> str:
    out = folders.folder_for(options)
    results.require_writable(out, ["verdicts.csv"] if options.no_report else results.CLASS_FILES)
    roll = check_each(
        options.source if len(options.source) > 1 else options.source[0],
        options.model,
        time_limit=options.time_limit,
        reference=options.reference,
        reference_warmup=options.reference_warmup,
        **delivery.reading_arguments(options),
        **delivery.shared_arguments(options),
    )
    outcomes = {name: _with_command(outcome, options) for name, outcome in roll.items()}
    roll = replace(roll, outcomes=outcomes, command=delivery.command(options))
    out = _unshared(out, options, roll)
    roll.save(out, report=not options.no_report)
    if options.json:
        print((out / results.MANIFEST).read_text(), end="")
    else:
        for name, outcome in roll.items():
            if options.details and outcome.result:
                delivery.show(f"== {name}\n{as_text(outcome.result)}\n")
        delivery.show(repr(roll))
    log.info("saved %s", out / ("verdicts.csv" if options.no_report else "index.html"))
    return roll.verdict


def _unshared(folder: Path, options: Namespace, roll: Roll) -> Path:
    """Next week's work in the same folder must not replace this week's result."""
    if options.out:
        return folder
    digest = hashlib.sha256(ascii(list(roll)).encode())
    for outcome in roll.values():
        digest.update(outcome.fit.draws.values.tobytes() if outcome.fit else b"not read")
    folder = folder.with_name(f"{folder.name}-{digest.hexdigest()[:6]}")
    read = [outcome.result for outcome in roll.values() if outcome.result]
    # The draws are in the name already, but a Python model may call for a number too.
    return folders.unshared(folder, options, replace(read[0], fits={})) if read else folder


def _with_command(outcome: Entry, options: Namespace) -> Entry:
    """The command that checks this author alone. The one that was typed may name the others."""
    if outcome.result is None:
        return outcome
    words, count = _without_class_options(options.typed), len(options.source)
    starts = (at for at in range(1, len(words)) if words[at : at + count] == options.source)
    if (start := next(starts, None)) is None:
        return outcome
    words[start : start + count] = outcome.sources
    command = delivery.command(Namespace(typed=words, seed=options.seed))
    return replace(outcome, result=replace(outcome.result, command=command))


def _without_class_options(typed: list[str]) -> list[str]:
    kept, words = [], iter(typed)
    for word in words:
        flag, joined, _ = word.partition("=")
        # An option may be cut short, as --time is.
        meant = [each for each in FOR_THE_CLASS if len(flag) > 2 and each.startswith(flag)]
        if not meant:
            kept.append(word)
        elif FOR_THE_CLASS[meant[0]] and not joined:
            next(words)
    return kept
