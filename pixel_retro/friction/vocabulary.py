"""The fixed words in which findings are described."""

from lib import Word
from pixel_retro.transcripts.vocabulary import Family

# The families whose `error` is a person's words.
SPOKEN = frozenset(map(Family, "correction complaint preference request red_check review success".split()))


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
    SAID_RARELY = "said_rarely"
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
