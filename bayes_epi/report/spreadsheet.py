"""The table of parameters as CSV, at full precision."""

import csv
import io
import math

from bayes_epi.result import Result


def summary_csv(result: Result) -> str:
    rows = [
        (fit, name, row) for fit in result.fits.values() for name, row in fit.parameters.items()
    ]
    statistics = list(dict.fromkeys(statistic for *_, row in rows for statistic in row))
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(["sampler", "parameter", *statistics])
    for fit, name, row in rows:
        values = (row.get(statistic, math.nan) for statistic in statistics)
        cells = (value if math.isfinite(value) else "" for value in values)
        writer.writerow([_as_text(fit.name), _as_text(name), *cells])
    return out.getvalue().encode(errors="replace").decode()


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
