"""Failures that we can explain in one message."""


class LsaError(Exception):
    """A job could not finish, for a reason outside its input and settings (exit status 1)."""


class InputError(LsaError, ValueError):
    """A problem with the input or settings (exit status 2). Name the place, the cause and the remedy."""
