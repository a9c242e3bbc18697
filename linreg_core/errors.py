"""Errors that a user's input can cause. Each message names the thing, the cause and the way out."""


class LinregError(Exception):
    """The base of every error that a user's input can cause."""


class ReadError(LinregError):
    """A file cannot be read as a table. `names_file` says that the message starts with the file's name."""

    names_file = False


class InternalReadError(ReadError):
    """The reader raised an unexpected exception. The fault is Linreg's, and the traceback is logged."""


class ModelError(LinregError):
    """A model cannot be fitted to, or applied to, the data at hand."""
