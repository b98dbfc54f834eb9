"""Errors that are meant for a person: each message names the cause, and the fix if there is one."""


class TidegateError(Exception):
    """The base of every error that is shown as a sentence and not as a traceback."""


class NotFound(TidegateError):
    """The DAG, run, asset or event does not exist."""


class AlreadyExists(TidegateError):
    """The request collides with something that is there already."""


class Refused(TidegateError):
    """The request is well formed, but cannot be carried out."""


class Invalid(TidegateError):
    """A value is wrong in itself, or past a limit."""


class TooLarge(Invalid):
    """It does not fit in the table, and nothing was written."""
