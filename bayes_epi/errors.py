"""The errors that are about the user's input, not about this package."""


class InputError(ValueError):
    """Bad data, options or model. The message names the place and the remedy."""


class NotApplicable(InputError):
    """A sampler cannot serve this posterior. The message says why."""
