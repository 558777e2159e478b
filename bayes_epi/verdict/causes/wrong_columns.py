"""The draws are right but for what was done to their columns: order, scale or range."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

from bayes_epi.draws import Draws
from bayes_epi.verdict.causes.case import Case, Explanation
from bayes_epi.wording import listed

LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)
REPAIRS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "{}": lambda x: x,
    "1/{}": lambda x: 1 / x,
    "{}^2": np.square,
    "sqrt({})": np.sqrt,
    "1/{}^2": lambda x: x**-2.0,
    "1/sqrt({})": lambda x: x**-0.5,
    "exp({})": np.exp,
    "log({})": np.log,
    "expit({})": expit,
}
CLEARLY_STRETCHED, CLEARLY_RESCALED = 0.25, 0.4  # log ratios
EDGE_DRAWS = 30
SCALE_FIX = "Check each normal's sd, variance or precision, and each gamma's rate or scale."


def swapped(case: Case) -> Iterator[Explanation]:
    ours, theirs = _landmarks(case.ours, case.names), _landmarks(case.theirs, case.names)
    width = np.ptp(ours, axis=1)[:, None] + 1e-300
    distance = np.log1p(np.abs(ours[:, None] - theirs[None]).mean(axis=2) / width)
    # Twins with the same marginal stay where they are.
    sources = linear_sum_assignment(distance - 0.01 * np.eye(len(ours)))[1]
    moved = {case.names[i]: case.names[j] for i, j in enumerate(sources) if i != j}
    if moved:
        yield Explanation(
            "swapped-columns",
            f"The draws agree once {listed([f'{b} is read as {a}' for a, b in moved.items()], 4)}.",
            "Store and label the parameters in the same order.",
            list(moved),
            case.misfit(case.altered({a: case.theirs.flat(b) for a, b in moved.items()})),
            penalty=0,
        )


def transformed(case: Case) -> Iterator[Explanation]:
    columns, repairs, options = {}, [], []
    ours, theirs = _landmarks(case.ours, case.focus), _landmarks(case.theirs, case.focus)
    with np.errstate(all="ignore"):
        for name, wanted, found in zip(case.focus, ours, theirs, strict=True):
            gaps = {text: np.abs(np.sort(f(found)) - wanted).sum() for text, f in REPAIRS.items()}
            best = min(gaps, key=lambda text: np.nan_to_num(gaps[text], nan=np.inf))
            repaired = REPAIRS[best](case.theirs.flat(name))
            if best != "{}" and gaps[best] < gaps["{}"] / 2 and np.isfinite(repaired).all():
                columns[name] = repaired
                repairs.append(f"{name}={best.format(name)}")
                options.append("--map " + shlex.quote(f"{name}={best.format(_quoted(name))}"))
    if columns:
        yield Explanation(
            "scale-mixup",
            f"The draws agree after {listed(repairs)}: the column is on another scale.",
            f"Convert it before storing it, or check with {' '.join(options)}.",
            list(columns),
            case.misfit(case.altered(columns)),
            penalty=0,
        )


def stretched_or_shifted(case: Case) -> Iterator[Explanation]:
    for names in dict.fromkeys([tuple(case.differing[:1]), tuple(case.differing)]):
        ours, theirs = _landmarks(case.ours, names), _landmarks(case.theirs, names)
        if not np.ptp(theirs, axis=1).all():
            continue
        x, penalty = case.theirs.select(names).values, 6.0 + 2 * len(names)
        ratio = (np.ptp(theirs, axis=1) / np.ptp(ours, axis=1))[:, None]
        centre = case.ours.select(names).values.mean(axis=1, keepdims=True)
        shift = (theirs - ours).mean(axis=1, keepdims=True)

        def with_rows(rows: np.ndarray, names: tuple[str, ...] = names) -> Draws:
            return case.altered(dict(zip(names, rows, strict=True)))

        yield Explanation(
            "scale-mixup",
            f"{listed(names)}: the centre is right, but the spread is {ratio[0, 0]:.3g} times the "
            "posterior's.",
            SCALE_FIX,
            list(names),
            case.misfit(with_rows(centre + (x - centre) / ratio)),
            penalty,
            vague=abs(np.log(ratio[0, 0])) < CLEARLY_STRETCHED,
        )
        positive = (ours > 0).all() and (theirs > 0).all()
        factor = (theirs.sum(axis=1) / ours.sum(axis=1))[:, None] if positive else np.ones((1, 1))
        if (
            min(abs(np.log(ratio[0, 0])), abs(np.log(factor[0, 0]))) > CLEARLY_RESCALED
            and 1e-12 < factor[0, 0] < 1e12
        ):
            yield Explanation(
                "scale-mixup",
                f"The draws of {names[0]} are {factor[0, 0]:.3g} times what they should be, as "
                "when a rate is passed for a scale.",
                SCALE_FIX,
                list(names),
                case.misfit(with_rows(x / factor)),
                penalty + 8,
            )
        # A bare shift names no mistake, so any mistake that fits no better is only a guess.
        yield Explanation(None, "", "", list(names), case.misfit(with_rows(x - shift)), penalty)


def clipped(case: Case) -> Iterator[Explanation]:
    edges, inside = [], np.ones(case.ours.size, bool)
    for name in case.names:
        ours, theirs = case.ours.flat(name), case.theirs.flat(name)
        for side, sign in (("below", -1), ("above", 1)):
            edge = sign * np.max(sign * theirs)
            beyond = sign * ours > sign * edge
            if max(0.001, 10 / case.fit.parameters[name]["ess_bulk"]) < beyond.mean() < 0.9:
                words = f"{name} never goes {side} {edge:.4g}"
                edges.append((beyond.mean(), name, words, _is_sharp(sign * ours, sign * theirs)))
                inside &= ~beyond
    if not edges:
        return
    share, name, words, sharp = max(edges)
    thin_tails = {"missing-hastings": "the proposal's tails are too thin to reach further"}
    yield Explanation(
        "clipped-support",
        f"{words}, where the posterior has {share:.1%} of its mass. Inside, the draws agree.",
        "Widen the grid or the bounds.",
        [name],
        case.reweighted(inside.astype(float), np.ones(case.theirs.size)),
        penalty=2,
        rivals={} if sharp else thin_tails,
    )


def _is_sharp(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether distinct draws crowd right up to their top, where a thin tail would peter out."""
    top = np.unique(theirs)[-EDGE_DRAWS:]
    ours_there = np.mean((top[0] < ours) & (ours <= top[-1]))
    return top.size == EDGE_DRAWS and ours_there < np.mean(ours > top[-1]) / 4


def weights(case: Case) -> Iterator[Explanation]:
    if (given := case.chains.log_weights) is None:
        return
    slips = {
        "without their weights": (None, "The draws need no weights, or have had them already."),
        "with their weights inverted": (-given, "A weight is the posterior over the proposal."),
    }
    for slip, (log_weights, fix) in slips.items():
        misfit = case.misfit(case.prepared(replace(case.chains, log_weights=log_weights)))
        yield Explanation(
            "wrong-weights", f"The draws agree {slip}.", fix, case.differing, misfit, 0
        )


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def _landmarks(draws: Draws, names: tuple[str, ...]) -> np.ndarray:
    return np.array([np.quantile(draws.flat(name), LEVELS) for name in names])
