"""A result as HTML: the report, the notebook view and the index of several reports."""

from collections.abc import Mapping, Sequence

from bayes_epi.report import tables
from bayes_epi.report.effects import ranking
from bayes_epi.report.forest import forests
from bayes_epi.report.gaps import gap_charts
from bayes_epi.report.groups import group_chart
from bayes_epi.report.labels import labelled
from bayes_epi.report.maps import atlas
from bayes_epi.report.methods import methods
from bayes_epi.report.spreadsheet import answers_csv, effects_files, summary_csv
from bayes_epi.report.templating import render
from bayes_epi.report.text import answer_table, samplers_are_the_answer
from bayes_epi.result import Result, worst_verdict


def report_page(result: Result, beside: Sequence[str] = (), indexed: bool = False) -> str:
    """One HTML file that needs nothing else. It links to any files saved `beside` it."""
    result = labelled(result)
    from bayes_epi.report.figures import figures_for  # only the full report needs matplotlib

    figures = figures_for(result)
    images = {panel: panel.draw() for figure in figures.values() for panel in figure.panels}
    return render(
        "report.html",
        result=result,
        figures=figures,
        images=images,
        charts=gap_charts(result),
        forests=forests(result),
        effects=[(each, atlas(each)) for each in map(ranking, result.effects)],
        group_chart=group_chart(result),
        beside=beside,
        indexed=indexed,
        methods=methods(result),
        answers=answer_table(result),
        table=tables.parameter_table(result),
    )


def documents(result: Result, indexed: bool = False) -> dict[str, str]:
    """The files that go beside result.json, by name. `indexed`: the folder above has an index."""
    texts = {"summary.csv": summary_csv(result)}
    if result.answers:
        texts["answers.csv"] = answers_csv(result)
    texts |= effects_files(result)
    texts["methods.txt"] = methods(result).encode(errors="replace").decode() + "\n"
    return {"report.html": report_page(result, [*texts, "result.json"], indexed)} | texts


def notebook_view(result: Result) -> str:
    """A fragment without figures, whose styles touch nothing outside it."""
    result = labelled(result)
    return render(
        "notebook.html",
        result=result,
        answers=answer_table(result),
        table=tables.parameter_table(result),
        rankings=[ranking(effects) for effects in result.effects],
        unfolded=samplers_are_the_answer(result),
    )


def index_page(results: Mapping[str, Result]) -> str:
    """Links to several reports. Each key is the subfolder that holds one."""
    verdict = worst_verdict(result.verdict for result in results.values())
    return render("index.html", results=results, verdict=verdict)
