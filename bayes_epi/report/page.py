"""A result as HTML: the report, the notebook view and the index of several reports."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from bayes_epi.report import tables
from bayes_epi.report.gaps import gap_charts
from bayes_epi.report.spreadsheet import summary_csv
from bayes_epi.report.templating import render
from bayes_epi.result import Result, worst_verdict

if TYPE_CHECKING:
    from bayes_epi.report.figures.figure import Job


def in_turn(jobs: "list[Job]") -> list[str]:
    return [job() for job in jobs]


def report_page(result: Result, run: "Callable[[list[Job]], Iterable[str]]" = in_turn) -> str:
    """One HTML file that needs nothing else.

    `run` calls each job and gives back their SVG text in order. The jobs are independent, small
    and picklable, so it may hand them to other processes.
    """
    from bayes_epi.report.figures import figures_for  # only the full report needs matplotlib

    figures = figures_for(result)
    panels = [panel for figure in figures.values() for panel in figure.panels]
    images = dict(zip(panels, run([panel.draw for panel in panels]), strict=True))
    return render(
        "report.html",
        result=result,
        figures=figures,
        images=images,
        charts=gap_charts(result),
        table=tables.parameter_table(result),
    )


def documents(result: Result) -> dict[str, str]:
    """The files that go beside result.json, by name."""
    return {"report.html": report_page(result), "summary.csv": summary_csv(result)}


def notebook_view(result: Result) -> str:
    """A fragment without figures, whose styles touch nothing outside it."""
    return render("notebook.html", result=result, table=tables.parameter_table(result))


def index_page(results: Mapping[str, Result]) -> str:
    """Links to several reports. Each key is the subfolder that holds one."""
    verdict = worst_verdict(result.verdict for result in results.values())
    return render("index.html", results=results, verdict=verdict)
