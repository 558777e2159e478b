"""The table of parameters, with its numbers written out."""

import math
from dataclasses import dataclass

from bayes_epi.report.text import telling_parameters
from bayes_epi.result import Result
from bayes_epi.wording import count, number

PARAMETERS_SHOWN = 12
MOST_FOLDED_ROWS = 4_000  # about 1 MB
MOST_FOLDED_LEVELS = 200
HEADERS = (
    "Mean",
    "sd",
    "95% interval",
    "R-hat",
    "Bulk ESS",
    "Tail ESS",
    "MCSE",
    "MCSE/sd",
    "ESS/s",
)
Z_HEADERS = {"z_reference": "z vs reference", "z_closed_form": "z vs closed form"}

type Rows = dict[str, dict[str, list[str]]]  # parameter, then sampler, then cells


@dataclass(frozen=True)
class Table:
    headers: list[str]
    shown: Rows
    folded: Rows
    total: int


def parameter_table(result: Result) -> Table:
    """The telling parameters in view, and the others folded away."""
    rows = [row for fit in result.fits.values() for row in fit.parameters.values()]
    scores = [z for z in Z_HEADERS if any(math.isfinite(row[z]) for row in rows)]
    names = list(dict.fromkeys(name for fit in result.fits.values() for name in fit.parameters))
    shown = telling_parameters(result, PARAMETERS_SHOWN)
    # Groups and areas have a table of their own, so many of them need not fill this one too.
    many = [effects for effects in result.effects if len(effects.levels) > MOST_FOLDED_LEVELS]
    elsewhere = {f"{effects.term}[{level}]" for effects in many for level in effects.levels}
    folded = [name for name in names if name not in shown and name not in elsewhere]
    folded = folded[: MOST_FOLDED_ROWS // len(result.fits)]
    return Table(
        [*HEADERS, *(Z_HEADERS[z] for z in scores)],
        {name: _rows(result, name, scores) for name in shown},
        {name: _rows(result, name, scores) for name in folded},
        len(names),
    )


def _rows(result: Result, name: str, scores: list[str]) -> dict[str, list[str]]:
    rows = {key: fit.parameters[name] for key, fit in result.fits.items() if name in fit.parameters}
    sd = next(iter(rows.values()))["sd"]  # one precision for all, so that the digits line up
    return {sampler: _cells(row, sd, scores) for sampler, row in rows.items()}


def _cells(row: dict[str, float], sd: float, scores: list[str]) -> list[str]:
    interval = f"{number(row['q025'], sd)} to {number(row['q975'], sd)}"
    return [
        number(row["mean"], sd),
        number(row["sd"], sd),
        interval if math.isfinite(row["q025"]) else "–",
        number(row["r_hat"], max(0.1, row["r_hat"] / 10)),
        count(row["ess_bulk"]),
        count(row["ess_tail"]),
        number(row["mcse_mean"], sd / 10),
        f"{row['mcse_over_sd']:.1%}" if math.isfinite(row["mcse_over_sd"]) else "–",
        count(row["ess_per_second"]),
        *(number(row[z], 10) for z in scores),
    ]
