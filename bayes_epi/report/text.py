"""A result as compact text, for a terminal."""

import textwrap
from collections.abc import Mapping

import numpy as np

from bayes_epi.report.calibration import dataset_rows, how_to_repeat, tally
from bayes_epi.report.effects import ranking
from bayes_epi.report.labels import labelled
from bayes_epi.report.provenance import columns_used, records_warning
from bayes_epi.report.standings import Line, answer_leads, plain_lines
from bayes_epi.result import Answer, Fit, Result, worst_verdict
from bayes_epi.wording import count, listed, number, percent

WIDTH = 100
LABEL_WIDTH = 52
PARAMETERS_SHOWN = 8
DATASETS_SHOWN = 8
HEADER = ("parameter", "sampler", "mean", "sd", "95% interval", "R-hat", "ESS", "MCSE %", "z")


def as_text(result: Result, details: bool = False) -> str:
    """The answer and how far to trust it. `details` adds the samplers' tables."""
    result = labelled(result)
    details = details or samplers_are_the_answer(result)
    lines = plain_lines(result)
    verdict = wrapped(f"{result.verdict.upper()}. {result.reason}")
    title = [result.description.title]
    if answer_leads(result):
        blocks = [title, _answer(result), _standings(lines), _answers(result), *_effects(result)]
        if details or result.verdict != "agree":
            blocks += [verdict, *_causes(result)]
    elif calibration := result.calibration:
        blocks = [title + verdict, *_causes(result)]
        blocks.append(_table(dataset_rows(calibration, DATASETS_SHOWN), left=3))
        blocks.append([*wrapped(f"{tally(calibration)} To repeat it:"), how_to_repeat(calibration)])
        blocks.append(_answers(result))
    else:
        blocks = [title + verdict, *_causes(result), _answer(result)]
        blocks += [_standings(lines[1:]), _answers(result), *_effects(result)]
    checks = [(result.fit_check, lines[1]), (result.prior_check, lines[2])]
    for text, line in checks:
        if text and text != line.sentence and (details or line.standing == "concern"):
            blocks.append(wrapped(text))
    if details:
        blocks += [_parameters(result), _samplers(result)]
    blocks.append([line for note in _notes(result, details) for line in wrapped(note)])
    return "\n\n".join(printable(block) for block in blocks if block)


def overview(results: Mapping[str, Result]) -> str:
    """A line for each of several results."""
    rows = [["example", "computation", "fit", "prior"]]
    for name, result in results.items():
        rows.append([name, *map(_word, plain_lines(result))])
    verdict = worst_verdict(result.verdict for result in results.values())
    overall = (
        f"Overall: {verdict.upper()}. This is about the computation, not the fit or the prior."
    )
    return printable([*_table(rows, left=4), "", overall])


def samplers_are_the_answer(result: Result) -> bool:
    """So it is for checked draws, and for a model that has nothing to show but parameters."""
    return "draws" in result.fits or not result.headline


def printable(lines: list[str]) -> str:
    """A header from a file must not be able to drive the terminal."""
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _answer(result: Result) -> list[str]:
    lines = wrapped(result.headline)
    if columns := columns_used(result):
        lines += wrapped(f"Columns used: {columns}.")
    for caveat in result.caveats:
        lines += wrapped(f"Caution: {caveat}")
    return lines


def _answers(result: Result) -> list[str]:
    if not result.answers:
        return []
    rows = []
    for label, *figures in answer_table(result):
        # A long label takes more lines, so that it cannot push the figures off the screen.
        first, *rest = textwrap.wrap(label, LABEL_WIDTH, subsequent_indent="  ") or [""]
        rows.append([first, *figures])
        rows += [[line] + [""] * len(figures) for line in rest]
    return _table(rows, left=1)


def _effects(result: Result) -> list[list[str]]:
    return [
        [line for sentence in ranking(effects).sentences for line in wrapped(sentence)]
        for effects in result.effects
    ]


def _word(line: Line) -> str:
    return line.word.upper() if line.standing == "concern" else line.word


def _standings(lines: list[Line]) -> list[str]:
    subject_width = max(len(line.subject) for line in lines)
    word_width = max(len(line.word) for line in lines)
    text = []
    for line in lines:
        start = f"{line.subject:<{subject_width}}  {_word(line):<{word_width}}  "
        text += textwrap.wrap(
            line.sentence,
            WIDTH,
            initial_indent=start,
            subsequent_indent=" " * len(start),
            break_on_hyphens=False,
        )
    return text


def _causes(result: Result) -> list[list[str]]:
    blocks = []
    for fit in result.compared:
        for cause in fit.causes:
            whose = f" in {fit.name}" if len(result.compared) > 1 else ""
            title = f"{cause.confidence.capitalize()} cause{whose}: {cause.id}."
            blocks.append(wrapped(f"{title} {cause.message}") + wrapped(f"Fix: {cause.fix}"))
            blocks.append(cause.check.splitlines())
    return blocks


def _notes(result: Result, details: bool) -> list[str]:
    notes = [*result.description.notes, records_warning(result)]
    if details or result.verdict != "agree":
        notes += [f"{name} left out: {why}." for name, why in result.left_out.items()]
        for fit in result.fits.values():
            notes += [f"{fit.name}: {note}" for note in fit.draws.notes]
    if result.reference_cached:
        notes.append("The reference was reused from an earlier, identical run.")
    if not details:
        way = "--details" if result.command else ".details()"
        notes.append(f"Samplers: {listed(list(result.fits))}. {way} shows their tables.")
    return notes


def answer_table(result: Result) -> list[list[str]]:
    """A header, and a row for each answer."""
    rows = [["quantity", "median", "95% interval", "P(>1)", "mean", "MCSE"]]
    for answer in result.answers:
        median, interval, mean, error = answer_numbers(answer)
        above = percent(answer.above_one) if answer.kind == "ratio" else ""
        rows.append([answer_label(answer), median, interval, above, mean, error])
    if any(answer.kind == "probability" for answer in result.answers):
        rows[0][1] = "estimate"  # a probability is no median
    if not any(answer.kind == "ratio" for answer in result.answers):
        for row in rows:
            del row[3]
    return rows


def _in_points(answer: Answer) -> bool:
    """A difference of percentages shown as "2%" could be read as a relative change."""
    return answer.per == 100 and "difference" in answer.label.partition(" for ")[0].split()[:2]


def answer_label(answer: Answer) -> str:
    if _in_points(answer):
        return f"{answer.label}, in percentage points"
    unit = f"per {answer.per:,}"
    if answer.per in (1, 100) or unit in answer.label:
        return answer.label
    return f"{answer.label}, {unit}"


def answer_numbers(answer: Answer) -> tuple[str, str, str, str]:
    """The median, the interval, the mean and its Monte Carlo error, in the answer's unit."""
    if answer.kind == "probability":
        # It has no interval, and belongs in the first column, which every screen shows.
        return percent(answer.mean), "", "", f"{answer.mcse_mean:.2%}"
    spread = min(answer.sd, answer.q975 - answer.q025, 10 * abs(answer.q50) or np.inf)
    if answer.kind == "ratio" and answer.q975 > 30 * answer.q025:
        spread = 0.0  # no one number of decimals suits both ends

    def shown(value: float, spread: float) -> str:
        text = number(value * answer.per, spread * answer.per)
        is_percentage = answer.per == 100 and not _in_points(answer)
        return f"{text}%" if is_percentage and np.isfinite(value) else text

    quantiles = answer.q025, answer.q50, answer.q975
    if answer.kind == "count":
        low, median, high = (count(value * answer.per) for value in quantiles)
    else:
        low, median, high = (shown(value, spread) for value in quantiles)
    error = shown(answer.mcse_mean, 10 * answer.mcse_mean)
    return median, f"{low} to {high}", shown(answer.mean, spread), error


def telling_parameters(result: Result, most: int) -> list[str]:
    """Those behind a cause, then behind the headline, then far from the reference, then others."""
    fits = result.compared or list(result.fits.values())
    names = dict.fromkeys(name for fit in fits for name in fit.parameters)
    blamed = [name for fit in fits for cause in fit.causes[:1] for name in cause.parameters]
    gaps = [gap for fit in fits for gap in fit.differences if gap.significant]
    gaps.sort(key=lambda gap: -abs(gap.size) / gap.error)
    differing = [name for gap in gaps for name in gap.parameters]
    scalars_first = sorted(names, key=lambda name: name.endswith("]"))
    ranked = dict.fromkeys([*blamed, *result.leading, *differing, *scalars_first])
    chosen = set([name for name in ranked if name in names][:most])
    return [name for name in dict.fromkeys([*blamed, *result.leading, *names]) if name in chosen]


def _parameters(result: Result) -> list[str]:
    rows: list[tuple[str, ...]] = [HEADER]
    names = telling_parameters(result, PARAMETERS_SHOWN)
    for name in names:
        fits = [fit for fit in result.fits.values() if name in fit.parameters]
        sd = fits[0].parameters[name]["sd"]
        rows += [(name if fit is fits[0] else "", *_row(fit, name, sd)) for fit in fits]
    total = len((result.compared or list(result.fits.values()))[0].parameters)
    lines = _table(rows, left=2)
    if total > len(names):
        lines.append(f"({total - len(names):,} more parameters are in the report.)")
    return lines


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
                count(fit.draws.size_drawn),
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


def wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
