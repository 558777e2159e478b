"""Show a vector's elements with their coordinates: theta[0] (Choate)."""

from dataclasses import replace

from bayes_epi.result import Result


def labelled(result: Result) -> Result:
    """For display only. The number stays, since options and saved files go by it."""
    if not (labels := result.description.labels):
        return result

    def shown(name: str) -> str:
        return f"{name} ({labels[name]})" if name in labels else name

    fits = {
        key: replace(
            fit,
            parameters={shown(name): row for name, row in fit.parameters.items()},
            draws=replace(fit.draws, names=tuple(map(shown, fit.draws.names))),
            differences=[
                replace(d, parameters=[*map(shown, d.parameters)]) for d in fit.differences
            ],
            causes=[replace(c, parameters=[*map(shown, c.parameters)]) for c in fit.causes],
        )
        for key, fit in result.fits.items()
    }
    return replace(
        result,
        description=replace(result.description, labels={}),
        fits=fits,
        leading=[*map(shown, result.leading)],
        sensitivity={shown(name): row for name, row in result.sensitivity.items()},
    )
