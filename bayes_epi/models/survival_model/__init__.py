"""Time to an event: Cox and Weibull regression."""
