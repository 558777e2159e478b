"""The tables as CSV, at full precision."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bayes_epi.report.effects import file_for
from bayes_epi.result import Effects, Result
from bayes_epi.roll import Entry, Roll


def summary_csv(result: Result) -> str:
    fits = result.fits.values()
    return _csv(
        [
            {"sampler": fit.name, "parameter": name, **row}
            for fit in fits
            for name, row in fit.parameters.items()
        ]
    )


def answers_csv(result: Result) -> str:
    # A regression's forest plot shows some of its answers again.
    given = {(answer.label, answer.q50) for answer in result.answers}
    further = [each for each in result.forest if (each.label, each.q50) not in given]
    return _csv([asdict(answer) for answer in (*result.answers, *further)])


def effects_files(result: Result) -> dict[str, str]:
    """effects.csv for groups and areas.csv for areas, where the model has them."""
    rows: dict[str, list[dict[str, Any]]] = {}
    for effects in result.effects:
        rows.setdefault(file_for(effects), []).extend(effect_rows(effects))
    return {file: _csv(own) for file, own in rows.items()}


def effect_rows(effects: Effects) -> list[dict[str, Any]]:
    columns: dict[str, Sequence[Any]] = {"level": effects.levels}
    if effects.raw:
        columns["raw"] = effects.raw
    columns |= {
        "smoothed" if effects.is_spatial else "q50": effects.q50,
        "q025": effects.q025,
        "q975": effects.q975,
        "above_one" if effects.is_ratio else "above_zero": effects.above,
    }
    return [
        {"term": effects.term, **dict(zip(columns, row, strict=True)), "quantity": effects.quantity}
        for row in zip(*columns.values(), strict=True)
    ]


def verdicts_csv(roll: Roll) -> str:
    return _csv([{"name": name, **_verdict_row(outcome)} for name, outcome in roll.items()])


def _verdict_row(outcome: Entry) -> dict[str, Any]:
    fit, first = outcome.fit, outcome.causes[0] if outcome.causes else None
    return {
        "verdict": outcome.verdict,
        "outcome": outcome.word,
        "ruled_out_sd": outcome.ruled_out,
        "cause": first.id if first else "",
        "confidence": first.confidence if first else "",
        "other_causes": " ".join(cause.id for cause in outcome.causes[1:]),
        "fix": first.fix if first else "",
        "not_compared": "; ".join(fit.missing) if fit else "",
        "draws": fit.draws.size if fit else "",
        "source": "; ".join(outcome.sources),
        "reason": outcome.reason,
    }


def _csv(rows: Sequence[dict[str, Any]]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return out.getvalue().encode(errors="replace").decode()


def _cell(value: str | float) -> str | float:
    if not isinstance(value, str):
        return value if math.isfinite(value) else ""
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
