"""The report's figures. Each is planned here from thinned draws, and drawn later by its jobs."""

from dataclasses import replace

from bayes_epi.report.figures.autocorrelation import autocorrelation_figure
from bayes_epi.report.figures.densities import posterior_figure
from bayes_epi.report.figures.fault import fault_figure
from bayes_epi.report.figures.figure import Figure
from bayes_epi.report.figures.joint import joint_figure
from bayes_epi.report.figures.predictive import predictive_figure
from bayes_epi.report.figures.ranks import rank_figure
from bayes_epi.report.figures.survival import survival_figure
from bayes_epi.report.figures.thinning import slowest_first
from bayes_epi.report.figures.traces import trace_figure
from bayes_epi.report.text import telling_parameters
from bayes_epi.result import Result

PARAMETERS_PLOTTED = 4
CHAIN_PANELS = 6  # traces and ranks take a panel for each sampler and parameter, and each is slow


def figures_for(result: Result) -> dict[str, Figure]:
    """By the name that the templates use. There is a "fault" only when a sampler disagrees."""
    result = _equally_weighted(result)
    names = telling_parameters(result, PARAMETERS_PLOTTED)
    slowest = slowest_first(result, names)[: max(1, CHAIN_PANELS // len(result.fits))]
    followed = [name for name in names if name in slowest]
    fault, curves = fault_figure(result), result.curves
    return ({"fault": fault} if fault else {}) | {
        "posteriors": posterior_figure(result, names),
        "joint": joint_figure(result, names),
        "traces": trace_figure(result, followed),
        "ranks": rank_figure(result, followed),
        "autocorrelation": autocorrelation_figure(result, names),
        "predictive": survival_figure(curves) if curves else predictive_figure(result),
    }


def _equally_weighted(result: Result) -> Result:
    """A plot counts each draw once, so a weighted draw is repeated as its weight says."""
    fits = {
        name: replace(fit, draws=fit.draws.equally_weighted()) for name, fit in result.fits.items()
    }
    return replace(result, fits=fits)
