"""Put a verdict's evidence into words that the draws bear out."""

from collections.abc import Sequence

import numpy as np

from bayes_epi.diagnostics import in_separate_modes
from bayes_epi.draws import Draws
from bayes_epi.result import Difference, Summary
from bayes_epi.verdict.axes import Axes
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.wording import listed, number, rounded_up

# A difference is told by the plainest probe that shows it clearly.
PLAINEST_FIRST = (
    "probability",
    "mean",
    "closed form",
    "variance",
    "spread",
    "quantile",
    "combination",
    "pair",
)
SEPARATE_MODES = (
    "Each chain has settled, but not all in one place. If the posterior has several modes, a "
    "longer run will not join them: constrain the model to one."
)
HOPELESS = 0.3  # an error, in posterior sds, from which no length of run can be foreseen


def where(gaps: Sequence[Difference], theirs: Summary, ours: Summary) -> str:
    """`gaps` are the significant ones."""
    clearest = max(map(_clarity, gaps))
    clear = [gap for gap in gaps if _clarity(gap) > clearest / 2 or _is_gross_shift(gap)]
    gap = min(clear, key=lambda gap: (_plainness(gap), -_clarity(gap)))
    others = dict.fromkeys(n for other in gaps for n in other.parameters if n not in gap.parameters)
    also = f" The draws also differ in {listed(list(others), 5)}." if others else ""
    return (
        f"{_claim(gap, theirs, ours)}: {_clarity(gap):,.1f} times the Monte Carlo error, "
        f"where chance explains {gap.limit / gap.error:.1f}.{also}"
    )


def _clarity(gap: Difference) -> float:
    return abs(gap.size) / gap.error


def _is_gross_shift(gap: Difference) -> bool:
    """It drags every other probe along, and they would only mislead."""
    return gap.kind in ("mean", "combination") and abs(gap.size) > 1


def _plainness(gap: Difference) -> int:
    return PLAINEST_FIRST.index(gap.kind) if gap.kind in PLAINEST_FIRST else len(PLAINEST_FIRST)


def _claim(gap: Difference, theirs: Summary, ours: Summary) -> str:
    """Probes of spread and correlation are taken about the reference's centre, so a shift moves
    them too. They are called by those names only if the draws' own figures agree.
    """
    claim = f"The {gap.label} is too {'high' if gap.size > 0 else 'low'}"
    if gap.kind in ("mean", "closed form", "combination", "derived mean"):
        return f"{claim} by {number(abs(gap.size), 10 * gap.size)} posterior sd"
    if gap.kind in ("variance", "spread"):
        name = gap.parameters[0]
        ratio = theirs[name]["sd"] / ours[name]["sd"]
        if (ratio - 1) * np.sign(gap.size) > gap.error:
            return f"{claim} (its sd is {ratio:.3g} times the reference's)"
    elif gap.kind == "pair":
        shifted = [abs(theirs[n]["mean"] - ours[n]["mean"]) / ours[n]["sd"] for n in gap.parameters]
        if max(shifted) ** 2 < abs(gap.size) / 2:
            return claim
        return f"The joint distribution of {listed(gap.parameters)} differs"
    elif gap.kind not in ("derived variance", "derived spread"):
        return claim
    subject = gap.label.partition(" of ")[2]
    return (
        f"The draws of {subject} lie too {'far from' if gap.size > 0 else 'near'} the true centre"
    )


def covered(gaps: Sequence[Difference], axes: Axes, compared: int, tolerance: float) -> str:
    """What `agree` has shown."""
    what = "mean, spread and tail"
    if axes.count > 1 and axes.partial:
        what += (
            f", and every linear combination of the {len(axes.names)} most correlated of the "
            f"{compared:,} parameters (but not of the others),"
        )
    elif axes.count > 1:
        what += ", and every linear combination of the parameters,"
    derived = any(gap.kind.startswith("derived") for gap in gaps)
    return (
        f"No difference is larger than Monte Carlo error explains, and every {what} is within "
        f"{tolerance:g} sd of the reference."
        + (" So are the quantities worked out from the draws." if derived else "")
    )


def too_loose(
    gaps: Sequence[Difference], draws: Draws, lattice: Lattice, ours_fewer: bool, tolerance: float
) -> str:
    loosest = max(gaps, key=lambda gap: np.nan_to_num(gap.bound, nan=np.inf))
    advice, coarseness = longer(draws, gaps, tolerance), max(lattice.coarseness.values())
    # What is left of the limit after the largest margin for chance is there for the rounding.
    if coarseness**2 > 2 * tolerance or (
        coarseness and loosest.limit - 6 * loosest.error > tolerance / 2
    ):
        advice = f"The draws come in steps of {coarseness:.2g} sd: keep more digits."
    elif loosest.kind in ("combination", "width") and lattice.hides_a_ridge:
        advice = "Rounding in the draws is as wide as a ridge of the posterior: keep more digits."
    elif ours_fewer:
        advice += " The reference needs more too: it has the fewer effective draws."
    label = loosest.label
    if loosest.kind in ("combination", "width"):
        label = f"{label.partition(' of ')[0]} of some linear combination of the parameters"
    if not np.isfinite(loosest.bound):
        return f"No difference is clear, but the {label} could not be measured. {advice}"
    return (
        f"No fault found; errors above {rounded_up(loosest.bound)} sd are ruled out. The {label} "
        f"is the least certain, and agree needs it within {tolerance:g}. {advice}"
    )


def longer(draws: Draws, gaps: Sequence[Difference], tolerance: float) -> str:
    if in_separate_modes(draws):
        return SEPARATE_MODES
    error = max((gap.error for gap in gaps), default=np.inf)
    if not error < HOPELESS:
        return (
            "These chains hold too little to say how long a run would do. Look at their traces, "
            "and retune the sampler before running it for longer."
        )
    # A bound is the gap that chance leaves plus a margin: about six errors in all. That of the
    # worst combination has more in it, and shrinks alike.
    reach = max(6 * error, *(1.5 * gap.bound for gap in gaps if gap.kind == "width"), 0)
    needed = max(2.0, (reach / min(tolerance, 0.2)) ** 2) * np.mean(draws.lengths)
    return f"About {float(f'{needed:.1e}'):,.0f} draws a chain should settle it."
