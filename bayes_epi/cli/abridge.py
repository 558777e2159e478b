"""What `run all` keeps of the draws. All of them would take hundreds of megabytes."""

from dataclasses import replace

from bayes_epi.result import Result

# Draws a chain. The reference's are for working with, and the others' for seeing how they move.
OF_REFERENCE, OF_OTHERS = 2_500, 500
NOTE = (
    "Only the last {length:,} draws of each chain are saved. Every statistic and the saved report "
    "come from all {size:,}. To save them all, run this example alone."
)


def abridged(result: Result) -> tuple[Result, Result]:
    """The result to report, with every draw, and the one to save. Both say what is saved."""
    whole, short = dict(result.fits), dict(result.fits)
    for name, fit in result.fits.items():
        length = OF_REFERENCE if name == result.reference else OF_OTHERS
        # The draws of a fit in doubt are the evidence, so they all stay.
        if fit.verdict in ("agree", "converged") and max(fit.draws.lengths) > length:
            draws = fit.draws.noting(NOTE.format(length=length, size=fit.draws.size))
            whole[name] = replace(fit, draws=draws)
            short[name] = replace(fit, draws=draws.shortened(length))
    return replace(result, fits=whole), replace(result, fits=short)
