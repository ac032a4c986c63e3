"""What the scripts share. docs/architecture.md is the map."""

VERSION = "0.1.0"


class Refused(Exception):
    """The job cannot be done; the message gives the cause and the way out (exit 1)."""


class UsageError(Refused):
    """The command line is wrong; the message gives the valid form (exit 2)."""
