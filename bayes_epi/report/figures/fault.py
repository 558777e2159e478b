"""The one figure that makes a disagreement plain."""

from bayes_epi.report.figures.densities import density_panel
from bayes_epi.report.figures.figure import Figure, Panel
from bayes_epi.report.figures.joint import scatter_panels
from bayes_epi.report.figures.ratio import ratio_panel
from bayes_epi.report.figures.thinning import chains_note
from bayes_epi.report.figures.traces import opening_panels
from bayes_epi.result import Difference, Fit, Result

JOINT = ("stale-conditionals", "pair", "density", "combination", "width")
IN_THE_PATH = {
    "burn-in-kept": "A chain that starts far outside it has kept its warm-up.",
    "stuck": "A flat line never moves, and one that wanders off accepts everything.",
    "reversed-test": "A chain that only ever moves away from it prefers the lower density.",
    "duplicate-chains": "Chains that move together, or merge into one line, share a seed.",
    "stored-proposals": "Frequent leaps outside it are proposals that should have been rejected.",
}


def fault_figure(result: Result) -> Figure | None:
    """For the top cause or, failing that, the clearest difference. None if there is neither."""
    suspect = _suspect(result)
    if suspect is None:
        return None
    fit, kind, blamed = suspect
    reference = result.fits[result.reference]
    # A cause may name too few parameters for its plot, so the clearest differences fill in.
    named = [*blamed, *(n for gap in _clearest_first(fit) for n in gap.parameters), *fit.parameters]
    names = [name for name in dict.fromkeys(named) if name in fit.parameters]
    if kind in JOINT and len(names) > 1:
        return _joint(reference, fit, names[0], names[1])
    if kind in IN_THE_PATH:
        return _opening(reference, fit, names[0], IN_THE_PATH[kind])
    return _marginal(reference, fit, names[0])


def _suspect(result: Result) -> tuple[Fit, str, list[str]] | None:
    if causes := [(fit, fit.causes[0]) for fit in result.compared if fit.causes]:
        fit, cause = min(causes, key=lambda found: found[1].confidence != "likely")
        return fit, cause.id, cause.parameters
    faulted = [fit for fit in result.compared if fit.verdict == "disagree"]
    if gaps := [(fit, gap) for fit in faulted for gap in _clearest_first(fit)]:
        fit, gap = max(gaps, key=lambda found: _clarity(found[1]))
        return fit, gap.kind, gap.parameters
    return None


def _clarity(gap: Difference) -> float:
    return abs(gap.size) / gap.error


def _clearest_first(fit: Fit) -> list[Difference]:
    return sorted((gap for gap in fit.differences if gap.significant), key=_clarity, reverse=True)


def _joint(reference: Fit, fit: Fit, first: str, second: str) -> Figure:
    return _figure(
        f"{first} and {second} together",
        "Each dot is a draw, and both plots have the same axes. The two clouds should have the "
        "same tilt, width and edges. They can differ even when each parameter alone looks right.",
        scatter_panels([reference, fit], (first, second)),
    )


def _opening(reference: Fit, fit: Fit, name: str, sign: str) -> Figure:
    return _figure(
        f"The first draws of {name}",
        f"Each line is a chain, and the grey band holds 99% of the reference's draws. {sign}"
        + chains_note([reference, fit]),
        opening_panels(reference, fit, name),
    )


def _marginal(reference: Fit, fit: Fit, name: str) -> Figure:
    both = [reference, fit]
    panels = [density_panel(both, name, reference.name), ratio_panel(reference, fit, name)]
    return _figure(
        f"Where the draws of {name} go wrong",
        "First the two distributions. Then the reference is cut into tenths, and each dot is the "
        "share of the draws in one tenth over the share that belongs there. Sound draws stay near "
        "1, with about 19 dots in 20 inside the grey band. A slope means a shift; a U or an arch "
        "means the wrong spread.",
        [panel for panel in panels if panel],
        [each.name for each in both],
    )


def _figure(
    title: str, reading: str, panels: list[Panel], legend: list[str] | None = None
) -> Figure:
    skipped = [] if len(panels) == 2 else ["Part of this figure lacks finite draws to plot."]
    return Figure(title, reading, panels, legend or [], skipped)
