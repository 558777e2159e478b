"""What every worked example shares: answers beside known ones, figures, and a page for both.

A script makes one `Lesson` from its own docstring, adds to it, and calls `finish`.
"""

import math
import textwrap
from dataclasses import dataclass
from pathlib import Path

import arviz as az
import jinja2
import matplotlib.pyplot as plt
import numpy as np

import bayes_epi

FOLDER = Path("results/analyses")

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
STYLE = {
    "axes.prop_cycle": plt.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "legend.fontsize": "small",
    "legend.frameon": False,
}
WIDTH = 7.0  # inches: any wider, and the labels are too small on a phone


@dataclass(frozen=True)
class Row:
    """One of our answers beside the known one."""

    source: str
    value: float
    mcse: float  # 0 if the answer involves no sampling
    known: float
    known_error: float  # a published figure has its own Monte Carlo error

    @property
    def gap(self):
        """In standard errors."""
        error = math.hypot(self.mcse, self.known_error)
        return (self.value - self.known) / error if error else math.nan

    def cells(self):
        if not self.mcse:
            return [f"{self.value:.5g}", "none", f"{self.known:.5g}", ""]
        digits = max(0, 1 - math.floor(math.log10(self.mcse)))
        numbers = [f"{number:z.{digits}f}" for number in (self.value, self.mcse, self.known)]
        if self.known_error:  # claim no more digits than were published
            numbers[2] = f"{self.known:g}"
        return [*numbers, f"{self.gap:+z.1f}"]


class Lesson:
    def __init__(self, file, docstring):
        self.name = Path(file).stem
        title, *self.paragraphs = docstring.strip().split("\n\n")
        self.title = title.removesuffix(".")
        self.rows, self.tables, self.results = {}, {}, {}
        self.notes, self.figures = [], []
        self.source = ""
        plt.switch_backend("agg")
        plt.rcParams.update(STYLE)

    def known_from(self, source):
        """Say where the known values of the next answers come from."""
        self.source = source

    def answer(self, label, value, known, mcse=0.0, known_error=0.0):
        if label in self.rows:
            raise ValueError(f"{self.name} already has an answer called {label!r}.")
        self.rows[label] = Row(self.source, *map(float, (value, mcse, known, known_error)))

    def mean(self, label, chains, known, known_error=0.0):
        """`chains` is shaped (chain, draw). The mean of True and False is a probability."""
        chains = np.asarray(chains, dtype=float)
        self.answer(label, chains.mean(), known, az.mcse(chains, method="mean"), known_error)

    def moments(self, label, chains, mean, sd, known_error=0.0):
        self.mean(f"{label}, mean", chains, mean, known_error)
        self.answer(f"{label}, sd", chains.std(), sd, az.mcse(chains, method="sd"), known_error)

    def quantile(self, label, chains, level, known):
        mcse = az.mcse(chains, method="quantile", prob=level)
        self.answer(f"{label}, {level:.1%} point", np.quantile(chains, level), known, mcse)

    def record(self, table, label, cells):
        """Add a row to a table of measurements that have no known value."""
        self.tables.setdefault(table, {})[label] = cells

    def note(self, text):
        self.notes.append(text)

    def run(self, label, model, **options):
        """`bayes_epi.run`, with its full report linked from the page."""
        self.results[label] = bayes_epi.run(model, **options)
        return self.results[label]

    def figure(self, caption, rows=1, columns=1, height=3.4, **options):
        """The axes of a new figure. The caption says how to read it."""
        figure, axes = plt.subplots(rows, columns, figsize=(WIDTH, height), **options)
        self.figures.append((figure, caption))
        return axes

    def arviz_figure(self, caption, plots, height=3.4):
        """Keep what an ArviZ plot returned, and give its axes for labelling."""
        figure = plots.viz["figure"].item()
        figure.set_size_inches(WIDTH, height)
        self.figures.append((figure, caption))
        return figure.axes

    def finish(self):
        """Print the answers, and write the figures, the reports and the page."""
        folder = FOLDER / self.name
        folder.mkdir(parents=True, exist_ok=True)
        for number, (figure, _) in enumerate(self.figures, 1):
            figure.savefig(folder / f"figure-{number}.png", dpi=130)
            plt.close(figure)
        for number, result in enumerate(self.results.values(), 1):
            result.report(folder / f"report-{number}.html")
        self.write_page(has_index=(FOLDER / "index.html").exists())
        print(f"{self}\n\nFigures and explanation: {folder / 'index.html'}\n")

    def write_page(self, has_index):
        _write_page(FOLDER / self.name, title=self.title, lesson=self, has_index=has_index)

    def answer_tables(self):
        """One table for each source of known values, as (title, header, rows of text)."""
        grouped = {}
        for label, row in self.rows.items():
            grouped.setdefault(row.source, []).append([label, *row.cells()])
        header = ["", "ours", "MCSE", "known", "gap"]
        return [(f"Known from {source}", header, rows) for source, rows in grouped.items()]

    def other_tables(self):
        return [
            (
                title,
                ["", *next(iter(rows.values()))],
                [[label, *map(_shown, cells.values())] for label, cells in rows.items()],
            )
            for title, rows in self.tables.items()
        ]

    def __str__(self):
        parts = [f"{self.title}\n{'=' * len(self.title)}"]
        for title, header, rows in self.answer_tables() + self.other_tables():
            widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
            lines = [
                "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
                for label, *cells in (header, *rows)
            ]
            parts.append("\n  ".join([textwrap.fill(title, 100), *lines]))
        verdicts = [f"Verdict, {label}: {r.verdict}." for label, r in self.results.items()]
        parts.append("\n".join(textwrap.fill(text, 100) for text in self.notes + verdicts))
        return "\n\n".join(filter(None, parts))


def write_index(lessons):
    for lesson in lessons:
        lesson.write_page(has_index=True)
    return _write_page(FOLDER, title="Worked examples", lessons=lessons)


def _shown(cell):
    if isinstance(cell, str):
        return cell
    return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:#.4g}" if cell > 1 else f"{cell:.4f}"


def _write_page(folder, **content):
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    page = folder / "index.html"
    page.write_text(pages.get_template("page.html").render(content), "utf-8")
    return page
