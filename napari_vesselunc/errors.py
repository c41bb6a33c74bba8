"""Failures that a person can act on. Their messages are one plain line."""


class InputError(Exception):
    """A file or image that cannot be used, with the cause."""
