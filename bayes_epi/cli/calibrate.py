"""The calibrate command."""

import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import bayes_epi
from bayes_epi.cli import delivery, folders
from bayes_epi.io.results import WORST_DATASET, require_writable

NOT_REPEATED = ("--datasets", "--dataset", "--out")


def calibrate(options: Namespace) -> str:
    out = folders.folder_for(options)
    delivery.require_writable(out, delivery.REPORT_FILES, options)
    require_writable(out, [WORST_DATASET])
    result = bayes_epi.calibrate(
        options.fit,
        options.model,
        datasets=options.datasets,
        dataset=options.dataset,
        **delivery.reading_arguments(options),
        **delivery.shared_arguments(options),
    )
    assert result.calibration is not None
    out = folders.unshared(out, options, result)  # settled here, because the command names it
    calibration = replace(result.calibration, command=_repeating(options, out / WORST_DATASET))
    settled = Namespace(**vars(options) | {"out": str(out)})
    return delivery.deliver(replace(result, calibration=calibration), out, settled)


def _repeating(options: Namespace, file: Path) -> str:
    """The command as typed, for one data set and into a folder of its own."""
    kept, words = [], iter(options.typed)
    for word in words:
        option, joined, _ = word.partition("=")
        if option not in NOT_REPEATED:
            kept.append(word)
        elif not joined:
            next(words)
    return shlex.join(["bayes-epi", *kept, "--dataset", str(file)])
