"""The one error that phasecast raises for bad input."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the value, what was expected, the way out."""
