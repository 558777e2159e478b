"""What a study's estimate measures, and whether the table has it as a ratio or as a logarithm."""

import re
from dataclasses import dataclass, replace

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.tables.margins import header_key

# Each with its abbreviations.
RATIOS = {
    "odds ratio": ("or", "aor", "adjusted or"),
    "risk ratio": ("rr", "relative risk", "adjusted rr"),
    "hazard ratio": ("hr", "ahr", "adjusted hr"),
    "rate ratio": ("irr",),
    "prevalence ratio": (),
    "ratio": (),
}
DIFFERENCES = {
    "risk difference": ("rd",),
    "rate difference": (),
    "mean difference": ("md", "wmd"),
    "standardised mean difference": ("smd", "standardized mean difference"),
    "difference": (),
}
SPELLINGS = {
    header_key(spelling): name
    for name, others in (RATIOS | DIFFERENCES).items()
    for spelling in (name, *others)
}


@dataclass(frozen=True)
class EffectMeasure:
    name: str
    logged: bool = False  # the table holds the ratios' logarithms

    @property
    def is_ratio(self) -> bool:
        return self.name in RATIOS

    @property
    def needs_log(self) -> bool:
        return self.is_ratio and not self.logged

    @property
    def modelled(self) -> str:
        """The scale of d and tau."""
        return f"log {self.name}" if self.is_ratio else self.name

    @property
    def option(self) -> str:
        return f"--measure {'log-' if self.logged else ''}{self.name.replace(' ', '-')}"

    def as_logged(self) -> "EffectMeasure":
        return replace(self, logged=True)

    def reported(self, values: np.ndarray) -> np.ndarray:
        """From the scale of the model to the one that people read."""
        return np.exp(values) if self.is_ratio else values


UNSTATED = EffectMeasure("effect")
ODDS_RATIO = EffectMeasure("odds ratio")


def named_by(text: str) -> EffectMeasure | None:
    """The measure in a header or an option, such as "odds-ratio", "logRR" or "ln(HR)"."""
    key = re.sub(r"[()]", "", header_key(text))
    plain = re.sub(r"^(log|ln)", "", key)
    name = SPELLINGS.get(plain)
    if name is None or (plain != key and name not in RATIOS):
        return None
    return EffectMeasure(name, logged=plain != key)


def asked_for(option: str | None) -> EffectMeasure | None:
    if option is None:
        return None
    if (measure := named_by(option)) is None:
        names = ", ".join(name.replace(" ", "-") for name in (*RATIOS, *DIFFERENCES))
        raise InputError(
            f"A meta-analysis has no --measure {option!r}. Choose from {names}. For ratios that "
            "are already logged, put log- in front."
        )
    return measure
