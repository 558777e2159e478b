"""Priors that name their convention, so that a rate is never read as a scale.

Each `log_density` is up to a constant. Each `draw` gives None if the prior is improper.
"""

import ast
import inspect
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special, stats

from bayes_epi.errors import InputError
from bayes_epi.posterior.target import helper

FLAT, NORMAL, STUDENT_T, LOG_F, GAMMA, INVERSE_GAMMA, BETA = range(7)
NUMBERS = 4  # a prior, for compiled code: its family above, and three numbers
NUMERAL = r"-?\d+(?:,\d{3})*(?:\.\d+)?"
COUNTS = rf"(?i:({NUMERAL})\s*(?:/|of|out\s+of)\s*({NUMERAL}))"  # 103 of 122


@helper
def log_prior(x: Any, numbers: Any) -> Any:
    """At one value or, outside compiled code, at an array of them."""
    family, a, b, c = numbers[0], numbers[1], numbers[2], numbers[3]
    if family == NORMAL:
        return -(((x - a) / b) ** 2) / 2
    if family == STUDENT_T:
        return -(c + 1) / 2 * np.log1p(((x - a) / b) ** 2 / c)
    if family == LOG_F:
        distance = np.abs(x - a) / b
        return -c * (distance / 2 + np.log1p(np.exp(-distance)))
    if family == GAMMA:
        return (a - 1) * np.log(x) - b * x
    if family == INVERSE_GAMMA:
        return -(a + 1) * np.log(x) - b / x
    if family == BETA:
        return (a - 1) * np.log(x) + (b - 1) * np.log1p(-x)
    return 0.0 * x


class Prior(ABC):
    @property
    @abstractmethod
    def numbers(self) -> tuple[float, float, float, float]:
        """As `log_prior` takes them. On the whole line they are a centre, a scale and a shape."""

    @abstractmethod
    def distribution(self) -> Any:
        """SciPy's, or None if the prior is improper."""

    @property
    def is_proper(self) -> bool:
        return self.distribution() is not None

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return log_prior(x, self.numbers)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray | None:
        if not self.is_proper:
            return None
        with np.errstate(divide="ignore", over="ignore"):  # a vague prior's draws can overflow
            return self.distribution().rvs(size, random_state=rng).clip(-1e300, 1e300)


@dataclass(frozen=True)
class Flat(Prior):
    def __str__(self) -> str:
        return "flat"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return FLAT, 0, 1, 0

    def distribution(self) -> None:
        return None

    def times(self, factor: float) -> "Flat":
        return self


@dataclass(frozen=True)
class Normal(Prior):
    mean: float
    sd: float

    def __str__(self) -> str:
        return f"Normal(mean={self.mean:.6g}, sd={self.sd:.6g})"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return NORMAL, self.mean, self.sd, 0

    def distribution(self) -> Any:
        return stats.norm(self.mean, self.sd)

    def times(self, factor: float) -> "Normal":
        """The prior on a multiple of the parameter."""
        return Normal(self.mean * factor, self.sd * factor)


@dataclass(frozen=True)
class StudentT(Prior):
    df: float
    centre: float
    scale: float

    def __str__(self) -> str:
        return f"StudentT(df={self.df:.6g}, centre={self.centre:.6g}, scale={self.scale:.6g})"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return STUDENT_T, self.centre, self.scale, self.df

    def distribution(self) -> Any:
        return stats.t(self.df, self.centre, self.scale)

    def times(self, factor: float) -> "StudentT":
        return StudentT(self.df, self.centre * factor, self.scale * factor)


@dataclass(frozen=True)
class LogF(Prior):
    """The logarithm of F(df, df), times `scale` (Greenland and Mansournia 2015).

    As a prior on a log ratio, it is worth df / 2 events and as many non-events.
    """

    df: float
    scale: float

    def __str__(self) -> str:
        return f"LogF(df={self.df:.6g}, scale={self.scale:.6g})"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return LOG_F, 0, self.scale, self.df

    def distribution(self) -> Any:
        return stats.f(self.df, self.df)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return self.scale * np.log(self.distribution().rvs(size, random_state=rng))

    def times(self, factor: float) -> "LogF":
        return LogF(self.df, self.scale * factor)


@dataclass(frozen=True)
class HalfNormal(Prior):
    sd: float

    def __str__(self) -> str:
        return f"HalfNormal(sd={self.sd:.6g})"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return NORMAL, 0, self.sd, 0

    def distribution(self) -> Any:
        return stats.halfnorm(scale=self.sd)


@dataclass(frozen=True)
class HalfStudentT(Prior):
    df: float
    scale: float

    def __str__(self) -> str:
        return f"HalfStudentT(df={self.df:.6g}, scale={self.scale:.6g})"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return STUDENT_T, 0, self.scale, self.df

    def distribution(self) -> Any:
        return stats.t(self.df, scale=self.scale)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return np.abs(self.distribution().rvs(size, random_state=rng))


@dataclass(frozen=True)
class ConjugateNormal(Prior):
    """Normal with variance sigma2 / observations. Alone, it is that for a sigma2 of 1."""

    mean: float
    observations: float

    def __str__(self) -> str:
        return f"Normal(mean={self.mean:.6g}, variance=sigma2 / {self.observations:.6g})"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return NORMAL, self.mean, self.observations**-0.5, 0

    def distribution(self) -> None:
        return None


@dataclass(frozen=True)
class Gamma(Prior):
    """A shape or rate of 0 gives the improper limit."""

    shape: float
    rate: float

    def __str__(self) -> str:
        return f"Gamma(shape={self.shape:.6g}, rate={self.rate:.6g})"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return GAMMA, self.shape, self.rate, 0

    def distribution(self) -> Any:
        return stats.gamma(self.shape, scale=1 / self.rate) if self.shape and self.rate else None


@dataclass(frozen=True)
class InverseGamma(Prior):
    """The reciprocal is Gamma(shape, rate=scale). Zeros give the improper prior 1 / x."""

    shape: float
    scale: float

    def __str__(self) -> str:
        return f"InverseGamma(shape={self.shape:.6g}, scale={self.scale:.6g})"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return INVERSE_GAMMA, self.shape, self.scale, 0

    def distribution(self) -> Any:
        return stats.invgamma(self.shape, scale=self.scale) if self.shape and self.scale else None


@dataclass(frozen=True)
class Beta(Prior):
    a: float
    b: float

    def __str__(self) -> str:
        return f"Beta(a={self.a:.6g}, b={self.b:.6g})"

    @property
    def numbers(self) -> tuple[float, float, float, float]:
        return BETA, self.a, self.b, 0

    def distribution(self) -> Any:
        return stats.beta(self.a, self.b)


@dataclass(frozen=True)
class Counted(Beta):
    """What a uniform prior becomes after a - 1 successes and b - 1 failures."""

    @property
    def counts(self) -> str:
        return f"{self.a - 1:,.0f} of {self.a + self.b - 2:,.0f}"

    def __str__(self) -> str:
        return f"{super().__str__()}, from {self.counts}"


ON_ANY_NUMBER = (Flat, Normal, StudentT, LogF)
ON_POSITIVE_NUMBERS = (Flat, HalfNormal, HalfStudentT, Gamma, InverseGamma)

type PriorChoice = str | Sequence[str] | Mapping[str, Prior | str] | None


def flat() -> Flat:
    return Flat()


def normal(
    mean: float,
    *,
    sd: float | None = None,
    precision: float | None = None,
    variance: float | None = None,
) -> Normal:
    convention, value = _one_of("normal", sd=sd, precision=precision, variance=variance)
    power = {"sd": 1.0, "precision": -0.5, "variance": 0.5}[convention]
    return Normal(_finite("mean", mean), _positive(convention, value) ** power)


def student_t(df: float, centre: float = 0.0, *, scale: float) -> StudentT:
    return StudentT(_positive("df", df), _finite("centre", centre), _positive("scale", scale))


def log_f(df: float, *, scale: float = 1.0) -> LogF:
    return LogF(_positive("df", df), _positive("scale", scale))


def half_student_t(df: float, *, scale: float) -> HalfStudentT:
    return HalfStudentT(_positive("df", df), _positive("scale", scale))


def half_normal(*, sd: float) -> HalfNormal:
    return HalfNormal(_positive("sd", sd))


def conjugate_normal(mean: float, *, observations: float) -> ConjugateNormal:
    return ConjugateNormal(_finite("mean", mean), _positive("observations", observations))


def gamma(shape: float, *, rate: float | None = None, scale: float | None = None) -> Gamma:
    convention, value = _one_of("gamma", rate=rate, scale=scale)
    rate = _not_negative("rate", value) if convention == "rate" else 1 / _positive("scale", value)
    return Gamma(_not_negative("shape", shape), rate)


def inverse_gamma(shape: float, *, scale: float) -> InverseGamma:
    return InverseGamma(_not_negative("shape", shape), _not_negative("scale", scale))


def beta(a: float, b: float) -> Beta:
    return Beta(_positive("a", a), _positive("b", b))


def between(low: float, high: float) -> Beta:
    """The beta prior that puts 2.5% below `low` and 2.5% above `high`.

    A range that reaches 0 or 1 puts all 5% beyond its other end.
    """
    if not 0 <= low < high <= 1:
        raise InputError(
            f"A plausible range is two proportions, the lower first, as in between(0.7, 0.9); "
            f"not between({low}, {high})."
        )
    if low == 0 or high == 1:
        a = math.log(0.05) / math.log(low) if low else 1.0
        b = math.log(0.05) / math.log1p(-high) if high < 1 else 1.0
        return Beta(a, b) if min(a, b) >= 1 else Beta(1, 1)

    def b_for(a: float) -> float:
        return float(special.btdtrib(a, 0.025, low))

    def excess(log_a: float) -> float:
        return special.betainc(math.exp(log_a), b_for(math.exp(log_a)), high) - 0.975

    a = math.exp(optimize.brentq(excess, -3, 25))
    return Beta(a, b_for(a))


def out_of(correct: float, tested: float) -> Counted:
    """A validation study's counts. This equals fitting them as data, under a uniform prior."""
    given = f"{correct:,.15g} of {tested:,.15g}"
    if correct % 1 or tested % 1 or correct < 0 or tested < 1:
        raise InputError(
            f"Cannot use the prior {given}. Give two counts, as in 103 of 122: the results that "
            "were correct, and all that were tested. For a range, write between(0.7, 0.9)."
        )
    if correct > tested:
        raise InputError(
            f"Cannot use the prior {given}: more results are correct than were tested. Put the "
            f"total last, as in {tested:,.0f} of {correct:,.0f}."
        )
    return Counted(correct + 1.0, tested - correct + 1.0)


FAMILIES: dict[type, tuple[Callable[..., Prior], ...]] = {
    Flat: (flat,),
    Normal: (normal,),
    StudentT: (student_t,),
    LogF: (log_f,),
    HalfNormal: (half_normal,),
    HalfStudentT: (half_student_t,),
    ConjugateNormal: (conjugate_normal,),
    Gamma: (gamma,),
    InverseGamma: (inverse_gamma,),
    Beta: (beta, between, out_of),
}


def parse(text: str) -> Prior:
    """Read "gamma(2, rate=0.5)" or "103 of 122". The text is parsed, never evaluated."""
    if counts := re.fullmatch(COUNTS, text.strip()):
        return out_of(*(float(each.replace(",", "")) for each in counts.groups()))
    name, _, rest = text.strip().partition("(")
    by_name = {_plain(make.__name__): make for makes in FAMILIES.values() for make in makes}
    make = by_name.get(_plain(name))
    if make is None:
        usages = "; ".join(map(_usage, by_name.values()))
        raise InputError(f"{text!r} is not a prior. Write one of: {usages}.")
    try:
        call = ast.parse(f"prior({rest or ')'}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError
        named = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
        return make(*map(ast.literal_eval, call.args), **named)
    except InputError:
        raise
    except (SyntaxError, TypeError, ValueError, OverflowError):
        raise InputError(f"Cannot read the prior {text!r}. Write {_usage(make)}.") from None


def choose(
    choice: PriorChoice,
    defaults: Mapping[str, Prior],
    allowed: Mapping[str, tuple[type, ...]],
    presets: Mapping[str, Mapping[str, Prior]],
    aliases: Mapping[str, Sequence[str]],
    advice: str = "",
) -> dict[str, Prior]:
    """The defaults, overridden in order by named sets and by "parameter=prior" entries.

    An alias stands for one or more parameters.
    """
    chosen = dict(defaults)
    for entry in _entries(choice):
        if isinstance(entry, str):
            by_name = {_plain(name): preset for name, preset in presets.items()}
            if _plain(entry) not in by_name:
                sets = f", or one of {', '.join(presets)}" if presets else ""
                raise InputError(
                    f"Cannot use the prior {entry!r}. Write PARAMETER=PRIOR for "
                    f"{' or '.join(allowed)}{sets}. A PRIOR is a distribution, such as "
                    "normal(0, sd=1), gamma(2, rate=1) or between(0.95, 0.99); or counts, such as "
                    "103 of 122."
                )
            chosen.update(by_name[_plain(entry)])
            continue
        given, prior = entry
        for name in aliases.get(given, [given]):
            if name not in allowed:
                known = ", ".join(dict.fromkeys([*allowed, *aliases]))
                raise InputError(f"No prior can be set on {name!r}. Choose from {known}.{advice}")
            chosen[name] = parse(prior) if isinstance(prior, str) else prior
            if not isinstance(chosen[name], allowed[name]):
                usages = [_usage(make) for family in allowed[name] for make in FAMILIES[family]]
                raise InputError(
                    f"The prior on {name} must be {' or '.join(usages)}, not {chosen[name]}."
                )
    return chosen


def _entries(choice: PriorChoice) -> list[str | tuple[str, Prior | str]]:
    if isinstance(choice, Mapping):
        return list(choice.items())
    entries: list[str | tuple[str, Prior | str]] = []
    for text in [choice] if isinstance(choice, str) else choice or []:
        match = re.fullmatch(rf"\s*(.+?)\s*[=~]\s*([A-Za-z][\w -]*(?:\(.*)?|{COUNTS}\s*)", text)
        entries.append((match[1], match[2]) if match else text)
    return entries


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _usage(make: Callable) -> str:
    parameters = inspect.signature(make).parameters.values()
    required = [p.name.upper() for p in parameters if p.kind is not p.KEYWORD_ONLY]
    named = " or ".join(f"{p.name}=..." for p in parameters if p.kind is p.KEYWORD_ONLY)
    return f"{make.__name__}({', '.join([*required, named] if named else required)})"


def _one_of(family: str, **options: float | None) -> tuple[str, float]:
    given = [(name, value) for name, value in options.items() if value is not None]
    if len(given) != 1:
        raise InputError(f"A {family} prior takes exactly one of {'=, '.join(options)}=.")
    return given[0]


def _finite(name: str, value: float) -> float:
    if not math.isfinite(value):
        raise InputError(f"A prior's {name} must be finite, not {value}.")
    return float(value)


def _positive(name: str, value: float) -> float:
    if _finite(name, value) <= 0:
        raise InputError(f"A prior's {name} must be above 0, not {value}.")
    return float(value)


def _not_negative(name: str, value: float) -> float:
    if _finite(name, value) < 0:
        raise InputError(f"A prior's {name} must be 0 or more, not {value}.")
    return float(value)
