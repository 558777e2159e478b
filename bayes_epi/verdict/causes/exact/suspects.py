"""The terms by which a mistaken log density differs from the model's, the plainest first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, islice

import numpy as np
from numpy.polynomial import Chebyshev

from bayes_epi.draws import Draws
from bayes_epi.verdict.causes.exact.model import Model, Series, altered, or_nan, summed
from bayes_epi.verdict.causes.misreadings import misreadings
from bayes_epi.wording import listed

MOST_VARIABLES = 50
MOST_ELEMENTS = 30  # of vectors, tried one by one
BUDGET = 3e9  # estimated nanoseconds, for densities at altered points
DENSITIES_TRIED = (4, 300)  # at least and at most; between these, the budget decides
USUAL_SCALES = (0.1, 0.2, 0.25, 0.5, 1, 2, 2.5, 3, 4, 5, 10, 20, 25, 50, 100)
DEGREE = 10  # of the polynomial that stands in for any smooth function
MISTAKEN_FOR: dict[str, Callable] = {
    "its square": np.square,
    "its square root": np.sqrt,
    "its reciprocal": np.reciprocal,
    "1 over its square": lambda x: x**-2,
    "1 over its square root": lambda x: x**-0.5,
    "its logarithm": np.log,
    "its exponential": np.exp,
    "its negative": np.negative,
}
FORMS: dict[str, Callable] = {
    "{}": np.positive,
    "{}²": np.square,
    "log {}": np.log,
    "1/{}": np.reciprocal,
    "log(1 − {})": lambda x: np.log1p(-x),
    "|{}|": np.abs,
    "(log {})²": lambda x: np.log(x) ** 2,
}
# The forms in the log density of each usual family of priors.
FAMILIES = (
    ("{}",),
    ("{}²",),
    ("log {}",),
    ("1/{}",),
    ("|{}|",),
    ("{}", "{}²"),
    ("log {}", "{}"),
    ("log {}", "1/{}"),
    ("log {}", "log(1 − {})"),
    ("log {}", "(log {})²"),
)


@dataclass(frozen=True)
class Suspect:
    """Their log density is the model's, plus `fixed`, plus any multiples of `free`."""

    id: str
    parameters: list[str]
    words: str | Callable[[np.ndarray], str]  # follows the name of their side; given the multiples
    fixed: Series | None = None
    free: Sequence[Series] = ()
    innocent: bool = False  # a right sampler may save such a quantity too
    # Over a narrow posterior, `free` may fit any smooth function. Then it must not fit this one.
    control: Series | None = None
    rough: bool = False  # it says where the difference lies, but not what it is


def whole_parts(model: Model, points: Draws) -> Iterator[Suspect]:
    """What samplers save in place of their log density."""
    names = list(model.free_names[:4])
    if model.terms(points):
        priors = _priors(model, points)
        yield Suspect(
            "wrong-prior",
            [name for variable in priors for name in model.variables.get(variable, ())][:4],
            f"lacks the prior on {listed(priors, 4)}: it is the likelihood alone",
            fixed=lambda at: model.likelihood(at) - model.total(at),
            innocent=True,
        )
        yield Suspect(
            "wrong-likelihood",
            names,
            "lacks the likelihood: it is the prior alone",
            fixed=lambda at: -model.likelihood(at),
            innocent=True,
        )
    yield Suspect(
        "tempered",
        names,
        lambda multiples: f"is {1 + multiples[0]:.4g} times the right one",
        free=[model.total],
        innocent=True,
    )


def jacobians(model: Model) -> Iterator[Suspect]:
    groups = {v: names for v, names in model.variables.items() if model.supports.keys() & names}
    if len(groups) > 1:
        groups[listed(list(groups), 4)] = [name for names in groups.values() for name in names]
    for label, names in groups.items():
        for sign, verb in ((-1, "lacks the"), (1, "has an extra")):
            yield Suspect(
                "missing-jacobian",
                names[:4],
                f"{verb} log Jacobian of {label}, the term that parts a flat prior on the log or "
                "logit scale from a flat one on the natural scale",
                fixed=_times(sign, partial(model.log_jacobian, names)),
            )


def plain_slips(model: Model, points: Draws) -> Iterator[Suspect]:
    """Those with no number to fit."""
    if not (terms := model.terms(points)):
        return
    slips: dict[str, dict[str, Callable]] = {}
    for variable in _priors(model, points):
        names, prior = model.variables.get(variable, []), partial(model.prior, variable)
        yield Suspect("wrong-prior", names[:4], f"lacks the prior on {variable}", _times(-1, prior))
        yield Suspect("wrong-prior", names[:4], f"counts the prior on {variable} twice", prior)
        for slip, tilt in misreadings(points, variable, terms.priors[variable]):
            slips.setdefault(slip, {})[variable] = tilt
    for slip, tilts in slips.items():
        for chosen in dict.fromkeys([*((variable,) for variable in tilts), tuple(tilts)]):
            yield Suspect(
                "wrong-prior",
                [name for variable in chosen for name in model.variables[variable]][:4],
                f"has a prior on {listed(chosen, 4)} that takes {slip}",
                fixed=_sum([tilts[variable] for variable in chosen]),
            )
    everything = list(model.free_names[:4])
    yield Suspect("wrong-likelihood", everything, "counts the likelihood twice", model.likelihood)
    yield from _rows(model, points)
    for variable in (each for each in _priors(model, points) if each in model.variables):
        names, without = model.variables[variable], _times(-1, partial(model.prior, variable))
        for scale in USUAL_SCALES:
            cauchy = partial(summed, partial(_log_cauchy, scale), names)
            words = f"has a Cauchy prior of scale {scale:g} on {variable}"
            yield Suspect("wrong-prior", names[:4], words, fixed=_sum([without, cauchy]))


def _rows(model: Model, points: Draws) -> Iterator[Suspect]:
    if (found := model.rows(points)) is None or len(found.labels) < 2:
        return
    labels, names = found.labels, list(model.free_names[:4])

    def some(rows: slice, sign: int, at: Draws) -> np.ndarray:
        terms = model.rows(at)
        return or_nan(sign * terms.likelihoods[rows].sum(axis=0) if terms else None, at)

    alike: dict[bytes, list[int]] = {}
    for row, values in enumerate(found.likelihoods):
        alike.setdefault(values[:8].tobytes(), []).append(row)
    for first, *others in alike.values():
        label = labels[first]
        if others:
            label += f" (or its equal: {listed([labels[row] for row in others], 4)})"
        for sign, words in ((-1, f"leaves out {label}"), (1, f"counts {label} twice")):
            row_alone = partial(some, slice(first, first + 1), sign)
            yield Suspect("miscounted-row", names, words, row_alone)
    for cut in range(1, len(labels)):
        for rows, words in (
            (slice(cut, None), f"leaves out {labels[cut]} and all after it"),
            (slice(cut), f"leaves out everything before {labels[cut]}"),
        ):
            if len(labels[rows]) > 1:
                yield Suspect("wrong-likelihood", names, words, partial(some, rows, -1))


def single_terms(model: Model, points: Draws) -> Iterator[Suspect]:
    """Each with one multiple to fit. Several may be wrong at once."""
    if model.terms(points):
        yield multiple_of(
            "wrong-likelihood", model.free_names, "the log likelihood", model.likelihood
        )
    for variable in _priors(model, points):
        names, prior = model.variables.get(variable, []), partial(model.prior, variable)
        power = multiple_of("wrong-prior", names, f"the log prior of {variable}", prior)
        yield replace(power, control=_control(model, names))


def other_priors(model: Model, points: Draws) -> Iterator[Suspect]:
    """A prior of the same family with other numbers, or one of another family."""
    priors = _priors(model, points)
    for family in FAMILIES:
        for label, names in _groups(model):
            labels = [form.format(label) for form in family]
            yield Suspect(
                "wrong-prior",
                names[:4],
                partial(_written, "adds", labels, f", as another prior on {label} would"),
                free=[partial(summed, FORMS[form], names) for form in family],
                control=_control(model, names),
            )
    for variable in (variable for variable in priors if variable in model.variables):
        names, without = model.variables[variable], _times(-1, partial(model.prior, variable))
        for family in FAMILIES:
            labels = [form.format(variable) for form in family]
            yield Suspect(
                "wrong-prior",
                names[:4],
                partial(_written, f"has another prior on {variable}, whose log is", labels, ""),
                fixed=without,
                free=[partial(summed, FORMS[form], names) for form in family],
                control=_control(model, names),
            )


def misplaced_parameters(model: Model, points: Draws) -> Iterator[Suspect]:
    """Each takes a density at altered points, so a costly model gets only the first few."""
    affordable = int(BUDGET / (model.density.cost * points.size))
    return islice(_misplaced(model, points), int(np.clip(affordable, *DENSITIES_TRIED)))


def _misplaced(model: Model, points: Draws) -> Iterator[Suspect]:
    has_terms = model.terms(points) is not None
    part = model.likelihood if has_terms else model.total

    def change(names: list[str], how: Callable, at: Draws) -> np.ndarray:
        return part(altered(at, names, how)) - part(at)

    for label, names in _groups(model):
        yield Suspect(
            "wrong-likelihood",
            names[:4],
            f"leaves {label} out of the likelihood, as if it were 0",
            fixed=partial(change, names, np.zeros_like),
            free=() if has_terms else normal_forms(names),  # its prior went too
        )
    if not has_terms:
        return
    scalars = [names[0] for names in model.variables.values() if len(names) == 1][:MOST_ELEMENTS]
    for words, how in MISTAKEN_FOR.items():
        for name in scalars:
            slip = f"has {name} in the likelihood as {words}"
            yield Suspect("scale-mixup", [name], slip, partial(change, [name], how))
    for pair in map(list, combinations(scalars, 2)):
        slip = f"has {pair[0]} and {pair[1]} in each other's places in the likelihood"
        yield Suspect("wrong-likelihood", pair, slip, partial(change, pair, np.flipud))


def missing_from_ours(model: Model, theirs: Series, ours: str) -> Iterator[Suspect]:
    """The model is their density with a parameter at 0. That takes their density as a function."""

    def effect(names: list[str], at: Draws) -> np.ndarray:
        return theirs(at) - theirs(altered(at, names, np.zeros_like))

    for label, names in _groups(model):
        yield Suspect(
            "wrong-likelihood",
            names[:4],
            f"has {label} in its likelihood, and {ours} does not",
            fixed=partial(effect, names),
            free=normal_forms(names),
        )


def one_variable(model: Model, points: Draws) -> Iterator[Suspect]:
    if len(model.variables) < 2:
        return
    for variable, names in islice(model.variables.items(), MOST_VARIABLES):
        values = points.select(names).values
        scale: Callable = np.log if (values > 0).all() else np.positive
        low, high = scale(values).min(), scale(values).max()
        if low == high:
            continue
        curves = [Chebyshev.basis(n, domain=[low, high]) for n in range(1, DEGREE + 1)]
        yield Suspect(
            "wrong-prior",
            names[:4],
            f"differs by a function of {variable} alone, as under another prior on it",
            free=[
                partial(summed, partial(_curve_of, curve, scale, low, high), names)
                for curve in curves
            ],
            innocent=True,  # so does the Jacobian of a transform that we do not know
            rough=True,
        )


def normal_forms(names: list[str]) -> list[Series]:
    return [partial(summed, np.positive, names), partial(summed, np.square, names)]


def _curve_of(
    curve: Callable, scale: Callable, low: float, high: float, x: np.ndarray
) -> np.ndarray:
    return curve(np.clip(scale(x), low, high))


def _control(model: Model, names: list[str]) -> Series | None:
    """Only a bounded variable is likely to be transformed in some way that we do not know."""
    return partial(_any_curve, names) if model.supports.keys() & names else None


def _any_curve(names: list[str], points: Draws) -> np.ndarray:
    """It bends over the variable's own size, as a transform's Jacobian would, and is no prior."""
    x = points.select(names).values
    return np.exp(-x / np.sqrt(np.mean(x**2))).sum(axis=0)


def _log_cauchy(scale: float, x: np.ndarray) -> np.ndarray:
    return -np.log1p((x / scale) ** 2)


def _priors(model: Model, points: Draws) -> list[str]:
    """The variables whose priors are not flat."""
    terms = model.terms(points)
    varying = [name for name, values in terms.priors.items() if np.ptp(values) > 0] if terms else []
    return varying[:MOST_VARIABLES]


def _groups(model: Model) -> list[tuple[str, list[str]]]:
    """Each variable, and then single elements."""
    whole = list(model.variables.items())[:MOST_VARIABLES]
    elements = [(name, [name]) for _, names in whole if len(names) > 1 for name in names]
    return [*whole, *elements[:MOST_ELEMENTS]]


def multiple_of(
    id: str, names: Sequence[str], term: str, series: Series, usual: int = 1
) -> Suspect:
    """`usual` is how many times the model has the term."""

    def words(multiples: np.ndarray) -> str:
        times = float(f"{usual + multiples[0]:.4g}")
        if not usual:
            return f"adds {times:g} × {term}"
        return f"has {times:g} times {term}" if abs(times) > 1e-4 else f"lacks {term}"

    return Suspect(id, list(names[:4]), words, free=[series])


def _written(before: str, labels: Sequence[str], after: str, multiples: np.ndarray) -> str:
    terms = [f"{multiple:.4g} × {label}" for multiple, label in zip(multiples, labels, strict=True)]
    return f"{before} {' + '.join(terms).replace('+ -', '− ')}{after}"


def _times(multiple: float, series: Series) -> Series:
    return lambda at: multiple * series(at)


def _sum(parts: Sequence[Callable]) -> Series:
    return lambda at: np.sum([part(at) for part in parts], axis=0)
