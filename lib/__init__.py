"""The small core that every script needs. docs/architecture.md is the map."""

import sys
from enum import Enum

from lib import old_paths

VERSION = "0.2.0"
sys.meta_path.insert(0, old_paths.Finder())


class Word(str, Enum):
    """An enum that prints as its value, since ids and stored files hold the spelling."""

    __str__ = str.__str__
    __repr__ = str.__repr__
    __format__ = str.__format__  # type: ignore[assignment]  # Enum names the argument differently


class Refused(Exception):
    """The job cannot be done; the message gives the cause and the way out (exit 1)."""


class UsageError(Refused):
    """The command line is wrong; the message gives the valid form (exit 2)."""
