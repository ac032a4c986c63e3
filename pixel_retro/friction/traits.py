"""What each family of trouble implies, in one table."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from pixel_retro.friction.vocabulary import Kind, SetAside, Signal
from pixel_retro.transcripts.vocabulary import Family


class Shared(Enum):
    """What two faults of a family must share to have one cause."""

    FAMILY = auto()
    AGENT = auto()
    SUBJECT = auto()
    ERROR = auto()
    SENTENCE = auto()  # the error, if it is long enough to mean the same under any command
    FINGERPRINT = auto()


class Traits(NamedTuple):
    kind: Kind | None = None  # None: it depends on how it was mended
    shared: Shared = Shared.FINGERPRINT
    signal: Signal = Signal.FAILURE
    routine: SetAside = SetAside.NONE  # why it never leads by itself


_TRAITS = {
    Family.NOT_INSTALLED: Traits(Kind.ENVIRONMENT, Shared.FAMILY),
    Family.MISSING_PROGRAM: Traits(Kind.ENVIRONMENT, Shared.SUBJECT),
    Family.MISSING_MODULE: Traits(Kind.ENVIRONMENT, Shared.SUBJECT),
    Family.SERVICE_DOWN: Traits(Kind.ENVIRONMENT, Shared.SUBJECT),
    Family.PERMISSION: Traits(Kind.ENVIRONMENT, Shared.SENTENCE),
    Family.AUTH: Traits(Kind.ENVIRONMENT, Shared.SENTENCE),
    Family.NETWORK: Traits(Kind.ENVIRONMENT, Shared.FAMILY),
    Family.SIGNER: Traits(Kind.ENVIRONMENT, Shared.FAMILY),
    Family.SHELL_SETTING: Traits(Kind.ENVIRONMENT, Shared.FAMILY),
    Family.LOCK: Traits(Kind.ENVIRONMENT, Shared.ERROR),
    Family.PORT_IN_USE: Traits(Kind.ENVIRONMENT, Shared.ERROR),
    Family.SANDBOX: Traits(Kind.ENVIRONMENT, Shared.AGENT, Signal.DENIAL),
    Family.SANDBOX_NETWORK: Traits(Kind.ENVIRONMENT, Shared.AGENT, Signal.DENIAL),
    Family.HOOK_CRASH: Traits(Kind.BUG),
    Family.ALWAYS_RED: Traits(Kind.BUG),
    Family.GIT_BASH_PATH: Traits(Kind.MISUSE),
    Family.WRONG_FOLDER: Traits(Kind.MISUSE),
    Family.MISSING_FILE: Traits(Kind.MISUSE, Shared.FAMILY, routine=SetAside.VARIED),
    Family.USAGE: Traits(Kind.MISUSE),
    Family.NO_GLOB_MATCH: Traits(Kind.MISUSE, Shared.FAMILY),
    Family.SHELL_SYNTAX: Traits(Kind.MISUSE, Shared.ERROR),
    Family.EDIT_UNREAD: Traits(Kind.MISUSE, Shared.FAMILY, routine=SetAside.SLIP),
    Family.EDIT_AMBIGUOUS: Traits(Kind.MISUSE, Shared.FAMILY, routine=SetAside.SLIP),
    Family.EDIT_MISMATCH: Traits(Kind.MISUSE, Shared.FAMILY, routine=SetAside.SLIP),
    Family.WRONG_PLATFORM: Traits(shared=Shared.ERROR),
    Family.CONFLICT: Traits(shared=Shared.FAMILY, routine=SetAside.ORDINARY_WORK),
    Family.TEST: Traits(routine=SetAside.ORDINARY_WORK),
    Family.DIAGNOSTIC: Traits(routine=SetAside.ORDINARY_WORK),
    Family.STUCK: Traits(routine=SetAside.ORDINARY_WORK),
    Family.REWORK: Traits(routine=SetAside.ORDINARY_WORK),
    Family.SILENT: Traits(routine=SetAside.STATUS),
    Family.CORRECTION: Traits(routine=SetAside.UNGROUPED),
    Family.OUTAGE: Traits(Kind.ENVIRONMENT, Shared.FAMILY, routine=SetAside.OUTAGE),
    Family.ERROR: Traits(shared=Shared.SENTENCE),
    Family.REFUSED_BY_USER: Traits(signal=Signal.DENIAL),
    Family.REFUSED_BY_RULE: Traits(signal=Signal.DENIAL),
    Family.REFUSED_BY_HOOK: Traits(shared=Shared.ERROR, signal=Signal.DENIAL),
    Family.NEEDS_APPROVAL: Traits(signal=Signal.DENIAL),
    Family.TIMEOUT: Traits(signal=Signal.SLOW),
    Family.INTERRUPTED: Traits(signal=Signal.CORRECTION),
}
RED = frozenset({Family.TEST, Family.DIAGNOSTIC, Family.EXCEPTION})
STOPPED_BY_USER = frozenset({Family.REFUSED_BY_USER, Family.INTERRUPTED})


def of(family: Family) -> Traits:
    return _TRAITS.get(family) or Traits()
