"""The data sets of a calibration, as rows and words."""

from collections import Counter

from bayes_epi.result import Calibration, Outcome
from bayes_epi.wording import count, listed, number

HEADER = ["set", "made from", "outcome", "ESS", "largest gap (sd)", "ruled out (sd)"]
WORDS = {"ranks": "ranked", "unchecked": "unchecked", "failure": "failed"}


def outcome_word(outcome: Outcome) -> str:
    return WORDS.get(outcome.basis, outcome.verdict)


def dataset_rows(calibration: Calibration, most: int | None = None) -> list[list[str]]:
    """A header, and a row for each data set or for the `most` that matter most."""

    def urgency(each: Outcome) -> tuple[bool, ...]:
        return each.number != calibration.worst, each.verdict == "agree", each.basis == "ranks"

    shown = sorted(sorted(calibration.datasets, key=urgency)[:most], key=lambda each: each.number)
    return [HEADER] + [
        [
            str(each.number),
            each.made,
            outcome_word(each),
            count(each.ess),
            number(each.largest, max(1.0, each.largest)),
            number(each.ruled_out, 1.0),
        ]
        for each in shown
    ]


def tally(calibration: Calibration) -> str:
    words = Counter(map(outcome_word, calibration.datasets))
    text = f"Data sets: {listed([f'{times:,} {word}' for word, times in words.items()])}."
    if 1 < len(calibration.datasets) < calibration.planned:
        text += f" The rest of the {calibration.planned:,} were not needed."
    return f"{text} {calibration.made} All other figures are of data set {calibration.worst}."


def how_to_repeat(calibration: Calibration) -> str:
    return calibration.command or "calibrate(..., dataset=result.calibration.dataset)"
