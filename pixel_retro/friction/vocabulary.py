"""The fixed words in which findings are described, and what each family of trouble implies."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from lib import Word
from pixel_retro.transcripts.vocabulary import Family

# The families whose occurrences are a person's words.
SPOKEN = frozenset(map(Family, "correction complaint preference request red_check review success".split()))
LOOP_LENGTH = 3  # tries
TURN_COST = 3  # a turn that a person had to type weighs as much as this many calls
UNNOTICED = "hidden_red:unnoticed"  # the cause of a hidden red check that the agent took for a green one


class Signal(Word):
    """Which detector saw it."""

    FAILURE = "failure"
    DENIAL = "denial"
    SLOW = "slow"
    CORRECTION = "correction"
    RETRY_LOOP = "retry_loop"
    REWORK = "rework"
    WEAK_ANSWER = "weak_answer"
    DRIFT = "drift"
    BYPASS = "bypass"
    REPEATED = "repeated"
    THEME = "theme"
    SETUP = "setup"
    BROKEN_RULE = "broken_rule"
    APPROVAL = "approval"


class Kind(Word):
    """What sort of change would mend it."""

    DRIFT = "drift"
    RULE_GAP = "rule_gap"
    MISUSE = "misuse"
    ENVIRONMENT = "environment"
    UNCLEAR_ERROR = "unclear_error"
    WEAK_ANSWER = "weak_answer"
    SLOW = "slow"
    BUG = "bug"


class Reason(Word):
    """Why something is not reported as friction."""

    NONE = ""
    ANSWER = "answer"
    WORK = "work"
    BY_DESIGN = "by_design"
    SIBLING = "sibling"
    STOPPED = "stopped"
    KILLED = "killed"
    OWN_COMMAND = "own_command"
    THROWAWAY = "throwaway"
    DECISION = "decision"
    BARE_INTERRUPT = "bare_interrupt"
    RARELY_SLOW = "rarely_slow"
    FAST_IN_LOG = "fast_in_log"
    TEST_SUITE = "test_suite"
    ENVIRONMENT = "environment"
    LEDGER = "ledger"
    UNCONFIRMED = "unconfirmed"  # never reported: it counts only if another call plainly failed the same way


class SetAside(Word):
    """Why a finding is listed, but does not lead."""

    NONE = ""
    ONE_TASK = "one_task"
    RARE = "rare"
    VARIED = "varied"
    SLIP = "slip"
    ORDINARY_WORK = "ordinary_work"
    REVIEWING = "reviewing"
    NOTICED = "noticed"
    STATES_REMEDY = "states_remedy"
    STATUS = "status"
    OUTAGE = "outage"
    STOPPED = "stopped"
    UNGROUPED = "ungrouped"
    CHORE = "chore"
    MIXED = "mixed"
    NAMED_FIX = "named_fix"
    DECLINED = "declined"


class Remedy(Word):
    """What made the difference between a failed call and the one that worked."""

    PROGRAM = "program"
    RUNNER = "runner"
    FLAG = "flag"
    NO_FLAG = "no_flag"
    ENV = "env"
    ESCALATED = "escalated"
    FALLBACK = "fallback"
    PATH = "path"
    FOLDER = "folder"
    SETUP = "setup"
    RETRY = "retry"
    ADDED = "added"
    CHANGED = "changed"
    EDITED = "edited"
    REREAD = "reread"
    REWORDED = "reworded"
    NAMED = "named"  # the person named the command


class ThemeKind(Word):
    CORRECTION = "correction"
    PREFERENCE = "preference"
    REQUEST = "request"
    SUCCESS = "success"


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


def traits_of(family: Family) -> Traits:
    return _TRAITS.get(family) or Traits()


class Why(Word):
    """What an allow rule opens up, or why there is none."""

    READS = "reads"
    READS_UNSANDBOXED = "reads_unsandboxed"
    RUNS_PROJECT = "runs_project"
    NO_RULES = "no_rules"
    EDITS = "edits"
    NOT_SHELL = "not_shell"
    FREE_ALREADY = "free_already"
    UNKNOWN_COMMAND = "unknown_command"
    REFUSED = "refused"
    LEAVES_SANDBOX = "leaves_sandbox"
    SPARES_FEW = "spares_few"
