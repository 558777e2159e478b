"""Our priors in BUGS, which has no improper ones. A far vaguer proper prior stands in."""

from bayes_epi.priors import Flat, Gamma, InverseGamma, Normal

NEARLY_0 = 1e-9
STAND_IN = "  # stands in for an improper prior"


def real(name: str, prior: Flat | Normal, centre: float, spread: float) -> str:
    if isinstance(prior, Flat):
        return f"{name} ~ dnorm({centre:.12g}, {NEARLY_0 / spread**2:.3g}){STAND_IN}"
    return f"{name} ~ dnorm({prior.mean:.12g}, {prior.sd**-2:.12g})  # a precision, not an sd"


def positive(name: str, prior: Gamma | InverseGamma, typical: float) -> str:
    """For an inverse gamma prior, `name` is the reciprocal."""
    rate = prior.rate if isinstance(prior, Gamma) else prior.scale
    numbers = f"{prior.shape or NEARLY_0:.12g}, {rate or float(f'{NEARLY_0 / typical:.0e}'):.12g}"
    return f"{name} ~ dgamma({numbers}){'' if prior.shape and rate else STAND_IN}"
