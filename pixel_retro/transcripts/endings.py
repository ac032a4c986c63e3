"""The fixed words for how a turn ended."""

from lib import Word


class Ending(Word):
    ANSWERED = "answered"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    OPEN = "open"
    NONE = "none"  # the log has no turn


class Side(Word):
    """What failed a turn."""

    PROVIDER = "provider"
    RETRIED = "retried"  # the provider, but the session went on
    CONFIGURATION = "configuration"
    DENIAL = "denial"
    TOOL = "tool"
