"""The three plain lines beside an answer: the computation, the fit and the prior."""

from dataclasses import dataclass

from bayes_epi.result import Result, Standing
from bayes_epi.wording import engine_name, first_sentence, listed

WORDS = {"fine": "passed", "concern": "concern", "unchecked": "not checked"}


@dataclass(frozen=True)
class Line:
    subject: str
    standing: Standing
    word: str  # empty if the result was saved without one
    sentence: str


def plain_lines(result: Result) -> list[Line]:
    return [
        _computation(result),
        _model_check("Fit", result.fit_standing, result.fit_check),
        _model_check("Prior", result.prior_standing, result.prior_check),
    ]


def answer_leads(result: Result) -> bool:
    """For checked draws, and for an example that went wrong, the samplers are the news."""
    if not result.headline or "draws" in result.fits:
        return False
    return result.description.own_data or result.verdict == "agree"


def _computation(result: Result) -> Line:
    subject, engine = "Computation", engine_name(result.reference)
    if result.verdict == "converged":
        sentence = f"The chains converged, but only {engine} ran."
        return Line(subject, "unchecked", "not cross-checked", sentence)
    if result.verdict == "unconverged":
        return Line(subject, "concern", "unconverged", first_sentence(result.reason))
    if not result.compared:
        return Line(subject, "unchecked", "not cross-checked", first_sentence(result.reason))
    if result.verdict == "agree":
        others = len(result.compared)
        subjects = "A second sampler" if others == 1 else f"{others} other samplers"
        sentence = f"{subjects} agreed with {engine}."
        if missing := result.compared[0].missing:
            sentence += f" Not compared: {listed(missing)}."
        sentence += " That checks the arithmetic, not the choice of model."
        return Line(subject, "fine", "confirmed", sentence)
    return Line(subject, "concern", "not confirmed", first_sentence(result.reason))


def _model_check(subject: str, standing: Standing, text: str) -> Line:
    if not text:
        return Line(subject, "unchecked", WORDS["unchecked"], "No check was made.")
    if standing == "unrecorded":
        return Line(subject, "unchecked", "", first_sentence(text))
    return Line(subject, standing, WORDS[standing], first_sentence(text))
