"""A result as compact text, for a terminal."""

import textwrap
from functools import partial

import numpy as np

from bayes_epi.result import Fit, Result
from bayes_epi.wording import count, number, percent

WIDTH = 100
PARAMETERS_SHOWN = 8
HEADER = ("parameter", "sampler", "mean", "sd", "95% interval", "R-hat", "ESS", "MCSE %", "z")


def as_text(result: Result) -> str:
    lines = [result.description.title, *_wrap(f"{result.verdict.upper()}. {result.reason}")]
    for fit in result.compared:
        for cause in fit.causes:
            whose = f" in {fit.name}" if len(result.compared) > 1 else ""
            title = f"{cause.confidence.capitalize()} cause{whose}: {cause.id}."
            lines += ["", *_wrap(f"{title} {cause.message}"), *_wrap(f"Fix: {cause.fix}")]
            if cause.check:
                lines += ["", *cause.check.splitlines()]
    if result.headline:
        lines += ["", *_wrap(result.headline)]
    for caveat in result.caveats:
        lines += _wrap(f"Caution: {caveat}")
    if result.answers:
        lines += ["", *_table(answer_table(result), left=1)]
    if checks := [check for check in (result.fit_check, result.prior_check) if check]:
        lines += ["", *(line for check in checks for line in _wrap(check))]
    lines += ["", *_parameters(result), "", *_samplers(result)]
    notes = [f"{name} left out: {why}." for name, why in result.left_out.items()]
    notes += result.description.notes
    notes += [f"{fit.name}: {note}" for fit in result.fits.values() for note in fit.draws.notes]
    if result.reference_cached:
        notes.append("The reference was reused from an earlier, identical run.")
    lines += [""] * bool(notes) + [line for note in notes for line in _wrap(note)]
    # A header from a file must not be able to drive the terminal.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def answer_table(result: Result) -> list[list[str]]:
    """A header, and a row for each answer."""
    ratios = any(answer.kind == "ratio" for answer in result.answers)
    rows = [["quantity", "median", "95% interval", *["P(>1)"] * ratios, "mean", "MCSE"]]
    for answer in result.answers:
        spread = min(answer.sd, answer.q975 - answer.q025, 10 * abs(answer.q50) or np.inf)
        if answer.kind == "ratio" and answer.q975 > 30 * answer.q025:
            spread = 0.0  # no one number of decimals suits both ends
        shown = count if answer.kind == "count" else partial(number, spread=spread)
        middle, span = shown(answer.q50), f"{shown(answer.q025)} to {shown(answer.q975)}"
        mean, error = number(answer.mean, spread), number(answer.mcse_mean, 10 * answer.mcse_mean)
        if answer.kind == "probability":
            middle, span, mean, error = "", "", percent(answer.mean), f"{answer.mcse_mean:.2%}"
        above = percent(answer.above_one) if answer.kind == "ratio" else ""
        rows.append([answer.label, middle, span, *[above] * ratios, mean, error])
    return rows


def telling_parameters(result: Result, most: int) -> list[str]:
    """Those that show the most: behind a cause, then far from the reference, then the first."""
    fits = result.compared or list(result.fits.values())
    names = list(dict.fromkeys(name for fit in fits for name in fit.parameters))
    blamed = [name for fit in fits for cause in fit.causes[:1] for name in cause.parameters]
    gaps = [gap for fit in fits for gap in fit.differences if gap.significant]
    gaps.sort(key=lambda gap: -abs(gap.size) / gap.error)
    scalars_first = sorted(names, key=lambda name: name.endswith("]"))
    ranked = dict.fromkeys([*blamed, *(n for gap in gaps for n in gap.parameters), *scalars_first])
    chosen = set([name for name in ranked if name in names][:most])
    return [name for name in names if name in chosen]


def _parameters(result: Result) -> list[str]:
    rows: list[tuple[str, ...]] = [HEADER]
    names = telling_parameters(result, PARAMETERS_SHOWN)
    for name in names:
        fits = [fit for fit in result.fits.values() if name in fit.parameters]
        sd = fits[0].parameters[name]["sd"]
        rows += [(name if fit is fits[0] else "", *_row(fit, name, sd)) for fit in fits]
    total = len((result.compared or list(result.fits.values()))[0].parameters)
    more = [f"({total - len(names):,} more parameters are in the report.)"] * (total > len(names))
    return _table(rows, left=2) + more


def _row(fit: Fit, name: str, sd: float) -> tuple[str, ...]:
    row = fit.parameters[name]
    return (
        fit.name,
        number(row["mean"], sd),
        number(row["sd"], sd),
        f"{number(row['q025'], sd)} to {number(row['q975'], sd)}",
        number(row["r_hat"], 0.1),
        count(row["ess_bulk"]),
        number(100 * row["mcse_over_sd"], 10),
        number(row["z_reference"], 10),
    )


def _samplers(result: Result) -> list[str]:
    rows = [("sampler", "verdict", "resolution (sd)", "draws", "accepted", "CPU s", "ESS/s")]
    for name, fit in result.fits.items():
        rates = list(fit.draws.acceptance.values())
        speeds = [row["ess_per_second"] for row in fit.parameters.values() if row["sd"]]
        rows.append(
            (
                name,
                "reference" if name == result.reference and result.compared else fit.verdict,
                number(fit.resolution, 0.1),
                count(fit.draws.size),
                f"{sum(rates) / len(rates):.0%}" if rates else "–",
                number(fit.seconds, 0.1) if fit.seconds else "–",
                count(np.min(speeds or np.nan)),
            )
        )
    return _table(rows, left=2)


def _table(rows: list, left: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if i < left else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
