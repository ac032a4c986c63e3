"""The fixed words in which events are described."""

from lib import Word


class Outcome(Word):
    """How a call ended. BENIGN is an exit code that is an answer; UNKNOWN, a host that kept no outcome."""

    OK = "ok"
    FAILED = "failed"
    BENIGN = "benign"
    DENIED = "denied"
    TIMEOUT = "timeout"
    INTERRUPTED = "interrupted"
    UNANSWERED = "unanswered"
    UNKNOWN = "unknown"


class Action(Word):
    """What a call does. AGENT starts a subagent; WAIT waits for one, or for a person; SKILL runs `target`."""

    SHELL = "shell"
    READ = "read"
    EDIT = "edit"
    SEARCH = "search"
    AGENT = "agent"
    WAIT = "wait"
    SKILL = "skill"
    OTHER = "other"


class MarkKind(Word):
    """Anything else that happened. CLOSURE is a result that the host made up; COMMAND, a slash or `!` command."""

    INTERRUPT = "interrupt"
    COMPACTION = "compaction"
    COMMAND = "command"
    NOTIFICATION = "notification"
    API_ERROR = "api_error"
    SCRIPT_ERROR = "script_error"
    PULL_REQUEST = "pull_request"
    ORPHAN_RESULT = "orphan_result"
    CLOSURE = "closure"
    APPROVAL = "approval"
    CHILD_ENDED = "child_ended"
    SKILL = "skill"  # one ran, whoever asked for it; the detail is its name
    STOP = "stop"  # the agent ended its turn; once a turn, and never for one that was cut short
    PIXEL_BRIEF = "pixel_brief"  # pixel's hook put its brief before a prompt
    REPLY = "reply"
    TURN_START = "turn_start"
    TURN_END = "turn_end"


# Only a thorough read keeps these marks, which outnumber all other events.
THOROUGH_ONLY = frozenset({MarkKind.REPLY, MarkKind.TURN_START, MarkKind.TURN_END, MarkKind.CHILD_ENDED})


class Ending(Word):
    """How a turn ended."""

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


class Family(Word):
    """The sort of trouble. OTHER is output with no error in sight; ASIDE, a second error beside a known cause."""

    NOT_INSTALLED = "not_installed"
    MISSING_PROGRAM = "missing_program"
    MISSING_MODULE = "missing_module"
    MISSING_FILE = "missing_file"
    NO_GLOB_MATCH = "no_glob_match"
    SHELL_SYNTAX = "shell_syntax"
    USAGE = "usage"
    PERMISSION = "permission"
    NETWORK = "network"
    SANDBOX = "sandbox"
    SANDBOX_NETWORK = "sandbox_network"
    SERVICE_DOWN = "service_down"
    LOCK = "lock"
    PORT_IN_USE = "port_in_use"
    WRONG_PLATFORM = "wrong_platform"
    AUTH = "auth"
    EDIT_UNREAD = "edit_unread"
    EDIT_AMBIGUOUS = "edit_ambiguous"
    EDIT_MISMATCH = "edit_mismatch"
    TEST = "test"
    DIAGNOSTIC = "diagnostic"
    EXCEPTION = "exception"
    ERROR = "error"
    OTHER = "other"
    SILENT = "silent"
    ASIDE = "aside"
    REFUSED_BY_USER = "refused_by_user"
    REFUSED_BY_RULE = "refused_by_rule"
    REFUSED_BY_HOOK = "refused_by_hook"
    NEEDS_APPROVAL = "needs_approval"
    TIMEOUT = "timeout"
    INTERRUPTED = "interrupted"
    KILLED = "killed"
    STOPPED = "stopped"
    SIBLING = "sibling"
    ANSWER = "answer"
    HIDDEN_RED = "hidden_red"
    STUCK = "stuck"
    SEARCH_LOOP = "search_loop"
    CALL_LOOP = "call_loop"
    REWORK = "rework"
    CORRECTION = "correction"
    COMPLAINT = "complaint"
    INTERRUPT = "interrupt"
    CAPPED = "capped"
    UNRESOLVED = "unresolved"
    EMPTY = "empty"
    OLD_NAME = "old_name"
    STALE_PROMPT = "stale_prompt"
    NO_DAEMON = "no_daemon"
    SIDE_BUILD = "side_build"
    SLOW_READ = "slow_read"
    SEARCHED_AGAIN = "searched_again"
    PASSED_OVER = "passed_over"
    TEST_SUITE = "test_suite"
    OUTAGE = "outage"
    CONFLICT = "conflict"
    SIGNER = "signer"
    SHELL_SETTING = "shell_setting"
    WRONG_FOLDER = "wrong_folder"
    SAME_PATH = "same_path"
    GIT_BASH_PATH = "git_bash_path"
    MANGLED_SCRIPT = "mangled_script"
    ALWAYS_RED = "always_red"
    HOOK_CRASH = "hook_crash"
    HOOK_SLOW = "hook_slow"
    HOOK_NOISY = "hook_noisy"
    PREFERENCE = "preference"
    REQUEST = "request"
    RED_CHECK = "red_check"
    REVIEW = "review"
    SUCCESS = "success"
