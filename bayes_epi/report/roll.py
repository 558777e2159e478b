"""A class's outcomes as an index, a spreadsheet and a table for a terminal."""

import logging
import math
import textwrap
from pathlib import Path

from bayes_epi.report.page import documents
from bayes_epi.report.spreadsheet import verdicts_csv
from bayes_epi.report.templating import render
from bayes_epi.report.text import WIDTH, printable, wrapped
from bayes_epi.roll import WORDS, Entry, Roll
from bayes_epi.wording import first_sentence, listed, rounded_up

log = logging.getLogger(__name__)

NAME_WIDTH = 30  # a longer name has a line to itself
# What each word asks of the teacher, and the class of shared.css that colours it.
MEANINGS = {
    "agree": ("agree", "Any error is within the tolerance."),
    "no fault found": (
        "converged",
        "The chains converged and show no fault, but are too short to rule out a small one.",
    ),
    "undecided": (
        "inconclusive",
        "The chains have not converged, or cannot be judged for another reason.",
    ),
    "disagree": ("disagree", "The draws are not from this posterior."),
    "not read": ("unchecked", "There were no draws to judge. This is not a pass."),
}


def finding(outcome: Entry) -> str:
    """What a row says after its word."""
    if (fit := outcome.fit) is None:
        return outcome.error
    if math.isfinite(outcome.ruled_out):
        text = f"errors above {rounded_up(outcome.ruled_out)} sd are ruled out"
    elif outcome.causes:
        cause = outcome.causes[0]
        text = f"{cause.confidence} cause: {cause.id}"
    elif outcome.word == "disagree":
        text = f"no known cause fits. {first_sentence(fit.reason)}"
    else:
        text = first_sentence(fit.reason)
    return f"{text.removesuffix('.')}; not compared: {listed(fit.missing)}" if fit.missing else text


def false_alarms(roll: Roll) -> str:
    """An expected number, which holds although the verdicts share one reference."""
    judged = sum(outcome.result is not None for outcome in roll.values())
    if not judged:
        return ""
    return (
        f"A right sampler is allowed a {roll.false_alarm:.1%} chance of a disagree. If all "
        f"{judged} that were read were right, about {judged * roll.false_alarm:.2g} would be "
        "wrongly faulted on average. Before marking one down, ask for a run with another seed."
    )


def roll_text(roll: Roll) -> str:
    name_width = min(NAME_WIDTH, max(map(len, ["author", *roll])))
    word_width = max(map(len, WORDS)) + 1
    rows = [(name, f"{outcome.word};", finding(outcome)) for name, outcome in roll.items()]
    lines = [roll.title, ""]
    for name, word, text in [("author", "outcome", "finding"), *rows]:
        if len(name) > name_width:
            lines.append(name)
        shown = name if len(name) <= name_width else ""
        start = f"{shown:<{name_width}}  {word:<{word_width}} "
        lines += textwrap.wrap(
            text.strip() or "–",
            WIDTH,
            initial_indent=start,
            subsequent_indent=" " * len(start),
            break_on_hyphens=False,
        )
    lines += ["", *wrapped(f"{roll.verdict.upper()}. {roll.reason}")]
    if roll.verdict == "disagree":
        lines += wrapped(false_alarms(roll))
    for file, why in roll.left_out.items():
        lines += wrapped(f"Left out {file}: {why}.")
    return printable(lines)


def class_documents(roll: Roll, pages: bool) -> dict[str, str]:
    """For the teacher alone."""
    texts = {"verdicts.csv": verdicts_csv(roll)}
    if not pages:
        return texts
    index = render(
        "roll.html",
        roll=roll,
        finding=finding,
        files=lambda outcome: listed([Path(source).name for source in outcome.sources], 4),
        meanings=MEANINGS,
        false_alarms=false_alarms(roll),
    )
    return {"index.html": index} | texts


def authors_documents(roll: Roll) -> dict[str, dict[str, str]]:
    """Each is made from one outcome and has no link to the index, so it tells of nobody else."""
    found = {}
    for number, (name, outcome) in enumerate(roll.items(), 1):
        log.info("drawing page %d of %d", number, len(roll))
        found[name] = _own_documents(roll.title, outcome)
    return found


def _own_documents(title: str, outcome: Entry) -> dict[str, str]:
    why = "There were no draws to judge, so this says nothing of whether the sampler is right."
    if outcome.result:
        try:
            return documents(outcome.result)
        except Exception as error:  # draws that cannot be plotted must not cost the class its pages
            why = f"The full report could not be drawn ({type(error).__name__}: {error})."
            log.warning(why)
    tone = MEANINGS[outcome.word][0]
    return {"report.html": render("notice.html", title=title, outcome=outcome, tone=tone, why=why)}
