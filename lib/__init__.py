"""The small core that every script needs. docs/architecture.md is the map."""

from enum import Enum

VERSION = "0.3.0"


class Word(str, Enum):
    """An enum that prints as its value, since ids and stored files hold the spelling."""

    __str__ = str.__str__
    __repr__ = str.__repr__
    __format__ = str.__format__  # type: ignore[assignment]  # Enum names the argument differently


class Refused(Exception):
    """The job cannot be done; the message gives the cause and the way out (exit 1)."""


class UsageError(Refused):
    """The command line is wrong; the message gives the valid form (exit 2)."""
