"""What errors look like, as tables. transcripts.calls.error_line applies them."""

import re

from pixel_retro.transcripts.vocabulary import Family

# How a shell, or a wrapper that stands in for one, starts its own messages.
SHELL = r"(?:\S*/)?(?:(?:ba|z|da|k|fi)?sh|\(eval\)|env|xargs|timeout|\S+\.sh|\S+(?=: line \d))(?:: ?(?:eval|-c|line \d+|ligne \d+|\d+))*: ?"
# (family, hints, pattern), in order of precedence. The first group that matches is the subject.
SHAPES = (
    (Family.NOT_INSTALLED, ("no such file",), r"(?:node_modules|venv)/\.?bin/\S+: No such file|no such file or directory: \S*(?:node_modules|venv)/"),
    (Family.MISSING_PROGRAM, ("not found", "introuvable", "unknown command"),
     "^" + SHELL + r"(?:(?:command not found|Unknown command): (\S+)|(?:exec: )?(\S+?) ?: (?:command not found|not found|commande introuvable))"),
    (Family.MISSING_PROGRAM, ("not found",), r"""exec: "([^"]+)": executable file not found|^(?:pyenv: |make\S*: )?([\w.+-]+): [Cc]ommand not found$"""),
    (Family.MISSING_PROGRAM, ("not recognized",), r"'([^']+)' is not recognized as (?:an internal|the name of|a name of)"),
    (Family.MISSING_PROGRAM, ("no such file",), r"^(?:\S*/)?(?:env|timeout|make(?:\[\d+\])?): (?:failed to run command )?['‘]?([\w+-]+)['’]?: No such file"),
    (Family.MISSING_PROGRAM, ("failed to spawn",), r"Failed to spawn: `([^`]+)`"),
    (Family.NO_GLOB_MATCH, ("no matches found: ",), "^" + SHELL + "no matches found: "),
    (Family.SHELL_SYNTAX, ("unexpected eof", "syntax error near", "parse error near", "unmatched "), "^" + SHELL + "(?:unexpected EOF|syntax error near|parse error near|unmatched )"),
    (Family.SHELL_SYNTAX, ("valid statement separator",), r"The token '\S+' is not a valid statement separator"),
    (Family.PERMISSION, ("not permitted", "read-only file", "permission denied"), r"(?i)operation not permitted|read-only file system|permission denied(?! \(publickey|, please| for (?:table|schema|relation|database))"),
    (Family.NETWORK, ("no such host", "resol", "getaddrinfo", "error connecting", "unreachable", "not known"),
     r"(?i)no such host|could(?: not|n't) resolve host|failure in name resolution|getaddrinfo (?:ENOTFOUND|EAI_AGAIN)|error connecting to [\w-]+\.[\w.-]+|network is unreachable|(?:name or service|servname provided, or) not known"),
    (Family.NOT_INSTALLED, ("node_modules ", "bundle install"), r"node_modules (?:missing|state file)|Run `bundle install`"),
    (Family.SERVICE_DOWN, ("refused", "reach database", "docker daemon"), r"(?i)connection refused|ECONNREFUSED|can't reach database server|cannot connect to the docker daemon"),
    (Family.ERROR, ("executable doesn't exist",), r"Executable doesn't exist at"),
    (Family.MISSING_MODULE, ("no module named", "cannot find", "cannot load such"),
     r"No module named '?([\w.]+)|Error.{0,30}: Cannot find (?:module|package) '([^'./][^':]*)'|cannot load such file -- (\S+)|(?:cannot find|no required) module provid\w+ package ([^\s;]+)"),
    (Family.USAGE, ("unexpected arg", "unrecognized", "unknown ", "invalid ", "illegal option", "no such option", "not defined: -"),
     r"""(?i)(?:unexpected argument|unrecognized (?:arguments?|option|flag|subcommand)|unknown (?:option|flag|switch|(?:sub)?command|shorthand flag|json field)|(?:invalid|illegal) (?:option|choice)|no such option|flag provided but not defined|invalid value '[^']*' for):? (?:-- )?['"`‘]?([\w-]+)"""),
    (Family.USAGE, ("required argument", "missing script", "no rule to make"), r"""required arguments were not provided|(?i:missing script): "?([\w:-]+)|No rule to make target ['`]([\w-]+)'"""),
    (Family.USAGE, ('" not found', "no such command"), r"""Command "([\w:-]+)" not found|no such command: `([\w-]+)"""),
    (Family.LOCK, (".lock'", "lock held", "is locked", "get lock", "acquire"), r"(?i)\.lock': File exists|lock held|(?:database|index|repository) is locked|could not get lock|(?:not|to) acquire (?:the |a )?lock"),
    (Family.PORT_IN_USE, ("already in use", "already allocated"), r"(?i)(?:address|port \d+ is) already in use|port is already allocated"),
    (Family.WRONG_PLATFORM, ("exec format error",), r"(?i)exec format error"),
    (Family.AUTH, ("auth", "credentials", "(publickey"), r"(?i)\b401\b.{0,20}unauthorized|bad credentials|authentication failed|auth login|permission denied \(publickey"),
)  # fmt: skip
TOOL_SHAPES = (
    (Family.EDIT_UNREAD, r"has not been read yet|has been (?:unexpectedly )?modified since"),
    (Family.EDIT_AMBIGUOUS, r"Found \d+ (?:matches|occurrences) of the|not_unique"),
    (Family.EDIT_MISMATCH, r"String to replace not found|Failed to find (?:expected lines|context)|Could not find (?:the exact text|edits)|^no_match"),
    (Family.MISSING_FILE, r"(?:File|Path|Directory) does not exist|ENOENT|No such file or directory|(?:File|Path) not found|^not_found"),
    (Family.USAGE, r"InputValidationError|No such tool available|failed to parse function arguments|Validation failed for tool|^invalid_args"),
)  # fmt: skip
# Tried on each line; the earliest tier with a match gives the cause.
TIERS = (
    ("test", r"(?:FAILED|ERROR) \S+::|(?:FAIL|ERROR): test|\w+_test\.go:\d+: |● (?!Console)\S|FAIL +\S+ > |not ok \d|test \S+ \.\.\. FAILED|rspec \./|\d+\) (?:test|Failure)|Tests run:.*Failures: [1-9]|Failed \S+ \[\d"),
    ("diagnostic", r"\S+\.\w{1,6}(?::\d+:\d+:? (?!warning|note|- warning)|:\d+: (?:fatal )?error|\(\d+,\d+\): error|:\[\d+,\d+\] )|error(?:\[[\w-]+\]| TS\d+):|\d+:\d+ +error |[A-Z]{1,4}\d{3,4} (?:\[\*\] )?[A-Z`]|e: file:"),
    ("summary", r"--- FAIL: |FAIL\b|=* ?\d+ (?:failed|failing)\b|Tests?: +\d+ failed|Test Files +\d+ failed|\d+ examples?, [1-9]\d* failure|Executed \d+ tests?, with [1-9]|Would reformat|✖ \d+ problem"),
    ("exception", r"(?:E +)?[\w.:]*[a-z](?:Error|Exception)(?: \[\w+\])?(?::|$)|panic: |thread '.*' panicked"),
    ("error", r"(?i:fatal|error|aborted)(?::| -)|pixel: |[\w-]+: error: |ERR_PNPM_|Error response from|ERROR\b|! \[(?:remote )?rejected\]|CONFLICT \(|npm (?:error|ERR!) |.{0,50}level=(?:error|fatal)|\"[Ee]rror\": ?\""),
    ("vague", r".*?(?i:\b(?:error|failed|failure|cannot|can't|could not|unable to|invalid|denied|refused|not found|no such|unbound|timed out|unauthorized|forbidden|missing|must|nothing to commit)\b)"),
    ("wrapper", "(?!)"),
    ("other", ""),
)  # fmt: skip
NOTHING = len(TIERS)
FAMILY_OF_TIER = {"summary": "test", "vague": "error", "wrapper": "error"}
WRAPPER_RANK = NOTHING - 2
# Errors that only say that something else failed; they are the cause when nothing better is printed.
WRAPPERS = (
    r"(?i)(?:error: )?(?:failed to push some refs|failed to run custom build command|tool call (?:error|failed))"
    r"|An error occurred while loading|FAILURE: Build|BUILD FAILED|ERROR task failed"
)
# Ports that name a service; any other number varies from run to run.
SERVICE_PORTS = r"(?<!\d)(3306|5432|5672|6379|9200|27017)(?!\d)"
# Lines that announce or decorate a failure without saying why it happened.
BOILERPLATE = (
    r"(?i)(?:\+ |Caused by:$|#+ \w+$|error: could not compile|error: script |error Command failed"
    r"|npm (?:error|ERR!) (?:code|errno|syscall|path|workspace|location|command|Lifecycle|A complete log)|ELIFECYCLE"
    r"|make(?:\[\d+\])?: \*\*\* \[|error: recipe |warn(?:ing)?\b|npm warn|hint:|note:|tip:|usage:|For more information|Traceback \(|at \S"
    r"|File \"|exit (?:status|code) \d|Debugger attached|Waiting for the debugger|Node\.js v\d|Total output lines|[>$] |🟩|\W*$)"
)
TASK_PREFIX = re.compile(r"(?:\[[\w:./ -]{1,40}\]|│|[a-z]\S* +\||@?[\w/-]+:[a-z][\w:-]*:)\s+(?:\| )?")
QUOTED_SOURCE = r"[+>]|-[^-]|\d+[\t:|-]|\d+ +\||(?:\./|/)?[\w./-]+[:-]\d+[:-](?!\d| \w)|(?:E +)?(?:assert|raise|Failure/Error|Assertion|[Ee]xpect|return|#|//)"
